"""The parts of a volume's slices that the model is shown, and their embeddings."""

import math
from collections import OrderedDict
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gpucore.pixels import Region
from gpucore.runtime import Array, to_host
from gpucore.segmentation.features._pixel_grid import PixelGrid
from gpucore.segmentation.learned._layers import Embedding
from gpucore.segmentation.learned._video_network import VideoNetwork

_KEPT_BYTES = 384 * 2**20  # of embeddings: 1 MB a slice for a small crop, and 16 MB for the largest
_CONTEXT = 2.0  # A crop is about this many times its object's size.
_LEAST_CROP = 32  # pixels
_SIDES = ((80, 256), (512, 448), (math.inf, 896))  # up to that many pixels across, an input of that side
_TAIL = 0.5  # percent of the values, clipped at either end
_RANGE_MARGIN = 0.05  # of a box, so that a tight one round a flat object still holds some contrast
_SAMPLES = 2**18

Range = tuple[tuple[float, ...], ...]  # each channel's values for black, and then those for white


class View(NamedTuple):
    """The same crop of every slice across one axis."""

    axis: int  # 0 for z, 1 for y and 2 for x
    crop: Region  # as in a picture, whose rows and columns are the other two axes
    range: Range


def in_slice(region: Region, axis: int) -> Region:
    """A block as it is seen along that axis."""
    return Region.spanning(span for k, span in enumerate(region.spans) if k != axis)


def in_volume(region: Region, axis: int, index: int) -> Region:
    """A rectangle of one slice, as a block."""
    spans = [*region.spans[1:]]
    spans.insert(axis, (index, index + 1))
    return Region.spanning(spans)


class Slices:
    """A volume of (slices, rows, columns, channels), on the host or a GPU."""

    def __init__(self, video: VideoNetwork, pixels: Array, grid: PixelGrid) -> None:
        self.video, self.grid, self._pixels = video, grid, pixels
        # In a film, only z leads from one picture to the next. A grey one cannot be told from a scan.
        self.is_film = pixels.dtype == np.uint8 and pixels.shape[-1] in (3, 4)
        self._embeddings: OrderedDict[tuple[View, int], Embedding] = OrderedDict()
        self._bytes = 0

    def embedding(self, view: View, index: int) -> Embedding:
        key = view, index
        if key not in self._embeddings:
            side = next(side for most, side in _SIDES if max(view.crop.shape) <= most)
            self._embeddings[key] = self.video.encode(self._colors(view, index), side)
            self._bytes += sum(part.nbytes for part in self._embeddings[key])
        self._embeddings.move_to_end(key)
        while self._bytes > _KEPT_BYTES:
            self._bytes -= sum(part.nbytes for part in self._embeddings.popitem(last=False)[1])
        return self._embeddings[key]

    def crop_around(self, bounds: Region, axis: int) -> Region:
        """Square in true lengths, where the slice allows. Crops stand on a lattice, so that they recur."""
        steps = np.delete(self.grid.spacing, axis).tolist()
        wanted = _CONTEXT * max(size * step for size, step in zip(bounds.shape[1:], steps, strict=True))
        length = 2 ** (round(3 * math.log2(max(wanted, _LEAST_CROP * min(steps)))) / 3)
        spans, limits = [], in_slice(self.grid.frame, axis).shape[1:]
        for (low, high), step, limit in zip(bounds.spans[1:], steps, limits, strict=True):
            size = min(max(round(length / step), high - low + 2), limit)
            pitch = max(size // 8, 1)
            start = min(max(round((low + high - size) / 2 / pitch) * pitch, 0), limit - size)
            spans.append((start, start + size))
        return Region.spanning(spans).joined(bounds)

    def range_in(self, box: Region) -> Range:
        """A scan's range is far wider than the contrast of soft tissue, so the model sees only the box's."""
        if self.is_film:
            return (0.0,) * 3, (255.0,) * 3
        area = box.grown(*(round(_RANGE_MARGIN * size) for size in box.shape)).clipped(self.grid.frame)
        step = math.ceil((area.cells / _SAMPLES) ** (1 / 3))
        sample = to_host(self._pixels[area.slices][::step, ::step, ::step])
        ends = [_ends(channel) for channel in sample.reshape(-1, sample.shape[-1]).T.astype(np.float64)]
        return tuple(zip(*ends, strict=True))

    def _colors(self, view: View, index: int) -> Tensor:
        """As `as_colors`, but with one range for all slices, so that the object keeps its look."""
        low, high = np.array(view.range)
        block = to_host(self._pixels[in_volume(view.crop, view.axis, index).slices])
        values = block.squeeze(view.axis)[..., : len(low)]
        if not self.is_film:  # on the host, since float32 might not hold a wide type's offset
            values = np.nan_to_num(((values - low) / (high - low)).clip(0, 1)) * 255
        planes = self.video.network.tensor(values).permute(2, 0, 1) / 255
        if len(planes) < 3:
            return torch.stack([planes[0], planes[-1], planes.mean(0)])
        return torch.stack([planes[first::3].mean(0) for first in range(3)])


def _ends(values: NDArray[np.float64]) -> tuple[float, float]:
    values = values[np.isfinite(values)]
    if not values.size:
        return 0.0, 1.0
    least, low, high, most = np.percentile(values, [0, _TAIL, 100 - _TAIL, 100]).tolist()
    if high > low:
        return low, high
    return (least, most) if most > least else (least - (abs(least) or 1), least + (abs(least) or 1))
