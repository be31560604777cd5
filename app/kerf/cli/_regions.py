"""The parts of `kerf segment` and `kerf measure` for images that stay on disk."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gpucore
from kerf import pipeline
from kerf.cli._command import Option, Section
from kerf.cli._messages import say
from kerf.cli._options import read_image_file
from kerf.cli._progress import progress_display
from kerf.cli._prompt_options import ask_for_prompts

if TYPE_CHECKING:
    from kerf.columns import Columns

LARGE = Section(
    "large",
    "Large images (with -o NAME.zarr, only each object's region is read and written)",
    Option("--scheduler ADDRESS", str, "cut the regions on this dask.distributed cluster"),
    Option("--zarr-format N", (2, 3), "2 (OME-Zarr 0.4) or 3 (0.5) (default: the image's, or else 2)"),
)
_TAKEN = {"box", "point", "points", "prior", "prior_kind", "background_value", "decimal"}
_NEEDS = "boxes, points or a label image of its size as the prior, and -o NAME.zarr for its labels"
_MOST_NAMED = 10
_MOST_MEASURED = 2**28  # pixels of labels that are measured in memory


def prompts_for_regions(
    path: Path,
    image: gpucore.io.Image,
    output: Path,
    kind: pipeline.Kind,
    given: Mapping[str, Any],
    encoding: str | None,
    scheduler: str | None,
) -> pipeline.RegionPrompts | None:
    """None if the image is to be cut in memory."""
    _check_apart(output, path, given.get("prior"))
    must = scheduler or not pipeline.fits_one_cut(image)
    can = gpucore.io.is_zarr_output(output) and kind in ("mask", "labels")
    can &= all(name in _TAKEN for name, value in given.items() if value)
    prior = None
    if can and (must or pipeline.is_on_disk(image)):
        if "prior" in given:
            prior = pipeline.label_prior(
                given["prior"], image, given.get("prior_kind"), given.get("background_value")
            )
        if prior is not None or "prior" not in given:
            clicks = [gpucore.io.Prompt("", points=(one,)) for one in given.get("point", ())]
            if "points" in given:
                clicks += gpucore.io.read_points(
                    given["points"], decimal=given.get("decimal"), encoding=encoding
                )
            if not (clicks or given.get("box") or prior is not None):
                raise gpucore.InputError(ask_for_prompts(path, image))
            _check_box_forms(path, image, given.get("box", ()))
            return pipeline.region_prompts(image, given.get("box", ()), clicks, prior)
    if scheduler:
        raise gpucore.InputError(f"--scheduler cuts an image region by region. That takes {_NEEDS}.")
    if must:
        size = "x".join(map(str, image.shape[::-1]))
        raise gpucore.InputError(f"{path} ({size}) is too large to cut at once. Give {_NEEDS}.")
    return None


def _check_apart(output: Path, image: Path, prior: Path | None) -> None:
    """A Zarr output may hold an input, or be the labels that a prior's folder stands for."""
    target = output.resolve()
    for source in filter(None, (image, prior)):
        if target in source.resolve().parents:
            raise gpucore.InputError(f"{output} would overwrite the input {source}. Choose another name.")
    if prior and prior.resolve() in target.parents:
        raise gpucore.InputError(f"{output} lies in the prior. Name that exactly, as in {prior}/labels/NAME.")


def _check_box_forms(path: Path, image: gpucore.io.Image, boxes: Sequence[tuple[int, ...]]) -> None:
    if any(len(box) != 2 * len(image.shape) for box in boxes):
        what = "a volume, so a box needs z0 and z1" if image.is_stack else "a flat picture, so a box has no z"
        raise gpucore.InputError(f"{path} is {what}.")


def cut_regions(
    image: gpucore.io.Image,
    prompts: pipeline.RegionPrompts,
    settings: gpucore.SegmentSettings,
    output: Path,
    asked: str | None,
    backend: gpucore.BackendName,
    scheduler: str | None,
) -> tuple[gpucore.RegionResult, pipeline.Model | None]:
    """Auto means no model here, since one encodes every slice of every region."""
    name, model = pipeline.asked_model(asked), None
    with _cluster(scheduler) as executor, progress_display("planning", time_left=True) as progress:
        if name != "auto" and settings.method == "mincut" and (prompts.boxes or prompts.points):
            uses, loads_on = pipeline.uses_of(image.is_stack), None if scheduler else backend
            model = pipeline.choose_model(name, uses, say, backend=loads_on, progress=progress)
        settings = replace(settings, model=model.name if model else None)
        try:
            result = pipeline.solve_regions(
                image, prompts, settings, output, say, progress, executor=executor, backend=backend
            )
        except KeyboardInterrupt:
            say("the regions that are finished are kept. Run the same command again to go on.")
            raise
    if empty := [number for number, area in result.areas.items() if not area]:
        say(f"{_named(empty)} came out empty.")
    if result.cut_off:
        say(f"{_named(result.cut_off)} outgrew the largest region of a click. Give such objects a box.")
    return result, model


def write_table(table: Path, image: gpucore.io.Image, output: Path) -> None:
    with progress_display("measuring", time_left=True) as progress:
        labels = gpucore.io.open_labels(output, image)[0].pixels
        pipeline.region_table(image, labels, lambda _: "object", progress).write(table)


def measure_on_disk(
    labels: Path, image: Path | None, series: str | None, reading: dict[str, Any]
) -> Columns | None:
    """The table of `kerf measure`, or None unless the labels are too large to be read whole."""
    if not gpucore.io.stays_on_disk(labels):
        return None
    series = series if image else reading.get("series", series)
    if math.prod(gpucore.io.open_labels(labels, series=series)[0].shape) <= _MOST_MEASURED:
        return None
    source = read_image_file(image or labels, reading if image else {"series": series} | reading, lazy=True)
    objects = gpucore.io.open_labels(labels, source, series=series)[0]
    if source.spacing is None:
        source = replace(source, spacing=objects.spacing, unit=objects.unit)
    with progress_display("measuring", time_left=True) as progress:
        return pipeline.region_table(source, objects.pixels, None, progress, intensities=image is not None)


@contextmanager
def _cluster(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    from kerf.batch.execution._pool import cluster

    with cluster(address) as workers:
        try:
            yield workers
        except workers.lost as error:
            raise MemoryError(
                "Each worker that took one of the regions has died. Give them more memory, and run the same "
                "command again to go on."
            ) from error


def _named(numbers: Sequence[int]) -> str:
    more = f" and {len(numbers) - _MOST_NAMED:,} more" * (len(numbers) > _MOST_NAMED)
    return f"object{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:_MOST_NAMED]))}{more}"
