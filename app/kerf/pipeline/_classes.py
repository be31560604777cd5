"""Numbers classes. A class keeps the number that it has in its data set, and new ones come after the rest."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from itertools import islice
from pathlib import Path

import gpucore
from kerf.pipeline._batch_output import STATE_FOLDER

YOLO_CLASSES = "classes.txt"
_OTHER_LISTS = ("obj.names", "classes.names", "data.yaml", "dataset.yaml", "data.yml")
_LIST_LEVELS = 3  # from labels/train/ up to the data set's own folder
_SAMPLED_FILES = 200


def new_class_order(images: Iterable[Iterable[str]]) -> list[str]:
    """The classes of several images, in the order in which they get numbers if they have none yet.

    That is image by image, so it makes no difference whether they are exported together or one at a time.

    >>> new_class_order([["zebra", "", "cat"], ["zebra", "ant"]])
    ['cat', 'zebra', 'ant']
    """
    return list(dict.fromkeys(name for names in images for name in sorted(set(names)) if name))


def add_yolo_classes(
    folder: Path, names: Iterable[str], encoding: str | None = None, *, replacing: Path | None = None
) -> dict[str, int]:
    """Add the new ones of `names` to the folder's classes.txt, in their order. Returns each one's number.

    `replacing` is a label file that is about to be written again, so that its numbers need not be kept.
    """
    # As the list will read back. A line break in a name would shift the numbers of all that follow.
    spelled = {
        name: gpucore.io.class_name(" ".join(name.encode(errors="backslashreplace").decode().split()))
        or "object"
        for name in names
    }
    with data_set_lock():
        path, copy = folder / YOLO_CLASSES, folder / STATE_FOLDER / YOLO_CLASSES
        own = _read(_first_list([folder]), encoding)
        # A batch keeps a copy, in case the list is deleted or cut short.
        classes = kept if (kept := _read(copy, None))[: len(own)] == own else own
        classes = classes or _classes_of_label_files(folder, [*spelled.values()], encoding, replacing)
        known = {*classes}
        classes = [*classes, *dict.fromkeys(line for line in spelled.values() if line not in known)]
        if classes != own or not path.exists():
            _write(path, classes)
        if classes != kept and copy.parent.is_dir():
            _write(copy, classes)
    numbers = {line: number for number, line in reversed([*enumerate(classes)])}
    return {name: numbers[line] for name, line in spelled.items()}


def data_set_lock() -> AbstractContextManager[object]:
    """Held while a file is read, added to and written, so that commands run side by side lose nothing."""
    import hashlib  # These three are late, for `kerf --help`.
    import tempfile

    from filelock import FileLock

    user = hashlib.sha256(os.fsencode(os.path.expanduser("~"))).hexdigest()[:16]  # noqa: PTH111
    return FileLock(Path(tempfile.gettempdir(), f"kerf-data-set-{user}.lock"))


def _classes_of_label_files(
    folder: Path, names: list[str], encoding: str | None, replacing: Path | None
) -> list[str]:
    """Label files that are there already have their numbers from a list further up, or numbers for names."""
    from gpucore.io.annotations.editing import has_yolo_lines  # Late, for `kerf --help`.

    files = list(islice(folder.glob("*.[tT][xX][tT]"), _SAMPLED_FILES))
    if files and (listed := _first_list(folder.resolve().parents[: _LIST_LEVELS - 1])):
        return _read(listed, encoding)
    if not (other := next((file for file in files if file != replacing and has_yolo_lines(file)), None)):
        return []
    if not all(name.isdecimal() and len(name) < 6 for name in names):
        raise gpucore.InputError(
            f"{other} numbers its classes, and no {YOLO_CLASSES} names them, so new numbers could mean other "
            f"classes. Put {YOLO_CLASSES} back, with a name on each line, or choose another folder."
        )
    return [*map(str, range(max(map(int, names), default=-1) + 1))]


def _first_list(folders: Iterable[Path]) -> Path | None:
    from gpucore.io.annotations.editing import first_file  # Late, for `kerf --help`.

    return first_file(folders, (YOLO_CLASSES, *_OTHER_LISTS))


def _write(path: Path, classes: list[str]) -> None:
    if path.is_symlink():  # It is replaced: nobody named the file that it leads to.
        path.unlink()
    with gpucore.io.atomic_write(path) as file:
        file.write("".join(f"{name}\n" for name in classes).encode(errors="backslashreplace"))


def _read(path: Path | None, encoding: str | None) -> list[str]:
    if path is None or not path.is_file():
        return []
    try:  # Once Kerf has added to a list it is UTF-8, whatever the user's other files are.
        names = gpucore.io.read_class_names(path)
    except gpucore.io.EncodingError:
        names = gpucore.io.read_class_names(path, encoding=encoding)
    return [names.get(number) or str(number) for number in range(max(names, default=-1) + 1)]
