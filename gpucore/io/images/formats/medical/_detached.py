"""The data files that a detached NRRD or MetaImage header names."""

import re
from pathlib import Path

from gpucore.runtime import InputError

_NUMBERED = re.compile(r"(\S*%0?\d?d\S*)\s+(-?\d+)\s+(-?\d+)\s+(-?[1-9]\d*)(\s+\d)?")
_MOST_FILES = 100_000


def named_files(header: Path, stated: str, following: list[str]) -> list[Path]:
    """`stated` is a name; or a pattern, with its first, last and step; or LIST, of the `following` lines."""
    names = [stated]
    if stated.split()[0] == "LIST":
        names = [line.strip() for line in following if line.strip()]
    elif match := _NUMBERED.fullmatch(stated):
        first, last, step = map(int, match.groups()[1:4])
        numbers = range(first, last + (1 if step > 0 else -1), step)[:_MOST_FILES]
        names = [re.sub(r"%(0?\d?d)", lambda form: format(n, form[1]), match[1]) for n in numbers]  # noqa: B023
    if not names:
        raise InputError("it is a header, and names no file of data.")
    return [header.parent / name for name in names]


def existing(files: list[Path]) -> list[Path]:
    for file in files:
        if not file.is_file():
            raise InputError(f"it is a header, and its data file {file.name} is missing. Keep them together.")
    return files
