"""The parts of a picture that the model is shown, and their embeddings."""

import threading
from collections import OrderedDict, deque
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gpucore.pixels import Region
from gpucore.runtime import Array
from gpucore.segmentation.learned._colors import as_colors
from gpucore.segmentation.learned._layers import Embedding
from gpucore.segmentation.learned._network import Answers, Network, Query

_KEPT_VIEWS = 8  # 16 MB each, or 8 on a GPU
_KEPT_ANSWERS = 4  # 1 MB each
_LEAST_SIDE = 512  # of a crop. A smaller one would only be enlarged, and each costs an encoding.
_TINY, _ZOOM_SIDE = 64, 320  # In a picture too small for crops, an object this small gets a second view.
_CONTEXT = 1.5  # A crop is at least this many times its object's size.
_LEAST_ZOOM = 1.9  # below which a crop gains too little


class Views:
    """A picture of (rows, columns, channels), on the host or a GPU. Threads may share it."""

    def __init__(self, network: Network, pixels: Array) -> None:
        self.network, self.frame, self.pixels = network, Region.of_shape(pixels.shape[:2]), pixels
        self._embeddings: OrderedDict[Region, Embedding] = OrderedDict()
        self._lock = threading.Lock()
        self._answers: deque[tuple[Region, Query, Answers]] = deque(maxlen=_KEPT_ANSWERS)

    def embedding(self, view: Region) -> Embedding:
        if (known := self._embeddings.get(view)) is None:
            known = self.network.encode(as_colors(self.network, self.pixels[view.slices[1:]]))
        with self._lock:
            self._embeddings[view] = known
            self._embeddings.move_to_end(view)
            if len(self._embeddings) > _KEPT_VIEWS:
                del self._embeddings[next(old for old in self._embeddings if old != self.frame)]
        return known

    def answer(self, view: Region, asked: Query) -> Answers:
        """The last few are kept, since a hover, its click and that click's commit ask the same."""
        for seen, (points, mask), answers in self._answers.copy():
            is_alike = (seen, points, mask is None) == (view, asked.points, asked.mask is None)
            if is_alike and (mask is None or asked.mask is None or torch.equal(mask, asked.mask)):
                return answers
        answers = self.network.decode(self.embedding(view), [asked])
        self._answers.append((view, asked, answers))
        return answers

    def around(self, bounds: Region) -> Region:
        """The view that shows an object best: a crop if it is small in a large picture."""
        side = _LEAST_SIDE
        while side < _CONTEXT * max(bounds.shape):
            side = round(side * 2**0.5 / 4) * 4
        return self._crop(bounds, side)

    def zoomed(self, bounds: Region) -> Region | None:
        """An enlarged view of a tiny object, whose outline the whole picture's logits are too coarse for."""
        if max(bounds.shape) > _TINY or self.around(bounds) != self.frame:
            return None
        return None if (view := self._crop(bounds, _ZOOM_SIDE)) == self.frame else view

    def _crop(self, bounds: Region, side: int) -> Region:
        """Crops stand on a lattice, so that neighbouring objects share one."""
        if side * _LEAST_ZOOM > max(self.frame.shape):
            return self.frame
        spans = []
        for (low, high), size in zip(bounds.spans[1:], self.frame.shape[1:], strict=True):
            step = side // (2 if high - low <= side // 3 else 8)
            start = min(max(round((low + high - side) / 2 / step) * step, 0), max(size - side, 0))
            spans.append((start, min(start + side, size)))
        return Region.spanning(spans)


def in_view(points: Array, view: Region) -> Array:
    """Rows of (x, y) in the picture, as shares of the view."""
    return (np.asarray(points, float) - view[:2]) / view.shape[:0:-1]


def resampled(
    logits: Tensor, view: Region, area: Region, steps: Iterable[float], shape: Sequence[int]
) -> Tensor:
    """A view's logits at the middles of cells that start at `area`, and are `steps` high and wide.

    There may be several masks, along a first axis.
    """
    scales = [2 * step / size for step, size in zip(steps, view.shape[1:], strict=True)]
    starts = 2 * in_view(area[:2], view)[::-1] - 1
    ys, xs = (
        torch.linspace(start + scale / 2, start + scale * (count - 0.5), count, device=logits.device)
        for start, scale, count in zip(starts, scales, shape, strict=True)
    )
    places = torch.stack(torch.meshgrid(xs, ys, indexing="xy"), -1)[None]
    masks = logits.reshape(1, -1, *logits.shape[-2:])
    sampled = functional.grid_sample(masks, places, padding_mode="border", align_corners=False)
    return sampled.view(*logits.shape[:-2], *shape)


def smoothed(logits: Tensor) -> Tensor:
    """Without the specks that a cut would drop."""
    return functional.avg_pool2d(logits[None], 3, 1, 1, count_include_pad=False)[0]


def bounds_in_picture(logits: Tensor, view: Region) -> Region | None:
    """The bounding box of the positive logits. The host waits here, for two rows of flags."""
    rows, columns = torch.stack([logits.amax(1) > 0, logits.amax(0) > 0]).cpu().numpy()
    if not rows.any():
        return None
    spans = []
    for flags, (start, _), size in zip((rows, columns), view.spans[1:], view.shape[1:], strict=True):
        first, last = np.flatnonzero(flags)[[0, -1]].tolist()
        spans.append((start + first * size // len(flags), start - (-(last + 1) * size // len(flags))))
    return Region.spanning(spans)
