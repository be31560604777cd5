"""Sums up what an image's outputs are made from, so that a later run can tell whether they are up to date."""

from __future__ import annotations

import hashlib
import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from kerf.batch._job import Job, Recipe, input_files
from kerf.pipeline import Kind, relative_path


def fingerprint(job: Job, recipe: Recipe, output: Path) -> str:
    """Covers all that the outputs depend on. The backend is no part of that, nor a row's line number."""
    prompts = [
        [
            prompt.box,
            prompt.slices,
            prompt.is_relative,
            prompt.label,
            *map(bool, (prompt.foreground, prompt.background, prompt.prior)),
        ]
        for prompt in job.image.prompts or ()
    ]
    files = [_file_facts(path, job.image.path) for path in input_files(job.image)]
    facts = [job.name, job.image.size, prompts, files, _choices(recipe)]
    if recipe.has_coco or Kind.YOLO in recipe.kinds:
        facts.append(job.classes)
    if Kind.LABELME in recipe.kinds:
        facts.append(relative_path((output / job.stem).parent, job.image.path))
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def _file_facts(path: Path, image: Path) -> tuple[str, int, int]:
    """Two tools' outputs may share name, size and time. Paths from the image survive a move of them all."""
    status = path.stat()
    return (
        path.name if path is image else relative_path(image.parent, path),
        status.st_size,
        status.st_mtime_ns,
    )


def _choices(settings: Any) -> Any:
    """Only what differs from the defaults, so that a release with a new setting finds old work up to date."""
    if not is_dataclass(settings):
        return settings
    values = ((field, getattr(settings, field.name)) for field in fields(settings))
    return {field.name: _choices(value) for field, value in values if value != field.default}
