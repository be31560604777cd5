"""Drives the kernels in kernels/segmentation."""

from functools import partial

import numpy as np

from gpucore.pixels import Region
from gpucore.runtime import Array, Device, KernelSource
from gpucore.segmentation._arcs import Arcs
from gpucore.segmentation._cuda.islands import bar_islands
from gpucore.segmentation._cuda.pad import CudaPad
from gpucore.segmentation._cuda.structs import (
    BOUNDS_WORDS,
    arcs_struct,
    evidence_struct,
    features_struct,
    from_bounds,
)
from gpucore.segmentation._layout import Layout
from gpucore.segmentation._numbers import label_dtype
from gpucore.segmentation._pad import Evidence, Pad
from gpucore.segmentation._steps import FEW_NUMBERS, NOWHERE, Change, Patch, Planes, Steps, Support

_MOVE, _GAINS, _BLOCKS = (KernelSource.at(f"segmentation/{name}.cu") for name in ("move", "gains", "blocks"))


class CudaSteps(Steps):
    def __init__(self, device: Device, features: Array) -> None:
        super().__init__(features)
        self._device, self._xp = device, device.xp
        self._move, self._blocks = partial(device.kernel, _MOVE), partial(device.kernel, _BLOCKS)
        self._image, self._total_contrast = (
            device.pack(*features_struct(features)),
            self._xp.zeros(1, np.int64),
        )
        self._move("sum_contrast").launch_over(self.frame.cells, self._image, self._total_contrast)

    def make_pad(self, layout: Layout, inside: Region, with_texture: bool) -> Pad:
        return CudaPad(self._device, self.features, layout, inside, with_texture)

    def survey(self, plane: Array, area: Region, highest: int) -> dict[int, Region]:
        listed = None if highest <= FEW_NUMBERS else self._xp.unique(plane[area.slices])
        values = range(-1, highest + 1) if listed is None else listed.get().tolist()  # The host may wait.
        bounds = self._xp.zeros((len(values), BOUNDS_WORDS), np.int32)
        self._blocks("survey_plane").launch_over(
            area.cells, (plane, self.frame), area, (listed, len(values)), bounds
        )
        found = zip(values, map(from_bounds, bounds.get().tolist()), strict=True)  # The host waits here.
        return {value: region for value, region in found if region}

    def write_gains(
        self, planes: Planes, number: int, reach: Region, evidence: Evidence, area: Region, gains: Patch
    ) -> None:
        self._device.kernel(_GAINS, "write_gains").launch_over(
            area.cells,
            self._image,
            (*planes, self.frame),
            number,
            reach,
            evidence_struct(evidence),
            area,
            gains,
        )

    def write_arcs(
        self, planes: Planes, number: int, arcs: Arcs, earlier: Patch | None, residuals: Patch
    ) -> Array:
        rate = (self._total_contrast, np.float64(self.frame.edges), np.float32(arcs.least_rate))
        bias = self._xp.empty(residuals.region.shape, np.int32)
        networks = (earlier or (None, NOWHERE), residuals, bias)
        self._move("write_arcs").launch_over(
            bias.size,
            self._image,
            (*planes, self.frame),
            number,
            arcs_struct(self._device, arcs),
            rate,
            *networks,
        )
        return bias

    def terminals(self, planes: Planes, number: int, gains: Patch, bias: Array, area: Region) -> Array:
        values = self._xp.empty(area.shape, np.int32)
        self._move("write_terminals").launch_over(
            area.cells, (*planes, self.frame), number, gains, bias, (values, area)
        )
        return values

    def apply_cut(self, planes: Planes, number: int, gains: Patch, mask: Array) -> Change:
        change = self._xp.zeros(BOUNDS_WORDS + 1, np.int32)
        self._move("apply_cut").launch_over(mask.size, (*planes, self.frame), number, gains, mask, change)
        *bounds, took = change.get().tolist()  # The host waits here.
        return Change(from_bounds(bounds), bool(took))

    def bar_islands(
        self, planes: Planes, number: int, evidence: Evidence, unpulled: Array, support: Support
    ) -> Region | None:
        return bar_islands(self._device, (*planes, self.frame), number, evidence, unpulled, support)

    def copy_block(self, source: Patch | None, plane: Array, area: Region) -> None:
        block = (self._xp.ascontiguousarray(source.values), source.region) if source else (None, NOWHERE)
        self._blocks("copy_block").launch_over(area.cells, block, (plane, self.frame), area)

    def crop_labels(self, labels: Array, area: Region, highest: int) -> Array:
        block = self._xp.empty(area.shape, label_dtype(highest))
        self._blocks("crop_labels").launch_over(area.cells, (labels, self.frame), area, block, block.itemsize)
        return block

    def copy_changes(self, labels: Array, shown: Array, area: Region) -> Region | None:
        bounds = self._xp.zeros(BOUNDS_WORDS, np.int32)
        self._blocks("copy_changes").launch_over(area.cells, (labels, self.frame), shown, area, bounds)
        return from_bounds(bounds.get().tolist())  # The host waits here.
