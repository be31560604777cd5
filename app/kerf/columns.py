"""A table held as columns, so that one of millions of rows costs nothing until it is read."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

import gpucore

_ROWS_AT_ONCE = 1 << 16


class Columns:
    """Named arrays of one length, read as a sequence of rows."""

    def __init__(self, **columns: NDArray[Any]) -> None:
        self.columns = columns

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, row: int) -> tuple[object, ...]:
        return tuple(column.item(row) for column in self.columns.values())

    def __iter__(self) -> Iterator[tuple[object, ...]]:
        for first in range(0, len(self), _ROWS_AT_ONCE):
            parts = (column[first : first + _ROWS_AT_ONCE].tolist() for column in self.columns.values())
            yield from zip(*parts, strict=True)

    def write(self, path: Path) -> None:
        gpucore.io.write_csv(path, list(self.columns), self)
