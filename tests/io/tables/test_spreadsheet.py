"""Reading tables as spreadsheets save them, and writing tables that they can open safely."""

import csv
import math

import pytest

from gpucore import InputError
from gpucore.io import write_csv
from gpucore.io.tables._spreadsheet import read_table


def values(text, decimal=None):
    rows, numbers = read_table(text, "table.csv", decimal)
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
    rows, _ = read_table('a,b\n"c\nd",e\n\nf,g\n', "table.csv")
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
