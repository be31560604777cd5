"""Converts between the patient's space as DICOM and ITK have it (LPS) and as Kerf and NIfTI do (RAS)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpucore.io.images._image import Image
from gpucore.io.images.formats._units import tidy

LPS = np.diag([-1.0, -1.0, 1.0, 1.0])  # its own inverse


def affine_of(steps: ArrayLike, origin: ArrayLike) -> NDArray[np.float64] | None:
    """`steps` has a row for X, Y and perhaps Z: the way to the next voxel. None if they span no space."""
    rows, start = np.atleast_2d(np.array(steps, float)), np.array(origin, float)
    affine = np.eye(4)
    affine[: rows.shape[1], : len(rows)], affine[: len(start), 3] = rows.T, start
    if len(rows) == 2 and (normal := np.cross(affine[:3, 0], affine[:3, 1])).any():
        affine[:3, 2] = normal / np.linalg.norm(normal)
    return affine if np.isfinite(affine).all() and np.linalg.det(affine) != 0 else None


def spacing_of(affine: NDArray[Any], axes: str) -> tuple[float, ...]:
    """Along Z it is the distance between the slices' planes, so that volumes are right on a tilted grid."""
    across, down, _ = affine[:3, :3].T
    depth = abs(np.linalg.det(affine)) / np.linalg.norm(np.cross(across, down))
    sizes = depth, np.linalg.norm(down), np.linalg.norm(across)
    return tidy(map(float, sizes if "Z" in axes else sizes[1:]))


def has_other_spacing(image: Image) -> bool:
    """Whether the user has given it a spacing that is not its affine's."""
    if image.affine is None or image.spacing is None:
        return False
    lengths = np.linalg.norm(image.affine[:3, : len(image.spacing)], axis=0)[::-1]
    own = lengths, spacing_of(image.affine, image.axes)
    return not any(np.allclose(image.spacing, sizes, 1e-4, 0) for sizes in own)


def affine_in_lps(image: Image) -> NDArray[np.float64]:
    """An image with no affine lies where 3D Slicer and ITK put it: along their axes, from its `origin`."""
    if image.affine is not None:
        return np.asarray(LPS @ image.affine)
    affine = np.diag([*(*(image.spacing or ())[::-1], 1.0, 1.0, 1.0)[:3], 1.0])
    affine[: len(image.origin or ()), 3] = (image.origin or ())[::-1]
    return affine


def origin_of(image: Image) -> tuple[float, ...] | None:
    """As OME-Zarr has it. That cannot turn or mirror a grid, so such a grid has none."""
    if image.affine is None or image.spacing is None:
        return image.origin
    lps, count = affine_in_lps(image), len(image.spacing)
    steps = np.eye(3)[:, :count] * image.spacing[::-1]
    is_straight = np.allclose(lps[:3, :count], steps, 0, 1e-4 * min(image.spacing))
    return tuple(lps[:count, 3][::-1].tolist()) if is_straight else None
