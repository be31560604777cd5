"""Checks of the sizes that a header declares."""

from gpucore.io.graphs._columns import MOST_EDGES
from gpucore.io.graphs._lines import Lines

_FEWEST_BYTES_AN_EDGE = 2
# Vertices that no edge touches cost memory but no space in the file, so a tiny file could claim billions.
MOST_UNTOUCHED_VERTICES = 50_000_000


def parse_counts(lines: Lines, line: int, cells: list[str], count: int, expected: str) -> list[int]:
    """The `count` sizes in `cells`. `expected` shows the line's proper form."""
    if len(cells) != count or not all(cell.isdecimal() and len(cell) < 40 for cell in cells):
        raise lines.error(line, f"expected '{expected}', with whole numbers.")
    return [*map(int, cells)]


def check_claim(lines: Lines, line: int, vertices: int, edges: int) -> None:
    """Refuse sizes that the file cannot hold, before any of it is read or allocated."""
    if edges * _FEWEST_BYTES_AN_EDGE > lines.most_bytes:
        problem = "but the file is too small to hold them. It is cut short, or this line is wrong."
        raise lines.error(line, f"the header claims {edges:,} edges, {problem}")
    if edges > MOST_EDGES:
        raise lines.error(line, f"the header claims {edges:,} edges. At most {MOST_EDGES:,} can be read.")
    if vertices > 2 * edges + MOST_UNTOUCHED_VERTICES:
        raise lines.error(
            line,
            f"the header claims {vertices:,} vertices for {edges:,} edges. At most "
            f"{MOST_UNTOUCHED_VERTICES:,} may be without an edge: correct the line, or use an edge list.",
        )


def check_found(lines: Lines, line: int, declared: int, found: int) -> None:
    if found != declared:
        cause = "The file is cut short, or this line is wrong." if found < declared else "Correct this line."
        raise lines.error(line, f"the header claims {declared:,} edges, but there are {found:,}. {cause}")
