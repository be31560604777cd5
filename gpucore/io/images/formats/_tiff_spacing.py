"""The physical size of a TIFF file's pixels, as OME, ImageJ and plain TIFF record it."""

import math
from typing import Any
from xml.etree import ElementTree

from tifffile import RESUNIT

from gpucore.io.images.formats._units import METRES, standard_unit, tidy

Spacing = tuple[tuple[float, ...] | None, str | None]


def read_spacing(tiff: Any, page: Any, *, has_depth: bool) -> Spacing:
    try:
        sizes, unit = _ome_spacing(tiff.ome_metadata) if tiff.is_ome else _tag_spacing(tiff, page)
    except (ArithmeticError, ElementTree.ParseError, KeyError, TypeError, ValueError):
        return None, None  # The pixels are still good.
    if sizes is None or not all(0 < size < math.inf for size in sizes):
        return None, None
    return tidy(sizes if has_depth else sizes[1:]), unit


def states_depth(tiff: Any) -> bool:
    """Whether a file with a spacing gives one for Z. ImageJ leaves it out to mean 1."""
    if not tiff.is_ome:
        return bool(tiff.is_imagej)
    return "PhysicalSizeZ" in _ome_pixels(tiff.ome_metadata)


def _ome_pixels(xml: str) -> dict[str, str]:
    element = ElementTree.fromstring(xml).find(".//{*}Pixels")
    return {} if element is None else element.attrib


def _ome_spacing(xml: str) -> Spacing:
    stated = _ome_pixels(xml)
    if "PhysicalSizeX" not in stated:
        return None, None
    keys = [key if key in stated else "PhysicalSizeX" for key in map("PhysicalSize{}".format, "ZYX")]
    sizes = [float(stated[key]) for key in keys]
    units = [standard_unit(stated.get(f"{key}Unit", "µm")) for key in keys]
    if len(set(units)) == 1:
        return tuple(sizes), units[0]
    return tuple(
        size * METRES[str(unit)] / METRES["µm"] for size, unit in zip(sizes, units, strict=True)
    ), "µm"


def _tag_spacing(tiff: Any, page: Any) -> Spacing:
    width, height = (1 / per_unit for per_unit in page.resolution)
    imagej = tiff.imagej_metadata or {}
    tagged = {RESUNIT.CENTIMETER: "cm", RESUNIT.MILLIMETER: "mm"}.get(page.resolutionunit)
    unit = standard_unit(str(imagej.get("unit", ""))) or tagged
    depth = abs(float(imagej.get("spacing", 1 if imagej else width)))
    if unit is None and depth == height == width:
        return None, None  # Dots per inch are a printing size, which says nothing of the scene.
    # ImageJ names a unit for Y or Z only where it differs from that of X.
    own_units = (standard_unit(str(imagej.get(key, ""))) for key in ("zunit", "yunit"))
    for_z, for_y = (
        METRES[own] / METRES[unit] if own in METRES and unit in METRES else 1 for own in own_units
    )
    return (depth * for_z, height * for_y, width), unit
