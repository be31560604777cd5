"""Score a label image against the truth.

Objects are matched one to one by their overlap (IoU), and boundary pixels one to one by their distance.
0 is the background, and the two images need not number their objects alike. A stack is scored as a volume.

  kerf compare result.png truth.png -o objects.csv
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

import gpucore
from kerf.cli._image_options import add_axes
from kerf.cli._outputs import check_outputs
from kerf.cli._progress import progress_display
from kerf.cli._report import Report


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("labels", type=Path, metavar="LABELS", help="the label image or mask to score")
    parser.add_argument("truth", type=Path, metavar="TRUTH", help="the true one")
    parser.add_argument(
        "--min-iou",
        type=float,
        default=0.5,
        metavar="IOU",
        help="the least overlap of a match (default: 0.5)",
    )
    parser.add_argument(
        "--tolerance",
        type=float,
        metavar="PIXELS",
        help="how far a boundary may be from the true one (default: 0.0075 of the diagonal)",
    )
    parser.add_argument("--split", action="store_true", help="in a mask, each connected part is an object")
    parser.add_argument("-o", "--output", type=Path, metavar="CSV", help="write each object's match")
    add_axes(parser)


def run(arguments: Namespace) -> Report:
    from kerf.solver_reports.comparison import compare, split_mask

    check_outputs([arguments.output], [arguments.labels, arguments.truth])
    with progress_display("reading") as progress:
        found = gpucore.io.read_labels(arguments.labels, axes=arguments.axes)
        labels, truth = (
            found.pixels,
            gpucore.io.read_labels(arguments.truth, found, axes=arguments.axes).pixels,
        )
        if arguments.split:
            labels, truth = split_mask(labels), split_mask(truth)
        comparison = compare(
            labels,
            truth,
            arguments.min_iou,
            arguments.tolerance,
            backend=arguments.backend,
            progress=progress,
        )
    if arguments.output is not None:
        comparison.table().write(arguments.output)
    objects, boundaries = comparison.objects, comparison.boundaries
    fields = {
        "matched": len(objects.pairs),
        "missed": len(objects.missed),
        "extra": len(objects.extra),
        "precision": objects.precision,
        "recall": objects.recall,
        "f1": objects.f1,
        "mean_iou": objects.mean_iou,
        "panoptic_quality": objects.panoptic_quality,
        "min_iou": arguments.min_iou,
        "boundary_precision": boundaries.precision,
        "boundary_recall": boundaries.recall,
        "boundary_f_measure": boundaries.f_measure,
        "tolerance": boundaries.tolerance,
        "backend": boundaries.backend,
    }
    shown = {name: round(value, 4) if isinstance(value, float) else value for name, value in fields.items()}
    return Report(fields, Report(shown).render(as_json=False))
