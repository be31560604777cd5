"""Another tool's answer, checked and brought to the image's resolution."""

import math
from dataclasses import dataclass, field

import numpy as np

from gpucore.pixels import Region
from gpucore.prior_kinds import PriorKind, as_prior, as_softmax
from gpucore.runtime import Array, Backend, InputError, as_array, to_host
from gpucore.segmentation.features._image import FeatureImage
from gpucore.segmentation.features._pixel_grid import PixelGrid
from gpucore.segmentation.prompts._numbers import highest_number

# The outline may be off by the most of: a number of pixels, a share of the image, and some of its own pixels.
_LEAST_BAND, _BAND_SHARE, _BAND_PIXELS = 8, 0.02, 2
_CROWDED_SHARE = 0.25  # of the mean distance between objects, in place of the image's share if it is less


@dataclass(frozen=True, eq=False)
class Prior:
    labels: Array  # int32, over the frame
    highest: int
    bounds: dict[int, Region]  # of each object
    band: float  # how far its outline may be off
    # Each object's probability against its likeliest rival, as uint8 at the prior's own size, if it is known.
    levels: dict[int, Array] = field(default_factory=dict)

    def probabilities(self, backend: Backend, number: int) -> Array:
        """An object's levels over the frame, or None."""
        levels = self.levels.get(number)
        return None if levels is None else _interpolated(backend, levels, self.labels.shape)

    @classmethod
    def checked(cls, image: FeatureImage, prior: object, kind: PriorKind | None) -> "Prior | None":
        if prior is None:
            return None
        backend, grid = image.backend, image.grid
        given = _checked_array(grid, prior)
        shape = (1, *given.shape[-len(grid.shape) :])[-3:]
        if given.ndim > len(grid.shape):
            return cls._of_classes(image, as_softmax(to_host(given), "prior", np, kind).reshape(-1, *shape))
        given = as_prior(backend.array(given.reshape(shape)), "prior", backend.xp, kind)
        highest = max(highest_number(given, "prior"), 1)
        if highest > 1:
            known = {}
            labels = _nearest(backend, given.astype(np.int32), grid.frame.shape)
        else:
            levels = (
                given * np.uint8(255) if given.dtype == bool else backend.xp.rint(given * np.float32(255))
            )
            levels = _interpolated(backend, levels.astype(np.uint8, copy=False), grid.frame.shape)
            known, labels = {1: levels}, (levels > 127).astype(np.int32)
        bounds = image.planes.find_bounds(labels, grid.frame, highest)
        return cls(labels, highest, bounds, _band(grid, given.shape, len(bounds)), known)

    @classmethod
    def _of_classes(cls, image: FeatureImage, scores: Array) -> "Prior":
        """Class k is object k. The likeliest is chosen at full size, so that outlines have no steps."""
        backend, frame, highest = image.backend, image.grid.frame, len(scores) - 1
        likeliest, (second, first) = scores.argmax(axis=0), np.partition(scores, -2, axis=0)[-2:]
        labels, best, known = backend.xp.zeros(frame.shape, np.int32), None, {}
        for number in np.union1d(0, likeliest).tolist():
            own, rival = scores[number], np.where(likeliest == number, second, first)
            known[number] = backend.array(np.rint(255 * own / (own + rival)).astype(np.uint8))
            levels = _interpolated(backend, known[number], frame.shape)
            if best is not None:
                labels = backend.xp.where(levels > best, np.int32(number), labels)
            best = levels if best is None else backend.xp.maximum(best, levels)
        bounds = image.planes.find_bounds(labels, frame, highest)
        return cls(labels, highest, bounds, _band(image.grid, likeliest.shape, len(bounds)), known)


def _band(grid: PixelGrid, shape: tuple[int, ...], objects: int) -> float:
    """Among many objects the band narrows, or each object's region would take in a crowd of others."""
    sides = zip(grid.frame.shape, shape, grid.spacing, strict=True)
    pixel_size = max(step * size / coarse for size, coarse, step in sides if size > 1 or step == 1)
    share = min(_BAND_SHARE, _CROWDED_SHARE / math.pow(max(objects, 1), 1 / len(grid.shape)))
    return max(_LEAST_BAND, share * grid.mean_side(grid.frame), _BAND_PIXELS * pixel_size)


def _checked_array(grid: PixelGrid, prior: object) -> Array:
    given, axes = as_array(prior, "prior"), len(grid.shape)
    # Networks leave an axis of one for the batch, and one for the channel.
    while given.ndim > axes and 1 in (given.shape[0], given.shape[-1]):
        given = given[0] if given.shape[0] == 1 else given[..., 0]
    has_classes = given.ndim == axes + 1 and given.dtype.kind == "f"
    if not (given.ndim == axes or has_classes) or given.size == 0 or given.dtype.kind not in "biuf":
        raise InputError(
            f"prior is {given.dtype} of shape {given.shape}. It must be a mask, a probability map or a label "
            f"image with {axes} axes, of any size, or a softmax with its classes first."
        )
    return given


def _positions(coarse: int, size: int) -> Array:
    """Where the centres of the image's pixels lie along one axis of the prior."""
    return ((np.arange(size) + 0.5) * coarse / size - 0.5).clip(0, coarse - 1)


def _nearest(backend: Backend, labels: Array, shape: tuple[int, ...]) -> Array:
    for axis, size in enumerate(shape):
        if labels.shape[axis] != size:
            nearest = (_positions(labels.shape[axis], size) + 0.5).astype(int)
            labels = labels.take(backend.array(nearest), axis)
    return backend.xp.ascontiguousarray(labels)


def _interpolated(backend: Backend, levels: Array, shape: tuple[int, ...]) -> Array:
    """Linear interpolation in integers, so that both backends round alike."""
    for axis, size in enumerate(shape):
        if levels.shape[axis] != size:
            before, share = np.divmod(np.rint(256 * _positions(levels.shape[axis], size)).astype(int), 256)
            weight = backend.array(share.astype(np.uint16).reshape(-1, *[1] * (2 - axis)))
            near, far = (levels.take(backend.array(at), axis) for at in (before, before + (share > 0)))
            levels = (near * (256 - weight) + far * weight + 128 >> 8).astype(np.uint8)
    return backend.xp.ascontiguousarray(levels)
