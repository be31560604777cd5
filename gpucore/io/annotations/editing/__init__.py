"""Annotation files that are changed in place: what is not replaced stays as it was. For `kerf.document`."""

from gpucore.io.annotations._foreign import is_foreign
from gpucore.io.annotations.editing._annotation import (
    Annotation,
    Frame,
    ImageAnnotations,
    Revision,
    Shape,
    box_line,
    stamp_of,
)
from gpucore.io.annotations.editing._coco import CocoFile, could_be_coco
from gpucore.io.annotations.editing._label_image import LabelImage, LabelStyle
from gpucore.io.annotations.editing._labelme import LabelMeFile
from gpucore.io.annotations.editing._voc import VocFile
from gpucore.io.annotations.editing._yolo import YoloClasses, YoloFile, yolo_lines

__all__ = [
    "Annotation",
    "CocoFile",
    "Frame",
    "ImageAnnotations",
    "LabelImage",
    "LabelMeFile",
    "LabelStyle",
    "Revision",
    "Shape",
    "VocFile",
    "YoloClasses",
    "YoloFile",
    "box_line",
    "could_be_coco",
    "is_foreign",
    "stamp_of",
    "yolo_lines",
]
