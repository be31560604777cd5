"""What a format's reader is asked for, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpucore.io.images._axes import name_axes
from gpucore.io.images._image import Image
from gpucore.io.images._series import choose_series

# What a file says that it holds. In every case 0 is the background. A mask, as a cut-out, is of one object.
StatedKind: TypeAlias = Literal["mask", "labels", "labels in RGB"]
# PNG and TIFF state it in their Software tag, which an editor overwrites when it saves the file.
SOFTWARE: dict[StatedKind, str] = {kind: f"Kerf ({kind})" for kind in ("mask", "labels", "labels in RGB")}
KIND_BY_SOFTWARE: dict[object, StatedKind] = {text: kind for kind, text in SOFTWARE.items()}

ORIENTATION_TAG = 274


@dataclass(frozen=True)
class Request:
    """`raw_values` is for masks and labels: no value is stretched, and no unnamed axis holds channels.

    `position` is the series of the image that these labels belong to. A file of positions defaults to it.
    """

    path: Path
    axes: str | None = None
    raw_values: bool = False
    lazy: bool = False
    series: str | None = None
    position: str | None = None

    def choose_series(self, choices: Mapping[str, str], default: str | None = None) -> str:
        """Which of the file's images to read. `choices` has a description for the name of each."""
        return choose_series(choices, self.series, default)

    def name_axes(self, shape: tuple[int, ...], named: str) -> str:
        return name_axes(shape, named, self.axes, may_have_channels=not self.raw_values)


@dataclass(frozen=True)
class Decoded:
    """With a `palette` of RGB or RGBA rows, the image's pixels are indices into it.

    A bare array is one whose file says nothing of its axes, though it may say that it `is_column_major`. An
    image `lacks_depth` if its file gives a pixel's size but no distance between slices. It has no spacing.
    """

    image: Image
    palette: NDArray[Any] | None = None
    lossy: bool = False
    is_bare: bool = False
    is_column_major: bool = False
    lacks_depth: bool = False
    kind: StatedKind | None = None

    def in_color(self) -> Image:
        if self.palette is None:
            return self.image
        image, palette = self.image, self.palette
        image = replace(image, channel_names=None)
        return replace(
            image, pixels=palette[image.pixels], axes=image.axes + "C", has_alpha=palette.shape[1] == 4
        )


def upright(image: Image, orientation: object) -> Image:
    """Turned as an EXIF or TIFF orientation tag asks. Values outside 2 to 8 leave it as it is stored."""
    y = image.axes.index("Y")
    pixels, spacing = image.pixels, image.spacing
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(y, y + 1)
        spacing = spacing and (*spacing[:-2], spacing[-1], spacing[-2])
    if orientation in (2, 3, 6, 7):
        pixels = np.flip(pixels, y + 1)
    if orientation in (3, 4, 7, 8):
        pixels = np.flip(pixels, y)
    return replace(image, pixels=pixels, spacing=spacing)
