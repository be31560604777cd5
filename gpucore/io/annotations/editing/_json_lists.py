"""Finds the items of a JSON object's lists without parsing them.

A parser holds the interpreter for seconds on a large file, and forgets how the file was written. With each
item's place known, items are parsed a few at a time, and those that do not change are copied as they are.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_SCANNED_BYTES = 2**19  # at a time, which stay in the processor's cache
_QUOTE, _BACKSLASH, _OPENS, _CLOSES = b'"\\{}'
_CURLY = 0x20  # This bit turns a square bracket into a curly one.


class JsonList(NamedTuple):
    """`first` and `last` are the places of its brackets. Item k is `content[starts[k] : ends[k]]`."""

    first: int
    last: int
    starts: NDArray[Any]
    ends: NDArray[Any]

    def pieces(self, content: bytes, edits: Mapping[int, bytes | None]) -> Iterator[bytes | memoryview]:
        """What lies between its brackets, with items replaced or deleted. Higher places add items."""
        view, count = memoryview(content), len(self.starts)
        items: list[bytes | memoryview] = []
        start = 0
        for place in sorted({*edits, count}):
            if start < place <= count:
                items.append(view[self.starts[start] : self.ends[place - 1]])
            items += filter(None, [edits.get(place)])
            start = place + 1
        separator = content[self.ends[0] : self.starts[1]] if count > 1 else b", "
        yield view[self.first + 1 : self.starts[0] if count else self.first + 1]
        for index, item in enumerate(items):
            yield separator if index else b""
            yield item
        yield view[self.ends[-1] if count else self.first + 1 : self.last]


def find_lists(content: bytes) -> dict[str, JsonList]:
    """By key. Only items that are objects or lists are found. Broken brackets are a `ValueError`."""
    places, depths, opens = _outer_brackets(content)
    firsts, lasts, starts, ends = (
        places[(depths == depth) & side] for depth in (2, 3) for side in (opens, ~opens)
    )
    # With a number in the place of what each holds, the rest is short, and says which key has which.
    between = zip([0, *lasts], [*(firsts + 1), len(content)], strict=True)
    parts = [content[start:end] for start, end in between]
    numbered = (part + b"%d" % index * part.endswith(b"[") for index, part in enumerate(parts))
    keys = json.loads(b"".join(numbered))
    if not isinstance(keys, dict):
        raise ValueError("it is no JSON object")
    lists = {}
    for key, value in keys.items():
        if isinstance(value, list):
            first, last = int(firsts[value[0]]), int(lasts[value[0]])
            inside = slice(*np.searchsorted(starts, [first, last]))
            lists[key] = JsonList(first, last, starts[inside], ends[inside] + 1)
    return lists


def _outer_brackets(content: bytes) -> tuple[NDArray[Any], NDArray[Any], NDArray[np.bool_]]:
    """Of those outside strings and at most three deep: the place, the depth, and whether it opens."""
    data, found = np.frombuffer(content, np.uint8), []
    depth = quote_count = 0
    for offset in range(0, max(len(data), 1), _SCANNED_BYTES):
        part = data[offset : offset + _SCANNED_BYTES]
        quotes = np.flatnonzero(part == _QUOTE) + offset
        escaped = [place for place in quotes[data[quotes - 1] == _BACKSLASH] if _is_escaped(content, place)]
        quotes = np.setdiff1d(quotes, escaped, assume_unique=True) if escaped else quotes
        curly = part | _CURLY
        places = np.flatnonzero((curly == _OPENS) | (curly == _CLOSES)) + offset
        places = places[(np.searchsorted(quotes, places) + quote_count) % 2 == 0]
        opens = curly[places - offset] == _OPENS
        after = depth + np.cumsum(np.where(opens, 1, -1))
        is_outer = after + ~opens <= 3
        found.append((places[is_outer], (after + ~opens)[is_outer], opens[is_outer]))
        depth, quote_count = after[-1] if len(after) else depth, quote_count + len(quotes)
    if depth or quote_count % 2:
        raise ValueError("it ends early, or a bracket or a quote is missing")
    places, depths, opens = map(np.concatenate, zip(*found, strict=True))
    return places, depths, opens


def _is_escaped(content: bytes, place: int) -> bool:
    start = place
    while start and content[start - 1] == _BACKSLASH:
        start -= 1
    return bool((place - start) % 2)
