"""Give each object one number through a series of frames or slices.

FRAMES is one stack, linked along its first axis; or label images in their order; or a folder of them, in
the order of their names, where 9 comes before 10. With -o, the table of tracks is written beside the labels.

  kerf link slices.tif -o linked.tif
  kerf link frames/ --max-gap 2 --max-distance 15 -o linked.tif --table tracks.csv
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import gpucore
from kerf.cli._image_options import add_axes
from kerf.cli._outputs import check_outputs
from kerf.cli._progress import progress_display
from kerf.cli._report import Report
from kerf.pipeline import STACK_SUFFIXES


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "frames", type=Path, nargs="+", metavar="FRAMES", help="a stack, label images, or a folder"
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="STACK", help="write the labels, as TIFF, NIfTI or .npy"
    )
    parser.add_argument(
        "--table",
        type=Path,
        metavar="CSV",
        help="write a row for each object in each frame (default: STACK's name, as .csv)",
    )
    parser.add_argument(
        "--min-iou", type=float, default=0.1, metavar="IOU", help="the least overlap of a link (default: 0.1)"
    )
    parser.add_argument(
        "--max-distance", type=float, metavar="PIXELS", help="also link objects whose centres are this near"
    )
    parser.add_argument(
        "--max-gap",
        type=int,
        default=0,
        metavar="FRAMES",
        help="how long an object may be missing (default: 0)",
    )
    parser.add_argument("--split", action="store_true", help="in a mask, each connected part is an object")
    add_axes(parser)


def run(arguments: Namespace) -> Report:
    from kerf.solver_reports.comparison import frames_like, split_mask, track_table

    paths, output = [file for path in arguments.frames for file in _files_in(path)], arguments.output
    if output is not None and gpucore.io.image_suffix(output) not in STACK_SUFFIXES:
        raise gpucore.InputError(
            f"{output} will hold a stack, so its name must end in .tif, .nii, .nii.gz or .npy."
        )
    table = arguments.table or (
        output and output.with_name(output.name[: -len(gpucore.io.image_suffix(output))] + ".csv")
    )
    check_outputs([output, table], paths)
    with progress_display("reading") as progress:
        first = gpucore.io.read_labels(paths[0], axes=arguments.axes)
        frames = _read_frames(paths, first, arguments.axes)
        links = gpucore.link_objects(
            map(split_mask, frames) if arguments.split else frames,
            arguments.min_iou,
            max_distance=arguments.max_distance,
            max_gap=arguments.max_gap,
            backend=arguments.backend,
            progress=progress,
        )
    if output is not None:
        like = first if len(paths) == 1 else frames_like(first, links.labels)
        gpucore.io.write_labels(output, links.labels, like=like)
    if table is not None:
        track_table(links).write(table)
    frame_count = len(links.labels)
    return Report(
        {
            "track_count": links.track_count,
            "frame_count": frame_count,
            "object_count": len(links.track),
            "births": links.track_count - (links.frame == 0).sum(),
            "deaths": links.track_count - (links.frame == frame_count - 1).sum(),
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
    return sorted(images, key=natural_order)


def _read_frames(paths: list[Path], first: gpucore.io.Image, axes: str | None) -> Any:
    if len(paths) > 1:
        return [first.pixels, *(gpucore.io.read_labels(path, first, axes=axes).pixels for path in paths[1:])]
    if not first.is_stack:
        raise gpucore.InputError(f"{paths[0]} is a single frame. Give a stack, several files, or a folder.")
    return first.pixels
