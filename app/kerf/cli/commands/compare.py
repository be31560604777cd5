"""Score a label image against the truth.

Objects are matched one to one by their overlap (IoU), and boundary pixels one to one by their distance.
0 is the background, and the two images need not number their objects alike. A stack is a volume.

  kerf compare result.png truth.png -o objects.csv
"""

from pathlib import Path
from typing import Any

import gpucore
from kerf import pipeline
from kerf.cli._command import TABLE, Option, Section, argument, command
from kerf.cli._options import AXES, SPLIT, TIME
from kerf.cli._progress import progress_display
from kerf.cli._report import Report


@command(
    argument("labels", "the label image or mask to score"),
    argument("truth", "the true one"),
    Option("--min-iou IOU", float, "the least overlap of a match", 0.5),
    Option("--tolerance PIXELS", float, "how far a boundary may be off (default: 0.0075 of the diagonal)"),
    SPLIT,
    Option("-o --output CSV", TABLE, "write each object's match"),
    Section("reading", "Reading the images", AXES, TIME),
)
def compare(
    labels: Path, truth: Path, split: bool, output: Path | None, reading: dict[str, Any], **scoring: Any
) -> Report:
    from kerf.solver_reports import comparison

    with progress_display("reading") as progress:
        axes = reading.get("axes")
        found = gpucore.io.read_labels(labels, axes=axes)
        if "time" in reading:
            found = pipeline.one_volume(found, labels.name, reading["time"])
        elif len(found.shape) > 3:
            raise gpucore.InputError(f"{labels} is a series of volumes. Choose one with --time.")
        pair = found.pixels, gpucore.io.read_labels(truth, found, axes=axes).pixels
        ours, theirs = map(comparison.split_mask, pair) if split else pair
        scores = comparison.compare(ours, theirs, **scoring, progress=progress)
    if output is not None:
        scores.table().write(output)
    objects, boundaries = scores.objects, scores.boundaries
    fields = {
        "matched": len(objects.pairs),
        "missed": len(objects.missed),
        "extra": len(objects.extra),
        "precision": objects.precision,
        "recall": objects.recall,
        "f1": objects.f1,
        "mean_iou": objects.mean_iou,
        "panoptic_quality": objects.panoptic_quality,
        "min_iou": scoring["min_iou"],
        "boundary_precision": boundaries.precision,
        "boundary_recall": boundaries.recall,
        "boundary_f_measure": boundaries.f_measure,
        "tolerance": boundaries.tolerance,
        "backend": boundaries.backend,
    }
    shown = {name: round(value, 4) if isinstance(value, float) else value for name, value in fields.items()}
    return Report(fields, Report(shown).render(as_json=False))
