"""The exact tools, applied to the selected object."""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

import gpucore
from kerf.document import (
    Document,
    Footprint,
    SlowEdit,
    add_pixels,
    fill_holes,
    merge,
    remove_pixels,
    remove_specks,
    snap,
    split,
    split_off,
)
from kerf.session._objects import ObjectEditor
from kerf.session._session import Session
from kerf.session._slicer import Slicer


class ExactEditor:
    """Each edit waits for a solve that is under way, since it must start from a finished mask."""

    def __init__(self, session: Session, slicer: Slicer, objects: ObjectEditor) -> None:
        self._session, self._slicer, self._objects = session, slicer, objects

    def add(self, footprint: Footprint, step_name: str) -> None:
        self._edit(lambda document, number: add_pixels(document, footprint, number, step_name))

    def remove(self, footprint: Footprint, step_name: str) -> None:
        self._edit(
            lambda document, number: remove_pixels(document, footprint, number, step_name),
            "Object {} has no pixel there. Ctrl and a click selects another object.",
        )

    def split_off(self, footprint: Footprint) -> None:
        self._edit(
            lambda document, number: split_off(document, footprint, number),
            "To split object {}, draw round a part of it.",
        )

    def split(self) -> None:
        advice = "Object {} has no pieces and no neck. Hold Shift, and lasso the part to split off."
        self._when_solved(lambda document, k: self._prepare(document, split(document, k), advice))

    def merge(self, other: int) -> None:
        """That object becomes a part of the selected one."""
        if not self._session.refuses(other):
            self._edit(
                lambda document, number: merge(document, number, other),
                "To merge another object into object {}, point at that one.",
            )

    def fill_holes(self) -> None:
        normal = self._slicer.section.normal
        across = normal.number if normal else None
        self._edit(lambda document, number: fill_holes(document, number, across), "Object {} has no holes.")

    def remove_specks(self) -> None:
        self._edit(remove_specks, "Object {} has no specks.")

    def snap(self) -> None:
        """An object that was imported as a box is cut from that."""

        def begin(document: Document, number: int) -> None:
            if document.metadata.by_number[number].is_only_box:
                self._session.set_box(document.metadata.by_number[number].box, number)
            else:
                self._prepare(document, snap(document, number), "Object {} has no edge to move to.")

        self._when_solved(begin)

    def _prepare(self, document: Document, edit: SlowEdit | None, if_unchanged: str) -> None:
        """An edit is dropped if its object changes while it is being worked out."""
        session, backend = self._session, self._session.solver.backend
        if edit is None:
            session.refused.emit("The object is empty.")
            return

        def take(found: NDArray[Any]) -> None:
            def make() -> None:
                if (
                    document is session.document
                    and edit.is_current(document)
                    and not session.refuses(edit.number)
                ):
                    self._make(lambda: edit.apply(found), if_unchanged.format(edit.number))

            session.when_solved(make, first=True)

        def fail(error: BaseException) -> None:
            if isinstance(error, gpucore.DeviceError) and backend == "cuda":
                session.solver.fall_to_cpu(error)
                self._prepare(document, edit, if_unchanged)
            else:
                session.error_raised.emit(error)

        session.prepare_edit(lambda: edit.find(backend), take, fail)

    def _edit(self, edit: Callable[[Document, int], bool], if_unchanged: str = "") -> None:
        self._when_solved(lambda document, k: self._make(lambda: edit(document, k), if_unchanged.format(k)))

    def _make(self, edit: Callable[[], bool], if_unchanged: str) -> None:
        try:
            has_changed = edit()
        except gpucore.InputError as error:
            self._session.error_raised.emit(error)
            return
        if has_changed:
            self._session.follow_change()
        elif if_unchanged:
            self._session.refused.emit(if_unchanged)

    def _when_solved(self, call: Callable[[Document, int], None]) -> None:
        """For the object that is selected now."""
        session, document, number = self._session, self._session.current, self._objects.number

        def make() -> None:
            is_there = document is session.document and number in document.metadata.by_number
            if is_there and not session.refuses(number):
                call(document, number)

        session.end_stroke()
        session.when_solved(make)
