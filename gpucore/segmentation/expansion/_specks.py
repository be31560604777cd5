"""Removes single pixels that a cut has left apart from their object.

Strong edges all round make such a pixel's border cheap, so no weight of the energy can rule it out.
"""

import numpy as np

from gpucore.pixels import Region
from gpucore.runtime import Array, Backend, KernelSource
from gpucore.segmentation.features._planes import Labeling

_SPECKS = KernelSource.at("segmentation/expansion/specks.cu")
_TINY = 4  # pixels in an object's bounds; with no more, the specks may be all that it has


def drop_specks(backend: Backend, labeling: Labeling, prior: Array, number: int, extent: Region) -> None:
    """Turn an object's specks into background. `extent` bounds its pixels, and `prior` is labels or None.

    A pixel is solid if its object has one beside it along an axis. A speck is not solid, and touches no other
    pixel of its object, or just one solid pixel at a corner. So a thin diagonal line stays whole. So does a
    pixel under a stroke, and one that the prior gives to the object.
    """
    if extent.cells <= _TINY:
        return
    if backend.device is not None:
        kernel = backend.device.kernel(_SPECKS, "drop_specks")
        kernel.launch_over(extent.cells, labeling, prior, number, extent)
        return
    labels = labeling.labels[extent.slices]
    mask = labels == number
    is_solid = np.zeros_like(mask)
    for axis in range(3):
        lines, beside = np.moveaxis(mask, axis, 0), np.moveaxis(is_solid, axis, 0)
        pairs = lines[1:] & lines[:-1]
        beside[1:] |= pairs
        beside[:-1] |= pairs
    loose = mask & ~is_solid & (labeling.strokes[extent.slices] == 0)
    if prior is not None:
        loose &= prior[extent.slices] != number
    if loose.any():
        places = np.argwhere(loose)
        near = tuple((places[:, None] + np.argwhere(np.ones((3, 3, 3)))).T)  # in padded arrays
        touched, solid = (np.pad(cells, 1)[near].sum(0) for cells in (mask, is_solid))
        labels[tuple(places[(touched <= 2) & (touched == solid + 1)].T)] = (
            0  # `touched` counts the pixel too.
        )
