"""Overlap and surface distances of masks: Dice, IoU, and the Hausdorff distance with its milder forms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpucore.measures._label_images import checked_steps, find_runs, host_labels, require_same_shape
from gpucore.runtime import InputError, choose_backend, to_host

Score = TypeVar("Score", float, NDArray[np.float64])


@dataclass(frozen=True, eq=False)
class MaskScores(Generic[Score]):
    """Numbers from `score_masks`, and arrays with a value for each pair from `score_pairs`.

    A mask's surface is its pixels that have a side on another label or on the image's edge. Each has a
    distance to the nearest of the other surface, between their centres, in the unit of the spacing. If one
    mask is empty the distances are infinite. If both are, they are 0, and the overlaps are 1.

    Attributes
    ----------
    dice, iou
        Twice the intersection over the sum of the sizes, and the intersection over the union.
    hausdorff
        The greatest distance.
    hausdorff_95
        The 95th percentile of each surface's distances, whichever is greater.
    mean_surface_distance
        The mean of both surfaces' distances together, which is the average symmetric surface distance.
    """

    dice: Score
    iou: Score
    hausdorff: Score
    hausdorff_95: Score
    mean_surface_distance: Score


def score_masks(mask: object, truth: object, *, spacing: Sequence[float] | None = None) -> MaskScores[float]:
    """Score all that is not 0 in `mask`, as one object, against the same of `truth`. It runs on the CPU.

    Parameters
    ----------
    mask, truth : masks or label images of one shape, (H, W) or (D, H, W)
    spacing : a pixel's size along each axis. By default, 1.

    Examples
    --------
    >>> scores = score_masks([[1, 1, 1, 0, 0]], [[0, 0, 1, 0, 0]], spacing=(1, 0.5))
    >>> scores.dice, scores.hausdorff
    (0.5, 1.0)
    """
    masks = host_labels(mask, "mask") != 0, host_labels(truth, "truth") != 0
    scores = score_pairs(*masks, [(1, 1)], spacing=spacing)
    return MaskScores(**{name: float(values[0]) for name, values in vars(scores).items()})


def score_pairs(
    labels: object, truth: object, pairs: ArrayLike, *, spacing: Sequence[float] | None = None
) -> MaskScores[NDArray[np.float64]]:
    """Score objects against their true ones, pair by pair, as `score_masks` would. It runs on the CPU.

    Parameters
    ----------
    labels, truth : label images of one shape, (H, W) or (D, H, W)
    pairs : (pairs, 2), a label and its true one, as in `ObjectScores.pairs`. No object is in two pairs.
    spacing : a pixel's size along each axis. By default, 1.

    Examples
    --------
    >>> score_pairs([[1, 1, 1, 2]], [[1, 2, 2, 2]], [(1, 1), (2, 2), (3, 3)]).hausdorff.tolist()
    [2.0, 2.0, 0.0]
    """
    images = host_labels(labels, "labels"), host_labels(truth, "truth")
    require_same_shape(*images, "labels", "truth")
    steps, numbers = checked_steps(spacing, images[0].ndim), _checked_pairs(pairs).T
    shared, sizes = _count_pixels(images, numbers)
    surfaces = [_surface(image, own, steps) for image, own in zip(images, numbers, strict=True)]
    total, is_whole = sizes.sum(axis=0), sizes.min(axis=0) > 0
    distances = np.tile(np.where(total, np.inf, 0), (3, 1))
    if is_whole.any():
        ours, theirs = (surface[is_whole[surface[:, 0].astype(np.intp)]] for surface in surfaces)
        diameter = float(np.linalg.norm(steps * images[0].shape))
        both = np.array([_directed(ours, theirs, diameter), _directed(theirs, ours, diameter)])
        greatest, percentiles, sums, counts = both.swapaxes(0, 1)
        means = sums.sum(axis=0) / counts.sum(axis=0)
        distances[:, is_whole] = greatest.max(axis=0), percentiles.max(axis=0), means
    dice = np.divide(2 * shared, total, out=np.ones(len(total)), where=total > 0)
    iou = np.divide(shared, total - shared, out=np.ones(len(total)), where=total > 0)
    return MaskScores(dice, iou, *distances)


def _checked_pairs(pairs: ArrayLike) -> NDArray[np.int64]:
    table = to_host(pairs)
    if table.size == 0:
        return np.empty((0, 2), np.int64)
    if table.shape[1:] != (2,) or table.dtype.kind not in "ui" or table.min() < 1:
        raise InputError("pairs must be rows of two labels from 1: an object's, and its true one's.")
    if any(len(np.unique(column)) < len(table) for column in table.T):
        raise InputError("pairs has an object in two pairs. Score those in separate calls.")
    return table.astype(np.int64)


def _pair_of(values: NDArray[Any], numbers: NDArray[np.int64]) -> NDArray[np.intp]:
    """The place of each value in `numbers`, or else the one past the last."""
    known = np.append(numbers, np.iinfo(np.int64).max)
    order = np.argsort(known, kind="stable")
    places = order[np.searchsorted(known[order], values.astype(np.int64))]
    return np.where(known[places] == values, places, len(numbers))


def _count_pixels(
    images: tuple[NDArray[Any], NDArray[Any]], numbers: NDArray[np.int64]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """How many each pair shares, and (2, pairs) how many its objects have."""
    cpu, count, sizes = choose_backend("cpu"), numbers.shape[1], []
    for image, own in zip(images, numbers, strict=True):
        _, lengths, [values] = find_runs(cpu, image)
        sizes.append(np.bincount(_pair_of(values, own), lengths, count + 1)[:count])
    _, lengths, both = find_runs(cpu, *images)
    ours, theirs = map(_pair_of, both, numbers)
    return np.bincount(ours, lengths * (ours == theirs), count + 1)[:count], np.array(sizes)


def _surface(
    image: NDArray[Any], numbers: NDArray[np.int64], steps: NDArray[np.float64]
) -> NDArray[np.float64]:
    """A row for each surface pixel of the objects in `numbers`: its pair, and then its position."""
    is_outer = np.zeros(image.shape, bool)
    for axis in range(image.ndim):
        values, outer = np.moveaxis(image, axis, 0), np.moveaxis(is_outer, axis, 0)
        differs = values[1:] != values[:-1]
        outer[1:] |= differs
        outer[:-1] |= differs
        outer[[0, -1]] = True
    places = np.flatnonzero(is_outer & (image != 0))
    owners = _pair_of(image.ravel()[places], numbers)
    positions = np.column_stack(np.unravel_index(places, image.shape)) * steps
    return np.column_stack([owners, positions])[owners < len(numbers)]


def _directed(
    sources: NDArray[np.float64], targets: NDArray[np.float64], diameter: float
) -> NDArray[np.float64]:
    """(4, pairs): the greatest distance from a source, the 95th percentile, the sum, and the count."""
    from scipy.spatial import KDTree

    # One tree serves all pairs, as its first coordinate sets them further apart than any two pixels.
    apart = np.append(2 * diameter, np.ones(sources.shape[1] - 1))
    distances = KDTree(targets * apart, balanced_tree=False).query(sources * apart)[0]
    order = np.lexsort((distances, sources[:, 0]))
    distances = distances[order]
    _, firsts, counts = np.unique(sources[order, 0], return_index=True, return_counts=True)
    percentiles = np.interp(firsts + 0.95 * (counts - 1), np.arange(len(distances)), distances)
    return np.array([distances[firsts + counts - 1], percentiles, np.add.reduceat(distances, firsts), counts])
