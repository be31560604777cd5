"""Backtracking: one engine, on which kernels launch kernels, and three problems for it."""

from gpucore.runtime._limits import CudaLimits
from gpucore.search._backtrack import backtrack
from gpucore.search._options import SearchOptions
from gpucore.search._problem import SearchProblem
from gpucore.search._result import SearchPlan, SearchProgress, SearchResult, SearchStats
from gpucore.search.coloring import Coloring, color_graph
from gpucore.search.queens import QueensCount, count_queens
from gpucore.search.tour import Tour, shortest_tour

__all__ = [
    "Coloring",
    "CudaLimits",
    "QueensCount",
    "SearchOptions",
    "SearchPlan",
    "SearchProblem",
    "SearchProgress",
    "SearchResult",
    "SearchStats",
    "Tour",
    "backtrack",
    "color_graph",
    "count_queens",
    "shortest_tour",
]
