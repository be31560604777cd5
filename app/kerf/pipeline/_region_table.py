"""The table of the objects of an image that stays on disk."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

import gpucore
from gpucore.pixels import Region, hull
from gpucore.pixels._blocks import chunks_under, label_bounds
from gpucore.runtime import Monitor
from kerf.columns import Columns
from kerf.pipeline._table import _rounded, object_table

_GROUP_SIDE = {2: 1024, 3: 128}  # Objects that start in one square or cube of this side are read together.
_MOST_CELLS = 2**30


def region_table(
    image: gpucore.io.Image,
    labels: Any,
    names: Callable[[int], str] | None = None,
    progress: Callable[[gpucore.Progress], object] | None = None,
    **options: Any,
) -> Columns:
    """`object_table` with its `options`. It reads all the labels, but the image only round objects."""
    monitor, count, groups = Monitor(progress), len(image.shape), dict[tuple[int, ...], list[int]]()
    bounds = label_bounds(labels, monitor)
    for number, region in bounds.items():
        groups.setdefault(tuple(start // _GROUP_SIDE[count] for start in region[:3]), []).append(number)
    tables: list[dict[str, Any]] = []
    parts = [
        (numbers, hull(bounds[number] for number in numbers) or Region.of_shape((1, 1)))
        for numbers in list(groups.values()) or [[]]
    ]
    for numbers, region in sorted(parts, key=lambda one: chunks_under(image.pixels, one[1].slices[-count:])):
        monitor.report("measuring", len(tables), len(groups))
        if region.cells > _MOST_CELLS:
            raise gpucore.InputError(
                f"Object {numbers[0]} spans over {_MOST_CELLS:,} pixels, past the limit."
            )
        area = region.slices[-count:]
        own = np.asarray(labels[area]).astype(np.min_scalar_type(max(bounds, default=0)))
        part = replace(image, pixels=np.asarray(image.pixels[area]), affine=_moved(image.affine, region))
        named = names and {number: names(number) for number in numbers}
        table = object_table(part, own * np.isin(own, numbers), named, **options)
        tables.append(_shifted(table.columns, image, (span.start for span in area)))
    order = np.argsort(np.concatenate([table["label"] for table in tables]))
    return Columns(**{name: np.concatenate([table[name] for table in tables])[order] for name in tables[0]})


def _moved(affine: Any, region: Region) -> Any:
    return None if affine is None else np.column_stack([affine[:, :3], affine @ (*region[:3], 1)])


def _shifted(columns: Mapping[str, Any], image: gpucore.io.Image, corner: Iterable[int]) -> dict[str, Any]:
    """Places in a part that starts at `corner` become places in the image."""
    shifted = dict(columns)
    for letter, start, step in zip(image.axes.lower(), corner, image.grid_spacing or (1, 1, 1), strict=False):
        for name in (letter, f"{letter}_low", f"{letter}_high"):
            shifted[name] = _rounded(columns[name] + start * step)
        for name in (f"bbox_{letter}0", f"bbox_{letter}1"):
            shifted[name] = columns[name] + start
    return shifted
