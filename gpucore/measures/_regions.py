"""Sizes, centroids and mean intensities of objects and superpixels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gpucore.measures._label_images import checked_labels, checked_steps
from gpucore.runtime import Array, Backend, BackendName, InputError, use_backend

_PIXELS_AT_ONCE = 2**22  # bounds the working memory, which is some 50 bytes for each


@dataclass(frozen=True, eq=False)
class RegionStatistics:
    """A row for each label that an image holds, in rising order.

    Attributes
    ----------
    numbers : (regions,) int64
        The labels.
    counts : (regions,) int64
        How many pixels each has.
    sizes : (regions,) float64
        Areas or volumes, in the unit of the spacing.
    centroids : (regions, axes) float64
        From the middle of the first pixel, in the unit of the spacing, in array order: y, x or z, y, x.
    means : (regions, channels) float64
        In the image's own values. NaN and infinite pixels are left out; a region of those alone gets NaN.
    backend : "cuda" or "cpu"
    """

    numbers: Array
    counts: Array
    sizes: Array
    centroids: Array
    means: Array
    backend: Literal["cuda", "cpu"]


def measure_objects(
    labels: object,
    image: object = None,
    *,
    spacing: Sequence[float] | None = None,
    include_zero: bool = False,
    backend: BackendName = "auto",
) -> RegionStatistics:
    """Measure each object of a label image or volume: its size, its centroid and its mean in each channel.

    Parameters
    ----------
    labels : (H, W) or (D, H, W) whole numbers, or a mask
    image : an array of that shape, with or without a last axis of channels, or None for no means
    spacing : a pixel's size along each axis of `labels`. By default, 1.
    include_zero : whether label 0 is a region, as in superpixels, and not the background

    Examples
    --------
    >>> found = measure_objects([[0, 7, 7]], [[1, 10, 20]], spacing=(2, 0.25), backend="cpu")
    >>> found.numbers.tolist(), found.sizes.tolist(), found.centroids.tolist(), found.means.tolist()
    ([7], [1.0], [[0.0, 0.375]], [[15.0]])
    """
    with use_backend(backend, labels, image) as chosen:
        regions = checked_labels(labels, chosen, "labels")
        pixels = checked_pixels(image, regions.shape, chosen)
        steps = checked_steps(spacing, regions.ndim).tolist()
        return measure_regions(regions, pixels, chosen, steps, include_zero=include_zero)


def measure_regions(
    labels: Array,
    pixels: Array,
    backend: Backend,
    steps: Sequence[float] = (1,),
    *,
    include_zero: bool = True,
) -> RegionStatistics:
    """`pixels` has the shape of `labels`, and then channels."""
    xp, channels = backend.xp, pixels.shape[-1]
    most = int(labels.max())
    # Sums are kept by label, unless the labels are too sparse for that.
    numbers = xp.arange(most + 1) if most <= labels.size else xp.unique(labels).astype(np.int64)
    counts = xp.zeros(len(numbers), np.int64)
    sums, left_out = xp.zeros((labels.ndim + channels, len(numbers))), xp.zeros((channels, len(numbers)))
    for slab in slabs(labels):
        part = labels[slab]
        places = xp.nonzero(xp.ones(part.shape, bool) if include_zero else part)
        if len(places[0]) == 0:
            continue
        owners = part[places].astype(np.int64)
        owners = owners if most <= labels.size else xp.searchsorted(numbers, owners)
        counts += xp.bincount(owners, minlength=len(numbers))
        values = pixels[slab][places].astype(np.float64).T
        if pixels.dtype.kind == "f":
            is_finite = xp.isfinite(values)
            values = xp.where(is_finite, values, 0)
            _add_by_owner(left_out, owners, ~is_finite, backend)
        _add_by_owner(sums, owners, [places[0] + slab.start, *places[1:], *values], backend)

    present = xp.flatnonzero(counts)
    counts, sums = counts[present], sums[:, present]
    centroids = (sums[: labels.ndim] / counts).T * xp.asarray(steps, np.float64)
    with np.errstate(invalid="ignore"):
        means = (sums[labels.ndim :] / (counts - left_out[:, present])).T
    columns = numbers[present], counts, counts * float(math.prod(steps)), centroids, means
    numbers, counts, sizes, centroids, means = map(backend.deliver, map(xp.ascontiguousarray, columns))
    return RegionStatistics(numbers, counts, sizes, centroids, means, backend.name)


def slabs(labels: Array) -> list[slice]:
    rows = max(1, _PIXELS_AT_ONCE * len(labels) // labels.size)
    return [slice(first, first + rows) for first in range(0, len(labels), rows)]


def _add_by_owner(totals: Array, owners: Array, quantities: Sequence[Array], backend: Backend) -> None:
    for total, quantity in zip(totals, quantities, strict=True):
        total += backend.xp.bincount(owners, quantity.astype(np.float64, copy=False), len(total))


def checked_pixels(image: object, shape: tuple[int, ...], backend: Backend) -> Array:
    pixels = backend.xp.zeros((*shape, 0)) if image is None else backend.array(image)
    if shape not in (pixels.shape, pixels.shape[:-1]) or pixels.dtype.kind not in "buif":
        raise InputError(
            f"image is {pixels.dtype} of shape {pixels.shape}. It must be numbers in the labels' shape, "
            f"{shape}, with any channels last."
        )
    return pixels[..., None] if pixels.shape == shape else pixels
