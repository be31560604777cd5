"""Launches the kernels of kernels/segmentation/expansion."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels import Region
from gpucore.pixels.regions import Regions
from gpucore.runtime import Array, Device, KernelSource
from gpucore.segmentation.energy._object_energy import ObjectEnergies
from gpucore.segmentation.features._atlas import Atlas
from gpucore.segmentation.features._cuda import (
    BOUNDS_WORDS,
    keep_supported,
    launch_over_cells,
    launch_over_pieces,
    marks_alone,
    read_bounds,
)
from gpucore.segmentation.features._planes import Labeling, Patch

Change = tuple[Regions, NDArray[np.bool_]]


class CudaMoves:
    def __init__(self, device: Device, labeling: Labeling, prior: Array) -> None:
        self._device, self._xp, self._labeling, self._prior = device, device.xp, device.pack(*labeling), prior
        self._move = partial(device.kernel, KernelSource.at("segmentation/expansion/move.cu"))
        self._islands = partial(device.kernel, KernelSource.at("segmentation/expansion/islands.cu"))

    def terminals(self, atlas: Atlas, unary: Patch, bias: Array, area: Region) -> Array:
        values = (self._xp.empty if len(atlas.pieces) == 1 else self._xp.zeros)(area.shape, np.int32)
        given = self._labeling, unary, bias, (values, area)
        launch_over_pieces(self._device, self._move("write_terminals"), atlas, *given, most=area.cells)
        return values

    def apply_cut(self, atlas: Atlas, unary: Array, mask: Array) -> Change:
        change = read_change(self.queue_cut(atlas, unary, mask))
        assert change
        return change

    def queue_cut(
        self, atlas: Atlas, unary: Array, mask: Array, is_valid: Array = None, after: Array = None
    ) -> Array:
        """`apply_cut` with no wait, even for the solve: see `CudaEngine.attempt`. Returns a receipt.

        It is refused if the solve does not finish, or if the cut whose receipt is `after` was refused.
        """
        receipt = self._xp.zeros((len(atlas.pieces), BOUNDS_WORDS + 2), np.int32)
        given = self._labeling, (unary, atlas.region), mask, is_valid, after, receipt
        launch_over_pieces(self._device, self._move("apply_cut"), atlas, *given)
        return receipt

    def veto_islands(self, objects: ObjectEnergies, least_shares: NDArray[np.float32]) -> Regions:
        device, grids, spatial_prior = self._device, objects.answers.grids, objects.spatial_prior
        batch = marks_alone(device, grids, self._xp.empty(grids.total, np.uint8))
        mask, bounds = (
            self._xp.empty(grids.total, np.bool_),
            self._xp.zeros((len(grids), BOUNDS_WORDS), np.int32),
        )
        given = batch, self._labeling, self._prior, spatial_prior, mask
        launch_over_cells(device, self._islands("reduce_object"), grids, *given)
        keep_supported(device, batch, mask, least_shares)
        lowered = objects.veto, spatial_prior, objects.answers.log_odds
        launch_over_cells(device, self._islands("veto_islands"), grids, batch, mask, *lowered, bounds)
        return read_bounds(bounds)

    def drop_specks(self, extents: Atlas) -> None:
        launch_over_pieces(self._device, self._move("drop_specks"), extents, self._labeling, self._prior)


def read_change(receipt: Array) -> Change | None:
    """None if the cut was refused. The host waits here."""
    rows = read_bounds(receipt)
    return None if rows[0, -1] else (rows[:, :BOUNDS_WORDS], rows[:, -2] != 0)
