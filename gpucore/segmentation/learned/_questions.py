"""Asks the model about one view in several ways, and keeps the answer that fits the marks best."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gpucore.pixels import Region
from gpucore.segmentation.learned._merit import box_merit, click_merit, rim_shares, stroke_merit
from gpucore.segmentation.learned._network import (
    BACKGROUND_POINT,
    BOX_END,
    BOX_START,
    LOGITS_SIDE,
    OBJECT_POINT,
    Query,
)
from gpucore.segmentation.learned._points import NO_POINTS, Marks, Points, spread
from gpucore.segmentation.learned._views import Views, bounds_in_picture, in_view, resampled

_POINTS, _REPAIRS = 4, 2  # for each side's strokes; and for those that the first answer disobeyed
_LEAST_GAP = 0.025  # of the view, between two points of one side
_WHOLE_PICTURE, _BACKDROP_RIM = 0.97, 0.5  # shares of the picture that a box covers, and of its rim a mask
_INSET = 0.6  # pixels. The model was trained on boxes through the outermost pixels, not round them.
_SHORT_STROKE = 0.08  # of the view. One that is shorter says as little of size as a click.


class Choice(NamedTuple):
    view: Region
    logits: Tensor
    score: Tensor  # the model's own estimate of the mask's IoU

    @property
    def bounds(self) -> Region | None:
        return bounds_in_picture(self.logits, self.view)

    def seen_in(self, view: Region) -> Tensor:
        """The logits over another view."""
        steps = np.divide(view.shape[1:], LOGITS_SIDE)
        return (
            self.logits
            if view == self.view
            else resampled(self.logits, self.view, view, steps, self.logits.shape[-2:])
        )


def ask_boxes(views: Views, view: Region, boxes: Sequence[tuple[Region, Region | None]]) -> list[Choice]:
    """Each box gets the mean of two answers. The second is in its zoomed view, or else sees the first.

    Boxes that follow each other and have the same zoomed view are asked about together.
    """
    logits, scores = _boxed(views, view, [query(view, box) for box, _ in boxes])
    choices: list[Choice] = []
    for closer, group in groupby(boxes, lambda pair: pair[1] or view):
        queries = [query(closer, box) for box, _ in group]
        members = slice(len(choices), len(choices) + len(queries))
        firsts = Choice(view, logits[members], scores[members]).seen_in(closer)
        if closer == view:
            queries = [one._replace(mask=first) for one, first in zip(queries, firsts, strict=True)]
        means = (firsts + _boxed(views, closer, queries)[0]) / 2
        choices += [Choice(closer, *pair) for pair in zip(means, scores[members], strict=True)]
    return [_without_surroundings(one, box, views) for one, (box, _) in zip(choices, boxes, strict=True)]


def _boxed(views: Views, view: Region, queries: Sequence[Query]) -> tuple[Tensor, Tensor]:
    """The best mask for each query, and its score."""
    logits, scores = views.network.decode(views.embedding(view), queries)
    best = torch.arange(len(queries), device=scores.device), box_merit(logits, scores).argmax(1)
    return logits[best], scores[best]


def _without_surroundings(choice: Choice, box: Region, views: Views) -> Choice:
    """A box round the whole picture also frames its backdrop, and the model may take that."""
    if box.cells <= _WHOLE_PICTURE * views.frame.cells:
        return choice
    is_backdrop = rim_shares(choice.logits[None] > 0).mean() > _BACKDROP_RIM
    # Such a box says nothing of the object's shape, so there is nothing to fall back on either.
    return Choice(
        choice.view, torch.where(is_backdrop, -choice.logits, choice.logits), torch.ones_like(choice.score)
    )


def ask_click(views: Views, view: Region, marks: Marks, level: int | None) -> tuple[Choice, Tensor]:
    """The reading of one click at that level, or else the best one; and its level."""
    answers = views.answer(view, query(view, None, spread(marks.own, 1, 0)))
    logits, scores = (part[0, 1:] for part in answers)
    by_size = (logits > 0).sum((1, 2)).argsort(descending=True, stable=True)
    logits, scores = logits[by_size], scores[by_size]
    chosen = _best(logits, scores, marks, view) if level is None else by_size.new_tensor([level])
    return Choice(view, logits[chosen][0], scores[chosen][0]), chosen[0]


def ask_strokes(views: Views, view: Region, marks: Marks, level: int | None) -> Choice:
    """A first answer. Distant background points can mislead the model, so it is also asked without them."""
    marks = marks.within(view)
    own, others = (_spread(points, _POINTS, view) for points in (marks.own, marks.others))
    if marks.box is None and len(own) == 1:
        return ask_click(views, view, marks, level)[0]
    queries = [query(view, marks.box, own)] + [query(view, marks.box, own, others)] * bool(len(others))
    logits, scores = (part.flatten(0, 1) for part in views.network.decode(views.embedding(view), queries))
    best = _best(logits, scores, marks, view)
    return Choice(view, logits[best][0], scores[best][0])


def ask_again(views: Views, view: Region, marks: Marks, first: Choice) -> Choice:
    """Improve an answer, in any view. The model is shown its mask, its box, and the strokes it missed."""
    marks, mask = marks.within(view), first.seen_in(view)
    covered, wrong = (logits_at(mask, points, view).cpu().numpy() > 0 for points in (marks.own, marks.others))
    own = np.vstack([_spread(marks.own, _POINTS, view), _spread(marks.own[~covered], _REPAIRS, view)])
    others = _spread(marks.others[wrong], _REPAIRS, view)
    box = marks.box or marks.bounds.joined(first.bounds).clipped(view)
    asked = query(view, box, own, others)._replace(mask=mask)
    logits, scores = views.answer(view, asked)
    return Choice(view, logits[0, 0], scores[0, 0])


def query(view: Region, box: Region | None, own: Points = NO_POINTS, others: Points = NO_POINTS) -> Query:
    corners = (
        np.reshape(box.box(2), (2, 2)) + np.array([[1], [-1]]) * min(_INSET, min(box.shape[1:]) / 8)
        if box
        else NO_POINTS
    )
    kinds = [BOX_START, BOX_END][: len(corners)]
    kinds += [OBJECT_POINT] * len(own) + [BACKGROUND_POINT] * len(others)
    places = in_view(np.vstack([corners, own, others]), view)
    return Query([(x, y, kind) for (x, y), kind in zip(places.tolist(), kinds, strict=True)])


def _spread(points: Points, count: int, view: Region) -> Points:
    return spread(points, count, _LEAST_GAP * max(view.shape))


def _best(logits: Tensor, scores: Tensor, marks: Marks, view: Region) -> Tensor:
    """Its index, as a tensor of one, so that the host need not wait."""
    own, others = (
        (logits_at(logits, points, view) > 0).sum(1) / max(len(points), 1)
        for points in (marks.own, marks.others)
    )
    is_short = marks.box is None and max(marks.bounds.shape) < _SHORT_STROKE * max(view.shape)
    return (click_merit if is_short else stroke_merit)(logits, scores, own, others).argmax()[None]


def logits_at(logits: Tensor, points: Points, view: Region) -> Tensor:
    cells = torch.from_numpy((in_view(points, view) * LOGITS_SIDE).astype(np.int64)).to(logits.device)
    return logits[..., cells[:, 1], cells[:, 0]]
