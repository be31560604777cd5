"""A volume in memory whose boxes cover little of it is cut as a larger one would be."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels import ChannelAxis, channels_last
from gpucore.runtime import Array, Backend, Monitor
from gpucore.segmentation._settings import SegmentSettings
from gpucore.segmentation.features._pixel_grid import PixelGrid
from gpucore.segmentation.prompts._boxes import checked_boxes
from gpucore.segmentation.prompts._numbers import label_dtype
from gpucore.segmentation.regions._cut import Piece, cut_piece
from gpucore.segmentation.regions._plan import Marks, Plan

_MOST_SHARE = 0.5  # of the volume that the windows may cover


def cut_if_sparse(
    backend: Backend,
    image: Array,
    box: object,
    spacing: Sequence[float] | None,
    channel_axis: ChannelAxis,
    settings: SegmentSettings,
    monitor: Monitor,
) -> tuple[NDArray[Any], list[int]] | None:
    """Labels and the empty objects, if it is a grey volume with several boxes whose regions are a small part.

    The rest of the volume then costs nothing, and has no say in the range of intensities or in the contrast.
    """
    pixels = channels_last(image, channel_axis, spacing)
    if pixels.shape[3:] != (1,) or settings.model or settings.method != "mincut":
        return None
    grid = PixelGrid.checked(pixels.shape[:-1], spacing)
    plan = Plan(grid, {number: Marks(one) for number, one in checked_boxes(grid, box).items()})
    covered = sum(task.window.cells for task in plan.tasks)
    if len(plan.marks) < 2 or covered > _MOST_SHARE * math.prod(grid.shape) or plan.divides_a_crowd:
        return None
    labels, empty = np.zeros(grid.shape, label_dtype(max(plan.marks))), set(plan.marks)
    for done, task in enumerate(plan.tasks):
        monitor.report("cutting", done, len(plan.tasks))
        piece = Piece(task, plan.marks, pixels[task.window.slices], None, grid.spacing, settings)
        part = cut_piece(piece, backend, monitor.silent())
        labels[task.window.slices] += part  # An object stays in its box, so no two tasks label one voxel.
        empty.difference_update(np.unique(part[part != 0]).tolist())
    return labels, sorted(empty)
