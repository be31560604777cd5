"""Where a folder's images and their annotation files are."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gpucore.io.annotations.editing import first_file, is_foreign
from kerf.document._folder import listed_images
from kerf.document._source import stem_of
from kerf.pipeline import is_batch_output

LABELME, VOC, YOLO, LABEL_IMAGES = "LabelMe", "Pascal VOC", "YOLO", "Label images"
VOC_MASKS, VOC_CLASSES = "SegmentationObject", "SegmentationClass"
DESCRIPTIONS = ("data.yaml", "dataset.yaml", "data.yml")

_TEXT_FORMATS = {
    ".json": LABELME,
    ".xml": VOC,
    ".txt": YOLO,
}  # Of several for one image, the earliest counts.
_LABEL_SUFFIXES = (".png", ".tif", ".tiff", ".ome.tif", ".npy", ".nii", ".nii.gz", ".nrrd", ".seg.nrrd")
_LABEL_ENDINGS = ("_labels", "_label", "_masks", "_mask", "_seg", "_gt")
_IMAGE_FOLDERS = ("images", "jpegimages", "imagestr", "image", "imgs", "img")
_ANNOTATION_FOLDERS = (
    *("labels", "Annotations", "annotations", "labelsTr", "masks", "mask", "truth", "gt"),
    *(VOC_MASKS, VOC_CLASSES),
)
_DEPTH = 3  # as of train/images/monday
_SAMPLED_FILES = 5


class Place(NamedTuple):
    """An image's annotations are in its stem and `ending`: beside it, or in the data set's `folder`."""

    title: str
    folder: str | None
    ending: str

    def of(self, image_folder: Path, stem: str) -> Path:
        return mirror(image_folder, self.folder) / (stem + self.ending)


def mirror(image_folder: Path, name: str | None) -> Path:
    """images/train has labels/train, and any other folder has labels/ inside it."""
    if name is None:
        return image_folder
    top = top_of_images(image_folder)
    return top.with_name(name) / image_folder.relative_to(top) if top else image_folder / name


def top_of_images(folder: Path) -> Path | None:
    return next(
        (one for one in (folder, *folder.parents)[:_DEPTH] if one.name.lower() in _IMAGE_FOLDERS), None
    )


def root_of(folder: Path) -> Path:
    """The data set's own folder, which is the same for all the folders in it."""
    top = top_of_images(folder)
    if top and any(os.path.isdir(top.with_name(name)) for name in _ANNOTATION_FOLDERS):  # noqa: PTH112
        folder = top.parent
    is_split = (folder / "images").is_dir() and not is_described(folder)  # as in train/images/
    return folder.parent if is_split and is_described(folder.parent) else folder


def is_described(folder: Path) -> bool:
    return first_file([folder], DESCRIPTIONS) is not None


def own_images(folder: Path) -> list[Path]:
    """Without the label images beside them."""
    listed = listed_images(folder)
    if not any(f"{ending}." in image.name for image in listed for ending in _LABEL_ENDINGS):
        return listed  # Stems take a second for 100,000 images.
    images = {image: stem_of(image) for image in listed}
    stems = set(images.values())
    return [
        image
        for image, stem in images.items()
        if not (stem.endswith(_LABEL_ENDINGS) and stem.rpartition("_")[0] in stems)
    ]


def has_labels_beside(image: Path) -> bool:
    stem = stem_of(image)
    names = (name for name in _names(image.parent, are_folders=False) if name.startswith(stem))
    return any(place.title == LABEL_IMAGES for name in names if (place := _place(name, {stem}, None)))


def images_below(folder: Path, depth: int = _DEPTH) -> Iterator[Path]:
    """Its own images. Subfolders count if it has none, or if it has images/ and their annotations."""
    subfolders = [folder / name for name in _names(folder, are_folders=True)] if depth else []
    tops = [one for one in subfolders if one.name.lower() in _IMAGE_FOLDERS]
    is_annotated = any(one.name in _ANNOTATION_FOLDERS for one in subfolders)
    own = [] if tops and is_annotated else own_images(folder)
    yield from own
    for one in [] if own else tops or subfolders:
        if one.name not in _ANNOTATION_FOLDERS and not is_batch_output(one):
            yield from images_below(one, depth - 1)


def find_places(images: list[Path], *, beside: bool) -> Counter[Place]:
    """How many images have annotations in each place. Label images count `beside` theirs only if told."""
    stems_in = defaultdict(set)
    for image in images:
        stems_in[image.parent].add(stem_of(image))
    found: dict[Place, list[Path]] = defaultdict(list)
    counts: Counter[Place] = Counter()
    for image_folder, stems in stems_in.items():
        for name in (None, *_ANNOTATION_FOLDERS):
            folder = mirror(image_folder, name)
            for file in _names(folder, are_folders=False):
                if (place := _place(file, stems, name)) and (beside or name or place.title != LABEL_IMAGES):
                    counts[place] += 1
                    found[place] += [folder / file] if counts[place] <= _SAMPLED_FILES else []
    for place, files in found.items():
        if place.title != LABEL_IMAGES and all(map(is_foreign, files)):
            del counts[place]
    return counts


def rank(place: Place) -> int:
    return [*_TEXT_FORMATS.values(), LABEL_IMAGES].index(place.title)


def _place(file: str, stems: set[str], folder: str | None) -> Place | None:
    stem, dot, suffix = file.rpartition(".")
    if title := _TEXT_FORMATS.get(dot + suffix.lower()):
        return Place(title, folder, dot + suffix) if stem in stems else None
    if file.lower().endswith(_LABEL_SUFFIXES):
        for ending in _label_endings(folder is not None):
            if file.lower().endswith(ending) and file[: -len(ending)] in stems:
                return Place(LABEL_IMAGES, folder, file[-len(ending) :])
    return None


@cache
def _label_endings(may_be_bare: bool) -> list[str]:
    return [
        ending + suffix for ending in (*[""] * may_be_bare, *_LABEL_ENDINGS) for suffix in _LABEL_SUFFIXES
    ]


def _names(folder: Path, *, are_folders: bool) -> list[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        return sorted(one.name for one in entries if one.name[0] != "." and one.is_dir() == are_folders)
    return []
