"""Each graph format, from files small enough to check by eye."""

import gzip
import os
import threading
from threading import Event

import numpy as np
import pytest
import scipy.io
from scipy import sparse

import gpucore
from gpucore.io import _open, read_graph
from gpucore.io.graphs import _cells
from kerf.solver_reports.flows import solve_network

PIPES = [(10, 30, 5), (30, 70, 2.5), (10, 70, 1234)]


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="graph.txt", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_graph(tmp_path / name, **options)

    return write_and_read


@pytest.fixture(params=["arrow", "rows", "tiny blocks"])
def every_parser(request, monkeypatch):
    if request.param == "rows":
        monkeypatch.setattr(_cells, "_split_with_arrow", lambda *_: None)
        monkeypatch.setattr(_cells.Cells, "_cast", lambda *_: None)
    if request.param == "tiny blocks":
        monkeypatch.setattr(_open, "CHUNK_BYTES", 16)


def listed(graph):
    columns = [graph.ids[graph.tails], graph.ids[graph.heads], graph.weights]
    return list(zip(*(column.tolist() for column in columns if column is not None), strict=True))


def egr(*numbers):
    return np.array(numbers, "<i4").tobytes()


@pytest.mark.parametrize(
    "text",
    [
        "10 30 5\n30 70 2.5\n10 70 1234",
        "# a comment\n\n10\t30\t5\n% another\n30 70\t2.5  # a remark\n  10  70  1234 \n\n",
        "\ufeff10,30,5\r\n30,70,2.5\r\n10,70,1234\r\n\x1a",
        "10, 30, 5\r30, 70, 25e-1\r10, 70, +1234\r",
        "10|30|5\n30|70|2.5\n10|70|1234\n",
        "10 30 5\n30 70 2,5\n10 70 1234\n",
        "10\t\t30\t\t5\n30\t\t70\t\t2.5\n10\t\t70\t\t1234\n",
        "1.0e+01 3.0e+01 5.0e+00\n3.0e+01 7.0e+01 2.5e+00\n1.0e+01 7.0e+01 1.234e+03\n",
        "source,target,weight\n10,30,5\n30,70,2.5\n10,70,1234\n",
        "from,to,2024\n10,30,5\n30,70,2.5\n10,70,1234\n",
        "cost,pump,tank\n5,10,30\n2.5,30,70\n1234,10,70\n",
        "id,pump,tank,litres\n1,10,30,5\n2,30,70,2.5\n3,10,70,1234\n",
        "Von;Nach;Menge\n10;30;5\n30;70;2,5\n10;70;1.234\n",
        "sep=;\nfrom;to;cost\n10;30;5\n30;70;2,5\n10;70;1\u00a0234\n",
        '"u","v","w"\n"10","30","5"\n"30","70","2.5"\n"10","70","1,234"\n',
        ' WEIGHT ,Note,TARGET,Source\n5,a,30,10\n2.5,,70,30\n1234,"two\nlines, here",70,10\n',
        "Pipes 2024,,\nOn Monday,,\n,,\nsource,target,weight\n10,30,5\n,,\n30,70,2.5\n10,70,1234\n,,\n",
        "The pipes\n10 30 5\n30 70 2.5\n10 70 1234\n",
        ",source,target,weight,\n0,10,30,5,\n1,30,70,2.5,\n2,10,70,1234,\n",
        ",0,1,2\n0,10,30,5\n1,30,70,2.5\n2,10,70,1234\n",
        ",pump,tank,litres\n0,10,30,5\n1,30,70,2.5\n2,10,70,1234\n",
        ",pump,tank,cost\nold,10,30,5\nnew,30,70,2.5\nspare,10,70,1234\n",
        "Source,Target,Type,Id,Weight\n10,30,Directed,0,5\n30,70,Directed,1,2.5\n10,70,Directed,2,1234\n",
        ";;;\n;a;b;c\n;10;30;5\n;30;70;2,5\n;10;70;1234\n",
        "# ToNodeId FromNodeId Weight\n30 10 5\n70 30 2.5\n70 10 1234\n",
        "10 30 5 1700000000\n30 70 2.5 1700000001\n10 70 1234 1700000002\n",
        "10 30 {'weight': 5}\n30 70 {'a': 1, 'weight': np.float64(2.5)}\n10 70 {'weight': 1234, 'b': 2}\n",
        "source\ttarget\tweight\r\n10\t30\t5\r\n30\t70\t2,5\r\n10\t70\t1234\r\n".encode("utf-16"),
        "\ufefffrom,to,w\n10,30,5\n\ufefffrom,to,w\n30,70,2.5\n10,70,1234\n",
        "#from to weight\n10 30 5\n#10 20 1\n#TODO more\n30 70 2.5\n10 70 1234\n",
        gzip.compress(b"10 30 5\n30 70 2.5\n10 70 1234\n", mtime=0),
    ],
    ids=lambda text: ascii(text[:24]),
)
def test_every_spelling_of_an_edge_list_gives_the_same_graph(read, every_parser, text):
    graph = read(text)
    assert listed(graph) == PIPES
    assert (graph.ids.tolist(), graph.directed, graph.tails.dtype) == ([10, 30, 70], True, np.int32)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("source,target,weight\nsource,a,1\n", [("source", "a", 1)]),
        ("s a\na t\n", [("s", "a"), ("a", "t")]),
        ("s 1\n1 2\n2 t\n", [("s", "1"), ("1", "2"), ("2", "t")]),
        ("source sink 5\nsink x 2\n", [("source", "sink", 5), ("sink", "x", 2)]),
        ("a,b\nsource,sink\nb,c\n", [("a", "b"), ("source", "sink"), ("b", "c")]),
        ('worker,job\nAnn Lee, cook\n#2,"a, b"\n# gone\n', [("Ann Lee", "cook"), ("#2", "a, b")]),
        ("Who;What;Hours\n李;café;1,5\n", [("李", "café", 1.5)]),
        ('"New York" Boston 3\n', [("New York", "Boston", 3)]),
        ("node_a,node_b\nx,007\n", [("x", "007")]),
        ("from,to\n10001,94110\n94110,02134\n", [("10001", "94110"), ("94110", "02134")]),
        ("from,to\nCafé,Köln\n", [("Café", "Köln")]),
        ("w1,j1\nw2,j2\n", [("w1", "j1"), ("w2", "j2")]),
        ("node_a,node_b\nnode_b,node_c\n", [("node_a", "node_b"), ("node_b", "node_c")]),
        ("source,target\n#cats,#dogs\n", [("#cats", "#dogs")]),
        ("#my pets\ncat dog\ndog Nan\n", [("cat", "dog"), ("dog", "Nan")]),
        ("from,to\na,b\nfrom,to\nb,c\n", [("a", "b"), ("b", "c")]),
        ("c d\np q\n", [("c", "d"), ("p", "q")]),
    ],
)
def test_vertices_may_have_names(read, every_parser, text, expected):
    assert listed(read(text)) == expected


def test_many_names_that_begin_alike_stay_apart(read, every_parser):
    edges = [(f"v {tail}", f"v {head}") for tail, head in np.random.default_rng(0).integers(0, 300, (900, 2))]
    graph = read("from,to\n" + "".join(f"{tail} , {head}\n" for tail, head in edges))
    assert listed(graph) == edges
    assert graph.vertex_count == len({name for edge in edges for name in edge})


def test_a_first_row_that_may_be_a_header_is_refused_until_it_is_settled(read):
    text = "cat,toy\nTom,ball\n"
    with pytest.raises(gpucore.InputError, match=r"line 1: 'cat toy' could be a header or an edge.*header="):
        read(text)
    assert listed(read(text, header=False)) == [("cat", "toy"), ("Tom", "ball")]
    assert listed(read(text, header=True)) == [("Tom", "ball")]
    assert len(read("from,to\na,b\n", header=False).tails) == 2


@pytest.mark.parametrize(("text", "edge"), [("0,1,2\n1,2,5\n", (1, 2, 5)), ("0,1\n1,2\n", (1, 2))])
def test_the_column_numbers_of_pandas_are_mentioned_and_can_be_settled(read, text, edge):
    assert "as pandas does, say so (header=True)" in read(text).notes[0]
    assert listed(read(text, header=True)) == [edge]
    assert read(text, header=False).notes == read(text.replace(",", "\t")).notes == ()


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("4 1 3\n2 0 5\n3 2 2\n", "1 and 2"),
        ("Ann,4,1,3\nAnn,2,0,5\n", "1 and 2"),
        ("Worker,J1,J2\nAnn,4,1\nAnn,2,0\n", "'Worker' and 'J1'"),
        ("J1,J2,J3\n4,1,3\n2,0,5\n", "'J1' and 'J2'"),
        (",0,1,2\n0,4,1,3\n1,2,0,5\n2,3,2,2\n", "'0' and '1'"),
    ],
)
def test_a_table_that_may_be_a_matrix_is_mentioned(read, text, columns):
    [note] = read(text).notes
    assert f"between the columns {columns}. For a matrix" in note


@pytest.mark.parametrize(
    "text",
    [
        "worker,job,cost\nAnn,1,3\n",
        "id,user,item,time,w\n0,1,2,3,4\n",
        "from,to,litres,note\n1,2,3,x\n",
        "1 2 3\n2 3 4\n3 4 5\n4 5 6\n",
        "% asym positive\n1 2 3 99\n",
    ],
)
def test_plain_columns_need_no_mention(read, text):
    assert read(text).notes == ()


def test_gephis_column_of_types_gives_the_direction(read):
    text = "Source,Target,Type,Id,Label,Weight\n1,2,Undirected,0,,5\n3,2,Undirected,1,,4\n"
    graph = read(text)
    assert (listed(graph), graph.directed, graph.notes) == ([(1, 2, 5), (3, 2, 4)], False, ())
    assert read(text, directed=True).directed


@pytest.mark.parametrize("before", [1, 300])
def test_a_directed_row_among_undirected_ones_goes_one_way(read, before):
    text = "Source,Target,Type\n" + "2,1,Undirected\n" * before + "3,2,Directed\n"
    arcs = read(text).arcs()
    assert set(zip(arcs.tails.tolist(), arcs.heads.tolist(), strict=True)) == {(1, 0), (0, 1), (2, 1)}
    assert len(arcs.tails) == 2 * before + 1
    assert len(read(text, directed=True).arcs().tails) == before + 1
    assert len(read(text, directed=False).arcs().tails) == 2 * before + 2


def test_flows_through_a_mixed_table_are_reported_on_its_own_rows(read):
    graph = read("Source,Target,Type,Weight\nb,a,Undirected,2\nb,c,Directed,5\nc,a,Directed,9\n")
    network = solve_network(graph, "a", "c", backend="cpu")
    assert list(network.flow_table()) == [("b", "a", 2, -2), ("b", "c", 5, 2), ("c", "a", 9, 0)]
    assert list(network.cut_table()) == [("a", "b", 2)]


@pytest.mark.parametrize("before", [1, 300, 6000])
@pytest.mark.parametrize(
    ("top", "row", "last_row", "first_edge", "last_edge"),
    [
        ("", "7,8\n", "007,8\n", ("7", "8"), ("007", "8")),
        ("", "7,8\n", "x,08\n", ("7", "8"), ("x", "08")),
        ("", "1\t2\t1.234\n", "1\t2\t0,5\n", (1, 2, 1234), (1, 2, 0.5)),
        ("", "1;2;1,234\n", "1;2;0.5\n", (1, 2, 1234), (1, 2, 0.5)),
        ("cat,toy\n", "Tom,ball\n", "toy,Tom\n", ("cat", "toy"), ("toy", "Tom")),
    ],
)
def test_a_late_row_counts_as_an_early_one_does(
    read, monkeypatch, before, top, row, last_row, first_edge, last_edge
):
    monkeypatch.setattr(_open, "CHUNK_BYTES", 1000)
    edges = listed(read(top + row * before + last_row))
    assert (edges[0], edges[-1]) == (first_edge, last_edge)


def test_ids_that_differ_only_in_their_zeros_stay_apart_and_are_mentioned(read):
    graph = read("worker,job\n007,1\n7,2\n07,3\n")
    assert graph.sides().left_ids.tolist() == ["007", "7", "07"]
    assert "line 3: 007 and 7 are read as different vertices" in graph.notes[0]


def test_large_integers_keep_every_digit(read, every_parser):
    big = 2**63 - 1
    assert listed(read(f"{big} {-big} {big - 2}\n# e.g.\n{big - 1} 0 {2**53 + 1}\n")) == [
        (big, -big, big - 2),
        (big - 1, 0, 2**53 + 1),
    ]


def test_floats_are_rounded_as_python_rounds_them(read, every_parser):
    rng = np.random.default_rng(0)
    cells = [
        f"{value:.{rng.integers(1, 15)}g}"
        for value in rng.normal(size=400) * 10.0 ** rng.integers(-7, 9, 400)
    ]
    assert read("".join(f"1 2 {cell}\n" for cell in cells)).weights.tolist() == [*map(float, cells)]


def test_whole_weights_are_integers_and_inf_is_allowed(read, every_parser):
    assert read("1 2 5.0\n2 3 1e3\n").weights.dtype == np.int64
    assert read("1 2 5\n2 3 inf\n").weights.tolist() == [5, np.inf]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [7]),
        ({"capacities": True}, [9]),
        ({"weights": "AGE"}, [3]),
        ({"weights": 3}, [3]),
        ({"weights": False}, None),
    ],
)
def test_the_column_of_weights_follows_the_purpose_or_the_caller(read, options, expected):
    weights = read("from,to,age,capacity,cost\n1,2,3,9,7\n", **options).weights
    assert (weights if weights is None else weights.tolist()) == expected


def test_a_timestamp_is_not_a_weight(read):
    assert read("# SRC DST UNIXTS\n1 2 1082040961\n").weights is None
    assert "'time' is not read as weights" in read("from,to,time\n1,2,3\n").notes[0]


def test_a_lone_name_among_numbers_is_mentioned(read):
    assert "line 1: a vertex here is not a number" in read("1 2x\n2 3\n3 4\n").notes[0]
    assert read("s 1\n1 2\n2 t\n").notes == ()


@pytest.mark.parametrize(("decimal", "expected"), [(".", 1.234), (",", 1234)])
def test_the_caller_settles_an_ambiguous_number(read, every_parser, decimal, expected):
    assert read("1;2;1.234\n", decimal=decimal).weights.tolist() == [expected]


def test_many_scattered_ids_are_numbered_in_order(read):
    edges = [*map(tuple, (np.random.default_rng(0).integers(-300, 300, (900, 2)) << 40).tolist())]
    graph = read("".join(f"{tail} {head}\n" for tail, head in edges))
    assert listed(graph) == edges
    assert graph.ids.tolist() == sorted({vertex for edge in edges for vertex in edge})


def test_ids_from_the_whole_64_bit_range_keep_their_edges(read):
    """So many that some share a slot of a hash table, and that the file has several blocks."""
    rng = np.random.default_rng(0)
    ends = rng.choice(np.r_[0, 2**63 - 1, rng.integers(0, 2**63, 20_000)], (50_000, 2))
    graph = read("".join(f"{tail},{head}\n" for tail, head in ends.tolist()))
    np.testing.assert_array_equal(graph.ids, np.unique(ends))
    np.testing.assert_array_equal(graph.ids[np.c_[graph.tails, graph.heads]], ends)


def test_an_undirected_list_has_arcs_both_ways(read):
    text = "# Undirected graph: a.txt\n# Nodes: 2 Edges: 2\n1 2 5\n2 2 6\n"
    arcs = read(text).arcs()
    assert (arcs.tails.tolist(), arcs.heads.tolist(), arcs.weights.tolist()) == (
        [0, 1, 1],
        [1, 1, 0],
        [5, 6, 5],
    )
    assert len(read(text, directed=True).arcs().tails) == 2


def test_a_snap_file_shorter_than_its_comment_says_is_mentioned(read, caplog):
    assert len(read("# Nodes: 3 Edges: 3\n1 2\n2 3\n").tails) == 2
    assert "says 3 edges, but there are 2" in caplog.text


def test_the_sides_of_an_edge_list_are_its_columns(read):
    sides = read("5 5\n9 2\n5 2\n").sides()
    assert (sides.left_ids.tolist(), sides.right_ids.tolist()) == ([5, 9], [2, 5])
    assert (sides.graph.tails.tolist(), sides.graph.heads.tolist()) == ([0, 1, 0], [1, 0, 0])


def test_vertices_are_found_by_the_files_ids(read):
    assert [read("-4 30\n").vertex(name) for name in (30, "30", " -4")] == [1, 1, 0]
    assert read("s 7\n").vertex(7) == 1
    for missing in (5, "s", 10**30):
        with pytest.raises(gpucore.InputError, match=f"no vertex {missing}. Its vertices are: -4, 30"):
            read("-4 30\n").vertex(missing)


def test_dimacs_flow_keeps_terminals_and_vertices_without_arcs(read, every_parser):
    graph = read("c first\np max 5 3\nn 4 t\na 1 2 7\nc between\n\na 1 2 0\nn 1 s\na 2 4 3\n")
    assert listed(graph) == [(1, 2, 7), (1, 2, 0), (2, 4, 3)]
    assert (graph.format, graph.vertex_count, graph.source, graph.sink) == ("DIMACS", 5, 0, 3)


def test_dimacs_roads_may_have_negative_lengths_and_no_arcs(read):
    assert listed(read("p sp 2 1\na 2 1 -3\n", "roads.gr")) == [(2, 1, -3)]
    assert read("p sp 2 0\n").vertex_count == 2


@pytest.mark.parametrize("declared", [2, 4])
def test_dimacs_colouring_may_count_each_edge_twice(read, every_parser, declared):
    graph = read(f"p edge 3 {declared}\ne 1 2\ne 2 3\n", "map.col")
    assert (listed(graph), graph.directed) == ([(1, 2), (2, 3)], False)


@pytest.mark.parametrize(("sizes", "left_count"), [("% 2 3 2\n", 3), ("", 2)])
def test_konect_numbers_its_sides_apart(read, every_parser, sizes, left_count):
    graph = read(f"% bip positive\n{sizes}1 1 4 99\n3 2 5 99\n", "out.films")
    assert (listed(graph), graph.left_count, graph.format) == ([(1, 1, 4), (3, 2, 5)], left_count, "KONECT")
    assert graph.sides().right_ids.tolist() == [1, 2]
    with pytest.raises(gpucore.InputError, match="a vertex on each"):
        graph.vertex(1)


@pytest.mark.parametrize(("kind", "directed"), [("sym", False), ("asym", True)])
def test_konect_says_whether_it_is_directed(read, kind, directed):
    graph = read(f"% {kind} unweighted\n% 1 4 4\n1 2\n")
    assert (graph.directed, graph.vertex_count) == (directed, 4)


@pytest.mark.parametrize("storage", [sparse.coo_array, np.array])
@pytest.mark.parametrize(
    ("symmetry", "matrix"),
    [
        ("general", [[0, 1.5, 2], [3, 0, 0]]),
        ("symmetric", [[4, 1, 0], [1, 0, 2], [0, 2, 0]]),
        ("skew-symmetric", [[0, -1, 5], [1, 0, 2], [-5, -2, 0]]),
    ],
)
def test_matrix_market_as_scipy_writes_it(tmp_path, every_parser, storage, symmetry, matrix):
    scipy.io.mmwrite(tmp_path / "matrix.mtx", storage(np.array(matrix)), symmetry=symmetry)
    edges = read_graph(tmp_path / "matrix.mtx").sides().graph
    assert sparse.coo_array((edges.weights, (edges.tails, edges.heads))).toarray().tolist() == matrix


def test_matrix_market_keeps_stored_zeros_and_complex_patterns(read):
    banner = "%%MatrixMarket matrix coordinate"
    assert listed(read(f"{banner} integer general\n2 2 1\n1 2 0\n")) == [(1, 2, 0)]
    assert listed(read(f"{banner} complex general\n2 2 1\n1 2 3 4\n", weights=False)) == [(1, 2)]


def test_egr_with_and_without_weights(read):
    csr = 3, 3, 0, 2, 2, 3, 1, 2, 0
    assert listed(read(egr(*csr), "a.egr")) == [(0, 1), (0, 2), (2, 0)]
    assert listed(read(gzip.compress(egr(*csr, 7, 8, -9)), "A.EGR.GZ")) == [(0, 1, 7), (0, 2, 8), (2, 0, -9)]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=(tmp_path / "pipe").write_text, args=["p sp 2 1\na 1 2 3\n"])
    writer.start()
    assert listed(read_graph(tmp_path / "pipe")) == [(1, 2, 3)]
    writer.join()


def test_reading_can_be_cancelled(read):
    cancel = Event()
    with pytest.raises(gpucore.Cancelled):
        read("1 2\n" * 400_000, progress=lambda report: report.done == 2 and cancel.set(), cancel=cancel)


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("index,a,b\n0,5,6\n1,6,7\n", [(5, 6), (6, 7)]),
        ("Unnamed: 0,a,b\n0,5,6\n1,6,7\n", [(5, 6), (6, 7)]),
        ('"V1" "V2" "V3"\n"1" 5 6 3\n"2" 6 7 4\n', [(5, 6, 3), (6, 7, 4)]),
        ('"from" "to"\n"1" "a" "b"\n"2" "b" "c"\n', [("a", "b"), ("b", "c")]),
    ],
)
def test_a_data_frames_row_numbers_are_neither_vertices_nor_weights(read, text, edges):
    assert listed(read(text)) == edges


@pytest.mark.parametrize("text", ["0,1\n5,6\n6,7\n", "0,1,2\n0,1,7\n1,3,9\n", "0,1,2\n1,2,7.5\n2,3,9.0\n"])
def test_column_numbers_that_are_unlike_the_edges_are_asked_about(read, text):
    with pytest.raises(gpucore.InputError, match=r"line 1.*pandas.*header="):
        read(text)
    assert [len(read(text, header=header).tails) for header in (True, False)] == [2, 3]


def test_an_id_that_a_spreadsheet_rounded_is_refused(read):
    with pytest.raises(gpucore.InputError, match=r"line 3.*1\.23457E\+11.*lost digits"):
        read("source,target\n1,2\n1.23457E+11,3\n")
