"""The trimap: the band of unknown opacity round the cut, and the pixels that show one side alone."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from gpucore.matting._planes import Area, Planes, bounds, enlarge, reduce_blocks, widened

_WIDTH_SHARE = 0.02  # of the square root of the image's area. Wider finds longer hair, from worse samples.
LENS_BLUR = 10  # pixels; lenses and resampling blur an edge this far even in a small picture
_BLOCKS_PER_WIDTH = 8  # Distances are measured between blocks, at least this many across the band.
_TILE = 128  # pixels: small tiles hug the band and stay in the cache
_PURE_DEPTH = 0.9  # of the greatest depth nearby
_HAIR_FEATHER = 6  # pixels beside painted hair, over which its effect fades, so that the brush leaves no line
_UNDER_HAIR_WEIGHT = 1e-4  # Such samples count only where hair covers all of a side.


def default_width(shape: tuple[int, ...]) -> int:
    """What `matte` takes as `band` for an image of this (H, W)."""
    return max(round(_WIDTH_SHARE * math.sqrt(math.prod(shape))), LENS_BLUR)


def block_side(width: int) -> int:
    return max(width // _BLOCKS_PER_WIDTH, 1)


def blocks_per_tile(step: int) -> int:
    return max(_TILE // step, 1)


@dataclass(frozen=True)
class Band:
    """The pixels within `width` of a cut, measured on blocks of `step` pixels, each by its first pixel.

    Depth is 0 on the cut, and 1 at the band's rim and beyond. A part too thin to reach the rim has a depth
    of 1 along its middle, so that it is judged by its own colours and cannot fade away. A part that slips
    between the blocks' first pixels keeps its hard edge. Painted hair joins the band, with a depth of 0.
    """

    width: int
    step: int
    inside: Planes
    distances: Planes  # from the cut, in pixels
    depths: Planes
    widths: Planes  # (2, h, w): how far the band goes outwards and inwards here, at most `width`
    from_hair: Planes | None  # distances, in pixels

    @classmethod
    def around(cls, mask: Planes, width: int, hair: Planes | None = None) -> "Band":
        step = block_side(width)
        inside = mask[::step, ::step]
        distances = _distances_to_cut(inside) * step
        depths = np.ones_like(distances)
        for side in (inside, ~inside):
            deepest = ndimage.maximum_filter(np.where(side, distances, 0), 2 * math.ceil(width / step) + 1)
            depths[side] = np.minimum(distances[side] / np.minimum(deepest[side], width), 1)
        widths, from_hair = np.full((2, *inside.shape), width, np.float32), None
        if hair is not None and hair.any():
            is_bare = ~reduce_blocks(hair, step, np.logical_or)
            from_hair = (ndimage.distance_transform_edt(is_bare) * step).astype(np.float32)
        return cls(width, step, inside, distances, depths, widths, from_hair)

    @cached_property
    def purity(self) -> Planes:
        """From 0 to 1: each block's weight as a sample of its side's colours."""
        widths = np.maximum(self._own_widths, self.step)
        shares = self.distances / widths
        is_near = shares < 2
        if self.from_hair is not None:
            is_near |= self.from_hair < self._feather + np.maximum(widths, _HAIR_FEATHER)
        is_sample = (np.maximum(self.depths, shares) >= _PURE_DEPTH) & is_near
        # A speck in the mask is often a mistake, so it weighs little beside anything wider.
        purity: Planes = is_sample * np.minimum(shares, 1) ** 2
        if self.from_hair is not None:
            purity[self.from_hair < self._feather] *= _UNDER_HAIR_WEIGHT
        return purity

    def depths_in(self, area: Area, mask: Planes) -> Planes:
        """Each pixel's depth. `mask` is that of the area, whose margin must be `LENS_BLUR` or more."""
        depths = self._cut_depths_in(area, mask)
        if self.from_hair is None:
            return depths
        return np.asarray(np.minimum(depths, enlarge(self.from_hair, self.step, area) / self._feather))

    @property
    def _feather(self) -> int:
        return max(_HAIR_FEATHER, self.step)

    def _cut_depths_in(self, area: Area, mask: Planes) -> Planes:
        if self.step == 1:
            return np.asarray(self.depths[area])
        depths, distances, outwards, inwards = enlarge(self._fields, self.step, area)
        if self.step > LENS_BLUR / 2:  # Such blocks are too coarse for the narrowest band.
            exact = _distances_to_cut(mask)
            distances = np.where(exact < LENS_BLUR, exact, np.maximum(distances, LENS_BLUR))
        return np.asarray(np.clip(distances / np.where(mask, inwards, outwards), depths, 1))

    @cached_property
    def _own_widths(self) -> Planes:
        return np.asarray(np.where(self.inside, self.widths[1], self.widths[0]))

    @cached_property
    def _fields(self) -> Planes:
        return np.stack([self.depths, self.distances, *self.widths])

    def tiles(self, shape: tuple[int, ...]) -> list[Area]:
        """Squares that cover the band in an image of `shape`, each trimmed to its share of it."""
        blocks = blocks_per_tile(self.step)
        is_open = (self.depths < 1) & (self.distances < self._own_widths + self.step)
        if self.from_hair is not None:
            is_open |= self.from_hair <= self._feather
        tiles = []
        for top, left in np.argwhere(reduce_blocks(is_open, blocks, np.logical_or)) * blocks:
            rows, columns = bounds(is_open[top : top + blocks, left : left + blocks])
            tile = (
                slice((top + rows.start) * self.step, (top + rows.stop) * self.step),
                slice((left + columns.start) * self.step, (left + columns.stop) * self.step),
            )
            tiles.append(widened(tile, 0, shape))
        return tiles


def _distances_to_cut(inside: Planes) -> Planes:
    """From each pixel's centre. Without a cut they are far beyond any band."""
    beside = np.zeros_like(inside)
    for sides, marks in ((inside, beside), (inside.T, beside.T)):
        differs = sides[1:] != sides[:-1]
        marks[1:] |= differs
        marks[:-1] |= differs
    if not beside.any():
        return np.full(inside.shape, 2**20, np.float32)
    distances: Planes = ndimage.distance_transform_edt(~beside).astype(np.float32) + np.float32(0.5)
    return distances
