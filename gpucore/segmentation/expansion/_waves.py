"""Sorts objects into waves. No two windows of a wave touch, so its moves do not depend on each other."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels import regions
from gpucore.pixels.regions import Regions
from gpucore.runtime import Backend
from gpucore.segmentation.features._tables import batches

Rows = NDArray[np.intp]


class Wave(NamedTuple):
    """Each of `movers` is one of its objects, whose window touches that of the same entry of `neighbours`."""

    batches: list[Rows]
    movers: Rows
    neighbours: Rows


def plan_waves(backend: Backend, windows: Regions) -> list[Wave]:
    """A greedy colouring: in turn, each object joins the first wave that it can.

    So an object's wave depends only on those that it is linked with, and not on the backend's batches.
    """
    if len(windows) == 1:
        return [Wave([np.zeros(1, np.intp)], *np.zeros((2, 0), np.intp))]
    first, second = regions.touching_pairs(windows)
    is_earlier = second < first
    earlier, start, found = second[is_earlier].tolist(), 0, list[int]()
    for end in np.cumsum(np.bincount(first[is_earlier], minlength=len(windows))).tolist():
        taken = 0
        for other in earlier[start:end]:
            taken |= 1 << found[other]
        found.append((~taken & taken + 1).bit_length() - 1)  # the lowest bit that is clear
        start = end
    colors, sizes, waves = np.array(found), regions.sizes(windows), []
    for color in range(max(found, default=-1) + 1):
        members, is_mover = np.flatnonzero(colors == color), colors[first] == color
        waves.append(
            Wave(
                [members[rows] for rows in batches(backend, sizes[members])],
                first[is_mover],
                second[is_mover],
            )
        )
    return waves
