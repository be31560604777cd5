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
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gpucore
from kerf.cli._cut_options import CUT_OPTIONS, add_cut_options, given
from kerf.cli._image_options import IMAGE_OPTIONS, add_image_options, read_image_file
from kerf.cli._messages import say
from kerf.cli._outputs import check_outputs, rehearse
from kerf.cli._progress import progress_display
from kerf.cli._prompt_options import (
    PROMPT_OPTIONS,
    add_prompt_options,
    object_count,
    prompt_files,
    read_prompts,
)
from kerf.cli._report import Report
from kerf.results.kinds import PICTURES, Kind
from kerf.samples import SAMPLES

if TYPE_CHECKING:
    from numpy.typing import NDArray

_KINDS = [kind.value for kind in Kind if kind != Kind.TABLE]  # A table is a second output, with --table.


@dataclass(frozen=True)
class _Cut:
    """`path` is the image's, and `shown` is `labels` without a project's hidden objects.

    `marked` are the objects that have a prompt. A project has `colors`, and no `backend`.
    """

    path: Path
    image: gpucore.io.Image
    labels: NDArray[Any]
    shown: NDArray[Any]
    names: list[str]
    marked: set[int]
    colors: NDArray[Any] | None = None
    backend: str | None = None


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
    add_prompt_options(parser)
    add_image_options(parser)
    add_cut_options(parser)


def run(arguments: Namespace) -> Report:
    from kerf.document import is_project
    from kerf.results.export import export
    from kerf.results.objects import object_table

    if arguments.sample:
        _fill_in_sample(arguments)
    check_outputs([arguments.output, arguments.table], [arguments.image, *prompt_files(arguments)])
    cut = _from_project(arguments) if is_project(arguments.image) else _from_image(arguments)
    with progress_display("writing") as progress:
        export(
            arguments.output,
            arguments.kind,
            cut.image,
            cut.shown if arguments.kind in PICTURES else cut.labels,
            cut.names,
            image_path=cut.path,
            marked=cut.marked,
            colors=cut.colors,
            soft=not arguments.hard_edges,
            progress=progress,
        )
        if arguments.table:
            names = None if cut.backend else cut.names
            object_table(cut.image, cut.labels, names, backend="cpu").write(arguments.table)
    return _report(arguments, cut)


def _from_image(arguments: Namespace) -> _Cut:
    image = read_image_file(arguments, arguments.image)
    prompts = read_prompts(arguments, image)
    rehearse(arguments.output, image, partial(_write_roughly, arguments))
    with progress_display("segmenting") as progress:
        result = gpucore.segment(
            image.colors,
            **prompts,
            spacing=image.grid_spacing,
            channel_axis=-1,
            **given(arguments),
            backend=arguments.backend,
            progress=progress,
        )
    names = ["object"] * max(object_count(prompts), int(result.labels.max()))
    return _Cut(
        arguments.image, image, result.labels, result.labels, names, _marked(prompts), None, result.backend
    )


def _marked(prompts: dict[str, Any]) -> set[int]:
    """Strokes always have pixels, so they need no counting here."""
    import numpy as np

    marked, prior = set(range(1, len(prompts["box"] or []) + 1)), prompts["prior"]
    if prior is not None:
        marked.update(np.unique(prior[prior != 0]).tolist() if prior.dtype.kind == "u" else [1])
    return marked


def _write_roughly(arguments: Namespace, path: Path, image: gpucore.io.Image, labels: NDArray[Any]) -> None:
    from kerf.results.export import export

    export(
        path, arguments.kind, image, labels, ["object"], image_path=arguments.image, marked={1}, soft=False
    )


def _from_project(arguments: Namespace) -> _Cut:
    from kerf.document import final_labels, load_project
    from kerf.results.export import beside_project

    for name in given(arguments, PROMPT_OPTIONS + IMAGE_OPTIONS + CUT_OPTIONS):
        raise gpucore.InputError(
            f"--{name.replace('_', '-')} does not apply to a project, which is exported as it was saved. "
            f"Change it in the window: kerf {arguments.image}"
        )
    document = load_project(arguments.image)
    labels, metadata = final_labels(document, arguments.backend), document.metadata
    path = beside_project(arguments.image, document.source.name)
    shown = metadata.visible_only(labels)
    return _Cut(path, document.image, labels, shown, metadata.names, document.marked_objects, metadata.colors)


def _fill_in_sample(arguments: Namespace) -> None:
    """A sample's own prompts are used unless others are given."""
    sample = next(sample for sample in SAMPLES if sample.name == arguments.sample)
    arguments.image = sample.image
    if not given(arguments, PROMPT_OPTIONS):
        arguments.box = [sample.box]
        arguments.foreground = sample.foreground and [sample.foreground]
        arguments.background = sample.background and [sample.background]


def _report(arguments: Namespace, cut: _Cut) -> Report:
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
