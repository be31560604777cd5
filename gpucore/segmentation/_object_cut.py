"""One object's move: a minimum cut that redraws it, while the other objects stand still.

Each pixel of the window becomes the object or takes its rival label, which is its present one, or background
if it is the object now. That is an alpha-expansion in which the object may also shrink (Schmidt and Alahari,
"Generalized fast approximate energy minimization via graph cuts", 2011), so the energy never rises, and with
one object a single move finds the optimum. Where two rivals differ, their border is paid for unless both
pixels become the object: that is an arc of half the capacity, and the other half as a gain to either pixel.
"""

import numpy as np

from gpucore.flow.grid._backends import check_size, make_engine
from gpucore.flow.grid._engine import GridEngine
from gpucore.pixels import Region
from gpucore.runtime import Array, Backend, Monitor
from gpucore.segmentation._arcs import Arcs
from gpucore.segmentation._pad import Evidence
from gpucore.segmentation._steps import Change, Patch, Planes, Steps

_OWN_BYTES = 13  # a cell, beside the engine's: gains, bias, new terminals and the mask
_RESTING_BYTES = 24  # a cell, beside its arcs, between two moves
_LEAST_HELD = 2**20  # A smaller network counts as this: it is soon rebuilt, so thousands need not be kept.


class ObjectCut:
    """Every cut starts from the flow of the one before, whatever has changed. That alters only its speed."""

    def __init__(self, backend: Backend, steps: Steps, planes: Planes, number: int) -> None:
        self._backend, self._steps, self._planes, self._number = backend, steps, planes, number
        self._evidence: Evidence | None = None
        self._gains: Patch | None = None
        self._engine: GridEngine | None = None
        self._residuals: Patch | None = None
        self._arcs: Arcs | None = None  # None once the rivals have changed
        self._bias: Array = None
        self._stale_gains: Region | None = None
        self._stale_terminals: Region | None = None

    @property
    def window(self) -> Region | None:
        return None if self._gains is None else self._gains.region

    @property
    def bytes_held(self) -> int:
        if self._residuals is None:
            return 0
        planes, window = self._residuals
        return max(window.cells * (planes.itemsize * len(planes) + _RESTING_BYTES), _LEAST_HELD)

    def note_edit(self, area: Region) -> None:
        """The gains have changed there."""
        if self.window and self.window.meets(area):
            self._stale_gains = area.clipped(self.window).joined(self._stale_gains)

    def note_rivals(self) -> None:
        """Other objects' pixels, or their gains, have changed."""
        self._arcs = None

    def weigh(self, evidence: Evidence, reach: Region, window: Region) -> None:
        """Bring the gains up to date. `window` covers the object, and wherever it may go."""
        if self._gains is None or window != self._gains.region:
            self._gains, self._arcs = Patch(self._backend.xp.empty(window.shape, np.int32), window), None
            self._stale_gains = self._stale_terminals = window
        elif evidence is not self._evidence:
            self._stale_gains = window
        self._evidence = evidence
        if self._stale_gains is not None:
            self._steps.write_gains(
                self._planes, self._number, reach, evidence, self._stale_gains, self._gains
            )
            self._stale_terminals, self._stale_gains = self._stale_gains.joined(self._stale_terminals), None

    def move(self, arcs: Arcs, monitor: Monitor) -> Change:
        assert self._gains is not None
        gains, skipped = self._gains, int(not arcs.span_slices)
        if self._engine is None or arcs != self._arcs:
            self._engine = self._build(arcs, gains.region)
        if (area := self._stale_terminals) is not None:
            values = self._steps.terminals(self._planes, self._number, gains, self._bias, area)
            self._engine.set_terminals(
                area.slices_in(gains.region)[skipped:], values.reshape(area.shape[skipped:])
            )
            self._stale_terminals = None
        mask = self._engine.solve(monitor).reshape(gains.region.shape)
        return self._steps.apply_cut(self._planes, self._number, gains, mask)

    def _build(self, arcs: Arcs, window: Region) -> GridEngine:
        neighbours, shape = len(arcs.directions), window.shape[not arcs.span_slices :]
        earlier = self._residuals if self._residuals and len(self._residuals.values) == neighbours else None
        self._engine = self._residuals = self._bias = None
        if earlier is None or earlier.region != window:
            check_size(self._backend, shape, neighbours, np.int32, _OWN_BYTES)
        engine = make_engine(self._backend, shape, neighbours, np.int32)
        self._residuals = Patch(engine.residuals if arcs.span_slices else engine.residuals[:, None], window)
        self._bias = self._steps.write_arcs(self._planes, self._number, arcs, earlier, self._residuals)
        self._arcs, self._stale_terminals = arcs, window
        return engine
