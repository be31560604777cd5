"""Labelling the vertices of any graph. Each move is built on the host, and `max_flow` cuts it exactly."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.flow.expansion._exact_moves import ExactMoves
from gpucore.flow.expansion._problem import Problem, numeric
from gpucore.flow.general import max_flow
from gpucore.graphs import Graph, GraphLike, as_edges
from gpucore.graphs._capacities import exact_sum, nearest_float, survey, unbounded_sum
from gpucore.runtime import Array, Backend, BackendName, InputError, Monitor


class GraphProblem(Problem):
    """It lives on the host. `weights` is a single row, with a weight for each edge."""

    def __init__(self, graph: GraphLike, unary: Array, label_costs: Array | None, weights: Array) -> None:
        self.edges = as_edges(graph, Backend(None))
        super().__init__(Backend(None), unary, label_costs, weights, None)

    def _energies(self, labels: Array, factor: float) -> NDArray[Any]:
        ((_, weights, label_costs),) = self._edges(labels)
        edges = np.where(label_costs > 0, weights, 0) * (label_costs * factor)
        cells = self._paid_by_cells(labels) * factor
        if self._sums_integers:
            return np.array(exact_sum(cells) + exact_sum(edges.astype(np.int64)))
        paid = np.concatenate([cells, edges])
        return np.array(nearest_float(unbounded_sum(paid)) if np.isfinite(paid).all() else np.inf)

    def _lay_out(self, weights: Array, connectivity: int | None, unary: Array) -> Array:
        edges = self.edges
        if len(self.shape) != 1 or self.cells < edges.vertex_count:
            raise InputError(
                f"unary has shape {unary.shape}. It needs a row for each of the graph's "
                f"{edges.vertex_count} vertices, and a column for each label."
            )
        weights = numeric(self.backend.array(weights), "weights")
        if weights.shape not in ((), edges.tails.shape):
            raise InputError(f"weights has shape {weights.shape}. Give one number, or one for each edge.")
        self.tall_shape = self.shape
        own = np.ones(len(edges), np.int8) if edges.weights is None else edges.weights
        survey(own, "graph.weights")
        survey(weights, "weights")
        try:
            with np.errstate(invalid="ignore", over="raise"):  # 0 times inf is no edge.
                products = np.nan_to_num(np.multiply(own, weights, dtype=np.float64), posinf=np.inf)
        except FloatingPointError:
            raise InputError(
                "An edge's weight times `weights` is too large for a float. Write inf for a hard edge."
            ) from None
        is_whole = "f" not in (own.dtype.kind, weights.dtype.kind) and products.max(initial=0) < 2**53
        return products.astype(np.int64) if is_whole else products

    def _spread(self, weights: Array) -> Array:
        return weights.astype(np.float64)[None]

    def _edges(self, labels: Array) -> Iterator[tuple[Any, Array, Array]]:
        tails, heads = self.edges.tails, self.edges.heads
        yield tails, self.weights[0], self.label_costs[labels[tails], labels[heads]]


class GraphMoves(ExactMoves):
    problem: GraphProblem

    def __init__(self, problem: GraphProblem, labels: Array, backend: BackendName) -> None:
        super().__init__(problem, labels)
        self._backend = backend
        stakes = problem.largest_cost * problem.cells + problem.dearest_edge * problem.weights.size
        self._sums_are_exact = problem.is_whole and max(8 * stakes, self._costs.max()) < 2**52
        self._sums_are_exact &= not problem.has_hard_edges

    def expand(self, alpha: int, monitor: Monitor) -> bool:
        """As `Moves.expand`."""
        labels, tails, heads = self.labels, self.problem.edges.tails, self.problem.edges.heads
        source, sink, vertices = len(labels), len(labels) + 1, np.arange(len(labels))
        share, both_keep, forward, backward = self._split(
            self._weights[0], labels[tails], labels[heads], alpha
        )
        # What switching adds to the energy. Terms stay separate arcs unless adding them rounds nothing.
        owners = np.concatenate([vertices, vertices, tails, heads, heads])
        terms = np.concatenate(
            [self._costs[alpha], -self._costs[labels, vertices], -share, share, -both_keep]
        )
        if self._sums_are_exact:
            owners, terms = vertices, np.bincount(owners, terms, len(labels))
        network = Graph(
            np.concatenate([tails, heads, np.where(terms > 0, source, owners)]),
            np.concatenate([heads, tails, np.where(terms > 0, owners, sink)]),
            np.concatenate([forward, backward, abs(terms)]),
            len(labels) + 2,
        )
        keeps = max_flow(network, source, sink, backend=self._backend, cancel=monitor.cancel).source_side[:-2]
        self.labels = np.where(keeps, labels, np.int32(alpha))
        return not keeps.all()
