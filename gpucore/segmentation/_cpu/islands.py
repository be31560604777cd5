"""The twin of islands.cu."""

import numpy as np
from scipy import ndimage

from gpucore.pixels import Region, bounds_of
from gpucore.runtime import Array
from gpucore.segmentation._pad import Evidence

_TOUCHING = ndimage.generate_binary_structure(3, 1)
_TOUCHING[1] = True  # Within a slice, corners touch too.


def any_in_cells(pixels: Array, factors: tuple[int, ...]) -> Array:
    """For each of the cells that `pixels` covers."""
    for axis, factor in enumerate(factors):
        cells = pixels[(slice(None),) * axis + (slice(None, None, factor),)].copy()
        for offset in range(1, factor):
            part = pixels[(slice(None),) * axis + (slice(offset, None, factor),)]
            cells[tuple(map(slice, part.shape))] |= part
        pixels = cells
    return pixels


def count_near(cells: Array) -> Array:
    """How many of the 27 round each are set. Beyond the sides, the nearest cell stands in."""
    near = np.pad(cells.astype(np.int32), 1, "edge")
    for _ in range(3):
        near = np.moveaxis(near[:-2] + near[1:-1] + near[2:], 0, -1)
    return near


def supported(mask: Array, support: Array, least_share: float) -> Array:
    pieces = ndimage.label(mask, _TOUCHING)[0]
    sizes = np.bincount(pieces[mask], minlength=1).astype(np.float32)
    is_kept = sizes > least_share * sizes.max()
    is_kept[pieces[mask & support]] = True
    return is_kept[pieces]


def bar_islands(
    pixels: Array, marked: Array, evidence: Evidence, unpulled: Array, least_share: float
) -> Region | None:
    """`pixels` are the object's, over the sketch's window. The `marked` ones support their pieces."""
    layout, leaning = evidence.layout, evidence.leaning
    mask, marked = any_in_cells(pixels, layout.factors), any_in_cells(marked, layout.factors)
    islands = mask & ~supported(mask, marked | (leaning > 0), least_share)
    if not islands.any():
        return None
    excess = (leaning - evidence.barring).clip(min=0) * (count_near(islands) > 0)
    leaning -= excess
    unpulled -= excess
    return bounds_of(excess > 0, layout.cells)
