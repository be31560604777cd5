import numpy as np
import PIL.Image
import pytest
from PIL import ImageCms

from gpucore import InputError, read_image
from gpucore.io import Image, cutout, overlay, write_image

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
LABELS = np.zeros((8, 10), np.uint8)
LABELS[1:6, 2:7] = 1


def noise(dtype, *channels):
    values = np.random.default_rng(0).random((8, 10, *channels))
    return (values * (np.iinfo(dtype).max if np.dtype(dtype).kind in "ui" else 1)).astype(dtype)


@pytest.mark.parametrize(
    ("suffix", "dtype", "channels"),
    [
        *((".png", dtype, channels) for dtype in ("uint8", "uint16") for channels in [(), (3,)]),
        *(
            (".tif", dtype, channels)
            for dtype in ("uint8", "int16", "float32")
            for channels in [(), (2,), (3,), (6,)]
        ),
        (".webp", "uint8", (3,)),
    ],
)
def test_a_cutout_keeps_depth_and_profile(tmp_path, suffix, dtype, channels):
    if (suffix, dtype) == (".png", "uint16"):
        pytest.importorskip("imagecodecs")
    pixels = noise(dtype, *channels)
    path = tmp_path / f"a{suffix}"
    write_image(path, cutout(Image(pixels, "YXC"[: pixels.ndim], icc_profile=PROFILE), LABELS))
    found = read_image(path)
    assert (found.has_alpha, found.icc_profile, found.pixels.dtype) == (True, PROFILE, dtype)
    np.testing.assert_array_equal(found.colors, np.atleast_3d(pixels) * LABELS[..., None])
    opaque = {"uint8": 255, "uint16": 65535, "int16": 32767, "float32": 1}[dtype]
    np.testing.assert_array_equal(found.pixels[..., -1], LABELS.astype(int) * opaque)


def test_a_cutout_keeps_the_transparency_that_it_had():
    pixels = noise("uint8", 4)
    np.testing.assert_array_equal(cutout(pixels, LABELS).pixels[..., 3], pixels[..., 3] * LABELS)


@pytest.mark.parametrize(
    ("axes", "spacing", "unit"), [("YX", (0.5, 0.25), "µm"), ("ZYX", (3, 0.5, 0.25), "nm")]
)
def test_tiff_keeps_spacing(tmp_path, axes, spacing, unit):
    write_image(tmp_path / "a.tif", Image(np.zeros((5, 6, 7)[-len(axes) :], np.uint8), axes, spacing, unit))
    found = read_image(tmp_path / "a.tif")
    assert (found.axes, found.spacing, found.unit) == (axes, spacing, unit)


@pytest.mark.parametrize(
    ("name", "pixels", "cause"),
    [
        ("a.jpg", noise("uint8", 4), r"cannot hold transparency\. Use \.png or \.tif"),
        ("a.webp", noise("uint16", 3), "cannot hold uint16"),
        ("a.png", noise("float32"), r"cannot hold float32 pixels\. Use \.tif"),
        ("a.png", noise("uint8", 5), "5 channels"),
        ("a.webp", np.zeros((1, 20_000), np.uint8), "16,383"),
        ("a.doc", noise("uint8"), "must end in"),
        ("a.png", np.zeros(5), "An image is"),
    ],
)
def test_nothing_is_dropped_silently(tmp_path, name, pixels, cause):
    with pytest.raises(InputError, match=cause):
        write_image(tmp_path / name, pixels)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "kind"), [("a.JPG", "JPEG"), ("a.bmp", "BMP"), ("a.tiff", "TIFF")])
def test_the_suffix_gives_the_format(tmp_path, name, kind):
    write_image(tmp_path / name, np.full((8, 8, 3), (200, 30, 90), np.uint8))
    with PIL.Image.open(tmp_path / name) as picture:
        assert picture.format == kind
        np.testing.assert_allclose(picture.getpixel((3, 3)), (200, 30, 90), atol=2)


def test_an_overlay_tints_and_outlines_only_the_objects():
    labels = LABELS.copy()
    labels[:, 8:] = 2
    shown = overlay(np.zeros((8, 10, 3), np.uint8), labels).pixels
    np.testing.assert_array_equal(shown.any(axis=2), labels != 0)
    assert shown[1, 4].max() == 255 > shown[3, 4].max()
    assert shown[3, 4].tolist() != shown[3, 9].tolist()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("pixels", "expected"),
    [
        (np.uint16([[1000, 1100, 1400]]), [0, 64, 255]),
        (np.int16([[-32768, 0, 32767]]), [0, 128, 255]),
        (np.float32([[np.nan, -1e-6, 1e-6, np.inf]]), [0, 0, 255, 255]),
        (np.float16([[-60_000, 60_000]]), [0, 255]),
        (np.full((1, 2), np.nan), [0, 0]),
        (np.full((1, 2), 5.0), [0, 0]),
    ],
)
def test_an_overlay_shows_the_range_that_is_used(pixels, expected):
    shown = overlay(pixels, np.zeros(pixels.shape, int)).pixels
    np.testing.assert_allclose(shown[0], np.transpose([expected] * 3), atol=1)


@pytest.mark.parametrize("render", [cutout, overlay])
def test_rendering_checks_sizes_and_leaves_its_input_alone(render):
    pixels = noise("uint8", 3)
    render(pixels, LABELS)
    np.testing.assert_array_equal(pixels, noise("uint8", 3))
    with pytest.raises(InputError, match="labels are 8x10, and the image is 10x8"):
        render(pixels, LABELS.T)


@pytest.mark.parametrize("suffix", [".tif", ".nii"])
@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((10, 64, 48), "ZYX"),
        ((5, 9, 8), "ZYX"),
        ((20, 20, 17), "ZYX"),
        ((20, 20, 16), "YXC"),
        ((2, 2, 3), "YXC"),
        ((5, 9, 8, 2), "ZYXC"),
    ],
)
def test_a_bare_array_has_the_axes_that_segment_gives_it(tmp_path, suffix, shape, axes):
    pixels = np.random.default_rng(0).integers(0, 255, shape, np.uint8)
    write_image(tmp_path / f"a{suffix}", pixels)
    image = read_image(tmp_path / f"a{suffix}")
    assert image.axes == axes
    np.testing.assert_array_equal(image.pixels, pixels)


@pytest.mark.parametrize("render", [cutout, overlay])
@pytest.mark.parametrize(("shape", "axes"), [((9, 8, 30), 3), ((9, 8, 30), 2), ((9, 8, 4), 3)])
def test_the_labels_tell_a_volume_from_a_picture_of_many_channels(render, shape, axes):
    assert render(np.ones(shape, np.uint8), np.ones(shape[:axes], bool)).shape == shape[:axes]
