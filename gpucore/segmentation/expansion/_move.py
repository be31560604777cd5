"""One object's expansion move: a minimum cut that redraws it, while the other objects stand still.

Each pixel of the window becomes the object or takes its fallback label, which is its present one, or
background if it is the object now. That is an alpha-expansion in which the object may also shrink (Schmidt
and Alahari, "Generalized fast approximate energy minimization via graph cuts", 2011), so the energy never
rises, and with one object a single move finds the optimum. Where the fallbacks of two neighbours differ,
their border is paid for unless both become the object: that is an arc of half the capacity, and the other
half added to the unary term of each.
"""

from collections.abc import Callable

import numpy as np

from gpucore.flow.grid._backends import check_size, make_engine
from gpucore.flow.grid._engine import GridEngine
from gpucore.pixels import Region
from gpucore.runtime import Array, Monitor
from gpucore.segmentation.energy._pairwise import PairwiseTerm
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.energy._unary import UnaryTerm
from gpucore.segmentation.features._planes import NO_PATCH, Labeling, Patch

Terminals = Callable[[Patch, Array, Region], Array]
"""Source minus sink capacity over an area, from the unary term and the bias of the pairwise term."""

_OWN_BYTES = 13  # a cell, beside the engine's: the unary term, the bias, new terminals and the mask
_RESTING_BYTES = 24  # a cell, beside its arcs, between two moves
_LEAST_HELD = 2**20  # A smaller network counts as this: it is soon rebuilt, so thousands need not be kept.


class ExpansionMove:
    """Every cut starts from the flow of the one before, whatever has changed. That alters only its speed."""

    def __init__(self, scene: Scene, labeling: Labeling, number: int) -> None:
        self._backend, self._terms = scene.image.backend, scene.terms
        self._labeling, self._number = labeling, number
        self._term: UnaryTerm | None = None
        self.unary = self._residuals = NO_PATCH
        self._engine: GridEngine | None = None
        self._pairwise: PairwiseTerm | None = None  # that the network was built with; None if it is stale
        self._bias: Array = None
        self._stale_unary: Region | None = None
        self._stale_terminals: Region | None = None

    @property
    def window(self) -> Region:
        return self.unary.region

    @property
    def bytes_held(self) -> int:
        planes, window = self._residuals
        if planes is None:
            return 0
        return max(window.cells * (planes.itemsize * len(planes) + _RESTING_BYTES), _LEAST_HELD)

    def note_edit(self, area: Region) -> None:
        """The unary term has changed there."""
        if self.window.meets(area):
            self._stale_unary = area.clipped(self.window).joined(self._stale_unary)

    def note_others(self) -> None:
        """Other objects' pixels, or their unary terms, have changed."""
        self._pairwise = None

    def update_unary(self, term: UnaryTerm, window: Region) -> None:
        """`window` covers the object's pixels, and wherever it may go."""
        if window != self.window:
            self.unary, self._pairwise = Patch(self._backend.xp.empty(window.shape, np.int32), window), None
            self._stale_unary = self._stale_terminals = window
        elif term is not self._term:
            self._stale_unary = window
        self._term = term
        if self._stale_unary is not None:
            self._terms.write_unary(self._labeling, self._number, term, self._stale_unary, self.unary)
            self._stale_terminals, self._stale_unary = self._stale_unary.joined(self._stale_terminals), None

    def run(self, pairwise: PairwiseTerm, terminals: Terminals, monitor: Monitor) -> Array:
        """The object's new mask, over the window."""
        skipped = int(not pairwise.spans_slices)  # The network of a picture has no z.
        if self._engine is None or pairwise != self._pairwise:
            self._engine = self._build(pairwise, self.window.shape[skipped:])
        if (area := self._stale_terminals) is not None:
            values = terminals(self.unary, self._bias, area)
            self._engine.set_terminals(
                area.slices_in(self.window)[skipped:], values.reshape(area.shape[skipped:])
            )
            self._stale_terminals = None
        return self._engine.solve(monitor).reshape(self.window.shape)

    def _build(self, pairwise: PairwiseTerm, shape: tuple[int, ...]) -> GridEngine:
        neighbours, earlier = len(pairwise.directions), self._residuals
        if earlier.values is not None and len(earlier.values) != neighbours:
            earlier = NO_PATCH
        self._engine, self._residuals, self._bias = None, NO_PATCH, None  # frees them for the new network
        if earlier.region != self.window:
            check_size(self._backend, shape, neighbours, np.int32, _OWN_BYTES)
        engine = make_engine(self._backend, shape, neighbours, np.int32)
        planes = engine.residuals if pairwise.spans_slices else engine.residuals[:, None]
        self._residuals = Patch(planes, self.window)
        self._bias = self._terms.write_pairwise(
            self._labeling, self._number, pairwise, earlier, self._residuals
        )
        self._pairwise, self._stale_terminals = pairwise, self.window
        return engine
