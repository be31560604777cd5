"""The coarse answers of a picture's objects, from the model's logits."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch

from gpucore.pixels import Region
from gpucore.runtime import Array
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.energy._unary import LOG_ODDS_UNITS
from gpucore.segmentation.features._coarse_grid import CoarseGrid
from gpucore.segmentation.learned._points import StrokePoints
from gpucore.segmentation.learned._questions import Choice, ask_again, ask_boxes, ask_strokes
from gpucore.segmentation.learned._views import Views, resampled

_BOXES_AT_ONCE = 16  # more saves launches, and costs about 60 MB a box
_CELLS = 30_000  # of an object's coarse grid, at most: about the model's own for half of its view
_MARGIN = 0.15  # of an object's size, round its mask, so that a later stroke beside it needs no new answer
_NATS_PER_LOGIT = 8.0  # against the pairwise term; more follows the model, and less the image's edges
_ELLIPSE = 15.0  # logits, for the middle of a box, times the model's doubt: an object tends to fill its box
_MOST_NATS = 50.0


def from_model(
    scene: Scene, views: Views, numbers: Sequence[int], levels: Mapping[int, int], may_crop: bool
) -> Iterator[tuple[int, CoarseAnswer]]:
    """Objects that share a view come together, so that each view is encoded once."""
    prompts, strokes, running = scene.prompts, StrokePoints(scene), views.network.running
    view_of = views.around if may_crop else lambda _: views.frame
    by_view: defaultdict[Region, list[int]] = defaultdict(list)
    for number in numbers:
        by_view[view_of(prompts.boxes.get(number) or prompts.region_of_interest(number))].append(number)

    def from_strokes(view: Region, number: int) -> Choice:
        marks = strokes.marks(number)
        first = ask_strokes(views, view, marks, levels.get(number))
        # Only the first answer can say how large a thing is, and so whether it deserves a crop.
        closer = view if marks.box else view_of(marks.bounds.joined(first.bounds))
        return ask_again(views, closer if closer.cells < view.cells else view, marks, first)

    for view, members in by_view.items():
        plain = [number for number in members if not strokes.marks(number).has_strokes]
        for start in range(0, len(plain), _BOXES_AT_ONCE):
            chunk = plain[start : start + _BOXES_AT_ONCE]
            with running():
                choices = ask_boxes(views, view, [prompts.boxes[number] for number in chunk])
                answers = [as_answer(scene, views, *pair) for pair in zip(chunk, choices, strict=True)]
            yield from zip(chunk, answers, strict=True)
        for number in sorted({*members} - {*plain}):
            with running():
                answer = as_answer(scene, views, number, from_strokes(view, number))
            yield number, answer


def as_answer(scene: Scene, views: Views, number: int, choice: Choice) -> CoarseAnswer:
    image, box = scene.image, scene.prompts.boxes.get(number)
    bounds = box or scene.prompts.stroke_bounds[number].joined(choice.bounds)
    window = image.grid.around(bounds, 1 if box else _MARGIN * max(bounds.shape))
    grid = CoarseGrid.choose(image.grid, window.clipped(choice.view).joined(bounds), _CELLS)
    logits = resampled(choice.logits, choice.view, grid.window, grid.factors[1:], grid.cells.shape[1:])
    if box:
        logits += (1 - choice.score) * views.network.tensor(_ELLIPSE * _depth_in_ellipse(grid, box))
    nats = (logits * _NATS_PER_LOGIT).clamp(-_MOST_NATS, _MOST_NATS)
    log_odds = (nats * LOG_ODDS_UNITS).to(torch.int16)[None]
    return CoarseAnswer(grid, views.network.to_backend(log_odds, image.backend))


def _depth_in_ellipse(grid: CoarseGrid, box: Region) -> Array:
    """For each cell: 1 in the middle of the box, 0 on its inscribed ellipse, and below 0 in its corners."""
    x0, y0, _, x1, y1, _ = grid.in_cells(box)
    rows, columns = (np.arange(size) + 0.5 for size in grid.cells.shape[1:])
    return 1 - np.hypot((2 * rows[:, None] - y0 - y1) / (y1 - y0), (2 * columns - x0 - x1) / (x1 - x0))
