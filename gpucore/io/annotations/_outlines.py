"""A label image's objects, and their outlines along the edges of pixels.

A polygon holds exactly its object's pixels. Formats that know no holes get them by a slit of no width.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpucore.io.images._image import describe
from gpucore.io.masks._extents import object_extents
from gpucore.runtime import InputError, to_host

Polygon = NDArray[np.int64]  # (N, 2): x and y, where (0, 0) is the top left corner of the first pixel


class Patch(NamedTuple):
    """An object's pixels inside its bounding box, which starts at (x, y)."""

    number: int
    x: int
    y: int
    mask: NDArray[np.bool_]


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
    """One for each piece of the object."""
    from scipy import ndimage

    pieces = patches(ndimage.label(patch.mask)[0])
    return [_outline(piece.mask) + np.array([patch.x + piece.x, patch.y + piece.y]) for piece in pieces]


def joined(pieces: list[Polygon]) -> Polygon:
    """One polygon, which goes to each further piece and comes back the same way."""
    whole = pieces[0]
    for piece in pieces[1:]:
        near = int(abs(whole - piece[0]).sum(axis=1).argmin())
        piece = np.roll(piece, -int(abs(piece - whole[near]).sum(axis=1).argmin()), axis=0)
        bend = [[piece[0, 0], whole[near, 1]]]  # keeps the way off the centres of pixels
        whole = np.concatenate([whole[: near + 1], bend, piece, piece[:1], bend, whole[near:]])
    return _without_repeats(whole)


def _outline(piece: NDArray[np.bool_]) -> Polygon:
    """Columns of no width are put between the pixels, and a slit is cut up one of them from each hole."""
    from scipy import ndimage

    padded = np.pad(piece, 1)
    widened = np.repeat(padded, 2, axis=1)[:, :-1]
    widened[:, 1::2] &= padded[:, 1:]
    for hole in list(patches(ndimage.label(~padded, np.ones((3, 3)))[0]))[1:]:  # The first is the outside.
        above = widened[hole.y - 1 :: -1, 2 * (hole.x + int(hole.mask[0].argmax())) - 1]
        above[: above.argmin()] = False
    corners = _trace(widened)
    corners[:, 0] = (corners[:, 0] + 1) // 2
    return _without_repeats(corners - 1)


def _trace(mask: NDArray[np.bool_]) -> Polygon:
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
