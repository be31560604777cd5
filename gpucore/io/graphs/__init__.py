"""Reads graphs from the files that people exchange."""

from gpucore.io.graphs._graph_file import GraphFile, TwoSides
from gpucore.io.graphs._read import read_graph

__all__ = ["GraphFile", "TwoSides", "read_graph"]
