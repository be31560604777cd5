"""The spread, the extremes and the total of an image's values in each object."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gpucore.measures._label_images import host_labels
from gpucore.measures._regions import checked_pixels, measure_regions, slabs
from gpucore.runtime import choose_backend, to_host


@dataclass(frozen=True, eq=False)
class RegionIntensities:
    """A row for each object, in the order of their labels, and a column for each channel.

    NaN and infinite pixels are left out. An object of those alone gets NaN, and a total of 0.

    Attributes
    ----------
    numbers : (objects,) int64
        The labels.
    means, deviations, minima, maxima, totals : (objects, channels) float64
        `deviations` are standard deviations that divide by the number of pixels, as NumPy's do.
    """

    numbers: NDArray[np.int64]
    means: NDArray[np.float64]
    deviations: NDArray[np.float64]
    minima: NDArray[np.float64]
    maxima: NDArray[np.float64]
    totals: NDArray[np.float64]


def measure_intensities(labels: object, image: object) -> RegionIntensities:
    """Measure the values of `image` in each object, channel by channel. It runs on the CPU.

    Parameters
    ----------
    labels : (H, W) or (D, H, W) whole numbers, or a mask. 0 is the background.
    image : an array of that shape, with or without a last axis of channels

    Examples
    --------
    >>> found = measure_intensities([[0, 7, 7]], [[1, 10, 20]])
    >>> found.deviations.tolist(), found.minima.tolist(), found.maxima.tolist(), found.totals.tolist()
    ([[5.0]], [[10.0]], [[20.0]], [[30.0]])
    """
    cpu, regions = choose_backend("cpu"), host_labels(labels, "labels")
    pixels = checked_pixels(to_host(image), regions.shape, cpu)
    # The means come first, since a difference of squares would lose a small spread of large values.
    first_pass = measure_regions(regions, pixels, cpu, include_zero=False)
    numbers, means = first_pass.numbers, first_pass.means.T
    counts, squares, totals = np.zeros((3, *means.shape))
    minima, maxima = np.full(means.shape, np.inf), np.full(means.shape, -np.inf)
    for slab in slabs(regions):
        inside = regions[slab] != 0
        all_owners = np.searchsorted(numbers, regions[slab][inside].astype(np.int64))
        for channel, mean in enumerate(means):
            owners, values = all_owners, pixels[slab][..., channel][inside].astype(np.float64)
            if not (is_finite := np.isfinite(values)).all():
                owners, values = owners[is_finite], values[is_finite]
            counts[channel] += np.bincount(owners, minlength=len(numbers))
            totals[channel] += np.bincount(owners, values, len(numbers))
            squares[channel] += np.bincount(owners, (values - mean[owners]) ** 2, len(numbers))
            np.minimum.at(minima[channel], owners, values)
            np.maximum.at(maxima[channel], owners, values)
    is_empty = counts == 0
    minima[is_empty] = maxima[is_empty] = counts[is_empty] = np.nan
    return RegionIntensities(numbers, means.T, np.sqrt(squares / counts).T, minima.T, maxima.T, totals.T)
