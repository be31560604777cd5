"""What a decoder is asked for, and what it answers."""

from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from gpucore.io.images._axes import name_axes
from gpucore.io.images._image import Image


@dataclass(frozen=True)
class Request:
    """`raw_values` is for files of labels, whose numbers are names and not brightness.

    Then no value is stretched or inverted, and no unnamed axis holds channels.
    """

    name: str
    axes: str | None = None
    raw_values: bool = False

    def name_axes(self, shape: tuple[int, ...], named: str) -> str:
        return name_axes(shape, named, self.axes, may_have_channels=not self.raw_values)


@dataclass(frozen=True)
class Decoded:
    """With a `palette` of RGB or RGBA rows, the image's pixels are indices into it.

    A bare array is one whose file says nothing of its axes. A guessed depth is a spacing along Z that the
    file does not state.
    """

    image: Image
    palette: NDArray[Any] | None = None
    lossy: bool = False
    is_bare: bool = False
    has_guessed_depth: bool = False

    def in_color(self) -> Image:
        if self.palette is None:
            return self.image
        image, palette = self.image, self.palette
        return replace(
            image, pixels=palette[image.pixels], axes=image.axes + "C", has_alpha=palette.shape[1] == 4
        )
