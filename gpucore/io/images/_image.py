"""An image in memory, with what its file said about it."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpucore.io._limits import check_size
from gpucore.io.images._axes import ends_in_channels
from gpucore.io.images._lazy import LazyPixels
from gpucore.runtime import InputError, to_host


class Segment(NamedTuple):
    """What a label file says of one object. `color` is "#rrggbb"."""

    name: str
    color: str | None


@dataclass(frozen=True, eq=False)
class Image:
    """Upright pixels at the file's own depth.

    Attributes:
        pixels: (H, W) or (H, W, C). A stack has further axes in front.
        axes: A letter for each axis of `pixels`: "YX", "YXC", "ZYX", "TZYXC". C is always last.
        spacing: The size of a pixel along Z (if present), Y and X, or None where the file gives none.
        unit: The unit of `spacing`, or None where only its proportions are known.
        has_alpha: Whether the last channel is opacity. Colours are never premultiplied by it.
        icc_profile: The colour profile of `pixels`.
        affine: The 4x4 matrix from a voxel's (x, y, z, 1) to its place in the scanner's space (RAS), or None.
        channel_names: The file's name for each channel of `colors`, or None.
        cut_channels: The channels that `with_channels` chose, or None for all.
        series, series_choices: Which of its file's images it is, and a description of each of those.
        segments: By number, for labels whose file names its objects.
        modality: A DICOM file's, such as "CT".
        patient_details: Where a DICOM image still tells who the patient is, though its headers are not kept:
            "name" for its own name, "folder" for one above it, and "pixels" for text that may be burned in.
        time_point: Its index and its series' length, if it came from `at_time`.
        levels: The coarser levels of a lazy image's pyramid, each with the axes of `pixels`.
        origin: OME-Zarr's translation, with a number for each of `spacing`.
        stored_axes, nifti_header, zarr_format: How the file was laid out, so that labels can match it.
    """

    pixels: NDArray[Any]
    axes: str
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    _: KW_ONLY
    has_alpha: bool = False
    icc_profile: bytes | None = field(default=None, repr=False)
    affine: NDArray[np.float64] | None = None
    time_point: tuple[int, int] | None = None
    channel_names: tuple[str, ...] | None = None
    cut_channels: tuple[int, ...] | None = None
    series: str | None = None
    series_choices: Mapping[str, str] = field(default_factory=dict, repr=False)
    segments: Mapping[int, Segment] = field(default_factory=dict, repr=False)
    modality: str | None = None
    patient_details: tuple[str, ...] = field(default=(), repr=False)
    levels: tuple[Any, ...] = field(default=(), repr=False)
    origin: tuple[float, ...] | None = field(default=None, repr=False)
    zarr_format: int | None = field(default=None, repr=False)
    stored_axes: str | None = field(default=None, repr=False)
    nifti_header: bytes | None = field(default=None, repr=False)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape without channels: that of a mask of this image."""
        return self.pixels.shape[:-1] if self.axes.endswith("C") else self.pixels.shape

    @property
    def is_stack(self) -> bool:
        return len(self.shape) > 2

    @property
    def colors(self) -> NDArray[Any]:
        """The pixels without alpha, always with a channel axis."""
        if not self.axes.endswith("C"):
            return self.pixels[..., None]
        return self.pixels[..., :-1] if self.has_alpha else self.pixels

    @property
    def channel_count(self) -> int:
        """Without alpha."""
        return self.pixels.shape[-1] - self.has_alpha if self.axes.endswith("C") else 1

    @property
    def cut_colors(self) -> NDArray[Any]:
        """`colors` in the channels that the cut uses."""
        return self.colors if self.cut_channels is None else self.colors.take(self.cut_channels, axis=-1)

    def with_channels(self, channels: Iterable[str | int] | None) -> "Image":
        """The same image, to be cut by these channels only: each a name, or a number from 0. None is all.

        >>> image = Image(np.zeros((4, 4, 2)), "YXC", channel_names=("DAPI", "GFP")).with_channels(["dapi"])
        >>> image.cut_colors.shape, image.colors.shape
        ((4, 4, 1), (4, 4, 2))
        """
        if channels is None:
            return replace(self, cut_channels=None)
        given = [channels] if isinstance(channels, str) else channels
        chosen = tuple(sorted({_channel_number(self, channel) for channel in given}))
        if not chosen:
            raise InputError("The cut needs at least one channel.")
        return replace(self, cut_channels=chosen if len(chosen) < self.channel_count else None)

    @property
    def grid_spacing(self) -> tuple[float, ...] | None:
        """`spacing` as the solvers take it: a size for each axis of `shape`, or None if one is time."""
        return self.spacing if len(self.spacing or ()) == len(self.shape) else None

    def at_time(self, index: int) -> "Image":
        """One time point, counted from 0. An image with no T axis has only the first.

        With the result as `like`, the readers of strokes, labels and priors take that point of a series too.
        """
        count = self.shape[self.axes.index("T")] if "T" in self.axes else 1
        if not 0 <= index < count:
            known = f"they run from 0 to {count - 1}" if count > 1 else f"the axes are {self.axes}"
            raise InputError(f"There is no time point {index}: {known}.")
        if "T" not in self.axes:
            return self
        axis, moment = (
            self.axes.index("T"),
            replace(self, axes=self.axes.replace("T", ""), time_point=(index, count)),
        )
        if isinstance(self.pixels, LazyPixels):
            pixels, *levels = (level.select(axis, index) for level in (self.pixels, *self.levels))
            return replace(moment, pixels=pixels, levels=tuple(levels))
        return replace(moment, pixels=np.array(self.pixels[(slice(None),) * axis + (index,)]))

    def loaded(self) -> "Image":
        """An image that was read with `lazy`, in memory. One past the limits of size is an `InputError`."""
        check_size(self.shape[-2], self.shape[-1], self.pixels.nbytes)
        pixels = np.require(self.pixels[...], self.pixels.dtype.newbyteorder("="), ["C", "WRITEABLE"])
        return replace(self, pixels=pixels, levels=())


def _channel_number(image: Image, channel: str | int) -> int:
    """Text is a name before it is a number, since microscopes name channels by their wavelength."""
    count = image.channel_count
    names = image.channel_names or (("red", "green", "blue") if count == 3 else ())
    text = str(channel).strip()
    for fold in (str, str.casefold) if isinstance(channel, str) else ():
        if len(found := [number for number, name in enumerate(names) if fold(name) == fold(text)]) == 1:
            return found[0]
    if text.isdecimal() and int(text) < count:
        return int(text)
    known = ", ".join(f"{number} ({name})" for number, name in enumerate(names)) or f"0 to {count - 1}"
    has = f"The channels are {known}" if count > 1 else "There is only channel 0"
    raise InputError(f"{text!r} names no one channel. {has}.")


def named_channels(image: Image, names: Iterable[object]) -> Image:
    """With a file's names for its channels, if it has one for each. A blank one becomes its number."""
    texts = [str(name or "").strip() for name in names]
    if len(texts) != image.channel_count or not any(texts):
        return image
    return replace(image, channel_names=tuple(text or str(number) for number, text in enumerate(texts)))


def as_image(image: Image | ArrayLike, labels_shape: tuple[int, ...] | None = None) -> Image:
    """Names a bare array's axes as its labels imply, or else as `segment` does. (H, W, 4) has alpha."""
    if isinstance(image, Image):
        return image
    pixels = to_host(image)
    if pixels.ndim not in (2, 3, 4) or pixels.dtype.kind not in "buif" or pixels.size == 0:
        raise InputError(
            f"An image is an (H, W) or (D, H, W) array of numbers, channels last, not {describe(pixels)}."
        )
    if pixels.ndim != 3:
        return Image(pixels, "YX" if pixels.ndim == 2 else "ZYXC")
    is_flat = labels_shape == pixels.shape[:2] or ends_in_channels(pixels.shape)
    if labels_shape == pixels.shape or not is_flat:
        return Image(pixels, "ZYX")
    return Image(pixels, "YXC", has_alpha=pixels.shape[2] == 4)


def picture_image(pixels: NDArray[Any], axes: str | None, icc_profile: bytes | None) -> Image:
    """Grey or RGB with or without alpha, from a format that holds nothing else. `axes` are the caller's."""
    own = "YXC"[: pixels.ndim]
    if axes is not None and axes.upper() not in ("YX", "YXC"):
        raise InputError(f"it is a single picture, whose axes are {own} and cannot be {axes}.")
    return Image(pixels, own, has_alpha=pixels.shape[2:] in ((2,), (4,)), icc_profile=icc_profile)


def stored_order(image: Image) -> str:
    """The axes of `image.shape`, in the order that its file had them."""
    own = image.axes[: len(image.shape)]
    stored = "".join(letter for letter in image.stored_axes or "" if letter in own)
    return stored if len(stored) == len(set(stored)) == len(own) else own


def as_samples(image: Image) -> NDArray[Any]:
    """The pixels as picture formats take them: no lone channel axis, and Booleans as black and white."""
    pixels = image.pixels[..., 0] if image.pixels.shape[len(image.shape) :] == (1,) else image.pixels
    return pixels.astype(np.uint8) * np.uint8(255) if pixels.dtype == bool else np.ascontiguousarray(pixels)


def full_scale(dtype: np.dtype[Any]) -> int:
    """The value of white, and of opaque."""
    return int(np.iinfo(dtype).max) if dtype.kind in "ui" else 1


def describe(array: NDArray[Any]) -> str:
    return f"{array.dtype} of shape {array.shape}"


def size_text(shape: tuple[int, ...]) -> str:
    """Width first, as people give the size of a picture."""
    return "x".join(map(str, reversed(shape)))
