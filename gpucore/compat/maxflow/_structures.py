"""Neighbourhoods, given as arrays whose centre stands for the cell."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.runtime import InputError

Offset = tuple[int, ...]

_KEPT_CELLS = 1024  # Small grids come in thousands of one shape, so their edges are kept.


def vonNeumann_structure(ndim: int = 2, directed: bool = False) -> NDArray[np.float64]:  # noqa: N802
    """The neighbours along the axes. `directed` keeps the later half, for `symmetric=True`.

    Examples
    --------
    >>> vonNeumann_structure(directed=True).tolist()
    [[0.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, 1.0, 0.0]]
    """
    structure = (abs(np.indices((3,) * ndim) - 1).sum(axis=0) == 1).astype(np.float64)
    return _later_half(structure) if directed else structure


def moore_structure(ndim: int = 2, directed: bool = False) -> NDArray[np.float64]:
    """All neighbours, diagonal ones too. `directed` keeps the later half, for `symmetric=True`."""
    structure = np.ones((3,) * ndim)
    return _later_half(structure) if directed else structure


def offsets_of(structure: NDArray[Any], ndim: int) -> dict[Offset, Any]:
    """The nonzero entries off the centre. A structure of fewer axes covers the grid's last ones."""
    if structure.ndim > ndim or any(size % 2 == 0 for size in structure.shape):
        raise InputError(
            f"structure has shape {structure.shape}. It needs at most {ndim} axes, of odd sizes."
        )
    structure = structure.reshape((1,) * (ndim - structure.ndim) + structure.shape)
    centre = np.array(structure.shape) // 2
    return {
        tuple((index - centre).tolist()): structure[tuple(index)].item()
        for index in np.argwhere(structure)
        if (index != centre).any()
    }


def grid_edges(
    shape: tuple[int, ...], factors: tuple[tuple[Offset, Any], ...], wraps: tuple[bool, ...]
) -> list[NDArray[Any]]:
    """Each edge's tail and head as flat indices, and its offset's factor. Do not change them."""
    return (_kept_edges if math.prod(shape) <= _KEPT_CELLS else _edges)(shape, factors, wraps)


def _edges(
    shape: tuple[int, ...], factors: tuple[tuple[Offset, Any], ...], wraps: tuple[bool, ...]
) -> list[NDArray[Any]]:
    cells, parts = np.arange(math.prod(shape)).reshape(shape), [(np.empty(0, np.int64),) * 3]
    for offset, factor in factors:
        near = tails_of(tuple(0 if wrap else step for step, wrap in zip(offset, wraps, strict=True)))
        tails, heads = cells[near].ravel(), np.roll(cells, opposite(offset), range(cells.ndim))[near].ravel()
        parts.append((tails, heads, np.full(len(tails), factor)))
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


_kept_edges = functools.lru_cache(16)(_edges)


def opposite(offset: Offset) -> Offset:
    return tuple(-step for step in offset)


def tails_of(offset: Offset) -> tuple[slice, ...]:
    """The cells that have a neighbour at `offset`. Those neighbours are the tails of its opposite."""
    return tuple(slice(None, -step) if step > 0 else slice(-step, None) for step in offset)


def _later_half(structure: NDArray[np.float64]) -> NDArray[np.float64]:
    structure.flat[: structure.size // 2 + 1] = 0
    return structure
