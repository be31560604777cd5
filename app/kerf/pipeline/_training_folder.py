"""A YOLO data set for Ultralytics: data.yaml, and images/ and labels/ with train/ and val/."""

from __future__ import annotations

import os
import shutil
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

import gpucore

_DESCRIPTION = "data.yaml"
_LISTING = ".kerf-export"  # the files of the last export, a line each
_FIRST_LINE = b"# Train with: yolo segment train data=FULL/PATH/TO/data.yaml\n"
_VALIDATION_EVERY = 5
_SPLITS = {"train": "train", "val": "val", "valid": "val", "test": "test"}
_TRAINABLE = (".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")


def is_training_folder(folder: Path) -> bool:
    """Whether `write_training_folder` made it."""
    return os.path.isfile(folder / _LISTING)  # noqa: PTH113 (Path.is_file raises in a folder that is closed)


def write_training_folder(
    folder: Path, images: Iterable[tuple[Path, str, bytes]], class_names: Sequence[str]
) -> Path:
    """Each of `images` is a file, its name in its data set, and its YOLO lines. Returns data.yaml's path.

    A name with a folder such as train/ or val/ keeps that split. Of the others about a fifth go to val/, by
    their names, so an image stays in its split as the data set grows. An earlier export is replaced.
    """
    import yaml

    description = folder / _DESCRIPTION
    _check_is_ours(folder)
    listing = folder / _LISTING
    earlier = set(listing.read_bytes().splitlines()) if listing.exists() else set()
    _write(listing, b"\n".join(earlier))  # Marks the folder as Kerf's, should the export be cut short.
    written: set[Path] = set()
    stems: set[str] = set()
    splits = set()
    for image, name, lines in images:
        if image.resolve().is_relative_to((folder / "images").resolve()):
            raise gpucore.InputError(
                f"{folder} holds the images that are to be exported. Choose another folder."
            )
        split, stem = _place(name)
        while stem.casefold() in stems:  # cat.jpg and cat.png would share a label file.
            stem += image.suffix.replace(".", "_") or "_"
        stems.add(stem.casefold())
        splits.add(split)
        written.add(_copy(image, folder / "images" / split / stem))
        written.add(_write(folder / "labels" / split / f"{stem}.txt", lines))
    if not splits:
        raise gpucore.InputError("No image has annotations yet, so there is nothing to train on.")
    for stale in {*folder.glob("images/*/*"), *folder.glob("labels/*/*")} - written:
        if _listed(stale) in earlier:
            stale.unlink()
    _write(listing, b"\n".join(sorted(map(_listed, written))))
    # Training needs both. Without `path`, Ultralytics starts from this file's folder, wherever that is moved.
    stand_in = min(splits, key=["train", "val", "test"].index)
    places = {split: f"images/{split if split in splits else stand_in}" for split in ("train", "val")}
    places |= {"test": "images/test"} if "test" in splits else {}
    content = {**places, "names": dict(enumerate(class_names or ["object"]))}
    return _write(
        description, _FIRST_LINE + yaml.safe_dump(content, sort_keys=False, allow_unicode=True).encode()
    )


def _listed(path: Path) -> bytes:
    return os.fsencode("/".join(path.parts[-3:]))


def _check_is_ours(folder: Path) -> None:
    if (folder / _LISTING).exists():
        return
    for name in (_DESCRIPTION, "images", "labels"):
        if (folder / name).exists():
            raise gpucore.InputError(
                f"{folder} has {name} already, which Kerf did not write. Choose an empty folder."
            )


def _place(name: str) -> tuple[str, str]:
    """Its split, and a stem that holds its subfolders."""
    path = PurePosixPath(name.replace("\\", "/"))
    folders = [part for part in path.parts[:-1] if part not in ("/", "..", "images")]
    stated = next((part for part in folders if part.lower().rstrip("0123456789") in _SPLITS), None)
    stem = "_".join([*(part.strip(".:") for part in folders if part != stated), path.stem])
    if stated:
        return _SPLITS[stated.lower().rstrip("0123456789")], stem
    return "train" if zlib.crc32(ascii(stem).encode()) % _VALIDATION_EVERY else "val", stem


def _copy(image: Path, stem: Path) -> Path:
    """A copy and not a link, since Ultralytics rewrites the JPEG files that it takes for damaged."""
    is_trainable = image.suffix.lower() in _TRAINABLE
    target = stem.with_name(stem.name + (image.suffix if is_trainable else ".png"))
    if is_trainable:
        with image.open("rb") as original, gpucore.io.atomic_write(target) as file:
            shutil.copyfileobj(original, file)
    else:
        import numpy as np

        picture = gpucore.read_image(image)
        gpucore.io.write_image(target, gpucore.io.overlay(picture, np.zeros(picture.shape, np.uint8)))
    return target


def _write(path: Path, content: bytes) -> Path:
    with gpucore.io.atomic_write(path) as file:
        file.write(content)
    return path
