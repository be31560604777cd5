"""Boxes in and outlines out: CSV lists, COCO, YOLO, Pascal VOC and LabelMe."""

from gpucore.io.annotations._beside import find_prompts, read_yolo
from gpucore.io.annotations._drawn import Outline, outline_labels
from gpucore.io.annotations._prompts import Prompt, PromptedImage, PromptList, outside_rotated_boxes
from gpucore.io.annotations._read import read_prompts
from gpucore.io.annotations.formats._coco import coco_objects, write_coco
from gpucore.io.annotations.formats._labelme import write_labelme
from gpucore.io.annotations.formats._points import read_points
from gpucore.io.annotations.formats._yolo import read_class_names, write_yolo

__all__ = [
    "Outline",
    "Prompt",
    "PromptList",
    "PromptedImage",
    "coco_objects",
    "find_prompts",
    "outline_labels",
    "outside_rotated_boxes",
    "read_class_names",
    "read_points",
    "read_prompts",
    "read_yolo",
    "write_coco",
    "write_labelme",
    "write_yolo",
]
