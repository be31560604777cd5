"""The controls that choose a graph file, and say how to read it."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QCheckBox, QLineEdit

import gpucore
from kerf.gui.dialogs import ALL_FILES
from kerf.gui.messages import Controls, with_controls
from kerf.gui.panel import Job
from kerf.gui.panels._solver_panel import SolverPanel
from kerf.gui.widgets import DECIMAL_MARKS, FileField, choice

_GRAPH_FILES = f"Graphs (*.max *.gr *.col *.txt *.csv *.tsv *.edges *.mtx *.egr *.gz out.*);;{ALL_FILES}"
_MORE = "More about the file"
GRAPH_CONTROLS: Controls = {
    "source": "Source",
    "sink": "Sink",
    "directed": "Edges",
    "header": f"{_MORE} > Header",
    "weights": f"{_MORE} > Weights",
    ("weights", False): f"{_MORE} > Weights: none",
    "decimal": f"{_MORE} > Decimal",
    "names": f"{_MORE} > Vertices have names",
}


def notes_text(notes: Iterable[str | None]) -> str:
    return "\n".join(with_controls(note, GRAPH_CONTROLS) for note in notes if note)


class GraphFields:
    """Adds its rows to a panel. They stand for the flags of the commands that read graphs."""

    def __init__(self, panel: SolverPanel) -> None:
        self._panel = panel
        tip = "DIMACS, a SNAP or CSV edge list, KONECT, Matrix Market or ECL, gzipped or not."
        folder = panel.workspace.preferences.open_folder
        self.file = panel.add(FileField("Open Graph", _GRAPH_FILES, folder), "File", tip=tip)
        directions = {"As the file says": None, "Directed": True, "Undirected": False}
        self.directed = panel.add(
            choice(directions), "Edges", tip="An edge list that says nothing is directed."
        )
        self.more = panel.add(QCheckBox(_MORE), tip="Most files need none of this.")
        self.header = panel.add(choice({"Detect": None, "Yes": True, "No": False}), "Header")
        tip = "The column's heading, or its number from 1; or none."
        self.weights = panel.add(QLineEdit(placeholderText="Detect"), "Weights", tip=tip)
        self.decimal = panel.add(choice(DECIMAL_MARKS), "Decimal")
        self.names = panel.add(QCheckBox("Vertices have names"), tip="Even where they look like numbers.")
        self.more.toggled.connect(lambda: self.set_visible(True))
        self.set_visible(True)

    def set_visible(self, visible: bool) -> None:
        self._panel.show_rows(visible, self.file, self.directed, self.more)
        details = self.header, self.weights, self.decimal, self.names
        self._panel.show_rows(visible and self.more.isChecked(), *details)

    def use(self, path: Path, directed: bool | None) -> None:
        """A file that needs nothing else said about it."""
        self.directed.setCurrentIndex([None, True, False].index(directed))
        self.header.setCurrentIndex(0)
        self.decimal.setCurrentIndex(0)
        self.weights.clear()
        self.names.setChecked(False)
        self.file.set_path(path)

    def reader(
        self, *, weighted: bool = True, capacities: bool = False
    ) -> Callable[[Job], gpucore.io.GraphFile]:
        """Takes the settings as they are now, for a job to read the file with later."""
        path, column = self.file.path, self.weights.text().strip()
        assert path is not None
        weights = int(column) if column.isdecimal() else column.lower() != "none" and (column or True)
        settings: dict[str, Any] = {
            "weights": weighted and weights,
            "capacities": capacities,
            "directed": self.directed.currentData(),
            "header": self.header.currentData(),
            "names": self.names.isChecked(),
            "decimal": self.decimal.currentData(),
        }
        return lambda job: gpucore.io.read_graph(
            path, encoding=job.encoding_of(path), progress=job.progress, cancel=job.cancel, **settings
        )
