"""Writes one image's objects to one file: a function for each kind of export.

`kerf --help` imports this, so NumPy and the modules that need it are imported late.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import gpucore
from kerf.pipeline._classes import YOLO_CLASSES, add_yolo_classes, new_class_order
from kerf.pipeline._files import existing_image, way_to_image
from kerf.pipeline._joint_files import TOLERANCE, CocoDataSet
from kerf.pipeline.cutouts._options import CutoutOptions

if TYPE_CHECKING:
    from kerf.pipeline._result import Result


@dataclass(frozen=True)
class ExportOptions:
    """
    Attributes:
        soft_edges: Whether a cut-out is matted. `progress` is told how far that is.
        encoding: That of a list of classes which is there already, if it is not UTF-8.
        yolo_classes: Each class's number, if the caller has added them to the list.
        folder: Where the file will end up, if it is written elsewhere first.
        cutout: A cut-out's edge width, crop and background.
        tolerance: How many pixels a traced polygon may be off. With 0 it holds exactly the object's pixels.
        backend, call: Where a cut-out is matted, as for `cutout`.
    """

    soft_edges: bool = True
    progress: Callable[[gpucore.Progress], object] | None = None
    encoding: str | None = None
    yolo_classes: Mapping[str, int] | None = None
    folder: Path | None = None
    cutout: CutoutOptions = field(default_factory=CutoutOptions)
    tolerance: float = TOLERANCE
    backend: gpucore.BackendName = "cpu"
    call: Callable[..., gpucore.Matte] = operator.call


def write_mask(path: Path, result: Result, options: ExportOptions) -> None:
    """A lone object is black and white. With more, it is the same as labels."""
    if result.has_one_object and not (result.are_regions or _has_names(path)):
        result = replace(result, labels=result.labels != 0)
    write_labels(path, result, options)


def write_labels(path: Path, result: Result, options: ExportOptions) -> None:
    labels = result.labels - 1 if result.are_regions else result.labels
    if _has_names(path) and not result.are_regions:
        gpucore.io.write_labels(path, labels, like=result.image, names=result.names, colors=result.palette())
    else:
        gpucore.io.write_labels(path, labels, like=result.image)


def _has_names(path: Path) -> bool:
    return path.name.lower().endswith(".seg.nrrd")


def write_surfaces(path: Path, result: Result, options: ExportOptions) -> None:
    gpucore.io.write_surfaces(path, result.visible_labels, like=result.image)


def write_cutout(path: Path, result: Result, options: ExportOptions) -> None:
    from kerf.pipeline.cutouts._cutout import cutout
    from kerf.pipeline.cutouts._framing import framed

    # The formats of scans have no transparency, so there the background is just 0.
    suffix, finish = gpucore.io.image_suffix(path), options.cutout
    is_scan, is_jpeg = suffix in (".nii", ".nii.gz", ".nrrd"), suffix in (".jpg", ".jpeg")
    if is_jpeg and finish.background_color is None:
        finish = replace(finish, background_color="white")
    picture = cutout(
        result.image,
        result.visible_labels,
        soft=options.soft_edges and not is_scan,
        foreground=result.foreground,
        background=result.background,
        edge=replace(result.edge, width=finish.edge_width or result.edge.width),
        backend=options.backend,
        call=options.call,
        progress=options.progress,
    )
    picture = framed(picture, finish)
    if is_scan:
        picture = replace(picture, pixels=picture.colors, has_alpha=False)
    if is_jpeg and picture.pixels.dtype == "uint16":  # as from a phone's HEIC, or a developed raw photo
        picture = replace(picture, pixels=(picture.pixels >> 8).astype("uint8"))
    gpucore.io.write_image(path, picture)


def write_overlay(path: Path, result: Result, options: ExportOptions) -> None:
    gpucore.io.write_image(path, result.overlay())


def write_table(path: Path, result: Result, options: ExportOptions) -> None:
    result.table().write(path)


def write_coco(path: Path, result: Result, options: ExportOptions, *, polygons: bool) -> None:
    data_set = CocoDataSet(polygons, options.tolerance)
    data_set.add(result)
    data_set.write(path)


def write_yolo(path: Path, result: Result, options: ExportOptions) -> None:
    if path.name.casefold() == YOLO_CLASSES:
        raise gpucore.InputError(f"{path} is where YOLO's class names go. Choose another name.")
    result.image_file()  # The file is not named, but the polygons must fit it.
    numbers = options.yolo_classes
    if numbers is None:
        numbers = add_yolo_classes(
            path.parent, new_class_order([result.names]), options.encoding, replacing=path
        )
    classes = [numbers[name] if name else 0 for name in result.names]
    gpucore.io.write_yolo(path, result.labels, classes, tolerance=options.tolerance, drawn=result.drawn)


def write_labelme(path: Path, result: Result, options: ExportOptions) -> None:
    folder = options.folder or path.parent
    image = existing_image(result.image_file(), result.held_image, folder)
    to_image = way_to_image(folder, image)
    gpucore.io.write_labelme(
        path, result.labels, result.names, to_image, tolerance=options.tolerance, drawn=result.drawn
    )
