"""Images with their prompts and true masks."""

import csv
import json
import math
import warnings
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from gpucore.io import read_image
from tests.shared_data import ROOT

GRABCUT, COCO, NUCLEI, VOLUMES = (ROOT / name for name in ("grabcut50", "coco", "nuclei", "volumes"))
_MIXED, _OBJECT = 128, 255
_OBJECT_STROKE, _BACKGROUND_STROKE = 1, 2


@dataclass(frozen=True)
class Case:
    name: str
    image: np.ndarray
    truth: np.ndarray
    scored: np.ndarray  # false on mixed pixels, which belong to neither side
    box: tuple[int, int, int, int] | None = None
    foreground: np.ndarray | None = None
    background: np.ndarray | None = None


@dataclass(frozen=True)
class Photo:
    """A picture with several objects. `boxes[k]` and `truths[k]` are those of object k + 1."""

    name: str
    image: np.ndarray
    boxes: list[tuple[int, int, int, int]]
    truths: list[np.ndarray]


@dataclass(frozen=True)
class Volume:
    """The arrays and `spacing` are in the order z, y, x. The box is x0, y0, z0, x1, y1, z1."""

    name: str
    image: np.ndarray
    truth: np.ndarray
    spacing: tuple[float, float, float]
    box: tuple[int, ...]


def grabcut_rows():
    with (GRABCUT / "boxes.csv").open() as file:
        return list(csv.DictReader(file))


def grabcut_case(row, prompt=None):
    """`prompt` is "box", "scribbles1", "scribbles2" or None."""
    name = row["name"]
    image = np.array(Image.open(GRABCUT / "images" / row["image"]).convert("RGB"))
    truth = np.asarray(Image.open(GRABCUT / "truth" / f"{name}.png").convert("L"))
    prompts = {}
    if prompt == "box":
        prompts = {"box": tuple(int(row[key]) for key in ("x0", "y0", "x1", "y1"))}
    elif prompt:
        strokes = np.asarray(Image.open(GRABCUT / prompt / f"{name}.png"))
        prompts = {"foreground": strokes == _OBJECT_STROKE, "background": strokes == _BACKGROUND_STROKE}
    return Case(name, image, truth == _OBJECT, truth != _MIXED, **prompts)


def coco_photos():
    """The photos by name, without their crowds. Boxes are rounded outwards, and true masks may overlap."""
    from pycocotools import mask as rle

    listing, photos = json.loads((COCO / "instances.json").read_text()), []
    for entry in sorted(listing["images"], key=lambda entry: entry["file_name"]):
        path, boxes, truths = COCO / "images" / entry["file_name"], [], []
        size = height, width = entry["height"], entry["width"]
        for one in listing["annotations"]:
            if one["image_id"] == entry["id"] and not one["iscrowd"]:
                x, y, across, down = one["bbox"]
                far = min(math.ceil(x + across), width), min(math.ceil(y + down), height)
                boxes.append((math.floor(x), math.floor(y), *far))
                outline = rle.merge(rle.frPyObjects(one["segmentation"], *size))
                with warnings.catch_warnings(
                    action="ignore", category=DeprecationWarning
                ):  # from its own code
                    truths.append(rle.decode(outline) > 0)
        if boxes:
            photos.append(Photo(path.stem, np.array(Image.open(path).convert("RGB")), boxes, truths))
    return photos


def nuclei_photos():
    """Grey pictures of nuclei, each in a box that is 2 pixels too large."""
    photos = []
    for path in sorted((NUCLEI / "images").glob("*.png")):
        labels = np.asarray(Image.open(NUCLEI / "truth" / path.name))
        truths = [labels == number for number in np.unique(labels) if number]
        boxes = [_loose_box(truth, (2, 2)) for truth in truths]
        photos.append(Photo(path.stem, np.array(Image.open(path).convert("L")), boxes, truths))
    return photos


def volume_cases():
    """The four NIfTI scans, each with a box that is one slice and 2 pixels too large."""
    cases = []
    for path in sorted((VOLUMES / "images").glob("*.nii.gz")):
        scan, truth = read_image(path), read_image(VOLUMES / "truth" / path.name).pixels > 0
        name = path.name.removesuffix(".nii.gz")
        cases.append(Volume(name, scan.pixels, truth, scan.spacing, _loose_box(truth, (1, 2, 2))))
    return cases


def _loose_box(truth, margins):
    (bounds,) = ndimage.find_objects(truth.astype(np.uint8))
    near = np.maximum(np.subtract([span.start for span in bounds], margins), 0)
    far = np.minimum(np.add([span.stop for span in bounds], margins), truth.shape)
    return (*near[::-1].tolist(), *far[::-1].tolist())
