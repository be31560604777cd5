"""Numbers a file's vertex ids from 0, without gaps."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_TABLE_SLOTS_AN_ID = 4  # Up to here, a table from 0 to the highest id is the fastest way.


def close_gaps(ids: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """The distinct `ids` in rising order, and the index of each id among them."""
    if len(ids) and ids.min() >= 0 and (highest := ids.max()) < _TABLE_SLOTS_AN_ID * len(ids):
        used = np.zeros(highest + 1, bool)
        used[ids] = True
        return np.flatnonzero(used), (np.cumsum(used, dtype=np.int32) - 1)[ids]
    import pyarrow as pa

    encoded = pa.array(ids, pa.int64()).dictionary_encode()  # Hashing first leaves far fewer to sort.
    distinct, ranks = np.unique(encoded.dictionary, return_inverse=True)
    return distinct, ranks.astype(np.int32)[np.asarray(encoded.indices)]
