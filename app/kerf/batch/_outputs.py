"""Each kind of output, from an image's objects."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gpucore
from kerf.batch._find import Found
from kerf.batch._job import ENDINGS, Job, Recipe
from kerf.batch.store._fingerprint import route
from kerf.batch.store._folder import OutputFolder
from kerf.results.export import export
from kerf.results.kinds import LABEL_IMAGES, Kind
from kerf.results.objects import object_table

_THUMBNAIL_SIDE = 400  # at most, and over half that: the sheet then shrinks it, which smooths it
_FOR_TABLES: gpucore.BackendName = "cpu"  # The sums cost less than sending the image to the GPU server.


@dataclass(frozen=True)
class Outputs:
    job: Job
    recipe: Recipe
    folder: OutputFolder
    found: Found

    @property
    def image_path(self) -> Path:
        path, name = self.job.image.path, self.found.image_name
        return path.with_name(name) if name else path

    def ending(self, kind: Kind) -> str:
        image, endings = self.found.image, ENDINGS[kind]
        if endings.nifti and image.affine is not None:
            return endings.nifti
        is_plain = image.pixels.dtype.name in ("bool", "uint8", "uint16") and image.colors.shape[-1] in (1, 3)
        fits_png = not image.is_stack and (is_plain or kind != Kind.CUTOUT)
        return endings.tiff if endings.tiff and not fits_png else endings.usual

    def write(self, kind: Kind, path: Path) -> None:
        labels = self.found.labels
        match kind:
            case Kind.MASK | Kind.LABELS | Kind.TABLE if self.recipe.superpixels:
                self._write_regions(kind, path)
            case Kind.MASK | Kind.LABELS:
                self._export(kind, path, labels)
            case Kind.CUTOUT | Kind.OVERLAY:
                self._export(kind, path, self._shown(labels))
            case Kind.TABLE:
                object_table(self.found.image, labels, self.found.names, backend=_FOR_TABLES).write(path)
            case Kind.YOLO:
                gpucore.io.write_yolo(path, labels, [yolo for _, yolo in self._classes()])
            case Kind.LABELME:
                to_image = route((self.folder.path / self.job.stem).parent, self.image_path)
                gpucore.io.write_labelme(path, labels, self.found.names, to_image)

    def coco(self) -> list[dict[str, Any]]:
        if not self.recipe.has_coco:
            return []
        classes = [coco for coco, _ in self._classes()]
        polygons = Kind.COCO_POLYGONS in self.recipe.kinds
        return gpucore.io.coco_objects(self.found.labels, classes, polygons=polygons)

    def thumbnail(self) -> gpucore.io.Image:
        """Of a stack, the slice in which the objects are largest; of equals, that nearest the middle."""
        image, labels = self.found.image, self.found.labels
        step = slice(None, None, -(-max(labels.shape[-2:]) // _THUMBNAIL_SIDE))
        chosen: tuple[int | slice, ...] = (step, step)
        if image.is_stack:
            areas = np.count_nonzero(labels[:, step, step], axis=(1, 2))
            fullest = np.flatnonzero(areas == areas.max())
            chosen = (int(fullest[len(fullest) // 2]), step, step)
        flat_axes = image.axes[labels.ndim - 2 :]
        small = replace(image, pixels=image.pixels[chosen], axes=flat_axes, icc_profile=None)
        return gpucore.io.overlay(small, self._shown(labels[chosen]), self._colors)

    def _export(self, kind: Kind, path: Path, labels: NDArray[Any]) -> None:
        image, names, soft = self.found.image, self.found.names, not self.recipe.hard_edges
        export(
            path,
            kind,
            image,
            labels,
            names,
            image_path=self.image_path,
            marked=self.found.marked,
            colors=self._colors,
            soft=soft,
        )

    def _write_regions(self, kind: Kind, path: Path) -> None:
        """Numbered from 0, as `kerf superpixels` writes them."""
        image, regions = self.found.image, self.found.labels - 1
        if kind in LABEL_IMAGES:
            gpucore.io.write_labels(path, regions, like=image)
        else:
            object_table(image, regions, include_zero=True, backend=_FOR_TABLES).write(path)

    @property
    def _colors(self) -> NDArray[Any] | None:
        return self.found.document.metadata.colors if self.found.document else None

    def _shown(self, labels: NDArray[Any]) -> NDArray[Any]:
        """Pictures leave out the objects that a project hides."""
        return self.found.document.metadata.visible_only(labels) if self.found.document else labels

    def _classes(self) -> list[tuple[int, int]]:
        """A deleted object has no name, and no pixels for a class to describe."""
        return [self.job.classes[name] if name else (0, 0) for name in self.found.names]
