import numpy as np
import pytest

import gpucore
from gpucore.io import Image
from kerf.pipeline import cutout
from tests.matting.composites import blend, disc

ALPHA = disc(80, 5)
LABELS = np.where(ALPHA > 0.5, 3, 0).astype(np.uint8)


@pytest.mark.parametrize(("dtype", "white"), [(np.uint8, 255), (np.uint16, 65535), (np.float32, 1)])
@pytest.mark.parametrize(("front", "back"), [([1, 0, 0], [0, 1, 0]), ([1], [0])], ids=["rgb", "grey"])
def test_the_edge_is_soft_and_has_the_objects_own_colour(dtype, white, front, back):
    pixels = (white * blend(ALPHA, np.array(front), np.array(back))).astype(dtype).squeeze()
    result = cutout(Image(pixels, "YXC"[: pixels.ndim], (2, 2), "mm", icc_profile=b"profile"), LABELS)
    assert (result.pixels.dtype, result.axes, result.has_alpha) == (dtype, "YXC", True)
    assert (result.spacing, result.icc_profile) == ((2, 2), b"profile")
    assert np.abs(result.pixels[..., -1] / white - ALPHA).max() < 0.03
    assert np.abs(result.colors[result.pixels[..., -1] > 0] / white - front).max() < 0.03
    assert not result.pixels[ALPHA == 0].any()


def test_the_images_own_transparency_is_kept():
    own = np.tile(np.linspace(0, 255, 80).round(), (80, 1))
    pixels = np.dstack([255 * ALPHA, own]).astype(np.uint8)
    result = cutout(Image(pixels, "YXC", has_alpha=True), LABELS)
    assert np.abs(result.pixels[..., -1] - own * ALPHA).max() < 8
    assert np.array_equal(pixels[..., -1], own)


@pytest.mark.parametrize(
    ("image", "labels", "soft"),
    [
        (Image(ALPHA, "YX"), LABELS, False),
        (Image(np.stack([ALPHA] * 3), "ZYX"), np.stack([LABELS] * 3), True),
        (Image(np.dstack([ALPHA] * 5), "YXC"), LABELS, True),
    ],
    ids=["asked for", "stack", "five channels"],
)
def test_hard_edges_keep_exactly_the_labelled_pixels(image, labels, soft):
    result = cutout(image, labels, soft=soft)
    assert np.array_equal(result.pixels[..., -1], labels != 0)
    assert np.array_equal(result.colors[labels != 0], image.colors[labels != 0])


PHOTO = Image(blend(ALPHA, np.array([250, 20, 0]), np.array([0, 200, 90])).astype(np.uint8), "YXC")


def test_a_cutout_is_the_same_bytes_from_the_gpu(device_backend, caplog):
    assert np.array_equal(cutout(PHOTO, LABELS, backend=device_backend).pixels, cutout(PHOTO, LABELS).pixels)
    assert not caplog.records


def test_the_cpu_takes_over_from_a_full_gpu(emulator, caplog):
    emulator.memory = 50_000
    with pytest.raises(gpucore.DeviceMemoryError):
        gpucore.matte(PHOTO.pixels, LABELS)
    assert np.array_equal(cutout(PHOTO, LABELS, backend="cuda").pixels, cutout(PHOTO, LABELS).pixels)
    assert "Softening the edge on the CPU" in caplog.text
