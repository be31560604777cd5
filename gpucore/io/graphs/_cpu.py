"""Compiled loops for large files. The scanner knows only the plainest spelling, and gives up on any other."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

TAIL, HEAD, TAIL_NAME, HEAD_NAME, WEIGHT, TAG, UNUSED = range(7)  # what a column holds
GAVE_UP = -1

_NEWLINE, _SPACE, _TAB, _QUOTE, _MINUS, _PLUS, _ZERO, _NINE, _SMALL_E, _CAPITAL_E = b'\n \t"-+09eE'
_MOST_DIGITS = 18
# A number whose digits and power of ten are both exact as floats is rounded once, so correctly (Clinger).
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])
_EXACT_IN_FLOAT = 2**53


@njit(cache=True, nogil=True)
def scan_edges(
    text: NDArray[np.uint8],
    roles: NDArray[np.int64],
    separator: int,
    decimal: int,
    tag: int,
    ends: NDArray[np.int64],
    weights: NDArray[np.float64],
) -> int:
    """Fill `ends` and `weights` from `text`, which ends in a newline, and return the number of edges.

    A `separator` of 0 stands for blanks, and a `decimal` of 0 allows no fractions. A name is given as its
    start and its end in `text`, 32 bits each.
    """
    at = edges = 0
    while at < len(text):
        if text[at] == _NEWLINE:
            at += 1
            continue
        for column, role in enumerate(roles):
            start = at = _after_blanks(text, at, separator)
            if role == TAG:
                at += int(text[at] == tag)
            elif role == UNUSED:
                at = _after_text(text, at, separator)
            elif role == WEIGHT:
                at, weights[edges] = _real(text, at, decimal)
            elif role >= TAIL_NAME:
                at = _after_text(text, at, separator)
                ends[edges, role - TAIL_NAME] = start << 32 | at
            else:
                at, ends[edges, role] = _integer(text, at)
            after = _after_blanks(text, at, separator)
            if column == len(roles) - 1:
                is_ended = text[after] == _NEWLINE
            else:
                is_ended = text[after] == separator if separator else after > at
            if at == start or not is_ended:
                return GAVE_UP
            at = after + int(separator != 0 or column == len(roles) - 1)
        edges += 1
    return edges


@njit(cache=True, nogil=True, inline="always")
def _after_blanks(text: NDArray[np.uint8], at: int, separator: int) -> int:
    while text[at] == _SPACE or (text[at] == _TAB and separator == 0):
        at += 1
    return at


@njit(cache=True, nogil=True, inline="always")
def _after_text(text: NDArray[np.uint8], start: int, separator: int) -> int:
    """The end of a cell of plain ASCII, without its last blanks."""
    at = end = start
    while _SPACE + (separator == 0) <= text[at] < 128 and text[at] != separator and text[at] != _QUOTE:
        at += 1
        if text[at - 1] != _SPACE:
            end = at
    return end


@njit(cache=True, nogil=True, inline="always")
def _digits(text: NDArray[np.uint8], at: int, value: int) -> tuple[int, int]:
    while _ZERO <= text[at] <= _NINE:
        value = value * 10 + (int(text[at]) - _ZERO)
        at += 1
    return at, value


@njit(cache=True, nogil=True, inline="always")
def _integer(text: NDArray[np.uint8], start: int) -> tuple[int, int]:
    """Where the number ends, and its value. It ends at `start` if there is none that fits."""
    first = start + int(text[start] == _MINUS or text[start] == _PLUS)
    at, value = _digits(text, first, 0)
    if not 0 < at - first <= _MOST_DIGITS:
        return start, 0
    return at, -value if text[start] == _MINUS else value


@njit(cache=True, nogil=True, inline="always")
def _real(text: NDArray[np.uint8], start: int, decimal: int) -> tuple[int, float]:
    """As `_integer`, for a number that may have a fraction and an exponent."""
    first = start + int(text[start] == _MINUS or text[start] == _PLUS)
    at, digits = _digits(text, first, 0)
    count, power = at - first, 0
    if decimal != 0 and text[at] == decimal:
        end, digits = _digits(text, at + 1, digits)
        count, power, at = count + end - at - 1, at + 1 - end, end
    if text[at] == _SMALL_E or text[at] == _CAPITAL_E:
        end, exponent = _integer(text, at + 1)
        if end == at + 1:
            return start, 0.0
        power, at = power + exponent, end
    if not 0 < count <= _MOST_DIGITS or digits >= _EXACT_IN_FLOAT or abs(power) >= len(_POWERS_OF_TEN):
        return start, 0.0
    value = digits * _POWERS_OF_TEN[power] if power > 0 else digits / _POWERS_OF_TEN[-power]
    return at, -value if text[start] == _MINUS else value


@njit(cache=True, nogil=True)
def gather_names(text: NDArray[np.uint8], spans: NDArray[np.int64]) -> NDArray[np.uint8]:
    """The names that `scan_edges` found, each followed by a zero."""
    packed, length = np.zeros(len(text), np.uint8), 0
    for span in spans:
        for at in range(span >> 32, span & 0xFFFFFFFF):
            packed[length] = text[at]
            length += 1
        length += 1
    return packed[:length]


@njit(cache=True, nogil=True)
def number_names(packed: NDArray[np.uint8], bits: int, places: NDArray[np.int32]) -> NDArray[np.uint8]:
    """As `number_ids`, for names that are each followed by a zero, as the distinct ones will be."""
    slots = np.full(1 << bits, -1, np.int32)
    distinct, starts = np.empty_like(packed), np.zeros(len(slots) // 2 + 1, np.int64)
    count = start = 0
    for index in range(len(places)):
        end, code = start, 0
        while packed[end] != 0:
            code = (code ^ int(packed[end])) * 0x100000001B3
            end += 1
        slot = _slot_of(code, bits)
        while slots[slot] >= 0 and not _same_name(packed, start, distinct, starts[slots[slot]]):
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            if count == len(starts) - 1:
                return distinct[:0]
            slots[slot], starts[count + 1] = count, starts[count] + end + 1 - start
            for at in range(start, end + 1):
                distinct[starts[count] + at - start] = packed[at]
            count += 1
        places[index], start = slots[slot], end + 1
    return distinct[: starts[count]]


@njit(cache=True, nogil=True, inline="always")
def _same_name(first: NDArray[np.uint8], at: int, second: NDArray[np.uint8], other_at: int) -> bool:
    while first[at] == second[other_at] and first[at] != 0:
        at, other_at = at + 1, other_at + 1
    return bool(first[at] == second[other_at])


@njit(cache=True, nogil=True, inline="always")
def _slot_of(code: int, bits: int) -> np.int64:
    mixed = np.uint64(code) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return np.int64(mixed >> np.uint64(64 - bits))


@njit(cache=True, nogil=True)
def number_ids(ids: NDArray[np.int64], bits: int, places: NDArray[np.int32]) -> NDArray[np.int64]:
    """The distinct ids as they first appear, with `places` filled; or none, if 2**bits slots are too few."""
    slots = np.full(1 << bits, -1, np.int32)
    distinct, count = np.empty(len(slots) // 2, np.int64), 0
    for index, value in enumerate(ids):
        slot = _slot_of(value, bits)
        while slots[slot] >= 0 and distinct[slots[slot]] != value:
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            if count == len(distinct):
                return distinct[:0]
            slots[slot], distinct[count] = count, value
            count += 1
        places[index] = slots[slot]
    return distinct[:count]
