"""Segment many images, from a list, a folder or a detection data set.

  kerf batch boxes.csv -o masks                      # columns: image,x0,y0,x1,y1
  kerf batch photos -o cutouts --as cutout           # prompts or projects beside the images
  kerf batch photos -o shop --as cutout --padding 10% --format jpg
  kerf batch instances_val.json -o out --as coco     # boxes in, outlines out
  kerf batch scans.csv -o out --as mask --as table   # columns: image,prior
  kerf batch photos -o regions --superpixels 400

Running it again does only what is missing or out of date. DIR/report.html shows the doubtful masks first.
"""

from collections import Counter
from pathlib import Path
from typing import Any

import gpucore
from kerf.cli._command import Flag, Option, Section, argument, command
from kerf.cli._messages import say
from kerf.cli._options import (
    BACKGROUND_VALUE,
    CUT,
    DECIMAL,
    ENCODING,
    IMAGE_READING,
    MODEL,
    PRIOR_CLASS,
    PRIOR_KIND,
    with_unit,
)
from kerf.cli._output_options import CUTOUT, MASKS, TOLERANCE
from kerf.cli._progress import progress_display
from kerf.cli._report import DONE, FAILED, Report, model_fields
from kerf.pipeline import TRAINING_FOLDER, Kind, asked_model, ran_on

_KINDS = (*(kind.value for kind in Kind), TRAINING_FOLDER)


def _shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal()):
        raise ValueError(f"{text!r} is not two numbers, as in 3/8")
    return int(index), int(count)


@command(
    argument("source", "a CSV list, a COCO, LabelMe or VOC file, or a folder"),
    Option("-o --output DIR", Path, "the folder to fill", required=True),
    Option(
        "--as KIND",
        _KINDS,
        f"what to write, once for each: {', '.join(_KINDS)}",
        "mask",
        "kinds",
        multiple=True,
    ),
    Option("--format NAME", str, "of the outputs that have it, as in jpg, webp or tif (default: png)"),
    TOLERANCE,
    Option("--images FOLDER", Path, "where the images are, if elsewhere"),
    Option("--superpixels N", int, "divide each image into N regions instead"),
    MODEL,
    CUTOUT,
    Section(
        "prompts",
        "Reading the prompts",
        MASKS,
        DECIMAL,
        ENCODING,
        PRIOR_KIND,
        PRIOR_CLASS,
        BACKGROUND_VALUE,
        Flag("--split", "split each prior's touching objects into instances, and refine each"),
    ),
    CUT,
    IMAGE_READING,
    Section(
        "sharing",
        "Sharing the work",
        Option("--workers N", int, "processes (default: to suit GPUs and cores)"),
        Option("--shard I/N", _shard, "do only the I-th of N parts"),
        Option("--scheduler ADDRESS", str, "run on this dask.distributed cluster"),
    ),
)
def batch(source: Path, output: Path, cut: dict[str, Any], **options: Any) -> Report:
    from kerf.batch import run_batch

    options |= options.pop("prompts") | with_unit(options.pop("reading")) | options.pop("sharing")
    options |= options.pop("cutout")
    options["model"] = asked_model(options["model"])
    with progress_display("reading", time_left=True) as progress:
        result = run_batch(
            source, output, settings=gpucore.SegmentSettings(**cut), **options, progress=progress
        )
    for name, path in result.renamed.items():  # For the terminal alone.
        say(f"{name} is {path}")
    statuses, failed = Counter(row.status for row in result.rows), len(result.failed)
    counts = {"made": result.made, "up to date": result.kept, "failed": failed}
    counts |= {"without prompts": statuses["no prompts"], "skipped": statuses["skipped"]}
    summary = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or "no images"
    fields = {"images": len(result.rows), "made": result.made, "kept": result.kept, "failed": failed}
    finder = f", found by {ran_on(result.model.name, result.model.device)}" if result.model else ""
    return Report(
        {**fields, **model_fields(result.model), "report": result.report, "sheet": result.sheet},
        f"{summary}{finder}. See {output / result.sheet.name}",
        FAILED if failed else DONE,
    )
