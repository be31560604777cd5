import json
import signal

import numpy as np
import pytest
import tifffile

import gpucore
from gpucore.search._monitor import SearchMonitor
from kerf.cli import main


@pytest.fixture
def kerf(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, backend="cpu", status=0):
        assert main([*line.split(), "--backend", backend]) == status
        out, error = capsys.readouterr()
        return json.loads(out) if "--json" in line else out + error

    return run


def test_queens(kerf, backend):
    report = kerf("queens 10 --json", backend)
    assert (report["count"], report["proven"], report["backend"]) == (724, True, backend)
    assert "count: 92\n" in kerf("queens 8", backend)


def test_the_plan_is_printed_without_running(kerf, device_backend):
    assert "Pending launches" in kerf("queens 24 --plan", device_backend)
    plan = kerf("queens 18 --plan --strategy heap --memory 16 --json", device_backend)["plan"]
    assert plan["strategy"] == "heap"
    assert plan["memory_bytes"] <= 16 << 20


def test_ctrl_c_gives_the_count_so_far(kerf, monkeypatch):
    monkeypatch.setattr(
        SearchMonitor,
        "report_search",
        lambda self, *_: self.must_stop() or signal.raise_signal(signal.SIGINT),
    )
    assert "count: at least" in kerf("queens 22", status=130)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_an_open_route_through_a_label_image(kerf, tmp_path):
    labels = np.zeros((3, 40), np.uint16)
    labels[:, [30, 0, 10, 39, 20]] = [5, 700, 9, 2, 1]
    gpucore.io.write_labels(tmp_path / "cells.png", labels)
    assert kerf("tour cells.png --open -o route.csv --json")["length"] == 39
    header, *rows = (line.split(",") for line in (tmp_path / "route.csv").read_text("utf-8-sig").splitlines())
    assert header == ["step", "name", "x", "y"]
    assert [row[1] for row in rows] in (["700", "9", "1", "5", "2"], ["2", "5", "1", "9", "700"])


def test_a_tour_is_printed_by_name(kerf, tmp_path):
    (tmp_path / "m.csv").write_text(",a,b,c\na,0,9,1\nb,1,0,9\nc,9,1,0")
    assert "length: 3 (shortest)\nroute: a, c, b" in kerf("tour m.csv")
    assert "would overwrite" in kerf("tour m.csv -o m.csv", status=2)


def test_a_dimacs_file_is_coloured(kerf, tmp_path):
    (tmp_path / "g.col").write_text("p edge 4 3\ne 1 2\ne 2 3\ne 3 1\n")
    assert "count: 3 (fewest)" in kerf("color g.col -o colours.csv")
    table = np.loadtxt(tmp_path / "colours.csv", int, delimiter=",", skiprows=1)
    assert (table[:, 0].tolist(), sorted(table[:3, 1])) == ([1, 2, 3, 4], [1, 2, 3])
    assert "Name a .csv" in kerf("color g.col -o colours.png", status=2)


@pytest.mark.parametrize(("flag", "count"), [("", 3), ("--include-zero", 4)])
def test_touching_regions_differ_and_the_background_stays(kerf, tmp_path, flag, count):
    labels = np.pad([[70_000, 70_000], [3, 8]], 1)
    gpucore.io.write_labels(tmp_path / "cells.tif", labels)
    assert kerf(f"color cells.tif -o out.png --json {flag}")["count"] == count
    colored = gpucore.io.read_labels(tmp_path / "out.png").pixels
    assert len(set(zip(labels.flat, colored.flat, strict=True))) == len(np.unique(colored)) == 4
    assert (colored[0, 0] == 0) == (not flag)


@pytest.mark.parametrize(
    "line", ["queens 0", "queens 8 --memory 0", "queens 8 --time-limit -1", "tour none.tsp"]
)
def test_bad_input_has_status_2(kerf, line):
    assert kerf(line, status=2).startswith("kerf: ")


def test_a_label_stack_whose_slices_are_called_channels_can_be_given_its_axes(kerf):
    stack = np.broadcast_to(np.arange(1, 6, dtype=np.uint8)[:, None, None], (5, 6, 7))
    tifffile.imwrite("layers.tif", stack, imagej=True)
    for command, key, value in [("color", "count", 2), ("tour --open", "length", 4)]:
        assert "--axes ZYX" in kerf(f"{command} layers.tif", status=2)
        assert kerf(f"{command} layers.tif --axes ZYX --json")[key] == value
        assert "has no axes" in kerf(f"{command} layers.csv --axes ZYX", status=2)
