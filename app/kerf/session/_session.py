"""Edits the open document, and keeps its mask in step."""

from collections.abc import Callable
from typing import TypeVar

import gpucore
from gpucore.pixels import Region
from kerf.document import Box, Document, Footprint
from kerf.session._event import Event
from kerf.session._queue import Outcome
from kerf.session._solver import LiveSolver
from kerf.session._worker import Post, Worker

T = TypeVar("T")

CLICK_STEP = "Click"  # its name in the history


class Session:
    """Every edit goes through here, on one thread.

    Attributes:
        disk: Does all reading and writing, in order, so that no file is read before it has been written.
    """

    def __init__(self, post: Post, backend: gpucore.BackendName) -> None:
        self.document_changed = Event[[]]()
        self.state_replaced = Event[[]]()  # Objects may have come or gone, or the spacing changed.
        self.strokes_changed = Event[[Region]]()
        self.mask_changed = Event[[Region]]()
        self.metadata_changed = Event[[]]()  # Also the history, or whether the work is saved.
        self.announced = Event[[str]]()  # Progress, for a status bar.
        self.refused = Event[[str]]()  # Why an edit has changed nothing.
        self.error_raised = Event[[BaseException]]()

        self.post = post
        self.document: Document | None = None
        self.stroking = False
        self.disk = Worker("disk", post)
        self.solver = LiveSolver(post, backend)
        self.solver.failed.connect(self.error_raised.emit)
        self.solver.answered.connect(self._take_outcome)
        self._preparer = Worker("edit", post)
        self._stroke_has_marked = False
        self._spared: list[int] = []
        self._waiting: list[Callable[[], object]] = []

    @property
    def current(self) -> Document:
        """`document`, for what is disabled while no image is open."""
        assert self.document is not None
        return self.document

    @property
    def solving(self) -> bool:
        return self.solver.queue.busy or self._preparer.busy

    @property
    def has_waiting_calls(self) -> bool:
        return bool(self._waiting)

    def show(self, document: Document) -> None:
        self.end_stroke()
        self.document = document
        self.solver.attach(document)
        self.document_changed.emit()
        self._tell_of_edit()

    def begin_stroke(self, corrected: int | None = None) -> None:
        """A stroke that removes from the object `corrected` spares the other exact ones that it grazes."""
        self.current.end_step()
        self._spared = self._exact_besides(corrected)
        self.stroking, self._stroke_has_marked = True, False

    def stamp(self, footprint: Footprint, mark: int) -> None:
        if self.stroking and self.current.paint(footprint, mark, spared=self._spared):
            self.solver.queue.painted(footprint.area)
            self.strokes_changed.emit(footprint.area)
            if not self._stroke_has_marked:
                self._stroke_has_marked = True
                self._tell_of_edit()
        elif self.stroking and not self._stroke_has_marked:
            self._explain(footprint, mark, self._spared)

    def refuses(self, number: int) -> bool:
        """Whether that object is locked. If so, the user is told."""
        entry = self.current.metadata.by_number.get(number)
        if entry and entry.locked:
            self.refused.emit(f"Object {number} is locked. Unlock it to change it.")
        return bool(entry and entry.locked)

    def end_stroke(self) -> None:
        if self._leave_stroke():
            self.solver.queue.prompt_finished()
            self._tell_of_edit()
        self._make_waiting_calls()

    def abandon_stroke(self) -> None:
        if self._leave_stroke():
            self.change(Document.abandon_step)

    def set_box(self, box: Box | None, number: int) -> None:
        self.end_stroke()
        entry = self.current.metadata.by_number[number]
        if not self.refuses(number) and (box != entry.box or entry.is_only_box):
            self.current.set_box(box, number)
            self.solver.queue.prompt_finished(starts_object=True)
            self._tell_of_edit()

    def take(self, dot: Footprint, number: int, level: int | None) -> None:
        """An object's first click."""
        self._leave_step()
        covered = dot.area.of(self.current.labels)[dot.covered]
        if self.refuses(number) or all(self.refuses(int(label)) for label in set(covered)):
            return
        self.current.set_level(level, number, CLICK_STEP)
        self.current.paint(dot, number, CLICK_STEP)
        self._end_click(dot, starts_object=True)

    def correct(self, dot: Footprint, mark: int, corrected: int | None = None) -> None:
        """Any later click. `corrected` is as for `begin_stroke`."""
        self._leave_step()
        spared = self._exact_besides(corrected)
        if self.current.paint(dot, mark, CLICK_STEP, spared):
            self._end_click(dot, starts_object=False)
        else:
            self._explain(dot, mark, spared)

    def set_level(self, level: int, number: int) -> None:
        self._leave_step()
        if self.refuses(number):
            return
        self.current.set_level(level, number)
        self.current.end_step()
        self.solver.queue.prompt_finished(starts_object=True)
        self._tell_of_edit()

    def solve_again(self) -> None:
        self.end_stroke()
        self.current.solve_again()
        self.solver.queue.refit()
        self._tell_of_edit()

    def configure(self, settings: gpucore.SegmentSettings) -> None:
        if settings != self.current.metadata.settings:
            self.current.configure(settings)
            self.solver.queue.refit()
            self._tell_of_edit()

    def change(self, edit: Callable[[Document], object]) -> None:
        """Make any edit, such as `Document.undo`. The solver is then given the whole state again."""
        self._leave_stroke()
        edit(self.current)
        self.follow_change()

    def follow_change(self) -> None:
        """The end of `change`, for a caller that has edited the document itself."""
        self.solver.queue.state_replaced()
        self.state_replaced.emit()
        self.strokes_changed.emit(self.current.bounds)
        self.mask_changed.emit(self.current.bounds)
        self._tell_of_edit()

    def describe(self, edit: Callable[[Document], object]) -> None:
        """Make an edit that leaves the cut as it is, such as a new name."""
        self.end_stroke()
        edit(self.current)
        self.state_replaced.emit()
        self._tell_of_edit()

    def prepare_edit(
        self, work: Callable[[], T], done: Callable[[T], object], failed: Callable[[BaseException], object]
    ) -> None:
        """Do the slow part of an edit on another thread. What waits for the mask waits for that too."""

        def finish(call: Callable[[], object]) -> None:
            call()
            self.solver.changed.emit()
            self._make_waiting_calls()

        self._preparer.submit(
            work, lambda result: finish(lambda: done(result)), lambda error: finish(lambda: failed(error))
        )
        self.solver.changed.emit()

    def when_solved(self, call: Callable[[], object], *, first: bool = False) -> None:
        """Make `call` once the mask has caught up with the prompts, which may be at once."""
        self._waiting.insert(0 if first else len(self._waiting), call)
        self._make_waiting_calls()

    def in_turn(self, call: Callable[[], object]) -> None:
        """Make `call` now, unless a save or an export is waiting for the mask: then after that."""
        if self._waiting:
            self._waiting.append(call)
        else:
            call()

    def close(self) -> None:
        self.solver.queue.close()
        self._preparer.close()
        self.disk.close()

    def _leave_stroke(self) -> bool:
        """Returns whether a stroke was under way and had marked anything."""
        has_marked, self.stroking = self.stroking and self._stroke_has_marked, False
        if has_marked:
            self.current.end_step()
        return has_marked

    def _exact_besides(self, number: int | None) -> list[int]:
        return [other for other in self.current.metadata.exact if other != number] if number else []

    def _explain(self, footprint: Footprint, mark: int, spared: list[int]) -> None:
        """Say why the brush has left no mark, if the user would wonder."""
        under = int(footprint.area.of(self.current.labels)[footprint.covered].max(initial=0))
        if not self.refuses(mark) and not self.refuses(under) and under in spared:
            self.refused.emit(f"Object {under} is not selected. Ctrl and a click selects it.")

    def _leave_step(self) -> None:
        self.end_stroke()
        self.current.end_step()

    def _end_click(self, dot: Footprint, *, starts_object: bool) -> None:
        self.current.end_step()
        self.solver.queue.prompt_finished(dot.area, starts_object=starts_object)
        self.strokes_changed.emit(dot.area)
        self._tell_of_edit()

    def _tell_of_edit(self) -> None:
        self.metadata_changed.emit()
        self.solver.changed.emit()

    def _take_outcome(self, outcome: Outcome) -> None:
        if outcome.changed is not None:
            self.mask_changed.emit(outcome.changed)
        if outcome.seconds is not None and not (self.stroking or self.solver.queue.busy):
            self.metadata_changed.emit()
        self._make_waiting_calls()

    def _make_waiting_calls(self) -> None:
        def is_behind() -> bool:
            return self.stroking or self._preparer.busy or (self.solving and not self.current.metadata.solved)

        while self._waiting and not is_behind():
            self._waiting.pop(0)()
