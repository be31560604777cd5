"""Public collections of awkward files, against other decoders."""

import numpy as np
import PIL.Image
import pytest
from PIL import ImageOps

import gpucore
from tests import shared_data

cv2 = pytest.importorskip("cv2")
pytest.importorskip("imagecodecs")
FORMATS = shared_data.require("formats")


def files(*patterns):
    paths = sorted(path for pattern in patterns for path in FORMATS.glob(pattern))
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


def opencv_pixels(path):
    pixels = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    return pixels[..., None] if pixels.ndim == 2 else pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]


@files("pngsuite/*.png", "other/*.p?m", "tiff/1[26]*", "tiff/tiff_16bit_RGB.tiff", "tiff/*U16.tif")
def test_pixels_equal_opencvs_at_full_depth(path):
    image, expected = gpucore.read_image(path), opencv_pixels(path)
    colors = np.broadcast_to(image.colors, expected[..., :3].shape)
    np.testing.assert_array_equal(colors, expected[..., :3], strict=True)
    if expected.shape[2] == 4:
        np.testing.assert_array_equal(image.pixels[..., -1], expected[..., 3])


@files(
    "exif/*",
    "jpeg/*",
    "webp/*",
    "other/hopper*",
    "other/pil*",
    "tiff/hopper.tif",
    "tiff/multipage.tiff",
    "tiff/tiff_*",
)
def test_the_picture_is_the_one_that_pillow_shows(path):
    image = gpucore.read_image(path)
    with PIL.Image.open(path) as picture:
        expected = np.atleast_3d(ImageOps.exif_transpose(picture).convert("RGBA"))
    shown = np.broadcast_to(image.colors >> (8 * image.pixels.itemsize - 8), expected[..., :3].shape)
    assert np.abs(shown - expected[..., :3].astype(int))[expected[..., 3] > 64].max() <= 4


@pytest.mark.parametrize(
    ("name", "axes", "shape", "dtype"),
    [
        ("10ct_32bit_128.tiff", "YX", (128, 128), "float32"),
        ("sample.ome.tiff", "YXC", (6, 6, 2), "uint8"),
        ("skimage_blobs_3d_fiji_skeleton.tif", "ZYX", (30, 32, 32), "uint8"),
        ("skimage_multipage_rgb.tif", "ZYXC", (2, 10, 10, 3), "float64"),
        ("tiff_tiled_planar_16bit_RGB.tiff", "YXC", (40, 100, 3), "uint16"),
    ],
)
def test_stacks_and_planes_have_their_axes(name, axes, shape, dtype):
    image = gpucore.read_image(FORMATS / "tiff" / name)
    assert (image.axes, image.pixels.shape, image.pixels.dtype) == (axes, shape, dtype)


@files("nifti/*")
def test_nifti_equals_nibabels_and_its_labels_overlay_it(path, tmp_path):
    nibabel = pytest.importorskip("nibabel")
    image, expected = gpucore.read_image(path), nibabel.load(path)
    np.testing.assert_allclose(image.pixels.T, expected.get_fdata(), rtol=1e-6)
    np.testing.assert_allclose(image.spacing[::-1], expected.header.get_zooms()[:3], rtol=1e-6)
    gpucore.io.write_labels(tmp_path / "a.nii.gz", image.pixels > 500, like=image)
    labels = nibabel.load(tmp_path / "a.nii.gz")
    np.testing.assert_array_equal(labels.affine, expected.affine)
    np.testing.assert_array_equal(labels.dataobj, expected.get_fdata() > 500)


@files("pngsuite_corrupt/*.png")
def test_a_corrupt_file_gets_one_line(path):
    with pytest.raises(gpucore.InputError, match=rf"\A.*{path.name}: .*\.\Z"):
        gpucore.read_image(path)


@pytest.mark.parametrize("folder", ["scribbles1", "scribbles2"])
def test_published_scribbles_are_read_by_index(folder):
    for path in sorted(shared_data.require(f"grabcut50/{folder}").iterdir())[::5]:
        with PIL.Image.open(path) as picture:
            indices = np.array(picture)
        np.testing.assert_array_equal(gpucore.io.read_labels(path).pixels, indices)
        np.testing.assert_array_equal(gpucore.io.read_mask(path), indices != 0)
