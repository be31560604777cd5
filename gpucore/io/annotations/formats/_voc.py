"""Pascal VOC: an XML file for each image."""

import math
import re
from pathlib import Path
from xml.etree import ElementTree

from gpucore.io._open import read_chunks, read_text
from gpucore.io.annotations._parsing import Collector, rectangle_prompt
from gpucore.io.annotations._prompts import DEFAULT_LABEL, Prompt, PromptedImage
from gpucore.runtime import InputError

# A declaration that can be read byte by byte is not in UTF-16, whatever it says.
_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding=["'](?!utf-?(?:16|32))([\w-]+)""", re.IGNORECASE)


def read_voc(path: Path, encoding: str | None) -> PromptedImage:
    """The result's `path` is the image's name as the file has it."""
    root, found = parse_voc(path, encoding), Collector()
    for number, item in enumerate(root.findall("object"), 1):
        origin = f"{path.name}, object {number}"
        with found.annotation("a Pascal VOC box", origin):
            found.prompts.append(voc_prompt(origin, item))
    image = Path(root.findtext("filename", "").strip())
    return found.image(image, root.findtext("size/width"), root.findtext("size/height"))


def voc_prompt(origin: str, item: ElementTree.Element) -> Prompt:
    def numbers(parent: str, *tags: str) -> list[float]:
        return [float(item.findtext(f"{parent}/{tag}", f"no {tag}").replace(",", ".")) for tag in tags]

    label = item.findtext("name", "").strip() or DEFAULT_LABEL
    if item.find("robndbox") is not None:  # roLabelImg's rotated box
        x, y, width, height, radians = numbers("robndbox", "cx", "cy", "w", "h", "angle")
        edges = x - width / 2, y - height / 2, x + width / 2, y + height / 2
        return rectangle_prompt(origin, label, edges, math.degrees(radians))
    x0, y0, x1, y1 = numbers("bndbox", "xmin", "ymin", "xmax", "ymax")
    if x0 or y0 or x1 or y1:  # VOC counts pixels from 1 and includes both ends. All zeros is no box.
        x0, y0, x1, y1 = min(x0, x1) - 1, min(y0, y1) - 1, max(x0, x1), max(y0, y1)
    degrees = item.findtext("attributes/attribute[name='rotation']/value")  # CVAT's
    return rectangle_prompt(origin, label, (x0, y0, x1, y1), float(degrees or 0))


def keeping_comments() -> ElementTree.XMLParser:
    return ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))


def parse_voc(path: Path, encoding: str | None) -> ElementTree.Element:
    declared = _DECLARED_ENCODING.match(next(read_chunks(path), b"")[:200])
    text = read_text(path, encoding or (declared[1].decode() if declared else None)).lstrip()
    if "<!ENTITY" in text:  # A few of them can unfold to gigabytes.
        raise InputError(f"{path} defines XML entities, which Pascal VOC files do not. Export it again.")
    try:
        root = ElementTree.fromstring(text, keeping_comments())
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{path} is not valid XML ({error}). Export it again.") from None
    if root.tag != "annotation":
        raise InputError(f"{path} is not a Pascal VOC file: it holds <{root.tag}>, not <annotation>.")
    return root
