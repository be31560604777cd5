"""How far to magnify contrast for a faint object, as a radiologist narrows the display's window.

The energy counts colours in 255ths of the image's range. In a CT slice or a fluorescence image, everything
near an object may lie within a few of those.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels import FULL_SCALE

MOST_GAIN = 64  # leaves a few of the features' 16-bit steps to each 255th
_LEAST_GAIN = 4  # An object that needs less is an ordinary one, and the whole range suits it better.
_MOST_NOISE = FULL_SCALE / 40  # once magnified; with more, no colour would fit its own mixture
_BULK_PERCENTILES = (2, 98)  # of the surroundings' values, which must stay in range


def choose_contrast_gain(around: NDArray[Any], own: NDArray[Any], others: NDArray[Any]) -> int:
    """From features: a block (z, y, x, channels) round the object, and lists under its and other strokes."""
    channels = around.shape[-1]
    ends = np.percentile(around.reshape(-1, channels), _BULK_PERCENTILES, 0, method="lower")
    # The median of the other strokes must stay in range; a few of them on something bright need not.
    usual = np.percentile(others, [50], 0, method="lower") if len(others) else others
    span = int(np.ptp(np.concatenate([ends, own, usual]), axis=0).max())
    if span * _LEAST_GAIN > FULL_SCALE or around.shape[2] < 2:
        return 1
    noise = np.median(abs(np.diff(around.astype(np.int32), axis=2)).reshape(-1, channels), axis=0).max()
    gain = int(min(FULL_SCALE / max(span, 1), _MOST_NOISE / max(noise, 1), MOST_GAIN))
    return gain if gain >= _LEAST_GAIN else 1
