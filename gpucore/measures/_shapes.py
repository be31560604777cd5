"""Bounds, principal axes, and perimeters or surfaces of objects, in the unit of their spacing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.measures._label_images import checked_steps, find_runs, host_labels
from gpucore.runtime import choose_backend


@dataclass(frozen=True, eq=False)
class RegionShapes:
    """A row for each object, in the order of their labels. Axes are in array order: y, x or z, y, x.

    Attributes
    ----------
    numbers : (objects,) int64
        The labels.
    starts, stops : (objects, axes) int64
        The first index of each along each axis, and the one past its last, as in a slice.
    perimeters : (objects,) float64
        The length of each outline or, in a volume, the area of each surface. Those of holes count too.
    axis_lengths : (objects, axes) float64
        Of the ellipse or ellipsoid that has the same second moments, from the longest.
    axis_directions : (objects, axes, axes) float64
        A unit vector for each of those axes. Its sign means nothing.
    """

    numbers: NDArray[np.int64]
    starts: NDArray[np.int64]
    stops: NDArray[np.int64]
    perimeters: NDArray[np.float64]
    axis_lengths: NDArray[np.float64]
    axis_directions: NDArray[np.float64]


def measure_shapes(labels: object, *, spacing: Sequence[float] | None = None) -> RegionShapes:
    """Measure the bounds, the axes and the perimeter or surface of each object. It runs on the CPU.

    Perimeters come from Crofton's formula, which counts how often lines in 4 directions (13 in a volume)
    leave an object (Lehmann and Legland, "Efficient N-dimensional surface estimation using Crofton formula
    and run-length encoding", Insight Journal, 2012). The time follows the pixels, and not the objects.

    Parameters
    ----------
    labels : (H, W) or (D, H, W) whole numbers, or a mask. 0 is the background.
    spacing : a pixel's size along each axis of `labels`. By default, 1.

    Examples
    --------
    >>> shapes = measure_shapes([[0, 7, 7], [0, 0, 0]], spacing=(1, 0.5))
    >>> shapes.starts.tolist(), shapes.stops.tolist(), shapes.axis_lengths.tolist()
    ([[0, 1]], [[1, 3]], [[1.0, 0.0]])
    """
    image = host_labels(labels, "labels")
    steps = checked_steps(spacing, image.ndim)
    begins, lengths, [values] = find_runs(choose_backend("cpu"), image)
    numbers, owners = np.unique(values, return_inverse=True)
    firsts = np.array(np.unravel_index(begins, image.shape))
    lasts = np.vstack([firsts[:-1], firsts[-1] + lengths - 1])
    starts = np.full((image.ndim, len(numbers)), image.size)
    stops = np.zeros_like(starts)
    for axis in range(image.ndim):
        np.minimum.at(starts[axis], owners, firsts[axis])
        np.maximum.at(stops[axis], owners, lasts[axis] + 1)
    occupied = tuple(map(slice, starts.min(axis=1, initial=image.size), stops.max(axis=1, initial=0)))

    covariances = _covariances((firsts + lasts) / 2, lengths, owners) * np.outer(steps, steps)
    variances, directions = np.linalg.eigh(covariances)
    # A solid ellipsoid's variance along a semi-axis of length a is a² / (dimensions + 2).
    axis_lengths = 2 * np.sqrt((image.ndim + 2) * variances[:, ::-1].clip(0))
    perimeters = _perimeters(image[occupied], numbers, steps)
    return RegionShapes(
        numbers, starts.T, stops.T, perimeters, axis_lengths, directions.swapaxes(1, 2)[:, ::-1]
    )


def _covariances(middles: NDArray[Any], lengths: NDArray[Any], owners: NDArray[Any]) -> NDArray[np.float64]:
    """(objects, axes, axes), of the pixels' indices, from runs along the last axis."""
    areas = np.bincount(owners, lengths)
    offsets = [middle - (np.bincount(owners, middle * lengths) / areas)[owners] for middle in middles]
    covariances = np.empty((len(areas), len(middles), len(middles)))
    for one, other in combinations_with_replacement(range(len(middles)), 2):
        sums = np.bincount(owners, offsets[one] * offsets[other] * lengths)
        covariances[:, one, other] = covariances[:, other, one] = sums / areas
    within_runs = lengths * (lengths**2.0 - 1) / 12
    covariances[:, -1, -1] += np.bincount(owners, within_runs) / areas
    return covariances


def _perimeters(
    image: NDArray[Any], numbers: NDArray[np.int64], steps: NDArray[np.float64]
) -> NDArray[np.float64]:
    offsets = np.array([*product((-1, 0, 1), repeat=image.ndim)])[: 3**image.ndim // 2]  # no opposites
    distances = np.linalg.norm(offsets * steps, axis=1)
    shares = _shares_of_directions(offsets * steps / distances[:, None])
    padded, widths = np.pad(image, 1), np.zeros(len(numbers))
    for offset, distance, share in zip(offsets, distances, shares, strict=True):
        leaving = image[image != padded[tuple(map(slice, 1 + offset, 1 + offset + image.shape))]]
        owners = np.searchsorted(numbers, leaving[leaving != 0].astype(np.int64))
        line_spacing = steps.prod() / distance  # In a volume it is an area.
        widths += share * line_spacing * np.bincount(owners, minlength=len(numbers))
    return widths * (math.pi if image.ndim == 2 else 4)


def _shares_of_directions(directions: NDArray[np.float64]) -> NDArray[np.float64]:
    """The part of all directions that is nearest to each of these, or to its opposite.

    Where pixels are not square the directions crowd together, and equal shares would count some twice.
    """
    from scipy.spatial import SphericalVoronoi

    areas = SphericalVoronoi(np.vstack([directions, -directions]), threshold=1e-12).calculate_areas()
    return np.asarray(2 * areas[: len(directions)] / areas.sum())
