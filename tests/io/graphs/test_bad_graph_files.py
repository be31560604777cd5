"""A damaged graph file gives a message that names the place, or the right answer: nothing else."""

import gzip
import random
import tracemalloc

import numpy as np
import pytest

from gpucore import InputError
from gpucore.io import _open, read_graph
from gpucore.io.graphs import _cells

MTX = "%%MatrixMarket matrix coordinate real general\n"


def egr(*numbers):
    return np.array(numbers, "<i4").tobytes()


def saved(folder, content, name="graph.txt"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("# only a comment\n", "lists no edges"),
        ("source,target\n", "a header, but no edges"),
        (",J1,J2,J3\nAnn,4,1,3\nBob,2,0,5\nCy,3,2,2\n", "line 1: this looks like a matrix"),
        ("Costs;;\n;cook;wash\nAnn;4,5;\nBob;2;1\n", "line 2: this looks like a matrix"),
        (",1,2,3\n1,4,1,3\n2,2,0,5\n", "line 1: this looks like a matrix"),
        (",0,1,2,3\n0,0,3,2,0\n1,0,0,1,2\n", "line 1: this looks like a matrix"),
        ("0,3,2,0\n0,0,1,2\n0,0,0,3\n0,0,0,0\n", "line 1: this looks like a matrix.*header=False"),
        ("0 3 4\n3 0 5\n4 5 0\n", "line 1: this looks like a matrix"),
        ("Ann,4,1,3\nBob,2,0,5\nCy,3,2,2\n", "line 1: this looks like a matrix"),
        ("#N/A,2,5\n1,2,3\n", "line 1: the first vertex is a formula's error, #N/A"),
        ("from,to\n#N/A,2\n1,2\n", "line 2: the first vertex is a formula's error"),
        ("1,2\n#N/A,2\n", "line 2: the vertex '#N/A'"),
        ('1,2\n"#REF!",2\n', "line 2: the vertex '#REF!'"),
        ("1;2\n#NV;2\n", "line 2: the vertex '#NV'"),
        ("1 2\n#DIV/0! 2\n", "line 2: the vertex '#DIV/0!'"),
        ("a,b\nb,#NAME?\n", "line 2: the second vertex is a formula's error"),
        ("1 2 #N/A\n2 3 #N/A\n", "line 1: the capacity '#N/A' is not a number"),
        ("#cats,dogs\nmice,dogs\ndogs,ants\n", "line 1: '#cats,dogs' could be a comment or an edge"),
        ("from,to\nЩи,b\n".encode("cp1251"), "line 2: this is not UTF-8 text.*encoding="),
        pytest.param(
            "from,to,km\n" + "1,2,\n" * 300 + "1,2,3\n", "line 2: the capacity is missing", id="late weight"
        ),
        pytest.param(
            "source,sink\n" + "a,b\n" * 300 + "sink,a\n", "line 1: .* a header or an edge", id="late sink"
        ),
        (",2,3\n1,4,5\n", "line 1: the first vertex is missing"),
        ("7\n8\n", "line 1: an edge needs two vertices"),
        ("7\n8 9\n9 10\n", "line 1: an edge needs two vertices"),
        ("1 2\n\n# note\n3 x\n", "line 4: the vertex 'x' .*names=True"),
        ("1 2\n3 4.5\n", "line 2: the vertex '4.5' is not a 64-bit whole number"),
        (f"1 2\n3 {2**63}\n", "line 2: the vertex"),
        ("1 2\n3\n", "line 2: expected 2 fields"),
        ("1 2\n3 4 5\n", "line 2: expected 2 fields"),
        ("1,2,3\n3,4,2,5\n5,6,7\n", "line 2: expected 3 fields"),
        ("a,b,w\n1,2,3\n3,4,\n", "line 3: the capacity is missing"),
        ("a,b,capacity\n1,2,\n3,4,\n", "line 2: the capacity is missing"),
        ("a,b,capacity\n,2,3\n,4,5\n", "line 2: the first vertex is missing"),
        ("a,b,w\n1,2,3\n,4,5\n", "line 3: the first vertex is missing"),
        ("x y 1\nz 2\nz x 3\n", "line 2: expected 3 fields"),
        ("x y\ny z 1\nz w 3\n", "line 2: expected 2 fields"),
        ("1 2 3\n2 3 nan\n", "line 2: the capacity 'nan' is not a number"),
        ("ant,bee,\nbee,cat,1\n", "line 1: the capacity is missing"),
        ("ant,bee,NaN\ncat,dog,1\n", "line 1: the capacity 'NaN'"),
        ("ant bee many\nbee cat 1\n", "line 1: the capacity 'many'"),
        ("1 2 nan\n", "line 1: the capacity 'nan' is not a number"),
        ("1 2 3\n2 3 -1\n", "line 2: the capacity -1 is negative"),
        (f"1 2 {2**64}\n", "line 1: .* does not fit in 64 bits"),
        ("1;2;7\n1;2;1.234\n", "line 2: .* could be 1.234 or 1234.*decimal="),
        ("1\t2\t1,234\n", "line 1: .* could be 1234 or 1.234"),
        ("1;2;1,5\n1;2;2.5\n", "line 2: .* with ',' as the decimal mark"),
        ("from,to,km,hours\n1,2,3,4\n", "line 1: the weights could be 'km' or 'hours'"),
        ('a,b,note\n1,2,ok\n2,3,"open\n3,4,x\n', "line 3: a quoted cell is not closed"),
        ("1 2\n\0\1\2", "line 2: this is binary data"),
        pytest.param("1 2\n" + "9" * 3_000_000, "line 2: the line is over", id="endless line"),
        ("p max 3 1\na 1 4 5\n", "line 2: vertex 4 is outside 1 to 3"),
        ("p max 3 1\na 0 1 5\n", "line 2: vertex 0 is outside"),
        ("p max 3 1\na 1 2\n", "line 2: expected 4 fields"),
        ("p max 3 2\na 1 2 3\nx 1 2 3\n", "line 3: a line begins with c, n or a"),
        ("p max 3 2\na 1 2 3\n", "line 1: the header claims 2 edges, but there are 1"),
        ("p max 3 1\na 1 2 3\na 1 2 3\n", "line 1: the header claims 1 edges, but there are 2"),
        ("p max 3 0\nn 1 s\nn 2 s\n", "line 3: a second source"),
        ("p max 3 0\nn 9 t\n", "line 2: vertex 9 is outside"),
        ("p max 3 0\nn 1 x\n", "line 2: expected 'n VERTEX s'"),
        ("p max -3 0\n", "line 1: expected 'p max VERTICES EDGES'"),
        ("p min 3 0\n", "line 1: the problem 'min'"),
        ("c no problem line\nn 1 s\nn 2 t\na 1 2 3\n", "line 2: expected 'p max"),
        ("% bip unweighted\n% 2 2 2\n1 1\n1 3\n", "line 4: vertex 3 is outside 1 to 2"),
        ("% bip unweighted\n% 3 2 2\n1 1\n", "line 2: the header claims 3 edges"),
        (f"{MTX}2 3 1\n3 1 1\n", "line 3: vertex 3 is outside 1 to 2"),
        (f"{MTX}2 3\n", "line 2: expected 'ROWS COLUMNS ENTRIES'"),
        ("%%MatrixMarket matrix coordinate real symmetric\n2 3 0\n", "line 2: a symmetric matrix is square"),
        ("%%MatrixMarket tensor\n", "line 1: expected a banner"),
        pytest.param(gzip.compress(b"1 2\n" * 99, mtime=0)[:-9], "damaged or cut short", id="cut gzip"),
    ],
)
def test_the_message_names_the_line_and_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"graph\.txt.*{message}"):
        read_graph(saved(tmp_path, text), capacities=True)


def test_a_bad_line_deep_in_a_file_has_its_own_number(tmp_path):
    text = "# top\r\nfrom,to\r\n" + "1234,5678\r\n\r\n# note\r\n" * 60_000 + "12,x\r\n1,2\r\n"
    with pytest.raises(InputError, match="line 180003:"):
        read_graph(saved(tmp_path, text))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.max", b"p max 5 900000000\na 1 2 3\n"),
        ("a.max", b"p max 2000000000 1\na 1 2 3\n"),
        ("a.mtx", f"{MTX}9 9 {10**30}\n".encode()),
        ("a.mtx", f"{MTX}{10**12} 9 0\n".encode()),
        ("a.mtx", b"%%MatrixMarket matrix array real general\n30000 30000\n1\n"),
        ("out.a", b"% bip unweighted\n% 1 2000000000 2000000000\n1 1\n"),
        ("a.txt", b"# Nodes: 5 Edges: 900000000\n1 2\n"),
        ("a.egr", egr(2**31 - 1, 2**31 - 1, 0)),
    ],
)
def test_a_header_that_claims_too_much_is_refused_before_allocating(tmp_path, pack, name, content):
    path = saved(tmp_path, pack(content), name)
    tracemalloc.start()
    with pytest.raises(InputError, match="the header claims"):
        read_graph(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "too short"),
        (egr(2, 1, 0, 1, 1, 1) + b"\0", "middle of a number"),
        (egr(2, 2, 0, 1, 2, 1, 0, 5), "does not fit the file's size"),
        (egr(2, 1, 0, 1, 1, 1, 5, 5), "does not fit the file's size"),
        (egr(-1, 0, 0), "does not fit the file's size"),
        (egr(2, 1, 0, 2, 1, 1), "offsets do not rise"),
        (egr(2, 1, 0, 1, 1, 2), "arc 0: 2 is not a vertex"),
        (egr(2, 1, 0, 1, 1, 1, -5), "arc 0: -5 is a negative capacity"),
    ],
)
def test_a_damaged_egr_file_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_graph(saved(tmp_path, content, "graph.egr"), capacities=True)


def test_a_column_that_is_not_there_is_refused_with_those_that_are(tmp_path):
    with pytest.raises(InputError, match=r"no column 'km' for weights\. The columns are a, b, w"):
        read_graph(saved(tmp_path, "a,b,w\n1,2,3\n"), weights="km")
    with pytest.raises(InputError, match="DIMACS file, so there is no choice"):
        read_graph(saved(tmp_path, "p sp 1 0\n"), weights=3)


SEEDS = {
    "flow.max": b"c x\np max 4 3\nn 1 s\nn 4 t\na 1 2 5\na 2 3 16\na 3 4 7\n",
    "map.col": b"p edge 4 3\ne 1 2\ne 2 3\ne 3 4\n",
    "snap.txt": b"# Nodes: 4 Edges: 4\n# From\tTo\n1\t20\n20\t3\n3\t400\n400\t1\n",
    "reals.txt": b"1 2 0.5 9\n2 3 1e3 9\n3 4 -2.25 9\n4 1 7 9\n",
    "sheet.csv": b"from;to;weight;note\n1;2;3,5;a\n2;3;4;b\n3;4;10;c\n",
    "names.csv": b'source,target,weight\na,"b c",1\nd,a,2.5\ne,d,3\n',
    "plain_names.csv": b"to,note,from\nan ant,x y,bee\ncat,z,bee\n",
    "names.txt": b"ant bee 1\nbee cat 2\n",
    "networkx.txt": b"1 2 {'weight': 3}\n2 3 {}\n",
    "out.konect": b"% bip positive\n% 3 2 3\n1 1 4\n2 3 5\n2 2 6\n",
    "sparse.mtx": b"%%MatrixMarket matrix coordinate real skew-symmetric\n3 3 2\n2 1 1.5\n3 2 2\n",
    "dense.mtx": b"%%MatrixMarket matrix array integer general\n2 2\n1\n0\n3\n4\n",
    "graph.egr": egr(3, 3, 0, 2, 2, 3, 1, 2, 0, 7, 8, 9),
}
SPLINTERS = [
    *(bytes([byte]) for byte in b' \t\n\r,;.-+e019#%"{}a\0\xff\x0c'),
    b"inf",
    b"nan",
    b"9" * 19,
    b"1e400",
    b"\xc2\xb2",
]


def mutate(content, rng):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(content) + 1)
        rest = content[at + rng.choice([0, 0, 1, 1, 4, 1000]) :]
        content = content[:at] + rng.choice([b"", *SPLINTERS]) + rest
    return content


def outcome(path):
    try:
        graph = read_graph(path)
    except InputError as error:
        return str(error)
    assert all(0 <= vertex < graph.vertex_count for vertex in [*graph.tails, *graph.heads])
    weights = None if graph.weights is None else graph.weights.tolist()
    assert len(graph.tails) == len(graph.heads) == len(graph.tails if weights is None else weights)
    return graph.ids[graph.tails].tolist(), graph.ids[graph.heads].tolist(), weights


@pytest.mark.parametrize("name", SEEDS)
def test_fuzzed_files_give_a_message_or_a_graph_and_the_parsers_agree(tmp_path, monkeypatch, name):
    rng, refused = random.Random(name), 0
    for _ in range(250):
        path = saved(tmp_path, mutate(SEEDS[name], rng), name)
        with monkeypatch.context() as patch:
            by_arrow = outcome(path)
            patch.setattr(_cells, "_split_with_arrow", lambda *_: None)
            patch.setattr(_cells.Cells, "_cast", lambda *_: None)
            by_rows = outcome(path)
        if isinstance(by_rows, str):
            assert by_rows.startswith(str(path))
            refused += 1
        assert by_arrow == by_rows, path.read_bytes()
    assert 0 < refused < 250


@pytest.mark.parametrize("block", [1, 7, 50])
def test_where_a_block_ends_changes_nothing(tmp_path, monkeypatch, block):
    monkeypatch.setattr(_open, "CHUNK_BYTES", block)
    edges = np.random.default_rng(0).integers(0, 999, (6000, 3))
    path = saved(tmp_path, "".join(f"{tail} {head} {weight}\n" for tail, head, weight in edges))
    assert outcome(path) == tuple(edges.T.tolist())
