"""The minimum cut of a grid, in one call."""

from threading import Event

from gpucore.flow.grid._backends import backend_for_cells
from gpucore.flow.grid._loader import GridInputs
from gpucore.flow.grid._network import GridCut, cut_once
from gpucore.graphs._grid import Offsets
from gpucore.runtime import Array, BackendName, Monitor, ProgressCallback, use_backend


def grid_min_cut(
    source: Array,
    sink: Array,
    capacities: Array,
    offsets: Offsets | None = None,
    *,
    scale: float | None = None,
    verify: bool = False,
    backend: BackendName = "auto",
    progress: ProgressCallback | None = None,
    cancel: Event | None = None,
) -> GridCut:
    """Find the exact minimum cut of a grid whose cells are joined to their neighbours.

    Of equal cuts, the one with the largest source side is returned, so all backends give the same bytes.
    The GPU and the CPU's cores run tiled push-relabel (Goldberg and Tarjan, 1988; Hong, 2008). On the CPU,
    two search forests go first (Boykov and Kolmogorov, 2004; Goldberg and others, 2015).

    Parameters
    ----------
    source, sink : (..., rows, columns) arrays
        Each cell's capacity from the source, and to the sink. A cell on the sink side pays `source`.
        They may be negative. inf is a hard constraint.
    capacities : (len(offsets), ..., rows, columns) array
        `capacities[k]` leads from each cell to its neighbour at `offsets[k]`. Arcs that would leave the
        grid are ignored. inf is an arc that cannot be cut.
    offsets
        (row, column) steps to adjacent cells. The default for 4 or 8 planes is as many of (0, 1), (0, -1),
        (1, 0), (-1, 0), (1, 1), (-1, -1), (1, -1), (-1, 1). 6 or 26 planes, or (layer, row, column) steps,
        make a volume. Axes before those that the offsets span are a batch.
    scale
        Multiply the capacities by this, round them, and cut that network instead. One that keeps arcs below
        2**27 takes the faster 32-bit path. By default the cut is exact for the numbers as given.
    verify
        Check that the flow is feasible and equals the cut's capacity, or raise `CertificateError`.

    Examples
    --------
    >>> cut = grid_min_cut([[9, 0, 0]], [[0, 0, 9]], [[[5, 2, 0]]], offsets=[(0, 1)], backend="cpu")
    >>> cut.value, cut.source_side.tolist()
    (2, [[True, True, False]])
    """
    with use_backend(backend, source, sink, capacities) as chosen:
        inputs = GridInputs(source, sink, capacities, offsets)
        chosen = backend_for_cells(chosen, inputs.grid.cells)
        return cut_once(chosen, inputs, scale, verify, Monitor(progress, cancel))
