"""How outputs name and recognise other files."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import gpucore

RESTORED_FOLDER = "images"  # where readers of COCO files look too


def relative_path(folder: Path, file: Path) -> str:
    try:
        return Path(os.path.relpath(file, folder)).as_posix()
    except ValueError:  # They are on two Windows drives.
        return file.as_posix()


def public_name(image: Path) -> str:
    """The file's name for exports, with a code in place of its patient's name."""
    return gpucore.io.without_patient(image.name, image)


def way_to_image(folder: Path, image: Path) -> str:
    """For an export in `folder`, which must not tell who a patient is."""
    way = relative_path(folder.resolve(), image.parent.resolve() / image.name)
    return gpucore.io.without_patient(way, image)


def existing_image(file: Path, held: Callable[[], bytes] | None, folder: Path) -> Path:
    """The image that annotations in `folder` name. If `file` is gone, the `held` copy is written."""
    if held is None or file.exists():
        return file
    restored, content = folder / RESTORED_FOLDER / file.name, held()
    if not os.path.lexists(restored):
        with gpucore.io.atomic_write(restored) as copy:
            copy.write(content)
        logging.getLogger("kerf").warning(f"{file} is gone, so the project's copy is written to {restored}.")
    elif restored.read_bytes() != content:
        raise gpucore.InputError(
            f"{file} is gone, and its copy cannot go to {restored}, which is another image. Put it back, or "
            "export to another folder."
        )
    return restored


def digest(path: Path) -> str | None:
    """The SHA-256 of a file, or of all the files of an image. None if there is none that can be read."""
    import hashlib  # Late, for `kerf --help`.

    def of_file(one: Path) -> str:
        with one.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    with suppress(OSError):
        files = gpucore.io.image_files(path)
        if files == [path]:
            return of_file(path)
        if files:
            folder = path if path.is_dir() else path.parent
            parts = [(relative_path(folder, file), of_file(file)) for file in files]
            return hashlib.sha256(ascii(parts).encode()).hexdigest()
    return None
