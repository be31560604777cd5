"""One image, from its file to its outputs. This is what a worker runs."""

from __future__ import annotations

import errno
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np

import gpucore
from kerf import pipeline
from kerf.batch._job import Job, Recipe, Row, failure
from kerf.batch.execution._image import Found, find_objects, thumbnail
from kerf.batch.store._fingerprint import fingerprint
from kerf.batch.store._folder import OutputFolder, Record, state_name
from kerf.batch.store._replaced import digest, set_aside
from kerf.messages import os_error_text

_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)  # Every other image would meet them too.


def process(job: Job, recipe: Recipe, folder: OutputFolder, backend: gpucore.BackendName) -> Row:
    """A fault of this image is a failed row. One of the machine (memory, the GPU, a full disk) is raised."""
    moved: list[str] = []  # A failed row, too, must tell of the files that were set aside.
    try:
        # Taken first, so that a file that changes while it is read is out of date next time.
        inputs = fingerprint(job, recipe, folder.path)
        return _write(job, recipe, folder, find_objects(job, recipe, backend), inputs, moved)
    except (MemoryError, gpucore.DeviceError):
        raise
    except OSError as error:
        if error.errno in _DISK_FAULTS:
            raise OSError(
                error.errno, f"{error.strerror}. Mend that and run again", str(folder.path)
            ) from None
        problem = os_error_text(error)
    except gpucore.InputError as error:
        return failure(job, error)
    except Exception as error:  # One odd file must not cost a night's run.
        problem = f"{type(error).__name__}: {error}"
    return _noting(failure(job, problem), moved)


def _write(
    job: Job, recipe: Recipe, folder: OutputFolder, found: Found, inputs: str, moved: list[str]
) -> Row:
    """Nothing is published until everything is drafted, and the record comes last."""
    result, yolo = found.result, {name: number for name, (_, number) in job.classes.items()}
    options = pipeline.ExportOptions(
        not recipe.hard_edges, yolo_classes=yolo, folder=(folder.path / job.stem).parent
    )
    with folder.drafting() as drafts:
        files = {}
        for kind, stem_ending in recipe.stem_endings.items():
            ending = stem_ending + pipeline.EXPORTS[kind].suffixes_for(result.image)[0]
            files[job.stem + ending] = drafts / f"output{ending}"
            pipeline.export(drafts / f"output{ending}", kind, result, options)
        row, preview = _row(job, found, next(iter(files), None)), state_name(job, ".jpg")
        files[preview] = drafts / "thumbnail.jpg"
        gpucore.io.write_image(drafts / "thumbnail.jpg", thumbnail(result))

        digests, coco = {name: digest(draft) for name, draft in files.items()}, _coco(job, recipe, result)
        earlier = {} if folder.was_empty else _on_record(job, folder)
        for name, draft in files.items():
            # A file that equals its draft is from a run that was killed before it wrote the record.
            own = digests[name], earlier.pop(name, None)
            if not folder.was_empty and name != preview and (note := set_aside(folder.path, name, own)):
                moved.append(note)
            folder.publish(draft, name)
        row = _noting(row, moved)
        folder.write_record(
            job, Record(inputs, digests, earlier, row, _file_name(job, recipe, result), coco), drafts
        )
    return row


def _on_record(job: Job, folder: OutputFolder) -> dict[str, str]:
    record = folder.read_record(job)
    return record.earlier | record.outputs if record else {}


def _noting(row: Row, notes: list[str]) -> Row:
    return replace(row, note=" ".join([*notes, row.note]).rstrip()) if notes else row


def _coco(job: Job, recipe: Recipe, result: pipeline.Result) -> list[dict[str, Any]]:
    categories, polygons = (
        {name: ids[0] for name, ids in job.classes.items()},
        "coco-polygons" in recipe.kinds,
    )
    return pipeline.coco_objects(result, categories, polygons) if recipe.has_coco else []


def _file_name(job: Job, recipe: Recipe, result: pipeline.Result) -> str:
    """COCO names a project's image, and never the project."""
    is_named = recipe.has_coco and result.image_path != job.image.path
    return str(PurePosixPath(job.name).with_name(result.image_file().name)) if is_named else job.name


def _row(job: Job, found: Found, output: str | None) -> Row:
    width, height, slices = (*found.result.labels.shape[::-1], 1)[:3]
    numbers = found.result.labels[found.result.labels != 0]
    objects = len(np.unique(numbers)) if len(found.result.names) > 1 else min(numbers.size, 1)
    return Row(
        job.name, "done", output, width, height, slices, objects, numbers.size, found.doubt, found.note
    )
