"""Reads the tiles or strips of a TIFF image that a slice of it needs, and no others."""

import itertools
import threading
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.io.images._chunk_cache import by_chunk

_LARGE_BYTES = 2**30  # Strips are as wide as the image, so a smaller image in strips is read whole.


def suits_tiles(series: Any) -> bool:
    return bool(series.keyframe.is_tiled or series.nbytes > _LARGE_BYTES)


def tiled_levels(series: Any) -> list[Any]:
    """The series and its coarser levels, which then own the file. Empty where it is better read whole."""
    if not suits_tiles(series):
        return []
    if not _is_in_pages(series):
        return _mapped(series)
    file = _SharedFile(series.parent)
    return [
        TiffTiles(level, file) for level in series.levels if level.axes == series.axes and _is_in_pages(level)
    ]


def _mapped(series: Any) -> list[Any]:
    """A large ImageJ stack lists only its first page, and has all its pixels in one block."""
    tiff, start = series.parent, series.dataoffset
    if start is None or start + series.nbytes > tiff.filehandle.size:
        return []
    values = np.memmap(
        tiff.filehandle.path, series.dtype.newbyteorder(tiff.byteorder), "r", start, series.shape
    )
    weakref.finalize(values, tiff.close)
    return [values]


def _is_in_pages(series: Any) -> bool:
    """Whether its last axes are those of a page, and this file has every page."""
    page = series.keyframe
    is_plain = series.shape[-len(page.shape) :] == page.shape and len(series) * page.size == series.size
    return is_plain and all(one is not None and one.parent is series.parent for one in series)


class _SharedFile:
    """For any thread. It is closed when the last array that reads it has gone."""

    def __init__(self, tiff: Any) -> None:
        self._handle, self._lock = tiff.filehandle, threading.Lock()
        weakref.finalize(self, tiff.close)

    def read(self, offset: int, count: int) -> bytes:
        with self._lock:
            self._handle.seek(offset)
            data: bytes = self._handle.read(count)
        if len(data) < count:
            raise EOFError("a tile lies past the end of the file")
        return data


class TiffTiles:
    """A series as an array."""

    def __init__(self, series: Any, file: _SharedFile) -> None:
        self._pages, self._page, self._file = list(series), series.keyframe, file
        self.shape, self.dtype, page = series.shape, series.dtype, series.keyframe
        # tifffile gives every page five axes: planes of samples, depth, rows, columns, and samples.
        tile = (page.tiledepth, page.tilelength, page.tilewidth)
        self._tile = (
            1,
            *(tile if page.is_tiled else (1, page.rowsperstrip, page.imagewidth)),
            page.shaped[4],
        )
        self._has_axis = [size > 1 or axis in (2, 3) for axis, size in enumerate(page.shaped)]
        self._leading = self.shape[: -len(page.shape)]
        self.chunks = (1,) * len(self._leading) + tuple(itertools.compress(self._tile, self._has_axis))

    def __getitem__(self, area: tuple[slice, ...]) -> NDArray[Any]:
        """Takes a rising slice for each axis."""
        spans = [range(size)[span] for size, span in zip(self.shape, area, strict=True)]
        leading, inner = spans[: len(self._leading)], iter(spans[len(self._leading) :])
        within = [next(inner) if has_axis else range(1) for has_axis in self._has_axis]
        places = list(itertools.product(*leading))
        values = np.zeros((len(places), *map(len, within)), self.dtype)
        counts = [-(-size // side) for size, side in zip(self._page.shaped, self._tile, strict=True)]
        for parts in itertools.product(*map(by_chunk, within, self._tile)):
            tile, taken, put = zip(*parts, strict=True)
            for plane, place in zip(values, places, strict=True):
                page = self._pages[int(np.ravel_multi_index(place, self._leading)) if place else 0]
                if (decoded := self._decode(page, int(np.ravel_multi_index(tile, counts)))) is not None:
                    plane[put] = decoded[None][taken]
        return values.reshape([*map(len, spans)])

    def _decode(self, page: Any, index: int) -> Any:
        """None for a tile that the file leaves out."""
        if not (count := page.databytecounts[index]):
            return None
        data = self._file.read(page.dataoffsets[index], count)
        return self._page.decode(data, index, jpegtables=page.jpegtables, jpegheader=self._page.jpegheader)[0]
