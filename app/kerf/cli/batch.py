"""Segment many images, from a list, a folder or a detection data set.

  kerf batch boxes.csv -o masks                      # columns: image,x0,y0,x1,y1
  kerf batch photos -o cutouts --as cutout           # prompts or projects beside the images
  kerf batch instances_val.json -o out --as coco     # boxes in, outlines out
  kerf batch scans.csv -o out --as mask --as table   # columns: image,prior
  kerf batch photos -o regions --superpixels 400

Running it again does only what is missing or out of date. DIR/report.html shows the doubtful masks first.
"""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

import gpucore
from kerf.cli._cut_options import add_cut_options, given
from kerf.cli._graph_options import add_decimal
from kerf.cli._image_options import add_image_options
from kerf.cli._progress import progress_display
from kerf.cli._report import DONE, FAILED, Report
from kerf.pipeline import Kind

_KINDS = [kind.value for kind in Kind]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source", type=Path, metavar="SOURCE", help="a CSV list, a COCO, LabelMe or VOC file, or a folder"
    )
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="DIR", help="the folder to fill")
    parser.add_argument(
        "--as",
        dest="kinds",
        choices=_KINDS,
        action="append",
        metavar="KIND",
        help=f"what to write, once for each: {', '.join(_KINDS)} (default: mask)",
    )
    parser.add_argument("--images", type=Path, metavar="FOLDER", help="where the images are, if elsewhere")
    add_decimal(parser, "a list's")
    parser.add_argument(
        "--superpixels", type=int, metavar="N", help="divide each image into N regions instead"
    )
    add_cut_options(parser)
    add_image_options(parser)
    scale = parser.add_argument_group("sharing the work")
    scale.add_argument("--workers", type=int, metavar="N", help="processes (default: to suit GPUs and cores)")
    scale.add_argument("--shard", type=_parse_shard, metavar="I/N", help="do only the I-th of N parts")
    scale.add_argument("--scheduler", metavar="ADDRESS", help="run on this dask.distributed cluster")


def run(arguments: Namespace) -> Report:
    from kerf.batch import run_batch

    spacing, unit = arguments.spacing or (None, None)
    with progress_display("reading", time_left=True) as progress:
        result = run_batch(
            arguments.source,
            arguments.output,
            kinds=arguments.kinds or "mask",
            images=arguments.images,
            decimal=arguments.decimal,
            settings=gpucore.SegmentSettings(**given(arguments)),
            superpixels=arguments.superpixels,
            axes=arguments.axes,
            spacing=spacing,
            unit=unit,
            time=arguments.time,
            hard_edges=arguments.hard_edges,
            shard=arguments.shard,
            workers=arguments.workers,
            scheduler=arguments.scheduler,
            backend=arguments.backend,
            progress=progress,
        )
    failed = len(result.failed)
    unprompted = sum(row.status == "no prompts" for row in result.rows)
    counts = {"made": result.made, "up to date": result.kept, "failed": failed, "without prompts": unprompted}
    summary = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or "no images"
    fields = {"images": len(result.rows), "made": result.made, "kept": result.kept, "failed": failed}
    return Report(
        {**fields, "report": result.report, "sheet": result.sheet},
        f"{summary}. See {arguments.output / result.sheet.name}",
        FAILED if failed else DONE,
    )


def _parse_shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal()):
        raise ArgumentTypeError(f"{text!r} is not two numbers, as in 3/8")
    return int(index), int(count)
