"""A whole batch, in one call."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from multiprocessing import current_process
from pathlib import Path
from threading import Event
from typing import Literal

import gpucore
from kerf.batch._job import Job, Recipe, Row
from kerf.batch.execution._dispatch import Dispatcher, start_early
from kerf.batch.execution._pool import LocalPool
from kerf.batch.plan import _arguments
from kerf.batch.plan._plan import make_plan, possible_uses, with_yolo_classes
from kerf.batch.plan._sources import read_source
from kerf.batch.report._summaries import public_rows, write_for_training, write_summaries
from kerf.batch.report._tally import Tally
from kerf.batch.store._folder import OutputFolder
from kerf.pipeline import (
    STATE_FOLDER,
    TRAINING_FOLDER,
    CutoutOptions,
    ImageOptions,
    Kind,
    Masks,
    Model,
    asked_model,
    checked_tolerance,
    choose_model,
    relative_path,
    without_model,
)

_WORK_FOLDER = ".kerf-work"  # The window makes it in an output folder that is being corrected.


@dataclass(frozen=True)
class BatchResult:
    """`rows` has the images in order, then skipped files. `made` were done now; `kept` were up to date.

    `model` is the batch's, if it found any objects, with the device on which it last ran. `renamed` has the
    path of each image whose row and outputs have a code in place of its patient's name.
    """

    rows: tuple[Row, ...]
    made: int
    kept: int
    report: Path
    sheet: Path
    model: Model | None = None
    renamed: Mapping[str, Path] = field(default_factory=dict)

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
    masks: Masks = "keep",
    prior_kind: gpucore.io.PriorKind | None = None,
    prior_class: int | None = None,
    background_value: int | None = None,
    split: bool = False,
    settings: gpucore.SegmentSettings | None = None,
    model: str | os.PathLike[str] | None = None,
    superpixels: int | None = None,
    axes: str | None = None,
    spacing: float | Sequence[float] | None = None,
    unit: str | None = None,
    time: int | None = None,
    series: str | int | None = None,
    channels: Sequence[str | int] | None = None,
    hard_edges: bool = False,
    edge_width: int | None = None,
    crop: bool = False,
    padding: int | str | None = None,
    background_color: str | None = None,
    format: str | None = None,
    tolerance: float | None = None,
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
        What to write: "mask", "labels", "cutout", "overlay", "table", "coco", "coco-polygons", "yolo",
        "yolo-dataset" or "labelme", or several of them.
    images
        The folder of the images, where they are not with `source`.
    decimal
        The decimal mark of a list whose numbers can be read in two ways.
    encoding
        That of the text files that have no byte order mark, if it is not UTF-8.
    masks
        What becomes of COCO, LabelMe and YOLO outlines: "keep" them as they were drawn, "refine" them to the
        image's edges, or "redo" them from their boxes.
    prior_kind, prior_class, background_value
        What every prior holds, which of its classes is the object, and which value of a prior or of strokes
        is the background, as in `gpucore.io.read_prior`.
    split
        Split each prior's touching objects into instances, and refine each.
    model
        "auto", a name or a folder, as for `--model`; `settings.model` is the same. By default there is none.
    superpixels
        Divide each image into this many regions, and ignore its prompts.
    axes
        The axes of every TIFF, NIfTI and .npy image, as in `gpucore.read_image`.
    spacing, unit
        The size of every image's pixels, in place of the files' own: one number, (y, x) or (z, y, x).
    time
        Which time point to take of every series, from 0.
    series
        Which image to take of every file or folder that holds several, as in `gpucore.read_image`.
    channels
        Those that the cut uses, each a name or a number from 0. Tables measure them all.
    hard_edges
        Keep a cut-out's pixels as they are, with no matting.
    edge_width, crop, padding, background_color
        How a cut-out is finished, as in `crop=True, padding="10%", background_color="white"`.
    format
        That of the outputs which have it, as in "jpg" for cut-outs and overlays, or "tif".
    tolerance
        How many pixels a traced polygon may be off: by default 1. With 0 it holds exactly its object.
    shard
        (i, n): do only every n-th image. i runs from 1 to n, or from 0 to n - 1.
    workers
        How many processes take images. With 1, all the work is done in this one, as it always is in a
        worker of a `multiprocessing.Pool`.
    scheduler
        The address of a dask.distributed scheduler, whose workers see the files under the same paths.
    """
    chosen_channels = (channels,) if isinstance(channels, str) else tuple(channels or ())
    reading = ImageOptions(
        axes,
        time,
        _arguments.checked_spacing(spacing),
        unit,
        None if series is None else str(series),
        chosen_channels or None,
    )
    is_for_training = TRAINING_FOLDER in ([kinds] if isinstance(kinds, str) else kinds)
    kinds, settings = _arguments.checked_kinds(kinds), settings or gpucore.SegmentSettings()
    asked = asked_model(os.fspath(model or settings.model or "none"))
    settings = replace(settings, model=None)  # Each job has it, since not all need it.
    recipe = Recipe(
        kinds,
        settings,
        superpixels,
        reading,
        hard_edges,
        prior_kind,
        prior_class,
        cutout=CutoutOptions(edge_width, crop, padding, background_color),
        suffix=_arguments.checked_suffix(format, kinds),
        masks=masks,
        split=split,
        background_value=background_value,
        tolerance=checked_tolerance(tolerance, kinds),
    )
    _arguments.check_recipe(recipe)
    _arguments.check_workers(backend, workers, scheduler)
    if current_process().daemon:  # It may have no children.
        workers = 1
    part, suffix = _arguments.shard_part(shard)
    if is_for_training and shard:
        raise gpucore.InputError(
            f"Shards cannot share a {TRAINING_FOLDER}. Give them yolo, and keep it for a run without --shard."
        )
    if (path := Path(output).resolve()).exists() and not path.is_dir():
        raise gpucore.InputError(f"{output} is a file. Name a folder for the outputs.")
    folder = OutputFolder(path, relative_path(path, Path(source).resolve()), suffix)
    listed, skipped = read_source(Path(source), images, path, decimal, encoding)
    if not superpixels and all(image.prompts is None for image in listed.images):
        passed_over = next((f" {image.problem}" for image in listed.images if image.problem), "")
        raise gpucore.InputError(
            f"No image in {source} has prompts. For cat.jpg they are cat.kerf, cat.json, cat.xml, cat.txt, "
            "cat-foreground.png or cat-prior.png. If they are in one CSV or COCO file, name that file."
            + passed_over
        )
    with closing(LocalPool()) as pool:
        if asked == "none" and not scheduler and not (path / STATE_FOLDER).exists():
            start_early(pool, [image.path for image in listed.images[part]], workers, backend)
        plan = make_plan(listed, recipe, folder, skipped)
        folder = replace(folder, source=plan.pseudonyms.name(folder.source))
        uses = [set() if asked == "none" else possible_uses(job, recipe) for job in plan.jobs[part]]
        chosen = choose_model(asked, set().union(*uses), _warn, progress=progress, cancel=cancel)
        jobs = [
            replace(job, model=chosen and chosen.narrowed(own))
            for job, own in zip(plan.jobs[part], uses, strict=True)
        ]
        with folder.opened(batch=(recipe, part.step, [job.name for job in plan.jobs])):
            tally = Tally(folder, plan.guard, progress, cancel)
            if Kind.YOLO in kinds:
                jobs = with_yolo_classes(jobs, plan.classes.values(), path, encoding)
            dispatcher = Dispatcher(recipe, folder, backend, tally.finished, tally.check_cancel)
            run = (
                partial(dispatcher.run_on_cluster, address=scheduler)
                if scheduler
                else partial(dispatcher.run_here, count=workers, pool=pool)
            )
            _keep_corrections(jobs, recipe, folder, encoding, tally)
            _do_pending(jobs, recipe, tally, run, may_drop_model=asked == "auto")
            rows = public_rows(plan, [(job, tally.rows[job.stem]) for job in jobs], skipped[part])
            report, sheet = write_summaries(folder, recipe, jobs, rows, plan, tally)
            if is_for_training:
                write_for_training(folder, jobs, rows, tally)
    made, done = len(tally.made), sum(row.status == "done" for row in rows)
    needing = {job.stem for job in jobs if job.model}
    ran = [row for stem, row in (*tally.rows.items(), *tally.made.items()) if row.model and stem in needing]
    used = replace(chosen, device=ran[-1].model_device) if chosen and ran else None
    return BatchResult(rows, made, done - made, report, sheet, used, plan.renamed)


def _keep_corrections(
    jobs: list[Job], recipe: Recipe, folder: OutputFolder, encoding: str | None, tally: Tally
) -> None:
    if (folder.path / _WORK_FOLDER).is_dir():
        from kerf.batch.execution._corrected import follow_corrections  # Slow to import, and seldom needed.

        for job, row in follow_corrections(jobs, recipe, folder, encoding):
            tally.keep_corrected(job, row)


def _do_pending(
    jobs: list[Job], recipe: Recipe, tally: Tally, run: Callable[[list[Job]], None], may_drop_model: bool
) -> None:
    try:
        if pending := tally.sort_out(jobs, recipe):
            run(pending)
    except gpucore.ModelError as error:  # Its files are here, and a worker cannot load them.
        if not may_drop_model or any(job.model and job.stem in tally.made for job in jobs):
            raise
        _warn(without_model(error))
        others = [replace(job, model=None) for job in jobs if job.model or job.stem not in tally.rows]
        _do_pending(others, recipe, tally, run, may_drop_model=False)


def _warn(note: str) -> None:
    logging.getLogger("kerf").warning(note)
