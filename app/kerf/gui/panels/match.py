"""The Match panel: score labels against a truth, link two frames, or match a graph file."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QWidget

import gpucore
from kerf.columns import Columns
from kerf.gui.dialogs import CSV_FILES, filters_for, image_filter
from kerf.gui.panel import Job, Panel
from kerf.gui.panels._graph_fields import GRAPH_CONTROLS, GraphFields, notes_text
from kerf.gui.panels._match_picture import OURS_COLOR, PAIRED_COLOR, THEIRS_COLOR, MatchPicture
from kerf.gui.widgets import FileField, NumberSlider, Table, button, choice, label, row
from kerf.solver_reports.comparison import compare, frames_like, split_mask, two_frame_table
from kerf.solver_reports.matchings import doubt_about_sides, match_sides

_TASKS = {"Compare with a truth": "compare", "Link two frames": "link", "Match a graph file": "graph"}
_HINTS = {
    "compare": "Choose the true labels of the open image, to see which objects match them.",
    "link": "Choose the labels of the next frame, to see which objects go on, end and begin.",
    "graph": "Choose a graph file, to pair the vertices of its first column with those of its second.",
}
_STALE_HINT = "The labels have changed since. Match again to bring this up to date."
_UNSPLIT_HINT = "Each part counts as an object. To take a mask as one, untick “Split masks into parts”."
_USUAL_IOU = {"compare": 0.5, "link": 0.1}

_Labels = NDArray[Any]


@dataclass(frozen=True)
class _Answer:
    headline: str
    summary: str
    table: Columns
    picture: MatchPicture | None = None
    legend: str = ""
    linked: _Labels | None = None
    notes: str = ""


class MatchPanel(Panel):
    title, order = "Match", 30
    option_controls = GRAPH_CONTROLS

    def build(self) -> None:
        self.answer: _Answer | None = None
        self._selected: int | None = None
        self.task = self.add(choice(_TASKS), "Task")
        self.hint = self.add(label(role="hint"))
        self._build_label_inputs()
        self.graph = GraphFields(self)
        tip = "Of the largest matchings, find the one whose weights add up to least."
        self.cheapest = self.add(QCheckBox("Weights are costs"), tip=tip)
        self.match_button = self.add(button("Match", self.match, primary=True))
        self._build_result()
        self.task.currentIndexChanged.connect(self._change_task)
        self.ours.currentIndexChanged.connect(self._start_afresh)
        self.split.clicked.connect(lambda: self.answer and self.match())
        for field in (self.our_file, self.their_file, self.graph.file):
            field.chosen.connect(self._start_afresh)
        self._change_task()

    def image_changed(self) -> None:
        if self.task.currentData() != "graph":
            self._start_afresh()

    def mask_changed(self) -> None:
        self._mark_stale("mask")

    def superpixels_changed(self) -> None:
        self._mark_stale("superpixels")
        self._arrange()

    def canvas_clicked(self, cell: tuple[int, ...]) -> None:
        if self.answer is None or self.answer.picture is None:
            return
        found = self.answer.picture.row_at(cell, self._selected)
        if found is None:
            self._show(self.answer)
        else:
            self.objects.selectRow(found)

    def match(self) -> None:
        task = self.task.currentData()
        work = self._graph_work() if task == "graph" else self._label_work()
        self._awaits_answer = True
        self.run(work, self._take, uses_image=task != "graph")

    def _build_label_inputs(self) -> None:
        sources = {"The mask": "mask", "The superpixels": "superpixels", "A label file": "file"}
        self.ours = self.add(choice(sources), "Labels", tip="The objects to score or to follow.")
        folder = self.workspace.preferences.open_folder
        self.our_file = self.add(FileField("Open Labels", image_filter(), folder), "File")
        self.their_file = self.add(FileField("Open Labels", image_filter(), folder), "Against")
        tip = "The least intersection over union of two objects that match."
        self.min_iou = self.add(NumberSlider(0, 1, 0.5, decimals=2), "Least IoU", tip=tip)
        tip = "In an image with only one label, each connected part is an object."
        self.split = self.add(QCheckBox("Split masks into parts"), tip=tip)
        self.split.setChecked(True)

    def _build_result(self) -> None:
        self.headline = self.add(label(role="title"))
        self.summary = self.add(label(role="note"))
        self.legend = self.add(label())
        self.legend.setTextFormat(Qt.TextFormat.RichText)
        self.objects = self.add(Table(["Status", "Label", "Other", "IoU"], visible_rows=8))
        self.objects.row_selected.connect(self._select)
        self.pairs = self.add(Table(["Left", "Right"], visible_rows=8))
        self.costed_pairs = self.add(Table(["Left", "Right", "Cost"], visible_rows=8))
        self.export_table = button("Table…", self._export_table, icon="export")
        self.export_labels = button("Labels…", self._export_labels, icon="export")
        self.export_labels.setToolTip("Both frames as a stack, with one number for each object.")
        self._exports = self.add(row(self.export_table, self.export_labels))

    def _change_task(self) -> None:
        self.min_iou.set_value(_USUAL_IOU.get(self.task.currentData(), 0))
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._awaits_answer = False  # A run that is cancelled too late still delivers one.
        self.job_bar.cancel()
        self.job_bar.show_error("")
        self._show(None)

    def _mark_stale(self, source: str) -> None:
        if self.answer is not None and self.answer.picture is not None and self.ours.currentData() == source:
            self._set_hint(_STALE_HINT)

    def _set_hint(self, text: str) -> None:
        self.hint.setText(text)
        self.form.setRowVisible(self.hint, bool(text))

    def _lacking(self) -> str | None:
        """What the user must still provide."""
        task, source = self.task.currentData(), self.ours.currentData()
        if task == "graph":
            return None if self.graph.file.path else _HINTS[task]
        if not self.has_image:
            return "Open the image that the labels belong to."
        if source == "superpixels" and self.workspace.superpixels is None:
            return "Make superpixels in their own panel first."
        if source == "file" and self.our_file.path is None:
            return "Choose the label image to match."
        return None if self.their_file.path else _HINTS[task]

    def _arrange(self) -> None:
        """Show the rows that the task and the answer call for."""
        of_graph, answer, lacking = self.task.currentData() == "graph", self.answer, self._lacking()
        shown: dict[QWidget, bool] = {
            **dict.fromkeys((self.ours, self.their_file, self.min_iou, self.split), not of_graph),
            **dict.fromkeys((self.headline, self.summary, self._exports), answer is not None),
            **{table: table is self._table() for table in (self.objects, self.pairs, self.costed_pairs)},
            self.our_file: not of_graph and self.ours.currentData() == "file",
            self.cheapest: of_graph,
            self.legend: answer is not None and not of_graph,
        }
        for widget, visible in shown.items():
            self.form.setRowVisible(widget, visible)
        self.graph.set_visible(of_graph)
        self.export_labels.setVisible(answer is not None and answer.linked is not None)
        self.match_button.setEnabled(lacking is None)
        if answer is None:
            self._set_hint(lacking or "")

    def _table(self) -> Table | None:
        if self.answer is None:
            return None
        if self.answer.picture is not None:
            return self.objects
        return self.costed_pairs if "cost" in self.answer.table.columns else self.pairs

    def _graph_work(self) -> Callable[[Job], _Answer]:
        cheapest = self.cheapest.isChecked()
        read = self.graph.reader(weighted=cheapest)
        return lambda job: _match_graph(read(job), cheapest, job)

    def _label_work(self) -> Callable[[Job], _Answer]:
        source, our_path, their_path = self.ours.currentData(), self.our_file.path, self.their_file.path
        image, mask, superpixels = self.image, self.copy_labels(), self.workspace.superpixels
        min_iou, split = self.min_iou.value, self.split.isChecked()
        solve = _compare if self.task.currentData() == "compare" else _link

        def read(path: Path | None) -> _Labels:
            assert path is not None
            return gpucore.io.read_labels(path, image).pixels

        def work(job: Job) -> _Answer:
            ours: _Labels = read(our_path) if source == "file" else mask
            if source == "superpixels" and superpixels is not None:
                ours = superpixels.astype(np.int32) + 1  # Superpixel 0 is no background.
            theirs = read(their_path)
            if not split:
                return solve(ours, theirs, min_iou, job)
            assert their_path is not None
            our_parts, their_parts = split_mask(ours), split_mask(theirs)
            notes = (
                _split_note("The mask", ours, our_parts),
                _split_note(their_path.name, theirs, their_parts),
            )
            told = " ".join([*filter(None, notes), _UNSPLIT_HINT]) if any(notes) else ""
            return replace(solve(our_parts, their_parts, min_iou, job), notes=told)

        return work

    def _show(self, answer: _Answer | None) -> None:
        self.answer, self._selected = answer, None
        self._arrange()
        self.show_layers(*(answer.picture.layers() if answer and answer.picture else ()))
        if answer is None or (table := self._table()) is None:
            return
        table.set_rows(answer.table)
        self.headline.setText(answer.headline)
        self.summary.setText(answer.summary)
        self.legend.setText(answer.legend)

    def _take(self, answer: _Answer) -> None:
        if self._awaits_answer:
            self._show(answer)
            self._set_hint(answer.notes)

    def _select(self, selected: int) -> None:
        if self.answer is not None and self.answer.picture is not None:
            self._selected = selected
            self.show_layers(*self.answer.picture.layers(selected))
            self.reveal(self.answer.picture.centre_of(selected))

    def _export_table(self) -> None:
        assert self.answer is not None
        about = self.graph.file.path if self.answer.picture is None else None
        self.export("Export Table", "_matches.csv", CSV_FILES, self.answer.table.write, about=about)

    def _export_labels(self) -> None:
        assert self.answer is not None
        linked, stacks = np.asarray(self.answer.linked), filters_for((".tif", ".npy"))
        like = frames_like(self.image, linked)
        self.export(
            "Export Labels",
            "_linked.tif",
            stacks,
            lambda path: gpucore.io.write_labels(path, linked, like=like),
        )


def _compare(ours: _Labels, truth: _Labels, min_iou: float, job: Job) -> _Answer:
    comparison = compare(ours, truth, min_iou, None, **job.options)
    objects, boundaries, table = comparison.objects, comparison.boundaries, comparison.table()
    shared, marked = np.count_nonzero((ours != 0) & (truth != 0)), sum(map(np.count_nonzero, (ours, truth)))
    summary = (
        f"Precision {objects.precision:.3f}, recall {objects.recall:.3f}\n"
        f"Panoptic quality {objects.panoptic_quality:.3f}, mean IoU {objects.mean_iou:.3f}\n"
        f"Boundary F-measure {boundaries.f_measure:.3f}, within {boundaries.tolerance:.1f} px\n"
        f"Dice {2 * shared / marked if marked else 1:.3f}, of all objects as one"
    )
    legend = _legend(table, ("matched", "missed", "extra"))
    return _Answer(f"F1: {objects.f1:.3f}", summary, table, MatchPicture(ours, truth, table), legend)


def _link(first: _Labels, second: _Labels, min_iou: float, job: Job) -> _Answer:
    links = gpucore.link_objects([first, second], min_iou, **job.options)
    table, counts = two_frame_table(links), np.bincount(links.frame, minlength=2)
    summary = f"Objects: {counts[0]:,} in this frame, and {counts[1]:,} in the next."
    picture, legend = MatchPicture(first, second, table), _legend(table, ("linked", "born", "ended"))
    return _Answer(f"Tracks: {links.track_count:,}", summary, table, picture, legend, links.labels)


def _match_graph(graph: gpucore.io.GraphFile, cheapest: bool, job: Job) -> _Answer:
    pairing = match_sides(graph, cheapest, **job.options)
    sides = f"{pairing.left_count:,} left and {pairing.right_count:,} right"
    summary = f"Vertices: {sides}. Edges: {len(graph.tails):,}."
    if pairing.cost is not None:
        summary += f" Total cost: {pairing.cost:,.15g}."
    notes = notes_text([*graph.notes, doubt_about_sides(graph)])
    return _Answer(f"Pairs: {len(pairing.pairs):,}", summary, pairing.pairs, notes=notes)


def _split_note(name: str, mask: _Labels, parts: _Labels) -> str:
    """A few stray pixels weigh on the scores as much as the object does, and are hard to see."""
    sizes = np.bincount(parts[parts != 0]) if parts is not mask else np.zeros(1)
    if len(sizes) <= 2:
        return ""
    cells = "voxels" if mask.ndim == 3 else "pixels"
    return f"{name} has {len(sizes) - 1:,} parts, of {sizes[1:].min():,} to {sizes.max():,} {cells}."


def _legend(table: Columns, statuses: tuple[str, str, str]) -> str:
    return " &nbsp;".join(
        f'<span style="color: rgb{color}">\N{BLACK SQUARE}</span>&nbsp;'
        f"{np.count_nonzero(table.columns['status'] == status):,}&nbsp;{status}"
        for status, color in zip(statuses, (PAIRED_COLOR, THEIRS_COLOR, OURS_COLOR), strict=True)
    )
