"""Splits a mask of touching objects into instances. It runs on the host, whatever the backend.

A watershed of the distance transform parts each piece at all its necks. Basins whose neck is shallow are then
joined again, from the widest neck down, as in ToMATo (Chazal, Guibas, Oudot and Skraba, 2013).
"""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels import ChannelAxis, channels_last, checked_spacing
from gpucore.prior_kinds import PriorKind, as_prior, as_softmax
from gpucore.runtime import Array, InputError, as_array, to_host

_NECK = 0.9  # of the smaller part's depth. More parts objects that overlap further, and also lobed ones.
_LEAST_DIP = 0.2  # pixels, from that depth to the neck: less comes from the pixel grid alone
_BUD = 0.35  # of the larger part's depth. A shallower part is a bump on it.
_SEAM = 0.14  # of the contrast to the background: a line that dips this far runs between two objects
_SEAM_WEIGHT = 0.8  # of the distance from seams, beside that from the outline
_SEAM_BLUR, _SEAM_WIDTH = 0.1, 0.2  # of a piece's depth, which keeps its texture from passing for seams
_SPECK_SHARE, _SPECK_DEPTH = 0.05, 3  # A speck has less than this share of the usual area, and is this thin.


class _Parts(NamedTuple):
    labels: NDArray[np.integer]  # from 1, with no gaps
    depths: NDArray[np.floating]  # of each: the radius of the largest ball that it holds


def split_objects(
    prior: Array,
    image: Array | None = None,
    *,
    prior_kind: PriorKind | None = None,
    spacing: Sequence[float] | None = None,
    channel_axis: ChannelAxis = "auto",
    min_size: int | None = None,
) -> NDArray[np.uint32]:
    """Number the objects of a mask, parting those that touch. `segment(image, prior=...)` then refines them.

    It suits rounded objects, such as nuclei, cells, grains and coins. Their sizes may differ. Objects part at
    a neck in their outline, and along a line where the probabilities or the image dip towards the background.
    Holes within an object are filled.

    Parameters
    ----------
    prior : (rows, columns) or (slices, rows, columns) array
        A mask, probabilities, or labels, each of which is split by itself. With `image`, it may have any
        size, and a first axis of classes.
    image
        What the prior is of. The labels have its shape, without its channels.
    prior_kind, spacing, channel_axis
        As for `segment`.
    min_size
        Objects of fewer pixels are dropped. By default, thin specks of under a twentieth of the usual area.

    Examples
    --------
    >>> y, x = np.indices((30, 50))
    >>> pair = (np.hypot(y - 15, x - 16) < 10) | (np.hypot(y - 15, x - 33) < 10)
    >>> split_objects(pair)[15, [2, 16, 33]].tolist()
    [0, 1, 2]
    """
    from scipy import ndimage
    from skimage.measure import label

    if min_size is not None and not (isinstance(min_size, Integral) and min_size >= 0):
        raise InputError(f"min_size is {min_size!r}. Give a number of pixels, or None.")
    pixels = None if image is None else to_host(channels_last(image, channel_axis, spacing))
    classes, chances = _classes(prior, prior_kind, None if pixels is None else pixels.shape[:-1])
    steps = np.array(checked_spacing(spacing, classes.ndim)[-classes.ndim :])
    steps /= steps.min()
    guides = [one for one in (chances, _contrast(pixels, classes > 0)) if one is not None]
    pieces, labels, depths = label(classes, connectivity=1), np.zeros(classes.shape, np.uint32), [0.0]
    for number, bounds in enumerate(ndimage.find_objects(pieces), 1):
        area = tuple(slice(max(span.start - 1, 0), span.stop + 1) for span in bounds)
        parts = _split_piece(pieces[area] == number, [guide[area] for guide in guides], steps)
        is_own = (parts.labels > 0) & np.isin(pieces[area], (0, number))
        labels[area][is_own] = parts.labels[is_own] + (len(depths) - 1)
        depths += parts.depths.tolist()
    return _without_specks(labels, np.array(depths), min_size)


def _classes(prior: Array, kind: PriorKind | None, shape: tuple[int, ...] | None) -> tuple[Array, Array]:
    """Each pixel's class, with 0 for the background, and the probability of being an object, if known."""
    given = to_host(as_array(prior, "prior"))
    axes = len(shape) if shape else min(max(given.ndim, 2), 3)
    while given.ndim > axes and 1 in (given.shape[0], given.shape[-1]):
        given = given[0] if given.shape[0] == 1 else given[..., 0]
    if (
        given.ndim - axes not in ((0, 1) if shape else (0,))
        or not given.size
        or given.dtype.kind not in "biuf"
    ):
        raise InputError(
            f"prior is {given.dtype} of shape {given.shape}. It must be a mask, a probability map or a label "
            f"image with {axes if shape else 'two or three'} axes."
        )
    if given.ndim > axes:
        scores = np.stack([_resized(one, shape) for one in as_softmax(given, "prior", np, kind)])
        return scores.argmax(axis=0), 1 - scores[0]
    values = as_prior(given, "prior", np, kind)
    if values.dtype.kind == "f" and values.max() <= 1:
        chances = _resized(values, shape)
        return chances > 0.5, chances
    if values.dtype == bool and shape not in (None, values.shape):
        return _resized(values.astype(np.float32), shape) > 0.5, None
    return _resized(values.astype(np.uint32), shape), None


def _resized(values: Array, shape: tuple[int, ...] | None) -> Array:
    from scipy import ndimage

    if shape in (None, values.shape):
        return values
    order, factors = int(values.dtype.kind == "f"), np.divide(shape or (), values.shape)
    return ndimage.zoom(values, factors, order=order, mode="nearest", grid_mode=True)


def _contrast(pixels: Array, mask: Array) -> Array:
    """How far each colour lies from the background's, towards the objects'. None if that is not known."""
    if pixels is None or mask.all() or not mask.any():
        return None
    colors = np.nan_to_num(pixels.astype(np.float32), copy=False, posinf=0, neginf=0)
    colors -= np.median(colors[~mask], axis=0)
    towards = np.median(colors[mask], axis=0)
    return (colors * (towards / np.abs(towards).max())).sum(-1) if towards.any() else None


def _split_piece(piece: Array, guides: list[Array], steps: Array) -> _Parts:
    """A hole may be noise within one object, or the gap between several. The rounder parts are believed."""
    from scipy import ndimage

    if np.count_nonzero(piece) < 2**piece.ndim:
        return _Parts(piece.astype(np.int32), np.ones(1))
    filled = ndimage.binary_fill_holes(piece)
    parts = _split(filled, guides, steps)
    if (filled != piece).any():
        with_gaps = _split(piece, guides, steps)
        if (with_gaps.depths**piece.ndim).sum() > (parts.depths**piece.ndim).sum():
            return with_gaps
    return parts


def _split(piece: Array, guides: list[Array], steps: Array) -> _Parts:
    from scipy import ndimage
    from skimage.segmentation import watershed

    depth = heights = _depth(piece, steps)
    seams = [_seams(guide, float(depth.max()), steps) for guide in guides]
    if seams and (inner := ndimage.binary_fill_holes(piece & ~np.any(seams, axis=0))).any():
        heights = _SEAM_WEIGHT * _depth(inner & piece, steps) + (1 - _SEAM_WEIGHT) * depth
    heights = ndimage.gaussian_filter(heights, 1 / steps)
    basins = watershed(np.where(piece, -heights, 1), mask=piece, connectivity=piece.ndim)
    if not basins.any():  # It is all one plateau.
        basins = piece.astype(np.int32)
    labels = np.unique(_joined(basins, heights), return_inverse=True)[1][basins]
    return _Parts(labels, _greatest(depth, labels)[1:])


def _depth(mask: Array, steps: Array) -> Array:
    """The image's side is no outline, since objects go on beyond it."""
    from scipy import ndimage

    return np.ones(mask.shape) if mask.all() else ndimage.distance_transform_edt(mask, steps)


def _seams(guide: Array, depth: float, steps: Array) -> Array:
    """Narrow valleys, by the black top-hat transform."""
    from scipy import ndimage

    smooth = ndimage.gaussian_filter(guide, np.clip(_SEAM_BLUR * depth, 0.7, 3) / steps)
    radii = np.rint(np.clip(_SEAM_WIDTH * depth, 2, 5) / steps).astype(int)
    closed = ndimage.grey_closing(smooth, 2 * radii + 1)
    return closed - smooth > _SEAM * abs(closed)


def _joined(basins: Array, heights: Array) -> list[int]:
    """For each basin, the highest one of its object."""
    peaks, leaders = _greatest(heights, basins), list(range(basins.max() + 1))

    def leader_of(basin: int) -> int:
        while leaders[basin] != basin:
            leaders[basin] = leaders[leaders[basin]]
            basin = leaders[basin]
        return basin

    for first, second, neck in _necks(basins, heights):
        low, high = sorted(map(leader_of, (first, second)), key=peaks.__getitem__)
        if neck > min(_NECK * peaks[low], peaks[low] - _LEAST_DIP) or peaks[low] < _BUD * peaks[high]:
            leaders[low] = high
    return [*map(leader_of, range(len(leaders)))]


def _necks(basins: Array, heights: Array) -> list[tuple[int, int, float]]:
    """Each pair of basins that touch, with the highest pass between them. The highest come first."""
    pairs, passes = [], []
    for axis in range(basins.ndim):
        numbers, values = np.moveaxis(basins, axis, 0), np.moveaxis(heights, axis, 0)
        meets = (numbers[1:] != numbers[:-1]) & (numbers[1:] > 0) & (numbers[:-1] > 0)
        pairs.append(np.stack([numbers[1:][meets], numbers[:-1][meets]], axis=1))
        passes.append(np.minimum(values[1:][meets], values[:-1][meets]))
    ends, necks = np.sort(np.concatenate(pairs), axis=1), np.concatenate(passes)
    order = np.argsort(-necks, kind="stable")
    order = order[np.sort(np.unique(ends[order], axis=0, return_index=True)[1])]
    return [*zip(*ends[order].T.tolist(), necks[order].tolist(), strict=True)]


def _greatest(values: Array, labels: Array) -> NDArray[Any]:
    greatest = np.zeros(labels.max() + 1)
    np.maximum.at(greatest, labels.ravel(), values.ravel())
    return greatest


def _without_specks(labels: Array, depths: Array, min_size: int | None) -> NDArray[np.uint32]:
    sizes = np.bincount(labels.ravel(), minlength=len(depths))
    sizes[0] = 0
    if min_size is None:
        ordered = np.sort(sizes)
        usual = ordered[np.searchsorted(ordered.cumsum(), math.ceil(ordered.sum() / 2))]  # a pixel's median
        is_kept = (sizes >= _SPECK_SHARE * usual) | (depths > _SPECK_DEPTH)
    else:
        is_kept = sizes >= min_size
    is_kept &= sizes > 0
    return np.asarray((is_kept * is_kept.cumsum()).astype(np.uint32)[labels])
