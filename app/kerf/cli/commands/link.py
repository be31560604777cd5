"""Give each object one number through a series of frames or slices.

FRAMES is one stack, linked along its first axis; or label images in their order; or a folder of them, in
the order of their names, where 9 comes before 10. With -o, the table of tracks goes beside the labels.

  kerf link slices.tif -o linked.tif
  kerf link frames/ --max-gap 2 --max-distance 15 -o linked.tif --table tracks.csv
"""

from __future__ import annotations

import re
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import gpucore
from kerf import pipeline
from kerf.cli._command import OUTPUT, TABLE, Option, argument, command
from kerf.cli._options import AXES, BACKGROUND_VALUE, SPLIT
from kerf.cli._outputs import check_outputs
from kerf.cli._progress import progress_display
from kerf.cli._report import Report

_TABLE_HEADER = "track,frame,label,pixels,x,y(,z)?,iou,born,dies"


@command(
    argument("frames", "a stack, label images, or a folder", nargs=-1, required=True),
    Option("-o --output STACK", OUTPUT, "write the labels, as TIFF, NIfTI, NRRD, Zarr or .npy"),
    Option(
        "--table CSV", TABLE, "write a row for each object in each frame (default: STACK's name, as .csv)"
    ),
    Option("--min-iou IOU", float, "the least overlap of a link", 0.1),
    Option("--max-distance PIXELS", float, "also link objects whose centres are this near"),
    Option("--max-gap FRAMES", int, "how long an object may be missing", 0),
    SPLIT,
    AXES,
    BACKGROUND_VALUE,
)
def link(
    frames: list[Path],
    output: Path | None,
    table: Path | None,
    split: bool,
    axes: str | None,
    background_value: int | None,
    **linking: Any,
) -> Report:
    from kerf.solver_reports.comparison import frames_like, split_mask, track_table

    paths = [file for path in frames for file in _files_in(path)]
    if output is not None and gpucore.io.image_suffix(output) not in pipeline.STACK_SUFFIXES:
        raise gpucore.InputError(
            f"{output} will hold a stack, so its name must end in .tif, .nii, .nii.gz or .npy."
        )
    table = table or (output and _table_beside(output))
    check_outputs([output, table], paths)
    with progress_display("reading") as progress:
        read = partial(gpucore.io.read_labels, axes=axes, background_value=background_value)
        first = read(paths[0])
        others = [read(path, first).pixels for path in paths[1:]]
        if not others and not first.is_stack:
            raise gpucore.InputError(
                f"{paths[0]} is a single frame. Give a stack, several files, or a folder."
            )
        series = [first.pixels, *others] if others else first.pixels
        links = gpucore.link_objects(
            map(split_mask, series) if split else series, **linking, progress=progress
        )
    if output is not None:
        gpucore.io.write_labels(
            output, links.labels, like=frames_like(first, links.labels) if others else first
        )
    if table is not None:
        track_table(links).write(table)
    return Report(
        {
            "track_count": links.track_count,
            "frame_count": len(series),
            "object_count": len(links.track),
            "births": links.track_count - (links.frame == 0).sum(),
            "deaths": links.track_count - (links.frame == len(series) - 1).sum(),
            "output": output,
            "table": table,
            "backend": links.backend,
        }
    )


def _files_in(path: Path) -> list[Path]:
    from kerf.document import natural_order

    if not path.is_dir():
        return [path]
    images = [file for file in path.iterdir() if gpucore.io.image_suffix(file) and file.name[0] != "."]
    if not images:
        raise gpucore.InputError(f"{path} holds no label images.")
    images.sort(key=natural_order)
    # Pictures often lie beside their masks: t1.tif, t1_masks.png, t2.tif, t2_masks.png.
    series: dict[str, set[tuple[str, ...]]] = {}
    for file in images:
        series.setdefault(re.sub(r"\d+", "*", file.name), set()).add(tuple(re.findall(r"\d+", file.name)))
    for one, other in combinations((pattern for pattern, numbers in series.items() if len(numbers) > 1), 2):
        if series[one] & series[other]:
            raise gpucore.InputError(
                f"{path} holds two series, {one} and {other}. Name the frames, or give them their own folder."
            )
    return images


def _table_beside(stack: Path) -> Path:
    """Nobody named this file, so it is replaced only along with the stack that it describes."""
    table = stack.with_name(stack.name[: -len(gpucore.io.image_suffix(stack))] + ".csv")
    if table.exists() and not _describes(table, stack):
        raise gpucore.InputError(
            f"{table} exists, and the table of tracks would replace it. "
            f"Give that table a name with --table, or say --table {table} to replace the file."
        )
    return table


def _describes(table: Path, stack: Path) -> bool:
    """Whether `table` has only the columns that are written here, and a row for each object of `stack`."""
    import numpy as np

    try:
        header, *lines = table.read_text("utf-8-sig").splitlines()
        cells = (line.split(",") for line in lines)
        listed = sorted((int(frame), int(track), int(pixels)) for track, frame, _, pixels, *_ in cells)
        frames = gpucore.io.read_labels(stack).pixels
    except (OSError, ValueError):
        return False
    present = [
        (index, track, pixels)
        for index, frame in enumerate(frames)
        for track, pixels in zip(*np.unique(frame[frame != 0], return_counts=True), strict=True)
    ]
    return re.fullmatch(_TABLE_HEADER, header) is not None and listed == present
