"""Moves a file that Kerf did not write out of an output's way, so that no run loses a person's work."""

import hashlib
import os
from collections.abc import Container
from contextlib import suppress
from itertools import count
from pathlib import Path

from kerf.batch._job import STATE_FOLDER

REPLACED_FOLDER = f"{STATE_FOLDER}/replaced"


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def present_digest(path: Path) -> str | None:
    """None for what is missing, unreadable or no file."""
    with suppress(OSError):
        return digest(path) if path.is_file() else None
    return None


def set_aside(output: Path, name: str, own: Container[str | None]) -> str | None:
    """Move what is at `name` below `output`, unless its digest is one of `own`. Returns a note if it did."""
    target = output / name
    if not os.path.lexists(target) or (target.is_dir() and not target.is_symlink()):
        return None
    if (found := present_digest(target)) and found in own:
        return None
    places = (f"{REPLACED_FOLDER}/{number}/{name}" for number in count(1))
    place = next(place for place in places if _claim(output / place))
    try:
        target.replace(output / place)
    except OSError as error:
        (output / place).unlink()
        if isinstance(error, FileNotFoundError):  # Shards share YOLO's classes, and another was faster.
            return None
        raise
    return f"{name} was edited or is not Kerf's, so it was moved to {place}."


def _claim(place: Path) -> bool:
    """A rename would replace an earlier file, whereas only one process can create it."""
    place.parent.mkdir(parents=True, exist_ok=True)
    try:
        place.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True
