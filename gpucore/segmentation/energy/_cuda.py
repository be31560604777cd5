"""Launches the kernels of kernels/segmentation/energy."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels import Region
from gpucore.runtime import Array, Device, KernelSource
from gpucore.segmentation.energy._pairwise import CONTRAST_SHIFT, TEXTURE_RADIUS, PairwiseTerm
from gpucore.segmentation.energy._unary import RANGE, ReadBounds, UnaryTerms
from gpucore.segmentation.energy._weights import LEAST_BORDER_SHARE, STROKE_INFLUENCE
from gpucore.segmentation.features._atlas import Atlas
from gpucore.segmentation.features._coarse_image import CoarseImage
from gpucore.segmentation.features._cuda import (
    BOUNDS_WORDS,
    features_struct,
    launch_over_cells,
    launch_over_pieces,
    read_bounds,
)
from gpucore.segmentation.features._planes import Labeling, Patch
from gpucore.segmentation.features._tables import launch_over_rows, table

_COARSE_ARCS = np.dtype([("half_capacities", "i4", 4), ("most_step", "f4")])
_MOST_DIRECTIONS = 26


class CudaTerms:
    def __init__(self, device: Device, features: Array, has_beta: bool) -> None:
        self._device, self._xp = device, device.xp
        self._unary = partial(device.kernel, KernelSource.at("segmentation/energy/unary.cu"))
        self._pairwise = partial(device.kernel, KernelSource.at("segmentation/energy/pairwise.cu"))
        self._image = device.pack(*features_struct(features))
        self._frame = Region.of_shape(features.shape[1:-1])
        total, edges = (self._total_contrasts([self._frame]), self._frame.edges) if has_beta else (None, 0)
        self._beta = total, np.float64(edges)

    def beta(self) -> float:
        return self.betas_within([self._frame])[0]

    def betas_within(self, areas: Sequence[Region]) -> list[float]:
        """For each area, the beta that it would have if it were the whole image."""
        pairs = zip(areas, self._total_contrasts(areas).get().tolist(), strict=True)  # The host waits here.
        return [area.edges / float(max(total, 1) << CONTRAST_SHIFT) for area, total in pairs]

    def _total_contrasts(self, areas: Sequence[Region]) -> Array:
        totals, most = self._xp.zeros(len(areas), np.int64), max(area.cells for area in areas)
        given = table(self._device, np.array(areas, np.int32)), self._image, totals
        launch_over_rows(self._device, self._pairwise("sum_contrast"), len(areas), most, *given)
        return totals

    def write_unary(
        self, labeling: Labeling, atlas: Atlas, terms: UnaryTerms, area: Region, out: Array
    ) -> None:
        given = table(self._device, terms.rows), self._image, labeling, area, (out, atlas.region)
        launch_over_pieces(self._device, self._unary("write_unary"), atlas, *given, most=area.cells)

    def write_pairwise(
        self,
        labeling: Labeling,
        atlas: Atlas,
        term: PairwiseTerm,
        before: NDArray[Any],
        earlier: Patch,
        out: Array,
    ) -> Array:
        device, bias = self._device, self._xp.empty(atlas.region.shape, np.int32)
        least = table(device, np.full(len(atlas.pieces), term.least_betas, np.float32))
        given = self._image, labeling, _pairwise_struct(device, term.directions), self._beta, least
        networks = table(device, before), earlier, (out, atlas.region)
        launch_over_pieces(device, self._pairwise("write_pairwise"), atlas, *given, *networks, bias)
        return bias

    def coarse_unary(self, coarse: CoarseImage, terms: UnaryTerms) -> Array:
        values, kernel = self._xp.empty(coarse.marks.shape, np.int32), self._unary("write_coarse_unary")
        launch_over_cells(
            self._device, kernel, coarse.grids, coarse.batch, table(self._device, terms.rows), values
        )
        return values

    def write_coarse_pairwise(
        self,
        coarse: CoarseImage,
        atlas: Atlas,
        terms: Sequence[PairwiseTerm],
        most_steps: NDArray[Any],
        out: Array,
    ) -> Array:
        device, arcs, directions = self._device, np.zeros(len(terms), _COARSE_ARCS), terms[0].directions
        arcs["half_capacities"][:, : len(directions) // 2] = [
            [way[3] for way in term.directions[::2]] for term in terms
        ]
        arcs["most_step"], places = most_steps, self._xp.empty(coarse.grids.total, np.int64)
        steps = _pairwise_struct(device, tuple((*way[:3], 0) for way in directions))
        given = coarse.batch, table(device, atlas.pieces), table(device, arcs), steps, TEXTURE_RADIUS
        launch_over_cells(
            device, self._pairwise("write_coarse_pairwise"), coarse.grids, *given, (out, atlas.region), places
        )
        return places

    def add_stroke_influence(
        self, coarse: CoarseImage, log_odds: Array, fitted: Array | None, out: Array
    ) -> tuple[Array, ReadBounds]:
        influence = np.float32(STROKE_INFLUENCE), RANGE, int(fitted is not None)
        fitted = self._xp.empty(out.shape, np.int16) if fitted is None else fitted
        bounds = self._xp.zeros((len(coarse.grids), 2, BOUNDS_WORDS), np.int32)
        given = coarse.batch, influence, log_odds, fitted, out, bounds
        launch_over_cells(self._device, self._unary("add_stroke_influence"), coarse.grids, *given)
        return fitted, lambda: tuple(read_bounds(bounds).swapaxes(0, 1))


@lru_cache(maxsize=16)
def _pairwise_struct(device: Device, directions: tuple[tuple[int, ...], ...]) -> tuple[object, ...]:
    unused = [(0, 0, 0, 0)] * (_MOST_DIRECTIONS - len(directions))
    return device.pack(*directions, *unused, len(directions), np.float32(LEAST_BORDER_SHARE))
