import threading
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import gpucore
from kerf.gui import panels
from kerf.gui.layers import LabelLayer, PictureLayer, PointsLayer, PolylineLayer
from kerf.gui.panel import Panel
from kerf.gui.panels.segment import SegmentPanel
from kerf.gui.widgets import NumberSlider, Table
from tests.document.scene import Scene


class Probe(Panel):
    title = "Probe"

    def build(self):
        self.results, self.clicks = [], []

    def canvas_clicked(self, cell):
        self.clicks.append(cell)


@pytest.fixture
def probe(boxed):
    boxed.window.dock.add_panel(Probe)
    boxed.see()  # One more tab can widen the dock, which moves the image.
    return boxed.panel(Probe)


def until_cancelled(job):
    job.progress(gpucore.Progress("counting sheep", 1, 4))
    assert job.cancel.wait(60)
    return "best so far"


def test_every_module_of_the_package_gives_a_tab():
    modules = {path.stem for path in Path(panels.__file__).parent.glob("[!_]*.py")}
    assert {panel.__module__.rpartition(".")[2] for panel in panels.find_panels()} == modules


def test_a_broken_panel_is_left_out(tmp_path, monkeypatch, caplog):
    (tmp_path / "broken.py").write_text("import no_such_package")
    monkeypatch.setattr(panels, "__path__", [*panels.__path__, str(tmp_path)])
    assert panels.find_panels()[0] is SegmentPanel
    assert "no_such_package" in caplog.text


def test_a_run_shows_progress_and_can_be_cancelled(boxed, probe):
    probe.run(until_cancelled, probe.results.append)
    boxed.wait_until(lambda: probe.job_bar.stage.text() == "Counting sheep…")
    boxed.click_button("Cancel")
    boxed.wait()
    assert probe.results == ["best so far"]
    assert not probe.job_bar.isVisible()


def test_of_many_quick_runs_only_the_first_and_last_are_made(boxed, probe):
    began, go = threading.Event(), threading.Event()
    probe.run(lambda job: began.set() or go.wait(60), probe.results.append)
    began.wait(60)
    for number in range(10):
        probe.run(lambda job, number=number: number, probe.results.append)
    go.set()
    boxed.wait()
    assert probe.results == [True, 9]


def test_a_run_on_the_last_image_is_dropped_with_its_layers(boxed, probe, scene):
    probe.show_layers(LabelLayer(scene.disc))
    probe.run(until_cancelled, probe.results.append)
    boxed.open(Scene(scene.path.with_name("other.png")).path)
    assert (probe.results, probe.layers) == ([], ())


def test_an_error_is_shown_in_the_panel(boxed, probe):
    probe.run(lambda job: gpucore.read_image("nowhere.png"), probe.results.append)
    boxed.wait()
    assert probe.job_bar.error.isVisible()
    assert "nowhere.png" in probe.job_bar.error.text()


def test_a_run_that_the_gpu_fails_is_repeated_on_the_cpu(boxed, probe):
    def work(job):
        if job.options["backend"] == "cuda":
            raise gpucore.DeviceError("The GPU fell over.")
        return job.backend

    boxed.workspace.solver.backend = "cuda"
    probe.run(work, probe.results.append)
    boxed.wait()
    assert probe.results == ["cpu"]
    assert "fell over" in boxed.banner


def test_layers_lie_on_their_pixels_while_the_panel_is_in_front(boxed, probe, scene):
    probe.show_layers(
        PictureLayer(np.full((150, 240, 3), (1, 2, 3), np.uint8)),
        LabelLayer(scene.disc * 3_000_001, np.uint8([[0, 0, 0, 0], [9, 8, 7, 255]])),
        PolylineLayer([(10, 140), (200, 140), (200, 100)], "#ff0000", width=5),
        PointsLayer([(220, 10)], "#0000ff"),
        PolylineLayer([]),
        PointsLayer([]),
    )
    seen = [boxed.color_at(point) for point in (scene.grass, scene.disc_centre, (100, 140), (220, 10))]
    assert seen == [(1, 2, 3), (9, 8, 7), (255, 0, 0), (0, 0, 255)]
    boxed.panel(SegmentPanel)
    assert boxed.color_at((100, 140)) == tuple(scene.pixels[140, 100])


def test_other_panels_get_clicks_until_a_tool_is_chosen(boxed, probe):
    boxed.click((200, 30))
    boxed.drag((100, 100), (110, 100))
    assert probe.clicks == [(30, 200)]
    assert not boxed.document.strokes.any()
    boxed.press("F")
    assert isinstance(boxed.window.dock.current, SegmentPanel)


def test_export_offers_a_name_after_the_image(boxed, probe, tmp_path):
    with boxed.choosing(tmp_path / "route") as offered:
        probe.export("Export", "_route.csv", "Tables (*.csv)", lambda path: path.write_text("x,y"))
    boxed.wait()
    assert offered[0].endswith("scene_route.csv")
    assert (tmp_path / "route.csv").read_text() == "x,y"


@pytest.mark.parametrize(("low", "high", "decimals"), [(0, 10, 2), (1, 200, 0)])
def test_every_key_press_moves_a_logarithmic_slider(qapp, low, high, decimals):
    slider, values = NumberSlider(low, high, low, decimals=decimals, logarithmic=True), []
    slider.changed.connect(values.append)
    for _ in range(10):
        QTest.keyClick(slider.slider, Qt.Key.Key_Right)
    QTest.keyClick(slider.slider, Qt.Key.Key_End)
    assert values == sorted(set(values))
    assert (len(values), values[-1]) == (11, high)


def test_a_table_of_a_million_rows_reports_its_selection(qapp):
    table, chosen = Table(["a", "b"]), []
    table.set_rows(np.arange(2_000_000).reshape(-1, 2))
    table.row_selected.connect(chosen.append)
    table.selectRow(999_999)
    assert chosen == [999_999]
    assert table.currentIndex().siblingAtColumn(1).data() == "1999999"
