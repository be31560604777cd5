"""What a batch remembers between runs, and how files enter its folder. docs/batch.md has the format.

There is a record for each image, written after its outputs. So workers and shards share no file and need no
lock, and whatever stops a run, an image either has a record that matches its outputs or is done again.
"""

from __future__ import annotations

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import gpucore
from kerf import DISTRIBUTION
from kerf.batch._job import STATE_FOLDER, Job, Recipe, Row
from kerf.batch.store._fingerprint import fingerprint
from kerf.batch.store._replaced import digest, present_digest

SUMMARY_DIGESTS = f"{STATE_FOLDER}/summaries"
FORMAT = "kerf-batch"
VERSION = 1


@dataclass(frozen=True)
class Record:
    """`fingerprint` stands for the inputs, and `outputs` holds the SHA-256 of each file made from them.

    `earlier` holds those of the kinds that only earlier runs asked for. `file_name` is the image's in COCO.
    """

    fingerprint: str
    outputs: dict[str, str]
    earlier: dict[str, str]
    row: Row
    file_name: str
    coco: list[dict[str, Any]]


@dataclass(frozen=True)
class OutputFolder:
    """`shard` is "", or what this shard adds to the names of the files that describe a whole run.

    In a folder that `was_empty` when the run began, no image has to look for files in its way.
    """

    path: Path
    shard: str = ""
    was_empty: bool = False

    @property
    def _unfinished(self) -> Path:
        return self.path / STATE_FOLDER / f"unfinished{self.shard}"

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Lasts for a run, and clears away what a killed one left half written."""
        shutil.rmtree(self._unfinished, ignore_errors=True)
        self._unfinished.mkdir(parents=True, exist_ok=True)
        try:
            yield
        finally:
            shutil.rmtree(self._unfinished, ignore_errors=True)

    @contextmanager
    def drafting(self) -> Iterator[Path]:
        """A private folder, on the same disk, in which to write files for `publish`."""
        with tempfile.TemporaryDirectory(dir=self._unfinished, ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def publish(self, draft: Path, name: str) -> None:
        """A rename is atomic, and it replaces a link where writing would follow it."""
        target = self.path / name
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(target)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(target)) from None

    def summary_digests(self, name: str) -> list[str]:
        """What Kerf may have left under `name`, which is a file that describes a whole run."""
        try:
            return (self.path / SUMMARY_DIGESTS / f"{name}.sha256").read_text("ascii").split()
        except (OSError, ValueError):
            return []

    def publish_summary(self, draft: Path, name: str) -> None:
        """While the files change places both are on record, so that a kill leaves neither a stranger."""

        def note(*digests: str | None) -> None:
            listing = draft.with_name("digests")
            listing.write_text("".join(f"{one}\n" for one in digests if one), "ascii")
            self.publish(listing, f"{SUMMARY_DIGESTS}/{name}.sha256")

        new = digest(draft)
        note(new, present_digest(self.path / name))
        self.publish(draft, name)
        note(new)

    def write_record(self, job: Job, record: Record, drafts: Path) -> None:
        content = {"format": FORMAT, "version": VERSION, **vars(record), "row": asdict(record.row)}
        # Not flushed to the disk: a record that a power cut damages only has its image done again.
        (drafts / "record").write_text(json.dumps(content), "ascii")
        self.publish(drafts / "record", state_name(job, ".json"))

    def read_record(self, job: Job) -> Record | None:
        """None if it is missing or damaged."""
        path = self.path / state_name(job, ".json")
        try:
            content = json.loads(path.read_bytes())
            if content["format"] != FORMAT:
                return None
            if content["version"] <= VERSION:
                outputs, earlier = dict(content["outputs"]), dict(content["earlier"])
                row, coco = Row(**content["row"]), list(content["coco"])
                return Record(content["fingerprint"], outputs, earlier, row, content["file_name"], coco)
        except (OSError, ValueError, KeyError, TypeError):
            return None
        raise gpucore.InputError(
            f"{self.path} was written by a newer Kerf (batch format {content['version']}; this release reads "
            f"up to {VERSION}). Upgrade Kerf (the package {DISTRIBUTION}), or choose another folder."
        )

    def finished_row(self, job: Job, recipe: Recipe) -> Row | None:
        """The image's row, if its outputs are all there, unchanged, and made from today's inputs."""
        record = self.read_record(job)
        try:
            if record is None or record.fingerprint != fingerprint(job, recipe, self.path):
                return None
            is_whole = all(digest(self.path / name) == known for name, known in record.outputs.items())
        except (OSError, ValueError):
            return None
        return record.row if is_whole else None


def state_name(job: Job, suffix: str) -> str:
    return f"{STATE_FOLDER}/{hashlib.sha256(ascii(job.stem).encode()).hexdigest()[:32]}{suffix}"
