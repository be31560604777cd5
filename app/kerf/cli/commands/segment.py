"""Cut objects out of an image or a volume, from clicks, boxes, strokes or another tool's mask.

  kerf segment photo.jpg --as cutout
  kerf segment photo.jpg --point 300,250 -o cat.png
  kerf segment photo.jpg --box 120,40,520,460 --as cutout -o cat.png
  kerf segment photo.jpg --as cutout --padding 10% --background-color white -o shop.jpg
  kerf segment photo.jpg --annotations photo.json --masks refine -o labels.png
  kerf segment cells.tif --box 10,10,80,90 --box 70,40,160,130 -o labels.tif --table cells.csv
  kerf segment head.nii.gz --foreground inside.nii.gz --background outside.nii.gz -o brain.nii.gz
  kerf segment photo.jpg --prior probabilities.png -o mask.png
  kerf segment brain.ome.zarr --boxes nuclei.csv -o nuclei.ome.zarr
  kerf segment --sample coffee --as cutout -o cup.png
  kerf segment saved.kerf --as overlay -o check.jpg

With no prompt, a cut-out is of the subject, which takes a model. A project is exported as it was saved.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

import gpucore
from kerf import pipeline
from kerf.cli._annotations import ANNOTATIONS, check_annotated, from_annotations
from kerf.cli._command import INPUT, OUTPUT, TABLE, Option, argument, command
from kerf.cli._messages import say
from kerf.cli._options import CUT, ENCODING, IMAGE_READING, MODEL, read_image_file
from kerf.cli._output_options import CUTOUT, TOLERANCE, export_options
from kerf.cli._outputs import check_outputs, rehearse
from kerf.cli._progress import progress_display
from kerf.cli._prompt_options import PROMPTS, ask_for_prompts, read_prompts
from kerf.cli._regions import LARGE, cut_regions, prompts_for_regions, write_table
from kerf.cli._report import Report, model_fields
from kerf.samples import SAMPLES

_KINDS = tuple(kind.value for kind in pipeline.Kind if kind != "table")  # That is a second output: --table.
_SAMPLES = {sample.name: sample for sample in SAMPLES}


@command(
    argument("path", "an image, a volume, or a .kerf project", metavar="IMAGE", required=False),
    Option("--sample NAME", tuple(_SAMPLES), f"or a bundled picture, with prompts: {', '.join(_SAMPLES)}"),
    Option("-o --output OUT", OUTPUT, "the file to write (required, but for an image's cut-out)"),
    Option("--as KIND", _KINDS, f"what to write: {', '.join(_KINDS)}", "mask", "kind"),
    Option("--table CSV", TABLE, "write each object's size, centre and mean"),
    Option("--boxes CSV", INPUT, "boxes from a table with the columns x0,y0,x1,y1 and perhaps z0,z1"),
    MODEL,
    TOLERANCE,
    ENCODING,
    PROMPTS,
    ANNOTATIONS,
    CUTOUT,
    IMAGE_READING,
    CUT,
    LARGE,
)
def segment(
    path: Path | None,
    sample: str | None,
    output: Path | None,
    kind: pipeline.Kind,
    table: Path | None,
    boxes: Path | None,
    model: str | None,
    tolerance: float | None,
    cutout: dict[str, Any],
    encoding: str | None,
    backend: gpucore.BackendName,
    **sections: dict[str, Any],
) -> Report:
    from kerf.document import is_project

    if boxes:
        listed = _listed_boxes(boxes, sections["prompts"].get("decimal"), encoding)
        sections["prompts"]["box"] = (*sections["prompts"].get("box", ()), *listed)
    options, annotated = export_options(kind, cutout, tolerance, encoding), sections["annotated"]
    check_annotated(annotated, sections["prompts"])
    if sample and not path:
        chosen = _SAMPLES[sample]
        own = {"box": chosen.box, "foreground": chosen.foreground, "background": chosen.background}
        path = chosen.image
        sections["prompts"] = sections["prompts"] or {name: [value] for name, value in own.items() if value}
    elif sample or not path:
        raise click.UsageError("give either an IMAGE or --sample")
    is_cutout = kind == pipeline.Kind.CUTOUT
    if not output and (sample or is_project(path) or not is_cutout):
        raise click.UsageError("Missing option '-o' / '--output'")
    classes = output.with_name(pipeline.YOLO_CLASSES) if output and kind == pipeline.Kind.YOLO else None
    check_outputs([output, table, classes], [path])
    if output and is_project(path):
        if model and pipeline.asked_model(model) not in ("auto", "none"):
            sections["cut"]["model"] = model
        result, used = _from_project(path, [output, table, classes], backend, sections), None
    else:
        image = read_image_file(path, sections["reading"], lazy=True)
        image = replace(image, zarr_format=sections["large"].get("zarr_format", image.zarr_format))
        output, settings = output or _output_beside(path, image), gpucore.SegmentSettings(**sections["cut"])
        given, scheduler = sections["prompts"] | annotated, sections["large"].get("scheduler")
        if marks := prompts_for_regions(path, image, output, kind, given, encoding, scheduler):
            found, used = cut_regions(image, marks, settings, output, model, backend, scheduler)
            if table:
                write_table(table, image, output)
            return _report_of_regions(output, kind, image, found, used)
        image = _loaded(path, image)
        if annotated:
            _rehearse(path, image, output, kind, options)
            cut = partial(_from_prompts, path, image, settings=settings, asked=model, backend=backend)
            result, used = from_annotations(path, image, cut, encoding, kind, output, **annotated)
        elif is_cutout and not (sections["prompts"] or image.is_stack) and settings.method == "mincut":
            _rehearse(path, image, output, kind, options)
            result, used = _from_subject(path, image, settings, model, backend)
        else:
            prompts = read_prompts(path, image, encoding, **sections["prompts"])
            _rehearse(path, image, output, kind, options)
            result, used = _from_prompts(path, image, prompts, settings, model, backend)
    with progress_display("writing") as progress:
        is_on_gpu = "cuda" in (backend, result.backend)  # Starting it only for a soft edge would not pay.
        options = replace(options, progress=progress, backend="cuda" if is_on_gpu else "cpu")
        pipeline.export(output, kind, result, options)
        if table:
            pipeline.export(table, pipeline.Kind.TABLE, result, options)
    return _report(output, kind, result, used or result.made_by)


def _listed_boxes(path: Path, decimal: Any, encoding: str | None) -> list[tuple[int, ...]]:
    boxes: list[tuple[int, ...]] = []
    for prompt in gpucore.io.read_boxes(path, decimal=decimal, encoding=encoding):
        flat, slices = prompt.pixel_box(1, 1) or (), prompt.slices or ()
        boxes.append((*flat[:2], *slices[:1], *flat[2:], *slices[1:]))
    return boxes


def _loaded(path: Path, image: gpucore.io.Image) -> gpucore.io.Image:
    try:
        return image.loaded()
    except gpucore.InputError as error:
        raise gpucore.InputError(f"{path}: {error}") from None


def _output_beside(path: Path, image: gpucore.io.Image) -> Path:
    from kerf.document import stem_of

    cutout = pipeline.EXPORTS[pipeline.Kind.CUTOUT]
    output = path.with_name(
        stem_of(Path(pipeline.public_name(path))) + cutout.ending + cutout.suffixes_for(image)[0]
    )
    if output.exists():
        raise gpucore.InputError(f"{output} is there already. To replace it, or write elsewhere, give -o.")
    check_outputs([output], [path])
    return output


def _rehearse(
    path: Path, image: gpucore.io.Image, output: Path, kind: pipeline.Kind, options: pipeline.ExportOptions
) -> None:
    def write_trial(file: Path, corner: gpucore.io.Image, labels: Any) -> None:
        trial = pipeline.Result(corner, path, labels, ["object"])
        pipeline.export(file, kind, trial, replace(options, soft_edges=False, encoding=None))

    rehearse(output, image, write_trial)


def _from_prompts(
    path: Path,
    image: gpucore.io.Image,
    prompts: pipeline.MergedPrompts,
    settings: gpucore.SegmentSettings,
    asked: str | None,
    backend: gpucore.BackendName,
) -> tuple[pipeline.Result, pipeline.Model | None]:
    uses = pipeline.uses_of(image.is_stack, prompts.marks if settings.method == "mincut" else ())
    with progress_display("segmenting") as progress:
        model = pipeline.choose_model(asked, uses, say, backend=backend, progress=progress)
        settings = replace(settings, model=model.name if model else None)
        if settings.method == "mincut":
            gpucore.precompile(backend=backend)
        return pipeline.solve(image, path, prompts, settings, backend=backend, progress=progress), model


def _from_subject(
    path: Path,
    image: gpucore.io.Image,
    settings: gpucore.SegmentSettings,
    asked: str | None,
    backend: gpucore.BackendName,
) -> tuple[pipeline.Result, pipeline.Model]:
    name, uses = pipeline.asked_model(asked), pipeline.uses_of(False)
    request = f"{ask_for_prompts(path, image)} With a model, a cut-out needs no prompt"
    with progress_display("segmenting") as progress:
        try:  # Colours cannot stand in here, so auto's model is asked for by name.
            wanted = pipeline.AUTO_MODEL if name == "auto" else name
            model = pipeline.choose_model(wanted, uses, say, backend=backend, progress=progress)
        except gpucore.ModelError as error:
            if name != "auto":
                raise
            raise gpucore.InputError(f"{request}. {error}") from None
        if model is None:
            raise gpucore.InputError(f"{request}: give --model auto.")
        settings = replace(settings, model=model.name)
        return pipeline.solve_subject(image, path, settings, backend=backend, progress=progress), model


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


def _report(
    output: Path,
    kind: pipeline.Kind,
    cut: pipeline.Result,
    model: pipeline.Model | gpucore.LoadedModel | None,
) -> Report:
    import numpy as np

    numbers = cut.labels[cut.labels != 0]
    area, count = numbers.size, len(np.unique(numbers))
    if area == 0:
        say("the mask is empty. Mark the object with a stroke, or lower the smoothness.")
    return _summary(output, kind, cut.labels.shape, count, area, cut.backend, model)


def _report_of_regions(
    output: Path,
    kind: pipeline.Kind,
    image: gpucore.io.Image,
    found: gpucore.RegionResult,
    model: pipeline.Model | None,
) -> Report:
    areas, backend = [area for area in found.areas.values() if area], max(found.backends, default="cpu")
    fields, text, _ = _summary(output, kind, image.shape, len(areas), sum(areas), backend, model)
    kept = f", {found.resumed:,} of them in an earlier run" * bool(found.resumed)
    regions = f"{found.regions:,} region{'s' * (found.regions != 1)}"
    return Report(
        {**fields, "regions": found.regions, "resumed": found.resumed}, f"{text} in {regions}{kept}"
    )


def _summary(
    output: Path,
    kind: pipeline.Kind,
    shape: tuple[int, ...],
    count: int,
    area: int,
    backend: str | None,
    model: pipeline.Model | gpucore.LoadedModel | None,
) -> Report:
    sides = dict(zip(("width", "height", "slices"), reversed(shape), strict=False))
    fields = {"output": output, "kind": kind, **sides, "objects": count, "area": area, "backend": backend}
    amount = f"{count:,} objects, " * (count > 1) + f"{area:,} {'voxels' if len(shape) > 2 else 'pixels'}"
    share = f"{area / math.prod(shape):.1%} of {'x'.join(map(str, sides.values()))}"
    origin = {"cuda": "cut on the GPU", "cpu": "cut on the CPU", None: "from the project"}[backend]
    fields |= model_fields(model)
    finder = f"found by {pipeline.ran_on(model.name, model.device)}, " if model else ""
    return Report(fields, f"{output}: {amount}, {share}, {finder}{origin}")
