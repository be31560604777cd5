"""How outputs name and recognise other files."""

import os
from contextlib import suppress
from pathlib import Path

import gpucore


def relative_path(folder: Path, file: Path) -> str:
    try:
        return Path(os.path.relpath(file, folder)).as_posix()
    except ValueError:  # They are on two Windows drives.
        return file.as_posix()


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
