"""A graph file's text, read once from front to back: its first lines singly, and the rest in blocks."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from gpucore.io._message import Message
from gpucore.io.tables._spreadsheet import line_error
from gpucore.runtime import InputError

MOST_EDGES = 1_000_000_000  # With their reverses, they still have 32-bit indices.
# Vertices that no edge touches cost memory but no space in the file, so a tiny file could claim billions.
_MOST_UNTOUCHED_VERTICES = 50_000_000
_FEWEST_BYTES_AN_EDGE = 2
_LONGEST_LINE = 1 << 20


class Lines:
    """`number` is the line that comes next, counting from 1. `most_bytes` bounds the text's length."""

    def __init__(self, chunks: Iterable[str], name: str, most_bytes: int) -> None:
        self.name = name
        self.number = 1
        self.notes: list[str] = []
        self._most_bytes = most_bytes
        self._blocks = self._in_whole_rows(chunks)
        self._ahead: list[str] = []

    def error(self, line: int, problem: str) -> InputError:
        return line_error(self.name, line, problem)

    def note(self, line: int, doubt: str) -> None:
        """Tell of an oddity that does not stop the reading."""
        self.notes.append(Message.of(doubt, f"{self.name}, line {line}: "))

    def peek(self, count: int) -> list[str]:
        """Up to `count` of the next lines, which stay unread."""
        while len(self._ahead) < count and (block := next(self._blocks, None)):
            self._ahead += block[1].split("\n")
        return self._ahead[:count]

    def skip(self, count: int = 1) -> None:
        del self._ahead[:count]
        self.number += count

    def take_while(self, belongs: Callable[[str], object]) -> list[tuple[int, str]]:
        """Numbered lines up to the first that does not belong. Blank lines are passed over."""
        taken = []
        while (ahead := self.peek(1)) and (not (line := ahead[0].strip()) or belongs(line)):
            if line:
                taken.append((self.number, line))
            self.skip()
        return taken

    def blocks(self) -> Iterator[tuple[int, str]]:
        """The remaining text in pieces of whole rows, each with the number of its first line."""
        yield self.number, "\n".join(self._ahead)
        yield from self._blocks

    def parse_counts(self, line: int, cells: list[str], count: int, form: str) -> list[int]:
        """The `count` sizes in `cells`. `form` shows how the line should look."""
        if len(cells) != count or not all(cell.isdecimal() and len(cell) < 40 for cell in cells):
            raise self.error(line, f"expected '{form}', with whole numbers.")
        return [*map(int, cells)]

    def check_claim(self, line: int, vertices: int, edges: int) -> None:
        """Refuse a header's sizes if the file cannot hold them, before anything is read or allocated."""
        if edges * _FEWEST_BYTES_AN_EDGE > self._most_bytes:
            problem = "but the file is too small to hold them. It is cut short, or this line is wrong."
            raise self.error(line, f"the header claims {edges:,} edges, {problem}")
        if edges > MOST_EDGES:
            raise self.error(line, f"the header claims {edges:,} edges. At most {MOST_EDGES:,} can be read.")
        if vertices > 2 * edges + _MOST_UNTOUCHED_VERTICES:
            raise self.error(
                line,
                f"the header claims {vertices:,} vertices for {edges:,} edges. At most "
                f"{_MOST_UNTOUCHED_VERTICES:,} may have no edge: correct the line, or use an edge list.",
            )

    def check_found(self, line: int, claimed: int, found: int) -> None:
        if found != claimed:
            cause = (
                "The file is cut short, or this line is wrong." if found < claimed else "Correct this line."
            )
            raise self.error(line, f"the header claims {claimed:,} edges, but there are {found:,}. {cause}")

    def _in_whole_rows(self, chunks: Iterable[str]) -> Iterator[tuple[int, str]]:
        line, text = 1, ""
        for chunk in chunks:
            text += chunk
            end = _end_of_last_row(text)
            if end < 0 and len(text) > _LONGEST_LINE and (end := text.rfind("\n")) < 0:
                raise self.error(
                    line, f"the line is over {_LONGEST_LINE:,} characters long. List an edge a line."
                )
            if end >= 0:
                rows, text = text[:end], text[end + 1 :]
                yield line, rows
                line += _count_line_ends(rows) + 1
        if text:
            yield line, text


def _count_line_ends(text: str) -> int:
    """Several times as fast as `str.count`."""
    return int(np.count_nonzero(np.frombuffer(text.encode(errors="replace"), np.uint8) == ord("\n")))


def _end_of_last_row(text: str) -> int:
    """The last line end that is not inside quotes, or -1."""
    end = text.rfind("\n")
    quotes = text.count('"', 0, end) if '"' in text else 0
    while quotes % 2 and end >= 0:
        previous = text.rfind("\n", 0, end)
        end, quotes = previous, quotes - text.count('"', previous + 1, end)
    return end
