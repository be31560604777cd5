"""An image's colours, and its grid network under OpenCV's energy."""

import math

import numpy as np

from gpucore.flow.grid._backends import check_size, make_engine
from gpucore.flow.grid._engine import GridEngine
from gpucore.graphs._grid import DIRECTIONS, arc_ends
from gpucore.runtime import Array, Backend, Monitor

_SMOOTHNESS = 50
SURE = 9 * _SMOOTHNESS  # more than a pixel's edges together
_SCALE = 2**20  # the finest that keeps the engine on its 32-bit path
_SPARE_BYTES = 80  # a pixel, for sorting the colours and weighing the edges


class Palette:
    """An image's distinct colours, which are far fewer than its pixels. Models are worked out on these."""

    def __init__(self, backend: Backend, image: Array) -> None:
        check_size(backend, image.shape[:2], 8, np.int32, _SPARE_BYTES)
        xp = self._xp = backend.xp
        self.channels = [channel.astype(np.int32) for channel in backend.array(image).transpose(2, 0, 1)]
        packed = self.channels[0] << 16 | self.channels[1] << 8 | self.channels[2]
        codes, entries = xp.unique(packed.ravel(), return_inverse=True)
        self.entries = entries.reshape(packed.shape)
        self.colours = xp.stack([codes >> 16, codes >> 8 & 255, codes & 255]).astype(np.float64)

    def count(self, is_object: Array) -> Array:
        """(2, colours): how many pixels of the background, and of the object, have each colour."""
        size = self.colours.shape[1]
        return self._xp.bincount((self.entries + size * is_object).ravel(), minlength=2 * size).reshape(
            2, size
        )


class ImageNetwork:
    """The edges stay, so each cut goes on from the last one's flow."""

    def __init__(self, backend: Backend, palette: Palette) -> None:
        self._xp = backend.xp
        self._engine: GridEngine = make_engine(backend, palette.entries.shape, 8, np.int32)
        ends = [arc_ends(direction) for direction in range(0, 8, 2)]
        contrasts: list[Array] = [
            sum((channel[tails] - channel[heads]) ** 2 for channel in palette.channels)
            for tails, heads in ends
        ]
        total = sum(int(contrast.sum(dtype=np.int64)) for contrast in contrasts)
        beta = sum(contrast.size for contrast in contrasts) / (2 * total) if total else 0.0
        # A table made on the host gives every backend the same capacities.
        falloff = _SCALE * _SMOOTHNESS * np.exp(-beta * np.arange(3 * 255**2 + 1))
        for pair, ((tails, heads), contrast) in enumerate(zip(ends, contrasts, strict=True)):
            table = np.rint(falloff / math.hypot(*DIRECTIONS[2 * pair])).astype(np.int32)
            capacities = backend.array(table)[contrast]
            self._engine.residuals[2 * pair][tails] = capacities
            self._engine.residuals[2 * pair + 1][heads] = capacities

    def cut(self, preference: Array) -> Array:
        """The object's pixels, given how much more each would cost as background. Ties go to the object."""
        xp, (rows, columns) = self._xp, preference.shape
        terminals = xp.rint(xp.clip(preference, -SURE, SURE) * _SCALE).astype(np.int32)
        self._engine.set_terminals(np.s_[0:rows, 0:columns], terminals)
        return self._engine.solve(Monitor())
