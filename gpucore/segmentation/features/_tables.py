"""Many objects share each launch: it takes a table with a row for each, and gives every row some blocks.

On the CPU they share each call of a compiled loop, and several batches run on as many cores.
"""

import math
import struct
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from gpucore.runtime import Array, Backend, Device, Kernel
from gpucore.runtime._cores import allowed_threads
from gpucore.runtime._device import Packed

# The cells of a batch. More saves launches and needs memory; on the CPU, fewer stay in the cache.
BATCH_CELLS = {"cpu": 2**17, "cuda": 2**22}
_THREADS, _BLOCKS_PER_MULTIPROCESSOR = 256, 16
_FEW_ROWS = 8  # as in table.cuh
_BATCHES_PER_THREAD = 4  # between two reports of progress

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def batches(backend: Backend, sizes: NDArray[Any]) -> Iterator[NDArray[np.intp]]:
    """The rows of `sizes` in rising lists, each of like sizes, that would fit if all were its largest.

    `sizes` has a column for each axis, or one for the cells.
    """
    most = BATCH_CELLS[backend.name]
    if len(sizes) == 1 or (len(sizes) and len(sizes) * math.prod(sizes.max(axis=0).tolist()) <= most):
        yield np.arange(len(sizes))
        return
    cells = sizes.prod(axis=1)
    order, start = np.argsort(-cells, kind="stable"), 0
    while start < len(order):
        rows = order[start : start + most // max(cells[order[start]], 1) + 1]
        padded = np.maximum.accumulate(sizes[rows]).prod(axis=1) * np.arange(1, len(rows) + 1)
        count = max(int(np.searchsorted(padded, most, "right")), 1)
        yield np.sort(rows[:count])
        start += count


def each(backend: Backend, work: Callable[[_Item], _Result], items: Sequence[_Item]) -> Iterator[_Result]:
    """`map`, for batches that do not depend on each other."""
    if backend.device is not None or len(items) < 2 or (threads := allowed_threads()) < 2:
        yield from map(work, items)
        return
    for start in range(0, len(items), _BATCHES_PER_THREAD * threads):
        yield from _on_threads(work, items[start : start + _BATCHES_PER_THREAD * threads])


def _on_threads(work: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    # A team, unlike a pool, shares the cores with the solver's threads, and works while Python shuts down.
    from gpucore.flow.grid._cpu._threads import team_of

    waiting, results, failures = deque(enumerate(items)), dict[int, _Result](), list[BaseException]()

    def take_turns() -> None:
        while not failures:
            try:
                index, item = waiting.popleft()
            except IndexError:
                return
            try:
                results[index] = work(item)
            except BaseException as failure:
                failures.append(failure)

    with team_of(len(items)) as team:
        team.recruit(take_turns)
        take_turns()
    if failures:
        raise failures[0]
    return [results[index] for index in range(len(items))]


def address(backend: Backend, array: Array) -> int:
    """Where a contiguous array starts, for a table whose rows belong to different arrays."""
    if backend.device is not None:
        return backend.device.address(array)
    assert array.flags.c_contiguous
    return int(array.ctypes.data)


def table(device: Device, rows: NDArray[Any], *more: object) -> Packed:
    """A kernel's `Table`, or a struct that starts with one and goes on with `more`."""
    data = rows.tobytes()
    size = _FEW_ROWS * len(data) // len(rows)
    uploaded = device.adopt(np.frombuffer(data, np.uint8)) if len(rows) > _FEW_ROWS else None
    head = struct.pack("Qq", 0 if uploaded is None else device.address(uploaded), len(rows))
    data = head + data[:size].ljust(size, b"\0") + (device.encode(more) if more else b"")
    return Packed(data, (uploaded, more))


def launch_over_rows(device: Device, kernel: Kernel, rows: int, most: int, *arguments: object) -> None:
    """Launch a kernel that covers up to `most` items for each row of its tables."""
    share = -(-device.multiprocessors * _BLOCKS_PER_MULTIPROCESSOR // rows)
    kernel.launch(rows * max(min(-(-most // _THREADS), share), 1), _THREADS, *arguments)
