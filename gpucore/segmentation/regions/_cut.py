"""Cuts one window, on this machine or on a cluster's worker."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels import Region
from gpucore.runtime import Array, Backend, BackendName, Monitor, to_host, use_backend
from gpucore.segmentation._segmenter import Segmenter
from gpucore.segmentation._settings import SegmentSettings
from gpucore.segmentation.features._image import FeatureImage
from gpucore.segmentation.prompts._numbers import label_dtype
from gpucore.segmentation.prompts._prior import Prior
from gpucore.segmentation.prompts._strokes import strokes_from_masks
from gpucore.segmentation.regions._plan import Marks, Task

_SAMPLED_ROWS = 256


class Piece(NamedTuple):
    """All that a task's cut depends on. `pixels` end in channels, and they and `prior` cover its window."""

    task: Task
    marks: Mapping[int, Marks]
    pixels: Array
    prior: NDArray[Any] | None
    spacing: tuple[float, ...]
    settings: SegmentSettings


def choose_and_cut(
    piece: Piece, backend: BackendName, monitor: Monitor | None = None
) -> tuple[NDArray[Any], Literal["cuda", "cpu"]]:
    with use_backend(backend) as chosen:
        return cut_piece(piece, chosen, monitor or Monitor()), chosen.name


def cut_piece(piece: Piece, backend: Backend, monitor: Monitor) -> NDArray[Any]:
    """The labels of the task's own objects, on the host, with the shape of its window."""
    task, window = piece.task, piece.task.window
    # The solver's tables grow with the highest number, so here the objects count from 1.
    numbers = sorted({*task.own, *task.others})
    marks = {rank: piece.marks[number] for rank, number in enumerate(numbers, 1)}
    image = FeatureImage(backend, piece.pixels, piece.spacing, -1, _least_spans(piece.pixels))
    segmenter = Segmenter(image, is_live=False)
    prompts = segmenter.prompts
    prompts.set_boxes({k: Region.spanning(_ends(one.box, window)) for k, one in marks.items() if one.box})
    if piece.prior is not None:
        prompts.set_prior(Prior.checked(image, _ranks(piece.prior, numbers), "labels"))
    if clicks := [(rank, click) for rank, one in marks.items() for click in one.clicks]:
        strokes = np.zeros(window.shape, np.uint32)
        for rank, click in reversed(clicks):
            strokes[click.slices_in(window)] = rank
        prompts.set_strokes(*strokes_from_masks(backend, image.grid, strokes.reshape(image.grid.shape), None))
    segmenter.solve(piece.settings, monitor)
    own = set(task.own)
    kept = np.array([0, *(number * (number in own) for number in numbers)], label_dtype(max(own)))
    return np.asarray(kept[to_host(segmenter.labels)])


def _least_spans(pixels: Array) -> NDArray[np.float64] | None:
    """Ranges that give every channel's noise the same weight.

    In a small region a channel often holds only noise, which its own range would raise to full contrast.
    """
    if pixels.shape[-1] == 1 or pixels.shape[-2] == 1:
        return None
    rows = pixels.reshape(-1, *pixels.shape[-2:])
    rows = np.nan_to_num(rows[:: -(-len(rows) // _SAMPLED_ROWS)].astype(np.float64), posinf=0, neginf=0)
    noise, spans = np.median(abs(np.diff(rows, axis=1)), axis=(0, 1)), np.ptp(rows, axis=(0, 1))
    return np.asarray(noise * (spans[noise > 0] / noise[noise > 0]).max(initial=0))


def _ends(region: Region, window: Region) -> list[tuple[int, int]]:
    return [(span.start, span.stop) for span in region.slices_in(window)]


def _ranks(labels: NDArray[Any], numbers: list[int]) -> NDArray[np.uint32]:
    """Each pixel's place among `numbers`, from 1. Other objects become background."""
    known = np.array(numbers)
    places = np.searchsorted(known, labels).clip(max=len(known) - 1)
    return np.where(known[places] == labels, places + 1, 0).astype(np.uint32)
