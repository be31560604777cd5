"""Finds what a file marks, in the same way whether it is used as strokes, as a prior or as a truth."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from gpucore.io._message import Message
from gpucore.io._open import FilePath
from gpucore.io.images._decoding import Decoded
from gpucore.io.images._image import Image, full_scale
from gpucore.io.masks._paper import Role, is_on_white, likely_backgrounds, looks_like_photo, paper_color
from gpucore.prior_kinds import LEAST_PAINT, PriorKind, are_blended, cleaned, guess_kind
from gpucore.runtime import InputError

_FAINTEST_PAINT = 0.1  # of a layer's greatest opacity: keeps light strokes, drops a soft brush's halo
_COLOR_RIPPLE = 4  # how far lossy compression moves the channels of a grey apart
_MOST_PICKED_COLORS = 255  # more than this are not picked by hand, but are numbers
_VOID_INDEX = 255  # Pascal VOC draws a border in it round each object
_WHITE = 0xFFFFFF
_THIN_BAND = 0.25  # of the white pixels: grey of less is a doubtful edge, and no class


class AmbiguousPriorError(InputError):
    """A prior, strokes or labels can be read in several ways.

    `choices` are values for the keyword that the message names, and `path` is the file.
    """

    def __init__(self, message: str, choices: tuple[str | int, ...] = (), path: FilePath = "") -> None:
        super().__init__(message)
        self.choices, self.path = choices, Path(path)


@dataclass(frozen=True)
class Marks:
    """`values` are 0 where nothing is marked. `known_kind` is None unless the file's form settles it.

    Labels that `are_colors` are R + 256 G + 65536 B. Probabilities count as painted above the share
    `least_paint` of their greatest.
    """

    values: NDArray[Any]
    known_kind: PriorKind | None = None
    are_colors: bool = False
    least_paint: float = LEAST_PAINT

    @cached_property
    def kind(self) -> PriorKind | None:
        """None too if a trimap has more grey than white, as a cell round its nucleus has."""
        return None if self.band > 1 else self.known_kind or self._guess

    @cached_property
    def band(self) -> float:
        """Of a trimap, its grey pixels for each white one. Of anything else, 0."""
        if self.known_kind or self._guess != "probabilities" or self.values.max() != 255:
            return 0
        black, white, *greys = (np.count_nonzero(self.values == level) for level in (0, 255, 127, 128))
        return max(greys) / white if black + white + max(greys) == self.values.size else 0

    @cached_property
    def _guess(self) -> PriorKind | None:
        return guess_kind(self.values)

    def check_band(self, path: FilePath, widest: float = _THIN_BAND) -> None:
        """Refuses a trimap whose `band` is wider, since the grey could be a class."""
        if self.band > widest:
            fact = f"{path} has a wide grey band round white, and could be a trimap or two classes."
            advice = "Save a mask in black and white or, for classes, say that 0 is the background ({})."
            raise AmbiguousPriorError(Message(fact, advice, background_value=0), (0,), path)

    def painted(self) -> NDArray[np.bool_]:
        least = self.least_paint * float(self.values.max()) if self.kind == "probabilities" else 0
        return self.values > least

    def numbers(self, path: FilePath) -> NDArray[Any]:
        """Labels as objects' numbers, in a type that says so. Colours picked by hand are counted from 1."""
        values = self.values
        if self.are_colors and values.all():
            raise InputError(f"{path} is in colours, and none is plainly the background. Make that black.")
        if self.are_colors and len(colors := np.unique(values[values != 0])) <= _MOST_PICKED_COLORS:
            values = np.searchsorted(colors, values, "right")
        return values.astype(np.uint32 if int(values.max()) < 2**32 else np.uint64, copy=False)


def find_marks(
    decoded: Decoded, path: FilePath, role: Role, kind: PriorKind | None = None, told: int | None = None
) -> Marks:
    """`kind` is the caller's word, which a grey file obeys. `told` is the caller's `background_value`."""
    if decoded.palette is not None:
        return _from_palette(decoded, decoded.palette, path, role, kind, told)
    image = decoded.image
    if image.has_alpha and 2 * float((alpha := image.pixels[..., -1]).min()) <= alpha.max():
        return _from_layer(image, may_be_labels=decoded.kind is None and not decoded.lossy)
    if decoded.kind == "labels in RGB" and image.colors.shape[-1] == 3:
        return Marks(_packed(image.colors), "labels")
    if (levels := _grey_levels(image.colors, decoded.lossy)) is None:
        marks = _from_colors(image.colors, path, decoded.lossy)
        return _with_background(marks, path, told) if marks.are_colors else marks
    if kind is not None and not (told and kind in ("mask", "labels")):
        return Marks(levels, "probabilities" if decoded.lossy else kind)
    levels = cleaned(levels, path)
    if (
        decoded.kind == "labels"
        and levels.min() >= 0
        and (levels.dtype.kind != "f" or not (levels % 1).any())
    ):
        return Marks(levels, "labels")
    is_scan = image.nifti_header is not None or image.affine is not None
    is_picture = levels.ndim == 2 and not decoded.is_bare and not is_scan
    if is_picture and decoded.kind is None and _is_on_white(levels, path, role, told):
        inverse = ~levels if levels.dtype == bool else levels.max() - levels
        keeps_numbers = not decoded.lossy and guess_kind(inverse) == "labels"
        levels = _swapped(levels, levels.max()) if keeps_numbers else inverse
    marks = Marks(levels, "probabilities" if decoded.lossy else kind)
    if told is not None and marks.band > _THIN_BAND:
        return Marks(levels, "labels")
    return marks if is_stated(decoded, path) else _with_background(marks, path, told)


def is_stated(decoded: Decoded, path: FilePath) -> bool:
    """Whether the file says what its values are. A .npy file states labels by its type."""
    is_wide = decoded.image.pixels.dtype.str[1:] in ("u4", "u8")
    return bool(decoded.kind) or (is_wide and str(path).lower().endswith(".npy"))


def _is_on_white(levels: NDArray[Any], path: FilePath, role: Role, told: int | None) -> bool:
    if (answer := is_on_white(levels, role, told)) is None:
        white = 255 if levels.dtype == bool else int(levels.max())
        fact = f"{path} is mostly white. It could be dark marks on white, or a white mask of something large."
        raise _background_error(path, fact, f"{white} or 0", (white, 0))
    return answer


def _with_background(marks: Marks, path: FilePath, told: int | None) -> Marks:
    """Labels with no 0 may have another value for the background."""
    values = marks.values
    if values.dtype == bool or values.min() <= 0 or marks.kind not in ("labels", "mask"):
        return marks
    choices = likely_backgrounds(values) if told is None else [told]
    if len(choices) > 1:
        fact = f"{path} has no 0, and {choices[0]} lies along most of its border."
        if marks.are_colors:
            fact = f"{path} has no black, and the colour {choices[0]} lies along most of its border."
        raise _background_error(path, fact, "or 0 if none is", tuple(choices))
    return replace(marks, values=values * (values != choices[0])) if choices[0] else marks


def _background_error(path: FilePath, fact: str, hint: str, choices: tuple[int, ...]) -> AmbiguousPriorError:
    advice = f"Say which value is the background, {hint} ({{}})."
    return AmbiguousPriorError(Message(fact, advice, background_value=...), choices, path)


def _from_palette(
    decoded: Decoded,
    palette: NDArray[Any],
    path: FilePath,
    role: Role,
    kind: PriorKind | None,
    told: int | None,
) -> Marks:
    """Annotation tools keep index 0 for nothing. Editors and optimisers order a palette as they like."""
    indices = decoded.image.pixels
    if (palette[::-1, :3] == np.arange(256)[:, None]).all():  # ImageJ shows masks through this inverted ramp.
        return find_marks(Decoded(decoded.image, kind="mask"), path, role, kind)
    is_used = np.array(PIL.Image.fromarray(indices.reshape(-1, indices.shape[-1])).histogram()) > 0
    used = palette[is_used]
    could_be_paper = (palette[:, :3] == 0).all(axis=1) | (palette[:, :3] == 255).all(axis=1)
    if palette.shape[1] == 4 and not used[:, 3].all():
        could_be_paper = palette[:, 3] == 0
    elif not palette[0, :3].any():
        could_be_paper[1:] = False
    zero_is_paper = could_be_paper[0] or not (could_be_paper & is_used).any()
    is_picture = not zero_is_paper or are_blended(indices)
    if is_picture or (used[:, :3] == used[:, :1]).all():  # Greys may be shades, or drawn on white.
        shown = find_marks(Decoded(decoded.in_color(), kind=decoded.kind), path, role, kind, told)
        is_numbered = shown.kind in ("mask", "labels") and not shown.values[indices == 0].any()
        if is_picture or kind or decoded.kind or not is_numbered:
            return shown
    if is_used[1:].sum() == 1:
        return Marks(indices)
    has_void = is_used[1:100].any() and not is_used[_VOID_INDEX - 1]
    marks = Marks(np.where(indices == _VOID_INDEX, 0, indices) if has_void else indices, "labels")
    return marks if decoded.kind or (kind and not told) else _with_background(marks, path, told)


def _from_layer(image: Image, may_be_labels: bool) -> Marks:
    """Opacity marks one object, unless a hard-edged layer holds several flat colours."""
    alpha, colors = image.pixels[..., -1], image.colors
    is_painted = alpha > alpha.min()
    if may_be_labels and colors.dtype.kind == "u" and (is_painted == (alpha == alpha.max())).all():
        paint = colors.reshape(-1, colors.shape[-1]).take(np.flatnonzero(is_painted), axis=0)
        levels = _grey_levels(paint, lossy=False)
        numbers = _packed(paint) if levels is None and paint.shape[-1] == 3 else paint[:, 0]
        if not numbers.any() or (numbers == 0).sum() < alpha.size - len(paint):  # Black is paint here.
            numbers[numbers == 0] = _WHITE if numbers.dtype == np.uint32 else full_scale(numbers.dtype)
        codes = np.zeros(alpha.shape, numbers.dtype)
        codes[is_painted] = numbers
        if not are_blended(codes):
            return _flat(codes, are_colors=levels is None)
    opacity = alpha / np.float32(alpha.max() or 1)
    return Marks(opacity, "probabilities", least_paint=max(_FAINTEST_PAINT, float(opacity.min())))


def _from_colors(colors: NDArray[Any], path: FilePath, lossy: bool) -> Marks:
    """Each flat colour is an object. Soft or compressed paint is one: whatever differs from the paper."""
    if colors.shape[-1] != 3:
        raise InputError(f"{path} has {colors.shape[-1]} channels that differ. Save just the object's one.")
    if colors.dtype != np.uint8:
        colors = np.ceil(np.nan_to_num(colors) / full_scale(colors.dtype) * 255).clip(0, 255).astype(np.uint8)
    paper = paper_color(colors, lossy)
    if not lossy:
        codes = _packed(colors) if paper is None else _swapped(_packed(colors), _packed(paper))
        if not are_blended(codes):
            return _flat(codes, are_colors=True)
    if looks_like_photo(colors):
        raise InputError(
            f"{path} looks like a photo. Save the strokes or the mask alone, without the picture."
        )
    if paper is not None:
        is_plain = not paper.any() or paper.min() == 255
        if not (lossy or paper.any()) and np.count_nonzero(peaks := colors.reshape(-1, 3).max(axis=0)) == 1:
            return Marks(colors[..., peaks.argmax()] / np.float32(peaks.max()), "probabilities")
        if is_plain and not lossy:
            return Marks(codes != 0, "mask")
        ink = np.maximum.reduce([abs(colors[..., at] - np.int16(paper[at])) for at in range(3)])
        # Compression leaves faint ripples round each stroke. A heat map has much between paper and paint.
        is_marked = ink > max(ink.max() / 2, 32)
        if is_plain or 2 * (ink > 0.75 * ink.max()).sum() > (ink > 0.25 * ink.max()).sum():
            return Marks(is_marked, "mask")
    raise InputError(f"{path} is in shades of colour, as a heat map is. Save a mask, or a map in grey.")


def _flat(codes: NDArray[Any], are_colors: bool) -> Marks:
    is_lone = ((codes == 0) | (codes == codes.max())).all()
    return Marks(codes, "mask" if is_lone else "labels", are_colors)


def _swapped(values: NDArray[Any], paper: Any) -> NDArray[Any]:
    """The paper becomes 0, and black paint takes the paper's number."""
    return np.where(values == 0, paper, values) * (values != paper) if paper else values


def _grey_levels(colors: NDArray[Any], lossy: bool) -> NDArray[Any] | None:
    """The one channel that all of `colors` repeat, if they do."""
    first, *others = np.moveaxis(colors, -1, 0)
    for other in others:
        if not (abs(other.astype(np.int16) - first) <= _COLOR_RIPPLE if lossy else other == first).all():
            return None
    return np.asarray(first)


def _packed(colors: NDArray[Any]) -> NDArray[np.uint32]:
    """8-bit RGB as R + 256 G + 65536 B."""
    red, green, blue = np.moveaxis(colors, -1, 0).astype(np.uint32)
    return np.asarray(red | green << 8 | blue << 16)
