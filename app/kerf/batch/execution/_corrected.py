"""Images that were corrected in the window are not cut again. Their other outputs follow the corrections."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from msgspec import structs

import gpucore
from kerf import pipeline
from kerf.batch._job import Job, Recipe, Row, failure
from kerf.batch.execution._image import row_of
from kerf.batch.execution._work import write_outputs
from kerf.batch.store._folder import OutputFolder
from kerf.batch.store._record import text_digest
from kerf.document import Document, ReadOptions, is_project, load_project, result_of
from kerf.document.dataset import DataSet, corrected_images, open_data_set

_NOTE = "corrected in the window."


def follow_corrections(
    jobs: Sequence[Job], recipe: Recipe, folder: OutputFolder, encoding: str | None
) -> Iterator[tuple[Job, Row]]:
    """Those of `jobs` that have corrections, with their rows. They are few, so this process does them."""
    if not (names := corrected_images(folder.path)):
        return
    data_set = open_data_set(folder.path, None, encoding)
    indices = {data_set.name(index): index for index in range(len(data_set))}
    for job in jobs:
        record = folder.read_record(job)
        # Corrections of an image that has since been replaced do not fit it.
        if record and record.file_name in names and record.has_same_images(job):
            folder.update_paths(job, record, None)
            try:
                result = _result(job, recipe, data_set, indices[record.file_name])
                yield job, _follow(job, recipe, folder, result, encoding)
            except gpucore.InputError as error:
                yield job, failure(job, error)


def _result(job: Job, recipe: Recipe, data_set: DataSet, index: int) -> pipeline.Result:
    path, reading = job.image.path, recipe.reading
    options = data_set.options(index) or ReadOptions()
    document = load_project(path) if is_project(path) else Document.of_image(path, options)
    saved = data_set.load(index, document.source).snapshot
    result = result_of(document, path, saved.labels)
    image = pipeline.with_spacing(result.image, path.name, reading.spacing, reading.unit)
    return replace(result, image=image, names=saved.metadata.names, marked=(), hidden=(), colors=None)


def _follow(
    job: Job, recipe: Recipe, folder: OutputFolder, result: pipeline.Result, encoding: str | None
) -> Row:
    old = folder.read_record(job)
    assert old is not None
    inputs = text_digest([hashlib.sha256(result.labels.tobytes()).hexdigest(), result.names, recipe])
    if old.fingerprint == inputs and old.has_same_outputs(folder.path):
        return old.row
    if pipeline.Kind.YOLO in recipe.kinds:
        names = pipeline.new_class_order([result.names])
        job = replace(job, yolo_classes=pipeline.add_yolo_classes(folder.path, names, encoding))
    record = structs.replace(old, fingerprint=inputs, row=row_of(job, result, 0.0, _NOTE))
    return write_outputs(job, recipe, folder, result, record, (), []).row
