"""A labelling problem, checked and laid out on a backend."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.flow.expansion._label_costs import checked_label_costs
from gpucore.flow.grid._backends import check_size
from gpucore.graphs._capacities import exact_sum, survey
from gpucore.graphs._grid import NEIGHBOURHOODS, arc_ends
from gpucore.runtime import Array, Backend, InputError, as_array, to_host

_EXACT_INTEGERS = 2**53
_SHRINK = 2.0**-64  # leaves room for any sum of floats
_SPARE_BYTES = 48  # a cell: labels, a move's terminals, and copies for summing the energy


class Problem:
    """Grids of one size as one tall grid, with a plane of costs for each label."""

    def __init__(
        self,
        backend: Backend,
        unary: Array,
        label_costs: Array | None,
        weights: Array,
        connectivity: int | None,
    ) -> None:
        unary = numeric(unary, "unary")
        if unary.ndim < 2 or unary.size == 0:
            raise InputError(
                f"unary has shape {unary.shape}. It must be (rows, columns, labels), none of them 0."
            )
        self.backend = backend
        self.shape: tuple[int, ...] = unary.shape[:-1]
        self.cells = math.prod(self.shape)
        weights = self._lay_out(weights, connectivity, unary)
        costs = checked_label_costs(label_costs, unary.shape[-1])
        self.label_costs = costs.astype(np.float64, order="C")

        unary = backend.array(unary)
        found = survey(unary, "unary", signed=True)
        self._base_costs: Array = 0.0  # of each cell, whatever its label
        if unary.dtype.kind != "f" and found.largest >= _EXACT_INTEGERS:
            # As floats, such integers would lose the differences between a cell's labels.
            cheapest = unary.min(axis=-1, keepdims=True)
            unary = (unary - cheapest).astype(np.uint64)
            self._base_costs = cheapest.astype(np.float64).ravel()
        planes = backend.xp.ascontiguousarray(backend.xp.moveaxis(unary, -1, 0), _kernel_dtype(unary.dtype))
        self.costs = planes.reshape(len(costs), self.cells)
        if found.has_infinite:
            self._refuse_cells_without_a_label()
        spread = self._spread(backend.array(weights))
        self.weights, edges = spread.reshape(len(spread), -1), survey(spread, "weights")
        self.largest_cost, self.largest_weight = float(found.largest), float(edges.largest)
        self.dearest_edge = self.largest_weight * float(self.label_costs.max())  # of finite weights
        self.has_hard_edges = edges.has_infinite and bool(self.label_costs.any())
        self.has_forbidden_labels = found.has_infinite
        if edges.has_infinite and not self.has_hard_edges:
            self.weights.fill(0)

        self.is_whole = found.whole and edges.whole and bool((self.label_costs % 1 == 0).all())
        has_floats = any(array.dtype.kind == "f" for array in (unary, costs, weights))
        self._sums_integers = not has_floats and max(found.largest, self.dearest_edge) < _EXACT_INTEGERS

    def first_labels(self, start: Array | None) -> Array:
        """A flat int32 array of its own: a copy of `start`, or else each cell's cheapest."""
        if start is None:
            return self.costs.argmin(axis=0).astype(np.int32)
        start = checked_labels(as_array(start, "start"), "start", self.shape, len(self.costs))
        return self.backend.array(start).astype(np.int32, order="C").ravel()

    def energy(self, labels: Array) -> Any:
        """A number, or for a batch a NumPy array of them. It is inf if it is beyond the largest float."""
        with np.errstate(over="ignore", invalid="ignore"):
            sums = self._energies(labels, 1)
            if not self._sums_integers and not np.isfinite(sums).all():  # Perhaps only a part overflowed.
                sums = np.where(np.isfinite(sums), sums, self._energies(labels, _SHRINK) / _SHRINK)
        return sums.item() if sums.ndim == 0 else sums

    def _energies(self, labels: Array, factor: float) -> NDArray[Any]:
        batch_shape = self.shape[: -len(self._grid_shape)]
        paid = self._paid_by_cells(labels).reshape(self.tall_shape) * factor
        for tails, weights, label_costs in self._edges(labels):
            if self.has_hard_edges:  # inf times 0 is NaN.
                weights = self.backend.xp.where(label_costs > 0, weights, 0)
            costs = weights * (label_costs if factor == 1 else label_costs * factor)
            paid[tails] += costs.astype(paid.dtype, copy=False)
        rows, axis = paid.reshape(math.prod(batch_shape), -1), 1 if batch_shape else None
        sums = exact_sum(rows, axis) if self._sums_integers else to_host(rows.sum(axis=axis))
        return np.array(np.ravel(sums).tolist()).reshape(batch_shape)

    def pays_weight_above(self, cap: float, labels: Array) -> bool:
        return any(
            bool(((weights > np.float64(cap)) & (costs > 0)).any())
            for _, weights, costs in self._edges(labels)
        )

    def _lay_out(self, weights: Array, connectivity: int | None, unary: Array) -> Array:
        """Find the grid's neighbourhood and shape, and return the weights as one array."""
        weights = numeric(_from_differences(weights, self.shape, self.backend), "weights")
        self.neighbours = _neighbour_count(weights, connectivity, self.shape)
        self._grid_shape = _grid_shape(self.shape, self.neighbours)
        self.tall_shape = (self.cells // math.prod(self._grid_shape[1:]), *self._grid_shape[1:])
        per_cell = 2 * unary.shape[-1] * np.dtype(_kernel_dtype(unary.dtype)).itemsize + 4 * self.neighbours
        check_size(self.backend, self.tall_shape, self.neighbours, np.int64, per_cell + _SPARE_BYTES)
        return weights

    def _paid_by_cells(self, labels: Array) -> Array:
        paid = self.costs[labels, self.backend.xp.arange(self.cells)]
        return paid.astype(np.int64) if self._sums_integers else paid.astype(np.float64) + self._base_costs

    def _edges(self, labels: Array) -> Iterator[tuple[Any, Array, Array]]:
        """For each direction: the index of the tails, their edges' weights, and those edges' label costs."""
        label_costs, labels = self.backend.array(self.label_costs), labels.reshape(self.tall_shape)
        for plane, weights in enumerate(self.weights.reshape(-1, *self.tall_shape)):
            tails, heads = arc_ends(2 * plane, self.neighbours)
            yield tails, weights[tails], label_costs[labels[tails], labels[heads]]

    def _spread(self, weights: Array) -> Array:
        """A plane for each pair of directions, with zeros for the edges that would leave a grid."""
        steps = NEIGHBOURHOODS[self.neighbours][::2]
        spread = self.backend.xp.empty((len(steps), *self.shape), _kernel_dtype(weights.dtype))
        spread[...] = weights.reshape(-1, *[1] * len(self.shape)) if weights.ndim == 1 else weights
        for grids, step in zip(spread.reshape(len(steps), -1, *self._grid_shape), steps, strict=True):
            for axis in np.flatnonzero(step).tolist():
                grids.swapaxes(0, axis + 1)[-1 if step[axis] > 0 else 0] = 0
        return spread

    def _refuse_cells_without_a_label(self) -> None:
        cheapest = self.costs.min(axis=0)
        if float(cheapest.max()) == math.inf:
            cell = ", ".join(map(str, np.unravel_index(int(cheapest.argmax()), self.shape)))
            raise InputError(f"unary[{cell}] is inf for every label. Leave each cell one that it may take.")


def numeric(value: object, name: str) -> Array:
    array = as_array(value, name)
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        raise InputError(f"{name} has dtype {array.dtype}; costs are integers or floats of up to 64 bits.")
    return array


def checked_labels(labels: Array, name: str, shape: tuple[int, ...], count: int) -> Array:
    if labels.shape != shape:
        raise InputError(f"{name} has shape {labels.shape}, and the grid has {shape}. They must be equal.")
    if labels.dtype.kind not in "biu":
        raise InputError(f"{name} has dtype {labels.dtype}. Labels are integers: convert with .astype(int).")
    for label in (int(labels.min()), int(labels.max())) if labels.size else ():
        if not 0 <= label < count:
            raise InputError(f"{name} holds the label {label}, and unary has labels 0 to {count - 1}.")
    return labels


def _from_differences(weights: Any, shape: tuple[int, ...], backend: Backend) -> Any:
    """Arrays that have one weight an edge, as `np.diff` gives them, as planes. Others are unchanged."""
    if not isinstance(weights, list | tuple):
        return weights
    arrays = [numeric(one, "weights") for one in weights]
    if not arrays or any(one.ndim != len(shape) for one in arrays):
        return weights
    arrays = [*map(backend.array, arrays)]
    if all(one.shape == shape for one in arrays):
        return backend.xp.stack(arrays)
    steps = NEIGHBOURHOODS.get(max(2 * len(arrays), 4), ())[::2]
    planes = backend.xp.zeros((len(steps), *shape), np.result_type(*(one.dtype for one in arrays)))
    # Each direction takes the first array of its shape, so those along the axes may come in any order.
    for plane, step in zip(planes, steps[: len(arrays)], strict=False):
        ends = [slice(max(-part, 0), -1 if part > 0 else None) for part in step[-len(shape) :]]
        tails = plane[(..., *ends)]
        if fitting := [index for index, one in enumerate(arrays) if one.shape == tails.shape]:
            tails[...] = arrays.pop(fitting[0])
    if arrays or (len(weights) == 1 and len(shape) > 1):
        shapes = ", ".join(str(np.shape(one)) for one in weights)
        raise InputError(
            f"weights has arrays of shapes {shapes}. Give one for each direction: all of shape {shape}, "
            "or each one shorter along the axes of its step, as np.diff gives."
        )
    return planes


def _neighbour_count(weights: Array, connectivity: int | None, shape: tuple[int, ...]) -> int:
    if connectivity not in (None, *NEIGHBOURHOODS):
        raise InputError(f"connectivity is {connectivity!r}; it must be 4 or 8, or 6 or 26 for a volume.")
    allowed = list(NEIGHBOURHOODS) if connectivity is None else [int(connectivity)]
    if weights.ndim == 0:
        return allowed[0]
    if 2 * len(weights) not in allowed or weights.shape[1:] not in (shape, ()):
        counts = ", ".join(f"{count // 2} for {count} neighbours" for count in allowed)
        raise InputError(
            f"weights has shape {weights.shape}. Give one number, one for each direction ({counts}), "
            f"or an array of shape {shape} for each direction."
        )
    return 2 * len(weights)


def _grid_shape(shape: tuple[int, ...], neighbours: int) -> tuple[int, ...]:
    """Of one grid of the batch. A chain is a grid of one row."""
    axes = len(NEIGHBOURHOODS[neighbours][0])
    if axes == 3 and len(shape) < 3:
        raise InputError(
            f"{neighbours} neighbours are for a volume, and the grid has shape {shape}. "
            "unary must be (layers, rows, columns, labels)."
        )
    return (1, *shape)[-axes:]


def _kernel_dtype(dtype: np.dtype[Any]) -> type[np.number]:
    """The narrowest of the three types that moves read costs in."""
    return next((kind for kind in (np.int32, np.float32) if np.can_cast(dtype, kind)), np.float64)
