"""What rings say of where their object lies. In a volume they bound it on the other slices too."""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from gpucore.pixels import Region, hull
from gpucore.runtime import Array
from gpucore.segmentation.features._coarse_grid import CoarseGrid
from gpucore.segmentation.features._pixel_grid import PixelGrid
from gpucore.segmentation.prompts._rings import MOST_WIDENING, Ring

# In radii of a ring. The object need not be a ball, nor widest on the slice that was drawn on.
_REACH = 2.5  # across the slices, beyond the object's strokes
_WIDENING = 0.5  # beyond the ring, for each radius across the slices

_MARGIN, _MOST_MARGIN = 3, 0.35  # that people leave round the object: in pixels, and of the ring's depth
_FEW_CELLS = 64  # across a ring. A larger one is measured in cells and not in pixels.
_SPARE_PIXELS = 3  # round all that, which show the background


class Placement(NamedTuple):
    """Of each cell of a coarse grid."""

    radius: Array  # from 0 deep inside, through 1 on a ball whose equator lies just within the ring
    is_drawn: Array  # It lies on a ring's slice.
    is_beyond: Array  # The object cannot have it.


class Enclosure:
    """An object's rings, and `own`, the bounds of its strokes."""

    def __init__(self, grid: PixelGrid, rings: list[Ring], own: Region) -> None:
        self._grid, self._rings, self._own = grid, rings, own
        axes = sorted({ring.axis for ring in rings})
        self._by_axis = [[ring for ring in rings if ring.axis == axis] for axis in axes]
        reaches = (hull(map(self._reach, parallel)) or own for parallel in self._by_axis)
        self.window = reduce(Region.clipped, reaches, grid.frame).joined(own)
        self.axis = axes[0]  # across the first rings' slices

    @property
    def surroundings(self) -> Region:
        """As far round the rings in every direction as `window` reaches across their slices."""
        bounds = reduce(Region.joined, (ring.region for ring in self._rings), self._own)
        return self._grid.around(bounds, _REACH * max(ring.radius(self._grid) for ring in self._rings))

    def place(self, coarse: CoarseGrid) -> Placement:
        """Along each axis the nearest ring counts, and of the axes the strictest."""
        middles, found = coarse.middles(self._grid), []
        for rings in self._by_axis:
            axis = rings[0].axis
            places = np.array([ring.position for ring in rings]) * self._grid.spacing[axis]
            nearest = abs(middles[axis][..., None] - places).argmin(axis=-1)
            placement = self._placed(rings[0], coarse)
            for k, ring in enumerate(rings[1:], 1):
                pairs = zip(self._placed(ring, coarse), placement, strict=True)
                placement = Placement(*(np.where(nearest == k, new, old) for new, old in pairs))
            found.append(placement)
        return Placement(*(reduce(np.maximum, parts) for parts in zip(*found, strict=True)))

    def _reach(self, ring: Ring) -> Region:
        radius, steps = ring.radius(self._grid), self._grid.spacing
        lengths = [radius * (_REACH if k == ring.axis else MOST_WIDENING) for k in range(3)]
        margins = [
            math.ceil(length / step) + _SPARE_PIXELS for length, step in zip(lengths, steps, strict=True)
        ]
        return ring.region.joined(self._own).grown(*margins)

    def _placed(self, ring: Ring, coarse: CoarseGrid) -> Placement:
        axis, radius, step = ring.axis, ring.radius(self._grid), self._grid.spacing[ring.axis]
        in_plane = self._pixel_side(ring)
        depths, deepest = self._depths(ring, coarse)
        margin = min(_MARGIN * in_plane, _MOST_MARGIN * deepest)
        places, (first, last) = coarse.middles(self._grid)[axis], self._own.spans[axis]
        off_strokes = np.maximum(first * step - places, places - (last - 1) * step).clip(min=0)
        off_slice = abs(places - ring.position * step)
        # A large cell whose middle lies on the ring may still hold some of the object.
        half_cell = (np.delete(coarse.factors, axis).max() - 1) * in_plane / 2
        widening = np.minimum(_WIDENING * off_slice, MOST_WIDENING * radius) + half_cell
        return Placement(
            np.hypot((deepest - depths) / (deepest - margin), off_strokes / (radius - margin)),
            np.broadcast_to(off_slice <= coarse.factors[axis] * step / 2, coarse.cells.shape),
            (depths < -widening) | (off_strokes > _REACH * radius),
        )

    def _pixel_side(self, ring: Ring) -> float:
        """On its slice, pixels count as squares of their area: a ring is drawn some pixels off its object."""
        return math.sqrt(math.prod(self._grid.spacing) / self._grid.spacing[ring.axis])

    def _depths(self, ring: Ring, coarse: CoarseGrid) -> tuple[Array, float]:
        """How far each cell lies within the ring, as seen across the slices, and the most of any pixel."""
        from scipy import ndimage

        area, steps = self.window.joined(ring.region), self._grid.spacing
        axes = [axis for axis in range(3) if axis != ring.axis]
        inside = np.zeros([area.shape[axis] for axis in axes], bool)
        inside[tuple(ring.region.slices_in(area)[axis] for axis in axes)] = ring.inside.take(0, ring.axis)
        strides = [min(coarse.factors[axis], max(ring.region.shape[axis] // _FEW_CELLS, 1)) for axis in axes]
        inside = inside[:: strides[0], :: strides[1]]
        sides = [self._pixel_side(ring) * stride for stride in strides]
        depths = ndimage.distance_transform_edt(inside, sides) - ndimage.distance_transform_edt(
            ~inside, sides
        )
        places = (coarse.middles(self._grid)[axis].ravel() / steps[axis] - area[2 - axis] for axis in axes)
        rows, columns = (
            np.rint(place / stride).astype(int).clip(0, size - 1)
            for place, stride, size in zip(places, strides, inside.shape, strict=True)
        )
        return np.expand_dims(depths[np.ix_(rows, columns)], ring.axis), max(depths.max(), min(sides))
