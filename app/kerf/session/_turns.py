"""Lets the window and the solver take turns. Passing the GIL to and fro, they would need twice as long."""

import threading
import time

_MOST_WAIT_SECONDS = 0.01  # of the solver, for its turn
_PAUSE_SECONDS = 0.001  # An event that comes sooner after a paint was already waiting.
_BUSY_SECONDS, _CATCH_UP_SECONDS = 0.014, 0.006  # without a pause; and then without the solver


class Turns:
    """The solver waits for the paint of its last answer, and while the window catches up with the brush.

    Without a screen, which tells of its paints, it never waits.

    Attributes:
        is_behind: Whether the mouse or the pen has been reporting faster than its moves were cut and painted.
    """

    def __init__(self) -> None:
        self.is_behind = False
        self._solvers = threading.Event()
        self._solvers.set()
        self._awaits_paint = False
        self._painted_at: float | None = None
        self._since = 0.0  # when the window last paused, fell behind or caught up

    def note_move(self) -> None:
        now = time.perf_counter()
        if self._painted_at is None or now - self._painted_at > _PAUSE_SECONDS:
            self.is_behind, self._since = False, now
        elif now - self._since > (_CATCH_UP_SECONDS if self.is_behind else _BUSY_SECONDS):
            self.is_behind, self._since = not self.is_behind, now

    def note_answer(self) -> None:
        """The document has a new mask."""
        self._awaits_paint = True

    def note_paint(self) -> None:
        self._painted_at = time.perf_counter()
        if self._awaits_paint:
            self.release_solver()

    def release_solver(self) -> None:
        self._awaits_paint = False
        self._solvers.set()

    def hold_solver(self) -> None:
        """Before its next solve. Either thread may call this."""
        if self._painted_at is not None:
            self._solvers.clear()

    def wait(self) -> None:
        """On the solver's thread."""
        self._solvers.wait(_MOST_WAIT_SECONDS)
        self._solvers.set()
