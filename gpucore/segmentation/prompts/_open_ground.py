"""Rules out a ring round most strokes of a picture, with one look at a coarse grid for all of them."""

from gpucore.pixels import Region
from gpucore.runtime import Array
from gpucore.segmentation.features._coarse_grid import CoarseGrid
from gpucore.segmentation.features._image import FeatureImage
from gpucore.segmentation.prompts._numbers import BACKGROUND

_CELLS = 2**14  # More shows narrower gaps between strokes.


class OpenGround:
    """The connected pieces of the cells that hold no background stroke."""

    def __init__(self, image: FeatureImage, strokes: Array) -> None:
        from scipy import ndimage

        self._grid = grid = CoarseGrid.choose(image.grid, image.grid.frame, _CELLS)
        self._pieces = ndimage.label(~image.planes.cells_with(strokes, BACKGROUND, grid)[0])[0]
        extents = (
            Region.spanning((span.start, span.stop) for span in one)
            for one in ndimage.find_objects(self._pieces)
        )
        self._extents = [*map(grid.pixels_under, extents)]

    def leads_out(self, own: Region, background: Region) -> bool:
        """Whether a path surely leads from the strokes that `own` bounds to beyond all the background's."""
        cells, walled = self._grid.cells_over(own).of(self._pieces), background.joined(own)
        # Each side of the bounds has a pixel of the strokes.
        for side in (cells[0], cells[-1], cells[:, 0], cells[:, -1]):
            if side.all() and not walled.holds(self._extents[side[0] - 1]):
                return True
        return False
