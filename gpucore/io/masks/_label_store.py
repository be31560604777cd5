"""Labels in OME-Zarr that are written a region at a time, for images that do not fit in memory."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gpucore.io._open import FilePath
from gpucore.io.images._chunk_cache import ChunkCache
from gpucore.io.images._decoding import Request
from gpucore.io.images._image import Image
from gpucore.io.images._lazy import LazyPixels
from gpucore.io.images._read_image import decode
from gpucore.io.images._registry import writers
from gpucore.io.masks._align import check_same_size

_BLOCK_SIDE = {2: 4096, 3: 256}  # by the number of axes, of what is copied at once
_HIGHEST: dict[
    tuple[Path, int, int], int
] = {}  # in each chunk that has been read, by its file, time and size


def is_zarr_output(path: FilePath) -> bool:
    """Whether the name ends in .zarr, or is one of a Zarr image's labels, as in scan.zarr/labels/cells."""
    path = Path(path).absolute()
    has_owner = any((path.parent.parent / name).is_file() for name in ("zarr.json", ".zgroup"))
    return path.name.lower().endswith(".zarr") or (path.parent.name == "labels" and has_owner)


def open_labels(
    path: FilePath, like: Image | None = None, *, series: str | None = None
) -> tuple[Image, bool]:
    """A layer of `like`, left on disk if its format allows, and whether it states that it holds labels."""
    decoded = decode(Request(Path(path), raw_values=True, lazy=True, series=series))
    layer = decoded.image
    if like and like.time_point and "T" in layer.axes:
        layer = layer.at_time(like.time_point[0])
    check_same_size(path, layer.pixels.shape, like)
    is_wide = layer.pixels.dtype.kind in "ui" and layer.pixels.dtype.itemsize >= 4
    return layer, decoded.kind == "labels" or is_wide


class LabelStore:
    """The labels of the image `like`, as an array in the folder `path`. A write also reaches its pyramid.

    It is marked as unfinished until `finish`, and reading it meanwhile gives a warning.

    Attributes:
        journal: Where `RegionJob` may note its progress.
    """

    def __init__(self, path: FilePath, like: Image, dtype: DTypeLike) -> None:
        with writers()[".zarr"].needing_extra():
            from gpucore.io.images.formats import _ngff as ngff
            from gpucore.io.images.formats import _zarr_output as output

        self.path, self.journal = Path(path), Path(path, ".kerf-regions")
        self.shape, self.dtype = like.shape, np.dtype(dtype)
        self._like = replace(
            like, zarr_format=output.format_of_owner(self.path.resolve()) or like.zarr_format
        )
        self._axes = like.axes[: len(like.shape)]
        self._factors = output.pyramid_factors(like, self._axes)
        scales = ngff.multiscale(like, self._axes, self._factors, is_averaged=False)
        self._described = {"multiscales": [scales], "image-label": {}}
        self._output, self._arrays = output, list[Any]()
        output.check_replaceable(self.path)

    @property
    def is_finished(self) -> bool:
        return not self._output.own_attributes(self.path).get("unfinished")

    def create(self, start: Image | None = None) -> None:
        """Begin with zeros or with a copy of the labels `start`, in place of any that Kerf wrote there."""
        own = {"kind": "labels", "unfinished": True}
        with self._output.replacing(self.path) as folder:
            self._arrays = self._output.create_pyramid(
                folder, self._like, self._axes, self.shape, self.dtype, self._factors, self._described, own
            )
            for area in self._areas_in_use(start.pixels) if start else ():
                if start and (labels := start.pixels[area]).any():
                    self[area] = labels
        self.reopen()

    def reopen(self) -> bool:
        """Go on with what is there, if it was created for the same grid. Says whether."""
        self._arrays = self._output.reopen_pyramid(self.path, self._like, self._described)
        return bool(self._arrays) and (self._arrays[0].shape, self._arrays[0].dtype) == (
            self.shape,
            self.dtype,
        )

    def finish(self) -> None:
        self._output.set_own_attributes(self.path, {"kind": "labels"})

    def highest(self) -> int:
        """The highest label. A process reads each chunk for this only once, until it changes."""
        found = 0
        for path, area in self._output.stored_chunks(self._arrays[0]):
            state = path.stat()
            if (key := (path.absolute(), state.st_mtime_ns, state.st_size)) not in _HIGHEST:
                _HIGHEST[key] = int(self[area].max(initial=0))
            found = max(found, _HIGHEST[key])
        return found

    def _areas_in_use(self, pixels: Any) -> Iterator[tuple[slice, ...]]:
        source: Any = pixels.source if isinstance(pixels, LazyPixels) else None
        source = source.source if isinstance(source, ChunkCache) else source
        if hasattr(source, "shards") and not source.fill_value:  # Zarr, where what has no file is background
            areas = (area for _, area in self._output.stored_chunks(source))
            return (tuple(area[axis] for axis in pixels.order) for area in areas)
        side = _BLOCK_SIDE[len(self.shape)]
        return itertools.product(*([np.s_[at : at + side] for at in range(0, n, side)] for n in self.shape))

    def __getitem__(self, area: tuple[slice, ...]) -> NDArray[Any]:
        return np.asarray(self._arrays[0][area])

    def __setitem__(self, area: tuple[slice, ...], labels: NDArray[Any]) -> None:
        """`area` has a plain slice for each axis."""
        starts = [span.indices(size)[0] for span, size in zip(area, self.shape, strict=True)]
        for array, factors in zip(self._arrays, self._factors, strict=True):
            axes = list(zip(starts, factors, strict=True))
            part = labels[tuple(slice(-start % step, None, step) for start, step in axes)]
            corner = [-(-start // step) for start, step in axes]
            if part.size:
                array[tuple(slice(at, at + side) for at, side in zip(corner, part.shape, strict=True))] = part
