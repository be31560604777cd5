"""Reading tables as spreadsheets save them, and writing tables that they can open safely."""

import csv
import math

import pytest

from gpucore import InputError
from gpucore.io import read_cities, read_graph, write_csv
from gpucore.io.tables._header import read_table
from gpucore.io.tables._spreadsheet import Numbers


def knows_x(cells):
    return "x" in cells


def values(text, decimal=None):
    separator, _, rows = read_table(text.replace("\r", ""), "table.csv", knows_x)
    numbers = Numbers("table.csv", separator, decimal)
    numbers.learn(cell for row in rows for cell in row.cells)
    return [[numbers.parse(cell, row.line) for cell in row.filled()] for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        "1234.5,-2\n3,inf\n",
        "1234,5;-2\r\n;\r\n3;inf\r\n",
        "1.234,5\t\u22122\n3\t\u221e\n",
        '"1,234.5", "-2"\n"3", "Inf"\n',
        "sep=;\n1 234,5;-2\n3;inf\n",
        "1'234.5;-2\n3;inf\n",
        "  1.2345E3   -2\n3 inf",
    ],
)
def test_every_convention_gives_the_same_numbers(text):
    assert values(text) == [[1234.5, -2], [3, math.inf]]


def test_a_later_cell_settles_an_earlier_one():
    assert values("1,234;7\n0,5;8\n") == [[1.234, 7], [0.5, 8]]
    assert values("1,234;7\n0.5;8\n") == [[1234, 7], [0.5, 8]]


def test_a_number_with_two_readings_needs_the_callers_word():
    with pytest.raises(InputError, match=r"table\.csv, line 2: the value '1,234' could be 1234 or 1\.234"):
        values("1;2\n1,234;7\n")
    assert values("1,234;7\n", ",") == [[1.234, 7]]


def test_rows_keep_their_lines_past_a_cell_with_a_line_break():
    rows = read_table('a,b\n"c\nd",e\n\nf,g\n', "table.csv", knows_x).rows
    assert rows == [(1, ["a", "b"]), (2, ["c\nd", "e"]), (5, ["f", "g"])]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+A1", "@SUM(A1)", "\t=1", " \r\n=1", "a;=1", "\uff1d1"])
@pytest.mark.parametrize("separator", ",;")
def test_no_text_is_written_as_a_formula(tmp_path, text, separator):
    write_csv(tmp_path / "out.csv", [text], [[text]])
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8-sig") as file:
        cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
    assert len(cells) >= 2
    assert not any(cell.lstrip().startswith(("=", "+", "-", "@", "\uff1d")) for cell in cells)


def test_numbers_and_ordinary_text_are_written_as_they_are(tmp_path):
    write_csv(tmp_path / "out.csv", ["name", "cost"], [("café a-b", -1.5), ('say "hi"', None)])
    assert (tmp_path / "out.csv").read_bytes() == 'name,cost\r\ncafé a-b,-1.5\r\n"say ""hi""",\r\n'.encode(
        "utf-8-sig"
    )


@pytest.mark.parametrize(
    ("text", "header_line", "row_lines"),
    [
        ("x,y\n1,2", 1, [2]),
        ("east,north\n1,2", 1, [2]),
        ("1,2\n3,4", None, [1, 2]),
        ("1,2\nx,y\n3,4\n5,6\n7,8", None, [1, 2, 3, 4, 5]),
        ('"Top" points, 2024\n\n,,\nname,x,y\na,1,2\nname,x,y\nb,3,4', 4, [5, 7]),
        ("Report,May,\n1,2,3\n4,5,6", None, [2, 3]),
        ("The x of my points\n1,2\n3,4", None, [2, 3]),
        ("A list of x\nx\nmy cat.jpg\nmy dog.jpg", 2, [3, 4]),
        ("a,#N/A\nb,2\nc,3", None, [1, 2, 3]),
        (",0,1\n0,5,6\n1,7,8", 1, [2, 3]),
        ("0,1\n0.5,2.0", 1, [2]),
        ("0,1\n1,2", None, [1, 2]),
    ],
)
def test_titles_header_and_data_are_told_apart(text, header_line, row_lines):
    _, header, rows = read_table(text, "table.csv", knows_x)
    assert (header and header.line, [row.line for row in rows]) == (header_line, row_lines)


def test_what_is_written_reads_back(tmp_path):
    names = ["Zoë 5 µm", "@ann", "-x", "=1", "a;+b", "it's", "Москва"]
    write_csv(tmp_path / "out.csv", ["name", "x", "y"], [(name, -1, 2) for name in names])
    assert read_cities(tmp_path / "out.csv", encoding="cp1252").names == names
    write_csv(tmp_path / "out.csv", ["source", "target"], [("hub", name) for name in names])
    assert read_graph(tmp_path / "out.csv").ids.tolist() == ["hub", *names]
