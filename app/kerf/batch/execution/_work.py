"""One image, from its file to its outputs. This is what a worker runs."""

from __future__ import annotations

import errno
import operator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from msgspec import structs

import gpucore
from kerf import pipeline
from kerf.batch._job import Job, Recipe, Row, failure, prompt_files, with_notes
from kerf.batch.execution import _gpu_server
from kerf.batch.execution._image import find_objects, write_thumbnail
from kerf.batch.plan._names import Pseudonyms, summary_names
from kerf.batch.store._folder import OutputFolder, state_name
from kerf.batch.store._record import METHOD, Record, fingerprint
from kerf.document import stem_of
from kerf.messages import os_error_text
from kerf.pipeline import EXPORTS, BatchObject, Kind, Review, digest, public_name

_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)  # Every other image would meet them too.

# A matte's arrays take long to send, so more workers are faster on their own cores than through one server.
_MOST_MATTING_CLIENTS = 4


def process(job: Job, recipe: Recipe, folder: OutputFolder, backend: gpucore.BackendName) -> Row:
    """A fault of this image is a failed row. One of the machine (memory, GPU, model, disk) is raised."""
    moved: list[str] = []  # A failed row, too, must tell of the files that were set aside.
    try:
        return _write(job, recipe, folder, backend, moved)
    except (MemoryError, gpucore.DeviceError):
        raise
    except gpucore.ModelError as error:
        if job.model:  # The batch's own, and not that of an unfinished project.
            raise
        problem = str(error)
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
    return with_notes(failure(job, problem), moved)


def _write(
    job: Job, recipe: Recipe, folder: OutputFolder, backend: gpucore.BackendName, moved: list[str]
) -> Row:
    # Taken first, so that a file that changes while it is read is out of date next time.
    inputs, images = (
        fingerprint(job, recipe, folder.path),
        {public_name(job.image.path): digest(job.image.path)},
    )
    result, row, objects = find_objects(job, recipe, backend)
    file_name, files = job.name, [job.image.path, *prompt_files(job.image)]
    row = replace(row, note=Pseudonyms(files[:1]).note(row.note, files[0], files)) if row.note else row
    if result.image_path != job.image.path and any(EXPORTS[kind].is_annotation for kind in recipe.kinds):
        beside = result.image_file()  # Annotations are about a project's image, and never the project.
        name = public_name(beside)
        images[name], file_name = digest(beside), str(PurePosixPath(job.name).with_name(name))
        is_misnamed = beside.is_file() and stem_of(beside) != stem_of(job.image.path) and not job.yolo_stem
        if is_misnamed and Kind.YOLO in recipe.kinds:
            raise gpucore.InputError(
                f"its image is {beside.name}, and another image has the project's name. "
                f"Rename the project {stem_of(beside)}.kerf."
            )

    record = Record(inputs, {}, {}, row, file_name, [], METHOD, folder.source, images)
    return write_outputs(job, recipe, folder, result, record, objects, moved).row


def write_outputs(
    job: Job,
    recipe: Recipe,
    folder: OutputFolder,
    result: pipeline.Result,
    record: Record,
    objects: tuple[BatchObject, ...],
    moved: list[str],
) -> Record:
    """Nothing is published until everything is drafted, and the record, which this completes, comes last.

    If that has a `review` already, the file that it names holds corrections, and is left as it is.
    """
    mattes_on_gpu = result.backend == "cuda" and _gpu_server.client_count <= _MOST_MATTING_CLIENTS
    options = pipeline.ExportOptions(
        not recipe.hard_edges,
        yolo_classes=job.yolo_classes,
        folder=(folder.path / job.stem).parent,
        cutout=recipe.cutout,
        tolerance=recipe.tolerance,
        backend="cuda" if mattes_on_gpu else "cpu",
        call=_gpu_server.solve if mattes_on_gpu else operator.call,
    )
    spared = record.review and (record.review.annotations or record.review.labels)
    with folder.drafting() as drafts:
        files, names = {}, {}
        if restored := _restored_image(recipe, folder, result, record, drafts):
            files[restored] = drafts / "image"
            result = replace(result, find_image=lambda: folder.path / restored, held_image=None)
        for kind, stem_ending in recipe.stem_endings.items():
            ending = stem_ending + EXPORTS[kind].suffix_for(result.image, recipe.suffix)
            names[kind] = (job.yolo_stem if kind == Kind.YOLO and job.yolo_stem else job.stem) + ending
            if names[kind] != spared:
                files[names[kind]] = drafts / f"output{ending}"
                pipeline.export(drafts / f"output{ending}", kind, result, options)
        review = record.review or _review(job, recipe, folder, names, objects)
        if not (review.labels or review.annotations):  # The window needs the mask in some form.
            ending = EXPORTS[Kind.LABELS].suffix_for(result.image)
            review = structs.replace(review, labels=(name := state_name(job, ending)))
            files[name] = drafts / f"labels{ending}"
            pipeline.export(files[name], Kind.LABELS, result, options)
        files[preview := state_name(job, ".jpg")] = drafts / "thumbnail.jpg"
        write_thumbnail(files[preview], result)
        outputs, coco = {name: digest(draft) for name, draft in files.items()}, _coco(job, recipe, result)

        earlier = old.earlier | old.outputs if (old := folder.read_record(job)) else {}
        for name, draft in files.items():
            # A file that equals its draft is from a run that was killed before it wrote the record.
            own = outputs[name], earlier.pop(name, None)
            if name != preview:
                moved += folder.make_way(name, own)
            folder.publish(draft, name)
        row = with_notes(replace(record.row, output=next(iter(names.values()), None)), moved)
        record = structs.replace(record, outputs=outputs, earlier=earlier, row=row, coco=coco, review=review)
        folder.write_record(job, record, drafts)
    return record


def _restored_image(
    recipe: Recipe, folder: OutputFolder, result: pipeline.Result, record: Record, drafts: Path
) -> str | None:
    """Drafts a project's copy of its image, if annotations need it and it is gone. Returns its name."""
    is_needed = any(EXPORTS[kind].is_annotation for kind in recipe.kinds)
    if not (is_needed and result.held_image) or result.image_file().exists():
        return None
    name, content = f"{pipeline.RESTORED_FOLDER}/{record.file_name}", result.held_image()
    target = folder.path / name
    is_taken = target.exists() and target.read_bytes() != content
    if is_taken or not target.parent.resolve().is_relative_to(folder.path):
        raise gpucore.InputError(f"its image is gone, and a copy cannot go to {name}. Put the image back.")
    (drafts / "image").write_bytes(content)
    return name


def _review(
    job: Job, recipe: Recipe, folder: OutputFolder, names: dict[Kind, str], objects: tuple[BatchObject, ...]
) -> Review:
    """`names` are those of the image's outputs."""
    coco = summary_names(folder.shard)[2] if recipe.has_coco else None
    return Review(
        folder.way_to(job.image.path),
        objects,
        names.get(Kind.LABELS) or names.get(Kind.MASK),
        coco or names.get(Kind.LABELME) or names.get(Kind.YOLO),
        recipe.reading,
    )


def _coco(job: Job, recipe: Recipe, result: pipeline.Result) -> list[dict[str, Any]]:
    if not recipe.has_coco:
        return []
    places = {name: place for place, name in enumerate(result.names)}
    objects = pipeline.coco_objects(result, places, Kind.COCO_POLYGONS in recipe.kinds, recipe.tolerance)
    return [*({**one, "category_id": result.names[one["category_id"]]} for one in objects), *job.image.crowds]
