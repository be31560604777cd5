"""The physical size of a TIFF file's pixels, as OME, ImageJ and plain TIFF record it."""

import math
import re
from typing import Any, TypeAlias
from xml.etree import ElementTree

from tifffile import RESUNIT

from gpucore.io.images.formats._units import METRES, standard_unit, tidy

_Sizes: TypeAlias = list[tuple[float, str | None]]  # along X, Y and, if the file gives it, Z
_UNIT_LINE = re.compile(r"^([yz]?unit) *= *(.*?)\s*?$", re.MULTILINE)
_TIFFFILE_VERSION = "1.11a"  # of ImageJ, which tifffile claims to be


def read_spacing(
    tiff: Any, page: Any, ome_image: ElementTree.Element | None, *, has_depth: bool
) -> tuple[tuple[float, ...] | None, str | None]:
    """Along Z, Y and X, and its unit. Z is left out unless the image has depth and the file gives it."""
    try:
        sizes = (_ome_sizes(tiff, ome_image) if tiff.is_ome else _tag_sizes(tiff, page))[: 2 + has_depth]
    except (ArithmeticError, ElementTree.ParseError, TypeError, ValueError):
        return None, None  # The pixels are still good.
    if not sizes or not all(0 < size < math.inf for size, _ in sizes):
        return None, None
    unit = sizes[0][1]
    if len({own for _, own in sizes}) == 1:
        return tidy(size for size, _ in reversed(sizes)), unit
    if not all(own in METRES for _, own in sizes):
        return None, None
    unit = "µm" if tiff.is_ome else str(unit)
    return tidy(size * METRES[str(own)] / METRES[unit] for size, own in reversed(sizes)), unit


def _ome_sizes(tiff: Any, ome_image: ElementTree.Element | None) -> _Sizes:
    root = ElementTree.fromstring(tiff.ome_metadata) if ome_image is None else ome_image
    element = root.find(".//{*}Pixels")
    stated = {} if element is None else element.attrib
    if "PhysicalSizeX" not in stated:
        return []
    keys = [f"PhysicalSize{axis}" for axis in ("XYZ" if "PhysicalSizeY" in stated else "XXZ")]
    return [
        (float(stated[key]), standard_unit(stated.get(f"{key}Unit", "µm"))) for key in keys if key in stated
    ]


def _tag_sizes(tiff: Any, page: Any) -> _Sizes:
    sizes = [1 / per_unit for per_unit in page.resolution]
    imagej = tiff.imagej_metadata or {}
    # ImageJ leaves out a distance of 1. A script leaves out one that it does not know.
    if "spacing" in imagej or imagej.get("ImageJ", _TIFFFILE_VERSION) != _TIFFFILE_VERSION:
        sizes.append(abs(float(imagej.get("spacing", 1))))
    tagged = {RESUNIT.CENTIMETER: "cm", RESUNIT.MILLIMETER: "mm"}.get(page.resolutionunit)
    # From the text itself, since versions of tifffile undo its escapes in different ways.
    stated = dict(_UNIT_LINE.findall(tiff.pages.first.imagej_description or ""))
    unit = standard_unit(stated.get("unit", "")) or tagged
    if unit is None and len(set(sizes)) == 1:
        return []  # Dots per inch are a printing size, which says nothing of the scene.
    # ImageJ names a unit for Y or Z only where it differs from that of X.
    units = [unit, *(standard_unit(stated.get(key, "")) or unit for key in ("yunit", "zunit"))]
    return list(zip(sizes, units, strict=False))
