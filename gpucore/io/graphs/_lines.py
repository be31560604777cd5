"""A text file read once from front to back: its first lines singly, and the rest in blocks."""

from collections.abc import Callable, Iterator
from typing import TextIO

from gpucore.io._message import Message
from gpucore.runtime import InputError

# Large enough to hide the cost of a call, small enough to read line by line when something in it is odd.
BLOCK_CHARACTERS = 1 << 19
_LONGEST_LINE = 1 << 20
_DOS_END_OF_FILE = "\x1a"


class Lines:
    """`number` is the line that comes next, counting from 1. `most_bytes` bounds the text's length."""

    def __init__(self, stream: TextIO, name: str, most_bytes: int, on_block: Callable[[], None]) -> None:
        self.name = name
        self.most_bytes = most_bytes
        self.number = 1
        self.notes: list[str] = []
        self._stream = stream
        self._on_block = on_block
        self._ahead: list[str] = []
        self._position = 0

    def error(self, line: int, problem: str) -> InputError:
        return InputError(Message.of(problem, f"{self.name}, line {line}: "))

    def note(self, line: int, doubt: str) -> None:
        """Tell of a guess, or of an oddity that does not stop the reading."""
        self.notes.append(Message.of(doubt, f"{self.name}, line {line}: "))

    def peek(self, count: int) -> list[str]:
        """Up to `count` of the next lines, which stay unread."""
        while len(self._ahead) - self._position < count and (text := self._read_block()) is not None:
            self._ahead, self._position = self._ahead[self._position :] + text.split("\n"), 0
        return self._ahead[self._position : self._position + count]

    def skip(self, count: int = 1) -> None:
        self._position += count
        self.number += count

    def take_while(self, belongs: Callable[[str], object]) -> Iterator[tuple[int, str]]:
        """Numbered lines up to the first that does not belong. Blank lines are passed over."""
        while ahead := self.peek(1):
            line = ahead[0].strip()
            if line and not belongs(line):
                return
            self.skip()
            if line:
                yield self.number - 1, line

    def blocks(self) -> Iterator[tuple[int, str]]:
        """The remaining text in pieces of whole lines, each with the number of its first."""
        unread, self._ahead, self._position = self._ahead[self._position :], [], 0
        text = "\n".join(unread) if unread else self._read_block()
        while text is not None:
            yield self.number, text
            self.number += text.count("\n") + 1
            text = self._read_block()

    def _read_block(self) -> str | None:
        self._on_block()
        first = self.number + len(self._ahead) - self._position
        text = self._stream.read(BLOCK_CHARACTERS)
        text += self._rest_of_row(text, first)
        if "\0" in text:
            line = first + text.count("\n", 0, text.index("\0"))
            raise self.error(
                line, "this is binary data, not text. The only binary graph format read is .egr."
            )
        return text.replace(_DOS_END_OF_FILE, "").removesuffix("\n") if text else None

    def _rest_of_row(self, text: str, first: int) -> str:
        """What completes the last line of `text`, and any quoted cell that runs on past that line."""
        rest = [self._stream.readline(_LONGEST_LINE)]
        if len(rest[0]) == _LONGEST_LINE:
            problem = f"the line is over {_LONGEST_LINE:,} characters long. A graph file has an edge a line."
            raise self.error(first + text.count("\n"), problem)
        quotes, length = rest[0].count('"') + (text.count('"') if '"' in text else 0), 0
        while quotes % 2 and length < BLOCK_CHARACTERS and (line := self._stream.readline(_LONGEST_LINE)):
            rest.append(line)
            quotes, length = quotes + line.count('"'), length + len(line)
        return "".join(rest)
