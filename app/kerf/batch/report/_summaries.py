"""The files that describe a whole run: the report, the contact sheet and the COCO data set."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from operator import attrgetter
from pathlib import Path
from typing import Any

import gpucore
from kerf import pipeline
from kerf.batch._job import Job, Recipe, Row, prompt_files
from kerf.batch.plan._names import summary_names
from kerf.batch.plan._plan import Plan
from kerf.batch.report._sheet import write_sheet
from kerf.batch.report._tally import Tally
from kerf.batch.store._folder import OutputFolder
from kerf.batch.store._record import Record
from kerf.document import is_project
from kerf.pipeline import coco_source, digest

_Done = Sequence[tuple[Job, Row]]


def public_rows(plan: Plan, settled: _Done, skipped: Sequence[Row]) -> tuple[Row, ...]:
    """With codes in place of any patients' names."""
    pseudonyms, rows = plan.pseudonyms, []
    for job, row in settled:
        note = pseudonyms.note(row.note, job.image.path, [job.image.path, *prompt_files(job.image)])
        rows.append(replace(row, note=note))
    return (*rows, *(replace(row, image=pseudonyms.name(row.image)) for row in skipped))


def write_summaries(
    folder: OutputFolder,
    recipe: Recipe,
    jobs: Sequence[Job],
    rows: Sequence[Row],
    plan: Plan,
    tally: Tally,
) -> tuple[Path, Path]:
    """Returns the paths of the report and the sheet. `rows` are those of `jobs`, and then of skipped files.

    The files hold no times and no order of completion, so an interrupted run leads to the same bytes.
    """
    report, sheet, coco = summary_names(folder.shard)
    done = [(job, row) for job, row in zip(jobs, rows, strict=False) if row.status == "done"]
    with folder.drafting() as drafts:
        columns = [column.name for column in fields(Row)]
        gpucore.io.write_csv(drafts / report, columns, map(attrgetter(*columns), rows))
        write_sheet(drafts / sheet, rows, done, [])
        if recipe.has_coco:
            _write_coco(
                drafts / coco,
                folder,
                plan,
                *_to_write(folder, coco, done, plan.classes, tally),
                tally.dropped,
            )
        elif tally.dropped and digest(folder.path / coco) in folder.summary_digests(coco):
            _write_coco(drafts / coco, folder, replace(plan, coco_keys=None), [], {}, tally.dropped)
        names, notes = [name for name in (report, sheet, coco) if (drafts / name).exists()], []
        if tally.displaces_others and coco in names:
            notes += folder.set_aside(coco, "had another list's images under the same names")
        for name in names:
            notes += (moved := folder.make_way(name, {digest(drafts / name), *folder.summary_digests(name)}))
            if moved and name == coco and tally.corrected:
                notes.append(f"The new {coco} has the corrections that were made in the window.")
        if notes:
            write_sheet(drafts / sheet, rows, done, notes)
        for name in names:
            folder.publish_summary(drafts / name, name)
    noted = [f"{job.name}: {' '.join(job.image.notes)}" for job in jobs if job.image.notes]
    skipped = [f"{row.image} is skipped: {row.note}" for row in rows[len(jobs) :]]
    for note in (*notes, *_first_few(noted, report), *_first_few(skipped, report)):
        logging.getLogger("kerf").warning(note)
    return folder.path / report, folder.path / sheet


def write_for_training(folder: OutputFolder, jobs: Sequence[Job], rows: Sequence[Row], tally: Tally) -> None:
    """Copies the images that are done, with their YOLO files. One with no objects is a negative."""

    def images() -> Iterator[tuple[Path, str, bytes]]:
        for job, row in zip(jobs, rows, strict=False):
            tally.check_cancel()
            if row.status == "done" and (record := folder.read_record(job)):
                image = _image_of(folder, job, record)
                yield image, record.file_name, (folder.path / f"{job.yolo_stem or job.stem}.txt").read_bytes()

    names = gpucore.io.read_class_names(folder.path / pipeline.YOLO_CLASSES)
    pipeline.write_training_folder(folder.path / pipeline.TRAINING_FOLDER, images(), [*names.values()])


def _image_of(folder: OutputFolder, job: Job, record: Record) -> Path:
    """A project's image comes after it in the record. If that is gone, a copy is among the outputs."""
    restored = f"{pipeline.RESTORED_FOLDER}/{record.file_name}"
    if is_project(job.image.path) and restored in record.outputs:
        return folder.path / restored
    return gpucore.io.original_path(job.image.path.parent / [*record.images][-1])


def _first_few(notes: list[str], report: str, most: int = 5) -> list[str]:
    return (
        notes if len(notes) <= most else [*notes[:most], f"{report} has {len(notes) - most:,} more of these."]
    )


def _to_write(
    folder: OutputFolder, coco: str, done: _Done, classes: Mapping[int, str], tally: Tally
) -> tuple[_Done, Mapping[int, str]]:
    """Without the images whose corrections are in `coco` itself, and with the classes that others brought."""
    is_there, left, names = (folder.path / coco).exists(), set(), set[str]()
    for job in (job for job, _ in done if job.stem in tally.corrected):
        if (record := folder.read_record(job)) and record.review:
            names |= {one["category_id"] for one in record.coco}
            if is_there and record.review.annotations == coco:
                left.add(job.stem)
    new = dict(enumerate(sorted(names - {*classes.values()}), max(classes, default=0) + 1))
    return [(job, row) for job, row in done if job.stem not in left], {**classes, **new}


def _write_coco(
    draft: Path, folder: OutputFolder, plan: Plan, done: _Done, classes: Mapping[int, str], dropped: set[str]
) -> None:
    """Adds to the folder's file of the draft's name, unless that is not COCO: then it will be set aside."""
    try:
        images = _coco_images(folder, plan, done, classes)
        gpucore.io.write_coco(
            draft, images, classes, add_to=folder.path / draft.name, drop=dropped, other_keys=plan.coco_keys
        )
    except gpucore.InputError:
        gpucore.io.write_coco(
            draft, _coco_images(folder, plan, done, classes), classes, other_keys=plan.coco_keys
        )


def _coco_images(
    folder: OutputFolder, plan: Plan, done: _Done, classes: Mapping[int, str]
) -> Iterator[tuple[dict[str, Any], list[dict[str, Any]]]]:
    ids = {name: number for number, name in classes.items()}
    for job, row in done:
        if (record := folder.read_record(job)) is None:
            raise gpucore.InputError(f"The record of {job.name} is gone from {folder.path}. Run again.")
        entry = {"id": job.image.id, "file_name": record.file_name, "width": row.width, "height": row.height}
        sha256 = [*record.images.values()][-1]  # A project comes before its image.
        source = coco_source(folder.path, _image_of(folder, job, record), sha256)
        source["source_path"] = plan.pseudonyms.name(str(source["source_path"]), job.image.path)
        yield (
            {**entry, **(job.image.coco_fields or {}), **source},
            [{**one, "category_id": ids[one["category_id"]]} for one in record.coco],
        )
