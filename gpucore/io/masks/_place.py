"""Places a layer that has a grid of its own, such as a crop, on its image's voxels by their affines."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.io._open import FilePath
from gpucore.io.images._image import Image
from gpucore.io.images.formats.medical._space import LPS, affine_in_lps, origin_of
from gpucore.runtime import InputError

_ON_GRID = 0.02  # in voxels; affines are stored in single precision


def voxel_map(source: Image, target: Image) -> NDArray[np.float64]:
    """The matrix from (x, y, z, 1) in `source` to the same place in `target`."""
    return np.asarray(np.linalg.solve(affine_in_lps(target), affine_in_lps(source)), np.float64)


def can_be_placed(layer: Image, image: Image) -> bool:
    """Whether the layer has another size or place, and says where it lies.

    A script that has no affine leaves the identity: nibabel's in RAS, and ITK's in LPS.
    """
    if not {layer.axes, image.axes.removesuffix("C")} <= {"ZYX", "YX"}:
        return False
    if layer.shape == image.shape:
        return _is_displaced(layer, image)
    if layer.affine is None or image.affine is None:
        return _is_translated(layer, image)
    return not any(np.array_equal(layer.affine, identity) for identity in (np.eye(4), LPS))


def _is_displaced(layer: Image, image: Image) -> bool:
    """Whether a volume of the image's size lies beside it in space, as that of a second scan does.

    An affine with no origin, or one that puts the layer's middle outside the image, is a careless script's.
    """
    if not (
        image.is_stack and all(one.affine is not None and one.affine[:3, 3].any() for one in (layer, image))
    ):
        return False
    matrix, sizes = voxel_map(layer, image), np.array(image.shape[::-1])
    middle = (matrix @ (*sizes / 2, 1))[:3]
    drift = abs(matrix - np.eye(4)) @ (*sizes, 1)
    return bool(drift.max() > 0.5 and ((middle > 0) & (middle < sizes)).all())


def _is_translated(layer: Image, image: Image) -> bool:
    """Whether OME-Zarr's translations say where the layer lies.

    The pixels must be of one size, since the image's may be the user's and not its file's.
    """
    own, theirs = (one.spacing or (1.0,) * len(one.shape) for one in (layer, image))
    if len(own) != len(theirs) or not np.allclose(own, theirs, 1e-4, 0):
        return False
    if image.affine is not None:
        return layer.origin is not None and origin_of(image) is not None
    is_layer_located = layer.affine is not None or bool(layer.zarr_format and (layer.spacing or image.origin))
    return layer.origin is not None or (is_layer_located and bool(image.origin or image.zarr_format))


def placed(layer: Image, image: Image, path: FilePath) -> Image:
    """Each voxel of the image takes the layer's nearest, and 0 where the layer does not reach."""
    pixels, matrix = resampled(layer.pixels, layer, image, path, order=0), voxel_map(layer, image)
    drift = abs(matrix - np.rint(matrix)) @ (*_volume(layer.pixels).shape[::-1], 1)
    is_on_grid = drift.max() < _ON_GRID and (abs(np.rint(matrix[:3, :3])).sum(axis=0) == 1).all()
    warn = logging.getLogger("gpucore").warning
    if not is_on_grid:
        warn(f"{path} has another grid than its image. Resampling it by its affine, to the nearest voxel.")
    elif lost := np.count_nonzero(layer.pixels) - np.count_nonzero(pixels):
        warn(f"{path} marks {lost:,} voxels outside the image. They are left out.")
    grid = image.axes.removesuffix("C")
    layer = replace(layer, pixels=pixels, axes=grid, spacing=image.spacing, unit=image.unit)
    return replace(layer, affine=image.affine, origin=image.origin)


def resampled(values: NDArray[Any], layer: Image, image: Image, path: FilePath, order: int) -> NDArray[Any]:
    """`values` are on the layer's grid. `order` is 0 for the nearest voxel, and 1 to interpolate."""
    from scipy import ndimage

    in_array_order = np.ix_((2, 1, 0, 3), (2, 1, 0, 3))
    matrix, shape = voxel_map(image, layer)[in_array_order], (1, *image.shape)[-3:]
    found = ndimage.affine_transform(_volume(values), matrix, 0, shape, order=order, mode="grid-constant")
    if values.any() and not found.any():
        raise InputError(f"by its affine, what {path} marks lies outside the image. Register it first.")
    return np.asarray(found).reshape(image.shape)


def _volume(values: NDArray[Any]) -> NDArray[Any]:
    return values.reshape(-1, *values.shape[-2:])
