"""A panel's run in the background, and the bar that shows it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypedDict, TypeVar

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QGridLayout, QProgressBar, QWidget

import gpucore
from kerf.gui.messages import Controls, explain
from kerf.gui.widgets import button, label
from kerf.gui.workspace import Workspace
from kerf.session import Worker

T = TypeVar("T")

# Also how long a run lasts before the bar appears, so that quick ones do not make it flicker.
REFRESH_MS = 150
_BAR_STEPS = 1000


class SolverOptions(TypedDict):
    backend: gpucore.BackendName
    progress: Callable[[gpucore.Progress], object]
    cancel: threading.Event


@dataclass(eq=False)
class Job:
    """What a panel's work is given. `solver(..., **job.options)` passes all three on."""

    backend: Literal["cuda", "cpu"]
    encoding_of: Callable[[Path], str | None]
    uses_image: bool = True
    cancel: threading.Event = field(default_factory=threading.Event)
    latest: gpucore.Progress | None = None

    def progress(self, progress: gpucore.Progress) -> None:
        self.latest = progress

    @property
    def options(self) -> SolverOptions:
        return {"backend": self.backend, "progress": self.progress, "cancel": self.cancel}


class JobBar(QWidget):
    """Progress and a Cancel button during a run, and afterwards its error, if it had one."""

    def __init__(self, workspace: Workspace, controls: Controls) -> None:
        super().__init__()
        self._workspace, self._controls = workspace, controls
        self._worker = Worker("panel", workspace.post)
        self._jobs: list[Job] = []
        self._timer = QTimer(self, interval=REFRESH_MS)
        self._timer.timeout.connect(self._refresh)

        self.error = label(role="error")
        self.stage = label(role="note")
        self.cancel_button = button("Cancel", self.cancel)
        self._bar = QProgressBar(textVisible=False)
        layout = QGridLayout(self)
        layout.setContentsMargins(14, 4, 14, 12)
        layout.addWidget(self.error, 0, 0, 1, 2)
        layout.addWidget(self.stage, 1, 0)
        layout.addWidget(self._bar, 2, 0)
        layout.addWidget(self.cancel_button, 1, 1, 2, 1)
        layout.setColumnStretch(0, 1)
        self._refresh()

    @property
    def busy(self) -> bool:
        return self._worker.busy

    def run(self, work: Callable[[Job], T], done: Callable[[T], object], *, uses_image: bool) -> None:
        self.cancel()
        job = Job(self._workspace.backend, self._workspace.encodings.of, uses_image)

        def begin() -> T:
            if job.cancel.is_set():
                raise gpucore.Cancelled
            return work(job)

        def succeed(result: T) -> None:
            if self._retire(job):
                done(result)

        def fail(error: BaseException) -> None:
            if not self._retire(job) or isinstance(error, gpucore.Cancelled):
                return
            if isinstance(error, gpucore.DeviceError) and job.backend == "cuda":
                self._workspace.solver.fall_to_cpu(error)
                if not job.cancel.is_set():
                    self.run(work, done, uses_image=uses_image)
            elif not self._jobs and (
                self._workspace.encodings.ask_about(error) or self._workspace.backgrounds.ask_about(error)
            ):
                self.run(work, done, uses_image=uses_image)
            elif not self._jobs:
                self.show_error(explain(error, self._controls))

        if self.error.text():
            self.show_error("")
        self._jobs.append(job)
        self._worker.submit(begin, succeed, fail)
        if not self._timer.isActive():
            self._timer.start()

    def cancel(self) -> None:
        for job in self._jobs:
            job.cancel.set()

    def show_error(self, message: str) -> None:
        self.error.setText(message)
        self._refresh()

    def forget_image(self) -> None:
        for job in [job for job in self._jobs if job.uses_image]:
            job.cancel.set()
            self._retire(job)
        self.show_error("")

    def shut_down(self) -> None:
        self.cancel()
        self._worker.close()

    def _retire(self, job: Job) -> bool:
        """Returns whether the job's result is still wanted."""
        if job not in self._jobs:
            return False
        self._jobs.remove(job)
        self._timer.stop()
        self._refresh()
        if self._jobs:
            self._timer.start()
        return True

    def _refresh(self) -> None:
        running = bool(self._jobs) and self._timer.isActive()
        for widget in (self.stage, self._bar, self.cancel_button):
            widget.setVisible(running)
        self.error.setVisible(bool(self.error.text()))
        self.setVisible(running or bool(self.error.text()))
        if running:
            job = self._jobs[-1]
            progress = job.latest or gpucore.Progress("Working", 0)
            stage = "Stopping" if job.cancel.is_set() else progress.stage
            self.stage.setText(f"{stage[:1].upper()}{stage[1:]}…")
            self._bar.setMaximum(_BAR_STEPS if progress.total else 0)
            self._bar.setValue(min(_BAR_STEPS * progress.done // (progress.total or 1), _BAR_STEPS))
