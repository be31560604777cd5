"""Published graph files, read and solved, against the answers in their expected.csv."""

import csv
import re

import pytest

import gpucore
from tests import shared_data

FOLDER = shared_data.require("graphs")
with (FOLDER / "expected.csv").open(newline="") as listing:
    ROWS = [row for row in csv.DictReader(listing) if row["quantity"].startswith("max_")]
MOST_EDGES_IN_THE_EMULATOR = 1500


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["file"])
def test_the_flow_or_matching_is_the_expected_one(request, backend, row):
    if "emulator" in request.fixturenames and int(row["edges_in_file"]) > MOST_EDGES_IN_THE_EMULATOR:
        pytest.skip("too large for the emulator")
    directed = False if row["quantity"].endswith("undirected") else None
    graph = gpucore.io.read_graph(FOLDER / row["file"], directed=directed)
    assert len(graph.tails) == int(row["edges_in_file"])
    if row["quantity"] == "max_matching":
        sides = graph.sides()
        assert f"{len(sides.left_ids)}x{len(sides.right_ids)}" == row["nodes"]
        answer = gpucore.max_matching(sides.graph, verify=True, backend=backend).size
    else:
        assert graph.vertex_count == int(row["nodes"])
        named = [graph.vertex(name) for name in re.findall(r"\b[st]=(\d+)", row["quantity"])]
        source, sink = named or (graph.source, graph.sink)
        answer = gpucore.max_flow(graph.arcs(), source, sink, verify=True, backend=backend).value
    assert answer == int(row["value"])
