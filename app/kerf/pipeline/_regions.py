"""Cuts an image region by region into an OME-Zarr folder, and goes on where an earlier run ended."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gpucore
from gpucore.pixels._blocks import blocks_of
from kerf.pipeline._clicks import Pixel, assign_clicks, pixels_of

MOST_CELLS = 2**30  # that `gpucore.segment` takes
EDITED_MARK = ".kerf-edited"  # a file in labels that the window has saved regions into
_SMALL_PRIOR = 2**27  # pixels. Up to here a prior is read whole, and its kind told as any other's is.


@dataclass(frozen=True)
class RegionPrompts:
    """As `gpucore.RegionJob` takes them."""

    boxes: dict[int, tuple[int, ...]]
    points: dict[int, list[Pixel]]
    prior: Any


def is_on_disk(image: gpucore.io.Image) -> bool:
    return isinstance(image.pixels, gpucore.io.LazyPixels)


def fits_one_cut(image: gpucore.io.Image) -> bool:
    return math.prod(image.shape) <= MOST_CELLS


def label_prior(
    path: Path,
    image: gpucore.io.Image,
    kind: gpucore.io.PriorKind | None,
    background_value: int | None = None,
) -> Any:
    """The prior as a sliceable label image of the image's shape. None if it is of another kind or size."""
    if math.prod(image.shape) <= _SMALL_PRIOR:
        prior = gpucore.io.read_prior(path, image, prior_kind=kind, background_value=background_value)
        return prior if prior.dtype.kind == "u" and prior.shape == image.shape else None
    if kind not in (None, "labels") or background_value:
        return None
    layer, are_labels = gpucore.io.open_labels(path, image)
    if not (are_labels or kind):
        problem = f"{path} is too large to tell from its values whether it holds labels."
        raise gpucore.InputError(gpucore.io.Message(problem, "If it does, say so ({}).", prior_kind="labels"))
    return layer.pixels


def region_prompts(
    image: gpucore.io.Image, boxes: Sequence[tuple[int, ...]], clicks: Sequence[gpucore.io.Prompt], prior: Any
) -> RegionPrompts:
    """The k-th box is object k's. A click is that of the prior's object or box under it, or else a new one's.

    New objects' numbers follow the prior's highest, so all of the prior is read for those.
    """
    pixels = []
    for click in clicks:
        try:
            pixels += pixels_of(click, image)
        except gpucore.InputError as error:
            raise gpucore.InputError(f"{click.origin}: {error}" if click.origin else str(error)) from None
    numbered, highest = dict(enumerate(boxes, 1)), len(boxes)
    if prior is not None and pixels:
        highest = max(highest, *(int(prior[area].max()) for area in blocks_of(prior)))
    points: dict[int, list[Pixel]] = {}
    for number, pixel in assign_clicks(
        pixels, numbered, lambda at: 0 if prior is None else int(prior[at]), highest
    ):
        points.setdefault(number, []).append(pixel[::-1])
    return RegionPrompts(numbered, points, prior)


def solve_regions(
    image: gpucore.io.Image,
    prompts: RegionPrompts,
    settings: gpucore.SegmentSettings,
    output: Path,
    note: Callable[[str], object],
    progress: Callable[[gpucore.Progress], object] | None = None,
    **options: Any,
) -> gpucore.RegionResult:
    """`options` are `executor` and `backend`."""
    pixels, has_channels = image.pixels, image.axes.endswith("C")
    if has_channels:
        chosen = list(image.cut_channels or range(image.channel_count))
        pixels = pixels.select(-1, chosen) if isinstance(pixels, gpucore.io.LazyPixels) else image.cut_colors
    job = gpucore.RegionJob(
        pixels,
        prompts.boxes,
        prompts.points,
        prompts.prior,
        spacing=image.grid_spacing,
        channel_axis=-1 if has_channels else None,
        settings=settings,
        progress=progress,
    )
    store = gpucore.io.LabelStore(output, image, job.dtype)
    with locked_output(output):
        if not (store.reopen() and job.resume(store.journal)):
            if store.journal.exists():
                note(f"{output} was made from other pixels, prompts or settings. Starting afresh.")
            store.create()
        result = job.run(store, store.journal, **options)
        store.finish()
    return result


@contextmanager
def locked_output(output: Path) -> Iterator[None]:
    """Two runs would undo each other's chunks. The system frees the lock when its process ends in any way."""
    from filelock import FileLock, Timeout

    target = output.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(target.with_name(f".{target.name}.lock"), blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise gpucore.InputError(
            f"Another run is writing to {output}. Wait, or choose another name."
        ) from None
    try:
        yield
    finally:
        lock.release()
        Path(lock.lock_file).unlink(missing_ok=True)
