"""The region of interest of an object that has only strokes, bounded by the objects around it."""

import numpy as np

from gpucore.pixels import Region
from gpucore.segmentation.features._pixel_grid import PixelGrid
from gpucore.segmentation.features._region_index import RegionIndex

_RANK = 4  # In each direction, the region ends at the fourth nearest other object.
_FIRST_REACH = 32  # of the search for those, in pixels; it doubles


def bounded_by_neighbours(grid: PixelGrid, marks: RegionIndex, number: int) -> Region:
    """`marks` has the bounding box of each object's prompts. With few objects, this is the whole image."""
    if len(marks) <= _RANK:
        return grid.frame
    own, ends, open_ends, reach = np.array(marks[number]), list(grid.frame), set(range(6)), _FIRST_REACH
    while open_ends:
        searched = grid.around(marks[number], reach)
        near = sorted(set(marks.touching(searched)) - {number})
        others = np.array([marks[other] for other in near], int).reshape(-1, 6)
        gaps = np.hstack([own[:3] - others[:, 3:], others[:, :3] - own[3:]]) * np.tile(grid.spacing[::-1], 2)
        directions = gaps.argmax(axis=1)
        for end in sorted(open_ends):
            (ahead,) = np.nonzero((directions == end) & (gaps[:, end] >= 0) & (gaps[:, end] <= reach))
            if len(ahead) >= _RANK:
                ends[end] = int(others[ahead[np.argsort(gaps[ahead, end], kind="stable")[_RANK - 1]], end])
            if len(ahead) >= _RANK or abs(grid.frame[end] - own[end]) * grid.spacing[2 - end % 3] <= reach:
                open_ends.remove(end)
        reach *= 2
    return Region(*ends)
