"""Tells what kind of data set a file or a folder is."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import gpucore
from gpucore.io.annotations.editing import could_be_coco
from kerf.document.dataset import _layout as layout
from kerf.document.dataset._batch_files import KEY, BatchFiles
from kerf.document.dataset._data_set import DataSet
from kerf.document.dataset._files import AnnotationFiles, CocoFiles
from kerf.document.dataset._folder_files import FolderFiles
from kerf.document.dataset._work import IN_FOLDER, WorkFolder, is_work_folder, work_folder_of
from kerf.pipeline import is_batch_output, read_batch_output

_SUFFIXES = (".json", ".json.gz", ".xml", ".yaml", ".yml")
_LEVELS = 4  # from an image's folder up to its data set's
_MOST_JSON_FILES = 20  # that are looked into. A folder with more has one for each image.


def is_data_set_file(path: Path) -> bool:
    """By its name alone: a COCO file, a YOLO description, or one image's LabelMe or VOC file."""
    return path.name.lower().endswith(_SUFFIXES)


def open_data_set(path: Path, home: Path | None, encoding: str | None = None) -> DataSet:
    """The data set that `path` is, or that it is part of. Opening writes nothing.

    Work is kept under `home`, unless the data set has its own work folder. With None, only the annotation
    files are read. `encoding` is that of files that are not UTF-8.
    """
    path = path.absolute()
    if not path.exists():
        raise gpucore.InputError(f"{path}: there is no such file or folder.")
    files = _files_of(path, home, encoding)
    if not files.names:
        raise gpucore.InputError(f"{path} lists no images.")
    work = work_folder_of(files.root, files.key, home)
    if work and isinstance(files, BatchFiles):  # The next run of the batch must find the corrections.
        work = files.root / IN_FOLDER / KEY
    return DataSet(files, WorkFolder(work))


def corrected_images(output: Path) -> set[str]:
    """Of a batch's output folder: the COCO names of the images whose files hold corrections."""
    work = WorkFolder(output / IN_FOLDER / KEY)
    names = [one.file_name for one in read_batch_output(output)] if work.saved or work.unsaved else []
    works = filter(None, map(work.read, filter(work.has, names)))
    return {
        one.image
        for one in works
        if any(
            change.saved != change.start or change.first is not None or change.was_interrupted
            for change in one.changes.values()
        )
    }


def _files_of(path: Path, home: Path | None, encoding: str | None) -> AnnotationFiles:
    is_folder = path.is_dir() and not gpucore.io.is_image_folder(path)
    if is_folder and is_batch_output(path):
        with suppress(gpucore.InputError):  # An earlier release's has only its files to go by.
            return BatchFiles(path, encoding)
    if not is_folder and path.name.lower().endswith((".yaml", ".yml")):
        return _folder(path.parent, list(layout.images_below(path.parent)), home, encoding, is_whole=True)
    if not is_folder and is_data_set_file(path):
        return _of_annotation_file(path, home, encoding)
    folder = path if is_folder else path.parent
    images = list(layout.images_below(folder)) if is_folder else layout.own_images(folder)
    joint = list(_coco_files(folder)) if is_folder else []
    is_whole = is_folder or layout.has_labels_beside(path)
    files = _folder(folder, images, home, encoding, is_whole=is_whole) if images or not joint else None
    if files and not joint:
        return files
    is_annotated = bool(files and files.title)
    if len(joint) == 1 and not is_annotated:
        coco = CocoFiles(joint[0], encoding)
        listed = {name.replace("\\", "/").rpartition("/")[2] for name in coco.names}
        # An export of some of a folder's images must not hide the others.
        if not files or all(image.name in listed for image in images if image.parent == folder):
            return coco
    names = ", ".join(one.relative_to(folder).as_posix() for one in joint)
    if not files or (images[0].parent != folder and not is_annotated):
        raise gpucore.InputError(f"{folder} has several COCO files: {names}. Open one of them.")
    files.notes.append(f"To work on the annotations in {names}, open that file.")
    return files


def _of_annotation_file(path: Path, home: Path | None, encoding: str | None) -> AnnotationFiles:
    if not could_be_coco(path):
        listed = gpucore.io.read_prompts(path, encoding=encoding)
        if listed.images and not any(image.id for image in listed.images):
            folder = listed.images[0].path.parent
            return _folder(folder, layout.own_images(folder), home, encoding, is_whole=False)
    if is_batch_output(path.parent):
        with suppress(gpucore.InputError):
            if any(one.annotations == path.resolve() for one in read_batch_output(path.parent)):
                return BatchFiles(path.parent, encoding)
    return CocoFiles(path, encoding)


def _folder(
    folder: Path, images: list[Path], home: Path | None, encoding: str | None, *, is_whole: bool
) -> FolderFiles:
    """`is_whole` if the user chose the folder or a labelled image, and not just any file in it."""
    if not images:
        raise gpucore.InputError(f"{folder} holds no images.")
    # A folder that was worked on as part of a larger one stays part of it.
    roots = (
        layout.root_of(folder),
        folder,
        *(above for above in folder.parents[:_LEVELS] if _only_has_folders(above, home)),
    )
    root = next((one for one in roots if is_work_folder(work_folder_of(one, "images", home))), roots[0])
    earlier = WorkFolder(work_folder_of(root, "images", home)).settings.annotations
    places = layout.find_places(images, beside=is_whole or earlier == layout.LABEL_IMAGES)
    return FolderFiles(folder, root, images, places, encoding)


def _only_has_folders(folder: Path, home: Path | None) -> bool:
    return is_work_folder(work_folder_of(folder, "images", home)) and not layout.own_images(folder)


def _coco_files(folder: Path) -> Iterator[Path]:
    for place in (folder / name for name in ("", "annotations", "train", "valid", "val", "test")):
        files = islice(
            (file for file in place.glob("*.json") if not file.stem.endswith("_coco")), _MOST_JSON_FILES
        )
        yield from filter(could_be_coco, sorted(files))
