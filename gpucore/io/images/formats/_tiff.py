"""TIFF, with the axes and spacing of ImageJ and OME files."""

import logging
import math
import operator
from contextlib import ExitStack
from dataclasses import replace
from typing import IO, Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from gpucore.io._limits import check_size
from gpucore.io._message import Message
from gpucore.io.images._axes import UNNAMED, arrange_axes
from gpucore.io.images._decoding import (
    KIND_BY_SOFTWARE,
    ORIENTATION_TAG,
    SOFTWARE,
    Decoded,
    Request,
    StatedKind,
    upright,
)
from gpucore.io.images._image import Image, as_samples, named_channels, size_text
from gpucore.io.images._lazy import arrange_lazily
from gpucore.io.images._series import listed
from gpucore.io.images.formats._color_spaces import cmyk_to_rgb, divide_by_alpha, lab_to_rgb, ycbcr_to_rgb
from gpucore.io.images.formats._ome import channel_names, ome_images
from gpucore.io.images.formats._tiff_spacing import read_spacing
from gpucore.io.images.formats._tiff_tiles import tiled_levels
from gpucore.io.images.formats._units import METRES
from gpucore.runtime import InputError

_PHOTOMETRIC_TAG, _ICC_TAG, _GDAL_NODATA_TAG = 262, 34675, 42113
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_AS_STORED = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE)
_BIG_TIFF_BYTES = 2**31  # plain TIFF ends at 4 GiB; this leaves room for data that will not compress
_IMAGEJ_TYPES = ("uint8", "uint16", "float32")
_TYPES_BEYOND_OME = ("float16", "int64", "uint64")
_USUAL_AXES = ("YX", "ZYX", "TYX", "TZYX")
_INCOMPLETE = "some of its slices are missing. It was cut short, or is one of a set of files."


def read(file: IO[bytes], request: Request) -> Decoded:
    with ExitStack() as closing:
        is_lazy = request.lazy and request.path.is_file()
        tiff = closing.enter_context(tifffile.TiffFile(request.path if is_lazy else file))
        if not tiff.pages:
            raise InputError("the TIFF file holds no image. It may have been cut short.")
        if not tiff.is_imagej and not _page_list_ends(tiff):  # A large ImageJ stack lists only one page.
            raise InputError(_INCOMPLETE)
        images = [series for series in tiff.series if not series.keyframe.is_reduced] or tiff.series[:1]
        images, name, choices = _choose(tiff, images, request)
        page, elements = images[0].keyframe, ome_images(tiff)
        element = elements[tiff.series.index(images[0])] if elements else None
        may_stay = is_lazy and len(images) == 1 and _is_shown_as_stored(images[0])
        if tiles := may_stay and tiled_levels(images[0]):
            stored = _name_axes(images[0], request)
            pixels, axes = arrange_lazily(tiles[0], stored)
            levels = tuple(map(pixels.like, tiles[1:]))
            closing.pop_all()
        else:
            values, stored = _read_first(images, request)
            (pixels, axes), levels = arrange_axes(values, stored), ()
        is_bare = _is_bare(images[0], request.raw_values)
        spacing, unit = read_spacing(tiff, page, element, has_depth="Z" in axes)
        if lacks_depth := "Z" in axes and len(spacing or ()) == 2:
            spacing, unit = None, None
        profile, orientation = page.tags.valueof(_ICC_TAG), page.tags.valueof(ORIENTATION_TAG)
        has_alpha = axes[-1] == "C" and page.extrasamples[-1:] in [(1,), (2,)] and not is_bare
        image = Image(
            pixels, axes, spacing, unit, has_alpha=has_alpha, icc_profile=profile, stored_axes=stored
        )
        image = named_channels(image, channel_names(tiff, element))
        image = replace(image, series=name, series_choices=choices, levels=levels)
        decoded = _interpret(upright(image, orientation), page, request.raw_values)
        if _GDAL_NODATA_TAG in page.tags:
            decoded = _without_nodata(decoded, page.tags.valueof(_GDAL_NODATA_TAG), request.raw_values)
        kind = KIND_BY_SOFTWARE.get(page.software)
        return replace(decoded, is_bare=is_bare, lacks_depth=lacks_depth, kind=kind)


def write(file: IO[bytes], image: Image, suffix: str, kind: StatedKind | None) -> None:
    samples = as_samples(image)
    has_channels = samples.ndim > len(image.shape)
    channels, is_big = image.colors.shape[-1], samples.nbytes > _BIG_TIFF_BYTES
    extras = ["unspecified"] * (0 if channels == 3 else channels - 1) + ["unassalpha"] * image.has_alpha
    tifffile.imwrite(
        file,
        samples,
        bigtiff=is_big,
        photometric="rgb" if channels == 3 else "minisblack",
        planarconfig="contig" if has_channels else None,
        extrasamples=extras or None,
        compression="zlib",
        iccprofile=image.icc_profile,
        software=SOFTWARE[kind] if kind else None,
        **_dialect(image, samples, ome=suffix.startswith(".ome"), is_big=is_big),
    )


def _page_list_ends(tiff: Any) -> bool:
    """Each page points to the next. tifffile stops without an error at one that points past the file."""
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    return not any(tiff.filehandle.read(tiff.tiff.offsetsize).ljust(tiff.tiff.offsetsize, b"?"))


def _choose(tiff: Any, images: list[Any], request: Request) -> tuple[list[Any], str | None, dict[str, str]]:
    """The series that make up the image that is meant; and if there is a choice, its name and all names."""
    first, *others = images
    # A program that appends slices one by one leaves a series for each.
    are_slices = first.kind == "shaped" and len(first) == 1
    if are_slices and all((one.shape, one.dtype) == (first.shape, first.dtype) for one in others):
        return images, None, {}
    if not others and not first.is_multifile:
        return images, None, {}
    choices = {
        str(index): f"{one.name or ''}, {size_text(one.shape)} {one.dtype.name}".removeprefix(", ")
        for index, one in enumerate(images)
    }
    # A microscope may save each position in a file of its own, which describes all the others too.
    own = [str(at) for at, one in enumerate(images) if one.kind != "ome" or _is_in_file(one, tiff)] or ["0"]
    if request.position in own:
        own = [str(request.position)]
    name = request.choose_series(choices, own[0])
    if request.series is None and len(own) > 1:
        fact = f"{request.path} holds several separate images: {listed(choices)}. Using the first."
        logging.getLogger("gpucore").warning(Message(fact, "Choose another ({}).", series=...))
    chosen = images[int(name)]
    if (holder := chosen.keyframe.parent) is not tiff and not chosen.is_multifile:
        chosen.parent = holder  # tifffile would read the bytes at the same offset of this file.
        holder.filehandle.open()
    # tifffile gathers all the pages of one shape, which need not belong together.
    return [tifffile.TiffPageSeries([chosen.keyframe]) if chosen.kind == "generic" else chosen], name, choices


def _is_in_file(series: Any, tiff: Any) -> bool:
    return any(page is not None and page.parent is tiff for page in series)


def _read_first(images: list[Any], request: Request) -> tuple[NDArray[Any], str]:
    """The image as it is stored, and a letter for each of its axes. Several series are its slices."""
    first, *others = images
    page = first.keyframe
    if others:
        check_size(page.imagelength, page.imagewidth, first.nbytes * len(images))
        axes = request.name_axes((len(images), *first.shape), UNNAMED + first.axes)
        return np.stack([_read_whole(series) for series in images]), axes

    check_size(page.imagelength, page.imagewidth, first.nbytes)
    axes = _name_axes(first, request)
    return _read_whole(first), axes


def _name_axes(series: Any, request: Request) -> str:
    named = series.axes.replace("I", "Z" if series.kind == "imagej" else UNNAMED)
    if _is_bare(series, request.raw_values) or (request.axes and series.kind == "shaped"):
        named = UNNAMED * len(named)
    return request.name_axes(series.shape, named)


def _is_shown_as_stored(series: Any) -> bool:
    """Whether no step after reading changes its pixels, so that they can stay on disk."""
    page, promised = series.keyframe, (series.parent.imagej_metadata or {}).get("images", 0)
    is_jpeg_color = page.photometric == PHOTOMETRIC.YCBCR and page.compression in _JPEG
    return bool(
        (page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB) or is_jpeg_color)
        and series.dtype.kind in "uif"
        and not {"C", "S"} <= set(series.axes)
        and page.tags.valueof(ORIENTATION_TAG, 1) == 1
        and _GDAL_NODATA_TAG not in page.tags
        and EXTRASAMPLE.ASSOCALPHA not in page.extrasamples
        and promised * page.size <= series.size
    )


def _is_bare(series: Any, raw_values: bool) -> bool:
    """Whether tifffile was given an array and no axes. It then stores 3 or 4 slices as colour planes."""
    if series.kind != "shaped" or "axes" in series.parent.shaped_metadata[0]:
        return False
    if "SYX" in series.axes:
        has_three = series.shape[series.axes.index("S")] == 3
        is_picture = has_three and (series.dtype == np.uint8 or series.axes != "SYX")
        return raw_values or not is_picture
    return UNNAMED in series.axes and "S" not in series.axes


def _read_whole(series: Any) -> NDArray[Any]:
    """tifffile fills in what is missing from a damaged file. Refuse such a file instead."""
    tiff = series.parent
    promised = (tiff.imagej_metadata or {}).get("images", 0)
    pages = series if series.dataoffset is None else []  # Slices in one block are read in one piece.
    if promised * series.keyframe.size > series.size or not all(map(_is_whole, pages)):
        raise InputError(_INCOMPLETE)
    pixels: NDArray[Any] = series.asarray()
    return pixels.reshape(series.shape)


def _is_whole(page: Any) -> bool:
    """A short strip fails to decode, but a short tile would be padded."""
    if page is None:
        return False
    counts = page.databytecounts
    ends = map(operator.add, page.dataoffsets, counts) if page.keyframe.is_tiled else counts
    return bool(max(ends, default=math.inf) <= page.parent.filehandle.size)


def _interpret(image: Image, page: Any, raw_values: bool) -> Decoded:
    """Turn stored samples into grey levels or RGB."""
    pixels, kind = image.pixels, page.photometric
    lossy = page.compression in _JPEG
    if pixels.dtype.kind not in "buif":
        raise InputError(f"its pixels are {pixels.dtype}. Save their magnitude, or another real quantity.")
    if kind == PHOTOMETRIC.PALETTE and page.colormap is not None and "C" not in image.axes:
        if pixels.dtype == bool:
            image = replace(image, pixels=pixels.astype(np.uint8))
        # For microscopes a palette is only a way to display measurements.
        is_measured = page.parent.is_imagej or page.parent.is_ome or image.pixels.dtype != np.uint8
        return Decoded(image, None if is_measured else _palette(page.colormap))

    if _is_white_at_zero(page):
        levels = image.colors  # a view, without alpha
        levels ^= pixels.dtype.type(2**page.bitspersample - 1)
    elif kind not in _AS_STORED and not (kind == PHOTOMETRIC.YCBCR and lossy):  # JPEG decodes to RGB
        pixels = _to_rgb(image, kind)
        image = replace(image, icc_profile=None, channel_names=None)
    if pixels.dtype == bool and not raw_values:
        pixels = pixels * np.uint8(255)
    if image.has_alpha and page.extrasamples[-1] == EXTRASAMPLE.ASSOCALPHA:
        pixels = divide_by_alpha(pixels)
    return Decoded(replace(image, pixels=pixels), lossy=lossy)


def _without_nodata(decoded: Decoded, stated: str, raw_values: bool) -> Decoded:
    """GDAL's no-data value becomes NaN; in a mask or labels, background; in an RGB photo, transparency."""
    image, pixels = decoded.image, decoded.image.pixels
    try:
        nodata = float(stated.replace(",", "."))
    except ValueError:
        return decoded
    # The tag often gives float32's extreme with too few digits.
    is_missing = np.isclose(pixels, nodata, rtol=1e-5, atol=0) if abs(nodata) > 1e38 else pixels == nodata
    is_photo = image.colors.shape[-1] == 3 and pixels.dtype == np.uint8
    if is_photo:
        is_missing = is_missing.all(axis=-1, keepdims=True)
    if image.has_alpha or not is_missing.any() or (decoded.palette is not None and not raw_values):
        return decoded
    if raw_values and pixels.dtype.kind != "f":
        pixels = pixels * ~is_missing
    elif is_photo:
        pixels = np.concatenate([pixels, ~is_missing * np.uint8(255)], axis=-1)
    else:
        pixels = np.where(is_missing, np.float32("nan"), pixels)
    return replace(decoded, image=replace(image, pixels=pixels, has_alpha=is_photo and not raw_values))


def _is_white_at_zero(page: Any) -> bool:
    # In ImageJ the tag only inverts the display, and tifffile sets it on Boolean arrays, whose True is white.
    if page.parent.is_imagej or (page.is_shaped and page.bitspersample == 1) or page.dtype.kind not in "bu":
        return False
    return bool(page.tags.valueof(_PHOTOMETRIC_TAG) == PHOTOMETRIC.MINISWHITE)


def _to_rgb(image: Image, kind: Any) -> NDArray[Any]:
    colors = image.colors
    is_triple_of_bytes = colors.shape[-1] == 3 and colors.dtype == np.uint8
    if kind == PHOTOMETRIC.SEPARATED and colors.shape[-1] >= 4:
        rgb = np.concatenate([cmyk_to_rgb(colors[..., :4], image.icc_profile), colors[..., 4:]], axis=-1)
    elif kind == PHOTOMETRIC.CIELAB and is_triple_of_bytes:
        rgb = lab_to_rgb(colors)
    elif kind == PHOTOMETRIC.YCBCR and is_triple_of_bytes:
        rgb = ycbcr_to_rgb(colors)
    else:
        space = f"{8 * colors.itemsize}-bit {getattr(kind, 'name', kind)}"
        raise InputError(
            f"its pixels are camera raw data or in a rare colour space ({space}). Export it as RGB."
        )
    return np.concatenate([rgb, image.pixels[..., -1:]], axis=-1) if image.has_alpha else rgb


def _palette(colormap: NDArray[Any]) -> NDArray[Any]:
    # The standard asks for 16-bit entries, and some writers give 8.
    palette = np.zeros((256, 3), np.uint8)
    palette[: colormap.shape[1]] = colormap.T >> (8 if colormap.max() > 255 else 0)
    return palette


def _dialect(image: Image, samples: NDArray[Any], *, ome: bool, is_big: bool) -> dict[str, Any]:
    """A stack or a measured image is ImageJ's kind if that can hold it, and else OME."""
    axes = image.axes[: len(image.shape)].ljust(samples.ndim, "S")
    needs_one = ome or image.is_stack or image.spacing is not None
    if not needs_one or axes.rstrip("S") not in _USUAL_AXES or samples.dtype.name in _TYPES_BEYOND_OME:
        return {"metadata": {"axes": axes}}
    is_rgb = samples.shape[-1] == 3 and samples.dtype == np.uint8 and not image.has_alpha
    suits_imagej = is_rgb if axes.endswith("S") else samples.dtype.name in _IMAGEJ_TYPES
    return (_imagej_settings if suits_imagej and not ome and not is_big else _ome_settings)(image, axes)


def _imagej_settings(image: Image, axes: str) -> dict[str, Any]:
    """The description is finished here, since only some versions of tifffile escape a unit as ImageJ does."""
    description = tifffile.imagej_description(as_samples(image).shape, axes=axes)
    if image.spacing is None:
        return {"description": description, "metadata": None}
    *depth, height, width = image.spacing
    unit = {"µm": "um", "in": "inch", None: "pixel"}.get(image.unit, image.unit)
    escaped = "".join(c if c.isascii() else f"\\u{ord(c):04X}" for c in str(unit))
    description += f"unit={escaped}\n" + "".join(f"spacing={float(step)}\n" for step in depth)
    resolution = {"resolution": (1 / width, 1 / height), "resolutionunit": "none"}
    return {"description": description, "metadata": None, **resolution}


def _ome_settings(image: Image, axes: str) -> dict[str, Any]:
    # Without an identifier of its own the file would get a random one, and differ each time it is written.
    metadata: dict[str, Any] = {"axes": axes, "UUID": "urn:uuid:00000000-0000-0000-0000-000000000000"}
    for axis, size in zip("XYZ", reversed(image.spacing or ()), strict=False):
        metadata[f"PhysicalSize{axis}"] = float(size)
        metadata[f"PhysicalSize{axis}Unit"] = image.unit if image.unit in METRES else "pixel"
    return {"ome": True, "metadata": metadata}
