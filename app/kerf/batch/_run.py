"""A whole batch, in one call."""

from __future__ import annotations

import logging
import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Literal, get_args

import gpucore
from kerf.batch._job import Job, Recipe, Row, failure
from kerf.batch.execution._dispatch import Dispatcher
from kerf.batch.plan._plan import make_plan
from kerf.batch.plan._sources import read_source
from kerf.batch.report._summaries import write_summaries
from kerf.batch.store._folder import OutputFolder
from kerf.batch.store._replaced import REPLACED_FOLDER
from kerf.pipeline import Kind, add_yolo_classes


@dataclass(frozen=True)
class BatchResult:
    """`rows` has one an image, in the list's order. `made` were done now, and `kept` were up to date."""

    rows: tuple[Row, ...]
    made: int
    kept: int
    report: Path
    sheet: Path

    @property
    def failed(self) -> tuple[Row, ...]:
        return tuple(row for row in self.rows if row.status == "failed")


def run_batch(
    source: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    kinds: str | Sequence[str] = "mask",
    images: str | os.PathLike[str] | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    prior_kind: str | None = None,
    prior_class: int | None = None,
    settings: gpucore.SegmentSettings | None = None,
    superpixels: int | None = None,
    axes: str | None = None,
    spacing: float | Sequence[float] | None = None,
    unit: str | None = None,
    time: int | None = None,
    hard_edges: bool = False,
    shard: tuple[int, int] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    backend: gpucore.BackendName = "auto",
    progress: Callable[[gpucore.Progress], object] | None = None,
    cancel: Event | None = None,
) -> BatchResult:
    """Segment every image that `source` names, doing only what is missing or out of date in `output`.

    A bad image is a failed row, and the rest go on. samples/batch.py is an example, and docs/batch.md has
    the formats.

    Parameters
    ----------
    source
        A CSV list; a COCO, LabelMe or Pascal VOC file; or a folder of images with prompts or projects.
    kinds
        What to write: "mask", "labels", "cutout", "overlay", "table", "coco", "coco-polygons", "yolo" or
        "labelme", or several of them.
    images
        The folder of the images, where they are not with `source`.
    decimal
        The decimal mark of a list whose numbers can be read in two ways.
    superpixels
        Divide each image into this many regions, and ignore its prompts.
    axes
        The axes of every TIFF, NIfTI and .npy image, as in `gpucore.read_image`.
    spacing, unit
        The size of every image's pixels, in place of the files' own: one number, (y, x) or (z, y, x).
    time
        Which time point to take of every series, from 0.
    hard_edges
        Keep a cut-out's pixels as they are, with no matting.
    shard
        (i, n): do only every n-th image. i runs from 1 to n, or from 0 to n - 1.
    workers
        How many processes take images. With 1, all the work is done in this one.
    scheduler
        The address of a dask.distributed scheduler, whose workers see the files under the same paths.
    """
    cut, sizes = settings or gpucore.SegmentSettings(), _checked_spacing(spacing)
    recipe = Recipe(
        _checked_kinds(kinds), cut, superpixels, axes, sizes, unit, time, hard_edges, prior_kind, prior_class
    )
    _check_workers(backend, workers, scheduler)
    part, suffix = _shard(shard)
    folder = _output_folder(Path(output), suffix)
    listed = read_source(Path(source), None if images is None else Path(images), folder.path, decimal)
    plan = make_plan(listed, recipe, folder)
    if all(job.image.prompts is None for job in plan.jobs):
        passed_over = next((f" {job.image.problem}" for job in plan.jobs if job.image.problem), "")
        raise gpucore.InputError(
            f"No image in {source} has prompts. For cat.jpg they are cat.kerf, cat.json, cat.xml, cat.txt, "
            "cat-foreground.png or cat-prior.png. If they are in one CSV or COCO file, name that file."
            + passed_over
        )

    jobs, tally = plan.jobs[part], _Tally(progress, cancel)
    pending = tally.sort_out(jobs, recipe, folder)
    with folder.opened():
        if Kind.YOLO in recipe.kinds:  # Before any label file, so that none is left without its names.
            add_yolo_classes(folder.path, plan.classes.values())
        dispatcher = Dispatcher(recipe, folder, backend, tally.finished, tally.check_cancel)
        if pending and scheduler:
            dispatcher.run_on_cluster(pending, scheduler)
        elif pending:
            dispatcher.run_here(pending, workers)
        results = [(job, tally.rows[job.stem]) for job in jobs]
        written = write_summaries(folder, recipe, results, plan.classes)
    rows = tuple(row for _, row in results)
    made = sum(tally.rows[job.stem].status == "done" for job in pending)
    kept = sum(row.status == "done" for row in rows) - made
    return BatchResult(rows, made, kept, written["report"], written["sheet"])


def _output_folder(output: Path, shard: str) -> OutputFolder:
    if (path := output.resolve()).exists() and not path.is_dir():
        raise gpucore.InputError(f"{output} is a file. Name a folder for the outputs.")
    return OutputFolder(path, shard, was_empty=not (path.exists() and any(path.iterdir())))


def _checked_kinds(kinds: str | Sequence[str]) -> tuple[Kind, ...]:
    """In a fixed order, with the mask or else the labels first: the report names the first."""
    chosen = [kinds] if isinstance(kinds, str) else list(kinds)
    if not chosen or not set(chosen) <= set(Kind):
        raise gpucore.InputError(f"The outputs are {chosen}. Choose from {', '.join(Kind)}.")
    return tuple(
        sorted(map(Kind, set(chosen)), key=lambda kind: (kind != Kind.MASK, kind != Kind.LABELS, kind))
    )


def _checked_spacing(spacing: float | Sequence[float] | None) -> tuple[float, ...] | None:
    if spacing is None:
        return None
    try:
        sizes = tuple(map(float, spacing if isinstance(spacing, Iterable) else [spacing]))
    except (TypeError, ValueError):
        sizes = ()
    if not 1 <= len(sizes) <= 3 or not all(0 < size < math.inf for size in sizes):
        raise gpucore.InputError(f"spacing is {spacing!r}. Give 1 to 3 positive numbers.")
    return sizes


def _check_workers(backend: str, workers: int | None, scheduler: str | None) -> None:
    if backend not in get_args(gpucore.BackendName):
        raise gpucore.InputError(f"backend is {backend!r}; it must be 'auto', 'cuda' or 'cpu'.")
    if workers is not None and workers < 1:
        raise gpucore.InputError(f"The number of workers is {workers}; it must be 1 or more.")
    if workers and scheduler:
        raise gpucore.InputError("A scheduler brings its own workers. Give one or the other.")


def _shard(shard: tuple[int, int] | None) -> tuple[slice, str]:
    """Which images, and what to add to the names of its reports. Job arrays count from 0 or from 1."""
    if shard is None:
        return slice(None), ""
    index, count = shard
    if count < 1 or not 0 <= index <= count:
        raise gpucore.InputError(f"There is no shard {index}/{count}. The four of four are 1/4 to 4/4.")
    return slice((index or count) - 1, None, count), f"-{index or count}-of-{count}"


class _Tally:
    """Gathers the rows, by their jobs' stems, and tells the caller of progress, failures and moved files."""

    def __init__(self, progress: Callable[[gpucore.Progress], object] | None, cancel: Event | None) -> None:
        self.rows: dict[str, Row] = {}
        self._progress, self._cancel = progress, cancel
        self._done = self._total = 0

    def sort_out(self, jobs: Sequence[Job], recipe: Recipe, folder: OutputFolder) -> list[Job]:
        """Settle the jobs that need no work, and return the others."""
        pending = []
        for checked, job in enumerate(jobs):
            self.check_cancel()
            self._report("checking", checked, len(jobs))
            if job.image.prompts is None:
                self._keep(job, Row(job.name, "no prompts", note=job.image.problem or ""))
            elif job.image.problem:
                self._keep(job, failure(job, job.image.problem))
            elif row := folder.finished_row(job, recipe):
                self._keep(job, row)
            else:
                pending.append(job)
        self._total = len(pending)
        self._report("segmenting", 0, self._total)
        return pending

    def finished(self, job: Job, row: Row) -> None:
        self._keep(job, row)
        if row.status == "done" and REPLACED_FOLDER in row.note:
            logging.getLogger("kerf").warning(f"{row.image}: {row.note}")
        self._done += 1
        self._report("segmenting", self._done, self._total)

    def check_cancel(self) -> None:
        if self._cancel is not None and self._cancel.is_set():
            raise gpucore.Cancelled("The batch was cancelled. Run it again to go on.")

    def _keep(self, job: Job, row: Row) -> None:
        self.rows[job.stem] = row
        if row.status == "failed":
            is_named = row.note.startswith(str(job.image.path))
            logging.getLogger("kerf").warning(row.note if is_named else f"{row.image}: {row.note}")

    def _report(self, stage: str, done: int, total: int) -> None:
        if self._progress is not None:
            self._progress(gpucore.Progress(stage, done, total))
