"""A label image's values as its file stores them: in its own colours and type."""

import io
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_PNG_KEYS = ("transparency", "dpi")
_TIFF_TAGS = (270, 282, 283, 296)  # the description and the resolution
_LOSSLESS = ("raw", "packbits", "tiff_lzw", "tiff_adobe_deflate")

_Encode = Callable[[NDArray[Any]], bytes]


def repainted(path: Path, before: NDArray[Any], after: NDArray[Any]) -> bytes | None:
    """The file, which reads as `before`, with only those pixels changed in which `after` differs.

    None if its format or its type does not allow that. Whether it reads back is for the caller to check.
    """
    original, encode = _stored(path) or (None, None)
    if original is None or encode is None or original.shape[: after.ndim] != after.shape:
        return None
    stored, changed = original.copy(), after != before
    for value in np.unique(after[changed]).tolist():
        examples = original[before == value]
        new = _commonest(examples) if len(examples) else _spelled(value, original, after.ndim)
        if new is None:
            return None
        stored[changed & (after == value)] = new
    return encode(stored)


def is_colored(path: Path) -> bool:
    """Whether its values are colours, and not numbers or greys."""
    stored = _stored(path) if path.suffix.lower() != ".npy" else None
    return stored is not None and stored[0].ndim == 3 and _has_colors(stored[0])


def is_rgb(path: Path) -> bool:
    from PIL import Image

    with suppress(OSError), Image.open(path) as picture:
        return picture.mode in ("RGB", "RGBA")
    return False


def used_palette(path: Path) -> dict[int, int]:
    """The colour of each index in use, as in `read_colors`. Empty if the file has no palette."""
    from PIL import Image

    with suppress(OSError), Image.open(path) as picture:
        if picture.mode == "P":
            colors = bytes(picture.getpalette() or ())
            used = np.flatnonzero(picture.histogram()).tolist()
            return {index: int.from_bytes(colors[3 * index : 3 * index + 3], "little") for index in used}
    return {}


def used_greys(path: Path) -> set[int] | None:
    """The levels in a file that is grey, in one channel or in three. None for any other."""
    from PIL import Image

    with suppress(OSError), Image.open(path) as picture:
        if picture.mode in ("L", "RGB", "RGBA") and (counted := picture.convert("RGB").getcolors(256)):
            colors = np.array([color for _, color in counted])
            return None if _has_colors(colors) else {*colors[:, 0].tolist()}
    return None


def read_colors(path: Path, background: int) -> NDArray[np.uint32]:
    """R + 256 G + 65536 B, even where it is grey or has no black. The `background` changes places with 0."""
    from PIL import Image

    with Image.open(path) as picture:
        return _exchanged(np.asarray(picture.convert("RGBX")).view("<u4")[..., 0] & 0xFFFFFF, background)


def colors_as_png(labels: NDArray[Any], background: int) -> bytes:
    from PIL import Image

    digits = _exchanged(labels, background).astype("<u4")[..., None].view(np.uint8)[..., :3]
    Image.fromarray(digits).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def _exchanged(values: NDArray[Any], background: int) -> NDArray[Any]:
    return np.where(values == background, 0, np.where(values == 0, np.uint32(background), values))


def _stored(path: Path) -> tuple[NDArray[Any], _Encode] | None:
    with suppress(OSError, ValueError):
        if path.suffix.lower() == ".npy":
            return np.load(path), _npy_bytes
        if path.suffix.lower() in (".png", ".tif", ".tiff"):
            return _picture(path)
    return None


def _npy_bytes(stored: NDArray[Any]) -> bytes:
    np.save(buffer := io.BytesIO(), stored)
    return buffer.getvalue()


def _picture(path: Path) -> tuple[NDArray[Any], _Encode] | None:
    from PIL import Image, TiffImagePlugin

    with Image.open(path) as picture:
        if getattr(picture, "n_frames", 1) > 1:
            return None
        kind, palette = picture.format, picture.getpalette() if picture.mode == "P" else None
        options: dict[str, Any] = {key: picture.info[key] for key in _PNG_KEYS if key in picture.info}
        if isinstance(picture, TiffImagePlugin.TiffImageFile):
            options = {"tiffinfo": {tag: picture.tag_v2[tag] for tag in _TIFF_TAGS if tag in picture.tag_v2}}
            compression = picture.info.get("compression")
            options["compression"] = compression if compression in _LOSSLESS else _LOSSLESS[-1]
        pixels = np.array(picture)

    def encode(stored: NDArray[Any]) -> bytes:
        result = Image.fromarray(stored)
        if palette is not None:
            more = range(len(palette), 3 * int(stored.max()) + 3)
            result.putpalette([*palette, *(97 * k % 256 for k in more)])
        result.save(buffer := io.BytesIO(), kind, **options)
        return buffer.getvalue()

    return pixels, encode


def _spelled(value: int, stored: NDArray[Any], ndim: int) -> Any:
    """A value that the file does not have yet, as `read_labels` would read it. None if there is no room."""
    if stored.dtype == bool:
        return bool(value) if value in (0, 1, 255) else None
    most = np.iinfo(stored.dtype).max if stored.dtype.kind in "iu" else 2**24
    if stored.ndim == ndim:
        return value if value <= most else None
    channels = stored.shape[-1]
    digits = [value >> shift & 255 for shift in (0, 8, 16)] if _has_colors(stored) else [value] * 3
    colors = digits[: 1 if channels < 3 else 3]
    return [*colors, *[most] * (channels - len(colors))] if max(colors) <= most else None


def _has_colors(stored: NDArray[Any]) -> bool:
    return stored.shape[-1] >= 3 and bool((stored[..., 1:3] != stored[..., :1]).any())


def _commonest(values: NDArray[Any]) -> Any:
    """The background also has pixels to ignore, and others that are nearly of its colour."""
    distinct, counts = np.unique(values[:: len(values) // 1000 + 1], axis=0, return_counts=True)
    return distinct[counts.argmax()]
