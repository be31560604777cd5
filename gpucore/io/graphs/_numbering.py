"""Numbers a file's vertex ids from 0, without gaps."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_TABLE_SLOTS_AN_ID = 4  # Up to here, a table over the ids' whole range is the fastest way.
MOST_IDS_WITHOUT_NUMBA = 2_000_000  # Beyond this, it saves more time than it takes to load.
FIRST_HASH_BITS = 18


def close_gaps(ids: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """The distinct `ids` in rising order, and the place of each id among them."""
    if len(ids) and int(ids.max()) - (lowest := int(ids.min())) < _TABLE_SLOTS_AN_ID * len(ids):
        offsets = ids - lowest
        used = np.zeros(offsets.max() + 1, bool)
        used[offsets] = True
        return np.flatnonzero(used) + lowest, (np.cumsum(used, dtype=np.int32) - 1)[offsets]
    if len(ids) > MOST_IDS_WITHOUT_NUMBA:
        from gpucore.io.graphs import _cpu

        unsorted, places = _hash_until_it_fits(_cpu.number_ids, ids.astype(np.int64, copy=False), len(ids))
        distinct, ranks = np.unique(unsorted, return_inverse=True)
        return distinct, ranks.astype(np.int32)[places]
    distinct, ranks = np.unique(ids, return_inverse=True)
    return distinct.astype(np.int64), ranks.astype(np.int32)


def number_names(packed: bytes) -> tuple[NDArray[np.object_], NDArray[np.int32]]:
    """The distinct names as they first appear, and the place of each name among them. See `pack_names`."""
    count = packed.count(0)
    if count > MOST_IDS_WITHOUT_NUMBA:
        from gpucore.io.graphs import _cpu

        distinct, places = _hash_until_it_fits(_cpu.number_names, np.frombuffer(packed, np.uint8), count)
        return np.array(_unpack_names(distinct.tobytes()), object), places
    place_of: dict[str, int] = {}
    places = np.array([place_of.setdefault(name, len(place_of)) for name in _unpack_names(packed)], np.int32)
    return np.array([*place_of], object), places


def pack_names(names: Iterable[str]) -> NDArray[np.uint8]:
    """As UTF-8, each followed by a zero: a tenth of the memory of as many strings."""
    return np.frombuffer("\0".join([*names, ""]).encode(), np.uint8)


def _unpack_names(packed: bytes) -> list[str]:
    return packed.decode().split("\0")[:-1]


def _hash_until_it_fits(
    number: Callable[..., NDArray[Any]], ids: NDArray[Any], count: int
) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """A table for `count` distinct ids would do at once, but a small one stays in the cache."""
    places, bits = np.empty(count, np.int32), FIRST_HASH_BITS
    while len(distinct := number(ids, bits, places)) == 0:
        bits += 2
    return distinct, places
