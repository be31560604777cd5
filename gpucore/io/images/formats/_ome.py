"""What an OME-TIFF file's XML says of each of its images."""

from contextlib import suppress
from typing import Any
from xml.etree import ElementTree


def ome_images(tiff: Any) -> list[ElementTree.Element]:
    """The element of each of `tiff.series`. None if the file is not OME, or its XML does not fit it."""
    with suppress(ElementTree.ParseError):
        if tiff.is_ome and tiff.series[0].kind == "ome":
            elements = ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image")
            if len(elements) == len(tiff.series):
                return elements
            # tifffile leaves out the images whose files are all missing.
            named = {element.get("Name"): element for element in elements}
            if len(named) == len(elements) and all(series.name in named for series in tiff.series):
                return [named[series.name] for series in tiff.series]
    return []


def channel_names(tiff: Any, element: ElementTree.Element | None) -> list[object]:
    """OME's; or else the labels of an ImageJ hyperstack, if each channel has the same one in every plane."""
    if element is not None:
        return [one.get("Name") or one.get("Fluor") for one in element.iterfind("{*}Pixels/{*}Channel")]
    imagej = tiff.imagej_metadata or {}
    labels, count = imagej.get("Labels"), imagej.get("channels", 1)
    if not isinstance(labels, list) or not isinstance(count, int) or count < 2:
        return []
    names = labels[:count]
    return names if len(set(names)) == count and labels == names * (len(labels) // count) else []
