"""The steps that touch every pixel. Both backends compute the same bits."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from gpucore.pixels import Region
from gpucore.runtime import Array, Backend
from gpucore.segmentation._arcs import Arcs
from gpucore.segmentation._layout import Layout
from gpucore.segmentation._pad import Evidence, Pad

FEW_NUMBERS = 1024  # A survey has a row for each number up to this. Past it, it first sorts out those in use.
NOWHERE = Region(0, 0, 0, 0, 0, 0)


class Planes(NamedTuple):
    """What is known of each pixel of the frame, as int32."""

    strokes: Array
    labels: Array
    held: Array  # the gain of the object that has the pixel, where one has; None while it has no rival


class Patch(NamedTuple):
    """An array whose last three axes cover `region`."""

    values: Array
    region: Region


class Support(NamedTuple):
    """What keeps a piece of an object, besides a stroke or a leaning in its favour."""

    claims: Array  # a pixel in it that this plane gives to the object, if there is one
    least_share: float  # or a size above this share of the largest


class Change(NamedTuple):
    region: Region | None  # bounds the pixels that were relabelled
    took_from_others: bool


class Steps(ABC):
    def __init__(self, features: Array) -> None:
        self.features = features  # (groups, depth, rows, columns, CHANNELS)
        self.frame = Region.of_shape(features.shape[1:-1])

    @abstractmethod
    def survey(self, plane: Array, area: Region, highest: int) -> dict[int, Region]:
        """The bounds of each value but 0 in `area` of a plane, whose values are -1 to `highest`."""

    @abstractmethod
    def make_pad(self, layout: Layout, inside: Region, with_texture: bool) -> Pad:
        """The image reduced to a sketch, of which the cells `inside` are open to its object."""

    @abstractmethod
    def write_gains(
        self, planes: Planes, number: int, reach: Region, evidence: Evidence, area: Region, gains: Patch
    ) -> None:
        """What each pixel of `area` saves by being the object and not background. It refreshes `held`."""

    @abstractmethod
    def write_arcs(
        self, planes: Planes, number: int, arcs: Arcs, earlier: Patch | None, residuals: Patch
    ) -> Array:
        """Fill a move's residuals, with the flow of `earlier` ones. Returns what its terminals must add."""

    @abstractmethod
    def terminals(self, planes: Planes, number: int, gains: Patch, bias: Array, area: Region) -> Array:
        """Source minus sink capacity over `area`. The source is the object."""

    @abstractmethod
    def apply_cut(self, planes: Planes, number: int, gains: Patch, mask: Array) -> Change:
        """Make `mask` the object's pixels. Those that it loses become background."""

    @abstractmethod
    def bar_islands(
        self, planes: Planes, number: int, evidence: Evidence, unpulled: Array, support: Support
    ) -> Region | None:
        """Lower the leaning, and `unpulled` with it, until no colour could keep the object's islands.

        Those are its pieces, among the cells, with no support. Returns the bounds of the cells that changed.
        """

    @abstractmethod
    def copy_block(self, source: Patch | None, plane: Array, area: Region) -> None:
        """Into `area` of a plane. With no source, that is cleared."""

    @abstractmethod
    def crop_labels(self, labels: Array, area: Region, highest: int) -> Array:
        """A copy, of the type that callers get."""

    @abstractmethod
    def copy_changes(self, labels: Array, shown: Array, area: Region) -> Region | None:
        """Bring `shown` up to date in `area`, and bound what changed."""


def make_steps(backend: Backend, features: Array) -> Steps:
    if backend.device is None:
        from gpucore.segmentation._cpu import CpuSteps

        return CpuSteps(features)
    from gpucore.segmentation._cuda import CudaSteps

    return CudaSteps(backend.device, features)
