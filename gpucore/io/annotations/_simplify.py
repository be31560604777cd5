"""Polygons with few corners, which a person can edit.

Each ring of an object, its outside or a hole, is smoothed and then thinned by the method of Douglas and
Peucker ("Algorithms for the reduction of the number of points required to represent a digitized line or its
caricature", 1973).
"""

import math

import numpy as np
from numpy.typing import NDArray

from gpucore.io.annotations import _outlines
from gpucore.io.annotations._drawn import by_centres
from gpucore.io.annotations._outlines import Patch, Polygon
from gpucore.runtime import InputError

# A pixel's error is much of a small object. A ring may have this share of its pixels wrong for each pixel of
# tolerance, and is otherwise thinned again with less.
_WRONG_SHARE = 0.03
_TIGHTER = 0.8
_LEAST_TOLERANCE = 0.3  # pixels: below this, smoothing moves the outline more than thinning does


def traced(patch: Patch, tolerance: float, *, inset: bool = False) -> list[Polygon]:
    """A polygon for each piece. With a `tolerance` of 0 they hold exactly the object's pixels.

    `inset` is for rasterisers that fill the outline too: see `inset_polygons`.
    """
    from scipy import ndimage

    if not 0 <= tolerance < math.inf:
        raise InputError(f"The tolerance of polygons is a number of pixels from 0, not {tolerance}.")
    if not patch.mask.size:
        return []
    if tolerance < _LEAST_TOLERANCE:
        return (_outlines.inset_polygons if inset else _outlines.polygons)(patch)
    depth, found = _outlines.INSET * inset, []
    for piece in _outlines.patches(ndimage.label(patch.mask)[0]):
        filled = ndimage.binary_fill_holes(piece.mask)
        rings = [_ring(filled, tolerance, depth, int(piece.mask.sum()))]
        for hole in _outlines.patches(ndimage.label(filled & ~piece.mask)[0]):
            ring = _ring(hole.mask, tolerance, -depth, int(hole.mask.sum()))
            rings.append(ring[::-1] + np.array([hole.x, hole.y]))
        found.append(_outlines.joined(rings) + np.array([patch.x + piece.x, patch.y + piece.y]))
    return [polygon.round(2) for polygon in found]


def _ring(solid: NDArray[np.bool_], tolerance: float, depth: float, area: int) -> Polygon:
    """Round a shape of one piece without holes, and `depth` inside it."""
    from skimage.measure import approximate_polygon

    corners = _outlines.trace(np.pad(solid, 1)) - 1
    sides = np.roll(corners, -1, axis=0) - corners
    normals, lengths = np.sign(sides)[:, ::-1] * (-1, 1), abs(sides).sum(axis=1)
    exact = corners + depth * (normals + np.roll(normals, 1, axis=0))
    # A slanted edge runs through the middles of its steps. Only long sides meet in a real corner.
    is_corner = np.minimum(lengths, np.roll(lengths, 1)) > 1
    points = np.stack([exact, corners + sides / 2 + depth * normals], axis=1)
    points = points[np.stack([is_corner, np.ones_like(is_corner)], axis=1)]
    start = int(np.square(points - points.mean(axis=0)).sum(axis=1).argmax())  # The first point always stays.
    closed = np.concatenate([points[start:], points[: start + 1]])
    most_wrong = _WRONG_SHARE * tolerance * area
    while tolerance >= _LEAST_TOLERANCE:
        ring: Polygon = approximate_polygon(closed, tolerance)[:-1]
        if 3 <= len(ring) <= len(exact) and _wrong_pixels(ring, solid) <= most_wrong:
            return ring
        tolerance *= _TIGHTER
    return np.asarray(exact, float)


def _wrong_pixels(ring: Polygon, solid: NDArray[np.bool_]) -> int:
    drawn = by_centres(ring, *solid.shape[::-1])
    shared = np.count_nonzero(solid[drawn.slices] & drawn.mask)
    return int(np.count_nonzero(solid) + np.count_nonzero(drawn.mask) - 2 * shared)
