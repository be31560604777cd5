"""What a batch remembers of each image, and whether that is up to date. See docs/project-format.md."""

from __future__ import annotations

import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

import gpucore
from kerf import DISTRIBUTION
from kerf.batch._job import Job, Recipe, Row, prompt_files
from kerf.pipeline import Kind, Review, digest, relative_path

Digests = dict[str, str | None]

FORMAT, VERSION = "kerf-batch", 2
# Stands for how Kerf makes its outputs: results of another method are made again. Raise the number when any
# output changes. The rest is a digest of some reference masks, and a test fails when it is out of date.
METHOD = "4-08535267"


class Record(msgspec.Struct, frozen=True):
    """Version 1 has no `method`, `source` or `images`, and so is never up to date."""

    fingerprint: str  # of the settings and the prompts
    outputs: Digests  # by their paths in the output folder
    earlier: Digests  # likewise, for the kinds that only earlier runs asked for
    row: Row
    file_name: str  # the image's, in COCO
    coco: list[dict[str, Any]]  # with each class's name as `category_id`: ids depend on the rest of the list
    method: str | None = None
    source: str | None = None  # the list or folder, as a path from the output folder
    images: Digests = msgspec.field(default_factory=dict)  # the image, or the project and the image beside it
    review: Review | None = None

    def encode(self) -> bytes:
        # msgspec's own JSON refuses the file names that are not valid Unicode.
        return json.dumps({"format": FORMAT, "version": VERSION, **msgspec.to_builtins(self)}).encode()

    def is_up_to_date(self, job: Job, recipe: Recipe, output: Path) -> bool:
        return (
            self.method == METHOD
            and self.fingerprint == fingerprint(job, recipe, output)
            and self.has_same_outputs(output)
            and self.has_same_images(job)
        )

    def has_same_outputs(self, output: Path) -> bool:
        return all(digest(output / name) == known for name, known in self.outputs.items())

    def has_same_images(self, job: Job) -> bool:
        paths = (gpucore.io.original_path(job.image.path.parent / name) for name in self.images)
        return all(digest(path) == known for path, known in zip(paths, self.images.values(), strict=True))


def read_record(path: Path) -> Record | None:
    """None if it is missing or damaged."""
    try:
        content = json.loads(path.read_bytes())
        if content["format"] != FORMAT:
            return None
        if content["version"] <= VERSION:
            return msgspec.convert(content, Record)
    except (OSError, ValueError, KeyError, TypeError, msgspec.ValidationError):
        return None
    raise gpucore.InputError(
        f"{path.parent} was written by a newer Kerf (batch format {content['version']}; this release reads "
        f"up to {VERSION}). Upgrade Kerf (the package {DISTRIBUTION}), or choose another folder."
    )


def fingerprint(job: Job, recipe: Recipe, output: Path) -> str:
    """Covers the settings, the model and the prompts, with the content of their files, but not the device."""
    paths = dict.fromkeys(prompt_files(job.image))
    # Numbered, because rows that name one file are read differently from rows with equal files.
    files: dict[object, object] = {path: (number, digest(path)) for number, path in enumerate(paths)}
    prompts = [replace(prompt, origin="") for prompt in job.image.prompts or ()]
    # A LabelMe file holds the way to its image.
    way = Kind.LABELME in recipe.kinds and relative_path((output / job.stem).parent, job.image.path)
    facts = [job.name, job.image.size, prompts, job.yolo_classes, job.yolo_stem, way, recipe, job.model]
    facts += job.image.crowds
    return text_digest(msgspec.to_builtins(facts, enc_hook=lambda one: files.get(one) or str(one)))


def text_digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
