"""The table of an image's objects."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gpucore
from kerf.columns import Columns

_FIGURES = 10  # more than any measurement has, and fewer than show binary rounding

_Named = dict[str, NDArray[Any]]


def object_table(
    image: gpucore.io.Image,
    labels: NDArray[Any],
    names: Sequence[str] | Mapping[int, str] | None = None,
    *,
    include_zero: bool = False,
    intensities: bool = True,
    backend: gpucore.BackendName = "cpu",
) -> Columns:
    """A row for each object: its size, place and shape in the image's unit, and its values in each channel.

    Object k is called `names[k - 1]`, or `names[k]` in a mapping. With `include_zero`, label 0 is an object
    too. Without `intensities`, the image gives only its geometry. `backend` sums the sizes and centroids.
    """
    spacing, letters = image.grid_spacing, image.axes[: labels.ndim].lower()
    objects = labels.astype(np.promote_types(labels.dtype, np.int32)) + 1 if include_zero else labels
    found = gpucore.measure_objects(objects, spacing=spacing, backend=backend)
    columns: _Named = {"label": found.numbers - include_zero}
    if names is not None:
        by_number = names if isinstance(names, Mapping) else dict(enumerate(names, 1))
        columns["name"] = np.array([by_number.get(number, "") for number in found.numbers.tolist()], object)
    columns |= {"pixels": found.counts, "size": _rounded(found.sizes)}
    columns |= _by_axis("{}", letters, _rounded(found.centroids))
    columns["unit"] = np.full(len(found.numbers), image.unit if spacing else "pixel", object)
    if image.affine is not None and spacing is not None:
        indices = (found.centroids / spacing)[:, ::-1]
        places = indices @ image.affine[:3, : labels.ndim].T + image.affine[:3, 3]
        columns |= zip(("world_x", "world_y", "world_z"), _rounded(places).T, strict=True)
    if intensities:
        columns |= _intensity_columns(image, objects)
    return Columns(**columns, **_shape_columns(objects, spacing, letters, found.sizes))


def _intensity_columns(image: gpucore.io.Image, labels: NDArray[Any]) -> _Named:
    """The means come first and by the channel's number, whatever else it is called."""
    values = image.colors
    if image.has_alpha and not (alpha := image.pixels[..., -1:]).all():
        values = np.where(alpha == 0, np.float32("nan"), values)  # Such pixels hold no data.
    found = gpucore.measure_intensities(labels, values)
    as_stored = _rounded if image.pixels.dtype.kind == "f" else _whole
    statistics = {
        "mean": _cells(found.means, _rounded),
        "std": _cells(found.deviations, _rounded),
        "min": _cells(found.minima, as_stored),
        "max": _cells(found.maxima, as_stored),
        "total": _cells(found.totals, as_stored),
    }
    columns = {f"mean_{channel}": means for channel, means in enumerate(statistics["mean"].T)}
    for channel, name in enumerate(_channel_headings(image)):
        columns |= {f"{statistic}_{name}": table[:, channel] for statistic, table in statistics.items()}
    return columns


def _channel_headings(image: gpucore.io.Image) -> list[str]:
    """A name that another channel has too, or has as its number, gets its own number after it."""
    numbers = [str(channel) for channel in range(image.colors.shape[-1])]
    names = [
        name.strip() or number for name, number in zip(image.channel_names or numbers, numbers, strict=True)
    ]
    headings: list[str] = []
    for name, number in zip(names, numbers, strict=True):
        heading = name
        while name != number and (
            heading in numbers or heading in headings or names.count(heading) > (heading == name)
        ):
            heading += f"_{number}"
        headings.append(heading)
    return headings


def _shape_columns(
    labels: NDArray[Any], spacing: tuple[float, ...] | None, letters: str, sizes: NDArray[np.float64]
) -> _Named:
    """Under scikit-image's names, where it has one."""
    shapes = gpucore.measure_shapes(labels, spacing=spacing)
    major, minor = shapes.axis_lengths[:, 0], shapes.axis_lengths[:, -1]
    if labels.ndim == 2:
        down, right = shapes.axis_directions[:, 0].T
        roundness = np.divide(minor, major, out=np.ones(len(major)), where=major > 0)
        columns = {
            "perimeter": shapes.perimeters,
            "equivalent_diameter": np.sqrt(4 * sizes / np.pi),
            "axis_major_length": major,
            "axis_minor_length": minor,
            "eccentricity": np.sqrt(1 - roundness**2),
            "orientation": (np.pi / 2 - np.arctan2(down.round(_FIGURES), right) % np.pi).round(_FIGURES),
        }
    else:
        columns = {
            "surface": shapes.perimeters,
            "equivalent_diameter": np.cbrt(6 * sizes / np.pi),
            "axis_major_length": major,
            "axis_middle_length": shapes.axis_lengths[:, 1],
            "axis_minor_length": minor,
        }
    # Not x_min and x_max, which a list of boxes would take for pixels.
    for heading, indices in (("{}_low", shapes.starts), ("{}_high", shapes.stops)):
        columns |= _by_axis(heading, letters, (indices - 0.5) * (spacing or 1))
    boxes = _by_axis("bbox_{}0", letters, shapes.starts) | _by_axis("bbox_{}1", letters, shapes.stops)
    return {name: _rounded(values) for name, values in columns.items()} | boxes


def _by_axis(heading: str, letters: str, table: NDArray[Any]) -> _Named:
    """The columns of a table in array order, with x first."""
    return dict(zip(map(heading.format, letters[::-1]), table.T[::-1], strict=True))


def _cells(values: NDArray[np.float64], convert: Callable[[NDArray[Any]], NDArray[Any]]) -> NDArray[Any]:
    """NaN is an empty cell."""
    is_missing = np.isnan(values)
    return np.where(is_missing, np.array(None), convert(np.where(is_missing, 0, values)))


def _whole(values: NDArray[np.float64]) -> NDArray[Any]:
    return np.asarray(np.frompyfunc(int, 1, 1)(values))


def _rounded(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.char.mod(f"%.{_FIGURES}g", values).astype(np.float64).reshape(values.shape)
