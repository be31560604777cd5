"""Cut objects out of an image or a volume, from boxes, strokes or another tool's mask.

  kerf segment photo.jpg --box 120,40,520,460 --as cutout -o cat.png
  kerf segment cells.tif --box 10,10,80,90 --box 70,40,160,130 -o labels.tif --table cells.csv
  kerf segment head.nii.gz --foreground inside.nii.gz --background outside.nii.gz -o brain.nii.gz
  kerf segment photo.jpg --prior probabilities.png -o mask.png
  kerf segment --sample coffee --as cutout -o cup.png
  kerf segment saved.kerf --as overlay -o check.jpg

A project is exported with the mask that it was saved with.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gpucore
from kerf import pipeline
from kerf.cli._cut_options import CUT_OPTIONS, add_cut_options, given
from kerf.cli._image_options import IMAGE_OPTIONS, add_image_options, read_image_file
from kerf.cli._messages import say
from kerf.cli._outputs import check_outputs, rehearse
from kerf.cli._progress import progress_display
from kerf.cli._prompt_options import (
    PROMPT_OPTIONS,
    add_prompt_options,
    prompt_files,
    read_prompts,
)
from kerf.cli._report import Report
from kerf.samples import SAMPLES

if TYPE_CHECKING:
    from numpy.typing import NDArray

_KINDS = [kind.value for kind in pipeline.Kind if kind != "table"]  # That is a second output: --table.


def add_arguments(parser: ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "image", nargs="?", type=Path, metavar="IMAGE", help="an image, a volume, or a .kerf project"
    )
    source.add_argument(
        "--sample", choices=[sample.name for sample in SAMPLES], help="a bundled picture, with its prompts"
    )
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="OUT", help="the file to write")
    parser.add_argument(
        "--as",
        dest="kind",
        choices=_KINDS,
        default="mask",
        metavar="KIND",
        help=f"what to write: {', '.join(_KINDS)} (default: mask)",
    )
    parser.add_argument("--table", type=Path, metavar="CSV", help="write each object's size, centre and mean")
    parser.add_argument(
        "--encoding", metavar="NAME", help="of a classes.txt that is not UTF-8, such as cp1252"
    )
    add_prompt_options(parser)
    add_image_options(parser)
    add_cut_options(parser)


def run(arguments: Namespace) -> Report:
    from kerf.document import is_project

    if arguments.sample:
        _fill_in_sample(arguments)
    kind = pipeline.Kind(arguments.kind)
    class_list = arguments.output.with_name(pipeline.YOLO_CLASSES) if kind == pipeline.Kind.YOLO else None
    check_outputs(
        [arguments.output, class_list, arguments.table], [arguments.image, *prompt_files(arguments)]
    )
    result = _from_project(arguments) if is_project(arguments.image) else _from_image(arguments, kind)
    with progress_display("writing") as progress:
        options = pipeline.ExportOptions(not arguments.hard_edges, progress, arguments.encoding)
        pipeline.export(arguments.output, kind, result, options)
        if arguments.table:
            pipeline.export(arguments.table, pipeline.Kind.TABLE, result, options)
    return _report(arguments, result)


def _from_image(arguments: Namespace, kind: pipeline.Kind) -> pipeline.Result:
    def write_trial(path: Path, corner: gpucore.io.Image, labels: NDArray[Any]) -> None:
        trial = pipeline.Result(corner, arguments.image, labels, ["object"])
        pipeline.export(path, kind, trial, pipeline.ExportOptions(soft_edges=False))

    image = read_image_file(arguments, arguments.image)
    prompts, settings = read_prompts(arguments, image), gpucore.SegmentSettings(**given(arguments))
    rehearse(arguments.output, image, write_trial)
    with progress_display("segmenting") as progress:
        return pipeline.solve(
            image, arguments.image, prompts, settings, backend=arguments.backend, progress=progress
        )


def _from_project(arguments: Namespace) -> pipeline.Result:
    from kerf.document import final_labels, load_project, result_of

    for name in given(arguments, PROMPT_OPTIONS + IMAGE_OPTIONS + CUT_OPTIONS):
        raise gpucore.InputError(
            f"--{name.replace('_', '-')} does not apply to a project, which is exported as it was saved. "
            f"Change it in the window: kerf {arguments.image}"
        )
    document = load_project(arguments.image)
    return result_of(document, arguments.image, final_labels(document, arguments.backend))


def _fill_in_sample(arguments: Namespace) -> None:
    """A sample's own prompts are used unless others are given."""
    sample = next(sample for sample in SAMPLES if sample.name == arguments.sample)
    arguments.image = sample.image
    if not given(arguments, PROMPT_OPTIONS):
        arguments.box = [sample.box]
        arguments.foreground = sample.foreground and [sample.foreground]
        arguments.background = sample.background and [sample.background]


def _report(arguments: Namespace, cut: pipeline.Result) -> Report:
    import numpy as np

    numbers = cut.labels[cut.labels != 0]
    area, count = numbers.size, len(np.unique(numbers))
    if area == 0:
        say("the mask is empty. Mark the object with a stroke, or lower the smoothness.")
    sides = dict(zip(("width", "height", "slices"), reversed(cut.labels.shape), strict=False))
    fields = {"output": arguments.output, "kind": arguments.kind, **sides, "objects": count, "area": area}
    amount = f"{count:,} objects, " * (count > 1) + f"{area:,} {'voxels' if cut.image.is_stack else 'pixels'}"
    share = f"{area / cut.labels.size:.1%} of {'x'.join(map(str, sides.values()))}"
    origin = {"cuda": "cut on the GPU", "cpu": "cut on the CPU", None: "from the project"}[cut.backend]
    return Report({**fields, "backend": cut.backend}, f"{arguments.output}: {amount}, {share}, {origin}")
