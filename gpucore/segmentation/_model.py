"""What a refit learns, and an update keeps frozen."""

from collections.abc import Mapping
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels import Region
from gpucore.runtime import Array, InputError
from gpucore.segmentation._features import COMPONENTS
from gpucore.segmentation._layout import Layout
from gpucore.segmentation._zoom import MOST_ZOOM

GAUSSIAN_FLOATS = 15  # the fields of `Gaussian` in kernels/segmentation/mixture.cuh
_VERSION = 1
_NAMES = ("version", "objects", "mixtures", "leanings")


class ObjectModel(NamedTuple):
    layout: Layout
    mixtures: NDArray[np.float32]  # (background and object, group, component, GAUSSIAN_FLOATS)
    leaning: NDArray[np.int16]  # over the layout's cells
    nearness: NDArray[np.int16]  # of each cell to the object's strokes, less that to all others
    zoom: int


class AppearanceModel:
    """Each object's colours, those around it, and roughly where it lies. It never changes once made.

    It describes one image, and is of no use with another.
    """

    def __init__(self, objects: Mapping[int, ObjectModel]) -> None:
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
        rows = [
            (number, *one.layout.window, *one.layout.factors, one.zoom)
            for number, one in self._objects.items()
        ]
        planes = [np.stack([one.leaning, one.nearness], -1).reshape(-1, 2) for one in self._objects.values()]
        mixtures = np.stack([one.mixtures for one in self._objects.values()])
        arrays = np.array(_VERSION), np.array(rows, np.int32), mixtures, np.concatenate(planes)
        return dict(zip(_NAMES, arrays, strict=True))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "AppearanceModel":
        version, rows, mixtures, leanings = (np.asarray(arrays.get(name, ())) for name in _NAMES)
        if version.shape == () and version.dtype.kind in "iu" and version > _VERSION:
            raise InputError(f"The colour model has version {version}: it was made by a newer release.")
        layouts = _layouts(rows)
        ends = [*accumulate(layout.cells.cells for layout in layouts)]
        is_whole = (
            version.tolist() == _VERSION
            and layouts
            and (*mixtures.shape[:2], *mixtures.shape[3:]) == (len(rows), 2, COMPONENTS, GAUSSIAN_FLOATS)
            and (mixtures.dtype.kind, leanings.dtype.kind, leanings.shape) == ("f", "i", (ends[-1], 2))
            and np.isfinite(mixtures).all()
        )
        if not is_whole:
            raise InputError("The colour model is damaged.")
        objects = {}
        for row, layout, mixture, end in zip(rows, layouts, mixtures, ends, strict=True):
            planes = leanings[end - layout.cells.cells : end].T.reshape(2, *layout.cells.shape)
            leaning, nearness = planes.astype(np.int16, order="C")
            gaussians = mixture.astype(np.float32, order="C")
            objects[int(row[0])] = ObjectModel(layout, gaussians, leaning, nearness, int(row[-1]))
        return cls(objects)


def objects_of(model: AppearanceModel | None, features: Array) -> dict[int, ObjectModel]:
    """Checked against the image that it is to serve."""
    objects, frame = model._objects if model else {}, Region.of_shape(features.shape[1:-1])
    for one in objects.values():
        if one.mixtures.shape[1] != len(features) or not frame.holds(one.layout.window):
            raise InputError(
                "The colour model was fitted to an image of another size, or with other channels."
            )
    return objects


def _layouts(rows: NDArray[Any]) -> list[Layout]:
    """From rows of a number, a window, its factors and a zoom. There are none unless all are sound."""
    if rows.dtype.kind != "i" or rows.shape[1:] != (11,) or (rows < 0).any():
        return []
    sizes, factors = rows[:, 6:3:-1] - rows[:, 3:0:-1], rows[:, 7:10]
    if (
        (rows[:, [0, -1]] < 1).any()
        or (rows[:, -1] > MOST_ZOOM).any()
        or (factors < 1).any()
        or (factors > sizes).any()
    ):
        return []
    return [Layout(Region(*row[1:7]), tuple(row[7:10])) for row in rows.tolist()]
