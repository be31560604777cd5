"""The kinds of export. `--as`, a batch's outputs and the window's menus are all made from `EXPORTS`.

To add one, give it a name in `Kind`, a row in `EXPORTS`, and a function in _writers.py.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from dataclasses import KW_ONLY, dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import gpucore
from kerf.pipeline import _writers as writers
from kerf.pipeline._joint_files import TOLERANCE, CocoDataSet, JointTable

if TYPE_CHECKING:
    from kerf.pipeline._result import Result


class Kind(StrEnum):
    """The values are what `--as` takes."""

    CUTOUT = "cutout"
    MASK = "mask"
    LABELS = "labels"
    OVERLAY = "overlay"
    TABLE = "table"
    COCO = "coco"
    COCO_POLYGONS = "coco-polygons"
    YOLO = "yolo"
    LABELME = "labelme"
    SURFACES = "surfaces"


@dataclass(frozen=True)
class Export:
    """
    Attributes:
        title: Its name in the window's menus.
        ending: What follows the image's stem in the file's name, before the suffix.
        suffixes: Those that it may get when the user does not name the file.
        formats: Gives the suffixes that can hold it for one image, the best first, if that varies.
        on_request: Further suffixes, which it gets only if the user asks for that format.
        is_annotation: Whether it is for annotation tools, which know only flat pictures.
        needs_volume: Whether only a volume has it.
        joint_file: The name and the maker of the one file into which the window exports a whole folder.
    """

    title: str
    write: Callable[[Path, Result, writers.ExportOptions], None]
    ending: str
    suffixes: tuple[str, ...]
    _: KW_ONLY
    formats: Callable[[gpucore.io.Image], tuple[str, ...]] | None = None
    on_request: tuple[str, ...] = ()
    is_annotation: bool = False
    needs_volume: bool = False
    joint_file: tuple[str, Callable[..., CocoDataSet | JointTable]] | None = None

    def suffixes_for(self, image: gpucore.io.Image) -> tuple[str, ...]:
        return self.formats(image) if self.formats else self.suffixes

    def takes(self, suffix: str | None) -> bool:
        return suffix in (*self.suffixes, *self.on_request)

    def possible_suffixes(self, asked: str | None) -> tuple[str, ...]:
        """All that `suffix_for` may give."""
        return (asked,) if asked and self.takes(asked) else self.suffixes

    def suffix_for(self, image: gpucore.io.Image, asked: str | None = None) -> str:
        """The suffix that was `asked` for, if this kind has that format. Otherwise the best for the image."""
        return asked if asked and self.takes(asked) else self.suffixes_for(image)[0]

    def joint(self, options: writers.ExportOptions) -> CocoDataSet | JointTable | None:
        """What gathers the images for its `joint_file`, if it has one."""
        if self.joint_file is None:
            return None
        return self.joint_file[1](tolerance=options.tolerance) if self.is_annotation else self.joint_file[1]()

    def describes(self, image: gpucore.io.Image) -> bool:
        return "Z" in image.axes if self.needs_volume else not (self.is_annotation and image.is_stack)

    def check_describes(self, image: gpucore.io.Image, name: str) -> None:
        if self.needs_volume and not self.describes(image):
            raise gpucore.InputError(f"{name} is no volume, so it has no surfaces. Write it as a mask.")
        if self.is_annotation and image.is_stack:
            raise gpucore.InputError(
                f"{name} is a stack, and {self.title} files describe flat pictures. Write it as a mask."
            )


def _label_formats(image: gpucore.io.Image) -> tuple[str, ...]:
    if image.affine is not None:  # which only NIfTI and NRRD keep
        return ".nii.gz", ".seg.nrrd", ".nrrd", ".tif", ".ome.zarr", ".npy"
    if image.is_stack:
        return ".tif", ".ome.tif", ".nii.gz", ".seg.nrrd", ".nrrd", ".ome.zarr", ".npy"
    return ".png", ".tif", ".ome.zarr", ".npy"


def _cutout_formats(image: gpucore.io.Image) -> tuple[str, ...]:
    if image.affine is not None:
        return ".nii.gz", ".nrrd", ".tif"
    is_plain = image.pixels.dtype.name in ("bool", "uint8", "uint16") and image.colors.shape[-1] in (1, 3)
    return (".png", ".jpg", ".tif", ".webp") if is_plain and not image.is_stack else (".tif",)


def _overlay_formats(image: gpucore.io.Image) -> tuple[str, ...]:
    return (".tif",) if image.is_stack else (".png", ".tif", ".jpg")


def _coco(title: str, polygons: bool) -> Export:
    write, joint_file = (
        partial(writers.write_coco, polygons=polygons),
        partial(CocoDataSet, polygons, tolerance=TOLERANCE),
    )
    return Export(title, write, "_coco", (".json",), is_annotation=True, joint_file=("coco.json", joint_file))


_IMAGES = ".png", ".tif", ".nii.gz"
_LABELS = ".ome.tif", ".nrrd", ".seg.nrrd", ".zarr", ".ome.zarr", ".npy"

EXPORTS = {
    Kind.CUTOUT: Export(
        "Cut-out",
        writers.write_cutout,
        "_cutout",
        _IMAGES,
        formats=_cutout_formats,
        on_request=(".jpg", ".webp", ".nrrd"),
    ),
    Kind.MASK: Export(
        "Mask", writers.write_mask, "_mask", _IMAGES, formats=_label_formats, on_request=_LABELS
    ),
    Kind.LABELS: Export(
        "Labels", writers.write_labels, "_labels", _IMAGES, formats=_label_formats, on_request=_LABELS
    ),
    Kind.OVERLAY: Export(
        "Overlay",
        writers.write_overlay,
        "_overlay",
        _IMAGES[:2],
        formats=_overlay_formats,
        on_request=(".jpg", ".webp"),
    ),
    Kind.TABLE: Export(
        "Table of Objects", writers.write_table, "_objects", (".csv",), joint_file=("objects.csv", JointTable)
    ),
    Kind.COCO: _coco("COCO", polygons=False),
    Kind.COCO_POLYGONS: _coco("COCO Polygons", polygons=True),
    # These two tools find an image's file by its bare stem.
    Kind.YOLO: Export("YOLO-seg", writers.write_yolo, "", (".txt",), is_annotation=True),
    Kind.LABELME: Export("LabelMe", writers.write_labelme, "", (".json",), is_annotation=True),
    Kind.SURFACES: Export("STL Surfaces", writers.write_surfaces, "_surfaces", (".stl",), needs_volume=True),
}
COCO_KINDS = Kind.COCO, Kind.COCO_POLYGONS
TRAINING_FOLDER = "yolo-dataset"  # A batch's further kind, and the folder that it fills.
POLYGON_KINDS = Kind.COCO_POLYGONS, Kind.YOLO, Kind.LABELME


def checked_tolerance(tolerance: float | None, kinds: Collection[Kind]) -> float:
    if tolerance is None:
        return TOLERANCE
    if not 0 <= tolerance < math.inf:
        raise gpucore.InputError(f"The tolerance is {tolerance}. Give a number of pixels, or 0 for none.")
    if not set(kinds) & set(POLYGON_KINDS):
        raise gpucore.InputError(f"--tolerance is for polygons: {', '.join(POLYGON_KINDS)}.")
    return tolerance


def export(path: Path, kind: Kind, result: Result, options: writers.ExportOptions) -> None:
    """Write `result` to `path`, whose suffix gives the format."""
    is_mesh = kind in (Kind.MASK, Kind.LABELS) and path.suffix.lower() == ".stl"
    chosen = EXPORTS[Kind.SURFACES if is_mesh else kind]
    chosen.check_describes(result.image, result.image_path.name)
    if chosen.is_annotation and path.suffix.lower() not in chosen.suffixes:
        raise gpucore.InputError(f"{path}: the name of a {kind} file must end in {chosen.suffixes[0]}.")
    chosen.write(path, result, options)
