"""Checks where a command will write, before it does any work."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import gpucore
from kerf import pipeline

_NOT_CSV = (".xlsx", ".xls", ".ods", ".tsv", ".json", ".parquet", ".gz", ".zip", ".kerf")


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path]) -> None:
    """Refuse an output that is an input under any name, or another output, or that cannot be written."""
    for position, output in enumerate(outputs):
        if output is None:
            continue
        _check_output(output, inputs)
        if output.resolve() in (one.resolve() for one in outputs[:position] if one):
            raise gpucore.InputError(f"{output} is named for two outputs. Give each its own file.")


def check_table_name(table: Path) -> None:
    """After a slip such as `--table frames/*.png`, the table would take the place of the first frame."""
    if gpucore.io.image_suffix(table) or table.suffix.lower() in _NOT_CSV:
        raise gpucore.InputError(f"{table} would hold a table, as CSV text. Name a .csv file.")


def _check_output(output: Path, inputs: Sequence[Path]) -> None:
    target = output.resolve()
    if output.is_dir() and not gpucore.io.is_zarr_output(output):  # Its writer replaces only its own.
        raise gpucore.InputError(f"{output} is a folder. Give the output a file name.")
    if output.is_dir() and (output / pipeline.EDITED_MARK).exists():
        raise gpucore.InputError(
            f"{output} holds work that was saved from the window. Choose another name, or delete it first."
        )
    for source in inputs:
        if target == source.resolve() or (target.exists() and source.exists() and target.samefile(source)):
            raise gpucore.InputError(f"{output} would overwrite the input {source}. Choose another name.")
    nearest = output if output.exists() else next(path for path in target.parents if path.exists())
    if nearest != output and not nearest.is_dir():
        raise gpucore.InputError(f"{output} cannot be written: {nearest} is not a folder.")
    if not os.access(nearest, os.W_OK):
        raise gpucore.InputError(f"{output} cannot be written: {nearest} is read-only.")


def rehearse(
    output: Path, image: gpucore.io.Image, write: Callable[[Path, gpucore.io.Image, Any], object]
) -> None:
    """Write a corner of the image and its labels elsewhere, so that an unfit format is refused at once."""
    import tempfile
    from dataclasses import replace

    import numpy as np

    corner = replace(image, pixels=image.pixels[(slice(2),) * len(image.shape)])
    with tempfile.TemporaryDirectory() as folder:
        trial = Path(folder, output.name)
        try:
            write(trial, corner, np.zeros(corner.shape, np.uint8))
        except gpucore.InputError as error:
            raise gpucore.InputError(str(error).replace(str(trial), str(output))) from None
