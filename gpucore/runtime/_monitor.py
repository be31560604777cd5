"""Progress reports and cancellation for long calls."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Event

from gpucore.runtime._errors import Cancelled


@dataclass(frozen=True)
class Progress:
    """How far a call has come: `done` units of `stage`, out of `total` where that is known."""

    stage: str
    done: int
    total: int | None = None


ProgressCallback = Callable[[Progress], object]


@dataclass(frozen=True)
class Monitor:
    """A caller's `progress` and `cancel` arguments, as solvers pass them down."""

    progress: ProgressCallback | None = None
    cancel: Event | None = None

    def report(self, stage: str, done: int, total: int | None = None) -> None:
        """Tell the caller, then stop if asked to. Call it only where the solver's state is consistent."""
        if self.progress is not None:
            self.progress(Progress(stage, done, total))
        if self.cancel is not None and self.cancel.is_set():
            raise Cancelled(f"Cancelled during: {stage}.")

    def silent(self) -> "Monitor":
        """For an inner step, which can be cancelled but whose own progress would be noise."""
        return Monitor(None, self.cancel)
