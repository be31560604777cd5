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

from pathlib import Path
from typing import Any

import click

import gpucore
from kerf import pipeline
from kerf.cli._command import OUTPUT, TABLE, Option, argument, command
from kerf.cli._messages import say
from kerf.cli._options import CUT, ENCODING, HARD_EDGES, IMAGE_READING, read_image_file
from kerf.cli._outputs import check_outputs, rehearse
from kerf.cli._progress import progress_display
from kerf.cli._prompt_options import PROMPTS, read_prompts
from kerf.cli._report import Report
from kerf.samples import SAMPLES

_KINDS = tuple(kind.value for kind in pipeline.Kind if kind != "table")  # That is a second output: --table.
_SAMPLES = {sample.name: sample for sample in SAMPLES}


@command(
    argument("path", "an image, a volume, or a .kerf project", metavar="IMAGE", required=False),
    Option("--sample NAME", tuple(_SAMPLES), f"or a bundled picture, with prompts: {', '.join(_SAMPLES)}"),
    Option("-o --output OUT", OUTPUT, "the file to write", required=True),
    Option("--as KIND", _KINDS, f"what to write: {', '.join(_KINDS)}", "mask", "kind"),
    Option("--table CSV", TABLE, "write each object's size, centre and mean"),
    HARD_EDGES,
    ENCODING,
    PROMPTS,
    IMAGE_READING,
    CUT,
)
def segment(
    path: Path | None,
    sample: str | None,
    output: Path,
    kind: pipeline.Kind,
    table: Path | None,
    hard_edges: bool,
    encoding: str | None,
    backend: gpucore.BackendName,
    **sections: dict[str, Any],
) -> Report:
    from kerf.document import is_project

    if sample and not path:
        chosen = _SAMPLES[sample]
        own = {"box": chosen.box, "foreground": chosen.foreground, "background": chosen.background}
        path = chosen.image
        sections["prompts"] = sections["prompts"] or {name: [value] for name, value in own.items() if value}
    elif sample or not path:
        raise click.UsageError("give either an IMAGE or --sample")
    outputs = [output, table, output.with_name(pipeline.YOLO_CLASSES) if kind == pipeline.Kind.YOLO else None]
    check_outputs(outputs, [path])
    if is_project(path):
        result = _from_project(path, outputs, backend, sections)
    else:
        result = _from_image(path, output, kind, backend, sections)
    with progress_display("writing") as progress:
        options = pipeline.ExportOptions(not hard_edges, progress, encoding)
        pipeline.export(output, kind, result, options)
        if table:
            pipeline.export(table, pipeline.Kind.TABLE, result, options)
    return _report(output, kind, result)


def _from_image(
    path: Path, output: Path, kind: pipeline.Kind, backend: gpucore.BackendName, sections: dict[str, Any]
) -> pipeline.Result:
    def write_trial(file: Path, corner: gpucore.io.Image, labels: Any) -> None:
        trial = pipeline.Result(corner, path, labels, ["object"])
        pipeline.export(file, kind, trial, pipeline.ExportOptions(soft_edges=False))

    image = read_image_file(path, sections["reading"])
    prompts = read_prompts(path, image, **sections["prompts"])
    settings = gpucore.SegmentSettings(**sections["cut"])
    rehearse(output, image, write_trial)
    with progress_display("segmenting") as progress:
        return pipeline.solve(image, path, prompts, settings, backend=backend, progress=progress)


def _from_project(
    path: Path, outputs: list[Path | None], backend: gpucore.BackendName, sections: dict[str, Any]
) -> pipeline.Result:
    from kerf.document import final_labels, load_project, result_of

    for name in (name for given in sections.values() for name in given):
        raise gpucore.InputError(
            f"--{name.replace('_', '-')} does not apply to a project, which is exported as it was saved. "
            f"Change it in the window: kerf {path}"
        )
    document = load_project(path)
    result = result_of(document, path, final_labels(document, backend))
    # The project's image is an input that nobody named, whether it lies beside the project or elsewhere.
    moved = [output for output in outputs if output and document.source.is_in(output)]
    check_outputs(outputs, [result.image_path, *moved])
    return result


def _report(output: Path, kind: pipeline.Kind, cut: pipeline.Result) -> Report:
    import numpy as np

    numbers = cut.labels[cut.labels != 0]
    area, count = numbers.size, len(np.unique(numbers))
    if area == 0:
        say("the mask is empty. Mark the object with a stroke, or lower the smoothness.")
    sides = dict(zip(("width", "height", "slices"), reversed(cut.labels.shape), strict=False))
    fields = {"output": output, "kind": kind, **sides, "objects": count, "area": area, "backend": cut.backend}
    amount = f"{count:,} objects, " * (count > 1) + f"{area:,} {'voxels' if cut.image.is_stack else 'pixels'}"
    share = f"{area / cut.labels.size:.1%} of {'x'.join(map(str, sides.values()))}"
    origin = {"cuda": "cut on the GPU", "cpu": "cut on the CPU", None: "from the project"}[cut.backend]
    return Report(fields, f"{output}: {amount}, {share}, {origin}")
