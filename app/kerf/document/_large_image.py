"""An image that is too large to be a document. It is seen in tiles, and a region of it becomes one."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import gpucore
from gpucore.pixels import Region
from kerf.document._display import visible_channels
from kerf.document._source import AS_STORED, ReadOptions, stem_of
from kerf.pipeline import one_volume

MOST_DOCUMENT_CELLS = 2**28  # A larger image stays on disk, if its format allows.
MOST_REGION_CELLS = 2**26
TILE_SIDE = 512


class Tile(NamedTuple):
    """A square of the plane from (x, y), of which every `step`-th pixel is shown."""

    step: int
    y: int
    x: int


@dataclass(frozen=True, eq=False)
class LargeImage:
    """`whole` has all the file's time points, and `image` the one that is shown."""

    path: Path
    whole: gpucore.io.Image
    image: gpucore.io.Image
    options: ReadOptions

    @classmethod
    def open(cls, path: Path, options: ReadOptions) -> "LargeImage":
        """It reads no pixels."""
        return cls.of(path, _read_lazily(path, options), options)

    @classmethod
    def of(cls, path: Path, whole: gpucore.io.Image, options: ReadOptions) -> "LargeImage":
        return cls(path, whole, one_volume(whole, path.name, options.time or None), options)

    def at_time(self, time: int) -> "LargeImage":
        return replace(self, image=self.whole.at_time(time), options=self.options._replace(time=time))

    @property
    def frame(self) -> Region:
        return Region.of_shape(self.image.shape)

    def tiles_over(self, area: Region, step: int) -> list[Tile]:
        """The middle ones come first."""
        side, middle = TILE_SIDE * step, area.centre
        rows, columns = (range(start // side * side, stop, side) for start, stop in area.spans[1:])
        tiles = [Tile(step, y, x) for y in rows for x in columns]
        return sorted(
            tiles, key=lambda one: math.hypot(one.x + side / 2 - middle.x0, one.y + side / 2 - middle.y0)
        )

    def area_of(self, tile: Tile, z: int = 0) -> Region:
        return Region.of_shape([TILE_SIDE * tile.step] * 2, tile.x, tile.y, z).clipped(self.frame)

    def cost_of(self, area: Region, step: int) -> float:
        """How many stored pixels of a plane lie under `area`, in the level that is read for `step`."""
        level = _level_for(self.image, step)
        return math.prod(area.shape[1:]) / _reduction(self.image, level) ** 2

    def read(self, tile: Tile, z: int, channel: int | None) -> NDArray[Any]:
        """As `visible_channels` gives them: of all the channels, or of one."""
        image, pixels = self.image, _sample(self.image, self.area_of(tile, z), tile.step)
        if channel is not None:
            return pixels[..., channel, None]
        return visible_channels(replace(image, pixels=pixels, axes=image.axes[len(image.shape) - 2 :]))

    def labels_in(self, path: Path) -> gpucore.io.Image:
        """A label image of this one's size, left on disk."""
        return gpucore.io.open_labels(path, self.image)[0]

    def read_labels(self, labels: gpucore.io.Image, tile: Tile, z: int) -> NDArray[Any]:
        return _sample(labels, self.area_of(tile, z), tile.step)

    def save_region(self, area: Region, folder: Path) -> Path:
        """As OME-Zarr that knows its place in the whole, so that its masks lie over that."""
        image, count = self.image, len(self.image.shape)
        spans = area.spans[-count:]
        places = [start for (start, _), letter in zip(spans, image.axes, strict=False) if letter in "ZYX"]
        origin = np.multiply(places, image.spacing or 1.0) + (image.origin or 0)
        part = replace(
            image, pixels=image.pixels[area.slices[-count:]], levels=(), origin=(*origin.tolist(),)
        )
        ends = [
            f"{letter.lower()}{start}-{stop}"
            for letter, (start, stop) in zip(image.axes, spans, strict=False)
        ]
        time = [f"t{image.time_point[0]}"] if image.time_point else []
        # In a folder for its pixels, so that images of one name do not replace each other's regions.
        name = "_".join([stem_of(self.path), *time, *reversed(ends)])
        path = folder / folder_name_for(part) / f"{name}.ome.zarr"
        gpucore.io.write_image(path, part)
        return path


def folder_name_for(region: gpucore.io.Image) -> str:
    return hashlib.sha256(np.ascontiguousarray(region.pixels).data).hexdigest()[:16]


class LargeImageError(gpucore.InputError):
    """The file is too large to be a document, but can be browsed as `image`."""

    image: LargeImage


def refuse_large(path: Path, options: ReadOptions | None) -> None:
    """Call it before a file is read. It reads no pixels itself."""
    if not gpucore.io.stays_on_disk(path):
        return
    options = options or AS_STORED
    try:
        whole = _read_lazily(path, options)
    except gpucore.io.AmbiguousSeriesError:
        return  # The caller may remember the answer, and else meets the same question.
    except gpucore.io.AmbiguousAxesError as doubt:
        if math.prod(doubt.shape) > MOST_DOCUMENT_CELLS:
            raise
        return
    if isinstance(whole.pixels, gpucore.io.LazyPixels) and math.prod(whole.shape) > MOST_DOCUMENT_CELLS:
        error = LargeImageError(
            f"{path.name} is too large to open whole. Open it by itself, and choose a region."
        )
        error.image = LargeImage.of(path, whole, options)
        raise error


def _read_lazily(path: Path, options: ReadOptions) -> gpucore.io.Image:
    return gpucore.read_image(path, axes=options.axes, series=options.series, lazy=True)


def _sample(image: gpucore.io.Image, area: Region, step: int) -> NDArray[Any]:
    """Every `step`-th pixel of `area`'s first slice, from the coarsest level that is fine enough."""
    level, count = _level_for(image, step), len(image.shape)
    places: list[Sequence[int]] = [[area.z0], range(area.y0, area.y1, step), range(area.x0, area.x1, step)]
    *depth, rows, columns = (
        np.array(along) * coarse // size
        for along, coarse, size in zip(places[-count:], level.shape, image.shape, strict=False)
    )
    block = level[
        (*(int(z[0]) for z in depth), slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1))
    ]
    return np.asarray(block[np.ix_(rows - rows[0], columns - columns[0])])


def _level_for(image: gpucore.io.Image, step: int) -> Any:
    # Levels of odd sizes are rounded, so one may be a little more than twice as coarse as the last.
    return [image.pixels, *(level for level in image.levels if _reduction(image, level) < 1.2 * step)][-1]


def _reduction(image: gpucore.io.Image, level: Any) -> float:
    return float(image.shape[-1] / level.shape[len(image.shape) - 1])
