"""A batch's output folder as a data set. Corrections go into the files that the batch wrote."""

from collections.abc import Mapping
from pathlib import Path

from gpucore.io.annotations.editing import CocoFile, Frame, ImageAnnotations, LabelStyle, could_be_coco
from kerf.document._source import stem_of
from kerf.document.dataset._changes import Storage
from kerf.document.dataset._files import CocoFiles, Revisions
from kerf.document.dataset._folder_files import PerImageFiles
from kerf.document.dataset._layout import LABEL_IMAGES, LABELME, YOLO
from kerf.pipeline import new_class_order, read_batch_output

KEY = "batch"


class BatchFiles(PerImageFiles):
    def __init__(self, folder: Path, encoding: str | None) -> None:
        results = {one.file_name: one for one in read_batch_output(folder)}
        super().__init__(folder, folder.resolve(), KEY, None, list(results), encoding)
        self.results = results
        shared = {one.annotations for one in results.values() if one.annotations}
        # Shards leave a file each, until a last run joins them.
        joint = (path for path in shared if path.parent == self.root and path.name.startswith("annotations"))
        self._joint = {path: CocoFiles(path, None) for path in joint if could_be_coco(path)}
        first = self.names[0]
        self.title = "COCO" if self._coco_of(first) else self.file_of(first)[0]
        if coco := self._coco_of(first):
            self.classes = coco.classes
        elif self.title == YOLO:
            self.classes = dict(self.yolo_classes(self.file_of(first)[1].parent).names)
        by_name = (results[name].objects for name in sorted(results))
        self.class_names = new_class_order([one.name for one in objects] for objects in by_name)

    def image_path(self, name: str) -> Path:
        return self.results[name].image

    def file_of(self, name: str) -> tuple[str, Path]:
        result = self.results[name]
        if result.annotations:
            return YOLO if result.annotations.suffix == ".txt" else LABELME, result.annotations
        assert result.labels is not None
        return LABEL_IMAGES, result.labels

    def style(self, name: str) -> LabelStyle:
        """As the batch does, it keeps a mask black and white only while that has one object."""
        return LabelStyle(is_lone_object_white=not stem_of(self.file_of(name)[1]).endswith("_labels"))

    def storage(self, name: str) -> Storage:
        return "outlines" if self.results[name].annotations else "objects"

    def coco(self) -> CocoFile | None:
        coco, *others = {self._coco_of(name) for name in self.names}
        return coco.coco() if coco and not others else None

    def annotations(self, name: str, frame: Frame) -> ImageAnnotations:
        coco = self._coco_of(name)
        return coco.annotations(name, frame) if coco else super().annotations(name, frame)

    def groups(self, names: list[str]) -> list[list[str]]:
        groups: dict[Path, list[str]] = {}
        for name in names:
            groups.setdefault(self.file_of(name)[1], []).append(name)
        return list(groups.values())

    def write(self, revisions: Revisions, numbers: Mapping[str, int]) -> None:
        coco = self._coco_of(next(iter(revisions)))
        (coco.write if coco else super().write)(revisions, numbers)

    def _coco_of(self, name: str) -> CocoFiles | None:
        return self._joint.get(self.file_of(name)[1])
