"""Tells noise from detail. Regions that follow noise grow long and ragged, so there shape counts for more."""

import numpy as np

from gpucore.runtime import Array, to_host

_SAMPLED_ROWS, _SAMPLED_COLUMNS = 32, 128
_FAR = 4  # pixels
_KEPT_SHARE = 0.8  # The largest differences are the image's edges, and are left out.
_DETAIL, _GRAIN = 0.65, 0.9  # Few photographs have a ratio above the first; white noise has a ratio of 1.


def graininess(values: Array) -> float:
    """From 0 to 1: whether pixels side by side differ as much as pixels further apart, as noise makes them.

    `values` is (depth, height, width, channels).
    """
    rows = values.reshape(-1, *values.shape[2:])
    width = rows.shape[1] - _FAR
    if width < _FAR:
        return 0.0
    rows = to_host(rows[:: -(-len(rows) // _SAMPLED_ROWS)])
    step = -(-width // _SAMPLED_COLUMNS)
    here, beside, far = (rows[:, start : start + width : step].astype(np.int64) for start in (0, 1, _FAR))
    near_change, far_change = _usual_change(here, beside), _usual_change(here, far)
    ratio = near_change / far_change if far_change else 0.0
    return min(max((ratio - _DETAIL) / (_GRAIN - _DETAIL), 0.0), 1.0)


def _usual_change(first: Array, second: Array) -> int:
    changes = np.sort(np.abs(first - second).sum(axis=-1), axis=None)
    return int(changes[: int(_KEPT_SHARE * len(changes))].sum())
