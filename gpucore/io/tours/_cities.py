"""What a tour file holds, and the table of a route through it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpucore.io._open import FilePath
from gpucore.io.tables._write_csv import write_csv
from gpucore.runtime import InputError, to_host

MOST_CITIES = 10_000  # Their distances, and the solver's copies, take about 4 GB.


@dataclass(frozen=True)
class Cities:
    """Places to visit.

    Attributes:
        distances: Shape (n, n), as `shortest_tour` takes them.
        names: Each city's name or number in the file, or its label in the image.
        points: Shape (n, 2) or (n, 3), as x, y, z; or None if the file gives only distances.
    """

    distances: NDArray[Any]
    names: list[str | int]
    points: NDArray[np.float64] | None = None

    @classmethod
    def of_objects(
        cls, labels: ArrayLike, *, spacing: tuple[float, ...] | None = None, include_zero: bool = False
    ) -> "Cities":
        """The centres of a label image's objects, in pixels. 0 is background unless `include_zero`.

        Where all objects have one label, as in a mask, each connected piece is an object. With `spacing`,
        a pixel's size along each axis, the distances are in its unit.

        >>> Cities.of_objects([[7, 0, 0, 2], [7, 0, 0, 2]]).points.tolist()
        [[3.0, 0.5], [0.0, 0.5]]
        """
        from scipy import ndimage

        image = to_host(labels)
        if image.ndim not in (2, 3) or image.dtype.kind not in "bui":
            raise InputError(
                f"The labels are {image.dtype} of shape {image.shape}; they must be integers, in 2D or 3D."
            )
        if spacing is not None and len(spacing) != image.ndim:
            raise InputError(f"spacing has {len(spacing)} numbers, and the labels have {image.ndim} axes.")
        places = ((image != 0) | include_zero).nonzero()
        names, objects = np.unique(image[places], return_inverse=True)
        if len(names) == 1 and not include_zero:
            pieces = ndimage.label(image, np.ones((3,) * image.ndim))[0]
            names, objects = np.unique(pieces[places], return_inverse=True)
        points = (
            np.stack([np.bincount(objects, along) for along in places[::-1]], axis=1)
            / np.bincount(objects)[:, None]
        )
        scaled = points * (spacing or (1.0,))[::-1]
        return cls(straight_distances(scaled, "The image"), names.tolist(), points)


def write_route(path: FilePath, cities: Cities, order: Iterable[int]) -> None:
    """Write a CSV row for each city in `order`: its step from 1, its name, and x, y and z where known."""
    points = [[] for _ in cities.names] if cities.points is None else cities.points.tolist()
    axes = "" if cities.points is None else "xyz"[: cities.points.shape[1]]
    rows = ((step, cities.names[city], *points[city]) for step, city in enumerate(map(int, order), 1))
    write_csv(path, ("step", "name", *axes), rows)


def check_count(count: int, name: object) -> None:
    if count > MOST_CITIES:
        raise InputError(
            f"{name} has {count:,} places to visit, and a route through {MOST_CITIES:,} is the most "
            "supported. Split them into parts."
        )


def straight_distances(
    points: NDArray[np.float64], name: object, metric: str = "euclidean"
) -> NDArray[np.float64]:
    from scipy.spatial.distance import cdist

    check_count(len(points), name)
    return np.asarray(cdist(points, points, metric))
