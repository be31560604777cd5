"""The exact cut of those cells of a grid whose side rounding could have changed. See `_bit_scaling`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.flow._bit_scaling import in_finer_units, take_digits, unit_exponent
from gpucore.flow.grid._backends import check_size, make_engine
from gpucore.flow.grid._certificate import check_certificate
from gpucore.flow.grid._few_cells import MOST_CELLS, cut_few_cells
from gpucore.flow.grid._loader import GridInputs
from gpucore.graphs._grid import NEIGHBOURHOODS
from gpucore.runtime import Array, Backend, InputError, Monitor, to_host

_TOTAL_BITS = 54  # of all remainders together, in a round's units
_CAP = 2 ** (_TOTAL_BITS + 1)  # more than they can outweigh, and 26 arcs of twice this still fit 64 bits
INFINITE_CUT = "The cut is infinite: a path of infinite capacities joins the source to the sink"


@dataclass(frozen=True)
class Subgrid:
    """Some cells of a grid, with float64 capacities on the host. No arc leads to any other cell."""

    places: tuple[NDArray[np.intp], ...]  # each cell's coordinates
    arcs: NDArray[np.float64]  # (neighbours, cells)
    terms: NDArray[np.float64]  # (terms, cells). Their sum, which a float would round, is source minus sink.

    @classmethod
    def of(cls, inputs: GridInputs, cells: NDArray[np.intp], source_side: NDArray[np.bool_]) -> "Subgrid":
        """These flat indices, in rising order. Each other cell joins the terminal of its side."""
        grid, steps = inputs.grid, NEIGHBOURHOODS[inputs.grid.neighbours]
        image, *within = np.unravel_index(cells, (grid.images, *grid.image_shape))
        is_free = np.zeros(grid.cells, bool)
        is_free[cells] = True

        def neighbours(direction: int) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
            """The cell that a step leads to. Where there is none, it is the cell itself."""
            moved = [part + step for part, step in zip(within, steps[direction], strict=True)]
            inside = [(part >= 0) & (part < size) for part, size in zip(moved, grid.image_shape, strict=True)]
            exists = np.all(inside, axis=0)
            found = np.ravel_multi_index((image, *moved), (grid.images, *grid.image_shape), mode="clip")
            return np.where(exists, found, cells), exists

        arcs = np.zeros((grid.neighbours, len(cells)))
        terms = [_read(inputs.source, cells), -_read(inputs.sink, cells)]
        for plane, direction in zip(inputs.planes, grid.directions, strict=True):
            (heads, exists), (tails, _) = neighbours(direction), neighbours(direction ^ 1)
            leaving, arriving = _read(plane, np.stack([cells, tails]))
            arcs[direction] = np.where(exists & is_free[heads], leaving, 0)
            terms.append(np.where(is_free[heads] | source_side[heads], 0, -leaving))
            terms.append(np.where(is_free[tails] | ~source_side[tails], 0, arriving))
        places = np.unravel_index(cells, grid.tall_shape)
        return cls(places, arcs, np.stack(terms[:2] + [term for term in terms[2:] if term.any()]))


def exact_cut(backend: Backend, subgrid: Subgrid, monitor: Monitor, verify: bool) -> NDArray[np.bool_]:
    """Which cells are on the largest source side of a minimum cut. It uses up the subgrid's capacities.

    Each round solves for the next binary digits, and passes on only the cells that later digits could move.
    """
    places, arcs, terms = subgrid.places, subgrid.arcs, subgrid.terms
    if (
        arcs.shape[1] <= MOST_CELLS
        and not verify
        and (side := cut_few_cells(places, arcs, terms)) is not None
    ):
        return side
    steps = NEIGHBOURHOODS[len(arcs)]
    residuals, excess = np.zeros(arcs.shape, np.int64), np.zeros(arcs.shape[1], np.int64)
    result, cells, exponent = np.empty(len(excess), bool), np.arange(len(excess)), None
    while True:
        count = int(np.count_nonzero(arcs) + np.count_nonzero(terms))
        finer = unit_exponent(max(map(_largest_finite, (arcs, terms))), count, _TOTAL_BITS)
        bits, exponent = 0 if exponent is None else exponent - finer, finer
        residuals = in_finer_units(np, residuals, bits, _CAP) + take_digits(np, arcs, exponent, _CAP)
        excess = in_finer_units(np, excess, bits, _CAP) + take_digits(np, terms, exponent, _CAP).sum(axis=0)
        # Rows and columns without a cell are left out. No arc joins the cells that this brings together.
        places = tuple((np.cumsum(np.bincount(part) > 0) - 1)[part] for part in places)
        side, is_open = _solve_round(backend, places, residuals, excess, count, monitor, verify)
        result[cells] = side
        if not (is_open.any() and (arcs.any() or terms.any())):
            return result

        # A decided cell joins the terminal of its side, so its arcs with an open cell become terms of that.
        index = np.full([int(part.max()) + 3 for part in places], -1)
        index[tuple(part + 1 for part in places)] = np.arange(len(cells))
        (kept,) = is_open.nonzero()
        cells, places, excess = cells[kept], tuple(part[kept] for part in places), excess[kept]
        rows, stays = [*terms[:, kept]], np.empty((len(steps), len(kept)), bool)
        for k, step in enumerate(steps):
            heads = index[tuple(part + 1 + along for part, along in zip(places, step, strict=True))]
            stays[k] = (heads >= 0) & is_open[heads]
            joins = (heads >= 0) & ~is_open[heads]
            excess += joins * np.where(side[heads], residuals[k ^ 1, heads], -residuals[k, kept])
            rows.append(joins * np.where(side[heads], arcs[k ^ 1, heads], -arcs[k, kept]))
        terms = np.stack(rows[:1] + [row for row in rows[1:] if row.any()])
        arcs, residuals = arcs[:, kept] * stays, residuals[:, kept] * stays
        if not (arcs.any() or terms.any()):
            return result


def _solve_round(
    backend: Backend,
    places: tuple[NDArray[np.intp], ...],
    residuals: NDArray[np.int64],
    excess: NDArray[np.int64],
    margin: int,
    monitor: Monitor,
    verify: bool,
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Add a maximum flow to `residuals` and `excess`. Returns each cell's side, and whether it is open."""
    shape, neighbours = tuple(int(part.max()) + 1 for part in places), len(residuals)
    check_size(backend, shape, neighbours, np.int64, 8 * (1 + verify) * (neighbours + 2))
    engine, terminals = make_engine(backend, shape, neighbours, np.int64), backend.xp.zeros(shape, np.int64)
    # Flat indices, as a device takes several launches to work with coordinates.
    at, arcs = backend.array(np.ravel_multi_index(places, shape)), engine.residuals.reshape(neighbours, -1)
    arcs[:, at], terminals.ravel()[at] = backend.array(residuals), backend.array(excess)
    engine.set_terminals(tuple(slice(0, size) for size in shape), terminals)
    capacities = engine.residuals.copy() if verify else None
    side, (flow,) = engine.solve_for_flows(monitor, 1)
    if flow >= 2**_TOTAL_BITS:
        raise InputError(f"{INFINITE_CUT}.")
    if verify:
        check_certificate(backend.xp, engine, capacities, side, flow)
    residuals[...], excess[...] = to_host(arcs.take(at, axis=1)), to_host(engine.excess.take(at))
    return to_host(side.take(at)), to_host(engine.undecided(side, margin).take(at))


def _read(array: Array, cells: NDArray[np.intp]) -> NDArray[np.float64]:
    # Converted on the host, since a GPU flushes the smallest float32 values to zero.
    values = array.ravel()[cells] if array.flags.c_contiguous else array[np.unravel_index(cells, array.shape)]
    return to_host(values).astype(np.float64)


def _largest_finite(values: NDArray[Any]) -> float:
    return float(np.abs(values).max(initial=0, where=np.isfinite(values)))
