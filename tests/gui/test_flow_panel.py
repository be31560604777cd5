"""The Flow panel, on a network solved on paper."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from kerf.gui.panels.flow import FlowPanel
from tests.gui.user import pixels_of

DIMACS = "p max 4 4\nn 1 s\nn 4 t\na 1 2 3\na 1 3 2\na 2 4 1\na 3 4 4\n"


@pytest.fixture
def panel(user):
    return user.panel(FlowPanel)


@pytest.fixture
def solve(user, panel, tmp_path):
    def choose_and_solve(text, source="", sink=""):
        (tmp_path / "graph.txt").write_text(text)
        with user.choosing(tmp_path / "graph.txt"):
            QTest.mouseClick(panel.graph.file, Qt.MouseButton.LeftButton)
        QTest.keyClicks(panel.source, source)
        QTest.keyClicks(panel.sink, sink)
        user.click_button("Solve")
        user.wait()

    return choose_and_solve


def test_it_shows_the_value_the_cut_the_degrees_and_the_plan_without_an_image(panel, solve):
    assert not panel.solve_button.isEnabled()
    solve(DIMACS)
    assert panel.value.text() == "Maximum flow: 3"
    assert list(panel.cut.rows) == [(1, 3, 2), (2, 4, 1)]
    [bars] = panel.histogram.getPlotItem().items
    assert bars.opts["x"].tolist() == [1]  # Every vertex has 2**1 arcs.
    assert "A GPU would use the" in panel.plan.text()
    [chosen] = (cell for row in panel.costs.rows for cell in row[1:] if "\N{CHECK MARK}" in cell)
    assert chosen.startswith("1.00")


@pytest.mark.parametrize(
    ("title", "value"), [("Water for a town", 25), ("Leaving a theatre", 155), ("Cutting four pixels", 8)]
)
def test_a_sample_is_solved_at_once_and_drawn_with_its_cut(user, panel, title, value):
    user.window.preferences.theme.set("dark")
    panel.graph.weights.setText("none")
    panel.samples.setCurrentText(title)
    panel.samples.textActivated.emit(title)
    user.wait()
    assert (panel.value.text(), panel.samples.currentText()) == (f"Maximum flow: {value}", title)
    assert sum(edge.flow for edge in panel.picture.edges if edge.is_cut) == value
    drawn = pixels_of(panel.picture.grab().toImage())[..., :3]
    assert (drawn == (255, 106, 61)).all(axis=-1).sum() > 20


def test_a_file_after_a_sample_is_read_as_it_is(user, panel, solve):
    panel.samples.textActivated.emit("Leaving a theatre")
    solve("from,to,capacity\ntap,well,2\n", "well", "tap")
    assert (panel.value.text(), panel.samples.currentIndex()) == ("Maximum flow: 0", -1)


def test_twins_loops_and_strays_are_drawn_and_a_large_graph_is_not(panel, solve):
    solve("from,to,capacity\na,b,2\na,b,3\nb,a,1\nb,b,4\nx,y,0\n", "a", "b")
    assert [edge.text for edge in panel.picture.edges] == ["2/2", "3/3", "0/1", "0/0"]
    assert [len(row) for row in panel.picture.rows] == [1, 2, 1]
    assert not panel.picture.grab().isNull()
    solve("".join(f"{n} {n + 1}\n" for n in range(30)), "0", "30")
    assert (panel.picture.isVisible(), "24 vertices" in panel.legend.text()) == (False, True)


def test_lanes_are_under_details_and_the_axes_have_no_factor(user, panel, solve):
    solve(DIMACS)
    assert not any(each.isVisible() for each in (panel.lanes_choice, panel.plan, panel.histogram))
    user.click_button("Details")
    user.wait()
    assert panel.lanes_choice.isVisible()
    assert all("(x" not in panel.histogram.getAxis(side).labelString() for side in ("left", "bottom"))


def test_no_text_is_cut_off_when_the_details_open(user, panel):
    for title in ("Leaving a theatre", "Cutting four pixels"):
        panel.samples.textActivated.emit(title)
        user.wait()
        user.see()
    user.click_button("Details")
    user.see()
    assert all(text.height() >= text.heightForWidth(text.width()) for text in (panel.hint, panel.plan))


def test_the_model_can_be_overridden(user, panel, solve):
    solve(DIMACS)
    user.click_button("Details")
    QTest.keyClick(panel.lanes_choice, Qt.Key.Key_End)
    user.wait()
    assert "32 lanes" in panel.plan.text()
    assert panel.value.text() == "Maximum flow: 3"


def test_the_cut_and_the_flows_are_exported(user, solve, tmp_path):
    solve("from,to,capacity\nwell,pump,2.5\npump,tap,9\n", "well", "tap")
    for name in ("Cut", "Flows"):
        with user.choosing(tmp_path / f"{name}.csv"):
            user.click_button(f"{name}…")
        user.wait()
    assert (tmp_path / "Cut.csv").read_text().split()[1:] == ["well,pump,2.5"]
    assert (tmp_path / "Flows.csv").read_text().split()[1:] == ["well,pump,2.5,2.5", "pump,tap,9.0,2.5"]


def test_one_files_terminals_and_answer_are_not_kept_for_the_next(panel, solve):
    solve(DIMACS, "2", "4")
    assert panel.value.text() == "Maximum flow: 1"
    solve("2 4\n")
    assert "names no source or sink. Give one by its id (Source, Sink)." in panel.job_bar.error.text()
    assert not panel.value.isVisible()


def test_an_ambiguous_number_can_be_settled_in_the_panel(user, panel, solve):
    solve("1;2;1.234\n", "1", "2")
    assert "line 1" in panel.job_bar.error.text()
    panel.graph.more.setChecked(True)
    assert panel.graph.decimal.isVisible()
    panel.graph.decimal.setCurrentText("Comma")
    user.click_button("Solve")
    user.wait()
    assert panel.value.text() == "Maximum flow: 1,234"


def test_what_the_reader_guessed_is_shown(panel, solve):
    solve("0,1\n1,2\n", "0", "2")
    assert panel.hint.isVisible()
    assert "'0 1' is read as an edge" in panel.hint.text()
    assert "say so (More about the file > Header)." in panel.hint.text()


def test_exports_are_named_after_the_graph_and_never_replace_it(user, solve, scene):
    user.open(scene.path)
    solve("from,to,capacity\nwell,tap,2\n", "well", "tap")
    graph = user.panel(FlowPanel).graph.file.path
    with user.choosing(graph) as offered:
        user.click_button("Flows…")
    user.wait()
    assert offered[0].endswith(f"/{graph.stem}_flows.csv")
    assert "is the file that was read" in user.banner
    assert graph.read_text().split() == ["from,to,capacity", "well,tap,2"]


def test_a_file_in_an_old_code_page_is_read_once_its_encoding_is_chosen(user, panel, tmp_path):
    (tmp_path / "pipes.csv").write_bytes("from,to,capacity\ncafé,tap,2\n".encode("cp1252"))
    panel.graph.file.set_path(tmp_path / "pipes.csv")
    panel.source.setText("café")
    panel.sink.setText("tap")
    with user.answering(lambda question: question.accept()):
        user.click_button("Solve")
        user.wait()
    assert list(panel.cut.rows) == [("café", "tap", 2)]
