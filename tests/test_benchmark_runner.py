"""Benchmarks' output becomes the manual's tables and charts, and a bad benchmark harms no other."""

import os
import signal
import xml.etree.ElementTree as ET

import pytest

from tests.benchmarks import measure
from tests.benchmarks.runner import catalogue, chart, manual, records, schedule

RESULTS = """\
# benchmark cut-short
| case | ms |
# benchmark race
a line of chatter
| case | Kerf, ms | Peer, ms* |
| --- | --- | --- |
| <small> | 1.00 | 100 |
| large | 10.0 | over 1,000 |
| mean | | |
Note: All flows were equal.
# done race: an abacus; run of today
"""
PAGE = """\
Before.
<!-- benchmark race: "Kerf, ms" "Peer, ms*" -->
| stale |
<!-- end -->
<!-- benchmark cut-short -->
| kept |
<!-- end -->
After.
"""
SCRIPT = """
import os, time
from tests.benchmarks.measure import benchmark, cached, print_header, print_row

@cached
def builder():
    return os.getpid()

@benchmark("fails", uses="cores", seconds=0)
def fails():
    print_header("a")
    assert 1 == 2

@benchmark("hangs", uses="cores", seconds=-6.5)
def hangs():
    time.sleep(600)

@benchmark("works", uses="core", seconds=60, prepare=[builder])
def works():
    print_header("built beforehand")
    print_row(builder() != os.getpid())
"""


@pytest.fixture
def page(tmp_path):
    (tmp_path / "page.md").write_text(PAGE)
    return tmp_path / "page.md"


def test_a_finished_table_is_replaced_and_the_rest_is_kept(page):
    assert manual.write(records.read(RESULTS), page.parent) == []
    text = page.read_text()
    assert "stale" not in text
    assert "chatter" not in text
    assert text.endswith(PAGE[PAGE.index("<!-- end -->") :])
    for part in (
        "| large | 10.0 | over 1,000 |",
        "All flows were equal.",
        "Not measured in this run",
        "abacus",
    ):
        assert part in text
    manual.write(records.read(RESULTS), page.parent)
    assert page.read_text() == text


@pytest.mark.parametrize(("old", "new"), [("race", "unmarked"), ("Kerf, ms", "renamed"), ("| 100 |", "|")])
def test_a_table_that_does_not_fit_is_reported_and_changes_nothing(page, old, new):
    assert len(manual.write(records.read(RESULTS.replace(old, new)), page.parent)) == 1
    assert page.read_text() == PAGE


def test_marks_stand_on_their_figures():
    picture = ET.fromstring(chart.draw(records.read(RESULTS)[0], ["Kerf, ms", "Peer, ms*"]))
    places = {node.text: float(node.get("x", 0)) for node in picture.findall(".//{*}text")}
    marks = picture.findall(".//{*}g[@id='axes_1']//{*}use")
    found = {(round(float(mark.get("x"))), "fill-opacity: 0" in mark.get("style")) for mark in marks}
    expected = {"1": False, "10": False, "100": True, "1,000": True}  # whether the mark is hollow
    assert found == {(round(places[figure]), is_hollow) for figure, is_hollow in expected.items()}
    assert "<small>" in places


def test_figures_are_printed_to_three_places(capsys):
    measure.print_row(0.12345, 1.2345, 12.345, 1234.5678, 12345, True, "as is")
    assert capsys.readouterr().out == "| 0.123 | 1.23 | 12.3 | 1,235 | 12,345 | True | as is |\n"


@pytest.mark.skipif(os.name != "posix", reason="the runner ends process groups")
def test_a_run_goes_on_after_a_failure_and_a_hang(tmp_path, monkeypatch):
    (tmp_path / "toy_benchmarks.py").write_text(SCRIPT)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    benchmarks = [catalogue.load("toy_benchmarks", name) for name in ("fails", "hangs", "works")]
    failed = schedule.Run(tmp_path / "results", budget=300).measure(benchmarks)
    assert failed == ["fails", "hangs"]
    (table,) = records.read((tmp_path / "results").read_text())
    assert (table.name, table.rows) == ("works", [["True"]])
