"""Where each object of a label image lies."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpucore.io.images._image import describe
from gpucore.runtime import InputError, to_host

_FEW_NUMBERS = 2**16  # Up to here, a row for each unused number costs less than sorting the pixels.


def object_extents(labels: ArrayLike) -> dict[int, tuple[slice, ...]]:
    """The smallest slices that hold each object, by its number, in rising order. 0 is the background.

    Unlike `scipy.ndimage.find_objects`, it takes no more memory for high numbers than for low ones.

    >>> object_extents([[0, 9_000_000_000, 9_000_000_000]])
    {9000000000: (slice(0, 1, None), slice(1, 3, None))}
    """
    array = to_host(labels)
    if array.ndim == 0 or array.size == 0 or array.dtype.kind not in "bui" or array.min() < 0:
        raise InputError(f"Labels must be an array of object numbers from 0, not {describe(array)}.")
    if (highest := int(array.max())) <= 1:
        return {1: _extent_of_mask(array)} if highest else {}
    from scipy import ndimage

    if highest <= _FEW_NUMBERS:
        extents = enumerate(ndimage.find_objects(array, highest), 1)
        return {number: extent for number, extent in extents if extent is not None}
    numbers = np.unique(array[array != 0])
    ranks = np.searchsorted(numbers, array, "right")
    return dict(zip(numbers.tolist(), ndimage.find_objects(ranks), strict=True))


def _extent_of_mask(mask: NDArray[Any]) -> tuple[slice, ...]:
    """Many times as fast as `find_objects`."""
    marked = (np.flatnonzero(mask.max(axis=(*range(k), *range(k + 1, mask.ndim)))) for k in range(mask.ndim))
    return tuple(slice(int(places[0]), int(places[-1]) + 1) for places in marked)
