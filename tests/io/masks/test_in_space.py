"""Label files that are placed by their affines, and surfaces."""

from collections import Counter

import nibabel
import numpy as np
import pytest

from gpucore import InputError, read_image
from gpucore.io import Image, read_labels, read_mask, read_prior, read_strokes, write_labels, write_surfaces
from tests.io.images.itk import itk_scan

LABELS = np.zeros((9, 12, 14), np.uint8)
LABELS[2:6, 3:9, 4:7], LABELS[3:5, 4:6, 8:11] = 1, 5


@pytest.fixture
def sitk():
    pytest.importorskip("nrrd")
    return pytest.importorskip("SimpleITK")


@pytest.fixture
def image(sitk, tmp_path):
    sitk.WriteImage(itk_scan(LABELS), tmp_path / "scan.nii.gz")
    return read_image(tmp_path / "scan.nii.gz")


@pytest.mark.parametrize("name", ["crop.nii.gz", "crop.nrrd", "crop.mha"])
@pytest.mark.parametrize("is_turned", [False, True])
def test_every_reader_places_a_crop(sitk, image, tmp_path, name, is_turned, caplog):
    crop = itk_scan(LABELS)[3:12, 2:10, 1:7]
    sitk.WriteImage(sitk.DICOMOrient(crop, "SAR") if is_turned else crop, path := tmp_path / name)
    for found in (read_labels(path, image).pixels, read_strokes(path, image), read_prior(path, image)):
        np.testing.assert_array_equal(found, LABELS)
    np.testing.assert_array_equal(read_mask(path, image), LABELS > 0)
    np.testing.assert_array_equal(read_labels(path, image).affine, image.affine)
    assert not caplog.text


def test_one_slice_is_placed_too(sitk, image, tmp_path):
    sitk.WriteImage(itk_scan(LABELS)[:, :, 3:4], path := tmp_path / "a.nrrd")
    expected = LABELS * (np.arange(9) == 3)[:, None, None]
    np.testing.assert_array_equal(read_labels(path, image).pixels, expected)
    np.testing.assert_array_equal(read_prior(path, image), expected)


def test_labels_on_another_grid_are_resampled_as_in_itk(sitk, image, tmp_path, caplog):
    other = itk_scan(LABELS[:8])
    other.SetSpacing((0.37, 0.83, 1.63))
    sitk.WriteImage(other, path := tmp_path / "a.nrrd")
    expected = sitk.Resample(other, itk_scan(LABELS), interpolator=sitk.sitkNearestNeighbor)
    np.testing.assert_array_equal(read_labels(path, image).pixels, sitk.GetArrayFromImage(expected))
    assert "Resampling it" in caplog.text


def test_labels_that_lie_elsewhere_or_nowhere_are_refused(sitk, image, tmp_path):
    sitk.WriteImage(sitk.GetImageFromArray(LABELS[1:]), path := tmp_path / "a.nrrd")
    with pytest.raises(InputError, match="is 14x12x8, and the image is 14x12x9"):
        read_labels(path, image)
    far = itk_scan(LABELS[1:])
    far.SetOrigin((500, 0, 0))
    sitk.WriteImage(far, path)
    with pytest.raises(InputError, match="lies outside the image"):
        read_mask(path, image)


def test_a_crop_of_a_scan_whose_affine_is_the_identity_is_placed(tmp_path, caplog):
    shifted = np.eye(4)
    shifted[:3, 3] = 4, 3, -1
    crop = np.pad(LABELS[:, 3:, 4:], [(1, 0), (0, 0), (0, 0)], constant_values=2)
    write_labels(tmp_path / "a.nii", crop, like=Image(crop, "ZYX", affine=shifted))
    found = read_labels(tmp_path / "a.nii", Image(LABELS, "ZYX", affine=np.eye(4)))
    np.testing.assert_array_equal(found.pixels, LABELS)
    assert "marks 90 voxels outside the image" in caplog.text


def read_stl(path):
    content = path.read_bytes()
    triangles = np.frombuffer(
        content, [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("", "<u2")], offset=84
    )
    assert len(triangles) == int.from_bytes(content[80:84], "little")
    return triangles["normal"], triangles["corners"].astype(float)


@pytest.mark.parametrize("is_mirrored", [False, True])
def test_a_surface_is_closed_faces_out_and_lies_where_itk_puts_its_object(sitk, tmp_path, is_mirrored):
    z, y, x = np.indices((20, 30, 40))
    blob = ((z - 6) ** 2 * 3 + (y - 14) ** 2 + (x - 22) ** 2 < 150).astype(np.uint8)  # It touches a face.
    scan = itk_scan(blob)
    sitk.WriteImage(scan[::-1] if is_mirrored else scan, tmp_path / "a.nrrd")
    labels = read_labels(tmp_path / "a.nrrd")
    write_surfaces(tmp_path / "a.stl", labels.pixels, like=labels)
    assert b"SPACE=LPS UNIT=mm" in (tmp_path / "a.stl").read_bytes()[:80]

    normals, corners = read_stl(tmp_path / "a.stl")
    shapes = sitk.LabelShapeStatisticsImageFilter()
    shapes.Execute(scan)
    volumes = np.linalg.det(corners) / 6
    assert volumes.sum() == pytest.approx(shapes.GetPhysicalSize(1), rel=0.02)
    np.testing.assert_allclose(volumes @ corners.sum(1) / 4 / volumes.sum(), shapes.GetCentroid(1), atol=0.05)
    assert (np.einsum("ij,ij->i", normals, corners.mean(1) - shapes.GetCentroid(1)) > 0).all()
    edges = Counter((one[at - 1].tobytes(), one[at].tobytes()) for one in corners for at in range(3))
    assert all(count == edges[end, start] == 1 for (start, end), count in edges.items())


def test_a_surface_has_the_spacing_that_the_user_gave(tmp_path):
    like = Image(np.zeros((1, 1, 1)), "ZYX", (2, 3, 4), "µm", affine=np.diag([-1.0, -1, 1, 1]))
    write_surfaces(tmp_path / "a.stl", [[[1]]], like=like)
    np.testing.assert_allclose(np.ptp(read_stl(tmp_path / "a.stl")[1], (0, 1)), (4, 3, 2), atol=0.01)


def test_each_object_has_a_surface_and_a_picture_has_none(tmp_path):
    write_surfaces(tmp_path / "a.stl", [[[1, 2]]], like=Image(np.zeros((1, 1, 2)), "ZYX", (2, 3, 4), "µm"))
    corners = read_stl(tmp_path / "a.stl")[1]
    assert len(corners) == 16
    np.testing.assert_allclose(
        [corners.min((0, 1)), corners.max((0, 1))], [(-2, -1.5, -1), (6, 1.5, 1)], atol=0.01
    )
    with pytest.raises(InputError, match="surfaces need a volume"):
        write_surfaces(tmp_path / "a.stl", LABELS[3])


@pytest.mark.parametrize("read", [read_prior, read_mask, lambda *both: read_labels(*both).pixels])
def test_a_mask_of_the_image_s_size_that_lies_beside_it_is_placed_by_its_affine(tmp_path, read):
    affine, mask = (
        nibabel.affines.from_matvec(np.diag([2, 1, 3]), (40, -7, 9)),
        np.zeros((12, 10, 8), np.uint8),
    )
    mask[3:6, 2:5, 2:4] = 1
    nibabel.save(nibabel.Nifti1Image(mask, affine), tmp_path / "scan.nii")
    affine[0, 3] += 4
    nibabel.save(nibabel.Nifti1Image(mask, affine), tmp_path / "mask.nii")
    found = read(tmp_path / "mask.nii", read_image(tmp_path / "scan.nii"))
    np.testing.assert_array_equal(found, np.roll(mask, 2, axis=0).T)


def test_a_bare_array_for_a_nifti_volume_is_ordered_by_its_proportions_or_refused(tmp_path):
    def prior_for(shape, values):
        nibabel.save(nibabel.Nifti1Image(np.zeros(shape, np.uint8), np.eye(4)), tmp_path / "scan.nii")
        np.save(tmp_path / "a.npy", values)
        return read_prior(tmp_path / "a.npy", read_image(tmp_path / "scan.nii"))

    coarse = np.random.default_rng(0).random((16, 12, 6), np.float32)
    np.testing.assert_array_equal(prior_for((32, 24, 12), coarse), coarse.T)
    np.testing.assert_array_equal(prior_for((12, 24, 32), coarse), coarse)
    with pytest.raises(InputError, match="does not name its axes"):
        prior_for((6, 12, 6), coarse[:6])
    np.testing.assert_array_equal(prior_for((6, 12, 6), np.asfortranarray(coarse[:6])), coarse[:6].T)
