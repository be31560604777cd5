"""Arithmetic on stacks of planes. The last two axes are rows and columns; vectors and matrices lead."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Planes: TypeAlias = NDArray[Any]
Area: TypeAlias = tuple[slice, slice]

_WARP = 32


def dot(first: Planes, second: Planes) -> Planes:
    """At each pixel, a vector or a matrix times a vector."""
    product: Planes = first[..., 0, :, :] * second[0]
    for channel in range(1, len(second)):
        product += first[..., channel, :, :] * second[channel]
    return product


def total(plane: Planes) -> Any:
    """The sum of its pixels, added in the order of a block of GPU threads."""
    padded = np.zeros(-(-plane.size // _WARP**2) * _WARP**2, plane.dtype)
    padded[: plane.size] = plane.ravel()
    return padded.reshape(-1, _WARP**2).sum(axis=0).reshape(_WARP, _WARP).sum(axis=0).cumsum()[-1]


def outer(vector: Planes) -> Planes:
    product: Planes = vector[:, None] * vector[None]
    return product


def inverse(matrices: Planes, ridge: float) -> Planes:
    """Invert each pixel's covariance, with `ridge` added to its diagonal. That makes pivoting needless."""
    result = matrices.copy()
    for step in range(len(result)):
        pivot = np.maximum(result[step, step], 0) + ridge
        column = result[:, step].copy()
        result[:, step], result[step, step], column[step] = 0, 1, 0
        result[step] /= pivot
        result -= column[:, None] * result[step]
    return result


def window_sums(planes: Planes) -> Planes:
    """The sum of each 3x3 window's pixels. Flat additions are several times as fast as scipy.ndimage."""
    for axis, stride in ((-2, planes.shape[-1]), (-1, 1)):
        if planes.shape[axis] == 1:
            continue
        sums = np.empty(planes.shape, planes.dtype)
        values, inner = planes.ravel(), sums.ravel()[stride:-stride]
        np.add(values[: -2 * stride], values[2 * stride :], out=inner)
        inner += values[stride:-stride]
        # The flat additions ran over the ends of the axis.
        along, ends = planes.swapaxes(axis, 0), sums.swapaxes(axis, 0)
        ends[0], ends[-1] = along[0] + along[1], along[-2] + along[-1]
        planes = sums
    return planes


def reduce_blocks(planes: Planes, size: int, combine: np.ufunc = np.add) -> Planes:
    """Combine squares of `size` pixels. Those at the far ends may be smaller."""
    for axis in (-2, -1):
        along = planes.swapaxes(axis, 0)
        blocks = along[::size].copy(order="K")
        for offset in range(1, size):
            part = along[offset::size]
            combine(blocks[: len(part)], part, out=blocks[: len(part)])
        planes = blocks.swapaxes(axis, 0)
    return planes


def enlarge(planes: Planes, factor: int, area: Area) -> Planes:
    """`area` of the planes as they would be if enlarged bilinearly."""
    places = [
        ((np.arange(span.start, span.stop) + 0.5) / factor - 0.5).clip(0, length - 1)
        for span, length in zip(area, planes.shape[-2:], strict=True)
    ]
    rows, columns = (slice(int(along[0]), int(along[-1]) + 2) for along in places)
    planes = planes[..., rows, columns]
    for axis in (-1, -2):
        shares, below = np.modf(places[axis] - int(places[axis][0]))
        low, high = (planes.take(below.astype(int) + step, axis, mode="clip") for step in (0, 1))
        planes = low + (high - low) * (shares if axis == -1 else shares[:, None]).astype(planes.dtype)
    return planes


def bounds(mask: Planes) -> Area:
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def within(inner: Area, outer: Area) -> Area:
    """`inner`, counted from the corner of `outer`."""
    rows, columns = (
        slice(span.start - frame.start, span.stop - frame.start)
        for span, frame in zip(inner, outer, strict=True)
    )
    return rows, columns


def widened(area: Area, margin: int, shape: tuple[int, ...]) -> Area:
    """`area` and a margin round it, as far as they lie in an image of `shape`."""
    rows, columns = (
        slice(max(span.start - margin, 0), min(span.stop + margin, length))
        for span, length in zip(area, shape, strict=True)
    )
    return rows, columns
