"""The checked shape of a grid network."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from gpucore.runtime import Array, InputError, as_array

Step = tuple[int, ...]


def _with_opposites(steps: Sequence[Step]) -> tuple[Step, ...]:
    return tuple(tuple(sign * part for part in step) for step in steps for sign in (1, -1))


# By the number of neighbours: (row, column) or (layer, row, column) steps, in the order that solvers keep.
NEIGHBOURHOODS = {
    4: _with_opposites([(0, 1), (1, 0)]),
    8: _with_opposites([(0, 1), (1, 0), (1, 1), (1, -1)]),
    6: _with_opposites([(0, 0, 1), (0, 1, 0), (1, 0, 0)]),
    26: _with_opposites(list(itertools.product((-1, 0, 1), repeat=3))[14:]),
}
DIRECTIONS = NEIGHBOURHOODS[8]  # of a plane; the first four are its smaller neighbourhood

Offsets = Sequence[Sequence[int]]


@dataclass(frozen=True)
class Grid:
    """Images of one size, which solvers see as one tall grid with no arcs between them."""

    shape: tuple[int, ...]  # the caller's, batch included
    spanned_axes: int
    neighbours: int
    directions: tuple[int, ...]  # for each of the caller's planes, its place in NEIGHBOURHOODS[neighbours]

    @classmethod
    def checked(cls, source: Array, sink: Array, planes: Sequence[Array], offsets: Offsets | None) -> "Grid":
        if source.shape != sink.shape:
            raise InputError(
                f"source has shape {source.shape} and sink has {sink.shape}. They must be equal."
            )
        check_plane_shapes(planes, source.shape)
        steps = _checked_offsets(offsets, len(planes))
        if source.ndim < len(steps[0]):
            raise InputError(f"source has shape {source.shape}, and the offsets span {len(steps[0])} axes.")
        if source.size == 0:
            raise InputError(f"source has shape {source.shape}, which holds no cells.")
        return _grid_of(source.shape, tuple(steps))

    @cached_property
    def batch_shape(self) -> tuple[int, ...]:
        return self.shape[: -self.spanned_axes]

    @cached_property
    def images(self) -> int:
        return math.prod(self.batch_shape)

    @cached_property
    def cells(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def arcs_per_image(self) -> int:
        """Those of the terminals included."""
        return (len(self.directions) + 2) * self.cells // self.images

    @cached_property
    def tall_shape(self) -> tuple[int, ...]:
        rest = self.shape[-2:] if self.spanned_axes == 3 else self.shape[-1:]
        return self.cells // math.prod(rest), *rest

    @cached_property
    def image_shape(self) -> tuple[int, ...]:
        """A chain is an image of one row."""
        return self.tall_shape[0] // self.images, *self.tall_shape[1:]


@lru_cache  # Working a grid out takes a tenth as long as cutting a small one.
def _grid_of(shape: tuple[int, ...], given: tuple[Step, ...]) -> Grid:
    steps = [(0, *step) if len(step) == 1 else step for step in given]
    neighbours = min(count for count, known in NEIGHBOURHOODS.items() if set(steps) <= set(known))
    return Grid(shape, len(given[0]), neighbours, tuple(map(NEIGHBOURHOODS[neighbours].index, steps)))


def arc_ends(direction: int, neighbours: int = 8) -> tuple[Any, Any]:
    """Indices of the tails, and of the heads, of the arcs that stay inside the grid."""
    tail_of = {1: slice(None, -1), 0: slice(None), -1: slice(1, None)}
    step = NEIGHBOURHOODS[neighbours][direction]
    return (..., *(tail_of[part] for part in step)), (..., *(tail_of[-part] for part in step))


def as_planes(capacities: Array) -> Array:
    """`capacities` as one array, or as a list of arrays if it came as one."""
    if isinstance(capacities, list | tuple):
        return [as_array(plane, f"capacities[{k}]") for k, plane in enumerate(capacities)]
    planes = as_array(capacities, "capacities")
    if planes.ndim == 0:
        raise InputError("capacities is a single number. Give an array for each offset.")
    return planes


def check_plane_shapes(planes: Array, shape: tuple[int, ...]) -> None:
    shapes = [plane.shape for plane in planes] if isinstance(planes, list) else [planes.shape[1:]]
    for k, found in enumerate(shapes):
        if found != shape:
            raise InputError(
                f"capacities[{k}] has shape {found} and source has {shape}. "
                "The first axis of capacities runs over the offsets, and the rest must equal source's."
            )


def _checked_offsets(offsets: Offsets | None, count: int) -> list[tuple[int, ...]]:
    if offsets is None:
        if count not in NEIGHBOURHOODS:
            raise InputError(f"capacities has {count} planes. Give 4, 8, 6 or 26, or name their offsets.")
        return list(NEIGHBOURHOODS[count])
    try:
        steps = [tuple(step) for step in offsets]
    except TypeError:
        raise InputError("offsets must be a list of (row, column) steps, such as [(0, 1), (1, 0)].") from None
    if len(steps) != count or count == 0:
        raise InputError(f"There are {len(steps)} offsets for {count} planes of capacities.")
    for step in steps:
        if len(step) not in (1, 2, 3) or len(step) != len(steps[0]):
            raise InputError(f"The offset {step} spans {len(step)} axes. All must span 1, 2 or 3 alike.")
        if (0, 0, *step)[-3:] not in NEIGHBOURHOODS[26]:
            raise InputError(f"The offset {step} does not lead to an adjacent cell. Steps are -1, 0 or 1.")
        if steps.count(step) > 1:
            raise InputError(f"The offset {step} is given twice. Add its capacities together.")
    return steps
