"""Gathers each image's row as a run goes on, and tells the caller of progress, failures and moved files."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from threading import Event

import gpucore
from kerf.batch._job import Job, Recipe, Row, failure, with_notes
from kerf.batch.plan._names import Guard, summary_names
from kerf.batch.store._folder import REPLACED_FOLDER, OutputFolder
from kerf.batch.store._record import Record
from kerf.pipeline import digest


class Tally:
    """
    Attributes:
        rows: By their jobs' stems.
        made: Those that were done in this run.
        dropped: The COCO names of the images whose earlier results no longer hold.
        corrected: The stems of those that were corrected in the window.
        displaces_others: Whether annotations that another list made are dropped or replaced.
    """

    def __init__(
        self,
        folder: OutputFolder,
        guard: Guard,
        progress: Callable[[gpucore.Progress], object] | None,
        cancel: Event | None,
    ) -> None:
        self.rows: dict[str, Row] = {}
        self.made: dict[str, Row] = {}
        self.dropped: set[str] = set()
        self.corrected: set[str] = set()
        self.displaces_others = False
        self._folder, self._guard, self._progress, self._cancel = folder, guard, progress, cancel
        self._moved: dict[str, list[str]] = {}  # notes for the rows that are still to come, by stem
        self._done = self._total = 0

    def sort_out(self, jobs: Sequence[Job], recipe: Recipe) -> list[Job]:
        """Settle the jobs that need no work, and return the others."""
        pending, coco = [], summary_names(self._folder.shard)[2] if recipe.has_coco else None
        for checked, job in enumerate(jobs):
            self.check_cancel()
            self._report("checking", checked, len(jobs))
            if job.stem in self.corrected:
                continue
            record = self._folder.read_record(job)
            if job.image.prompts is None:
                self._settle(job, Row(job.name, "no prompts", note=job.image.problem or ""))
            elif job.image.problem:
                self._settle(job, failure(job, job.image.problem))
            elif record and record.is_up_to_date(job, recipe, self._folder.path):
                self.rows[job.stem] = with_notes(record.row, job.image.notes)
                self._folder.update_paths(job, record, coco)
            else:
                pending.append(job)
                is_other_list = record and record.source not in (None, self._folder.source)
                if record and is_other_list and digest(job.image.path) not in record.images.values():
                    self._withdraw(job, record, f"was made from another image, of {record.source}")
        self._done, self._total = 0, len(pending)
        self._report("segmenting", 0, self._total)
        return pending

    def keep_corrected(self, job: Job, row: Row) -> None:
        """Even if its other outputs failed, nothing of it is withdrawn."""
        self.check_cancel()
        self.rows[job.stem] = row
        self.corrected.add(job.stem)
        if row.status == "failed" or REPLACED_FOLDER in row.note:
            logging.getLogger("kerf").warning(f"{row.image}: {row.note}")

    def finished(self, job: Job, row: Row) -> None:
        self._settle(job, row)
        if row.status == "done":
            self.made[job.stem] = row
        self._done += 1
        self._report("segmenting", self._done, self._total)

    def check_cancel(self) -> None:
        if self._cancel is not None and self._cancel.is_set():
            raise gpucore.Cancelled("The batch was cancelled. Run it again to go on.")

    def _settle(self, job: Job, row: Row) -> None:
        record = self._folder.read_record(job) if row.status != "done" else None
        # That this source has no prompts for an image says nothing against what another list made of it.
        if record and (row.status == "failed" or record.source == self._folder.source):
            self._withdraw(job, record, "is out of date")
            self.dropped.add(record.file_name)
        row = self.rows[job.stem] = with_notes(row, [*job.image.notes, *self._moved.pop(job.stem, ())])
        if row.status == "failed" or REPLACED_FOLDER in row.note:
            is_named = row.note.startswith(str(job.image.path))
            logging.getLogger("kerf").warning(row.note if is_named else f"{row.image}: {row.note}")

    def _withdraw(self, job: Job, record: Record, reason: str) -> None:
        """An earlier output stays where it is if it is now an input."""
        names = [name for name in record.earlier | record.outputs if not self._guard.objection(name)]
        self._moved.setdefault(job.stem, []).extend(self._folder.withdraw(job, record, names, reason))
        self.displaces_others |= bool(record.coco) and record.source != self._folder.source

    def _report(self, stage: str, done: int, total: int) -> None:
        if self._progress is not None:
            self._progress(gpucore.Progress(stage, done, total))
