"""The coarse answers of all objects, as they are stored."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels import Region
from gpucore.runtime import Array, InputError
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer
from gpucore.segmentation.energy._unary import COMPONENTS, GAUSSIAN_FLOATS
from gpucore.segmentation.features._coarse_grid import CoarseGrid
from gpucore.segmentation.features._contrast_gain import MOST_GAIN

_VERSION = 1
# "objects" has a row for each: its number, window, factors and contrast gain. "leanings" has a row for each
# cell of each: its log-odds and nearness. An object with no data term has mixtures that are all zeros.
_KEYS = ("version", "objects", "mixtures", "leanings")


class AppearanceModel:
    """Each object's colours, those around it, and roughly where it lies. It never changes once made.

    It describes one image, and is of no use with another.
    """

    def __init__(self, objects: Mapping[int, CoarseAnswer]) -> None:
        self._objects = dict(sorted(objects.items()))

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, AppearanceModel)
            and all(map(np.array_equal, self.to_arrays().values(), other.to_arrays().values()))
        )

    def __hash__(self) -> int:
        return hash(tuple(self._objects))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Plain arrays to store. `from_arrays` reads them in this and every later release."""
        answers = self._objects.values()
        groups = max(0 if one.mixtures is None else one.mixtures.shape[1] for one in answers)
        zeros = np.zeros((2, groups, COMPONENTS, GAUSSIAN_FLOATS), np.float32)
        rows = [(k, *a.grid.window, *a.grid.factors, a.contrast_gain) for k, a in self._objects.items()]
        mixtures = np.stack([zeros if one.mixtures is None else one.mixtures for one in answers])
        planes = [np.stack([one.log_odds, one.nearness], -1).reshape(-1, 2) for one in answers]
        arrays = np.array(_VERSION), np.array(rows, np.int32), mixtures, np.concatenate(planes)
        return dict(zip(_KEYS, arrays, strict=True))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "AppearanceModel":
        version, rows, mixtures, planes = (np.asarray(arrays.get(key, ())) for key in _KEYS)
        if version.shape == () and version.dtype.kind in "iu" and version > _VERSION:
            raise InputError(f"The colour model has version {version}: it was made by a newer release.")
        grids = _grids(rows)
        counts = [grid.cells.cells for grid in grids]
        is_whole = (
            version.tolist() == _VERSION
            and grids
            and (*mixtures.shape[:2], *mixtures.shape[3:]) == (len(rows), 2, COMPONENTS, GAUSSIAN_FLOATS)
            and (mixtures.dtype.kind, planes.dtype.kind, planes.shape) == ("f", "i", (sum(counts), 2))
            and np.isfinite(mixtures).all()
        )
        if not is_whole:
            raise InputError("The colour model is damaged.")
        objects, parts = {}, np.split(planes, np.cumsum(counts[:-1], dtype=int))
        for row, grid, mixture, part in zip(rows.tolist(), grids, mixtures, parts, strict=True):
            log_odds, nearness = part.T.reshape(2, *grid.cells.shape).astype(np.int16, order="C")
            gaussians = mixture.astype(np.float32, order="C") if mixture.any() else None
            objects[row[0]] = CoarseAnswer(grid, log_odds, gaussians, row[-1], nearness=nearness)
        return cls(objects)


def objects_of(model: AppearanceModel | None, features: Array) -> dict[int, CoarseAnswer]:
    """A model's objects, checked against the image that they are to serve."""
    objects, frame = model._objects if model else {}, Region.of_shape(features.shape[1:-1])
    for answer in objects.values():
        has_same_channels = answer.mixtures is None or answer.mixtures.shape[1] == len(features)
        if not has_same_channels or not frame.holds(answer.grid.window):
            raise InputError(
                "The colour model was fitted to an image of another size, or with other channels."
            )
    return objects


def _grids(rows: NDArray[Any]) -> list[CoarseGrid]:
    """The grids of the rows of "objects", or none if any row is unsound."""
    if rows.dtype.kind != "i" or rows.shape[1:] != (11,) or (rows < 0).any():
        return []
    factors, gains, sizes = rows[:, 7:10], rows[:, 10], rows[:, 6:3:-1] - rows[:, 3:0:-1]
    if (rows[:, [0, 7, 8, 9, 10]] < 1).any() or (gains > MOST_GAIN).any() or (factors > sizes).any():
        return []
    return [CoarseGrid(Region(*row[1:7]), tuple(row[7:10])) for row in rows.tolist()]
