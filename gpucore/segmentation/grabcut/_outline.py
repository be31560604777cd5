"""Judges whether GrabCut has found a box's whole object. It starts from integers, so backends agree."""

from typing import NamedTuple

import numpy as np

from gpucore.pixels import Region
from gpucore.segmentation.features._coarse_grid import CoarseGrid
from gpucore.segmentation.features._coarse_image import Mark
from gpucore.segmentation.grabcut._box_shape import BoxShape

CORE = Mark.IN_PRIOR  # marks the middle of a box. No prior is in use then, so its bit is free.
SOFTNESS_UNITS = 256  # for a border between equal colours

_LEAST_COVER = 0.03  # of the grid, in the object's inner cells; less may be a trace of something thin
_USUAL_SPAN = 0.7  # of the box along each axis; people seldom draw looser ones
_CRISP = 0.1  # An outline with less softness runs along edges all the way, and no other could be better.
_SPAN_GAIN, _SOFTNESS_SHARE = 0.1, 0.8  # for a larger outline to win; laxer, loose boxes gain clutter

# Doubt is the outline's weakness times the sum of these risks, less _TOLERANCE.
_UNEVEN_RISK = 25.0  # times the widest gap to a side of the box, less the narrowest
_SHARED_RISK = 25.0  # times the share that other boxes cover: their objects pass for this one, or its ground
_SMALL_RISK, _SMALL_BELOW = 5.0, 200  # for the thinnest box, and ending at this thickness
_OVERRULED_WEAKNESS = 0.4  # beside the softness, for as many overruled cells as the object has
_TOLERANCE = 1.5
_COMPACT = 0.7  # the share of inner cells in an object that is no ragged patch of clutter
_SCRAP_SPAN = 0.4  # of the box, along its worse axis


class CutCounts(NamedTuple):
    """Sums over a coarse cut without its islands. `CutCounts` in outline.cu has the same fields."""

    bounds: Region | None
    found: int  # the object's cells
    inner: int  # those whose four neighbours in the slice are the object's too
    overruled: int  # cells that were given to the side which their unary term opposes
    borders: int  # pairs of neighbours that the cut parts
    softness: int  # of those: from 0 on a strong edge, to SOFTNESS_UNITS each
    edges: int  # pairs of neighbours that differ in colour, with one or both in the box


class Outline(NamedTuple):
    """The last coarse cut in a box."""

    counts: CutCounts
    grid: CoarseGrid
    box: Region  # in cells
    shape: BoxShape
    can_be_finer: bool

    @property
    def is_blank(self) -> bool:
        """Nothing was found, and the box holds no contrast at all."""
        return not self.counts.found and not self.counts.edges

    @property
    def is_too_small(self) -> bool:
        """The box may hold thin, tiny or faint things, which these cells cannot show."""
        if not self.can_be_finer:
            return not self.counts.found
        return self.counts.inner < _LEAST_COVER * self.grid.cells.cells

    @property
    def may_be_a_part(self) -> bool:
        """It falls short of the box and cuts across flat colour, as the lit half of a shaded object does."""
        # Where the cut mostly overrules the colours, a second try would do no better.
        follows_colors = self.counts.overruled <= self.counts.found
        return follows_colors and self._span < _USUAL_SPAN and self._softness > _CRISP

    def completes(self, part: "Outline") -> bool:
        return self._span > part._span + _SPAN_GAIN and self._softness < _SOFTNESS_SHARE * part._softness

    @property
    def doubt(self) -> float:
        """From 0 where colours have found the object, to 1 where the box's middle is the better guess.

        An outline is weak if it cuts across flat colour, or if the colours alone would have drawn another.
        """
        counts, shape = self.counts, self.shape
        if counts.bounds is None or self._is_noise:
            return 1
        if any(self.grid.cells_over(other).holds(counts.bounds) for other in shape.smaller):
            return 1  # It has found only that box's object.
        overruled = min(counts.overruled / counts.found, 1)
        weakness = max(self._softness - _CRISP, 0) + _OVERRULED_WEAKNESS * overruled
        # Along x and y, on both sides, as shares of the box.
        gaps = abs(np.subtract(counts.bounds, self.box)).reshape(2, 3)[:, :2] / self.box.shape[:0:-1]
        spans = np.divide(counts.bounds.shape, self.box.shape)[np.greater(self.box.shape, 1)]
        is_compact = counts.inner > _COMPACT * counts.found
        if is_compact and not shape.shared and gaps.min() > 0 and spans.max() < _USUAL_SPAN:
            return 0  # It stands alone in a very loose box, where noise may make any outline look weak.
        smallness = max(1 - shape.thickness / _SMALL_BELOW, 0)
        risk = _UNEVEN_RISK * np.ptp(gaps) + _SHARED_RISK * shape.shared + _SMALL_RISK * smallness
        # A gap on every side shows a loose box, which says less about its object.
        tightness = 1 - 2 * gaps.min()
        # Among other boxes, or at a side, a scrap is a poor answer however crisp it is.
        as_scrap = 2 * max(shape.shared, gaps.min() == 0) * (1 - self._span / _SCRAP_SPAN)
        return float(np.clip(max(weakness * risk * tightness - _TOLERANCE, as_scrap), 0, 1))

    @property
    def _is_noise(self) -> bool:
        """It is a few cells that hardly touch, and too few for a thin line across the box."""
        found = self.counts.found
        return 1 < found < max(self.box.shape) / 2 and self.counts.borders >= 3 * found

    @property
    def _span(self) -> float:
        """The least share of the box that it reaches across. Not in depth: boxes often span all slices."""
        bounds = self.counts.bounds
        return min(np.divide(bounds.shape, self.box.shape)[1:]) if bounds else 0

    @property
    def _softness(self) -> float:
        """From 0 if it runs along strong edges, to 1 if it parts equal colours."""
        return self.counts.softness / (SOFTNESS_UNITS * self.counts.borders) if self.counts.borders else 1
