"""The Search panel: colourings, routes and N-Queens, with the plan of their tree search."""

from collections.abc import Callable
from enum import Enum
from functools import partial
from typing import ClassVar

import pyqtgraph as pg
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QCheckBox, QComboBox, QHeaderView

import gpucore
from kerf.gui._jobs import REFRESH_MS
from kerf.gui.dialogs import ALL_FILES, CSV_FILES, filters_for, image_filter
from kerf.gui.messages import Controls
from kerf.gui.panel import Job
from kerf.gui.panels import _search_tasks as tasks
from kerf.gui.panels._sample_problems import PROBLEMS
from kerf.gui.panels._solver_panel import SolverPanel
from kerf.gui.widgets import (
    DECIMAL_MARKS,
    OBJECT_COLOR,
    FileField,
    NumberSlider,
    Plot,
    Table,
    button,
    choice,
    label,
)
from kerf.pipeline import Kind

STRATEGIES = {"Child grids, arena": "arena", "Child grids, heap": "heap", "No child grids": "plain"}
_TOUR_FILES = f"TSPLIB files and tables (*.tsp *.atsp *.csv *.tsv *.txt *.gz);;{ALL_FILES}"
_PLAN_ROWS = 12


class Task(Enum):
    COLOR_OBJECTS = "Colour the objects"
    COLOR_SUPERPIXELS = "Colour the superpixels"
    COLOR_FILE = "Colour a label file"
    ROUTE_OBJECTS = "Route through the objects"
    ROUTE_FILE = "Route from a file"
    QUEENS = "N-Queens"


_HINTS = {
    Task.COLOR_OBJECTS: "Gives objects that touch different colours, and uses as few as possible.",
    Task.COLOR_SUPERPIXELS: "Gives superpixels that touch different colours, and uses as few as possible.",
    Task.COLOR_FILE: "Gives regions that touch different colours, and uses as few as possible.",
    Task.ROUTE_OBJECTS: "The shortest way past every object, as for a microscope's stage or a laser cutter.",
    Task.ROUTE_FILE: "Solves a TSPLIB file, or a CSV table of points or of distances.",
    Task.QUEENS: "Counts the ways to place N queens on N rows so that none attacks another.",
}
_ON_MASK = (Task.COLOR_OBJECTS, Task.ROUTE_OBJECTS)
_ROUTES = (Task.ROUTE_OBJECTS, Task.ROUTE_FILE)
_SAMPLES = {
    "Drill a circuit board": Task.ROUTE_FILE,
    "Colour a map": Task.COLOR_FILE,
    "Eight queens": Task.QUEENS,
}


class SearchPanel(SolverPanel):
    title, order = "Search", 60
    option_controls: ClassVar[Controls] = {"decimal": "Decimal"}

    def build(self) -> None:
        self.answer: tasks.Answer | None = None
        self._job: Job | None = None
        self._has_plan: bool | None = None  # None until there is anything to say about a search.
        self._build_problem()
        self._build_answer()
        self._timer = QTimer(self, interval=REFRESH_MS)
        self._timer.timeout.connect(self._show_progress)
        self.task_box.currentIndexChanged.connect(self._reset)
        for field in self._files.values():
            field.chosen.connect(self._reset)
        self.decimal.currentIndexChanged.connect(self._reset)
        self._reset()

    @property
    def task(self) -> Task:
        return Task(self.task_box.currentText())

    def image_changed(self) -> None:
        if self.task in (*_ON_MASK, Task.COLOR_SUPERPIXELS):
            self._reset()

    def mask_changed(self) -> None:
        if self.task in _ON_MASK and (self.answer is not None or self.job_bar.busy):
            self._reset()

    def superpixels_changed(self) -> None:
        if self.task is Task.COLOR_SUPERPIXELS:
            self._reset()

    def solve(self) -> None:
        self._forget_answer()
        work = self._work()
        options = gpucore.SearchOptions(self.strategy.currentData())
        settings = {"time_limit": self.time_limit.value, "options": options}

        def run(job: Job) -> tasks.Answer:
            self._job = job
            return work({**settings, **job.options})

        self.run(run, self._show, uses_image=self.task not in (*self._files, Task.QUEENS))
        self._timer.start()

    def _build_problem(self) -> None:
        self.samples = self.add_samples(_SAMPLES, self._try_sample)
        self.task_box = self.add(QComboBox(), "Task")
        self.task_box.addItems([task.value for task in Task])
        self.hint = self.add(label(role="hint"))
        folder = self.workspace.preferences.open_folder
        self.file = self.add(FileField("Open Places to Visit", _TOUR_FILES, folder), "File")
        self.label_file = self.add(FileField("Open Labels", image_filter(), folder), "File")
        self._files = {Task.ROUTE_FILE: self.file, Task.COLOR_FILE: self.label_file}
        tip = "For a table with numbers such as 1,234, which could be read in two ways."
        self.decimal = self.add(choice(DECIMAL_MARKS), "Decimal", tip=tip)
        self.closed = self.add(QCheckBox("Return to the start"))
        self.closed.setChecked(True)
        self.board = self.add(NumberSlider(1, 24, 14), "Queens")
        tip = "At the limit, or on Cancel, you get the best answer so far."
        self.time_limit = self.add(
            NumberSlider(1, 3600, 10, logarithmic=True, suffix=" s"), "Time limit", tip=tip
        )
        self.solve_button = self.add(button("Solve", self.solve, primary=True))

    def _build_answer(self) -> None:
        self.summary = self.add(label())
        self.plot = self.add(Plot(height=200))
        self.plot.setAspectLocked(True)
        self.export_button = self.add(button("Export…", self._export, icon="export"))
        self.details = self.add_details(self._update_details)
        tip = "On the GPU: whether kernels launch kernels, and where they put those kernels' work."
        self.strategy = self.add(choice(STRATEGIES), "Strategy", tip=tip)
        self.search_title = self.add_section("Tree search")
        self.rate = self.add(label(role="note"))
        self.plan = self.add(Table(["Setting", "Planned", "Default"], _PLAN_ROWS))
        for column in (0, 2):
            self.plan.horizontalHeader().setSectionResizeMode(column, QHeaderView.ResizeMode.ResizeToContents)

    def _try_sample(self, title: str) -> None:
        self.task_box.setCurrentText(_SAMPLES[title].value)
        if self.task is Task.QUEENS:
            self.board.set_value(8)
        else:
            self._files[self.task].set_path(PROBLEMS / ("holes.csv" if self.task in _ROUTES else "map.png"))
            self.decimal.setCurrentIndex(0)
        self.samples.setCurrentText(title)
        self.solve()

    def _work(self) -> Callable[[tasks.Settings], tasks.Answer]:
        """The task with its input as it is now. `_missing_input` has made sure that the input is there."""
        closed, superpixels, file = self.closed.isChecked(), self.workspace.superpixels, self.file.path
        if self.task is Task.COLOR_OBJECTS:
            return partial(tasks.color_regions, self.image, self.copy_labels(), False)
        if self.task is Task.ROUTE_OBJECTS:
            return partial(tasks.route_objects, self.copy_labels(), closed)
        if self.task is Task.COLOR_SUPERPIXELS and superpixels is not None:
            return partial(tasks.color_regions, self.image, superpixels, True)
        if self.task is Task.COLOR_FILE and self.label_file.path is not None:
            return partial(tasks.color_file, self.workspace.backgrounds.read_labels, self.label_file.path)
        if self.task is Task.ROUTE_FILE and file is not None:
            decimal, encoding_of = self.decimal.currentData(), self.workspace.encodings.of

            def read() -> gpucore.io.Cities:
                background = self.workspace.backgrounds.of(file)
                return gpucore.io.read_cities(
                    file, decimal=decimal, encoding=encoding_of(file), background_value=background
                )

            return partial(tasks.route_file, read, closed)
        assert self.task is Task.QUEENS
        return partial(tasks.count_queens, int(self.board.value))

    def _missing_input(self) -> str:
        if self.task in _ON_MASK and not self.has_image:
            return "Open an image and cut out some objects first, or try a sample."
        if self.task is Task.ROUTE_OBJECTS and self.image.is_stack:
            return "Routes are for pictures, and a volume is open."
        if self.task is Task.COLOR_SUPERPIXELS and self.workspace.superpixels is None:
            return "Make some in the Superpixels panel first."
        return "Choose one first." if self.task in self._files and self._files[self.task].path is None else ""

    def _reset(self) -> None:
        self.samples.setCurrentIndex(-1)
        self._forget_answer()

    def _forget_answer(self) -> None:
        self.discard_run()
        self.answer = self._job = self._has_plan = None
        self.show_layers()
        self.hint.setText(f"{_HINTS[self.task]} {self._missing_input()}".strip())
        self.solve_button.setEnabled(not self._missing_input())
        self.show_rows(self.task is Task.ROUTE_FILE, self.file, self.decimal)
        self.show_rows(self.task is Task.COLOR_FILE, self.label_file)
        self.show_rows(self.task in _ROUTES, self.closed)
        self.show_rows(self.task is Task.QUEENS, self.board)
        self.show_rows(False, self.summary, self.plot, self.export_button)
        self._update_details()

    def _update_details(self) -> None:
        is_open = self.details.isChecked()
        self.show_rows(is_open, self.strategy)
        self.show_rows(is_open and self._has_plan is not None, self.search_title, self.rate)
        self.show_rows(is_open and bool(self._has_plan), self.plan)

    def _show_progress(self) -> None:
        latest = self._job and self._job.latest
        if not self.job_bar.busy:
            self._timer.stop()
        elif isinstance(latest, gpucore.SearchProgress):
            self._show_search(latest.plan, _rate(latest.done, latest.nodes_per_second))

    def _show(self, answer: tasks.Answer) -> None:
        self.answer, self._job = answer, None
        self.show_layers(*answer.layers)
        self.summary.setText(answer.summary)
        self.show_rows(True, self.summary)
        self.show_rows(answer.write is not None, self.export_button)
        self.show_rows(answer.plot is not None or answer.picture is not None, self.plot)
        self.plot.clear()
        self.plot.invertY(answer.picture is not None)
        for side in ("left", "bottom"):
            self.plot.showAxis(side, answer.picture is None)
        if answer.picture is not None:
            self.plot.addItem(pg.ImageItem(answer.picture, axisOrder="row-major", levels=(0, 255)))
        if answer.plot is not None:
            self.plot.plot(
                answer.plot[:, :2], pen=OBJECT_COLOR, symbol="o", symbolSize=4, symbolBrush=OBJECT_COLOR
            )
        self._show_search(answer.result.plan, _search_effort(answer))

    def _show_search(self, plan: gpucore.SearchPlan | None, note: str) -> None:
        self.rate.setText(note)
        self.plan.set_rows(plan.rows() if plan else [])
        self._has_plan = plan is not None
        self._update_details()

    def _export(self) -> None:
        if self.answer is None or self.answer.write is None:
            return
        if self.task in _ROUTES:
            about = self.file.path if self.task is Task.ROUTE_FILE else None
            self.export("Export Route", "_route.csv", CSV_FILES, self.answer.write, about=about)
        elif self.task is Task.COLOR_FILE:
            filters = filters_for((".tif", ".png", ".nii.gz"))
            self.export(
                "Export Colours", "_colours.tif", filters, self.answer.write, about=self.label_file.path
            )
        else:
            self.export_image("Export Colours", "_colours", Kind.LABELS, self.answer.write)


def _rate(nodes: int, per_second: float) -> str:
    rate = f"{per_second / 1e6:,.1f} million" if per_second >= 1e6 else f"{per_second:,.0f}"
    return f"{nodes:,} nodes, {rate} a second."


def _search_effort(answer: tasks.Answer) -> str:
    result, stats = answer.result, answer.result.stats
    if result.plan is None:
        return "None was needed." if result.proven else "The problem is too large for one, or time ran out."
    rate = _rate(stats.nodes, stats.nodes_per_second)
    failed = stats.failed_launches + stats.failed_allocations
    if result.backend == "cpu":
        return f"{rate} On the CPU, no CUDA limits apply."
    return f"{rate} Child grids: {stats.child_launches:,} launched, {failed:,} refused."
