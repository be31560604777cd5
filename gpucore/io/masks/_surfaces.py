"""Writes the surfaces of a volume's objects as STL."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpucore.io._atomic import atomic_write
from gpucore.io._open import FilePath, content_suffix
from gpucore.io.images._image import Image, describe, size_text
from gpucore.io.images.formats.medical._space import affine_in_lps, has_other_spacing
from gpucore.io.masks._extents import object_extents
from gpucore.runtime import InputError, to_host

_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_HEADER_BYTES = 80
# At exactly one half, voxels that touch along an edge give a surface that is not a manifold.
_LEVEL = 0.501


def write_surfaces(path: FilePath, labels: ArrayLike, *, like: Image | None = None) -> None:
    """Write a closed surface round each object of a volume, by marching cubes, all in one binary STL file.

    Places are those of the image `like`, in its unit and in DICOM's space (LPS), as 3D Slicer expects of STL.
    Without an affine they count from the first voxel's centre.

    >>> import os, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_surfaces(f"{folder}/voxel.stl", [[[1]]])
    ...     (os.path.getsize(f"{folder}/voxel.stl") - 84) // 50  # triangles
    8
    """
    array = to_host(labels)
    if content_suffix(path) != ".stl" or str(path).lower().endswith(".gz"):
        raise InputError(f"{path}: the name of a file of surfaces must end in .stl.")
    like = like or Image(array, "ZYX")
    if array.ndim != 3 or "Z" not in like.axes:
        found = describe(array) if array.ndim != 3 else f"a film ({like.axes})"
        raise InputError(f"{path}: surfaces need a volume, and the labels are {found}.")
    if like.shape != array.shape:
        raise InputError(
            f"{path}: the labels are {size_text(array.shape)}, but their image is {size_text(like.shape)}."
        )
    affine, extents = affine_in_lps(like), object_extents(array)
    if like.spacing and has_other_spacing(like):
        affine[:3, :3] *= like.spacing[::-1] / np.linalg.norm(affine[:3, :3], axis=0)
    unit = (like.unit or "voxel").replace("µ", "u")
    with atomic_write(path) as file:
        file.write(f"Kerf surfaces. SPACE=LPS UNIT={unit}".encode("ascii", "replace")[:_HEADER_BYTES])
        file.write(bytes(_HEADER_BYTES + 4 - file.tell()))
        count = 0
        for number, extent in extents.items():
            triangles = _triangles(array[extent] == number, [span.start for span in extent], affine)
            file.write(triangles.tobytes())
            count += len(triangles)
        file.seek(_HEADER_BYTES)
        file.write(count.to_bytes(4, "little"))


def _triangles(mask: NDArray[np.bool_], start: list[int], affine: NDArray[Any]) -> NDArray[Any]:
    from skimage.measure import marching_cubes

    vertices, faces, *_ = marching_cubes(np.pad(mask, 1), _LEVEL)
    places = (vertices.astype(float) + start - 1)[:, ::-1] @ affine[:3, :3].T + affine[:3, 3]
    # Corners must run anticlockwise seen from outside, which a mirroring affine reverses.
    corners = places[faces if np.linalg.det(affine) > 0 else faces[:, ::-1]]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    triangles = np.zeros(len(faces), _TRIANGLE)
    triangles["corners"] = corners
    triangles["normal"] = normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(np.finfo(float).tiny)
    return triangles
