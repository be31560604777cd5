"""`kerf maxflow` and `kerf match`, on networks solved on paper."""

import json
import re
from pathlib import Path

import pytest

from kerf.cli import main

PIPES = "from,to,capacity\n10,20,3\n10,30,2\n20,90,1\n30,90,4\n"


@pytest.fixture
def kerf(tmp_path, monkeypatch, capsys):
    """Runs a command on a file with this text. Gives its JSON, or its complaint about bad input."""
    monkeypatch.chdir(tmp_path)

    def run(command, text, flags="", backend="cpu"):
        Path("graph").write_text(text, encoding="utf-8")
        status = main([command, "graph", *flags.split(), "--json", "--backend", backend])
        printed = capsys.readouterr()
        assert status == (0 if printed.out else 2)
        return json.loads(printed.out) if printed.out else printed.err

    return run


def lines(name):
    return Path(name).read_text("utf-8-sig").splitlines()


def test_flows_and_the_cut_are_reported_in_the_files_ids(kerf, backend):
    found = kerf("maxflow", PIPES, "--source 10 --sink 90 -o flows.csv --cut cut.csv --verify", backend)
    assert (
        found.items()
        >= {"value": 3, "source": 10, "sink": 90, "cut_arc_count": 2, "backend": backend}.items()
    )
    assert lines("flows.csv") == [
        "source,target,capacity,flow",
        "10,20,3,1",
        "10,30,2,2",
        "20,90,1,1",
        "30,90,4,2",
    ]
    assert lines("cut.csv") == ["source,target,capacity", "10,30,2", "20,90,1"]


def test_a_dimacs_file_names_its_terminals_and_flags_override_them(kerf):
    text = "p max 3 2\nn 1 s\nn 3 t\na 1 2 5000000000\na 2 3 4\n"
    assert kerf("maxflow", text)["value"] == 4
    assert kerf("maxflow", text, "--sink 2")["value"] == 5_000_000_000


def test_an_undirected_edge_carries_flow_against_its_listing(kerf):
    text = "b,b,9\nb,=a,1.5\nb,c,4\n"
    assert kerf("maxflow", text, "--source =a --sink c")["value"] == 0
    assert (
        kerf("maxflow", text, "--source =a --sink c --undirected -o flows.csv --cut cut.csv")["value"] == 1.5
    )
    assert lines("flows.csv")[1:] == ["b,b,9.0,0.0", "b,'=a,1.5,-1.5", "b,c,4.0,1.5"]
    assert lines("cut.csv")[1:] == ["'=a,b,1.5"]


def test_without_weights_each_edge_carries_one(kerf):
    assert kerf("maxflow", PIPES, "--source 10 --sink 90 --weights none --cut cut.csv")["value"] == 2
    assert lines("cut.csv")[1:] == ["20,90,1", "30,90,1"]


@pytest.mark.parametrize(
    ("command", "text", "flags", "message"),
    [
        ("maxflow", PIPES, "", "names no source or sink"),
        ("maxflow", PIPES, "--source 10", "names no sink. Give one by its id (--sink)"),
        ("maxflow", PIPES, "--source 10 --sink 11", "has no vertex 11"),
        ("maxflow", PIPES, "--source 20 --sink 20", "both vertex 20"),
        ("maxflow", "1 2 3\n2 3 -4\n", "--source 1 --sink 3", "line 2: the capacity -4 is negative"),
        ("maxflow", "1 2 inf\n", "--source 1 --sink 2", "infinite"),
        ("maxflow", PIPES, "--source 10 --sink 90 -o graph", "would overwrite the input"),
        ("maxflow", PIPES, "--source 10 --sink 90 -o a.csv --cut a.csv", "two outputs"),
        ("forest", "1 2\n3 x\n", "", "If the vertices have names, say so (--names)."),
        ("forest", "%%MatrixMarket matrix coordinate complex general\n1 1 0\n", "", "(--weights none)."),
        ("tour", "x;y\n1.234;0\n2;0", "", "the decimal one (--decimal), or save"),
        ("match", "1 2\n", "--min-cost", "has no weights"),
        ("match", PIPES, "--unmatched-cost nan", "finite number"),
        ("match", PIPES, "--unmatched-cost 1 --cover c.csv", "--cover"),
    ],
)
def test_bad_input_is_explained_and_the_file_is_left_alone(kerf, command, text, flags, message):
    assert message in kerf(command, text, flags)
    assert lines("graph") == text.splitlines()


def test_matching_an_undirected_file_advises_the_flag(tmp_path, capsys):
    (tmp_path / "pair.col").write_text("p edge 2 1\ne 1 2\n")
    assert main(["match", str(tmp_path / "pair.col"), "--backend", "cpu"]) == 0
    assert capsys.readouterr().err.endswith("read it as directed (--directed).\n")


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("maxflow --source Москва --sink Тверь", "from,to\n{},{}\n"),
        ("match", "from,to\n{},{}\n"),
        ("forest", "from,to\n{},{}\n"),
        ("color", "from,to\n{},{}\n"),
        ("tour", "name,x,y\n{},0,0\n{},3,4\n"),
    ],
)
def test_an_old_code_page_is_asked_for_and_then_read(tmp_path, monkeypatch, capsys, line, text):
    monkeypatch.chdir(tmp_path)
    Path("old.csv").write_bytes(text.format("Москва", "Тверь").encode("cp1251"))
    words = [*line.split(), "old.csv", "-o", "out.csv", "--backend", "cpu"]
    assert main(words) == 2
    assert "--encoding" in capsys.readouterr().err
    assert main([*words, "--encoding", "cp1251"]) == 0
    assert "Москва" in Path("out.csv").read_text("utf-8")


def test_the_largest_matching_and_its_cover_use_the_files_names(kerf, backend):
    text = "worker;job\nAnn;cook\nAnn;drive\nAnn;sew\nBo;cook\nCy;cook\n"
    found = kerf("match", text, "-o pairs.csv --cover cover.csv", backend)
    assert found == {"size": 2, "left_count": 3, "right_count": 3, "edge_count": 5, "backend": backend}
    assert re.fullmatch("left,right Ann,(drive|sew) (Bo|Cy),cook", " ".join(lines("pairs.csv")))
    assert lines("cover.csv") == ["side,vertex", "left,Ann", "right,cook"]


def test_the_cheapest_matching_may_leave_vertices_over(kerf):
    text = "%%MatrixMarket matrix coordinate integer general\n2 3 4\n1 1 1\n1 2 2\n2 1 3\n2 2 20\n"
    assert kerf("match", text, "--min-cost -o pairs.csv")["cost"] == 5
    assert lines("pairs.csv") == ["left,right,cost", "1,2,2", "2,1,3"]
    # One pair at 1, and one row and two columns left over.
    assert kerf("match", text, "--unmatched-cost 1").items() >= {"size": 1, "cost": 4}.items()


def test_an_undirected_list_can_be_matched_as_it_is_written(kerf):
    assert kerf("match", "p edge 2 1\ne 1 2\n")["size"] == 2
    assert kerf("match", "p edge 2 1\ne 1 2\n", "--directed")["size"] == 1


def test_a_graph_without_edges_has_an_empty_matching(kerf):
    assert kerf("match", "p edge 2 0\n", "-o pairs.csv --cover cover.csv")["size"] == 0
    assert lines("pairs.csv") == ["left,right"]
