"""The twin of kernels/segmentation."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from gpucore.pixels import CHANNELS, Region, bounds_of
from gpucore.runtime import Array
from gpucore.segmentation._arcs import HARD, Arcs
from gpucore.segmentation._cpu.arcs import CONTRAST_SHIFT, sum_contrast, write_arcs
from gpucore.segmentation._cpu.gains import bands_of, gains_of, leaning_over
from gpucore.segmentation._cpu.islands import bar_islands
from gpucore.segmentation._cpu.pad import CpuPad
from gpucore.segmentation._energy import LEAST_BORDER_SHARE
from gpucore.segmentation._layout import Layout
from gpucore.segmentation._numbers import label_dtype
from gpucore.segmentation._pad import Evidence, Pad
from gpucore.segmentation._steps import FEW_NUMBERS, NOWHERE, Change, Patch, Planes, Steps, Support


class CpuSteps(Steps):
    def __init__(self, features: Array) -> None:
        super().__init__(features)
        shape = features.shape[1:-1]
        self._pixels = features.reshape(len(features), -1, CHANNELS)
        total = sum(
            sum_contrast(self._pixels, shape[axis], math.prod(shape[axis + 1 :])) for axis in range(3)
        )
        self._rate = np.float32(self.frame.edges / float(max(total, 1) << CONTRAST_SHIFT))

    def make_pad(self, layout: Layout, inside: Region, with_texture: bool) -> Pad:
        return CpuPad(self.features, layout, inside, with_texture)

    def survey(self, plane: Array, area: Region, highest: int) -> dict[int, Region]:
        is_few = highest <= FEW_NUMBERS
        values = np.arange(-1, highest + 1, dtype=np.int32) if is_few else np.unique(plane[area.slices])
        bounds = np.tile([2**31] * 3 + [0] * 3, (len(values), 1))
        _survey(plane, tuple(area), values, bounds)
        found = zip(values.tolist(), bounds.tolist(), strict=True)
        return {value: Region(*ends) for value, ends in found if ends[-1]}

    def write_gains(
        self, planes: Planes, number: int, reach: Region, evidence: Evidence, area: Region, gains: Patch
    ) -> None:
        values = gains.values[area.slices_in(gains.region)]
        values[...] = -HARD
        for band in bands_of(area.clipped(reach)):
            pixels = self.features[(slice(None), *band.slices)]
            values[band.slices_in(area)] = gains_of(pixels, evidence, leaning_over(evidence, band))
        strokes = planes.strokes[area.slices]
        values[strokes != 0] = -HARD
        values[strokes == number] = HARD
        if planes.held is not None:
            np.copyto(planes.held[area.slices], values, where=planes.labels[area.slices] == number)

    def write_arcs(
        self, planes: Planes, number: int, arcs: Arcs, earlier: Patch | None, residuals: Patch
    ) -> Array:
        earlier = earlier or Patch(residuals.values, NOWHERE)
        bias = np.zeros(residuals.region.shape, np.int32)
        regions = tuple(map(tuple, (self.frame, earlier.region, residuals.region)))
        rate = max(self._rate, np.float32(arcs.least_rate))
        tables = (np.array(arcs.directions), np.float32(LEAST_BORDER_SHARE), rate)
        networks = (np.moveaxis(patch.values, 0, -1) for patch in (earlier, residuals))
        write_arcs(self._pixels, planes.labels.ravel(), number, *tables, regions, *networks, bias)
        return bias

    def terminals(self, planes: Planes, number: int, gains: Patch, bias: Array, area: Region) -> Array:
        own, labels = area.slices_in(gains.region), planes.labels[area.slices]
        values, is_taken = gains.values[own] + bias[own], (labels != 0) & (labels != number)
        if is_taken.any():
            held = planes.held[area.slices]
            is_taken &= (abs(gains.values[own]) < HARD) & (held > -HARD)
            np.subtract(values, held + 1, out=values, where=is_taken)
        return values

    def apply_cut(self, planes: Planes, number: int, gains: Patch, mask: Array) -> Change:
        labels = planes.labels[gains.region.slices]
        changed = mask != (labels == number)
        taken = changed & mask
        change = Change(bounds_of(changed, gains.region), bool(labels[taken].any()))
        labels[changed] = 0
        labels[taken] = number
        if planes.held is not None:
            np.copyto(planes.held[gains.region.slices], gains.values, where=taken)
        return change

    def bar_islands(
        self, planes: Planes, number: int, evidence: Evidence, unpulled: Array, support: Support
    ) -> Region | None:
        window = evidence.layout.window.slices
        marked = planes.strokes[window] == number
        if support.claims is not None:
            marked |= support.claims[window] == number
        pixels = planes.labels[window] == number
        return bar_islands(pixels, pixels & marked, evidence, unpulled, support.least_share)

    def copy_block(self, source: Patch | None, plane: Array, area: Region) -> None:
        plane[area.slices] = source.values[area.slices_in(source.region)] if source else 0

    def crop_labels(self, labels: Array, area: Region, highest: int) -> Array:
        return labels[area.slices].astype(label_dtype(highest))

    def copy_changes(self, labels: Array, shown: Array, area: Region) -> Region | None:
        changed = bounds_of(labels[area.slices] != shown[area.slices], area)
        shown[area.slices] = labels[area.slices]
        return changed


@njit(cache=True, nogil=True)
def _survey(
    plane: NDArray[np.int32], area: tuple[int, ...], values: NDArray[np.int32], bounds: NDArray[np.int64]
) -> None:
    last, row = 0, 0
    for z in range(area[2], area[5]):
        for y in range(area[1], area[4]):
            for x in range(area[0], area[3]):
                if plane[z, y, x] == 0:
                    continue
                if plane[z, y, x] != last:
                    last, row = plane[z, y, x], int(np.searchsorted(values, plane[z, y, x]))
                bounds[row, 0], bounds[row, 3] = min(bounds[row, 0], x), max(bounds[row, 3], x + 1)
                bounds[row, 1], bounds[row, 4] = min(bounds[row, 1], y), max(bounds[row, 4], y + 1)
                bounds[row, 2], bounds[row, 5] = min(bounds[row, 2], z), z + 1
