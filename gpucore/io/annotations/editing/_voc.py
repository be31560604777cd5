"""A Pascal VOC file, in which an object's element is replaced and the others stay."""

from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from gpucore.io.annotations._drawn import Outline, polygons_of
from gpucore.io.annotations._outlines import joined
from gpucore.io.annotations._parsing import stated_size
from gpucore.io.annotations._prompts import Prompt
from gpucore.io.annotations._simplify import traced
from gpucore.io.annotations.editing._annotation import Annotation, Frame, ImageAnnotations, Revision, Shape
from gpucore.io.annotations.editing._voc_masks import VocMasks
from gpucore.io.annotations.formats._voc import keeping_comments, parse_voc, voc_prompt


class VocFile(ImageAnnotations):
    """A record is an <object>, as text.

    Its mask is in the label image `masks`, or else its <polygon>, as Roboflow writes it.
    Other objects are boxes. `image_name` is for a new file.
    """

    def __init__(
        self, path: Path, frame: Frame, image_name: str, masks: Path | None, encoding: str | None
    ) -> None:
        super().__init__(path, frame)
        self._root = parse_voc(path, encoding) if path.exists() else _blank(image_name, *frame.size)
        frame.check(stated_size(self._root.findtext("size/width"), self._root.findtext("size/height")), path)
        self._encoding = encoding
        self._has_polygons = self._root.find("object/polygon") is not None
        objects = [self._read(item, number) for number, item in enumerate(self._root.findall("object"), 1)]
        self._masks = VocMasks(masks, frame, objects, encoding) if masks else None
        self.is_raster, self._objects = masks is not None, objects
        self.annotations = [*objects, *(self._masks.unclaimed if self._masks else ())]

    def revised(
        self, record: Any, label: str, shape: Shape | None, number: int, tolerance: float
    ) -> Annotation:
        item = ElementTree.fromstring(record or "<object/>", keeping_comments())
        _set(item, name=label)
        if record is None:
            _set(item, pose="Unspecified", truncated=0, difficult=0)
        # A box that was drawn round a mask stays, as long as the mask reaches just as far.
        old = [self._read(item, number).shape, *(one.shape for one in self._objects if one.record == record)]
        if shape is not None and not (self.is_raster and shape.area in [one.area for one in old if one]):
            for unwanted in (*item.findall("robndbox"), *item.findall("polygon")):
                item.remove(unwanted)
            for rotation in item.findall("attributes/attribute[name='rotation']"):
                _set(rotation, value=0)
            x0, y0, x1, y1 = shape.area.box(2)
            _set(_child(item, "bndbox"), xmin=x0 + 1, ymin=y0 + 1, xmax=x1, ymax=y1)
            if self._has_polygons and shape.mask is not None:
                polygon = SubElement(item, "polygon")
                for index, (x, y) in enumerate(joined(traced(shape.patch(), tolerance)).tolist(), 1):
                    _set(polygon, **{f"x{index}": f"{x:g}", f"y{index}": f"{y:g}"})
        found = self._read(item, number)
        if self.is_raster and shape and shape.mask is not None:
            found.drawn = shape
        return found

    def contents(self, revision: Revision) -> dict[Path, bytes]:
        root = ElementTree.fromstring(ElementTree.tostring(self._root), keeping_comments())
        for position, item in enumerate(root.findall("object")):
            if one := revision.replaced.get(position):
                root[list(root).index(item)] = ElementTree.fromstring(one.record, keeping_comments())
            elif position in revision.replaced:
                root.remove(item)
        root.extend(ElementTree.fromstring(one.record) for one in revision.added)
        ElementTree.indent(root, (self._root.text or "\t").rpartition("\n")[2] or "\t")
        files = {self.path: ElementTree.tostring(root, "us-ascii" if self._encoding else "utf-8") + b"\n"}
        if self._masks:
            kept = ((place, revision.replaced.get(place, one)) for place, one in enumerate(self._objects))
            added = ((None, one) for one in revision.added)
            files |= self._masks.contents(
                [*((place, one) for place, one in kept if one), *added], self.path.parent
            )
        return files

    def _read(self, item: Element, number: int) -> Annotation:
        origin = f"{self.path.name}, object {number}"

        def prompt() -> Prompt:
            cells = (item.findtext(f"polygon/{axis}{index}") for index in count(1) for axis in "xy")
            polygons = polygons_of([list(takewhile(bool, cells))])
            return replace(voc_prompt(origin, item), outline=Outline(polygons) if polygons else None)

        record = ElementTree.tostring(item, "unicode").strip()
        return self._prompted(record, origin, "a Pascal VOC box", prompt)


def _blank(image_name: str, width: int, height: int) -> Element:
    root = Element("annotation")
    _set(root, filename=image_name)
    _set(SubElement(root, "size"), width=width, height=height, depth=3)
    return root


def _child(parent: Element, tag: str) -> Element:
    found = parent.find(tag)
    return SubElement(parent, tag) if found is None else found


def _set(parent: Element, **texts: object) -> None:
    for tag, text in texts.items():
        _child(parent, tag).text = str(text)
