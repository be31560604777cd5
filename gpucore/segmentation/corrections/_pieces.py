"""Connected components of a mask, found from its runs, so that the work follows its outline."""

from collections.abc import Sequence

import numpy as np

from gpucore.pixels import Region
from gpucore.segmentation.corrections._runs import ZEROS, Runs


def pieces_with(value: int, plane: Runs, frame: Region, steps: Sequence[Sequence[int]]) -> Runs:
    """1 on each connected piece of the plane's non-zero pixels that holds `value`.

    `steps` are the (x, y, z) from a pixel to each of its neighbours.
    """
    from scipy import sparse

    (marked,) = plane.values.nonzero()
    if not len(marked):
        return ZEROS
    # Runs are split at the ends of rows, and rows and slices are set apart, so that no step wraps round.
    first, end = np.append(plane.starts, frame.cells)[[marked[0], marked[-1] + 1]]
    starts = np.union1d(plane.starts, np.arange(first - first % frame.x1, end, frame.x1))
    values, lengths = plane.at(starts), np.diff(starts, append=frame.cells)
    (marked,) = values.nonzero()
    z, y, x = np.unravel_index(starts[marked], frame.shape)
    wide, tall = frame.x1 + 1, frame.y1 + 1
    firsts = (z * tall + y) * wide + x
    ends = firsts + lengths[marked]
    # Two runs overlap, after a step, only if one holds the other's first pixel. Steps come in opposite pairs.
    reached = firsts + np.array([(z * tall + y) * wide + x for x, y, z in steps])[:, None]
    met = firsts.searchsorted(reached, "right") - 1
    is_link = (met >= 0) & (reached < ends[met])
    links = np.ones(is_link.sum()), (is_link.nonzero()[1], met[is_link])
    count, pieces = sparse.csgraph.connected_components(sparse.csr_array(links, (len(marked),) * 2), False)
    is_wanted, flags = np.zeros(count, bool), np.zeros(len(starts), np.int32)
    is_wanted[pieces[values[marked] == value]] = True
    flags[marked] = is_wanted[pieces]
    return Runs.combine(lambda flag: flag, Runs(starts.astype(np.int32), flags))
