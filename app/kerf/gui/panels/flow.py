"""The Flow panel: the maximum flow of a graph file, its cut, and how the solver went about it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QLineEdit, QWidget

import gpucore
from kerf.columns import Columns
from kerf.gui.dialogs import CSV_FILES
from kerf.gui.messages import duration_text
from kerf.gui.panel import Job
from kerf.gui.panels._flow_picture import MOST_EDGES, MOST_VERTICES, FlowPicture
from kerf.gui.panels._graph_fields import GRAPH_CONTROLS, GraphFields, notes_text
from kerf.gui.panels._sample_problems import NETWORKS
from kerf.gui.panels._solver_panel import SolverPanel
from kerf.gui.widgets import OBJECT_COLOR, Plot, Table, button, choice, label, row
from kerf.solver_reports.flows import SolvedNetwork, solve_network

_START_HINT = "How much can flow through a network, and what limits it? Try a sample, or choose a graph file."
_LEGEND = "Edges show flow/capacity. The orange ones are the cut, between the blue vertices and the rest."
_TOO_LARGE = f"A network of up to {MOST_VERTICES} vertices and {MOST_EDGES} edges is also drawn."
_LANE_COUNTS = (1, 2, 4, 8, 16, 32)
_LAYOUTS: Final = ("bidirectional", "reversed")


@dataclass(frozen=True)
class _Answer:
    network: SolvedNetwork
    cut: Columns
    seconds: float


class FlowPanel(SolverPanel):
    title, order = "Flow", 50
    option_controls = GRAPH_CONTROLS

    def build(self) -> None:
        self.answer: _Answer | None = None
        self.hint = self.add(label(_START_HINT, "hint"))
        self.samples = self.add_samples(NETWORKS, self._try_sample)
        self.graph = GraphFields(self)
        tip = "A vertex, by its id in the file."
        self.source = self.add(QLineEdit(placeholderText="As the file says"), "Source", tip=tip)
        self.sink = self.add(QLineEdit(placeholderText="As the file says"), "Sink", tip=tip)
        self.solve_button = self.add(button("Solve", self.solve, primary=True))
        self.solve_button.setEnabled(False)
        self.graph.file.chosen.connect(self._change_file)
        for terminal in (self.source, self.sink):
            terminal.returnPressed.connect(self.solve_button.click)
        self._result_rows = self._build_result()
        self.details = self.add_details(self._update_rows)
        self._detail_rows = self._build_details()
        self._show(None)

    def solve(self) -> None:
        read = self.graph.reader(capacities=True)
        terminals = self.source.text().strip(), self.sink.text().strip()
        overrides = {"layout": self.layout_choice.currentData(), "lanes": self.lanes_choice.currentData()}

        def work(job: Job) -> _Answer:
            graph, start = read(job), time.perf_counter()
            network = solve_network(graph, *terminals, **overrides, **job.options)
            return _Answer(network, network.cut_table(), time.perf_counter() - start)

        self.run(work, self._show, uses_image=False)

    def _build_result(self) -> list[QWidget]:
        self.value = self.add(label(role="title"))
        self.picture = self.add(FlowPicture())
        self.legend = self.add(label(role="note"))
        self.summary = self.add(label(role="note"))
        section = self.add_section("Minimum cut")
        self.cut = self.add(Table(["From", "To", "Capacity"], visible_rows=4))
        export_cut = button("Cut…", lambda: self._export("Cut", SolvedNetwork.cut_table), icon="export")
        export_flows = button(
            "Flows…", lambda: self._export("Flows", SolvedNetwork.flow_table), icon="export"
        )
        return [
            self.value,
            self.legend,
            self.summary,
            section,
            self.cut,
            self.add(row(export_cut, export_flows)),
        ]

    def _build_details(self) -> list[QWidget]:
        degrees = self.add_section("Degrees")
        self.histogram = self.add(Plot("Arcs at a vertex, up to", "Vertices", height=150))
        model = self.add_section("Cost model")
        self.plan = self.add(label(role="note"))
        tip = "The predicted time of each choice, as a multiple of the least."
        self.costs = self.add(
            Table(["Lanes", "Bidirect.", "Reversed"], visible_rows=len(_LANE_COUNTS)), tip=tip
        )
        tip = "Overrides the model. It changes the GPU's speed, never the answer."
        layouts = {"Automatic": "auto"} | {name.capitalize(): name for name in _LAYOUTS}
        self.layout_choice = self.add(choice(layouts), "Layout", tip=tip)
        self.lanes_choice = self.add(
            choice({"Automatic": "auto", **{str(n): n for n in _LANE_COUNTS}}), "Lanes", tip=tip
        )
        for override in (self.layout_choice, self.lanes_choice):
            override.activated.connect(self.solve)
        return [degrees, self.histogram, model, self.plan, self.costs, self.layout_choice, self.lanes_choice]

    def _try_sample(self, title: str) -> None:
        sample = NETWORKS[title]
        self.samples.setCurrentIndex(-1)
        self.graph.use(sample.file, sample.directed)
        self.samples.setCurrentText(title)
        self.source.setText(sample.source)
        self.sink.setText(sample.sink)
        self.solve()

    def _change_file(self) -> None:
        self.discard_run()
        if self.samples.currentIndex() >= 0:
            self.graph.directed.setCurrentIndex(0)  # The sample's choice is not the user's.
        self.samples.setCurrentIndex(-1)
        for terminal in (self.source, self.sink):
            terminal.clear()  # The last file's ids would silently override this one's own terminals.
        self.solve_button.setEnabled(True)
        self._show(None)

    def _show(self, answer: _Answer | None) -> None:
        self.answer = answer
        if answer is not None:
            self.picture.show_network(answer.network)
        self._update_rows()
        sample = NETWORKS.get(self.samples.currentText())
        if answer is None:
            self.set_hint(_START_HINT)
            return
        self.set_hint(sample.story if sample else notes_text(answer.network.graph.notes))
        self.legend.setText(_LEGEND if self.picture.rows else _TOO_LARGE)
        network, graph, result = answer.network, answer.network.graph, answer.network.result
        digits = ".10g" if isinstance(result.value, float) else ""
        self.value.setText(f"Maximum flow: {result.value:,{digits}}")
        place = "GPU" if result.backend == "cuda" else "CPU"
        self.summary.setText(
            f"From {graph.ids[network.source]} to {graph.ids[network.sink]}, among {graph.vertex_count:,} "
            f"vertices and {len(graph.tails):,} edges. Arcs in the cut: {len(answer.cut):,}. "
            f"Solved in {duration_text(answer.seconds)} on the {place}."
        )
        self.cut.set_rows(answer.cut)
        self._show_degrees(result.plan.degree_histogram)
        self._show_plan(result.plan, result.backend)

    def _update_rows(self) -> None:
        is_solved = self.answer is not None
        self.show_rows(is_solved, *self._result_rows, self.details)
        self.show_rows(is_solved and bool(self.picture.rows), self.picture)
        self.show_rows(is_solved and self.details.isChecked(), *self._detail_rows)

    def _show_degrees(self, counts: tuple[int, ...]) -> None:
        """On logarithmic axes: the few hubs matter as much as the many small vertices."""
        self.histogram.clear()
        bins = np.flatnonzero(counts)
        heights = np.log10(np.take(counts, bins)) + 0.5  # A lone vertex still gets a bar.
        self.histogram.addItem(
            pg.BarGraphItem(x=bins, height=heights, width=0.8, brush=OBJECT_COLOR, pen=None)
        )
        decades = range(int(heights.max(initial=0)) + 1)
        self.histogram.getAxis("left").setTicks(
            [[(power + 0.5, _abbreviated(10**power)) for power in decades]]
        )
        labelled = range(0, len(counts), len(counts) // 7 + 1)
        self.histogram.getAxis("bottom").setTicks([[(power, _abbreviated(2**power)) for power in labelled]])
        self.histogram.setXRange(-0.5, max(len(counts), 1) - 0.5)

    def _show_plan(self, plan: gpucore.ScanPlan, backend: str) -> None:
        self.plan.setText(
            f"{'The GPU used' if backend == 'cuda' else 'A GPU would use'} the {plan.layout} layout, with "
            f"{plan.lanes} {'lane' if plan.lanes == 1 else 'lanes'} a vertex; a warp past "
            f"{plan.warp_degree:,} arcs, and a block past {plan.block_degree:,}."
        )
        marks = {(plan.layout, plan.lanes): " \N{CHECK MARK}"}
        cells = {key: f"{cost:.2f}{marks.get(key, '')}" for key, cost in plan.costs.items()}
        self.costs.set_rows(
            [(lanes, *(cells.get((name, lanes)) for name in _LAYOUTS)) for lanes in _LANE_COUNTS]
        )

    def _export(self, name: str, make_table: Callable[[SolvedNetwork], Columns]) -> None:
        assert self.answer is not None
        network, file = self.answer.network, self.graph.file.path
        title, ending = f"Export {name}", f"_{name.lower()}.csv"
        self.export(title, ending, CSV_FILES, lambda path: make_table(network).write(path), about=file)


def _abbreviated(count: int) -> str:
    return f"{count // 10**6}M" if count >= 10**6 else f"{count // 1000}k" if count >= 1000 else str(count)
