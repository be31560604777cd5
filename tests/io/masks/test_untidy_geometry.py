"""Places in space that pass through formats which state them in different ways."""

import nibabel
import numpy as np
import pytest

import gpucore
from gpucore.io import Image, read_labels, read_prior, write_image, write_labels
from tests.io.images.scans import ball, write_series

sitk = pytest.importorskip("SimpleITK")
pytest.importorskip("nrrd")
pytest.importorskip("zarr")

INSIDE = ball() > 1100
PART = np.s_[2:11, 3:22, 5:24]
SPACING = 2.0, 0.5, 0.25


def zarr_image(path, pixels, origin):
    write_image(path, Image(pixels, "ZYX", SPACING, "mm", origin=origin))
    return gpucore.read_image(path)


@pytest.mark.parametrize("suffix", [".nrrd", ".seg.nrrd", ".nii.gz"])
def test_a_mask_keeps_the_translation_of_its_ome_zarr(tmp_path, suffix):
    image = zarr_image(tmp_path / "a.zarr", ball(), (30.0, 20.0, 10.0))
    write_labels(tmp_path / f"m{suffix}", INSIDE, like=image)
    found = sitk.ReadImage(tmp_path / f"m{suffix}")
    assert found.TransformIndexToPhysicalPoint((4, 2, 1)) == pytest.approx((11, 21, 32))


def test_surfaces_keep_the_translation_of_their_ome_zarr(tmp_path):
    image = zarr_image(tmp_path / "a.zarr", ball(), (30.0, 20.0, 10.0))
    gpucore.io.write_surfaces(tmp_path / "m.stl", INSIDE, like=image)
    triangles = np.frombuffer((tmp_path / "m.stl").read_bytes()[84:], [("v", "<f4", (4, 3)), ("a", "<u2")])
    assert triangles["v"][:, 1:].mean((0, 1)) == pytest.approx((13.5, 26, 42), abs=0.05)


def test_ome_zarr_gets_the_origin_of_a_scan_unless_that_is_turned(tmp_path):
    write_series(tmp_path / "axial", ball())
    write_series(tmp_path / "sagittal", ball(), orientation=(0, 1, 0, 0, 0, -1))
    for name, origin in (("axial", (30, -20, 10)), ("sagittal", None)):
        write_labels(tmp_path / "m.zarr", INSIDE, like=gpucore.read_image(tmp_path / name))
        assert read_labels(tmp_path / "m.zarr").origin == origin


@pytest.mark.parametrize("suffix", [".zarr", ".seg.nrrd", ".nii.gz"])
@pytest.mark.parametrize("start", [(0, 0, 0), (30, 20, 10)])
def test_the_mask_of_a_region_is_placed_in_the_whole_ome_zarr(tmp_path, suffix, start):
    whole = zarr_image(tmp_path / "a.zarr", ball(), start)
    part = zarr_image(tmp_path / "b.zarr", ball()[PART], tuple(np.add(start, (4, 1.5, 1.25))))
    write_labels(path := tmp_path / f"m{suffix}", INSIDE[PART], like=part)
    np.testing.assert_array_equal(read_labels(path, whole).pixels, INSIDE)
    np.testing.assert_array_equal(read_prior(path, whole), INSIDE)
    write_labels(tmp_path / "all.zarr", INSIDE, like=whole)
    np.testing.assert_array_equal(read_labels(tmp_path / "all.zarr", part).pixels, INSIDE[PART])


def test_a_smaller_file_that_names_no_place_is_still_refused(tmp_path):
    whole = zarr_image(tmp_path / "a.zarr", ball(), (30.0, 20.0, 10.0))
    write_labels(tmp_path / "m.tif", INSIDE[PART], like=Image(INSIDE[PART], "ZYX", SPACING, "mm"))
    with pytest.raises(gpucore.InputError, match="Save it at the image's size"):
        read_labels(tmp_path / "m.tif", whole)


def test_a_part_at_another_resolution_is_not_stretched_over_the_image(tmp_path):
    whole = zarr_image(tmp_path / "a.zarr", ball(), None)
    for name, mask in (("all", INSIDE[::2, ::2, ::2]), ("part", INSIDE[PART][::2, ::2, ::2])):
        like = Image(mask, "ZYX", (4.0, 1.0, 0.5), "mm", origin=(1, 0.25, 0.125))
        write_labels(tmp_path / f"{name}.zarr", mask, like=like)
    assert read_prior(tmp_path / "all.zarr", whole).shape == (6, 12, 14)
    with pytest.raises(gpucore.InputError, match="covers a part of the image"):
        read_prior(tmp_path / "part.zarr", whole)


def test_a_cropped_segmentation_is_not_stretched_over_an_image_that_has_no_place(tmp_path):
    part = Image(INSIDE[PART], "ZYX", origin=(2, 3, 5))
    write_labels(tmp_path / "m.seg.nrrd", INSIDE[PART], like=part)
    with pytest.raises(gpucore.InputError, match="Save it at the image's size"):
        read_prior(tmp_path / "m.seg.nrrd", Image(ball(), "ZYX"))


def test_a_tilted_scan_has_the_same_voxel_volume_in_nifti(tmp_path):
    write_series(tmp_path / "ct", ball(), step=(0, 1, 2.5))
    write_labels(tmp_path / "m.nii.gz", INSIDE, like=gpucore.read_image(tmp_path / "ct"))
    assert read_labels(tmp_path / "m.nii.gz").spacing == pytest.approx((2.5, 0.5, 0.8))


def test_a_mask_of_an_unmeasured_image_does_not_come_back_in_millimetres(tmp_path):
    for spacing in (None, SPACING):
        write_labels(tmp_path / "m.seg.nrrd", INSIDE, like=Image(INSIDE, "ZYX", spacing))
        found = read_labels(tmp_path / "m.seg.nrrd")
        assert (found.spacing, found.unit) == (spacing, None)
        assert sitk.ReadImage(tmp_path / "m.seg.nrrd").GetSpacing()[::-1] == (spacing or (1, 1, 1))
    header = b"NDims = 2\nDimSize = 2 2\nElementType = MET_UCHAR\nElementDataFile = LOCAL\n"
    (tmp_path / "a.mha").write_bytes(header + b"abcd")
    assert gpucore.read_image(tmp_path / "a.mha").spacing is None


def with_rows_reversed(voxels, affine):
    """As dcm2niix stores them. `voxels` are in nibabel's order."""
    return nibabel.Nifti1Image(voxels, affine).slicer[:, ::-1]


def test_the_labels_of_one_slice_are_turned_to_match(tmp_path):
    image = gpucore.read_image(write_series(tmp_path / "ct", ball())[6])
    labels = np.zeros(image.shape, np.uint8)
    labels[2:5, 3:9] = 1
    with_rows_reversed(labels.T[..., None], image.affine).to_filename(tmp_path / "m.nii")
    np.testing.assert_array_equal(read_labels(tmp_path / "m.nii", image).pixels, labels)


def test_a_softmax_in_nifti_is_turned_to_match(tmp_path):
    write_series(tmp_path / "ct", ball())
    image, labels = gpucore.read_image(tmp_path / "ct"), np.zeros(INSIDE.shape, np.uint8)
    labels[3:6, 2:6, 4:9], labels[5:9, 9:12, 15:20] = 1, 2
    scores = np.eye(3, dtype=np.float32)[labels.T] * 0.7 + 0.1
    with_rows_reversed(scores, image.affine).to_filename(tmp_path / "p.nii")
    np.testing.assert_array_equal(read_prior(tmp_path / "p.nii", image), labels)
    np.testing.assert_array_equal(read_prior(tmp_path / "p.nii", image, keep_scores=True).argmax(0), labels)
