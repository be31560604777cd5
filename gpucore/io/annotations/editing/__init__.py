"""Annotation files that are changed in place: what is not replaced stays as it was. For `kerf.document`."""

from gpucore.io.annotations._foreign import has_yolo_lines, is_foreign
from gpucore.io.annotations._paths import first_file
from gpucore.io.annotations.editing._annotation import (
    Annotation,
    Frame,
    ImageAnnotations,
    Revision,
    Shape,
    box_line,
    stamp_of,
)
from gpucore.io.annotations.editing._class_map import ClassedObjects, ClassMap, class_style
from gpucore.io.annotations.editing._coco import CocoFile, could_be_coco
from gpucore.io.annotations.editing._label_image import CLASS_LISTS, LabelImage, LabelStyle
from gpucore.io.annotations.editing._labelme import LabelMeFile
from gpucore.io.annotations.editing._voc import VocFile
from gpucore.io.annotations.editing._yolo import YoloClasses, YoloFile, yolo_lines
from gpucore.io.masks._labels import states_labels

__all__ = [
    "CLASS_LISTS",
    "Annotation",
    "ClassMap",
    "ClassedObjects",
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
    "class_style",
    "could_be_coco",
    "first_file",
    "has_yolo_lines",
    "is_foreign",
    "stamp_of",
    "states_labels",
    "yolo_lines",
]
