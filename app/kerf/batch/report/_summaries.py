"""The files that describe a whole run: the report, the contact sheet, and a data set's own."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, fields
from pathlib import Path
from typing import Any

import gpucore
from kerf.batch._job import Job, Recipe, Row
from kerf.batch.plan._plan import summary_names
from kerf.batch.report._sheet import write_sheet
from kerf.batch.store._folder import OutputFolder
from kerf.batch.store._replaced import digest, set_aside


def write_summaries(
    folder: OutputFolder, recipe: Recipe, results: Sequence[tuple[Job, Row]], classes: Mapping[int, str]
) -> dict[str, Path]:
    """They hold no times and no order of completion, so an interrupted run leads to the same bytes."""
    names = summary_names(recipe, folder.shard)
    with folder.drafting() as drafts:
        header = [column.name for column in fields(Row)]
        gpucore.io.write_csv(drafts / "report", header, (astuple(row) for _, row in results))
        write_sheet(drafts / "sheet", results)
        if "coco" in names:
            gpucore.io.write_coco(drafts / "coco", _coco_images(folder, results), classes)
        if notes := [
            note for draft, name in names.items() if (note := _make_way(folder, drafts / draft, name))
        ]:
            write_sheet(drafts / "sheet", results, notes)
        for draft, name in names.items():
            folder.publish_summary(drafts / draft, name)
    return {draft: folder.path / name for draft, name in names.items()}


def _make_way(folder: OutputFolder, draft: Path, name: str) -> str | None:
    if note := set_aside(folder.path, name, {digest(draft), *folder.summary_digests(name)}):
        logging.getLogger("kerf").warning(note)
    return note


def _coco_images(
    folder: OutputFolder, results: Sequence[tuple[Job, Row]]
) -> Iterator[tuple[dict[str, Any], list[dict[str, Any]]]]:
    for job, row in results:
        if row.status != "done":
            continue
        record = folder.read_record(job)
        if record is None:
            raise gpucore.InputError(f"The record of {job.name} is gone from {folder.path}. Run again.")
        yield (
            {"id": job.image.id, "file_name": record.file_name, "width": row.width, "height": row.height},
            record.coco,
        )
