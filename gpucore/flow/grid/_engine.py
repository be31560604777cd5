"""The integer grid network that each backend solves."""

from abc import ABC, abstractmethod

from gpucore.runtime import Array, InputError, Monitor

Window = tuple[slice, ...]  # one for each axis, with a start and a stop

MOST_CELLS = 2**30 - 2**20  # cell indices and heights are 32-bit


class GridEngine(ABC):
    """A residual network that survives its solves. It starts with no flow and all capacities zero.

    The caller fills `residuals` before the first solve: a plane for each direction, with zeros where
    an arc would leave the grid. `dtype` must hold any terminal capacity plus a cell's arcs together.
    """

    residuals: Array  # (neighbours, rows, columns), or (neighbours, layers, rows, columns)
    terminals: Array  # source capacity minus sink capacity; read-only
    excess: Array  # the terminal capacity plus the net inflow; read-only
    handed_over = False  # the CPU finished the last solve for the GPU

    @abstractmethod
    def load_arcs(self, planes: Array) -> None:
        """Fill `residuals` from an array of its shape and dtype, on the host or where the engine is."""

    @abstractmethod
    def close_borders(self, images: int) -> None:
        """Zero the arcs that leave any of `images` equal parts of the first axis."""

    @abstractmethod
    def set_terminals(self, where: Window | Array, values: Array) -> None:
        """Replace `terminals` in a window, or at distinct flat indices. The next solve starts warm."""

    @abstractmethod
    def solve(self, monitor: Monitor) -> Array:
        """The cells that cannot reach the sink under a maximum flow. A cancelled solve keeps its flow."""

    @abstractmethod
    def solve_for_flows(self, monitor: Monitor, images: int) -> tuple[Array, list[int]]:
        """`solve`, with the flow of each of `images` equal parts of the first axis."""

    @abstractmethod
    def undecided(self, source_side: Array, margin: int) -> Array:
        """After a solve: the cells that some cut within `margin` of the least might put on the other side.

        The rest are tied to a terminal by a path of residuals above `margin`.
        """


def check_cell_count(cells: int) -> None:
    if cells > MOST_CELLS:
        raise InputError(f"The grid has {cells:,} cells, and the limit is {MOST_CELLS:,}.")
