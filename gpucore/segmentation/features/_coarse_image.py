"""Objects' surroundings on coarse grids: the cells' colours, their marks, and geodesic distances."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpucore.pixels import Region
from gpucore.pixels.regions import Regions
from gpucore.runtime import Array
from gpucore.segmentation.features._coarse_grid import CoarseGrid, CoarseGrids

STEP_UNITS = 64  # Distances are integers, with this many units to the mean colour step between cells.
FAR = 2**28  # the distance where there is no seed
WALL = -1  # in place of the colour difference of a step that no path may take
SWEEPS = 3  # along each axis; a path may turn about twice as often


class Mark:
    """The bits that say what is known of a cell."""

    OWN, OTHER = 1, 2  # It holds a stroke of this object; a stroke of the background or of another object.
    OUTSIDE, RIM = 4, 8  # It lies outside the box; in the grid's first or last row or column.
    IN_PRIOR, NOT_IN_PRIOR = (
        16,
        32,
    )  # It holds a pixel that the prior gives to the object; one that it denies.
    ADDS, REMOVES = (
        16,
        32,
    )  # Later, the same bits: it holds an OWN or OTHER stroke that contradicts the prior.
    LIKELY, UNLIKELY = 64, 128  # GrabCut's probable foreground and probable background


class To:
    """The planes of distances. The first two are to the strokes, and a source may use the others."""

    OWN, OTHER, BACKGROUND, OBJECT = ALL = range(4)


class Selection(NamedTuple):
    """A set of cells, by their marks, for a mixture to learn from."""

    wanted: int
    banned: int = 0
    extra: int = 0  # Cells with these marks join in too, with a quarter of the others' total weight.


class Geodesic(NamedTuple):
    """The seeds and the metric of one geodesic distance. A field may have a row for each object."""

    seeds: ArrayLike  # the marks of the cells at distance 0
    lengths: ArrayLike  # added to the colour difference of a step along x, y and z
    rim_start: int = FAR  # the distance of the cells on the rim, if they are seeds too
    color_weight: int = 1  # 0 gives a plain distance, which ignores the image
    least_step: ArrayLike = 0


def geodesic_table(count: int, geodesics: Sequence[Geodesic], most_steps: ArrayLike) -> NDArray[np.int32]:
    """A kernel's `Geodesics` for each object."""
    rows: NDArray[Any] = np.zeros((count, len(To.ALL), 8), np.int32)
    for row, geodesic in zip(rows.swapaxes(0, 1), geodesics, strict=False):
        row[:, 0], row[:, 1:4], row[:, 4], row[:, 5], row[:, 6] = geodesic
    rows.view(np.float32)[..., 7].T[...] = np.divide(STEP_UNITS, most_steps)
    return rows


class CoarseImage(ABC):
    """Of a batch of objects. With only one, the arrays of cells have the axes of its `grid`."""

    grids: CoarseGrids
    means: Array  # of each cell's features. A last channel that the image leaves free holds their deviation.
    middles: Array  # the features of each cell's middle pixel
    marks: Array  # uint8
    steps: Array  # for each of x, y and z, the colour difference from each cell to the next
    total_steps: Array  # of each object
    distances: Array  # an int32 plane for each of `To.ALL`
    batch: object  # on a GPU, a kernel's `CoarseImages`

    @property
    def grid(self) -> CoarseGrid:
        return self.grids[0]

    @property
    def struct(self) -> object:
        """On a GPU, a kernel's `CoarseImage` for the only object."""
        raise NotImplementedError

    @abstractmethod
    def mark_strokes(self, strokes: Array, area: Region) -> None:
        """Bring the marks OWN and OTHER up to date with the strokes in a region of pixels."""

    @abstractmethod
    def measure(self, geodesics: Sequence[Geodesic], most_steps: ArrayLike) -> None:
        """Fill the first planes of `distances`, by raster sweeps (Criminisi, Sharp and Blake, 2008).

        A colour difference is divided by its object's mean difference, or by `most_steps` if that is less.
        """

    @abstractmethod
    def measure_spread(self, areas: Regions, channels: int) -> NDArray[Any]:
        """For each object and channel, from its middles in an area of cells: see `choose_contrast_gains`."""

    @abstractmethod
    def keep_supported(self, mask: Array, least_share: float) -> None:
        """Make LIKELY the components of `mask` that hold a stroke or exceed that share of the largest one.

        All other cells become UNLIKELY. An object's mask that is empty or full changes nothing.
        """
