"""A label image's objects, and their outlines along the edges of pixels.

A polygon holds exactly its object's pixels. Formats that know no holes get them by a slit of no width.
"""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpucore.io.images._image import describe
from gpucore.io.masks._extents import object_extents
from gpucore.runtime import InputError, to_host

Polygon = NDArray[Any]  # (N, 2): x and y, where (0, 0) is the top left corner of the first pixel

INSET = 0.1  # pixels


class Patch(NamedTuple):
    """An object's pixels inside its bounding box, which starts at (x, y)."""

    number: int
    x: int
    y: int
    mask: NDArray[np.bool_]

    @classmethod
    def empty(cls) -> "Patch":
        return cls(1, 0, 0, np.zeros((0, 0), bool))

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.mask.shape[0]), slice(self.x, self.x + self.mask.shape[1])


def checked_labels(labels: ArrayLike, most: int | None = None) -> NDArray[Any]:
    """`most` is how many objects the caller has given a class."""
    array = to_host(labels)
    if array.ndim != 2 or array.size == 0 or array.dtype.kind not in "bui" or array.min() < 0:
        raise InputError(f"Annotations need a 2D array of object numbers from 0, not {describe(array)}.")
    if most is not None and array.max() > most:
        raise InputError(f"The labels go up to {array.max()}, and only {most} objects have a class.")
    return array.view(np.uint8) if array.dtype == bool else array


def patches(labels: NDArray[Any]) -> Iterator[Patch]:
    for number, (rows, columns) in object_extents(labels).items():
        yield Patch(number, columns.start, rows.start, labels[rows, columns] == number)


def polygons(patch: Patch) -> list[Polygon]:
    """One for each piece of the object, along the edges of its pixels."""
    return [_without_repeats(corners) for corners, _ in _outlines(patch)]


def inset_polygons(patch: Patch) -> list[Polygon]:
    """Like `polygons`, but a little inside the edge pixels.

    Ultralytics and LabelMe truncate the corners to whole pixels and fill the outline too. These polygons
    give the same mask that way as by testing the centres of pixels.
    """
    return [corners + INSET * inwards for corners, inwards in _outlines(patch)]


def joined(pieces: list[Polygon]) -> Polygon:
    """One polygon, which crosses each bridge of the pieces' minimum spanning tree there and back."""
    from scipy.cluster.hierarchy import DisjointSet
    from scipy.spatial import Delaunay

    if len(pieces) == 1:
        return pieces[0]
    pieces = [piece for piece in map(_without_repeats, pieces) if len(piece)]
    # A bridge may start anywhere on a side, so there is a point for each pixel along it.
    corners, sizes = np.concatenate(pieces), list(map(len, pieces))
    sides = np.concatenate([np.roll(piece, -1, axis=0) for piece in pieces]) - corners
    counts = np.ceil(abs(sides).max(axis=1)).astype(int)
    side = np.repeat(np.arange(len(sides)), counts)
    steps = np.arange(len(side)) - (np.cumsum(counts) - counts)[side]
    points = corners[side] + sides[side] / abs(sides[side]).max(axis=1, keepdims=True) * steps[:, None]
    owner = np.repeat(np.arange(len(pieces)), sizes)[side]

    # The shortest bridges are edges of the Delaunay triangulation. Kruskal's algorithm picks them.
    edges = Delaunay(points, qhull_options="QJ").simplices[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    edges = edges[owner[edges[:, 0]] != owner[edges[:, 1]]]
    edges = edges[np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1).argsort(kind="stable")]
    forest = DisjointSet(range(len(pieces)))
    bridges = edges[[forest.merge(*pair) for pair in owner[edges].tolist()]]

    # Each piece is a ring in a linked list. A bridge splices two rings, through a copy of each of its ends.
    kept = np.union1d(np.flatnonzero(steps == 0), bridges)
    rings = np.split(np.arange(len(kept)), np.flatnonzero(np.diff(owner[kept])) + 1)
    following = np.concatenate([np.roll(ring, -1) for ring in rings]).tolist()
    for start, end in np.searchsorted(kept, bridges).tolist():
        following += [following[start], following[end]]
        following[start], following[end] = len(following) - 1, len(following) - 2
    tour = list(accumulate(following[1:], lambda node, _: following[node], initial=0))
    return np.asarray(points[np.append(kept, bridges)[tour]])


def _outlines(patch: Patch) -> Iterator[tuple[Polygon, Polygon]]:
    """Each piece's corners, and at each corner the diagonal step into the piece."""
    from scipy import ndimage

    for piece in patches(ndimage.label(patch.mask)[0]):
        corners = trace(_with_slits(piece.mask))
        ahead = np.sign(np.roll(corners, -1, axis=0) - corners)
        inwards = (ahead + np.roll(ahead, 1, axis=0))[:, ::-1] * (-1, 1)
        corners[:, 0] = (corners[:, 0] + 1) // 2
        yield corners + np.array([patch.x + piece.x - 1, patch.y + piece.y - 1]), inwards


def _with_slits(piece: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The piece with a margin, and a spare column between any two. A slit runs up one from each hole."""
    from scipy import ndimage

    padded = np.pad(piece, 1)
    widened = np.repeat(padded, 2, axis=1)[:, :-1]
    widened[:, 1::2] &= padded[:, 1:]
    for hole in list(patches(ndimage.label(~padded, np.ones((3, 3)))[0]))[1:]:  # The first is the outside.
        above = widened[hole.y - 1 :: -1, 2 * (hole.x + int(hole.mask[0].argmax())) - 1]
        above[: above.argmin()] = False
    return widened


def trace(mask: NDArray[np.bool_]) -> Polygon:
    """The corners, clockwise, of a shape that has one piece, no holes and a margin.

    Along a row or a column of the lattice, the first corner is joined to the second, the third to the fourth.
    """
    height, width = mask.shape

    def beside(down: int, right: int) -> NDArray[np.bool_]:
        return mask[down : height - 1 + down, right : width - 1 + right]

    found = []
    for down, right in ((0, 0), (0, 1), (1, 0), (1, 1)):
        own, across = beside(down, right), beside(1 - down, 1 - right)
        stands_out = (own != beside(1 - down, right)) & (own != beside(down, 1 - right)) & (own | across)
        rows, columns = np.nonzero(stands_out)
        found.append(np.stack(np.broadcast_arrays(columns + 1, rows + 1, right, down)))
    x, y, leads_right, leads_down = np.concatenate(found, axis=1)
    by_row, by_column = np.lexsort((leads_right, x, y)), np.lexsort((leads_down, y, x))
    partners = [order[np.argsort(order) ^ 1].tolist() for order in (by_row, by_column)]
    path = [int(by_row[0])]
    for step in range(len(x) - 1):
        path.append(partners[step % 2][path[-1]])
    return np.stack([x[path], y[path]], axis=1)


def _without_repeats(polygon: Polygon) -> Polygon:
    return np.asarray(polygon[(polygon != np.roll(polygon, 1, axis=0)).any(axis=1)])
