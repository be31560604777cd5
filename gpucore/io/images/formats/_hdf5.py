"""HDF5, with the axes and spacing that ilastik, Fiji and h5py's dimension labels record."""

import json
import math
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import IO, Any

import h5py
import numpy as np

from gpucore.io._limits import check_size
from gpucore.io.images._axes import UNNAMED, arrange_axes
from gpucore.io.images._decoding import Decoded, Request
from gpucore.io.images._image import Image, named_channels, size_text
from gpucore.io.images._lazy import arrange_lazily
from gpucore.io.images.formats._units import tidy
from gpucore.runtime import InputError


def read(file: IO[bytes], request: Request) -> Decoded:
    # By its name where it has one, so that links to other files are followed.
    with ExitStack() as closing:
        is_file = request.path.is_file()
        try:
            store = closing.enter_context(h5py.File(request.path if is_file else file, "r"))
        except BlockingIOError:
            raise InputError("another program has it open for writing. Close it there.") from None
        arrays = _images_in(store)
        choices = {name: f"{size_text(array.shape)} {array.dtype.name}" for name, array in arrays.items()}
        if not choices:
            raise InputError("it holds no image: no data set of numbers has two axes or more.")
        name = request.choose_series(choices)
        array = arrays[name]
        _check_filters(array)
        named = UNNAMED * array.ndim if request.axes else _stated_axes(array)
        stored = request.name_axes(array.shape, named)
        if request.lazy and is_file:
            image = Image(*arrange_lazily(array, stored), stored_axes=stored)
            closing.pop_all()  # h5py closes the file with its last data set.
        else:
            check_size(array.shape[stored.index("Y")], array.shape[stored.index("X")], array.nbytes)
            image = Image(*arrange_axes(array[...], stored), stored_axes=stored)
        image = _with_attributes(replace(image, series=name, series_choices=choices), array.attrs)
        return Decoded(image, is_bare=set(named) == {UNNAMED})


def _images_in(store: Any) -> dict[str, Any]:
    arrays = {}

    def visit(name: str, _: object) -> None:
        item = store.get(name)  # None for a broken link
        if isinstance(item, h5py.Dataset) and item.dtype.kind in "buif" and item.shape:
            arrays[name] = item

    store.visititems_links(visit)
    return {name: item for name, item in arrays.items() if sum(size > 1 for size in item.shape) >= 2}


def _check_filters(array: Any) -> None:
    """Without its plugin, HDF5 reports a sound file as unreadable."""
    settings = array.id.get_create_plist()
    for code, *_ in map(settings.get_filter, range(settings.get_nfilters())):
        if not h5py.h5z.filter_avail(code):
            raise InputError(
                f"it is compressed by an HDF5 plugin (filter {code}). Set HDF5_PLUGIN_PATH to the folder "
                "of that plugin, or save it with gzip."
            )


def _stated_axes(array: Any) -> str:
    labels = [dimension.label for dimension in array.dims]
    with suppress(KeyError, TypeError, ValueError):
        labels = [axis["key"] for axis in json.loads(array.attrs["axistags"])["axes"]]
    letters = "".join(labels).upper() if any(labels) else _text(array.attrs.get("axes", "")).upper()
    is_whole = len(set(letters)) == len(letters) == array.ndim and set("YX") <= set(letters) <= set("TZYXC")
    return letters if is_whole else UNNAMED * array.ndim


def _with_attributes(image: Image, attributes: Any) -> Image:
    image = named_channels(image, map(_text, np.ravel(attributes.get("channel_names", []))))
    count = sum(letter in image.axes for letter in "ZYX")
    with suppress(TypeError, ValueError):
        sizes = np.ravel(attributes.get("element_size_um", [])).astype(float)[-count:]
        if len(sizes) == count and all(0 < size < math.inf for size in sizes):
            return replace(image, spacing=tidy(sizes), unit="µm")
    return image


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
