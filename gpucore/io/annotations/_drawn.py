"""Outlines as an annotation file has them, and the pixels that they stand for."""

import base64
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.io.annotations._outlines import Patch, Polygon, patches
from gpucore.io.annotations._run_lengths import patch_of_runs
from gpucore.runtime import InputError

_GRID = 5  # COCO rounds a polygon to fifths of a pixel.
_FARTHEST = 2**24  # pixels: corners are moved in to here, past which Pillow's integers overflow


@dataclass(frozen=True, slots=True)
class Outline:
    """An object's shape as it was drawn: the union of its parts.

    Attributes:
        polygons: Each is x, y, x, y and so on: in pixels, or if `is_relative` from 0 to 1.
        fills_edge: Whether a pixel counts if the outline touches it, as in LabelMe. If not, its centre must
            be inside, as in COCO.
        circles: Each is x, y and the radius.
        bitmaps: Each is the x and y of its first pixel, and a PNG file in Base64.
        runs: COCO's run lengths, or their text form, in an image whose (width, height) is `size`.
    """

    polygons: tuple[tuple[float, ...], ...] = ()
    is_relative: bool = False
    fills_edge: bool = False
    circles: tuple[tuple[float, float, float], ...] = ()
    bitmaps: tuple[tuple[int, int, str], ...] = ()
    runs: str | tuple[int, ...] | None = None
    size: tuple[int, int] | None = None

    @property
    def is_polygonal(self) -> bool:
        return not (self.circles or self.bitmaps or self.runs is not None)

    def corners(self, width: int, height: int) -> list[Polygon]:
        """Its polygons in pixels, each (N, 2)."""
        scale = (width, height) if self.is_relative else 1
        return [np.reshape(polygon, (-1, 2)) * scale for polygon in self.polygons]

    def patch(self, width: int, height: int) -> Patch:
        """Its pixels in an image of this size. The patch's `mask` has the size 0 if there are none.

        >>> Outline(((1, 0, 3, 0, 3, 1, 1, 1),)).patch(4, 2)
        Patch(number=1, x=1, y=0, mask=array([[ True,  True]]))
        """
        if self.runs is not None:
            if self.size != (width, height):
                stated = "x".join(map(str, self.size or ()))
                raise InputError(f"its mask is {stated}, and the image is {width}x{height}.")
            return patch_of_runs(self.runs, width, height)
        polygons = [polygon.clip(-_FARTHEST, _FARTHEST) for polygon in self.corners(width, height)]
        if not self.fills_edge:
            return _united([by_centres(polygon, width, height) for polygon in polygons], width, height)
        parts = [_with_edge("polygon", polygon, width, height) for polygon in polygons]
        for x, y, radius in self.circles:
            ends = np.add((x, y), [[-radius], [radius]]).clip(-_FARTHEST, _FARTHEST)
            parts.append(_with_edge("ellipse", ends, width, height))
        parts += (Patch(1, x, y, _decoded(text)) for x, y, text in self.bitmaps)
        return _united(parts, width, height)


def polygons_of(lists: Iterable[Sequence[Any]]) -> tuple[tuple[float, ...], ...]:
    """Checked. Those with fewer than three corners hold nothing, and are left out."""
    polygons = tuple(tuple(map(float, numbers)) for numbers in lists if len(numbers) >= 6)
    if any(len(polygon) % 2 or not abs(sum(polygon)) < np.inf for polygon in polygons):
        raise ValueError("a polygon is not a list of x and y")
    return polygons


def outline_labels(outlines: Mapping[int, Outline], width: int, height: int) -> NDArray[np.uint32]:
    """A label image (H, W) with each outline under its number. Where they overlap, the smaller one shows.

    >>> wide, narrow = Outline(((0, 0, 3, 0, 3, 1, 0, 1),)), Outline(((1, 0, 2, 0, 2, 1, 1, 1),))
    >>> outline_labels({1: narrow, 2: wide}, 4, 1).tolist()
    [[2, 1, 2, 0]]
    """
    labels = np.zeros((height, width), np.uint32)
    found = [outline.patch(width, height)._replace(number=number) for number, outline in outlines.items()]
    for patch in sorted(found, key=lambda patch: -np.count_nonzero(patch.mask)):
        labels[patch.slices][patch.mask] = patch.number
    return labels


def by_centres(polygon: Polygon, width: int, height: int) -> Patch:
    """The pixels that pycocotools gives: each side switches the columns whose middle it crosses."""
    starts = np.trunc(polygon * _GRID + 0.5)
    ends = np.roll(starts, -1, axis=0)
    is_steep = np.less(*abs(ends - starts).T)
    # A side is followed along its longer axis, upwards, in whole steps.
    backwards = np.where(is_steep, starts[:, 1] > ends[:, 1], starts[:, 0] > ends[:, 0])[:, None]
    starts, ends = np.where(backwards, ends, starts), np.where(backwards, starts, ends)
    first, last = ((np.sort([starts[:, 0], ends[:, 0]], axis=0) + _GRID // 2) // _GRID).clip(0, width)
    counts = (last - first).astype(int)
    side = np.repeat(np.arange(len(counts)), counts)
    if not len(side):
        return Patch.empty()
    columns = (first[side] + np.arange(len(side)) - (np.cumsum(counts) - counts)[side]).astype(int)
    (x, y), (across, down) = starts[side].T, (ends - starts)[side].T
    left = columns * _GRID + _GRID // 2  # the last step before the column's middle
    slope = down / across
    shallow = np.floor(y + slope * (left - x + (slope < 0)) + 0.5)
    with np.errstate(all="ignore"):
        steps = np.rint((left + 0.5 - x) * slope)
        steep = y + steps - ((np.floor(x + across / down * steps + 0.5) > left) == (across > 0))
    rows = np.ceil((np.where(is_steep[side], steep, shallow) + 0.5) / _GRID - 0.5).clip(0, height).astype(int)

    x0, y0 = columns.min(), rows.min()
    switches = np.zeros((rows.max() - y0 + 1, columns.max() - x0 + 1), bool)
    np.logical_xor.at(switches, (rows - y0, columns - x0), True)
    return Patch(1, int(x0), int(y0), np.logical_xor.accumulate(switches)[:-1])


def _with_edge(figure: str, points: Polygon, width: int, height: int) -> Patch:
    """As LabelMe draws it, with Pillow."""
    from PIL import Image, ImageDraw

    corner = np.floor(points.min(axis=0)).clip(0, (width, height)).astype(int)
    size = (np.floor(points.max(axis=0)) + 1).clip(0, (width, height)).astype(int) - corner
    picture = Image.new("1", tuple(size.tolist()))
    getattr(ImageDraw.Draw(picture), figure)((points - corner).ravel().tolist(), outline=1, fill=1)
    return Patch(1, int(corner[0]), int(corner[1]), np.array(picture, bool).reshape(size[::-1]))


def _decoded(text: str) -> NDArray[np.bool_]:
    from PIL import Image

    try:
        with Image.open(io.BytesIO(base64.b64decode(text)), formats=["PNG"]) as picture:
            return np.asarray(picture.convert("L")) > 0
    except (OSError, ValueError, Image.DecompressionBombError):
        raise InputError("its mask is not a PNG file in Base64.") from None


def _united(parts: list[Patch], width: int, height: int) -> Patch:
    """Cut to the image, and to the pixels that are set."""
    inside = []
    for _, x, y, mask in parts:
        mask = mask[max(-y, 0) : max(height - y, 0), max(-x, 0) : max(width - x, 0)]
        inside += [Patch(1, max(x, 0), max(y, 0), mask)] * bool(mask.any())
    if not inside:
        return Patch.empty()
    x0, y0 = min(part.x for part in inside), min(part.y for part in inside)
    y1, x1 = (max(part.slices[axis].stop for part in inside) for axis in (0, 1))
    union = np.zeros((y1 - y0, x1 - x0), np.uint8)
    for part in inside:
        union[part._replace(x=part.x - x0, y=part.y - y0).slices] |= part.mask
    tight = next(patches(union))
    return tight._replace(x=tight.x + x0, y=tight.y + y0)
