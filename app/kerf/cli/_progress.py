"""Shows how far a long call has come."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import gpucore


@contextmanager
def progress_display(
    first_stage: str = "working", *, time_left: bool = False
) -> Iterator[Callable[[gpucore.Progress], None] | None]:
    """Give the `progress=` argument for a solver: a bar on stderr, or None where that is no terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import console, progress

    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        *(
            (progress.MofNCompleteColumn(), progress.TimeRemainingColumn(), progress.TextColumn("left"))
            if time_left
            else (progress.TaskProgressColumn(), progress.TimeElapsedColumn())
        ),
    )
    terminal = console.Console(stderr=True)
    with progress.Progress(*columns, console=terminal, transient=True, redirect_stdout=False) as display:
        task = display.add_task(first_stage, total=None)

        def show(report: gpucore.Progress) -> None:
            if report.stage.startswith("downloading") and report.total:  # It counts bytes.
                megabytes = (count // 10**6 for count in (report.done, report.total))
                report = gpucore.Progress(f"{report.stage}{', MB' * time_left}", *megabytes)
            if time_left and report.done == 0:  # Each stage has a pace of its own.
                display.reset(task)
            display.tasks[0].total = report.total  # `update` takes None to mean "as before"
            display.update(task, description=report.stage, completed=report.done)

        yield show
