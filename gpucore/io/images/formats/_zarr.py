"""OME-Zarr and plain Zarr arrays, versions 2 and 3, in a folder."""

import logging
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray

from gpucore.io._limits import check_size
from gpucore.io.images._axes import UNNAMED, transposed
from gpucore.io.images._decoding import Decoded, Request, StatedKind
from gpucore.io.images._image import Image, named_channels, size_text
from gpucore.io.images._lazy import arrange_lazily
from gpucore.io.images.formats import _ngff as ngff
from gpucore.io.images.formats._zarr_output import create_pyramid, pyramid_factors, replacing
from gpucore.runtime import InputError


def read_folder(request: Request) -> Decoded:
    root = _open(request.path.resolve())
    found = dict(_images(root, request.raw_values))
    if not found:
        raise InputError("this Zarr group holds no image.")
    choices = {name: _description(node) for name, node in found.items()}
    name = request.choose_series(choices)
    described, first, arrays = _levels(found[name], request.path.resolve().parent if not name else None)
    multiscale, array = (described.get("multiscales") or [None])[0], arrays[0]
    if array.dtype.kind not in "buif":
        raise InputError(f"it holds {array.dtype} values. Save a plain array of real numbers.")
    if 0 in array.shape:
        raise InputError("the image has no pixels.")

    named = ngff.axis_letters(ngff.stated_axes(multiscale, array.ndim) if multiscale else _dimensions(array))
    if len(named) != array.ndim:
        raise InputError(f"it names {len(named)} axes, and its array has the shape {array.shape}.")
    stored = request.name_axes(array.shape, named)
    if not request.lazy:
        check_size(array.shape[stored.index("Y")], array.shape[stored.index("X")], array.nbytes)
    pixels, axes = arrange_lazily(array, stored)
    places = [stored.index(letter) for letter in axes if letter in "ZYX"]
    spacing, unit, origin = (
        ngff.geometry(multiscale, first, array.ndim, places) if multiscale else ngff.Geometry()
    )
    own = described.get("kerf", {})
    if own.get("unfinished"):
        logging.getLogger("gpucore").warning(
            f"{request.path.name} is unfinished, and lacks objects. Run its command again to go on."
        )
    has_alpha = bool(own.get("alpha")) and axes.endswith("C")
    image = Image(
        pixels,
        axes,
        spacing,
        unit,
        has_alpha=has_alpha,
        stored_axes=stored,
        series=name if len(choices) > 1 or request.series else None,
        series_choices=choices if len(choices) > 1 else {},
        levels=tuple(pixels.like(coarser) for coarser in arrays[1:]) if request.lazy else (),
        origin=origin,
        zarr_format=array.metadata.zarr_format,
    )
    kind: Any = own.get("kind") or ("labels" if "image-label" in described else None)
    image = named_channels(image, ngff.channel_names(described)[: -has_alpha or None])
    return Decoded(image, is_bare=set(named) == {UNNAMED}, kind=kind)


def write_folder(path: Path, image: Image, kind: StatedKind | None) -> None:
    """With a pyramid: of means, or for labels and masks of single pixels."""
    is_labels = kind is not None and not image.has_alpha
    axes = "".join(letter for letter in "TCZYX" if letter in image.axes)
    values = transposed(image.pixels, image.axes, axes)
    values = values.astype(np.uint8) if values.dtype == bool else values
    factors = pyramid_factors(image, axes)
    described = {"multiscales": [ngff.multiscale(image, axes, factors, is_averaged=not is_labels)]}
    if is_labels:
        described["image-label"] = {}  # type: ignore[assignment]
    elif image.channel_names or "C" in axes:
        channels = np.moveaxis(values, axes.index("C"), 0) if "C" in axes else values[None]
        names = [*(image.channel_names or ()), *[None] * len(channels)][: len(channels)]
        described["omero"] = ngff.omero(names, [*map(_finite_range, channels)])
    own = {"kind": kind, "alpha": image.has_alpha}
    with replacing(path) as folder:
        arrays = create_pyramid(folder, image, axes, values.shape, values.dtype, factors, described, own)
        for array, finer, coarser in zip(arrays, [factors[0], *factors], factors, strict=False):
            steps = [wide // narrow for narrow, wide in zip(finer, coarser, strict=True)]
            values = _reduced(values, steps, is_labels)
            array[...] = values


def what_is_lost(image: Image, suffix: str) -> str | None:
    return "axes without a name" if UNNAMED in image.axes else None


def _open(path: Path) -> Any:
    """A `Path` is always a folder of this machine to Zarr. Consolidated metadata is often out of date."""
    is_group = not (path / ".zarray").exists()
    try:
        return (
            zarr.open_group(path, mode="r", use_consolidated=False) if is_group else zarr.open(path, mode="r")
        )
    except zarr.errors.ContainsArrayError:
        return zarr.open_array(path, mode="r")


def _images(node: Any, wants_labels: bool) -> Iterator[tuple[str, Any]]:
    """The arrays and multiscale groups in a store, by their paths in it. An image's labels are not images."""
    if isinstance(node, zarr.Array):
        if node.ndim > 1 or not node.path:
            yield node.path, node
    elif not ngff.attributes(node).get("multiscales"):
        for name, member in sorted(node.members()):
            if name not in ("OME", "tables"):
                yield from _images(member, wants_labels)
    else:
        labels = dict(_images(node["labels"], False)) if wants_labels and "labels" in node else {}
        yield from (labels or {node.path: node}).items()


def _levels(node: Any, parent: Path | None) -> tuple[Mapping[str, Any], int, list[Any]]:
    """The OME metadata, the level that `node` starts at, and its arrays from there on.

    An array that was named by its own folder may be a level of an image in `parent`.
    """
    group, own = node, None
    if isinstance(node, zarr.Array):
        if not parent or not any((parent / name).exists() for name in (".zgroup", "zarr.json")):
            return {}, 0, [node]
        group, own = _open(parent), Path(node.store.root).name  # type: ignore[attr-defined]
    described = ngff.attributes(group)
    paths = [level["path"] for one in described.get("multiscales", ())[:1] for level in one["datasets"]]
    if own is not None and own not in paths:
        return {}, 0, [node]
    first = paths.index(own) if own else 0
    if paths[first] not in group:
        raise InputError(f"its array {paths[first]} is missing. It may have been copied in part.")
    return described, first, [group[path] for path in paths[first:] if path in group]


def _dimensions(array: Any) -> Any:
    """Zarr 3 names them itself, and xarray does in Zarr 2."""
    names = getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS")
    return names or [""] * array.ndim


def _description(node: Any) -> str:
    array = _levels(node, None)[2][0]
    return f"{size_text(array.shape)}, {array.dtype}"


def _finite_range(values: NDArray[Any]) -> tuple[float, float]:
    finite = values[np.isfinite(values)] if values.dtype.kind == "f" else values
    return (float(finite.min()), float(finite.max())) if finite.size else (0, 1)


def _reduced(values: NDArray[Any], steps: list[int], is_labels: bool) -> NDArray[Any]:
    if is_labels or math.prod(steps) == 1:
        return values[tuple(slice(None, None, step) for step in steps)]
    from skimage.measure import block_reduce

    whole = np.pad(
        values, [(0, -size % step) for size, step in zip(values.shape, steps, strict=True)], "edge"
    )
    means = block_reduce(whole, tuple(steps), np.mean)
    return np.asarray(means if values.dtype.kind == "f" else np.rint(means), values.dtype)
