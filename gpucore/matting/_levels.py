"""Between an image's own values and the float32 planes that matting works on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.matting._planes import Planes

_OUTLIER_PERCENT = 0.5  # at each end, so that hot pixels do not set the range
_FARTHEST = 4  # ranges from the middle; float32 could not hold the covariance of a window with more
_LEAST_LEVELS = 32  # of an integer image's range, so that rounding is never taken for detail


@dataclass(frozen=True)
class Levels:
    """Maps the usual values near the cut to -0.5 to 0.5, all channels alike."""

    middle: float
    span: float
    limits: tuple[float, float]
    dtype: np.dtype[Any]

    @classmethod
    def of(cls, samples: NDArray[Any], extremes: NDArray[Any]) -> "Levels":
        """`samples` set the range. `extremes` are any values that include the image's least and greatest."""
        values = samples[np.isfinite(samples)].astype(np.float64)
        values = values if values.size else np.zeros(1)
        low, high = np.percentile(values, [_OUTLIER_PERCENT, 100 - _OUTLIER_PERCENT]).tolist()
        least_span = _LEAST_LEVELS if samples.dtype.kind in "iu" else 0
        span = max(high - low or float(np.ptp(values)) or 1, least_span)
        return cls(low / 2 + high / 2, span, _limits(extremes), samples.dtype)

    def to_planes(self, pixels: NDArray[Any]) -> tuple[Planes, Planes]:
        """(H, W, C) as (C, H, W), and which pixels are usable: not NaN, infinite or far out of range."""
        with np.errstate(over="ignore"):
            planes = (np.moveaxis(pixels, -1, 0).astype(np.float64, order="C") - self.middle) / self.span
        is_usable = np.abs(planes).max(axis=0) <= _FARTHEST
        return np.where(is_usable, planes, 0).astype(np.float32), is_usable

    def to_pixels(self, colors: Planes) -> NDArray[Any]:
        """(C, ...) as (..., C), in the image's dtype."""
        values = (np.moveaxis(colors, 0, -1).astype(np.float64) * self.span + self.middle).clip(*self.limits)
        pixels: NDArray[Any] = (values if self.dtype.kind == "f" else np.rint(values)).astype(self.dtype)
        return pixels


def _limits(pixels: NDArray[Any]) -> tuple[float, float]:
    """Floats have no white of their own, so they stay within the values that they have."""
    if pixels.dtype.kind in "iu":
        limits = np.iinfo(pixels.dtype)
        # The greatest 64-bit integers round up to a float that no longer fits.
        return float(limits.min), float(np.nextafter(float(limits.max), 0))
    is_finite = np.isfinite(pixels)
    if not is_finite.any():
        return 0, 0
    first = pixels.flat[is_finite.argmax()]
    return float(pixels.min(where=is_finite, initial=first)), float(
        pixels.max(where=is_finite, initial=first)
    )
