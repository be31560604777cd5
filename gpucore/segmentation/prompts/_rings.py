"""Finds the closed background strokes round an object's strokes, in a picture or on any slice of a volume."""

import math
from collections.abc import Callable, Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from gpucore.pixels import Region, bounds_of
from gpucore.runtime import Array
from gpucore.segmentation.features._pixel_grid import PixelGrid
from gpucore.segmentation.prompts._numbers import BACKGROUND

ReadStrokes = Callable[[Region], Array]
"""That part of the strokes, on the host."""

_MOST_MARKED, _MOST_PIXELS = 2**20, 2**22  # in the bounds of an object's strokes, and in a search for a ring
_NEAR_SLICES = 0.3  # of a ring's radius: it speaks for strokes on slices this near
MOST_WIDENING = 0.4  # of a ring's radius: how much wider its object may be on other slices
_LEAST_DRAWN = 0.6  # of a ring's length. The rest may be the side of the image.
_MOST_SLICES, _LEAST_SHARE = 48, 0.1  # The most marked slices are searched, down to this share of the first.
_LONGEST = 4  # times the width that a row or column through the stroke shows: how far a ring is searched


class Ring(NamedTuple):
    axis: int  # across its slice
    region: Region  # one slice thick. It bounds `inside`.
    inside: Array  # the pixels that it encloses, over `region`

    @property
    def position(self) -> int:
        return self.region.spans[self.axis][0]

    def radius(self, grid: PixelGrid) -> float:
        """That of a disc with its area."""
        pixel = math.prod(grid.spacing) / grid.spacing[self.axis]
        return math.sqrt(np.count_nonzero(self.inside) * pixel / math.pi)


def find_rings(
    grid: PixelGrid, read: ReadStrokes, number: int, own: Region, background: Region | None
) -> list[Ring]:
    """`own` and `background` bound those strokes. A ring holds all the object's strokes on its slice."""
    if background is None or own.cells > _MOST_MARKED or not own.meets(background):
        return []
    axes = [axis for axis in range(3 if grid.is_volume else 1) if _surrounds(grid, background, own, axis)]
    if not axes:
        return []
    is_own = read(own) == number
    counts = {(axis, k): n for axis in axes for k, n in enumerate(np.moveaxis(is_own, axis, 0).sum((1, 2)))}
    fullest, rings = sorted(counts, key=counts.__getitem__, reverse=True)[:_MOST_SLICES], list[Ring]()
    for axis, k in fullest:
        index, (first, last) = own.spans[axis][0] + k, background.spans[axis]
        if counts[axis, k] > _LEAST_SHARE * counts[fullest[0]] and first <= index < last:
            marked, plane = _slice(own, axis, index), _slice(background, axis, index)
            where = np.argwhere(is_own[marked.slices_in(own)])
            pixel = Region.of_shape((1, 1, 1), *(where[len(where) // 2][::-1] + marked[:3]).tolist())
            area = _search_area(read, plane.joined(marked), marked, pixel, axis)
            if area and area.cells <= _MOST_PIXELS:
                rings += _ring_in(grid, read(area), area, number, axis)
    marked_slices = (
        [own.spans[axis][0] + k for (a, k), n in counts.items() if a == axis and n] for axis in axes
    )
    parallel = ([ring for ring in rings if ring.axis == axis] for axis in axes)
    return [
        ring
        for some, indices in zip(parallel, marked_slices, strict=True)
        if some and _speak_for_all(grid, some, own, indices)
        for ring in some
    ]


def _speak_for_all(grid: PixelGrid, rings: list[Ring], own: Region, marked_slices: list[int]) -> bool:
    """Strokes far from all of these parallel rings show that the object goes on, so they do not bound it."""
    axis, radii = rings[0].axis, [ring.radius(grid) for ring in rings]
    gaps = abs(np.subtract.outer(marked_slices, [ring.position for ring in rings])) * grid.spacing[axis]
    around = grid.around(reduce(Region.joined, (ring.region for ring in rings)), MOST_WIDENING * max(radii))
    return bool((gaps <= np.multiply(_NEAR_SLICES, radii)).any(axis=1).all()) and _with_span(
        around, axis, *own.spans[axis]
    ).holds(own)


def _surrounds(grid: PixelGrid, background: Region, own: Region, axis: int) -> bool:
    in_plane = [k for k in range(6) if 2 - k % 3 != axis]
    return all(
        (own[k] - background[k]) * (1 if k < 3 else -1) > 0 or background[k] == grid.frame[k]
        for k in in_plane
    )


def _slice(region: Region, axis: int, index: int) -> Region:
    return _with_span(region, axis, index, index + 1)


def _with_span(region: Region, axis: int, start: int, stop: int) -> Region:
    return Region.spanning((start, stop) if k == axis else span for k, span in enumerate(region.spans))


def _search_area(read: ReadStrokes, plane: Region, marked: Region, pixel: Region, axis: int) -> Region | None:
    """The row and the column through a pixel of the object rule out most strokes that are no ring."""
    hits, width = 0, max(marked.shape)
    for along in {0, 1, 2} - {axis}:
        start, stop = plane.spans[along]
        line = read(_with_span(pixel, along, start, stop)).ravel() == BACKGROUND
        at = pixel.spans[along][0] - start
        gaps = [int(half.argmax()) for half in (line[at:], line[at::-1]) if half.any()]
        hits, width = hits + len(gaps), max(width, sum(gaps))
    return marked.grown(*[_LONGEST * width] * 3).clipped(plane) if hits >= 3 else None


def _ring_in(grid: PixelGrid, strokes: Array, area: Region, number: int, axis: int) -> Iterator[Ring]:
    """Yields the ring, if there is one."""
    from scipy import ndimage

    pieces = ndimage.label(strokes != BACKGROUND)[0]
    inside, undrawn = np.isin(pieces, np.unique(pieces[strokes == number])), 0
    for end in (k for k in range(6) if 2 - k % 3 != axis):
        touching = int(inside.take(0 if end < 3 else -1, 2 - end % 3).sum())
        if touching and area[end] != grid.frame[end]:
            return
        undrawn += touching
    drawn = sum(np.count_nonzero(np.diff(inside, axis=k)) for k in range(3))
    if drawn >= _LEAST_DRAWN * (drawn + undrawn) and (region := bounds_of(inside, area)):
        yield Ring(axis, region, inside[region.slices_in(area)])
