"""The Match panel: score an image or a folder against a truth, link two frames, or match a graph file."""

from collections.abc import Callable
from functools import partial
from itertools import islice

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox

import gpucore
from kerf.columns import Columns
from kerf.gui.dialogs import CSV_FILES, filters_for, image_filter
from kerf.gui.panel import Job
from kerf.gui.panels import _match_tasks as tasks
from kerf.gui.panels._folder_scores import FolderScores
from kerf.gui.panels._graph_fields import GRAPH_CONTROLS, GraphFields
from kerf.gui.panels._solver_panel import SolverPanel
from kerf.gui.widgets import FileField, NumberSlider, Table, button, choice, label, row
from kerf.solver_reports.comparison import frames_like

_TASKS = {
    "Compare with a truth": "compare",
    "Score a folder": "folder",
    "Link two frames": "link",
    "Match a graph file": "graph",
}
_HINTS = {
    "compare": "Choose the true labels of the open image, to see which objects match them.",
    "link": "Choose the labels of the next frame, to see which objects go on, end and begin.",
    "graph": "Choose a graph file, to pair the vertices of its first column with those of its second.",
}
_STALE_HINT = "The labels have changed since. Match again to bring this up to date."
_OF_THE_IMAGE = "compare", "link"
_USUAL_IOU = {"compare": 0.5, "folder": 0.5, "link": 0.1}


class MatchPanel(SolverPanel):
    title, order = "Match", 30
    option_controls = GRAPH_CONTROLS

    def build(self) -> None:
        self.answer: tasks.Answer | None = None
        self._selected: int | None = None
        self.task = self.add(choice(_TASKS), "Task")
        self.hint = self.add(label(role="hint"))
        self.folder = FolderScores(self, self._reset)
        self._build_label_inputs()
        self.graph = GraphFields(self)
        tip = "Of the largest matchings, find the one whose weights add up to least."
        self.cheapest = self.add(QCheckBox("Weights are costs"), tip=tip)
        self.match_button = self.add(button("Match", self.match, primary=True))
        self._build_result()
        self.folder.build_result()
        self.task.currentIndexChanged.connect(self._change_task)
        self.ours.currentIndexChanged.connect(self._reset)
        self.split.clicked.connect(lambda: self.match() if self.answer or self.folder.scores else None)
        for field in (self.our_file, self.their_file, self.graph.file):
            field.chosen.connect(self._reset)
        self._change_task()

    def image_changed(self) -> None:
        if self.task.currentData() in _OF_THE_IMAGE:
            self._reset()
        else:
            self._update_rows()

    def mask_changed(self) -> None:
        self._mark_stale("mask")

    def superpixels_changed(self) -> None:
        self._mark_stale("superpixels")
        self._update_rows()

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
        if task == "folder":
            self.folder.score(self.min_iou.value, self.split.isChecked(), self._update_rows)
            return
        work = self._graph_work() if task == "graph" else self._label_work()
        self.run(work, self._show_new, uses_image=task != "graph")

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
        self.legend.setTextFormat(Qt.TextFormat.RichText)  # It holds only counts, and never a name.
        self.objects = self.add(Table(["Status", "Label", "Other", "IoU"], visible_rows=8))
        self.objects.row_selected.connect(self._select)
        self.pairs = self.add(Table(["Left", "Right"], visible_rows=8))
        self.costed_pairs = self.add(Table(["Left", "Right", "Cost"], visible_rows=8))
        self.export_labels = button("Labels…", self._export_labels, icon="export")
        self.export_labels.setToolTip("Both frames as a stack, with one number for each object.")
        self._exports = self.add(row(button("Table…", self._export_table, icon="export"), self.export_labels))

    def _change_task(self) -> None:
        self.min_iou.set_value(_USUAL_IOU.get(self.task.currentData(), 0))
        self._reset()

    def _reset(self) -> None:
        self.discard_run()
        self.folder.scores = None
        self._show(None)

    def _mark_stale(self, source: str) -> None:
        if self.answer is not None and self.answer.picture is not None and self.ours.currentData() == source:
            self.set_hint(_STALE_HINT)

    def _missing_input(self) -> str | None:
        """What the user must still provide."""
        task, source = self.task.currentData(), self.ours.currentData()
        if task == "graph":
            return None if self.graph.file.path else _HINTS[task]
        if task == "folder":
            return self.folder.missing_input()
        if not self.has_image:
            return "Open the image that the labels belong to."
        if source == "superpixels" and self.workspace.superpixels is None:
            return "Make superpixels in their own panel first."
        if source == "file" and self.our_file.path is None:
            return "Choose the label image to match."
        return None if self.their_file.path else _HINTS[task]

    def _update_rows(self) -> None:
        """Show the rows that the task and the answer call for."""
        task, answer, missing = self.task.currentData(), self.answer, self._missing_input()
        of_graph = task == "graph"
        self.folder.set_visible(task == "folder")
        self.show_rows(not of_graph, self.min_iou, self.split)
        self.show_rows(task in _OF_THE_IMAGE, self.ours, self.their_file)
        self.show_rows(task in _OF_THE_IMAGE and self.ours.currentData() == "file", self.our_file)
        self.show_rows(of_graph, self.cheapest)
        self.show_rows(answer is not None, self.headline, self.summary, self._exports)
        self.show_rows(answer is not None and not of_graph, self.legend)
        for table in (self.objects, self.pairs, self.costed_pairs):
            self.show_rows(table is self._table(), table)
        self.graph.set_visible(of_graph)
        self.export_labels.setVisible(answer is not None and answer.linked is not None)
        self.match_button.setEnabled(missing is None)
        if answer is None and self.folder.scores is None:
            self.set_hint(missing or "")

    def _table(self) -> Table | None:
        if self.answer is None:
            return None
        if self.answer.picture is not None:
            return self.objects
        return self.costed_pairs if "cost" in self.answer.table.columns else self.pairs

    def _graph_work(self) -> Callable[[Job], tasks.Answer]:
        cheapest = self.cheapest.isChecked()
        read = self.graph.reader(weighted=cheapest)
        return lambda job: tasks.match_graph(read(job), cheapest, job)

    def _label_work(self) -> Callable[[Job], tasks.Answer]:
        source, our_path, their_path = self.ours.currentData(), self.our_file.path, self.their_file.path
        image, mask, superpixels = self.image, self.copy_labels(), self.workspace.superpixels
        min_iou, split = self.min_iou.value, self.split.isChecked()
        task = partial(tasks.score, image=image) if self.task.currentData() == "compare" else tasks.link

        def work(job: Job) -> tasks.Answer:
            assert their_path is not None
            ours: tasks.Labels = mask
            if source == "file" and our_path is not None:
                ours = self.workspace.backgrounds.read_labels(our_path, image).pixels
            elif source == "superpixels" and superpixels is not None:
                ours = superpixels.astype(np.int32) + 1  # Superpixel 0 is a region, and not the background.
            theirs = self.workspace.backgrounds.read_labels(their_path, image).pixels
            solve = partial(task, min_iou=min_iou, job=job)
            return tasks.on_parts(solve, ours, theirs, their_path.name) if split else solve(ours, theirs)

        return work

    def _show(self, answer: tasks.Answer | None) -> None:
        self.answer, self._selected = answer, None
        self._update_rows()
        self.show_layers(*(answer.picture.layers() if answer and answer.picture else ()))
        if answer is None or (table := self._table()) is None:
            return
        table.set_rows(Columns(**dict(islice(answer.table.columns.items(), table.model().columnCount()))))
        self.headline.setText(answer.headline)
        self.summary.setText(answer.summary)
        self.legend.setText(answer.legend)

    def _show_new(self, answer: tasks.Answer) -> None:
        self._show(answer)
        self.set_hint(answer.notes)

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
        frames = frames_like(self.image, np.asarray(self.answer.linked))
        write = partial(gpucore.io.write_labels, labels=frames.pixels, like=frames)
        self.export("Export Labels", "_linked.tif", filters_for((".tif", ".npy")), write)
