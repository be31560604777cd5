"""Where the band lies, and which pixels can be trusted to show one side alone."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from gpucore.matting._planes import Area, Planes, bounds, enlarge, reduce_blocks, widened

_WIDTH_A_SIDE = 0.02  # of a square of the image's area. Wider catches longer hair, but from worse samples.
_LEAST_WIDTH = 10  # pixels; lenses and resampling blur an edge this far even in a small picture
_BLOCKS_A_WIDTH = 8  # Distances are measured between blocks, at least this many across the band.
_TILE = 128  # pixels: small tiles hug the band and stay in the cache
_PURE_DEPTH = 0.9  # of the greatest depth nearby


def default_width(shape: tuple[int, ...]) -> int:
    return max(round(_WIDTH_A_SIDE * math.sqrt(math.prod(shape))), _LEAST_WIDTH)


@dataclass(frozen=True)
class Band:
    """The pixels within `width` of a cut, measured on blocks of `step` pixels.

    A block's depth is 0 on the cut, and 1 at the band's rim and beyond. A part too thin to reach the rim has
    a depth of 1 along its middle, so that it is judged by its own colours and cannot fade away.
    A block goes by its first pixel. A part that slips between those keeps its hard edge.
    """

    width: int
    step: int
    depths: Planes
    purity: Planes  # 0 to 1: a block's weight as a sample of its side's colours

    @classmethod
    def around(cls, inside: Planes, width: int) -> "Band":
        step = max(width // _BLOCKS_A_WIDTH, 1)
        reach = width / step
        inside = inside[::step, ::step]
        on_cut = _beside_the_cut(inside)
        if not on_cut.any():
            return cls(width, step, np.ones(inside.shape, np.float32), np.zeros(inside.shape, np.float32))
        distances = ndimage.distance_transform_edt(~on_cut).astype(np.float32) + np.float32(0.5)
        depths = np.empty_like(distances)
        for side in (inside, ~inside):
            deepest = ndimage.maximum_filter(distances * side, 2 * math.ceil(reach) + 1)
            depths[side] = np.minimum(distances[side] / np.minimum(deepest[side], reach), 1)
        is_sample = (depths >= _PURE_DEPTH) & (distances < 2 * reach)
        # A speck in the mask is often a mistake, and must not speak for its side where anything wider can.
        return cls(width, step, depths, is_sample * np.minimum(distances / reach, 1) ** 2)

    def depths_in(self, area: Area) -> Planes:
        return enlarge(self.depths, self.step, area)

    def tiles(self, shape: tuple[int, ...]) -> list[Area]:
        """Squares that cover the band in an image of `shape`, each trimmed to its share of it."""
        blocks, is_open = max(_TILE // self.step, 1), self.depths < 1
        tiles = []
        for top, left in np.argwhere(reduce_blocks(is_open, blocks, np.logical_or)) * blocks:
            rows, columns = bounds(is_open[top : top + blocks, left : left + blocks])
            tile = (
                slice((top + rows.start) * self.step, (top + rows.stop) * self.step),
                slice((left + columns.start) * self.step, (left + columns.stop) * self.step),
            )
            tiles.append(widened(tile, 0, shape))
        return tiles


def _beside_the_cut(inside: Planes) -> Planes:
    beside = np.zeros_like(inside)
    for sides, marks in ((inside, beside), (inside.T, beside.T)):
        differs = sides[1:] != sides[:-1]
        marks[1:] |= differs
        marks[:-1] |= differs
    return beside
