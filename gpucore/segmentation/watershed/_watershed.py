"""After Cousty, Bertrand, Najman and Couprie, "Watershed Cuts" (IEEE TPAMI, 2009)."""

from collections.abc import Sequence

import numpy as np

from gpucore.forest import SeededForest
from gpucore.runtime import Array, Backend, Monitor
from gpucore.segmentation.watershed._pixel_edges import pixel_edges

_BASE = 2**15 - 1  # The forest's seeds are int16, and 0 is none.


class Watershed:
    """Labels one image from any strokes. `features` is that of a `FeatureImage`.

    Each pixel follows the stroke that it reaches by the path whose largest step in colour is smallest. The
    length of the path and of the outline count for nothing, which is why thin shapes survive. The first
    call finds the image's own spanning tree, and later ones work on that alone.
    """

    def __init__(self, backend: Backend, features: Array, spacing: Sequence[float] = (1, 1, 1)) -> None:
        self._backend, self._features, self._spacing = backend, features, spacing
        self._forest: SeededForest | None = None

    def label(self, strokes: Array, monitor: Monitor) -> Array:
        """`strokes` is int32: 0 for none, -1 for background, k for object k. Labels are 0 or k, int32."""
        xp, seeds = self._backend.xp, strokes.ravel()
        if int(seeds.max()) <= _BASE:
            claims = self._claim(seeds, monitor)
        else:
            # Which stroke reaches a pixel does not depend on its number, so that can go a digit at a time.
            numbers = xp.maximum(seeds, 0)
            high, low = (
                self._claim((digit + 1) * (seeds != 0), monitor) - 1
                for digit in (numbers // _BASE, numbers % _BASE)
            )
            claims = high * _BASE + low
        return xp.maximum(claims, 0, out=claims).reshape(strokes.shape)

    def _claim(self, seeds: Array, monitor: Monitor) -> Array:
        if self._forest is None:
            edges = pixel_edges(self._features, self._spacing, self._backend)
            self._forest = SeededForest(edges, self._backend, monitor)
        return self._forest.claim(seeds.astype(np.int16), monitor).astype(np.int32)
