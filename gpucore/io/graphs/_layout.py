"""Where a text format keeps the parts of an edge."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from numpy.typing import NDArray

from gpucore.io.tables._spreadsheet import Row

EXACT_IN_FLOAT = 2**53

# A block's ends, as (edges, 2) numbers or packed names, and its weights: empty if the layout has none.
Parsed: TypeAlias = tuple[NDArray[Any], NDArray[Any]]


@dataclass(frozen=True)
class Layout:
    """The columns of an edge's line, counted from 0, and what the format allows in them."""

    width: int
    ends: tuple[int, ...]  # the tail's and the head's columns; none in a dense matrix
    weight: int | None
    comment_marks: str
    separator: str | None = None
    tag: str | None = None  # the letter that opens each edge's line
    on_other_tag: Callable[[Row], None] | None = None
    highest_ids: tuple[int, int] | None = None  # set where ids run from 1 to a declared count
    names: bool = False
    capacities: bool = False
    networkx_data: bool = False
