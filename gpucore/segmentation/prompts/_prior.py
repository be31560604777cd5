"""Another tool's answer, checked and brought to the image's resolution."""

import math
from dataclasses import dataclass

import numpy as np

from gpucore.pixels import Region
from gpucore.prior_kinds import PriorKind, as_prior
from gpucore.runtime import Array, Backend, InputError, as_array
from gpucore.segmentation.features._image import FeatureImage
from gpucore.segmentation.features._pixel_grid import PixelGrid
from gpucore.segmentation.prompts._numbers import highest_number

# The outline may be off by the most of: a number of pixels, a share of the image, and some of its own pixels.
_LEAST_BAND, _BAND_SHARE, _BAND_PIXELS = 8, 0.02, 2
_CROWDED_SHARE = 0.25  # of the mean distance between objects, in place of the image's share if it is less


@dataclass(frozen=True, eq=False)
class Prior:
    labels: Array  # int32, over the frame
    probabilities: Array | None  # of object 1, as uint8 over the frame, if the tool gave them
    highest: int
    bounds: dict[int, Region]  # of each object
    band: float  # how far its outline may be off

    @classmethod
    def checked(cls, image: FeatureImage, prior: object, kind: PriorKind | None) -> "Prior | None":
        if prior is None:
            return None
        backend, grid = image.backend, image.grid
        given = as_prior(backend.array(_checked_array(grid, prior)), "prior", backend.xp, kind)
        highest = max(highest_number(given, "prior"), 1)
        if highest > 1:
            probabilities = None
            labels = _nearest(backend, given.astype(np.int32), grid.frame.shape)
        else:
            levels = (
                given * np.uint8(255) if given.dtype == bool else backend.xp.rint(given * np.float32(255))
            )
            probabilities = _interpolated(backend, levels.astype(np.uint8, copy=False), grid.frame.shape)
            labels = (probabilities > 127).astype(np.int32)
        bounds = image.planes.find_bounds(labels, grid.frame, highest)
        return cls(labels, probabilities, highest, bounds, _band(grid, given.shape, len(bounds)))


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
    if given.ndim != axes or given.size == 0 or given.dtype.kind not in "biuf":
        raise InputError(
            f"prior is {given.dtype} of shape {given.shape}. It must be a mask, a probability map or a label "
            f"image with {axes} axes, of any size."
        )
    return given.reshape((1, *given.shape)[-3:])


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
    return backend.xp.array(levels, order="C")
