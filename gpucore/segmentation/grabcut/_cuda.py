"""Launches the kernels of kernels/segmentation/grabcut."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gpucore.pixels import Region
from gpucore.runtime import Array, Device, KernelSource
from gpucore.segmentation.energy._unary import COMPONENTS, GAUSSIAN_FLOATS, LOG_ODDS_UNITS, RANGE
from gpucore.segmentation.features._coarse_image import CoarseImage, Selection
from gpucore.segmentation.features._cuda import BLOCK, BOUNDS_WORDS, from_bounds, launch_over_cells
from gpucore.segmentation.features._tables import table
from gpucore.segmentation.grabcut import _weights as weights
from gpucore.segmentation.grabcut._outline import SOFTNESS_UNITS, CutCounts
from gpucore.segmentation.prompts._prior import Prior

_FIT = KernelSource.at("segmentation/grabcut/fit.cu")
_OUTLINE = KernelSource.at("segmentation/grabcut/outline.cu")
_SPATIAL_PRIOR = KernelSource.at("segmentation/grabcut/spatial_prior.cu")


def mask_units(count: int, nats: ArrayLike, extra: ArrayLike) -> NDArray[np.int32]:
    """The two weights of `add_mask` for each object."""
    rows = np.empty((count, 2))
    rows[:, 0], rows[:, 1] = nats, extra
    return np.rint(rows * LOG_ODDS_UNITS).astype(np.int32)


class CudaCells:
    def __init__(self, device: Device, coarse: CoarseImage) -> None:
        self._device, self._coarse, self._count = device, coarse, len(coarse.grids)

    def fit_mixtures(
        self, sides: tuple[Selection, Selection], variance_floors: NDArray[Any], to_pixels: bool
    ) -> Array:
        shape = self._count, 2, len(self._coarse.means), COMPONENTS, GAUSSIAN_FLOATS
        mixtures, floors = self._device.xp.empty(shape, np.float32), self._table(variance_floors, np.float64)
        given = self._coarse.batch, int(to_pixels), sides, floors, np.float64(weights.FEW_SAMPLES)
        self._device.kernel(_FIT, "fit_mixtures").launch(2 * self._count, BLOCK, *given, mixtures)
        return mixtures

    def start_from_strokes(self, growths: NDArray[Any]) -> Array:
        given = np.float32(weights.NEARER_STROKE), self._table(growths, np.float32)
        return self._new_plane("start_from_strokes", *given)

    def start_from_box(self, ellipses: NDArray[Any], outsides: NDArray[Any], at_centre: float) -> Array:
        tables = self._table(ellipses, np.float32), self._table(outsides, np.int32)
        nats = map(np.float32, (at_centre, weights.NEAR_OUTSIDE_PENALTY))
        return self._new_plane("start_from_box", *tables, *nats)

    def keep_clearest(self, unary: Array, sure_unary: int) -> None:
        self._in_one_block("keep_clearest", unary, sure_unary)

    def spread_corrections(self, unary: Array, reach: int, bias: int) -> None:
        self._over_cells("spread_corrections", reach, bias, unary)

    def measure_cut(self, mask: Array, unary: Array) -> list[CutCounts]:
        words = self._device.xp.zeros((self._count, BOUNDS_WORDS + len(CutCounts._fields) - 1), np.int32)
        self._over_cells("measure_cut", mask, unary, np.float32(SOFTNESS_UNITS), words, source=_OUTLINE)
        rows = words.get().tolist()  # The host waits here.
        return [CutCounts(from_bounds(row[:BOUNDS_WORDS]), *row[BOUNDS_WORDS:]) for row in rows]

    def add_mask(self, log_odds: Array, nats: ArrayLike, extra: ArrayLike = 0) -> None:
        self._over_cells("add_mask", table(self._device, mask_units(self._count, nats, extra)), log_odds)

    def add_centre_prior(self, log_odds: Array, nats: NDArray[Any]) -> None:
        shares = map(np.float32, (weights.CENTRE_BIAS, weights.CENTRE_SLOPE))
        self._over_cells("add_centre_prior", *shares, self._table(nats, np.float32), log_odds)

    def mark_prior(self, prior: Prior, probabilities: Array) -> Array:
        return self._new_plane(
            "mark_prior", (prior.labels, Region.of_shape(prior.labels.shape)), probabilities
        )

    def start_from_prior(self, certainty: Array, bands: NDArray[Any]) -> Array:
        self._in_one_block(
            "start_from_prior", np.float32(weights.PRIOR), self._table(bands, np.int32), certainty
        )
        return certainty  # The kernel has turned it into the log-odds.

    def overrule_prior(self, log_odds: Array) -> None:
        self._over_cells("overrule_prior", round(weights.PRIOR * LOG_ODDS_UNITS), RANGE, log_odds)

    def _table(self, rows: NDArray[Any], dtype: DTypeLike) -> object:
        return table(self._device, rows.astype(dtype))

    def _over_cells(self, name: str, *arguments: object, source: KernelSource = _SPATIAL_PRIOR) -> None:
        kernel = self._device.kernel(source, name)
        launch_over_cells(self._device, kernel, self._coarse.grids, self._coarse.batch, *arguments)

    def _in_one_block(self, name: str, *arguments: object) -> None:
        self._device.kernel(_SPATIAL_PRIOR, name).launch(self._count, BLOCK, self._coarse.batch, *arguments)

    def _new_plane(self, name: str, *arguments: object) -> Array:
        plane = self._device.xp.empty(self._coarse.marks.shape, np.int16)
        self._over_cells(name, *arguments, plane)
        return plane
