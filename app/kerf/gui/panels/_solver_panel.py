"""What the panels share that solve a problem on request, and show its answer."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QLabel, QToolButton, QWidget

from kerf.gui.dialogs import filters_for
from kerf.gui.panel import Job, Panel
from kerf.gui.style.icons import set_icon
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

    def add_samples(self, titles: Iterable[str], try_out: Callable[[str], object]) -> QComboBox:
        samples = self.add(QComboBox(placeholderText="Try one…"), "Sample", tip="It is solved at once.")
        samples.addItems([*titles])
        samples.textActivated.connect(try_out)
        return samples

    def add_details(self, toggled: Callable[[], object]) -> QToolButton:
        """The heading that opens and closes the rows about the solver itself."""
        details = QToolButton()
        details.setText("Details")
        details.setToolTip("How the solver goes about it. None of this changes the answer.")
        details.setCheckable(True)
        details.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        details.setProperty("compact", True)
        set_icon(details, "next")
        details.toggled.connect(lambda is_open: set_icon(details, "opened" if is_open else "next"))
        details.toggled.connect(lambda: toggled())
        return self.add(details)

    def set_hint(self, text: str) -> None:
        self.hint.setText(text)
        self.show_rows(bool(text), self.hint)

    def export_image(self, title: str, ending: str, kind: Kind, write: Callable[[Path], object]) -> None:
        """Offers the formats that the open image's export of this `kind` has."""
        suffixes = EXPORTS[kind].suffixes_for(self.image)
        self.export(title, ending + suffixes[0], filters_for(suffixes), write)
