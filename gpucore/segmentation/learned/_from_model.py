"""The coarse answers of a picture's objects, from the model's logits."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import torch

from gpucore.pixels import Region
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.energy._unary import LOG_ODDS_UNITS
from gpucore.segmentation.features._coarse_grid import CoarseGrid
from gpucore.segmentation.learned._points import StrokePoints
from gpucore.segmentation.learned._questions import Choice, ask, ask_boxes
from gpucore.segmentation.learned._views import Views, bounds_in_picture, resampled

_BOXES_AT_ONCE = 16  # more saves launches, and costs about 60 MB a box
_CELLS = 30_000  # of an object's coarse grid, at most: about the model's own for half of its view
_MARGIN = 0.15  # of an object's size, round its mask, so that a later stroke beside it needs no new answer
_NATS_PER_LOGIT = 8.0  # against the pairwise term; more follows the model, and less the image's edges
_MOST_NATS = 50.0


def from_model(
    scene: Scene, views: Views, numbers: Sequence[int], levels: Mapping[int, int], may_crop: bool
) -> Iterator[tuple[int, CoarseAnswer]]:
    """Objects that share a view come together, so that each view is encoded once."""
    prompts, strokes, network = scene.prompts, StrokePoints(scene), views.network
    by_view: defaultdict[Region, list[int]] = defaultdict(list)
    located: dict[int, Choice] = {}
    for number in numbers:
        bounds = prompts.boxes.get(number) or prompts.stroke_bounds[number]
        if may_crop and number not in prompts.boxes and views.around(bounds) != views.frame:
            # Only the whole picture can say how large a thing is from a click.
            with network.running():
                choice = ask(views, views.frame, strokes.marks(number), levels.get(number))
                bounds = bounds.joined(bounds_in_picture(choice.logits, views.frame))
            if views.around(bounds) == views.frame:
                located[number] = choice
        by_view[views.around(bounds) if may_crop else views.frame].append(number)

    for view, members in by_view.items():
        for start in range(0, len(members), _BOXES_AT_ONCE):
            marks = {number: strokes.marks(number) for number in members[start : start + _BOXES_AT_ONCE]}
            boxes = {number: one.box for number, one in marks.items() if one.box and not one.has_strokes}
            with network.running():
                choices = (
                    dict(zip(boxes, ask_boxes(views, view, [*boxes.values()]), strict=True)) if boxes else {}
                )
                for number in marks.keys() - choices.keys():
                    choices[number] = located.get(number) or ask(
                        views, view, marks[number], levels.get(number)
                    )
                answers = [(number, _answer(scene, views, view, number, choices[number])) for number in marks]
            yield from answers


def _answer(scene: Scene, views: Views, view: Region, number: int, choice: Choice) -> CoarseAnswer:
    image, box = scene.image, scene.prompts.boxes.get(number)
    bounds = box or scene.prompts.stroke_bounds[number].joined(bounds_in_picture(choice.logits, view))
    window = image.grid.around(bounds, 1 if box else _MARGIN * max(bounds.shape)).clipped(view).joined(bounds)
    grid = CoarseGrid.choose(image.grid, window, _CELLS)
    logits = resampled(choice.logits, view, window, grid.factors[1:], grid.cells.shape[1:])
    nats = (logits * _NATS_PER_LOGIT).clamp(-_MOST_NATS, _MOST_NATS)
    log_odds = (nats * LOG_ODDS_UNITS).to(torch.int16)[None]
    return CoarseAnswer(grid, views.network.to_backend(log_odds, image.backend))
