"""Proves that a move would change nothing, for a small part of what the move costs.

In a crowd, most objects must move again only because a neighbour has appeared at the edge of their window.
After a cut, any other mask costs more by at least the excess of each pixel that it gives up, and the deficit
of each that it adds. If no pixel's terms have changed by more than that, the cut stands.
A GPU repeats a move as cheaply.
"""

import numpy as np
from numpy.typing import NDArray

from gpucore.flow.grid._engine import GridEngine
from gpucore.pixels import CHANNELS, regions
from gpucore.runtime import Array, Monitor
from gpucore.segmentation.energy._cpu import CpuTerms
from gpucore.segmentation.energy._cpu.pairwise import share_of
from gpucore.segmentation.energy._pairwise import PairwiseTerm
from gpucore.segmentation.expansion._move import ExpansionMove, Terminals
from gpucore.segmentation.features._cpu.loops import contrast
from gpucore.segmentation.features._cpu.rows import kernel, piece_at, pointer, wide


class WatchedMove(ExpansionMove):
    def run(self, pairwise: PairwiseTerm, terminals: Terminals, monitor: Monitor) -> Array:
        self._mask = super().run(pairwise, terminals, monitor)
        return self._mask

    def settled(self, terminals: Terminals) -> NDArray[np.int32]:
        atlas, engine, labels = self.atlas, self._engine, self._labeling.labels
        if engine is None or self._built is not atlas:
            return super().settled(terminals)
        assert isinstance(self._terms, CpuTerms)
        place, risks = (atlas.pieces, tuple(atlas.region)), np.zeros(atlas.region.cells, np.int32)
        pixels, betas = (
            self._terms.features.reshape(-1, labels.size, CHANNELS),
            self._terms.betas(self._arcs, atlas),
        )
        _add_changed_arcs(
            *place, self._rims, labels, self._seen, pixels, np.array(self._arcs.directions), betas, risks
        )
        shifts = terminals(self.unary, self._bias, atlas.region).ravel() - engine.terminals.ravel()
        stands = np.empty(len(atlas.pieces), bool)
        _check(
            *place, labels, self._mask.ravel().view(np.uint8), engine.excess.ravel(), shifts, risks, stands
        )
        return atlas.pieces[:, 0].compress(stands)

    def _build(self, pairwise: PairwiseTerm, shape: tuple[int, ...]) -> GridEngine:
        self._arcs = pairwise
        self._rims = regions.clipped(self.atlas.pieces[:, 1:7] + np.repeat([-1, 1], 3), self._labeling.frame)
        self._seen = np.empty(regions.cells(self._rims).sum(), np.int32)
        _copy_labels(self._rims, self._labeling.labels, self._seen)
        return super()._build(pairwise, shape)


@kernel
def _copy_labels(rims: Array, labels: Array, seen: Array) -> None:
    """Those of each window and the pixels beside it, in turn."""
    (_, height, width), at = labels.shape, 0
    for row in range(len(rims)):
        x0, columns = rims[row, 0], rims[row, 3] - rims[row, 0]
        for z in range(rims[row, 2], rims[row, 5]):
            for y in range(rims[row, 1], rims[row, 4]):
                for x in range(columns):
                    pointer(seen)[at + x] = pointer(labels)[(z * height + y) * width + x0 + x]
                at += columns


@kernel
def _add_changed_arcs(
    pieces: Array,
    atlas: tuple[int, ...],
    rims: Array,
    plane: Array,
    earlier: Array,
    pixels: Array,
    directions: Array,
    betas: Array,
    risks: Array,
) -> None:
    """To each pixel, the capacities of its arcs whose two fallbacks have become equal or unequal."""
    labels, seen, (_, height, width), at = pointer(plane), pointer(earlier), plane.shape, 0
    for row in range(len(pieces)):
        p, x0, y0, z0 = piece_at(pointer(pieces), row, atlas, atlas), rims[row, 0], rims[row, 1], rims[row, 2]
        columns, rows, slices, number = (
            rims[row, 3] - x0,
            rims[row, 4] - y0,
            rims[row, 5] - z0,
            np.int32(p.number),
        )
        for line in range(slices * rows):
            z, y, any_changed = line // rows, line % rows, False
            cells, olds = ((z0 + z) * height + y0 + y) * width + x0, at + line * columns
            for x in range(columns):
                now, then = labels[cells + x], seen[olds + x]
                any_changed |= (0 if now == number else now) != (0 if then == number else then)
            for x in range(columns if any_changed else 0):
                now, then = labels[cells + x], seen[olds + x]
                now, then = now * (now != number), then * (then != number)
                for k in range(len(directions) if now != then else 0):
                    dx, dy, dz = directions[k, 0], directions[k, 1], directions[k, 2]
                    if not (0 <= x + dx < columns and 0 <= y + dy < rows and 0 <= z + dz < slices):
                        continue
                    other = cells + x + (dz * height + dy) * width + dx
                    its_now, its_then = labels[other], seen[olds + x + (dz * rows + dy) * columns + dx]
                    its_now, its_then = its_now * (its_now != number), its_then * (its_then != number)
                    if (now == its_now) == (then == its_then) or (k % 2 and its_now != its_then):
                        continue  # If both ends have changed, the other one counts the arc.
                    squares = contrast(pointer(pixels), len(pixels), pixels.shape[1], cells + x, other)
                    half = np.int32(np.float32(directions[k, 3]) * share_of(np.float32(squares) * betas[row]))
                    for end in range(2):
                        u, v, w = x0 + x + end * dx, y0 + y + end * dy, z0 + z + end * dz
                        if p.x0 <= u < p.x1 and p.y0 <= v < p.y1 and p.z0 <= w < p.z1:
                            pointer(risks)[p.origin + (w * p.rows + v) * p.columns + u] += 2 * half
        at += slices * rows * columns


@kernel
def _check(
    pieces: Array,
    atlas: tuple[int, ...],
    labels: Array,
    mask: Array,
    excess: Array,
    shifts: Array,
    risks: Array,
    out: Array,
) -> None:
    """`shifts` are the changes of the terminal capacities. A tie goes to the object, as in a cut."""
    _, height, width = labels.shape
    for row in range(len(pieces)):
        p, fails = piece_at(pointer(pieces), row, atlas, atlas), False
        for z in range(p.z0, p.z1):
            for y in range(p.y0, p.y1):
                cells, here = (z * height + y) * width, p.origin + (z * p.rows + y) * p.columns
                for x in range(p.x0, p.x1):
                    is_own, shift = pointer(mask)[here + x] != 0, wide(pointer(shifts)[here + x])
                    risk, left = wide(pointer(risks)[here + x]), pointer(excess)[here + x] + shift
                    may_leave = is_own & (shift < risk) & (left < risk)
                    may_join = (not is_own) & (shift + risk > 0) & (left + risk >= 0)
                    fails |= may_leave | may_join | (is_own != (pointer(labels)[cells + x] == p.number))
        out[row] = not fails
