import json

from kerf.cli import main

ROADS = "c two islands\np sp 5 4\na 1 2 4\na 2 3 -1\na 1 3 2\na 4 5 0\n"


def test_it_reports_and_writes_with_the_files_own_ids(tmp_path, capsys, backend):
    roads, tree, labels = (tmp_path / name for name in ("roads.gr", "tree.csv", "labels.csv"))
    roads.write_text(ROADS)
    words = ["forest", roads, "-o", tree, "--labels", labels, "--json", "--backend", backend]
    assert main([*map(str, words)]) == 0
    report = json.loads(capsys.readouterr().out)
    counts = {"forest_edge_count": 3, "vertex_count": 5, "edge_count": 4}
    assert report == {"weight": 1, "components": 2, **counts, "backend": backend}
    assert tree.read_text("utf-8-sig").split() == ["source,target,weight", "2,3,-1", "1,3,2", "4,5,0"]
    assert labels.read_text("utf-8-sig").split() == ["vertex,component", "1,0", "2,0", "3,0", "4,1", "5,1"]


def test_it_does_not_overwrite_its_input(tmp_path, capsys):
    roads = tmp_path / "roads.gr"
    roads.write_text(ROADS)
    assert main(["forest", str(roads), "-o", str(roads)]) == 2
    assert "overwrite" in capsys.readouterr().err
    assert roads.read_text() == ROADS
