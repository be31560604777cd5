"""How outputs name and recognise other files."""

import os
from contextlib import suppress
from pathlib import Path


def relative_path(folder: Path, file: Path) -> str:
    try:
        return Path(os.path.relpath(file, folder)).as_posix()
    except ValueError:  # They are on two Windows drives.
        return file.as_posix()


def digest(path: Path) -> str | None:
    """The SHA-256 of a file, or None if there is none that can be read."""
    import hashlib  # Late, for `kerf --help`.

    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None
