"""From the model's logits to coarse answers, for many objects in the same launches."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from gpucore.pixels import Region
from gpucore.runtime import Backend
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer
from gpucore.segmentation.energy._unary import LOG_ODDS_UNITS
from gpucore.segmentation.features._coarse_grid import CoarseGrid
from gpucore.segmentation.features._pixel_grid import PixelGrid
from gpucore.segmentation.learned._network import Network
from gpucore.segmentation.learned._questions import Choice

_CELLS = 2**16  # of an object's coarse grid, at most: as many as the model gives for a whole view
_MARGIN = 0.15  # of an object's size, round its mask, so that a later stroke beside it needs no new answer

_NATS_PER_LOGIT = 6.5  # More follows the model, and less the image's edges.
_MOST_NATS = 100.0  # near what an int16 holds: where two objects both reach it, neither is preferred
_USUAL_SIZE, _SIZE_POWER = 100, 0.4  # A smaller object counts more: it keeps its shape, and wins overlaps.
_LEAST_PEAK = 3.0  # The logits are raised until their highest is this, since a prompt means some object.

# An object tends to fill its box. That counts, in logits, as far as the model's score falls below _SURE.
_SURE, _ELLIPSE, _ELLIPSE_RADIUS = 0.95, 18.0, 1.2


class Found(NamedTuple):
    """One object. `bounds` is its box if it `has_box`, and otherwise holds its strokes and its mask."""

    choice: Choice
    bounds: Region
    has_box: bool


def as_answers(
    network: Network, backend: Backend, pixels: PixelGrid, objects: Sequence[Found]
) -> list[CoarseAnswer]:
    """All the objects' cells lie in one row, each with its object's entries of a table."""
    grids = [_coarse_grid(pixels, one) for one in objects]
    shapes = [grid.cells.shape for grid in grids]
    counts = [*map(math.prod, shapes)]
    starts, total = np.cumsum([0, *counts[:-1]]), sum(counts)
    layout = network.uploaded(np.array([counts, starts, [shape[-1] for shape in shapes]], np.int64))
    owners = torch.repeat_interleave(layout[0], output_size=total)
    firsts, widths = layout[1:, owners]
    index = torch.arange(total, device=network.device) - firsts
    cells = torch.stack([index % widths, index // widths], 1)
    rows = [_entries(pixels, one, grid) for one, grid in zip(objects, grids, strict=True)]
    table = network.tensor([[*row, (2 * k + 1) / len(rows) - 1] for k, row in enumerate(rows)])[owners]
    in_view, in_box = torch.addcmul(table[:, :4], table[:, 4:8], cells.repeat(1, 2)).chunk(2, 1)
    ellipse, gain, layer = table[:, 8:].T

    # The masks are the layers of one volume, and each cell lies in the middle of its own.
    places = torch.cat([in_view, layer[:, None]], 1)[None, None, None]
    masks = torch.stack([one.choice.logits for one in objects])[None, None]
    logits = functional.grid_sample(masks, places, padding_mode="border", align_corners=False).view(-1)
    doubts = (_SURE - torch.stack([one.choice.score for one in objects])).clamp(min=0)
    logits += doubts[owners] * ellipse * (_ELLIPSE_RADIUS - torch.hypot(*in_box.T))
    peaks = torch.stack([part.max() for part in logits.split(counts)])
    logits += (_LEAST_PEAK - peaks).clamp(min=0)[owners]
    log_odds = ((logits * gain).clamp(-_MOST_NATS, _MOST_NATS) * LOG_ODDS_UNITS).to(torch.int16)
    moved = network.to_backend(log_odds, backend)
    return [
        CoarseAnswer(grid, moved[start : start + count].reshape(shape))
        for grid, start, count, shape in zip(grids, starts.tolist(), counts, shapes, strict=True)
    ]


def _coarse_grid(pixels: PixelGrid, one: Found) -> CoarseGrid:
    window = pixels.around(one.bounds, 1 if one.has_box else _MARGIN * max(one.bounds.shape))
    return CoarseGrid.choose(pixels, window.clipped(one.choice.view).joined(one.bounds), _CELLS)


def _entries(pixels: PixelGrid, one: Found, grid: CoarseGrid) -> list[float]:
    """The first cell's x and y, from -1 to 1 across the view and across the box; their steps; two weights."""
    firsts, steps = [], []
    for area in (one.choice.view, one.bounds):
        for axis, factor in enumerate(grid.factors[:0:-1]):
            size = area[axis + 3] - area[axis]
            firsts.append((2 * (grid.window[axis] - area[axis]) + factor) / size - 1)
            steps.append(2 * factor / size)
    gain = _NATS_PER_LOGIT * (_USUAL_SIZE / pixels.mean_side(one.bounds)) ** _SIZE_POWER
    return [*firsts, *steps, _ELLIPSE * one.has_box, gain]
