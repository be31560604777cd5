"""The coarse answers of a picture's objects, from the model's logits."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, MutableMapping, Sequence

import torch

from gpucore.pixels import Region
from gpucore.runtime import Backend
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.features._pixel_grid import PixelGrid
from gpucore.segmentation.learned._backdrop import are_backdrop
from gpucore.segmentation.learned._halo import cores_of_halos
from gpucore.segmentation.learned._points import StrokePoints
from gpucore.segmentation.learned._questions import ask_again, ask_boxes, ask_strokes
from gpucore.segmentation.learned._unary import Found, as_answers
from gpucore.segmentation.learned._views import Views

_BOXES_AT_ONCE = 16  # more saves launches, and costs about 60 MB a box

Answers = Iterator[tuple[int, CoarseAnswer | None]]
Scores = MutableMapping[int, torch.Tensor]


def from_model(
    scene: Scene,
    views: Views,
    numbers: Sequence[int],
    levels: Mapping[int, int],
    may_crop: bool,
    scores: Scores,
) -> Answers:
    """None where the model found no object. Objects that share a view come together, to encode it once.

    The model's score for each answer is put in `scores`, and stays on its device.
    """
    prompts, image, strokes = scene.prompts, scene.image, StrokePoints(scene)
    view_of = views.around if may_crop else lambda _: views.frame
    by_view: defaultdict[Region, list[int]] = defaultdict(list)
    for number in numbers:
        by_view[view_of(prompts.boxes.get(number) or prompts.region_of_interest(number))].append(number)

    def from_strokes(view: Region, number: int) -> CoarseAnswer | None:
        marks = strokes.marks(number)
        first = ask_strokes(views, view, marks, levels.get(number))
        # Only the first answer can say how large a thing is, and so whether it deserves a crop.
        closer = view if marks.box or not may_crop else view_of(marks.bounds.joined(first.bounds))
        choice = ask_again(views, closer if closer.cells < view.cells else view, marks, first)
        if (
            marks.box
            and number not in prompts.stroke_bounds
            and any(are_backdrop(views, [choice], [marks.box]))
        ):
            return None
        scores[number] = choice.score
        bounds = marks.box or prompts.stroke_bounds[number].joined(choice.bounds)
        return as_answers(views.network, image.backend, image.grid, [Found(choice, bounds, bool(marks.box))])[
            0
        ]

    for view, members in by_view.items():
        plain = {number: prompts.boxes[number] for number in members if not strokes.marks(number).has_strokes}
        yield from _in_view(views, view, image.backend, image.grid, plain, may_crop, scores)
        for number in sorted({*members} - {*plain}):
            with views.network.running():
                answer = from_strokes(view, number)
            yield number, answer


def from_boxes(
    views: Views, backend: Backend, grid: PixelGrid, boxes: Mapping[int, Region], scores: Scores
) -> Answers:
    """As `from_model`, for a picture that has nothing but boxes."""
    by_view: defaultdict[Region, dict[int, Region]] = defaultdict(dict)
    for number, box in sorted(boxes.items()):
        by_view[views.around(box)][number] = box
    for view, members in by_view.items():
        yield from _in_view(views, view, backend, grid, members, True, scores)


def _in_view(
    views: Views,
    view: Region,
    backend: Backend,
    grid: PixelGrid,
    boxes: Mapping[int, Region],
    may_crop: bool,
    scores: Scores,
) -> Answers:
    zooms = {number: views.zoomed(box) if may_crop else None for number, box in boxes.items()}
    numbers = sorted(boxes, key=lambda number: zooms[number] or view)
    for start in range(0, len(numbers), _BOXES_AT_ONCE):
        chunk = numbers[start : start + _BOXES_AT_ONCE]
        asked = [boxes[number] for number in chunk]
        with views.network.running():
            choices = ask_boxes(views, view, [(boxes[number], zooms[number]) for number in chunk])
            for k, core in cores_of_halos(views, choices, asked).items():
                choices[k] = ask_boxes(views, view, [(core, zooms[chunk[k]])])[0]
            objects = [Found(choice, box, True) for choice, box in zip(choices, asked, strict=True)]
            answers = as_answers(views.network, backend, grid, objects)
            wrong = are_backdrop(views, choices, asked)
        for number, choice, answer, is_wrong in zip(chunk, choices, answers, wrong, strict=True):
            if not is_wrong:
                scores[number] = choice.score
            yield number, None if is_wrong else answer


def fetch_scores(scores: Mapping[int, torch.Tensor]) -> dict[int, float]:
    """The host waits once, for all of them. A score of 1 is not the model's: see `ask_boxes`."""
    values = torch.stack([*scores.values()]).tolist() if scores else []
    return {number: value for number, value in sorted(zip(scores, values, strict=True)) if value < 1}
