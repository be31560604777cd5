"""A cut-out is cropped, put on a colour, and written as JPEG."""

from pathlib import Path

import nibabel
import numpy as np
import PIL.Image
import pytest
from PIL import ImageCms

import gpucore
from gpucore.io import Image
from kerf.pipeline import CutoutOptions, ExportOptions, Kind, Result, export
from tests.matting.composites import blend, disc

LABELS = np.pad(np.ones((10, 20), np.uint8), [(3, 17), (25, 15)])
RED = np.full((30, 60, 3), (200, 0, 0), np.uint8)


@pytest.fixture
def written(tmp_path):
    def write(image, labels=LABELS, name="out.png", soft=False, **options):
        result = Result(image, Path("in.png"), labels, ["object"])
        export(tmp_path / name, Kind.CUTOUT, result, ExportOptions(soft, cutout=CutoutOptions(**options)))
        return gpucore.read_image(tmp_path / name)

    return write


@pytest.mark.parametrize(
    ("options", "room"), [({"crop": True}, 0), ({"padding": 7}, 7), ({"padding": "25%"}, 5)]
)
def test_the_padding_is_the_same_on_every_side_even_past_the_images_edge(written, options, room):
    alpha = written(Image(RED, "YXC"), **options).pixels[..., -1]
    assert np.array_equal(alpha, np.pad(np.full((10, 20), 255), room))


def test_an_empty_cutout_keeps_its_frame(written):
    assert written(Image(RED, "YXC"), 0 * LABELS, padding=3).shape == LABELS.shape


@pytest.mark.parametrize(("dtype", "white"), [(np.uint8, 255), (np.uint16, 65535), (np.float32, 1)])
def test_a_soft_edge_blends_with_the_new_colour_and_not_the_old(written, dtype, white):
    alpha, red = disc(80, 5), np.array([1, 0, 0])
    image = Image((white * blend(alpha, red, np.array([0, 1, 0]))).astype(dtype), "YXC")
    result = written(image, alpha > 0.5, "out.tif", soft=True, background_color="blue")
    assert (result.pixels.dtype, result.has_alpha) == (dtype, False)
    assert np.abs(result.pixels / white - blend(alpha, red, np.array([0, 0, 1]))).max() < 0.04


@pytest.mark.parametrize(
    ("color", "behind", "front"), [("808080", 128, 9), ("0,255,0", [0, 255, 0], [9, 9, 9])]
)
def test_a_grey_picture_gets_colour_only_if_its_background_has_some(written, color, behind, front):
    pixels = written(Image(np.full(LABELS.shape, 9, np.uint8), "YX"), background_color=color).pixels
    assert (pixels[0, 0].tolist(), pixels[5, 30].tolist()) == (behind, front)


@pytest.mark.parametrize("pixels", [RED, RED.astype(np.uint16) * 257], ids=["8 bits", "16 bits"])
def test_a_jpeg_is_on_white(written, tmp_path, pixels):
    written(Image(pixels, "YXC"), name="out.JPG", padding=16)
    with PIL.Image.open(tmp_path / "out.JPG") as picture:
        assert (picture.format, picture.size, picture.getpixel((0, 0))) == ("JPEG", (52, 42), (255, 255, 255))
        assert np.abs(np.subtract(picture.getpixel((26, 21)), (200, 0, 0))).max() < 6


def test_the_colour_is_converted_to_the_photos_profile(written):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    result = written(Image(RED, "YXC", icc_profile=swapped), background_color="red")
    assert (result.icc_profile, result.pixels[0, 0].tolist()) == (swapped, [0, 0, 255])


def test_a_cropped_scan_keeps_its_place_in_space(written, tmp_path):
    voxels = np.arange(6 * 8 * 10, dtype=np.int16).reshape(10, 8, 6)
    affine = np.array([[0, -2, 0, 30], [0.5, 0, 0, -7], [0, 0, 3, 11], [0, 0, 0, 1]])
    nibabel.save(nibabel.Nifti1Image(voxels, affine), tmp_path / "in.nii")
    labels = np.zeros((6, 8, 10), np.uint8)
    labels[0:2, 3:5, 4:7] = 1
    written(gpucore.read_image(tmp_path / "in.nii"), labels, "out.nii", padding=1)
    cropped = nibabel.load(tmp_path / "out.nii")
    assert (cropped.shape, cropped.dataobj[1, 1, 0]) == ((5, 4, 3), voxels[4, 3, 0])
    assert np.allclose(cropped.affine @ [1, 1, 0, 1], affine @ [4, 3, 0, 1])


@pytest.mark.parametrize(
    "options",
    [
        {"padding": -1},
        {"padding": "2.5"},
        {"padding": "500%"},
        {"padding": 10**6},
        {"background_color": "whit"},
        {"background_color": "300,0,0"},
        {"background_color": "#ffffff80"},
        {"edge_width": 0},
    ],
)
def test_a_value_that_cannot_be_used_is_refused(options):
    with pytest.raises(gpucore.InputError, match="Give"):
        CutoutOptions(**options)
