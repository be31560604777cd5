"""How compiled loops read the rows of tables.

They work through pointers and allocate nothing, which makes them quick both to run and to compile.
"""

from collections import namedtuple
from typing import Any

from numba import types
from numba.extending import intrinsic

from gpucore.flow.grid._cpu._compiling import compiled, kernel, pointer, shared, wide

__all__ = ["compiled", "grid_at", "include", "kernel", "piece_at", "pointer", "pointer_to", "shared", "wide"]


Grid = namedtuple("Grid", "x0 y0 z0 x1 y1 z1 fx fy fz columns rows slices count number start")
Piece = namedtuple("Piece", "number x0 y0 z0 x1 y1 z1 columns rows origin")


@intrinsic
def pointer_to(_: Any, address: Any, dtype: Any) -> Any:
    """The memory at an address from a table."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return types.CPointer(dtype.instance_type)(types.int64, dtype), generate


@shared
def grid_at(table: Any, row: int) -> Any:
    """From `CoarseGrids.rows`: the window, the factors, and the cells."""
    r, at = table, 17 * row
    columns, rows, slices = wide(r[at + 12]), wide(r[at + 13]), wide(r[at + 14])
    return Grid(
        wide(r[at]), wide(r[at + 1]), wide(r[at + 2]), wide(r[at + 3]), wide(r[at + 4]), wide(r[at + 5]),
        wide(r[at + 6]), wide(r[at + 7]), wide(r[at + 8]),
        columns, rows, slices, columns * rows * slices, wide(r[at + 15]), wide(r[at + 16]),
    )  # fmt: skip


@shared
def piece_at(table: Any, row: int, atlas: tuple[int, ...], area: tuple[int, ...]) -> Any:
    """From `Atlas.pieces`, cut down to an area of the atlas.

    The pixel (x, y, z) has the index `origin + (z * rows + y) * columns + x` in an array over `atlas`.
    """
    r, at, columns, rows = table, 10 * row, atlas[3] - atlas[0], atlas[4] - atlas[1]
    dx, dy, dz = r[at + 7], r[at + 8], r[at + 9]
    return Piece(
        wide(r[at]),
        max(r[at + 1], area[0] - dx), max(r[at + 2], area[1] - dy), max(r[at + 3], area[2] - dz),
        min(r[at + 4], area[3] - dx), min(r[at + 5], area[4] - dy), min(r[at + 6], area[5] - dz),
        columns, rows, ((dz - atlas[2]) * rows + dy - atlas[1]) * columns + dx - atlas[0],
    )  # fmt: skip


@shared
def include(bounds: Any, row: int, x0: int, x1: int, y: int, z: int) -> None:
    """Widen a row of a table of regions to a run of pixels."""
    at = 6 * row
    bounds[at], bounds[at + 3] = min(bounds[at], x0), max(bounds[at + 3], x1)
    bounds[at + 1], bounds[at + 4] = min(bounds[at + 1], y), max(bounds[at + 4], y + 1)
    bounds[at + 2], bounds[at + 5] = min(bounds[at + 2], z), max(bounds[at + 5], z + 1)
