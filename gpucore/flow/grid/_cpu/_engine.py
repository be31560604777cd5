"""Keeps a network between solves, and shares each solve between two solvers.

On an easy network the forests do a small part of push-relabel's work, but they use one thread and have bad
cases. Nothing cheap tells the two kinds of network apart. So the forests get about the time that push-relabel
would need, and if that is not enough, it goes on from their flow.
"""

import numpy as np
from numpy.typing import NDArray

from gpucore.flow.grid._cpu._arrays import Arrays, drained
from gpucore.flow.grid._cpu._forests import VISIT_STEPS, Forests
from gpucore.flow.grid._cpu._push_relabel import push_relabel
from gpucore.flow.grid._cpu._threads import available_threads
from gpucore.flow.grid._cpu._undecided import undecided
from gpucore.flow.grid._engine import GridEngine, Window
from gpucore.graphs._grid import NEIGHBOURHOODS
from gpucore.runtime import Array, Monitor

_LEAST_THREADS, _LEAST_CELLS = 4, 2**19  # Below either, threads do not make up for the extra work.
# Times, in the forests' steps for each cell.
_HARD_PUSH_RELABEL, _EASY_PUSH_RELABEL = 160, 100  # on one thread
_SETTING_UP = 1  # push-relabel's, which threads do not shorten
_GROWTH = VISIT_STEPS  # of forests over cells with no terminal
_SMALL_EDIT = 1 / 32  # of the cells. After more, new forests cost less than mended ones.


class CpuEngine(GridEngine):
    def __init__(self, shape: tuple[int, ...], neighbours: int, dtype: type[np.integer]) -> None:
        self._arrays = arrays = Arrays(shape, neighbours, dtype)
        self.residuals = arrays.residuals[arrays.inside].T.reshape(neighbours, *shape)
        self.excess = arrays.as_grid(arrays.excess)
        self.terminals = np.zeros(shape, dtype)
        self._forests: Forests | None = None
        self._edited: list[NDArray[np.intp]] | None = None  # since the last solve, if they are few
        self._edits_left = 0.0

    def load_arcs(self, planes: Array) -> None:
        self._arrays.load_arcs(planes)

    def close_borders(self, images: int) -> None:
        for plane, step in zip(self.residuals, NEIGHBOURHOODS[len(self.residuals)], strict=True):
            stack = plane.reshape(images, -1, *plane.shape[1:])
            for axis in np.flatnonzero(step):
                stack.swapaxes(0, axis + 1)[-1 if step[axis] > 0 else 0] = 0

    def set_terminals(self, where: Window | Array, values: Array) -> None:
        place = where if isinstance(where, tuple) else np.unravel_index(where, self.terminals.shape)
        change = values - self.terminals[place]
        self._note_edit(where, change)
        self.excess[place] += change
        self.terminals[place] = values

    def solve(self, monitor: Monitor) -> Array:
        steps = self._patience()
        side = self._search(steps, monitor) if steps else None
        if side is None:
            side = push_relabel(self._arrays, monitor)
        self._edited, self._edits_left = [], _SMALL_EDIT * self._arrays.cells
        return side

    def solve_for_flows(self, monitor: Monitor, images: int) -> tuple[Array, list[int]]:
        source_side = self.solve(monitor)
        return source_side, drained(self.terminals.reshape(images, -1), self.excess.reshape(images, -1))

    def undecided(self, source_side: Array, margin: int) -> Array:
        return undecided(self._arrays, margin)

    def _patience(self) -> int:
        """The steps that the forests may take."""
        threads, cells = available_threads(), self._arrays.cells
        if threads < _LEAST_THREADS or cells < _LEAST_CELLS:
            return cells * _HARD_PUSH_RELABEL
        if self._edited is not None:  # More small edits will follow, and repay the growth of forests.
            return cells * (2 * _GROWTH + _EASY_PUSH_RELABEL // threads)
        undecided, without_terminal = self._arrays.estimate_open_cells()
        steps = cells * _SETTING_UP + undecided * _EASY_PUSH_RELABEL // threads
        return steps if steps >= without_terminal * _GROWTH else 0

    def _search(self, steps: int, monitor: Monitor) -> Array | None:
        forests, self._forests = self._forests, None  # Only those that finish are of further use.
        edited = np.concatenate(self._edited) if forests and self._edited else np.empty(0, np.intp)
        forests = forests or Forests(self._arrays)
        side = forests.solve(edited, steps, monitor)
        self._forests = None if side is None else forests
        return side

    def _note_edit(self, where: Window | Array, change: Array) -> None:
        if self._edited is None:
            return
        self._edits_left -= np.count_nonzero(change)
        if self._edits_left < 0:
            self._forests = self._edited = None
        elif isinstance(where, tuple):
            places = [offsets + part.start for offsets, part in zip(np.nonzero(change), where, strict=True)]
            self._edited.append(np.ravel_multi_index(places, self.terminals.shape))
        else:
            self._edited.append(where[change != 0].astype(np.intp))
