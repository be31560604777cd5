"""How files enter and leave the output folder.

Each file is drafted apart and then renamed into place, and an image's record is written after its outputs.
So whatever stops a run, an image either has a record that matches its outputs or is done again. A file that
may hold someone's work is never overwritten: it is moved to `REPLACED_FOLDER`.
"""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from pathlib import Path

from msgspec.structs import replace

import gpucore
from kerf.batch._job import Job, Row
from kerf.batch.store._lock import LOCK_FOLDER, locked
from kerf.batch.store._record import Record, read_record, text_digest
from kerf.pipeline import STATE_FOLDER, digest, relative_path

REPLACED_FOLDER = f"{STATE_FOLDER}/replaced"
_SUMMARY_DIGESTS = f"{STATE_FOLDER}/summaries"
_way_to_folder = lru_cache(relative_path)  # Most images share their folder.

_empty_drafts: list[Path] = []  # Making and removing a folder costs a twentieth of a small image's time.


@dataclass(frozen=True)
class OutputFolder:
    """`source` is the run's list or folder, as a path from here. `shard` ends the names of its summaries."""

    path: Path
    source: str
    shard: str

    @property
    def state_folders(self) -> tuple[str, ...]:
        return f"{STATE_FOLDER}/unfinished{self.shard}", LOCK_FOLDER, REPLACED_FOLDER, _SUMMARY_DIGESTS

    @contextmanager
    def opened(self, batch: object) -> Iterator[None]:
        """Locks the folder, and clears away what a killed run left. Shards of one split share `batch`."""
        unfinished = self.path / self.state_folders[0]
        with locked(self.path, text_digest(batch)[:16], self.shard):
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir(exist_ok=True)
            try:
                yield
            finally:
                shutil.rmtree(unfinished, ignore_errors=True)

    @contextmanager
    def drafting(self) -> Iterator[Path]:
        """A private folder, on the same disk, in which to write files for `publish`."""
        unfinished, folder = self.path / self.state_folders[0], None
        with suppress(IndexError):
            folder = _empty_drafts.pop()
        if not (folder and folder.parent == unfinished and folder.is_dir()):
            folder = Path(tempfile.mkdtemp(dir=unfinished))
        try:
            yield folder
        finally:
            with suppress(OSError):
                if any(folder.iterdir()):
                    shutil.rmtree(folder)
                else:
                    _empty_drafts.append(folder)

    def publish(self, draft: Path, name: str) -> None:
        """A rename is atomic, and it replaces a link where writing would follow it."""
        target = self.path / name
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            if target.suffix == ".zarr" and target.is_dir():  # Kerf's own store goes with the drafts.
                gpucore.io.replace_file(target, draft.with_name(f"{draft.name}.old"))
            gpucore.io.replace_file(draft, target)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(target)) from None

    def make_way(self, name: str, own: Container[str | None]) -> list[str]:
        """Set aside the file at `name` unless its digest is one of `own`. Returns a note if it did."""
        if (found := digest(self.path / name)) and found in own:
            return []
        return self.set_aside(name, "was edited or is not Kerf's")

    def set_aside(self, name: str, reason: str) -> list[str]:
        """Returns a note, if there was a file at `name` to move."""
        target = self.path / name
        holds_others = target.is_dir() and not target.is_symlink() and target.suffix != ".zarr"
        if holds_others or not os.path.lexists(target):
            return []
        places = (f"{REPLACED_FOLDER}/{number}/{name}" for number in count(1))
        place = next(place for place in places if not os.path.lexists(self.path / place))
        self.publish(target, place)
        return [f"{name} {reason}, so it was moved to {place}."]

    def summary_digests(self, name: str) -> list[str]:
        """What Kerf may have left under `name`, which is a file that describes a whole run."""
        with suppress(OSError, ValueError):
            return (self.path / _SUMMARY_DIGESTS / f"{name}.sha256").read_text("ascii").split()
        return []

    def publish_summary(self, draft: Path, name: str) -> None:
        """Both digests are on record during the rename, so that after a kill either file counts as Kerf's."""

        def note(*digests: str | None) -> None:
            listing = draft.with_name("digests")
            listing.write_text("".join(f"{one}\n" for one in digests if one), "ascii")
            self.publish(listing, f"{_SUMMARY_DIGESTS}/{name}.sha256")

        note(new := digest(draft), digest(self.path / name))
        self.publish(draft, name)
        note(new)

    def read_record(self, job: Job) -> Record | None:
        return read_record(self.path / state_name(job, ".json"))

    def write_record(self, job: Job, record: Record, drafts: Path) -> None:
        # Not flushed to the disk: a record that a power cut damages only has its image done again.
        (drafts / "record").write_bytes(record.encode())
        self.publish(drafts / "record", state_name(job, ".json"))

    def way_to(self, image: Path) -> str:
        return gpucore.io.without_patient(f"{_way_to_folder(self.path, image.parent)}/{image.name}", image)

    def update_paths(self, job: Job, record: Record, coco: str | None) -> None:
        """An image that has moved, or joins another COCO file, is not done again. The window must know."""
        if old := record.review:
            way = self.way_to(job.image.path)
            if (new := replace(old, image=way, annotations=coco or old.annotations)) != old:
                with self.drafting() as drafts:
                    self.write_record(job, replace(record, review=new), drafts)

    def withdraw(self, job: Job, record: Record, names: Iterable[str], reason: str) -> list[str]:
        """Set aside the outputs `names`. The record then keeps only what drops the image from a data set."""
        (self.path / state_name(job, ".jpg")).unlink(missing_ok=True)
        notes = [note for name in names for note in self.set_aside(name, reason)]
        with self.drafting() as drafts:
            emptied = Record("", {}, {}, Row(job.name, "failed"), record.file_name, [], source=record.source)
            self.write_record(job, emptied, drafts)
        return notes


def state_name(job: Job, suffix: str) -> str:
    """The name of an image's record or thumbnail."""
    return f"{STATE_FOLDER}/{text_digest(job.stem)[:32]}{suffix}"
