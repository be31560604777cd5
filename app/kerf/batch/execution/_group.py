"""A worker takes small images in groups, so that their cuts share the GPU's launches.

Each job has a thread, which only holds its place: one runs at a time, until it ends or needs a cut. When all
have got that far, one call makes the cuts, and the jobs go on in turn.
"""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, Generic, NamedTuple, TypeVar

import gpucore
from kerf.batch.execution._gpu_server import solve

Result = TypeVar("Result")

_SHARED_OPTIONS = ("spacing", "channel_axis", "smoothness", "color_weight", "backend")


class _Cut(NamedTuple):
    image: Any
    boxes: Any
    options: tuple[tuple[str, Any], ...]


class _JobThread(threading.Thread, Generic[Result]):
    def __init__(self, work: Callable[[], Result]) -> None:
        super().__init__(daemon=True)
        self._work, self.outcome = work, Future[Result]()
        self.requests = SimpleQueue[_Cut | None]()  # None once it has ended
        self.replies = SimpleQueue[gpucore.Segmentation | None]()

    def run(self) -> None:
        try:
            self.outcome.set_result(self._work())
        except BaseException as error:
            self.outcome.set_exception(error)
        self.requests.put(None)


def run_group(works: Sequence[Callable[[], Result]]) -> list[Future[Result]]:
    """Returns when all have ended."""
    threads, waiting = [*map(_JobThread, works)], dict[_JobThread[Result], _Cut]()
    for thread in threads:
        thread.start()
        if cut := thread.requests.get():
            waiting[thread] = cut
    while waiting:
        for thread, reply in zip([*waiting], _cut_all([*waiting.values()]), strict=True):
            del waiting[thread]
            thread.replies.put(reply)
            if cut := thread.requests.get():
                waiting[thread] = cut
    return [thread.outcome for thread in threads]


def is_in_group() -> bool:
    return isinstance(threading.current_thread(), _JobThread)


def segment_in_group(
    segment: Callable[..., gpucore.Segmentation], /, image: Any, boxes: Any, *others: None, **options: Any
) -> gpucore.Segmentation:
    """As the GPU server's `solve`, for a picture that has only boxes, and no model."""
    thread = threading.current_thread()
    assert isinstance(thread, _JobThread)
    thread.requests.put(_Cut(image, boxes, tuple((name, options[name]) for name in _SHARED_OPTIONS)))
    return thread.replies.get() or solve(segment, image, boxes, *others, **options)


def _cut_all(cuts: list[_Cut]) -> list[gpucore.Segmentation | None]:
    """After a failure each is None. Its job then asks alone, so that only the one at fault gets the error."""
    alike, results = defaultdict[Any, list[int]](list), dict[int, gpucore.Segmentation]()
    for index, cut in enumerate(cuts):
        alike[cut.options].append(index)
    for options, indices in alike.items():
        images, boxes, _ = zip(*(cuts[index] for index in indices), strict=True)
        with suppress(Exception):
            results.update(
                zip(indices, solve(gpucore.segment_many, images, boxes, **dict(options)), strict=True)
            )
    return [*map(results.get, range(len(cuts)))]
