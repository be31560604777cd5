"""Names the outputs, so that none is shared, none is an input, and none lies outside the output folder."""

from __future__ import annotations

import hashlib
import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path, PurePosixPath

import gpucore
from kerf.document import is_project, stem_of
from kerf.pipeline import STATE_FOLDER


def summary_names(shard: str) -> tuple[str, str, str]:
    return f"report{shard}.csv", f"report{shard}.html", f"annotations{shard}.json"


def relative_names(images: Sequence[Path], folder: Path) -> list[str]:
    """Each image's path below `folder`. Those outside it start from the folder that holds them all."""
    is_within = cache(lambda *parts: Path(*parts).is_relative_to(folder))
    below = [image.parts[len(folder.parts) :] if is_within(*image.parts[:-1]) else None for image in images]
    outside = [image.parent.parts for image, parts in zip(images, below, strict=True) if parts is None]
    levels = zip(*outside, strict=False)
    shared = max(len(list(takewhile(lambda level: len(set(level)) == 1, levels))), 1)
    return [
        "/".join(parts or image.parts[shared:]) or "_" for image, parts in zip(images, below, strict=True)
    ]


class Pseudonyms:
    """Keeps the patients of a batch's DICOM images out of its names, those of the files round them too."""

    def __init__(self, images: Iterable[Path]) -> None:
        found = {image: _patient_of(image) for image in images}
        self._own = {image: patient for image, patient in found.items() if patient}
        self._all = [*dict.fromkeys(self._own.values())]

    def name(self, way: str, image: Path | None = None) -> str:
        for patient in [self._own[image]] if image in self._own else self._all:
            way = patient.neutral(way)
        return way

    def note(self, text: str, image: Path | None, files: Iterable[Path]) -> str:
        """`text` may name `files`, or a part of their paths."""
        if text and self._all:
            for part in sorted({part for file in files for part in file.parts}, key=len, reverse=True):
                text = text.replace(part, self.name(part, image)) if part in text else text
        return text


def _patient_of(image: Path) -> gpucore.io.Patient | None:
    """A project holds no header, and is named after the image beside it."""
    names = (stem_of(image), f"{stem_of(image)}.dcm") if is_project(image) else ()
    sources = [image.parent / name for name in names] or [image]
    return next(filter(None, map(gpucore.io.patient_of, sources)), None)


def output_stems(names: Sequence[str], endings: Sequence[str], reserved: Iterable[str]) -> list[str]:
    """Each name without its suffix. Where two outputs would meet, with it; failing that, with a code too.

    Names that differ only in case, or in how an accent is stored, meet: some file systems hold them equal.
    """
    paths = [PurePosixPath(name.replace(STATE_FOLDER, STATE_FOLDER[1:])) for name in names]
    folders = {*map(PurePosixPath, {str(path).rpartition("/")[0] for path in paths})}
    taken = {*map(folded, reserved), *(folded(str(one)) for path in folders for one in (path, *path.parents))}
    stems = [*map(_without_suffix, paths)]
    endings = [*endings, "/"]  # Even with no outputs of its own, an image needs a stem for its record.
    for attempt in range(len(names) + 2):
        claims = Counter(folded(stem + ending) for stem in stems for ending in endings)
        contested = taken | {name for name, count in claims.items() if count > 1}
        clashing = [
            i for i, stem in enumerate(stems) if any(folded(stem + end) in contested for end in endings)
        ]
        if not clashing:
            break
        for index in clashing:
            code = hashlib.sha256(ascii((names[index], index, attempt)).encode()).hexdigest()[:8]
            stems[index] = f"{paths[index]}-{code}" if attempt else str(paths[index])
    return stems


def _without_suffix(path: PurePosixPath) -> str:
    stem = stem_of(path)
    return str(path).removesuffix(path.name) + stem if stem.strip(".") else str(path)


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class Guard:
    """Knows the inputs, by path and by identity on the disk, and says where nothing may be written."""

    def __init__(self, output: Path, inputs: Iterable[Path]) -> None:
        self._output = output
        self._real_folder = cache(_real)
        self._stays_inside = cache(lambda folder: Path(self._real_folder(folder)).is_relative_to(output))
        self._inputs: set[object] = set()
        for path in inputs:
            self._inputs |= self._aliases(str(path))

    # Paths are text here, since pathlib would take a third of the time before a batch starts.
    def objection(self, name: str) -> str | None:
        """Why `name`, below the output folder, may not be written."""
        target = os.path.join(self._output, name)  # noqa: PTH118
        if not self._stays_inside(os.path.split(target)[0]):
            return f"{Path(target).parent} is a link that leads out of {self._output}. Remove the link."
        if self._aliases(target) & self._inputs:
            return f"{Path(target)} is an input, and would be overwritten. Choose another output folder."
        return None

    def _aliases(self, path: str) -> set[object]:
        folder, name = os.path.split(path)
        place = self._real_folder(folder), name
        try:
            status = os.stat(path)  # noqa: PTH116
        except (OSError, ValueError):
            return {place}
        return {place, (status.st_dev, status.st_ino or place)}  # Some network drives number no files.


def _real(folder: str) -> str:
    try:
        return os.path.realpath(folder)
    except ValueError:  # No file has such a name, which reading the image will report.
        return folder
