"""What the commands that search a tree share: their options, Ctrl-C, and the engine's part of the report."""

from __future__ import annotations

import math
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, TypeVar

import gpucore
from kerf.cli._command import Flag, Option, Section
from kerf.cli._progress import progress_display
from kerf.cli._report import DONE, INTERRUPTED, Report

_Result = TypeVar("_Result", bound="gpucore.QueensCount | gpucore.Tour | gpucore.Coloring")


def search_options(time_limit: float | None) -> Section:
    return Section(
        "search",
        "The search",
        Option("--time-limit SECONDS", float, "stop then with the best so far, as Ctrl-C does", time_limit),
        Option(
            "--strategy arena|heap|plain",
            ("arena", "heap", "plain"),
            "on the GPU: child grids in preallocated memory, on the device heap, or none",
            "arena",
        ),
        Option("--memory MIB", float, "the most GPU memory to take"),
        Flag("--plan", "print the cutoffs and CUDA limits, and do not search"),
    )


def run_search(
    solve: Callable[..., _Result],
    finish: Callable[[_Result], Report],
    backend: gpucore.BackendName,
    *,
    strategy: Any,
    plan: bool,
    time_limit: float | None = None,
    memory: float | None = None,
) -> Report:
    """Call `solve` with the search's keywords. Unless only a plan is wanted, `finish` writes its answer."""
    if memory is not None and not 0 < memory < math.inf:
        raise gpucore.InputError(f"--memory is {memory:g}; it must be a finite number above 0.")
    memory_bytes = None if memory is None else math.ceil(memory * 2**20)
    options = gpucore.SearchOptions(strategy, memory_bytes=memory_bytes, plan_only=plan)
    with _set_by_interrupt() as cancel, progress_display("preparing") as progress:
        result = solve(
            time_limit=time_limit, options=options, backend=backend, progress=progress, cancel=cancel
        )
    planned = result.plan and {**asdict(result.plan), "chunks": result.plan.chunks}
    engine = {"backend": result.backend, "plan": planned}
    if plan:
        reason = "none is needed" if result.proven else "the problem is too large for one, or time ran out"
        return Report(engine, str(result.plan or f"There is no tree search to plan: {reason}."))
    answer = finish(result)
    return Report(
        {**answer.fields, "proven": result.proven, **engine, "stats": asdict(result.stats)},
        f"{answer.text}\nbackend: {result.backend}",
        INTERRUPTED if cancel.is_set() and not result.proven else DONE,
    )


@contextmanager
def _set_by_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C sets the event, which stops the search. A second one stops the command."""
    cancel = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield cancel
        return

    def stop(*_: object) -> None:
        cancel.set()
        signal.signal(signal.SIGINT, before)

    before = signal.signal(signal.SIGINT, stop)
    try:
        yield cancel
    finally:
        signal.signal(signal.SIGINT, before)
