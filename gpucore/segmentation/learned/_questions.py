"""Asks the model about one view in several ways, and keeps the answer that fits the marks best."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gpucore.pixels import Region
from gpucore.segmentation.learned._network import (
    BACKGROUND_POINT,
    BOX_END,
    BOX_START,
    LOGITS_SIDE,
    OBJECT_POINT,
    Query,
)
from gpucore.segmentation.learned._points import NO_POINTS, Marks, Points, spread
from gpucore.segmentation.learned._views import Views, in_view

_POINTS = 4  # for each side's strokes
_LEAST_GAP = 0.025  # of the view, between two points of one side


class Choice(NamedTuple):
    logits: Tensor  # over the view
    score: Tensor  # the model's own estimate of the mask's IoU


def ask_boxes(views: Views, view: Region, boxes: Sequence[Region]) -> list[Choice]:
    """All in one pass of the decoder."""
    logits, scores = views.network.decode(views.embedding(view), [_query(view, box) for box in boxes])
    return list(map(Choice, logits[:, 0], scores[:, 0]))


def ask_click(views: Views, view: Region, point: Points, level: int | None) -> tuple[Choice, Tensor]:
    """The reading at that level, or else the best one; and its level."""
    logits, scores = (
        part[0, 1:] for part in views.network.decode(views.embedding(view), [_query(view, None, point)])
    )
    by_size = (logits > 0).sum((1, 2)).argsort(descending=True, stable=True)
    logits, scores = logits[by_size], scores[by_size]
    chosen = scores.argmax()[None] if level is None else torch.tensor([level], device=scores.device)
    return Choice(logits[chosen][0], scores[chosen][0]), chosen[0]


def ask(views: Views, view: Region, marks: Marks, level: int | None = None) -> Choice:
    marks, gap = marks.within(view), _LEAST_GAP * max(view.shape)
    own, others = (spread(points, _POINTS, gap) for points in (marks.own, marks.others))
    if marks.box is None and len(own) == 1 and not len(others):
        return ask_click(views, view, own, level)[0]
    queries = [_query(view, marks.box, own)] + [_query(view, marks.box, own, others)] * bool(len(others))
    logits, scores = (part.flatten(0, 1) for part in views.network.decode(views.embedding(view), queries))
    merit = (
        scores / 2 + _share_inside(logits, marks.own, view) - 3 * _share_inside(logits, marks.others, view)
    )
    best = merit.argmax()[None]
    return Choice(logits[best][0], scores[best][0])


def _query(view: Region, box: Region | None, own: Points = NO_POINTS, others: Points = NO_POINTS) -> Query:
    corners = np.reshape(box.box(2), (2, 2)) if box else NO_POINTS
    kinds = (
        [BOX_START, BOX_END][: len(corners)] + [OBJECT_POINT] * len(own) + [BACKGROUND_POINT] * len(others)
    )
    places = in_view(np.vstack([corners, own, others]), view)
    return Query([(x, y, kind) for (x, y), kind in zip(places.tolist(), kinds, strict=True)])


def _share_inside(logits: Tensor, points: Points, view: Region) -> Tensor:
    columns, rows = torch.from_numpy((in_view(points, view) * LOGITS_SIDE).astype(np.int64).T).to(
        logits.device
    )
    return (logits[:, rows, columns] > 0).sum(1) / max(len(points), 1)
