"""Matting in NumPy. kernels/matting repeats it operation for operation, so that both round alike."""

from dataclasses import replace

import numpy as np

from gpucore.matting._band import Band
from gpucore.matting._edge_width import edge_widths
from gpucore.matting._foreground import estimate_foreground
from gpucore.matting._levels import Levels
from gpucore.matting._marks import STAGE, TILE_MARGIN, Marks
from gpucore.matting._opacity import estimate_opacity
from gpucore.matting._planes import Area, Planes, bounds, widened, within
from gpucore.matting._sides import SideModel
from gpucore.runtime import Monitor


def soften(pixels: Planes, marks: Marks, width: int, monitor: Monitor) -> tuple[Planes, Planes]:
    """The opacity, and the object's colours. `pixels` is (H, W, C)."""
    marks = Marks(*(None if one is None else one.astype(bool, copy=False) for one in marks))
    mask = marks.mask
    alpha, colors = mask.astype(np.float32), pixels.copy()
    if mask.any() and not mask.all():
        area = marks.area(bounds(mask if marks.hair is None else mask | marks.hair), width)
        _soften_band(pixels[area], _cropped(marks, area), width, alpha[area], colors[area], monitor)
    return alpha, colors


def _soften_band(
    pixels: Planes, marks: Marks, width: int, all_alpha: Planes, all_colors: Planes, monitor: Monitor
) -> None:
    """Rewrite the band in the two results, tile by tile."""
    monitor.report(STAGE, 0)
    band = Band.around(marks.mask, width, marks.hair)
    blocks = np.s_[:: band.step, :: band.step]
    levels = Levels.of(pixels[blocks][band.purity > 0], pixels)
    samples, is_usable = levels.to_planes(pixels[blocks])
    monitor.report(STAGE, 0)
    model = SideModel.fit(samples, is_usable, band)
    if band.step > 1:  # A band measured in single pixels is hardly wider than a lens's blur.
        band = replace(band, widths=edge_widths(samples, is_usable, band, model))
        model = SideModel.fit(samples, is_usable, band)

    tiles = band.tiles(marks.mask.shape)
    for done, tile in enumerate(tiles):
        monitor.report(STAGE, done, len(tiles))
        area = widened(tile, TILE_MARGIN, marks.mask.shape)
        colors, is_usable = levels.to_planes(pixels[area])
        sides, here = model.sides_in(area), _cropped(marks, area)
        depths = np.where(is_usable & ~_is_stroked(here), band.depths_in(area, here.mask), 1)
        alpha = estimate_opacity(colors, here.mask, depths, sides)
        foreground = estimate_foreground(colors, alpha, sides)

        own = within(tile, area)
        all_alpha[tile] = alpha[own]
        is_mixed = (alpha[own] > 0) & (alpha[own] < 1)
        all_colors[tile][is_mixed] = levels.to_pixels(foreground[:, *own][:, is_mixed])


def _cropped(marks: Marks, area: Area) -> Marks:
    return Marks(*(None if one is None else one[area] for one in marks))


def _is_stroked(marks: Marks) -> Planes:
    """Where a stroke agrees with the mask, and no hair is painted."""
    is_stroked = np.zeros(marks.mask.shape, bool)
    if marks.foreground is not None:
        is_stroked |= marks.foreground & marks.mask
    if marks.background is not None:
        is_stroked |= marks.background & ~marks.mask
    return is_stroked if marks.hair is None else is_stroked & ~marks.hair
