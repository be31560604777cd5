"""Run-length coding, which keeps labels and strokes as small as their outlines."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels import Region
from gpucore.runtime import Array, Backend, KernelSource, to_host

UNCHANGED = -2  # in a plane of changes, where there is none. No stroke or label has this value.
_KERNELS = KernelSource.at("segmentation/corrections/runs.cu")


@dataclass(frozen=True, eq=False)
class Runs:
    """An int32 plane, read row after row. Each value holds from its start to the next, which differs."""

    starts: NDArray[np.int32]
    values: NDArray[np.int32]

    @classmethod
    def constant(cls, value: int) -> "Runs":
        return cls(np.zeros(1, np.int32), np.full(1, value, np.int32))

    @classmethod
    def of(cls, plane: Array, backend: Backend | None = None) -> "Runs":
        """Only the runs cross to the host, which waits for them. Without a backend, the plane is there."""
        xp, flat = backend.xp if backend else np, plane.reshape(-1)
        is_start = xp.ones(flat.size, bool)
        xp.not_equal(flat[1:], flat[:-1], out=is_start[1:])
        starts = xp.flatnonzero(is_start)
        return cls(to_host(starts).astype(np.int32), to_host(flat[starts]).astype(np.int32, copy=False))

    @classmethod
    def combine(cls, rule: Callable[..., Array], *planes: "Runs") -> "Runs":
        """The plane that `rule` gives, pixel by pixel, for the values of these."""
        starts = np.sort(np.concatenate([plane.starts for plane in planes]), kind="stable")
        values = np.asarray(rule(*(plane.at(starts) for plane in planes)), np.int32)
        is_start = np.append(True, values[1:] != values[:-1])
        return cls(starts[is_start], values[is_start])

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Runs)
            and np.array_equal(self.starts, other.starts)
            and np.array_equal(self.values, other.values)
        )

    @property
    def nbytes(self) -> int:
        return self.starts.nbytes + self.values.nbytes

    @property
    def distinct(self) -> set[int]:
        """The values other than 0."""
        return set(np.unique(self.values).tolist()) - {0}

    def at(self, pixels: Array) -> Array:
        return self.values[np.searchsorted(self.starts, pixels.astype(np.int32), "right") - 1]

    def placed(self, block: Region, frame: Region) -> "Runs":
        """From the runs of a block, those of a plane that is 0 outside it. Neighbours may be equal."""
        depth, rows, columns = block.shape
        firsts = np.arange(0, block.cells, columns, dtype=np.int32)
        inner = np.concatenate([firsts, self.starts])
        corners = (
            np.arange(block.z0, block.z1)[:, None] * frame.y1 + np.arange(block.y0, block.y1)
        ) * frame.x1
        corners = corners.ravel() + block.x0
        row, column = np.divmod(inner, columns)
        starts = np.concatenate([[0], corners + columns, corners[row] + column])
        values = np.concatenate([np.zeros(depth * rows + 1, np.int32), self.at(firsts), self.values])
        order = np.argsort(starts, kind="stable")
        order = order[np.diff(starts[order], append=frame.cells) > 0]  # Of equal starts, the last counts.
        return Runs(starts[order].astype(np.int32), values[order])

    def around(self, block: Region, frame: Region) -> "Runs":
        """Fewer runs, which are right within the block."""
        corners = (block.z0, block.y0, block.x0), (block.z1 - 1, block.y1 - 1, block.x1 - 1)
        pixels = np.array([(z * frame.y1 + y) * frame.x1 + x for z, y, x in corners], np.int32)
        first, end = self.starts.searchsorted(pixels, "right").tolist()
        starts = self.starts[first - 1 : end].copy()
        starts[0] = 0
        return Runs(starts, self.values[first - 1 : end])

    def plane(self, frame: Region) -> Array:
        """On the host, in as few bits as it needs."""
        values = self.values.astype(np.min_scalar_type(-1 - int(abs(self.values).max())))
        return np.repeat(values, np.diff(self.starts, append=frame.cells)).reshape(frame.shape)

    def changes_from(self, before: "Runs") -> "Runs":
        return Runs.combine(lambda new, old: np.where(new == old, UNCHANGED, new), self, before)

    def changed_by(self, changes: "Runs") -> "Runs":
        return Runs.combine(lambda old, new: np.where(new == UNCHANGED, old, new), self, changes)

    def bounds(self, value: int, frame: Region) -> Region | None:
        """The bounding box of the pixels that have this value."""
        (found,) = np.nonzero(self.values == value)
        if not len(found):
            return None
        ends = self.starts[found], np.append(self.starts, frame.cells)[found + 1] - 1
        first, last = (np.array(np.unravel_index(end, frame.shape)) for end in ends)
        low, high = first.min(1), last.max(1) + 1
        for axis in (1, 2):
            if (first[:axis] != last[:axis]).any():  # A run goes on in the next row or slice.
                low[axis], high[axis] = 0, frame.shape[axis]
        return Region.spanning(zip(low.tolist(), high.tolist(), strict=True))


ZEROS = Runs.constant(0)
_UNKNOWN = Runs.constant(UNCHANGED)


class CodedPlane:
    """A plane on a backend, and the runs that it holds."""

    def __init__(self, backend: Backend, plane: Array, runs: Runs) -> None:
        self._backend, self.plane, self.runs = backend, plane, runs

    def write(self, runs: Runs) -> None:
        """Only the span that differs is written, and only its runs are sent."""
        if runs is self.runs or runs == self.runs:
            return
        differs, self.runs = Runs.combine(np.not_equal, runs, self.runs), _UNKNOWN
        found = np.flatnonzero(differs.values)
        first, end = np.append(differs.starts, self.plane.size)[[found[0], found[-1] + 1]].tolist()
        if (device := self._backend.device) is None:
            lengths = np.diff(runs.starts.clip(first, end), append=end)
            self.plane.reshape(-1)[first:end] = np.repeat(runs.values, lengths)
        else:
            table = self._backend.array(np.concatenate([runs.starts, runs.values])), len(runs.starts)
            device.kernel(_KERNELS, "write_runs").launch_over(end - first, *table, first, end, self.plane)
        self.runs = runs

    def copy(self, source: Array, runs: Runs) -> None:
        """From a plane on the same backend that holds those runs."""
        self.runs = _UNKNOWN
        self.plane[...] = source
        self.runs = runs
