"""Judges whether GrabCut has found a box's whole object. It works on the host, so the backends agree."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels import Region, bounds_of
from gpucore.runtime import Array, to_host

_LEAST_COVER = 0.03  # of the grid, in the object's inner cells; less may be a trace of something thin
_USUAL_SPAN = 0.7  # of the box along each axis; people seldom draw looser ones
_CRISP = 0.1  # An outline with less softness runs along edges all the way, and no other could be better.
_SPAN_GAIN, _SOFTNESS_SHARE = 0.1, 0.8  # for a larger outline to win; laxer, loose boxes gain clutter


class Outline:
    """The outline of the cells `found`. `means` are the features of all cells, and `box` is in cells."""

    def __init__(self, found: NDArray[np.bool_], means: Array, box: Region, can_be_finer: bool) -> None:
        self._found, self._means, self._box, self._can_be_finer = found, means, box, can_be_finer

    @property
    def is_too_small(self) -> bool:
        """The box may hold thin, tiny or faint things, which these cells cannot show."""
        if not self._can_be_finer:
            return not self._found.any()
        return _inner_cells(self._found[0]) < _LEAST_COVER * self._found.size

    @property
    def may_be_a_part(self) -> bool:
        """It falls short of the box and cuts across flat colour, as the lit half of a shaded object does."""
        return self._span < _USUAL_SPAN and self._softness > _CRISP

    def completes(self, part: "Outline") -> bool:
        return self._span > part._span + _SPAN_GAIN and self._softness < _SOFTNESS_SHARE * part._softness

    @cached_property
    def _span(self) -> float:
        """The least share of the box that it reaches across. Not in depth: boxes often span all slices."""
        bounds = bounds_of(self._found, Region.of_shape(self._found.shape))
        return min(np.divide(bounds.shape, self._box.shape)[1:]) if bounds else 0

    @cached_property
    def _softness(self) -> float:
        """From 0 if it runs along strong edges, to 1 if it parts equal colours."""
        means = to_host(self._means).astype(np.float32)
        steps = [np.sqrt((np.diff(means, axis=1 + axis) ** 2).sum((0, -1))) for axis in range(3)]
        crossed = np.concatenate([one[np.diff(self._found, axis=axis)] for axis, one in enumerate(steps)])
        usual = sum(one.sum() for one in steps) / max(sum(one.size for one in steps), 1)
        return float(np.mean(1 / (1 + (crossed / usual) ** 2 / 2))) if usual and crossed.size else 1


def _inner_cells(mask: NDArray[np.bool_]) -> int:
    """The number of set cells whose four neighbours are set too."""
    across = mask[1:-1, :-2] & mask[1:-1, 1:-1] & mask[1:-1, 2:]
    return int(np.count_nonzero(across & mask[:-2, 1:-1] & mask[2:, 1:-1]))
