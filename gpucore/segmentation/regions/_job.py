"""Reads, cuts and writes an image's regions in turn."""

import hashlib
import math
import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

import gpucore
from gpucore.pixels import Region, bounds_of
from gpucore.pixels._blocks import chunks_under
from gpucore.runtime import BackendName, InputError, Monitor, ProgressCallback
from gpucore.segmentation._settings import SegmentSettings
from gpucore.segmentation.features._pixel_grid import PixelGrid
from gpucore.segmentation.prompts._boxes import Box, Boxes
from gpucore.segmentation.prompts._numbers import label_dtype
from gpucore.segmentation.regions._cut import Piece, choose_and_cut
from gpucore.segmentation.regions._journal import Entry, add_entry, read_journal, start_journal
from gpucore.segmentation.regions._marks import Points, checked_marks
from gpucore.segmentation.regions._plan import Plan, Task

_MOST_CELLS = 2**30  # as in `segment`
_MOST_SENT, _MOST_SENT_BYTES = 256, 2**27  # of pieces that an executor has at once
_EDGE = 3  # pixels. A clicked object this near to its window's edge may go on beyond it.
_POLL_SECONDS = 0.2


class Executor(Protocol):
    """As in `concurrent.futures`."""

    @property
    def submit(self) -> Callable[..., Future[Any]]: ...


@dataclass(frozen=True)
class RegionResult:
    """What `RegionJob.run` wrote.

    Attributes:
        areas: Each object's pixels, by its number. Those at a seam of a crowd may count for two objects.
        cut_off: The clicked objects that outgrew the largest window.
        regions, resumed: How many regions there are, and how many of them an earlier run had finished.
        backends: Where they were cut.
    """

    areas: dict[int, int]
    cut_off: list[int]
    regions: int
    resumed: int
    backends: set[str]


class RegionJob:
    """Cuts the objects of an image that need not fit in memory. Only their regions are read and written.

    Objects whose regions overlap are cut together, and each such group by itself. So its labels depend on
    nothing else in the image, nor on the order of the groups, nor on where they are cut.

    Parameters
    ----------
    image
        Anything with `shape`, `dtype` and slicing: a Zarr array, an HDF5 data set, or a NumPy array.
    box
        As in `segment`.
    points
        For an object's number, its clicks: each (x, y) or (x, y, z).
    prior
        A label image of the labels' shape, likewise sliceable. All of it is read once, here.
    channel_axis
        -1 if the last axis holds channels, or None.

    Examples
    --------
    >>> image = np.zeros((40, 600), np.uint8)
    >>> image[10:30, 5:25], image[10:20, 535:555] = 200, 120
    >>> job = RegionJob(image, box=[(2, 5, 30, 35), (531, 5, 558, 25)])
    >>> labels = np.zeros(job.shape, job.dtype)
    >>> job.run(labels, backend="cpu").areas
    {1: 400, 2: 200}
    """

    def __init__(
        self,
        image: Any,
        box: Box | Boxes | None = None,
        points: Points | None = None,
        prior: Any = None,
        *,
        spacing: Sequence[float] | None = None,
        channel_axis: Literal[-1] | None = None,
        settings: SegmentSettings | None = None,
        progress: ProgressCallback | None = None,
        cancel: Event | None = None,
    ) -> None:
        self.shape: tuple[int, ...] = tuple(image.shape)[:channel_axis]
        if channel_axis not in (-1, None) or len(self.shape) not in (2, 3):
            raise InputError(
                f"image has shape {image.shape}, and channel_axis is {channel_axis!r}. Besides its channels "
                "it must have two or three axes. Give -1 if channels come last, or else None."
            )
        self._image, self._prior, self._settings = image, prior, settings or SegmentSettings()
        self._grid, self._monitor = PixelGrid.checked(self.shape, spacing), Monitor(progress, cancel)
        self._plan = Plan(self._grid, checked_marks(self._grid, box, points, prior, self._monitor))
        self.dtype = label_dtype(max(self._plan.marks, default=0))
        for task in self._plan.tasks:
            if task.window.cells > _MOST_CELLS:
                size = "x".join(map(str, task.window.shape[::-1][: len(self.shape)]))
                raise InputError(
                    f"The region of object {task.own[0]} is {size}, past the limit of {_MOST_CELLS:,} "
                    "pixels. Mark smaller objects, each with a number of its own, or cut a coarser level."
                )
        facts = gpucore.__version__, self._grid, self._settings, self._plan.marks, self._plan.tasks
        self._digest = hashlib.sha256(repr(facts).encode()).hexdigest()
        self._finished: dict[int, Entry] = {}

    def resume(self, journal: str | os.PathLike[str]) -> bool:
        """Take over what an earlier `run` with this journal finished, if that was this job's. Says whether.

        The finished regions are read again, to see that their pixels are the same. If the answer is yes,
        give `run` the same `out` and `journal` as before.
        """
        entries = read_journal(Path(journal), self._digest)
        for done, entry in enumerate(entries or ()):
            self._monitor.report("checking", done, len(entries or ()))
            if _digest_of(self._piece(Task(entry.window, ()))) != entry.digest:
                return False
        self._finished = {entry.task: entry for entry in entries or ()}
        return entries is not None

    def run(
        self,
        out: Any,
        journal: str | os.PathLike[str] | None = None,
        *,
        executor: Executor | None = None,
        backend: BackendName = "auto",
    ) -> RegionResult:
        """Write the labels into `out`, which has this job's `shape` and `dtype` and holds zeros.

        Each finished region is noted in the file `journal`, for `resume`. With an `executor`, such as a dask
        client's, only the cuts run there: the pixels are read and the labels written in this process.
        """
        if tuple(out.shape) != self.shape or np.iinfo(out.dtype).max < max(self._plan.marks, default=0):
            raise InputError(
                f"out is {out.dtype} of shape {out.shape}. It must be {self.dtype}, {self.shape}."
            )
        finished, self._finished, tasks = self._finished, {}, self._plan.tasks
        resumed = len(finished)
        if journal and not finished:
            start_journal(Path(journal), self._digest)
        left = (entry for entry in enumerate(tasks) if entry[0] not in finished)
        waiting = deque(sorted(left, key=lambda one: chunks_under(self._image, self._slices(one[1].window))))

        def take(index: int, piece: Piece, labels: NDArray[Any], cut_on: str) -> None:
            task = piece.task
            cut_off = self._cut_off(task, labels)
            if cut_off and (grown := self._plan.grown(task)):
                waiting.appendleft((index, grown))
                return
            self._write(out, task.window, labels)
            numbers, counts = np.unique(labels[labels != 0], return_counts=True)
            areas = dict.fromkeys(task.own, 0) | dict(zip(numbers.tolist(), counts.tolist(), strict=True))
            finished[index] = Entry(index, task.window, _digest_of(piece), areas, cut_off, cut_on)
            if journal:
                add_entry(Path(journal), finished[index])

        def report() -> None:
            self._monitor.report("cutting", len(finished), len(tasks))

        while waiting and executor is None:
            report()
            index, task = waiting.popleft()
            piece = self._piece(task)
            take(index, piece, *choose_and_cut(piece, backend, self._monitor.silent()))
        if executor is not None:
            self._spread(executor, backend, waiting, take, report)
        entries = finished.values()
        areas = dict(sorted(item for entry in entries for item in entry.areas.items()))
        cut_off = sorted(number for entry in entries for number in entry.cut_off)
        return RegionResult(areas, cut_off, len(tasks), resumed, {entry.backend for entry in entries})

    def _spread(
        self,
        executor: Executor,
        backend: BackendName,
        waiting: deque[tuple[int, Task]],
        take: Callable[[int, Piece, NDArray[Any], str], None],
        report: Callable[[], None],
    ) -> None:
        sent: dict[Future[Any], tuple[int, Piece]] = {}
        try:
            while waiting or sent:
                report()
                held = sum(piece.pixels.nbytes for _, piece in sent.values())
                has_room = bool(waiting) and len(sent) < _MOST_SENT and held < _MOST_SENT_BYTES
                if has_room:
                    index, task = waiting.popleft()
                    piece = self._piece(task)
                    # As a `partial`, the piece is not searched for dask's keys.
                    sent[executor.submit(partial(choose_and_cut, piece), backend)] = index, piece
                for future in wait(sent, 0 if has_room else _POLL_SECONDS, FIRST_COMPLETED).done:
                    take(*sent.pop(future), *future.result())
        finally:
            for future in sent:
                future.cancel()

    def _piece(self, task: Task) -> Piece:
        area, marks = self._slices(task.window), {k: self._plan.marks[k] for k in task.own + task.others}
        pixels = np.asarray(self._image[area])
        prior = None if self._prior is None else np.asarray(self._prior[area])
        pixels = pixels.reshape(*pixels.shape[: len(self.shape)], -1)
        return Piece(task, marks, pixels, prior, self._grid.spacing[-len(self.shape) :], self._settings)

    def _cut_off(self, task: Task, labels: NDArray[Any]) -> list[int]:
        """The clicked objects that reach an edge of the window which is not the image's."""
        clicked = [number for number in task.own if self._plan.marks[number].has_only_clicks]
        if not clicked:
            return []
        rim = np.zeros(labels.shape, bool)
        for axis, (own, whole) in enumerate(zip(task.window.spans, self._grid.frame.spans, strict=True)):
            layers, depth = np.moveaxis(rim, axis, 0), math.ceil(_EDGE / self._grid.spacing[axis])
            layers[:depth] |= own[0] > whole[0]
            layers[-depth:] |= own[1] < whole[1]
        return sorted(set(clicked).intersection(np.unique(labels[rim]).tolist()))

    def _write(self, out: Any, window: Region, labels: NDArray[Any]) -> None:
        """Where two tasks claim a pixel, the smaller object has it. Neither order nor repetition matters."""
        if (area := bounds_of(labels != 0, window)) is None:
            return
        old = np.array(out[self._slices(area)])
        new = labels[area.slices_in(window)].reshape(old.shape)
        wins, is_contested = (new != 0) & (old == 0), (new != 0) & (old != 0) & (new != old)
        if is_contested.any():
            pairs, places = np.unique([new[is_contested], old[is_contested]], axis=1, return_inverse=True)
            ranks = [[(self._plan.regions[k].cells, k) for k in pair] for pair in pairs.T.tolist()]
            wins[is_contested] = np.array([ours < theirs for ours, theirs in ranks])[places.ravel()]
        old[wins] = new[wins]
        out[self._slices(area)] = old

    def _slices(self, region: Region) -> tuple[slice, ...]:
        return region.slices[-len(self.shape) :]


def _digest_of(piece: Piece) -> str:
    digest = hashlib.sha256(f"{piece.pixels.dtype}{piece.pixels.shape}".encode())
    for values in (piece.pixels, piece.prior):
        digest.update(b"" if values is None else values.tobytes())
    return digest.hexdigest()[:32]
