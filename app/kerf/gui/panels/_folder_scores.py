"""The rows of the Match panel that score a whole folder against its truth, by class."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QHeaderView

from kerf.columns import Columns
from kerf.document.dataset import DataSet, DataSetScores, open_data_set, score_data_set
from kerf.gui.dialogs import ALL_FILES, CSV_FILES
from kerf.gui.messages import Controls, with_controls
from kerf.gui.panel import Job
from kerf.gui.panels._solver_panel import SolverPanel
from kerf.gui.widgets import FileField, Table, button, choice, label, row
from kerf.solver_reports.class_scores import Tally

_DATA_SET_FILES = f"COCO or YOLO data sets (*.json *.json.gz *.yaml *.yml);;{ALL_FILES}"
_CLASSES = {"By their names": "names", "All as one": "none", "By label numbers": "numbers"}
_CONTROLS: Controls = {"only_common": "Only images with a result", "classes": "Classes: All as one"}
_HINT = "Choose the truth: a COCO file, or a folder of LabelMe or YOLO files or of label images."
_FAILURES_SHOWN = 3


class FolderScores:
    """Adds its inputs to a panel when it is made, and its results in `build_result`."""

    def __init__(self, panel: SolverPanel, changed: Callable[[], object]) -> None:
        self._panel = panel
        self.scores: DataSetScores | None = None
        folder = panel.workspace.preferences.open_folder
        sources = {"The open folder's work": True, "A file or a folder": False}
        self.source = panel.add(choice(sources), "Score", tip="The objects that are to be scored.")
        tip = "A batch's output, a COCO file, or a folder of annotations or of label images."
        self.found = panel.add(
            FileField("Open Results", _DATA_SET_FILES, folder, or_folder=True), "Results", tip=tip
        )
        self.truth = panel.add(FileField("Open the Truth", _DATA_SET_FILES, folder, or_folder=True), "Truth")
        tip = "An object matches only one of its class. Label numbers are classes in semantic label images."
        self.classes = panel.add(choice(_CLASSES), "Classes", tip=tip)
        tip = "Otherwise all the true objects of an image without a result count as missed."
        self.only_common = panel.add(QCheckBox("Only images with a result"), tip=tip)
        for signal in (
            self.source.currentIndexChanged,
            self.classes.currentIndexChanged,
            self.only_common.toggled,
            self.found.chosen,
            self.truth.chosen,
        ):
            signal.connect(lambda: changed())

    def build_result(self) -> None:
        add = self._panel.add
        self.headline, self.summary = add(label(role="title")), add(label(role="note"))
        self.by_class = add(Table(["Class", "True", "F1", "IoU", "Dice"], visible_rows=7))
        section = self._panel.add_section("Images, worst first")
        self.by_image = add(
            Table(["Image", "Missed", "Extra"], visible_rows=5), tip="Double-click to open one."
        )
        for table in (self.by_class, self.by_image):
            for column in range(1, table.model().columnCount()):
                table.horizontalHeader().setSectionResizeMode(column, QHeaderView.ResizeMode.ResizeToContents)
        self.by_image.activated.connect(lambda index: self._open(index.row()))
        exports = row(
            button("Classes…", lambda: self._export("classes", DataSetScores.class_table), icon="export"),
            button("Images…", lambda: self._export("images", DataSetScores.image_table), icon="export"),
        )
        self._result_rows = self.headline, self.summary, self.by_class, section, self.by_image, add(exports)

    @property
    def is_of_work(self) -> bool:
        return bool(self.source.currentData())

    def missing_input(self) -> str | None:
        if self.is_of_work and self._panel.workspace.opener.data_set is None:
            return "Open your images with File > Open Folder, or score a file or a folder of results."
        if not self.is_of_work and self.found.path is None:
            return "Choose the results to score."
        return None if self.truth.path else _HINT

    def set_visible(self, visible: bool) -> None:
        self._panel.show_rows(visible, self.source, self.truth, self.classes, self.only_common)
        self._panel.show_rows(visible and not self.is_of_work, self.found)
        self._panel.show_rows(visible and self.scores is not None, *self._result_rows)

    def score(self, min_iou: float, split: bool, done: Callable[[], object]) -> None:
        found, truth = self.found.path, self.truth.path
        classes, only_common = self.classes.currentData(), self.only_common.isChecked()

        def start(work: DataSet | None) -> None:
            def run(job: Job) -> DataSetScores:
                def read(path: Path | None) -> DataSet:
                    assert path is not None
                    return open_data_set(path, None, job.encoding_of(path) if path.is_file() else None)

                return score_data_set(
                    work or read(found),
                    read(truth),
                    min_iou,
                    classes,
                    split=split,
                    only_common=only_common,
                    is_work=work is not None,
                    progress=job.progress,
                    cancel=job.cancel,
                )

            self._panel.run(run, show, uses_image=False)

        def show(scores: DataSetScores) -> None:
            self._show(scores)
            done()

        if self.is_of_work:
            self._panel.workspace.labelling.with_all_work(start)
        else:
            start(None)

    def _show(self, scores: DataSetScores) -> None:
        self.scores, total = scores, scores.total
        self.headline.setText(f"F1: {_figure(total, 'f1', 3)}")
        mean_f1 = (
            ""
            if len(scores.classes) < 2
            else f"\nMean F1 of {len(scores.classes):,} classes {scores.mean_f1:.3f}"
        )
        self.summary.setText(
            f"Images: {len(scores.images):,}\n"
            f"{total.matched:,} matched, {total.missed:,} missed, {total.extra:,} extra\n"
            f"Precision {_figure(total, 'precision', 3)}, recall {_figure(total, 'recall', 3)}{mean_f1}"
        )
        self.by_class.set_rows(
            [
                (
                    name,
                    tally.matched + tally.missed,
                    *(_figure(tally, key, 2) for key in ("f1", "mean_iou", "dice")),
                )
                for name, tally in scores.classes
            ]
        )
        self.by_image.set_rows([(name, tally.missed, tally.extra) for name, tally in scores.images])
        notes = [with_controls(note, _CONTROLS) for note in scores.notes]
        if scores.failures:
            notes += [
                f"Images that could not be scored: {len(scores.failures):,}.",
                *scores.failures[:_FAILURES_SHOWN],
            ]
        self._panel.set_hint("\n".join(notes))

    def _open(self, row: int) -> None:
        if self.scores is not None and (path := self.scores.paths[row]) is not None:
            opener = self._panel.workspace.opener
            position = None if opener.data_set is None else opener.data_set.index_of(path)
            if position is None:
                opener.open(path)
            else:
                opener.go_to(position)

    def _export(self, name: str, make_table: Callable[[DataSetScores], Columns]) -> None:
        assert self.scores is not None
        write = make_table(self.scores).write
        self._panel.export("Export Scores", f"_scores_of_{name}.csv", CSV_FILES, write, about=self.truth.path)


def _figure(tally: Tally, name: str, decimals: int) -> str:
    value = tally.fields()[name]
    return "\N{EN DASH}" if value is None else f"{value:.{decimals}f}"
