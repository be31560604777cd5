"""SimpleITK as the judge of geometry."""

import itertools

import numpy as np
import pytest


def itk_scan(values, *, is_vector=False):
    """Oblique, with unequal voxels, and away from the origin."""
    scan = pytest.importorskip("SimpleITK").GetImageFromArray(values, is_vector)
    count = scan.GetDimension()
    turn = np.eye(count)
    turn[:2, :2] = [[0.8, -0.6], [0.6, 0.8]]
    if count > 2:
        turn[:3, :3] = turn[:3, :3] @ [[1, 0, 0], [0, 0.28, 0.96], [0, -0.96, 0.28]]
    scan.SetDirection(turn.ravel())
    scan.SetSpacing((0.5, 0.75, 2.0, 1.0)[:count])
    scan.SetOrigin((11.0, -7.0, 40.0, 0.0)[:count])
    return scan


def assert_as_in_itk(image, scan):
    """The same voxels, and each corner at the same place. ITK's space is LPS, and Kerf's is RAS."""
    np.testing.assert_array_equal(image.pixels, pytest.importorskip("SimpleITK").GetArrayFromImage(scan))
    count = min(scan.GetDimension(), 3)
    np.testing.assert_allclose(image.spacing[::-1], scan.GetSpacing()[:count], rtol=1e-5)
    for corner in itertools.product(*((0, size - 1) for size in scan.GetSize())):
        ours = image.affine @ (*(*corner, 0)[:3], 1) * (-1, -1, 1, 1)
        np.testing.assert_allclose(
            ours[:count], scan.TransformIndexToPhysicalPoint(corner)[:count], atol=1e-3
        )
