"""Remembers which regions are finished, so that a run that was killed can go on."""

from pathlib import Path

import msgspec

from gpucore.pixels import Region


class Heading(msgspec.Struct):
    """`job` is a digest of the prompts, the settings and Kerf's version."""

    version: int
    job: str


class Entry(msgspec.Struct):
    """A finished task, by its place in the plan.

    `digest` is of what was read in `window`. `areas` has the pixels of each of its own objects, and `cut_off`
    the clicked ones that reach the window's edge.
    """

    task: int
    window: Region
    digest: str
    areas: dict[int, int]
    cut_off: list[int]
    backend: str


def read_journal(path: Path, job: str) -> list[Entry] | None:
    """None unless it is this job's. A line that a kill has cut short is left out, and its task done again."""
    first, *lines = (path.read_bytes() if path.is_file() else b"").split(b"\n")
    if first != _heading(job):
        return None
    entries = []
    for line in lines:
        try:
            entries.append(msgspec.json.decode(line, type=Entry))
        except msgspec.DecodeError:
            continue
    return entries


def start_journal(path: Path, job: str) -> None:
    path.write_bytes(_heading(job))


def add_entry(path: Path, entry: Entry) -> None:
    """The line break comes first, to end a line that was cut short."""
    with path.open("ab") as file:
        file.write(b"\n" + msgspec.json.encode(entry))


def _heading(job: str) -> bytes:
    return msgspec.json.encode(Heading(1, job))
