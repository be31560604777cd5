"""The table of an image's objects."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gpucore
from kerf.columns import Columns

_FIGURES = 10  # more than any measurement has, and fewer than show binary rounding


def object_table(
    image: gpucore.io.Image,
    labels: NDArray[Any],
    names: Sequence[str] | None = None,
    *,
    include_zero: bool = False,
    backend: gpucore.BackendName = "auto",
) -> Columns:
    """A row for each object: its size and centroid in the image's unit, and its mean in each channel.

    Object k is called `names[k - 1]`. Means leave out the pixels that are wholly transparent.
    """
    spacing, values = image.grid_spacing, image.colors
    if image.has_alpha and not (alpha := image.pixels[..., -1:]).all():
        values = np.where(alpha == 0, np.float32("nan"), values)  # Such pixels hold no data.
    found = gpucore.measure_objects(
        labels, values, spacing=spacing, include_zero=include_zero, backend=backend
    )
    columns: dict[str, NDArray[Any]] = {"label": found.numbers}
    if names is not None:
        columns["name"] = np.array([names[number - 1] for number in found.numbers.tolist()], object)
    columns |= {"pixels": found.counts, "size": _rounded(found.sizes)}
    columns |= zip(image.axes[: labels.ndim].lower()[::-1], _rounded(found.centroids).T[::-1], strict=True)
    columns["unit"] = np.full(len(found.numbers), image.unit if spacing else "pixel", object)
    if image.affine is not None and spacing is not None:
        indices = (found.centroids / spacing)[:, ::-1]
        places = indices @ image.affine[:3, : labels.ndim].T + image.affine[:3, 3]
        columns |= zip(("world_x", "world_y", "world_z"), _rounded(places).T, strict=True)
    for channel, means in enumerate(_rounded(found.means).T):
        columns[f"mean_{channel}"] = np.where(np.isnan(means), np.array(None), means)
    return Columns(**columns)


def _rounded(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.char.mod(f"%.{_FIGURES}g", values).astype(np.float64).reshape(values.shape)
