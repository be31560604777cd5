"""Score a label image, or a whole data set, against the truth.

Dice, IoU and the surface distances take all objects as one mask. Then objects are matched one to one by their
overlap, and boundary pixels by their distance. 0 is the background, and the two images need not number their
objects alike. A stack is a volume.

  kerf compare result.png truth.png -o objects.csv
  kerf compare organs.nii.gz truth.nii.gz --by-label
  kerf compare results/ instances.json --classes names -o classes.csv
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import gpucore
from kerf.cli._command import TABLE, Flag, Option, Section, argument, command
from kerf.cli._label_files import READING, read_label_pair
from kerf.cli._messages import say
from kerf.cli._options import ENCODING, SPLIT
from kerf.cli._progress import progress_display
from kerf.cli._report import DONE, FAILED, Report
from kerf.messages import with_flags

if TYPE_CHECKING:
    from kerf.solver_reports.comparison import Comparison

_DATA_SET_SUFFIXES = ".json", ".json.gz", ".yaml", ".yml"


@command(
    argument("labels", "the label image or mask to score"),
    argument("truth", "the true one"),
    Option("--min-iou IOU", float, "the least overlap of a match", 0.5),
    Option("--tolerance PIXELS", float, "how far a boundary may be off (default: 0.0075 of the diagonal)"),
    SPLIT,
    Flag("--by-label", "also score each label against the true one of its number, as for organs or classes"),
    Option("-o --output CSV", TABLE, "write each object's match, or with --by-label each label's scores"),
    Option("--truth-series NAME", str, "as --series, for a truth whose file holds several images"),
    READING,
    Section(
        "data_set",
        "Data sets: folders of annotations or of label images, a batch's output, or COCO files",
        Option(
            "--classes names|none|numbers",
            ("names", "none", "numbers"),
            "score data sets by the objects' names, as one class, or by label numbers",
        ),
        Flag("--only-common", "leave out the true images that have no result"),
        Option("--images CSV", TABLE, "write each image's scores"),
        ENCODING,
    ),
)
def compare(
    labels: Path,
    truth: Path,
    split: bool,
    by_label: bool,
    output: Path | None,
    truth_series: str | None,
    reading: dict[str, Any],
    data_set: dict[str, Any],
    **scoring: Any,
) -> Report:
    from kerf.solver_reports import comparison

    is_listed = any(path.name.lower().endswith(_DATA_SET_SUFFIXES) for path in (labels, truth))
    are_folders = all(path.is_dir() and not gpucore.io.is_image_folder(path) for path in (labels, truth))
    of_one_image = reading.keys() - {"background_value"}
    if any(data_set.values()) or is_listed or (are_folders and not of_one_image):
        if of_one_image or by_label or truth_series or scoring["tolerance"] is not None:
            raise click.UsageError(
                "data sets take no --tolerance, --by-label or options for reading an image"
            )
        return _compare_data_sets(labels, truth, scoring["min_iou"], split, output, **data_set, **reading)
    if split and by_label:
        raise click.UsageError("--split numbers the objects anew, so it cannot go with --by-label")
    with progress_display("reading") as progress:
        found, true = read_label_pair(labels, truth, reading, truth_series)
        measured = found if found.grid_spacing else true
        pair = found.pixels, true.pixels
        ours, theirs = map(comparison.split_mask, pair) if split else pair
        scores = comparison.compare(ours, theirs, **scoring, spacing=measured.grid_spacing, progress=progress)
        each_label = scores.label_table() if by_label else None
        if output is not None:
            (scores.table() if each_label is None else each_label).write(output)
    unit = measured.unit if measured.grid_spacing else "pixel"
    fields = {**vars(scores.masks), "unit": unit, **_matching_fields(scores, scoring["min_iou"])}
    lines = [_as_text(fields)]
    if scores.masks.dice and not fields["matched"]:
        lines.append("No pair of objects overlaps enough to match. Lower --min-iou to match looser ones.")
    if each_label is not None:
        fields["labels"] = rows = [dict(zip(each_label.columns, row, strict=True)) for row in each_label]
        lines += [_as_text(row).replace("\n", ", ") for row in rows]
    return Report(fields, "\n".join(lines))


def _compare_data_sets(
    found: Path,
    truth: Path,
    min_iou: float,
    split: bool,
    output: Path | None,
    only_common: bool,
    classes: Any = None,
    images: Path | None = None,
    encoding: str | None = None,
    background_value: int | None = None,
) -> Report:
    from kerf.document.dataset import open_data_set, score_data_set

    with progress_display("reading") as progress:
        ours, theirs = (open_data_set(path, None, encoding) for path in (found, truth))
        if classes is None and ours.title is None and theirs.title is None:
            raise gpucore.InputError(
                f"{found} and {truth} could each hold separate label images or the slices of one volume. "
                "Give --classes none or --classes numbers for images, or --axes ZYX for slices."
            )
        scores = score_data_set(
            ours,
            theirs,
            min_iou,
            classes or "names",
            split=split,
            only_common=only_common,
            background_value=background_value,
            progress=progress,
        )
    for note in (*scores.notes, *scores.failures):
        say(with_flags(note, ("classes", "only_common", "background_value")))
    for path, table in ((output, scores.class_table), (images, scores.image_table)):
        if path is not None:
            table().write(path)
    fields = {
        "images": len(scores.images),
        "failed": len(scores.failures),
        **scores.total.fields(),
        "mean_f1": scores.mean_f1,
        "min_iou": min_iou,
    }
    rows = [{"class": name, **tally.fields()} for name, tally in scores.classes]
    lines = [_as_text(fields), *(_as_text(row).replace("\n", ", ") for row in rows)]
    return Report(fields | {"classes": rows}, "\n".join(lines), FAILED if scores.failures else DONE)


def _matching_fields(scores: Comparison, min_iou: float) -> dict[str, Any]:
    objects, boundaries = scores.objects, scores.boundaries
    return {
        "matched": len(objects.pairs),
        "missed": len(objects.missed),
        "extra": len(objects.extra),
        "precision": objects.precision,
        "recall": objects.recall,
        "f1": objects.f1,
        "mean_iou": objects.mean_iou,
        "panoptic_quality": objects.panoptic_quality,
        "min_iou": min_iou,
        "boundary_precision": boundaries.precision,
        "boundary_recall": boundaries.recall,
        "boundary_f_measure": boundaries.f_measure,
        "tolerance": boundaries.tolerance,
        "backend": boundaries.backend,
    }


def _as_text(fields: dict[str, Any]) -> str:
    shown = {name: round(value, 4) if isinstance(value, float) else value for name, value in fields.items()}
    return Report(shown).render(as_json=False)
