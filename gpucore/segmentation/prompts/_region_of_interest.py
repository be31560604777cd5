"""The region of interest of an object that has only strokes, bounded by the objects around it."""

import math

from gpucore.pixels import Region
from gpucore.segmentation.features._pixel_grid import PixelGrid
from gpucore.segmentation.features._region_index import RegionIndex

_RANK = 4  # In each direction, the region ends at the fourth nearest other object.


def bounded_by_neighbours(grid: PixelGrid, marks: RegionIndex, number: int) -> Region:
    """`marks` has the bounding box of each object's prompts. With few objects, this is the whole image."""
    if len(marks) <= _RANK:
        return grid.frame
    own, ends, open_ends = marks[number], list(grid.frame), set(range(6))
    steps = grid.spacing[::-1] * 2
    # The search starts where evenly spread objects would end it, and doubles.
    reach = grid.mean_side(grid.frame) * (4 * _RANK / len(marks)) ** (1 / len(grid.shape))
    if is_few := len(marks) <= 4 * _RANK:
        reach = math.inf
    while open_ends:
        ahead: list[list[tuple[float, int]]] = [[] for _ in range(6)]
        for other in set(marks if is_few else marks.touching(grid.around(own, reach))) - {number}:
            its = marks[other]
            gaps = [(own[k] - its[k + 3] if k < 3 else its[k - 3] - own[k]) * steps[k] for k in range(6)]
            if 0 <= (gap := max(gaps)) <= reach:
                ahead[gaps.index(gap)].append((gap, other))
        for end in sorted(open_ends):
            if len(ahead[end]) >= _RANK:
                ends[end] = marks[sorted(ahead[end])[_RANK - 1][1]][end]
            if len(ahead[end]) >= _RANK or abs(grid.frame[end] - own[end]) * steps[end] <= reach:
                open_ends.remove(end)
        reach *= 2
    return Region(*ends)
