"""Pascal VOC: an XML file for each image."""

from pathlib import Path
from xml.etree import ElementTree

from gpucore.io._open import read_text
from gpucore.io.annotations._prompts import DEFAULT_LABEL, Prompt, PromptedImage, checked_box, stated_size
from gpucore.io.tables._spreadsheet import Numbers
from gpucore.runtime import InputError


def read_voc(path: Path) -> PromptedImage:
    """The result's `path` is the image's name as the file has it."""
    root = _parse(path)
    prompts = []
    for number, item in enumerate(root.findall("object"), 1):
        origin = f"{path.name}, object {number}"
        cells = [item.findtext(f"bndbox/{edge}", "").strip() for edge in ("xmin", "ymin", "xmax", "ymax")]
        try:
            x0, y0, x1, y1 = (Numbers(path.name, None).parse(cell, 0) for cell in cells)
        except InputError:
            raise InputError(f"{origin}: xmin, ymin, xmax and ymax are {cells}, not four numbers.") from None
        # VOC counts pixels from 1 and includes both ends.
        box = checked_box((x0 - 1, y0 - 1, x1, y1), origin)
        prompts.append(Prompt(origin, box, label=item.findtext("name", "").strip() or DEFAULT_LABEL))
    size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
    return PromptedImage(Path(root.findtext("filename", "").strip()), tuple(prompts), size)


def _parse(path: Path) -> ElementTree.Element:
    text = read_text(path).lstrip()
    if "<!ENTITY" in text:  # A few of them can unfold to gigabytes.
        raise InputError(f"{path} defines XML entities, which Pascal VOC files do not. Export it again.")
    try:
        root = ElementTree.fromstring(text)
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{path} is not valid XML ({error}). Export it again.") from None
    if root.tag != "annotation":
        raise InputError(f"{path} is not a Pascal VOC file: it holds <{root.tag}>, not <annotation>.")
    return root
