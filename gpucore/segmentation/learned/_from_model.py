"""The coarse answers of a picture's objects, from the model's logits."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from gpucore.pixels import Region
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.energy._unary import LOG_ODDS_UNITS
from gpucore.segmentation.features._coarse_grid import CoarseGrid
from gpucore.segmentation.learned._backdrop import is_backdrop
from gpucore.segmentation.learned._points import StrokePoints
from gpucore.segmentation.learned._questions import Choice, ask_again, ask_boxes, ask_strokes
from gpucore.segmentation.learned._views import Views, resampled

_BOXES_AT_ONCE = 16  # more saves launches, and costs about 60 MB a box
_CELLS = 2**16  # of an object's coarse grid, at most: as many as the model gives for a whole view
_MARGIN = 0.15  # of an object's size, round its mask, so that a later stroke beside it needs no new answer

# From logits to the unary term.
_NATS_PER_LOGIT = 6.5  # More follows the model, and less the image's edges.
_MOST_NATS = 100.0  # near what an int16 holds: where two objects both reach it, neither is preferred
_USUAL_SIZE, _SIZE_POWER = 100, 0.4  # A smaller object counts more: it keeps its shape, and wins overlaps.
_LEAST_PEAK = 3.0  # The logits are raised until their highest is this, since a prompt means some object.

# An object tends to fill its box. That counts, in logits, as far as the model's score falls below _SURE.
_SURE, _ELLIPSE, _ELLIPSE_RADIUS = 0.95, 18.0, 1.2


def from_model(
    scene: Scene,
    views: Views,
    numbers: Sequence[int],
    levels: Mapping[int, int],
    may_crop: bool,
    scores: dict[int, torch.Tensor],
) -> Iterator[tuple[int, CoarseAnswer | None]]:
    """None where the model found no object. Objects that share a view come together, to encode it once.

    The model's score for each answer is put in `scores`, and stays on its device.
    """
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

    def checked(number: int, choice: Choice) -> CoarseAnswer | None:
        box = prompts.boxes.get(number)
        if box and number not in prompts.stroke_bounds and is_backdrop(scene.image.pixels, choice, box):
            return None
        scores[number] = choice.score
        return as_answer(scene, views, number, choice)

    for view, members in by_view.items():
        plain = [number for number in members if not strokes.marks(number).has_strokes]
        zooms = {number: views.zoomed(prompts.boxes[number]) if may_crop else None for number in plain}
        plain.sort(key=lambda number: zooms[number] or view)
        for start in range(0, len(plain), _BOXES_AT_ONCE):
            chunk = plain[start : start + _BOXES_AT_ONCE]
            with running():
                choices = ask_boxes(views, view, [(prompts.boxes[number], zooms[number]) for number in chunk])
                answers = [*map(checked, chunk, choices)]
            yield from zip(chunk, answers, strict=True)
        for number in sorted({*members} - {*plain}):
            with running():
                answer = checked(number, from_strokes(view, number))
            yield number, answer


def fetch_scores(scores: Mapping[int, torch.Tensor]) -> dict[int, float]:
    """The host waits once, for all of them. A score of 1 is not the model's: see `ask_boxes`."""
    values = torch.stack([*scores.values()]).tolist()
    return {number: value for number, value in sorted(zip(scores, values, strict=True)) if value < 1}


def as_answer(scene: Scene, views: Views, number: int, choice: Choice) -> CoarseAnswer:
    image, box = scene.image, scene.prompts.boxes.get(number)
    bounds = box or scene.prompts.stroke_bounds[number].joined(choice.bounds)
    window = image.grid.around(bounds, 1 if box else _MARGIN * max(bounds.shape))
    grid = CoarseGrid.choose(image.grid, window.clipped(choice.view).joined(bounds), _CELLS)
    logits = resampled(choice.logits, choice.view, grid.window, grid.factors[1:], grid.cells.shape[1:])
    size = image.grid.mean_side(bounds)
    if box:
        doubt = (_SURE - choice.score).clamp(min=0)
        logits += doubt * views.network.tensor(_ELLIPSE * _ellipse(grid, box))
    logits += (_LEAST_PEAK - logits.max()).clamp(min=0)
    nats = (logits * _NATS_PER_LOGIT * (_USUAL_SIZE / size) ** _SIZE_POWER).clamp(-_MOST_NATS, _MOST_NATS)
    log_odds = (nats * LOG_ODDS_UNITS).to(torch.int16)[None]
    return CoarseAnswer(grid, views.network.to_backend(log_odds, image.backend))


def _ellipse(grid: CoarseGrid, box: Region) -> NDArray[np.float64]:
    """For each cell: highest in the box's middle, and falling to 0 just outside its inscribed ellipse."""
    x0, y0, _, x1, y1, _ = grid.in_cells(box)
    rows, columns = (np.arange(size) + 0.5 for size in grid.cells.shape[1:])
    radius = np.hypot((2 * rows[:, None] - y0 - y1) / (y1 - y0), (2 * columns - x0 - x1) / (x1 - x0))
    return np.asarray(_ELLIPSE_RADIUS - radius)
