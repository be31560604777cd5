"""Numbers classes. A class keeps the number that it has in its data set, and new ones come after the rest."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

import gpucore

YOLO_CLASSES = "classes.txt"
_OTHER_LISTS = ("obj.names", "classes.names", "data.yaml", "dataset.yaml", "data.yml")
_LIST_LEVELS = 3  # from labels/train/ up to the data set's own folder


def new_class_order(images: Iterable[Iterable[str]]) -> list[str]:
    """The classes of several images, in the order in which they get numbers if they have none yet.

    That is image by image, so it makes no difference whether they are exported together or one at a time.

    >>> new_class_order([["zebra", "", "cat"], ["zebra", "ant"]])
    ['cat', 'zebra', 'ant']
    """
    return list(dict.fromkeys(name for names in images for name in sorted(set(names)) if name))


def add_yolo_classes(folder: Path, names: Iterable[str], encoding: str | None = None) -> dict[str, int]:
    """Add the new ones of `names` to the folder's classes.txt, in their order. Returns each one's number."""
    with data_set_lock():
        classes, path = _listed_classes(folder, encoding), folder / YOLO_CLASSES
        count, numbers = len(classes), {}
        lines = {line: number for number, line in reversed([*enumerate(classes)])}
        for name in names:
            # As the list will read back. A line break in a name would shift the numbers of all that follow.
            line = " ".join(name.encode(errors="backslashreplace").decode().split()) or "object"
            if line not in lines:
                lines[line] = len(classes)
                classes.append(line)
            numbers[name] = lines[line]
        if len(classes) > count or not path.exists():
            if path.is_symlink():  # It is replaced: nobody named the file that it leads to.
                path.unlink()
            with gpucore.io.atomic_write(path) as file:
                file.write("".join(f"{name}\n" for name in classes).encode(errors="backslashreplace"))
    return numbers


def data_set_lock() -> AbstractContextManager[object]:
    """Held while a file is read, added to and written, so that commands run side by side lose nothing."""
    import hashlib  # These three are late, for `kerf --help`.
    import tempfile

    from filelock import FileLock

    user = hashlib.sha256(os.fsencode(os.path.expanduser("~"))).hexdigest()[:16]  # noqa: PTH111
    return FileLock(Path(tempfile.gettempdir(), f"kerf-data-set-{user}.lock"))


def _listed_classes(folder: Path, encoding: str | None) -> list[str]:
    """Label files that are there already may take their numbers from a list further up."""
    folder = folder.resolve()
    levels = (folder, *folder.parents)[: _LIST_LEVELS if any(folder.glob("*.txt")) else 1]
    lists = (level / name for level in levels for name in (YOLO_CLASSES, *_OTHER_LISTS))
    path = next(filter(Path.is_file, lists), None)
    if path is None:
        return []
    try:  # Once Kerf has added to a list it is UTF-8, whatever the user's other files are.
        names = gpucore.io.read_class_names(path)
    except gpucore.io.EncodingError:
        names = gpucore.io.read_class_names(path, encoding=encoding)
    return [names.get(number) or str(number) for number in range(max(names, default=-1) + 1)]
