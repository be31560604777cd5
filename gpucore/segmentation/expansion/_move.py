"""An object's expansion move: a minimum cut that redraws it, while the other objects stand still.

Each pixel of the window becomes the object or takes its fallback label, which is its present one, or
background if it is the object now. That is an alpha-expansion in which the object may also shrink (Schmidt
and Alahari, "Generalized fast approximate energy minimization via graph cuts", 2011), so the energy never
rises, and with one object a single move finds the optimum. Where the fallbacks of two neighbours differ,
their border is paid for unless both become the object: that is an arc of half the capacity, and the other
half added to the unary term of each.

Objects whose windows do not touch make their moves in one cut, of an atlas of those windows.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from gpucore.flow.grid._backends import check_size, make_engine
from gpucore.flow.grid._cuda import CudaEngine
from gpucore.flow.grid._engine import GridEngine
from gpucore.pixels import Region
from gpucore.runtime import Array, Monitor
from gpucore.segmentation.energy._pairwise import PairwiseTerm
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.energy._unary import UnaryTerms
from gpucore.segmentation.features._atlas import Atlas
from gpucore.segmentation.features._planes import NO_PATCH, Labeling, Patch

Terminals = Callable[[Patch, Array, Region], Array]
"""Source minus sink capacity over an area of the atlas, from the unary term and the pairwise bias."""

_OWN_BYTES = 13  # a cell, beside the engine's: the unary term, the bias, new terminals and the mask
_RESTING_BYTES = 24  # a cell, beside its arcs, between two moves
_NO_ATLAS = Atlas.of_one(0, NO_PATCH.region)


class ExpansionMove:
    """Every cut starts from the flow of the one before, whatever has changed. That alters only its speed."""

    def __init__(self, scene: Scene, labeling: Labeling) -> None:
        self._backend, self._terms, self._labeling = scene.image.backend, scene.terms, labeling
        self._unary_terms: UnaryTerms | None = None
        self.atlas = self._built = _NO_ATLAS  # of `unary`, and of the residuals
        self.unary = self._residuals = NO_PATCH
        self._engine: GridEngine | None = None
        self._pairwise: PairwiseTerm | None = None  # that the network was built with; None if it is stale
        self._bias: Array = None
        self._stale_unary: Region | None = None
        self._stale_terminals: Region | None = None

    @property
    def window(self) -> Region:
        """All of the atlas."""
        return self.atlas.region

    @property
    def bytes_held(self) -> int:
        planes, window = self._residuals
        return 0 if planes is None else window.cells * (planes.itemsize * len(planes) + _RESTING_BYTES)

    def note_edit(self, area: Region) -> None:
        """A unary term has changed in that part of the image."""
        if len(self.atlas.pieces) > 1:
            self._stale_unary = self.window
        elif self.window.meets(area):
            self._stale_unary = area.clipped(self.window).joined(self._stale_unary)

    def note_others(self) -> None:
        """Other objects' pixels, or their unary terms, have changed."""
        self._pairwise = None

    def update_unary(self, terms: UnaryTerms, atlas: Atlas) -> None:
        """Each window covers its object's pixels, and wherever it may go."""
        window = atlas.region
        if atlas is not self.atlas and atlas.pieces.tobytes() != self.atlas.pieces.tobytes():
            self.atlas, self._pairwise = atlas, None
            # Between the windows it is zero, which gives those cells no terminal.
            allocate = self._backend.xp.empty if len(atlas.pieces) == 1 else self._backend.xp.zeros
            self.unary = Patch(allocate(window.shape, np.int32), window)
            self._stale_unary = self._stale_terminals = window
        elif self._unary_terms is None or terms.rows.tobytes() != self._unary_terms.rows.tobytes():
            self._stale_unary = window
        self._unary_terms = terms
        if self._stale_unary is not None:
            self._terms.write_unary(self._labeling, atlas, terms, self._stale_unary, self.unary.values)
            self._stale_terminals, self._stale_unary = self._stale_unary.joined(self._stale_terminals), None

    def run(self, pairwise: PairwiseTerm, terminals: Terminals, monitor: Monitor) -> Array:
        """The objects' new masks, over the atlas."""
        return self._updated_engine(pairwise, terminals).solve(monitor).reshape(self.window.shape)

    def attempt(self, pairwise: PairwiseTerm, terminals: Terminals) -> tuple[Array, Array]:
        """On a GPU: see `CudaEngine.attempt`."""
        engine = self._updated_engine(pairwise, terminals)
        assert isinstance(engine, CudaEngine)
        return engine.attempt()

    def _updated_engine(self, pairwise: PairwiseTerm, terminals: Terminals) -> GridEngine:
        skipped = int(not pairwise.spans_slices)  # The network of a picture has no z.
        if self._engine is None or pairwise != self._pairwise:
            self._engine = self._build(pairwise, self.window.shape[skipped:])
        if (area := self._stale_terminals) is not None:
            values = terminals(self.unary, self._bias, area)
            self._engine.set_terminals(
                area.slices_in(self.window)[skipped:], values.reshape(area.shape[skipped:])
            )
            self._stale_terminals = None
        return self._engine

    def settled(self, terminals: Terminals) -> NDArray[np.int32]:
        """The numbers of objects that another run is known not to change. There may be more."""
        return self.atlas.pieces[:0, 0]

    def _build(self, pairwise: PairwiseTerm, shape: tuple[int, ...]) -> GridEngine:
        neighbours, earlier, before = len(pairwise.directions), self._residuals, self._built
        if earlier.values is not None and len(earlier.values) != neighbours:
            earlier, before = NO_PATCH, _NO_ATLAS
        # This frees them for the new network.
        self._engine, self._residuals, self._built, self._bias = None, NO_PATCH, _NO_ATLAS, None
        if earlier.region != self.window:
            check_size(self._backend, shape, neighbours, np.int32, _OWN_BYTES)
        engine = make_engine(self._backend, shape, neighbours, np.int32)
        planes = engine.residuals if pairwise.spans_slices else engine.residuals[:, None]
        self._residuals, self._built = Patch(planes, self.window), self.atlas
        pieces = before.pieces if before is self.atlas else before.pieces_for(self.atlas)
        self._bias = self._terms.write_pairwise(self._labeling, self.atlas, pairwise, pieces, earlier, planes)
        self._pairwise, self._stale_terminals = pairwise, self.window
        return engine
