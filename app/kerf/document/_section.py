"""The flat picture that is on the screen: a whole image, or one slice of a volume turned upright."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gpucore
from gpucore.pixels import Region
from kerf.document._brush import Footprint

Span = tuple[int, int]
"""The first index along an axis, and the one past the last."""

# For each axis of the patient, as NIfTI orders them: the slices across it, and its near and far end on the
# screen. This is how radiologists look: the patient's right on the left, the front and the head at the top.
_ANATOMY = (("Sagittal", "RL"), ("Coronal", "AP"), ("Axial", "SI"))


@dataclass(frozen=True)
class Axis:
    """One axis of the image, as the screen lays it out.

    Attributes:
        number: Its place among the array's axes.
        letter: Its name in coordinates, such as "z".
        title: What the slices across it are called.
        step: The size of a pixel along it, in any unit.
        is_reversed: Whether its indices fall towards the right or the bottom of the screen.
        ends: A letter for its left or top end and one for the other, if the file places it in a patient.
    """

    number: int
    size: int
    letter: str
    title: str
    step: float
    is_reversed: bool = False
    ends: str = ""

    def flipped(self, span: Span) -> Span:
        """A span of the array's indices as one of the screen's, or the reverse."""
        return (self.size - span[1], self.size - span[0]) if self.is_reversed else span


@dataclass(frozen=True)
class Section:
    """In a volume, the slice `index` across the axis `normal`.

    >>> volume = np.arange(24).reshape(2, 3, 4)
    >>> Section.first(gpucore.io.Image(volume, "ZYX")).across(2, 0).of(volume).tolist()
    [[0, 4, 8], [12, 16, 20]]
    """

    axes: tuple[Axis, ...]  # Of any two, the earlier runs down the screen.
    normal: Axis | None = None
    index: int = 0

    @classmethod
    def first(cls, image: gpucore.io.Image) -> "Section":
        """A volume opens in the middle of the slices that its file holds."""
        axes = _axes_of(image)
        return cls(axes).across(0, image.shape[0] // 2) if image.is_stack else cls(axes)

    def across(self, number: int, index: int) -> "Section":
        normal = next(axis for axis in self.axes if axis.number == number)
        return replace(self, normal=normal, index=min(max(index, 0), normal.size - 1))

    @cached_property
    def in_plane(self) -> tuple[Axis, Axis]:
        """The axis down the screen, and the one across it."""
        down, right = (axis for axis in self.axes if axis is not self.normal)
        return down, right

    @cached_property
    def bounds(self) -> Region:
        return Region.spanning((0, axis.size) for axis in self.in_plane)

    @cached_property
    def stretch(self) -> tuple[float, float]:
        """The width and the height of a pixel, the lesser being 1."""
        height, width = (axis.step for axis in self.in_plane)
        return width / min(width, height), height / min(width, height)

    def of(self, array: NDArray[Any]) -> NDArray[Any]:
        """A view of an array of the image's shape. Channels may follow."""
        key: list[int | slice] = [self.index] * len(self.axes)
        down, right = self.in_plane
        for axis in (down, right):
            key[axis.number] = slice(None, None, -1 if axis.is_reversed else 1)
        plane: NDArray[Any] = array[tuple(key)]
        return plane.swapaxes(0, 1) if down.number > right.number else plane

    def picture_of(self, image: gpucore.io.Image) -> gpucore.io.Image:
        if self.normal is None:
            return image
        pixels = self.of(image.pixels)
        return gpucore.io.Image(pixels, "YXC"[: pixels.ndim], has_alpha=image.has_alpha)

    def rect_of(self, region: Region) -> Region | None:
        """Where the slice cuts `region`, if it does."""
        spans = region.spans[-len(self.axes) :]
        if self.normal is not None and self.index not in range(*spans[self.normal.number]):
            return None
        return Region.spanning(axis.flipped(spans[axis.number]) for axis in self.in_plane)

    def region_of(self, rect: Region, depth: Span | None = None) -> Region:
        """The region that shows as `rect`: through the slices `depth`, or in this one alone."""
        spans = [depth or (self.index, self.index + 1)] * len(self.axes)
        for axis, span in zip(self.in_plane, rect.spans[1:], strict=True):
            spans[axis.number] = axis.flipped(span)
        return Region.spanning(spans)

    def cell_at(self, x: int, y: int) -> tuple[int, ...]:
        """The array index of the screen's pixel (x, y)."""
        return self.region_of(Region.of_shape((1, 1), x, y))[: len(self.axes)][::-1]

    def point_of(self, cell: tuple[float, ...]) -> tuple[float, float]:
        """The (x, y) at which an array index shows, in whichever slice it lies."""
        y, x = (
            axis.size - 1 - cell[axis.number] if axis.is_reversed else cell[axis.number]
            for axis in self.in_plane
        )
        return x, y

    def in_image(self, footprint: Footprint) -> Footprint:
        """A footprint on the screen as one in the image."""
        if self.normal is None:
            return footprint
        area = self.region_of(footprint.area)
        covered = np.empty(area.shape, bool)
        replace(self, index=0).of(covered)[...] = footprint.covered
        return Footprint(area, covered)


def _axes_of(image: gpucore.io.Image) -> tuple[Axis, ...]:
    steps = image.grid_spacing or (1.0,) * len(image.shape)
    axes = [
        Axis(number, size, letter.lower(), letter, step)
        for number, (size, letter, step) in enumerate(zip(image.shape, image.axes, steps, strict=False))
    ]
    if image.affine is None or not image.axes.startswith("ZYX") or not np.isfinite(image.affine).all():
        return tuple(axes)
    from nibabel.orientations import io_orientation

    # For x, y and z: the nearest axis of the patient, and 1 if it runs towards the right, front or head.
    orientation, placed = io_orientation(image.affine), {}
    if np.isnan(orientation).any():
        return tuple(axes)
    for axis, (in_patient, direction) in zip(axes[::-1], orientation.astype(int), strict=True):
        title, ends = _ANATOMY[in_patient]
        placed[in_patient] = replace(axis, title=title, ends=ends, is_reversed=bool(direction > 0))
    return placed[2], placed[1], placed[0]
