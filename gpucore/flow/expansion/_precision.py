"""How finely a problem's costs are rounded, if one scale can hold them."""

import math
from dataclasses import dataclass

import numpy as np

from gpucore.flow.expansion._problem import Problem
from gpucore.graphs._capacities import FINEST_SCALE, LARGE_FLOAT, choose_scale
from gpucore.runtime import Array, to_host

_WIDE_BITS = 44  # of the dearest edge, so that all that a cell can gain stays exact in a float64
_NARROW_BITS = 28  # of a cell's edges together, which the faster 32-bit engine can hold
# A scale is fine enough if a typical cost is this many times `Quantization.margin`, with 32 and with 64 bits,
_NARROW_MARGINS, _WIDE_MARGINS = 2**12, 2**20
_FAINTEST_MARGINS = 16  # and if every cell has a weight or a lead of this many margins
_SAMPLES = 1024


@dataclass(frozen=True)
class Quantization:
    """How costs become an engine's integers."""

    scale: float
    margin: int  # what a switch must gain, to be sure that rounding is not the cause
    terminal_limit: int  # more than a cell's edges can give or take, so a larger gain or loss changes nothing
    weight_cap: float | None = None  # stands for all larger weights

    @property
    def dtype(self) -> type[np.integer]:
        # An excess is at most that limit, the edges' shares, and what arcs of twice an edge's cost bring.
        return np.int32 if 4 * self.terminal_limit < 2**31 else np.int64


@np.errstate(over="ignore", invalid="ignore")
def choose_quantization(problem: Problem) -> Quantization | None:
    """The fastest rounding that keeps the small costs, or None if the moves must be exact."""
    neighbours, dearest_label = problem.neighbours, float(problem.label_costs.max())
    dearest = math.inf if problem.has_hard_edges else problem.dearest_edge
    margin = 2 * (1 + neighbours)  # Rounding moves a cell's own gain, and each of its edges', by less than 2.

    def at(scale: float, margin: int, edge: float, cap: float | None = None) -> Quantization | None:
        # A difference of two costs may overflow only if it outweighs every edge anyway.
        overflows = min(edge, problem.largest_cost) >= LARGE_FLOAT or dearest_label * scale == math.inf
        if edge and (overflows or scale == FINEST_SCALE):
            return None
        return Quantization(scale, margin, neighbours * (math.ceil(edge * scale) + 1) + margin + 1, cap)

    if problem.is_whole and dearest < 2**_WIDE_BITS:
        return at(1.0, 0, dearest)
    if dearest == 0:  # Only the sign of a cell's gain counts, so any fine scale will do.
        return at(FINEST_SCALE, margin, 0)
    typical, least = _small_costs(problem)
    narrow = choose_scale(neighbours * dearest, _NARROW_BITS) if neighbours * dearest < math.inf else 0
    if 0 < narrow * min(typical / _NARROW_MARGINS, least) >= margin:
        return at(narrow, margin, dearest)
    # The dearest edges are seldom cut, so they may be capped to leave room for the small costs.
    cap = min(typical / _WIDE_MARGINS, least) / margin * 2 ** (_WIDE_BITS - 1)
    if dearest <= cap and dearest < math.inf:
        return at(choose_scale(dearest, _WIDE_BITS), margin, dearest)
    if typical * 2**10 < cap < math.inf:
        return at(choose_scale(cap, _WIDE_BITS), margin, cap, cap / dearest_label)
    return None


def _small_costs(problem: Problem) -> tuple[float, float]:
    """A typical cost, and the least that must still be told from 0."""
    xp, least_label = problem.backend.xp, problem.label_costs[problem.label_costs > 0].min()
    stride = problem.cells // _SAMPLES | 1
    leads = _leads(to_host(problem.costs[:, ::stride]))
    edges = to_host(problem.weights[:, ::stride]) * least_label
    typical = min(_quantile(edges, 0.5), _quantile(leads, 0.5))
    # A region whose costs are all tiny may escape the sample, so every cell is looked at.
    faint = xp.flatnonzero(problem.weights.max(axis=0) < typical / _NARROW_MARGINS / least_label)
    stakes = to_host(problem.weights[:, faint]).max(axis=0, initial=0) * least_label
    stakes = np.maximum(stakes, _leads(to_host(problem.costs[:, faint])))
    return typical, min(_quantile(leads, 0), _quantile(stakes, 0) / _FAINTEST_MARGINS)


def _leads(costs: Array) -> Array:
    """By how much each cell's cheapest label beats its second cheapest."""
    cheapest = np.sort(costs.astype(np.float64), axis=0)
    return cheapest[1] - cheapest[0]


def _quantile(values: Array, share: float) -> float:
    """Of the values above 0, or inf if there are none."""
    values = values[values > 0]
    return float(np.quantile(values, share, method="lower")) if values.size else math.inf
