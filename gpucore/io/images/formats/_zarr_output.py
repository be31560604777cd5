"""Makes the folder of an OME-Zarr image, with an empty array for each level of its pyramid."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from gpucore.io._atomic import replace_file
from gpucore.io.images._image import Image
from gpucore.io.images.formats import _ngff as ngff
from gpucore.runtime import InputError

USUAL_FORMAT = 2  # Fiji, QuPath and napari all read it.
_COARSEST_SIDE = 512  # A pyramid ends where a viewer can show a level at once.
# An object rewrites each chunk that it touches, so these are small. Smaller ones make too many files.
_PLANE_CHUNK, _VOLUME_CHUNK = 512, 64


def pyramid_factors(image: Image, axes: str) -> list[tuple[int, ...]]:
    """For each level, how many pixels along each of `axes` become one: as in the image's own levels.

    Without those, each level halves the axes whose pixels are not already twice as long as the others'.
    """
    sizes = dict(zip(image.axes, image.pixels.shape, strict=True))
    factors = [dict.fromkeys(axes, 1)]
    for level in image.levels:
        coarse = dict(zip(image.axes, level.shape, strict=True))
        factors.append({a: own * max(round(sizes[a] / coarse[a] / own), 1) for a, own in factors[-1].items()})
    spatial = [letter for letter in axes if letter in "ZYX"]
    steps = dict(zip(reversed(spatial), reversed(image.spacing or [1.0] * 3), strict=False))
    while not image.levels and max(sizes[a] / factors[-1][a] for a in spatial) > _COARSEST_SIDE:
        last = factors[-1]
        lengths = {a: steps.get(a, 1) * last[a] for a in spatial if sizes[a] > last[a]}
        halved = {a: 2 * last[a] for a, length in lengths.items() if length < 2 * min(lengths.values())}
        factors.append(last | halved)
    return [tuple(level.values()) for level in factors]


def create_pyramid(
    folder: Path,
    image: Image,
    axes: str,
    shape: Sequence[int],
    dtype: np.dtype[Any],
    factors: Sequence[Sequence[int]],
    described: Mapping[str, Any],
    own: Mapping[str, Any],
) -> list[Any]:
    """`described` is the OME metadata, and `own` is Kerf's. Chunks that hold only zeros take no file."""
    version: Any = image.zarr_format or USUAL_FORMAT
    group = zarr.create_group(
        folder, zarr_format=version, attributes={**ngff.stored(described, version), "kerf": own}
    )
    sides = dict.fromkeys("ZYX", _VOLUME_CHUNK if "Z" in axes else _PLANE_CHUNK)
    layout: dict[str, Any] = {"dimension_names": list(axes.lower())}
    if version == 2:
        blosc = {"id": "blosc", "cname": "zstd", "clevel": 3, "shuffle": 1}
        layout = {"chunk_key_encoding": {"name": "v2", "separator": "/"}, "compressors": blosc}
    arrays = []
    for level, coarser in enumerate(factors):
        lengths = [-(-size // factor) for size, factor in zip(shape, coarser, strict=True)]
        chunks = tuple(min(sides.get(letter, 1), size) for letter, size in zip(axes, lengths, strict=True))
        arrays.append(
            group.create_array(str(level), shape=lengths, dtype=dtype, chunks=chunks, fill_value=0, **layout)
        )
    return arrays


def reopen_pyramid(folder: Path, image: Image, described: Mapping[str, Any]) -> list[Any]:
    """The arrays to write to, or none unless `create_pyramid` made the folder with these arguments."""
    try:
        group = zarr.open_group(folder, mode="r+", use_consolidated=False)
        expected = ngff.stored(described, image.zarr_format or USUAL_FORMAT)
        is_same = all(group.attrs.get(name) == value for name, value in expected.items())
        return [group[level["path"]] for level in described["multiscales"][0]["datasets"] if is_same]
    except (OSError, ValueError, KeyError):
        return []


def own_attributes(folder: Path) -> Any:
    return zarr.open_group(folder, mode="r", use_consolidated=False).attrs.get("kerf", {})


def stored_chunks(array: Any) -> Iterator[tuple[Path, tuple[slice, ...]]]:
    """Each file of pixels, with the area that it holds. In labels, most chunks have none."""
    folder, sides = Path(array.store.root, array.path), array.shards or array.chunks
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            index = re.split("[./]", path.relative_to(folder).as_posix().lstrip("c./"))
            if len(index) == len(sides) and all(map(str.isdecimal, index)):
                yield (
                    path,
                    tuple(slice(int(k) * n, (int(k) + 1) * n) for k, n in zip(index, sides, strict=True)),
                )


def set_own_attributes(folder: Path, own: Mapping[str, Any]) -> None:
    zarr.open_group(folder, mode="r+", use_consolidated=False).update_attributes({"kerf": own})


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a folder that takes the place of `path` if the block ends well.

    If `path` is in an image's folder "labels", it is added to that image's list of labels.
    """
    target = path.resolve()
    check_replaceable(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    new, old = (target.with_name(f".{os.urandom(8).hex()}.partial") for _ in range(2))
    try:
        yield new
        if target.exists():
            replace_file(target, old)
        replace_file(new, target)
    finally:
        for folder in (new, old if target.exists() else new):
            shutil.rmtree(folder, ignore_errors=True)
    if version := format_of_owner(target):
        labels = zarr.open_group(target.parent, mode="a", zarr_format=version, use_consolidated=False)
        names = dict.fromkeys([*ngff.attributes(labels).get("labels", ()), target.name])
        labels.update_attributes(ngff.stored({"labels": list(names)}, version))


def check_replaceable(path: Path) -> None:
    """A folder may hold far more than a file does, so only one that Kerf wrote is ever deleted."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    try:
        is_own = "kerf" in zarr.open_group(path, mode="r").attrs and not (path / "labels").exists()
    except (OSError, ValueError):
        is_own = False
    if not is_own:
        raise InputError(
            f"{path} holds data that Kerf did not write there. Remove it, or choose another name."
        )


def format_of_owner(path: Path) -> Any:
    """The Zarr version of the image whose folder "labels" holds `path`, or None if there is none."""
    image, is_listed = path.parent.parent, path.parent.name == "labels"
    return next(
        (v for v, name in ((3, "zarr.json"), (2, ".zgroup")) if is_listed and (image / name).is_file()), None
    )
