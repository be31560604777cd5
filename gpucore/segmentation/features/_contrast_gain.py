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
TAIL_PERCENT = 2  # of the surroundings' values at each end, which need not stay in range
MOST_SPAN = FULL_SCALE // _LEAST_GAIN


def choose_contrast_gains(spreads: NDArray[Any]) -> NDArray[np.int64]:
    """`spreads` has, for each object and channel, a span of features and twice their median step along x.

    The span covers the bulk of the surroundings, all that is under the object's strokes, and the median under
    the other strokes, a few of which may lie on something bright. Past MOST_SPAN the step is left out.
    """
    span, twice_noise = spreads.max(axis=1).T
    gains = np.minimum(FULL_SCALE / np.maximum(span, 1), _MOST_NOISE / np.maximum(twice_noise / 2, 1))
    return np.where(gains >= _LEAST_GAIN, np.minimum(gains, MOST_GAIN), 1).astype(np.int64)
