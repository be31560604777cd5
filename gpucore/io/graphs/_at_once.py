"""Reads a whole block of edges in one call, or returns None: it never says what is wrong."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.io.graphs._layout import EXACT_IN_FLOAT, Layout, Parsed
from gpucore.io.graphs._numbering import pack_names
from gpucore.io.tables._spreadsheet import Numbers

_EXPONENT = re.compile(r"\d[eE]")


def parse_at_once(text: str, layout: Layout, numbers: Numbers, *, compiled: bool) -> Parsed | None:
    """The compiled scanner is several times faster than NumPy's, but takes a second to load."""
    if not text.strip():
        return None
    parsed = _scan(text, layout, numbers) if compiled else None
    parsed = parsed or _load_with_numpy(text, layout, numbers)
    return parsed if parsed is not None and _is_sound(*parsed, layout) else None


def are_whole(values: NDArray[Any]) -> bool:
    return bool(np.all((np.abs(values) < EXACT_IN_FLOAT) & (values == np.rint(values))))


def _decimal_mark(layout: Layout, numbers: Numbers) -> str | None:
    """The mark that can be read without a second thought."""
    mark = numbers.decimal or (None if numbers.points_may_group else ".")
    return None if mark == layout.separator else mark


def _scan(text: str, layout: Layout, numbers: Numbers) -> Parsed | None:
    from gpucore.io.graphs import _cpu

    roles = np.full(layout.width, _cpu.UNUSED)
    roles[0] = _cpu.TAG if layout.tag else _cpu.UNUSED
    roles[list(layout.ends)] = (
        (_cpu.TAIL_NAME, _cpu.HEAD_NAME) if layout.names else (_cpu.TAIL, _cpu.HEAD)[: len(layout.ends)]
    )
    if layout.weight is not None:
        roles[layout.weight] = _cpu.WEIGHT
    characters = (
        ord(mark or "\0") for mark in (layout.separator, _decimal_mark(layout, numbers), layout.tag)
    )
    line_count = text.count("\n") + 1
    ends, weights = np.empty((line_count, len(layout.ends)), np.int64), np.empty(line_count)
    data = np.frombuffer(f"{text}\n".encode(), np.uint8)
    count = _cpu.scan_edges(data, roles, *characters, ends, weights)
    if count == _cpu.GAVE_UP:
        return None
    ends, weights = ends[:count], weights[: 0 if layout.weight is None else count]
    return _cpu.gather_names(data, ends.ravel()) if layout.names else ends, weights


def _load_with_numpy(text: str, layout: Layout, numbers: Numbers) -> Parsed | None:
    mark = _decimal_mark(layout, numbers)
    if ("." in text and mark != ".") or (layout.separator is not None and ' "' in text):
        return None
    if mark == "," and not layout.names:
        text = text.replace(",", ".")
    number = np.float64 if _may_have_fractions(text) else np.int64
    end_type = object if layout.names else number
    types: dict[int | None, type] = {layout.weight: number}
    types.update((column, end_type) for column in layout.ends)
    dtype = np.dtype([("", types.get(column, "U2")) for column in range(layout.width)])
    lines = text.split("\n")
    try:
        table = np.loadtxt(lines, dtype, comments=None, delimiter=layout.separator, quotechar='"', ndmin=1)
    except ValueError:
        return None
    a_quote_ran_on = '"' in text and (text.count('"') % 2 or len(table) != sum(map(bool, lines)))
    if a_quote_ran_on or (layout.tag is not None and np.any(table["f0"] != layout.tag)):
        return None
    ends = np.empty((len(table), len(layout.ends)), end_type)
    for side, column in enumerate(layout.ends):
        ends[:, side] = table[f"f{column}"]
    weights = np.empty(0, np.int64) if layout.weight is None else table[f"f{layout.weight}"].copy()
    if not layout.names:
        return ends, weights
    names = [*map(str.strip, ends.ravel())]
    return (pack_names(names), weights) if all(names) else None


def _may_have_fractions(text: str) -> bool:
    """A point, inf, nan or an exponent. The plain searches come first because they are much faster."""
    if any(mark in text for mark in ".nN"):
        return True
    return ("e" in text or "E" in text) and _EXPONENT.search(text) is not None


def _is_sound(ends: NDArray[Any], weights: NDArray[Any], layout: Layout) -> bool:
    if layout.capacities and np.any(weights < 0):
        return False
    # NaN fails this too. Integers this large would lose digits as floats, so they go row by row.
    if weights.dtype.kind == "f" and not np.all((np.abs(weights) < EXACT_IN_FLOAT) | np.isinf(weights)):
        return False
    if layout.names:
        return True
    if ends.dtype.kind == "f" and not are_whole(ends):
        return False
    highest = layout.highest_ids
    return highest is None or all(
        side.min() >= 1 and side.max() <= most for side, most in zip(ends.T, highest, strict=True)
    )
