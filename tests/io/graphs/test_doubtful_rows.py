"""Rows that look like one kind of edge list and are another."""

import pytest

from gpucore import InputError
from gpucore.io import read_graph


def edges(tmp_path, text, name="a.csv", **options):
    (tmp_path / name).write_text(text)
    graph = read_graph(tmp_path / name, **options)
    return [*zip(graph.ids[graph.tails].tolist(), graph.ids[graph.heads].tolist(), strict=True)]


def as_text(pairs):
    return "".join(f"{tail},{head}\n" for tail, head in pairs)


@pytest.mark.parametrize(
    "others",
    [[(1, 2), (2, 3)], [(0, 2), (1, 3), (2, 30)], [(1, 2), (2, 0)], [(3, 1), (0, 2)], []],
    ids=["a path", "sorted", "a ring", "few", "alone"],
)
def test_a_list_that_counts_from_zero_may_begin_with_its_first_edge(tmp_path, others):
    assert edges(tmp_path, as_text([(0, 1), *others])) == [(0, 1), *others]


@pytest.mark.parametrize(
    "others",
    [
        [(1, 2), (1, 3), (2, 3)],
        [(17, 4), (0, 30), (8, 1)],
        [*((k // 20, 20 + k % 20) for k in range(300)), (0, 1)],
    ],
    ids=["counting from 1", "in no order", "repeated far below"],
)
def test_pandas_numbers_for_columns_are_not_taken_for_an_edge(tmp_path, others):
    text = as_text([(0, 1), *others])
    with pytest.raises(InputError, match=r"line 1.*pandas.*header="):
        edges(tmp_path, text)
    assert edges(tmp_path, text, header=False) == [(0, 1), *others]
    assert edges(tmp_path, text, header=True) == others


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.sif", "A binds B C\nD\nB inhibits C\n"),
        ("a.SIF", "A\tbinds to\tB\tC\r\n\r\nB\tinhibits\tC\r\n"),
        ("a.txt", "A pp B C\nB pd C\n"),
        ("a.tsv", "A\tbinds\tB\nA\tbinds\tC\nB\tinhibits\tC\n"),
        ("a.csv", "A,binds,B\nA,binds,C\nB,inhibits,C\n"),
    ],
)
def test_an_interaction_between_two_vertices_is_not_a_vertex(tmp_path, name, text):
    assert edges(tmp_path, text, name) == [("A", "B"), ("A", "C"), ("B", "C")]


def test_an_interaction_may_stand_between_numbers(tmp_path):
    assert edges(tmp_path, "1 binds 2\n2 binds 3\n", "a.txt") == [(1, 2), (2, 3)]


def test_a_kind_after_the_ends_is_no_vertex(tmp_path):
    assert edges(tmp_path, "A,B,binds\nB,C,binds\n") == [("A", "B"), ("B", "C")]
    assert edges(tmp_path, "w1,j1,day\nw2,j2,day\nw1,j3,night\n") == [
        ("w1", "j1"),
        ("w2", "j2"),
        ("w1", "j3"),
    ]


def test_three_columns_of_names_that_never_meet_need_headings(tmp_path):
    text = "d1,treats,x1\nd2,treats,x2\nd1,causes,x3\n"
    with pytest.raises(InputError, match="source and target"):
        edges(tmp_path, text)
    assert edges(tmp_path, f"source,kind,target\n{text}")[0] == ("d1", "x1")


def test_a_sif_row_without_its_target_is_named(tmp_path):
    with pytest.raises(InputError, match="line 2"):
        edges(tmp_path, "A pp B\nB pp\n", "a.sif")


@pytest.mark.parametrize(
    "text",
    ["A,B,C\n0,5,2\n5,0,1\n2,1,0\n", "Ann,4,1,3\nBob,2,0,5\n", "worker,paint,weld\nAnn,4,2\nBob,3,5\n"],
)
def test_a_matrix_with_its_own_names_is_no_list_of_edges(tmp_path, text):
    with pytest.raises(InputError, match="looks like a matrix"):
        edges(tmp_path, text)


def test_a_name_is_one_vertex_however_its_accent_is_stored(tmp_path):
    (tmp_path / "a.csv").write_text("from,to\nZ\u00fcrich,Bern\nBern,Zu\u0308rich\n", "utf-8")
    graph = read_graph(tmp_path / "a.csv")
    assert (graph.ids.tolist(), graph.vertex("Zu\u0308rich")) == (["Z\u00fcrich", "Bern"], 0)
