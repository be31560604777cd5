"""What the panels share that solve a problem on request, and show its answer."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from PySide6.QtWidgets import QLabel, QWidget

from kerf.gui.dialogs import filters_for
from kerf.gui.panel import Job, Panel
from kerf.pipeline import EXPORTS, Kind

T = TypeVar("T")


class SolverPanel(Panel):
    hint: QLabel
    _problem_changes = 0

    def discard_run(self) -> None:
        """Call it when the problem changes. A cancelled run may still finish, and its answer is dropped."""
        self._problem_changes += 1
        self.job_bar.cancel()
        self.job_bar.show_error("")

    def run(self, work: Callable[[Job], T], done: Callable[[T], object], *, uses_image: bool = True) -> None:
        changes = self._problem_changes
        super().run(
            work, lambda found: changes == self._problem_changes and done(found), uses_image=uses_image
        )

    def show_rows(self, visible: bool, *widgets: QWidget) -> None:
        for widget in widgets:
            self.form.setRowVisible(widget, visible)

    def set_hint(self, text: str) -> None:
        self.hint.setText(text)
        self.show_rows(bool(text), self.hint)

    def export_image(self, title: str, ending: str, kind: Kind, write: Callable[[Path], object]) -> None:
        """Offers the formats that the open image's export of this `kind` has."""
        suffixes = EXPORTS[kind].suffixes_for(self.image)
        self.export(title, ending + suffixes[0], filters_for(suffixes), write)
