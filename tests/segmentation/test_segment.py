import threading

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import gpucore
from gpucore import segment
from gpucore.segmentation.grabcut import _coarse_fit

SHAPE, BOX = (48, 70), (12, 4, 56, 44)
Y, X = np.indices(SHAPE)
DISC = (Y - 24) ** 2 + (X - 33) ** 2 < 15**2


def noisy_disc(channels=3, seed=0):
    """In 0 to 1. Only the last channel tells the disc from its background."""
    image = np.random.default_rng(seed).normal(0.3, 0.03, (*SHAPE, channels))
    image[DISC, -1] += 0.4
    return image


def mask_at(*index):
    mask = np.zeros(SHAPE, bool)
    mask[index] = True
    return mask


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 9])
def test_a_box_finds_a_disc_in_any_number_of_channels(backend, channels):
    result = segment(noisy_disc(channels).squeeze(), BOX, backend=backend)
    assert (result.backend, result.labels.dtype) == (backend, np.uint8)
    np.testing.assert_array_equal(result.labels, DISC)


@pytest.mark.parametrize(
    ("dtype", "low", "span"),
    [("u1", 0, 255), (">u2", 30000, 100), ("i2", -1000, 3000), ("i8", 0, 1e15), ("f2", 0, 1),
     ("f4", 0, 1e-20), ("f4", 0, 1e-39), ("f8", -1e308, 1.7e308)],
)  # fmt: skip
def test_the_range_that_an_image_uses_does_not_matter(backend, dtype, low, span):
    image = (low + span * noisy_disc()).astype(dtype)
    np.testing.assert_array_equal(segment(image, BOX, backend=backend).labels, DISC)


@pytest.mark.parametrize("odd", [np.nan, np.inf, -np.inf, 1e12])
def test_an_odd_pixel_does_not_spoil_the_rest(backend, odd):
    image = noisy_disc(1)
    image[1, 1] = odd
    np.testing.assert_array_equal(segment(image, BOX, backend=backend).labels, DISC)


@pytest.mark.parametrize(
    "prompts",
    [
        {"box": (0, 0, 70, 48)},
        {"box": (-20, 4.5, 56, 900)},
        {"foreground": mask_at(24, 33)},
        {"foreground": 255 * mask_at(24, slice(25, 40)).astype(np.uint8)},
        {"foreground": mask_at(24, slice(25, 40)), "background": mask_at(3, slice(None))},
        {"box": BOX, "background": mask_at(5, slice(None))},
    ],
    ids=["whole image", "partly outside", "click", "object strokes", "both strokes", "box and stroke"],
)
def test_every_kind_of_prompt_finds_the_disc(backend, prompts):
    np.testing.assert_array_equal(segment(noisy_disc(), **prompts, backend=backend).labels, DISC)


@pytest.mark.parametrize(("smoothness", "color_weight"), [(1, 1), (1000, 0), (0, 1000), (0, 0)])
def test_strokes_are_obeyed_against_all_evidence(backend, smoothness, color_weight):
    foreground, background = mask_at([1, 6], [1, 14]), mask_at(24, 33)
    weights = {"smoothness": smoothness, "color_weight": color_weight}
    labels = segment(noisy_disc(), BOX, foreground, background, **weights, backend=backend).labels
    assert labels[foreground].all()
    assert not labels[background].any()
    assert labels[:4].sum() == 1


@pytest.mark.parametrize("prompts", [{"box": BOX}, {"foreground": mask_at(24, 33)}], ids=["box", "click"])
def test_a_watershed_finds_the_disc(backend, prompts):
    np.testing.assert_array_equal(
        segment(noisy_disc(), **prompts, method="watershed", backend=backend).labels, DISC
    )


def test_a_watershed_keeps_thin_touching_objects_apart_under_their_own_numbers(backend):
    truth = np.zeros(SHAPE, int)
    truth[20, 5:60], truth[21, 5:60] = 3, 700
    image = np.minimum(truth, 6) + np.random.default_rng(1).normal(0, 0.1, SHAPE)
    result = segment(image, foreground=truth * (X == 30), method="watershed", backend=backend)
    np.testing.assert_array_equal(result.labels, truth)


def test_a_small_bright_object_keeps_its_inner_contrast():
    distance = np.hypot(*(np.indices((900, 900)) - 450))
    image = (
        np.random.default_rng(2).normal(100, 3, distance.shape)
        + 900 * (distance < 20)
        + 4000 * (distance < 11)
    )
    background = (np.abs(distance - 16) < 1) | (np.abs(distance - 60) < 1)
    labels = segment(image.astype(np.uint16), None, distance < 3, background, backend="cpu").labels
    np.testing.assert_array_equal(labels, distance < 11)


def test_flicker_in_an_unused_channel_is_not_taken_for_edges():
    image = np.random.default_rng(3).integers(0, 2, (*SHAPE, 3), dtype=np.uint8)
    image[DISC, 0] += 200
    labels = segment(image, foreground=mask_at(24, 33), method="watershed", backend="cpu").labels
    np.testing.assert_array_equal(labels, DISC)


def test_one_click_takes_in_the_shades_around_it():
    rng = np.random.default_rng(4)
    shades = np.kron(rng.integers(120, 255, (20, 20)), np.ones((12, 12)))
    square = np.pad(np.ones((120, 120), bool), 60)
    click = np.zeros_like(square)
    click[126, 126] = True
    image = np.where(square, shades, rng.normal(30, 5, square.shape))
    np.testing.assert_array_equal(segment(image, foreground=click, backend="cpu").labels, square)


@pytest.mark.parametrize("radius", [5, 10, 20, 60])
def test_one_click_finds_an_object_of_any_size(radius):
    distance = np.hypot(*(np.indices((300, 300)) - 150))
    image = np.random.default_rng(5).normal(80, 5, distance.shape) + 60 * (distance <= radius)
    labels = segment(image, foreground=distance < 1, backend="cpu").labels
    assert labels[distance < radius].all()
    assert not labels[distance > radius + 1].any()


@pytest.mark.parametrize(("dtype", "value"), [("u2", 65535), ("f4", -9999)])
def test_many_hot_or_missing_pixels_do_not_flatten_a_faint_object(dtype, value):
    disc = np.hypot(*(np.indices((400, 400)) - 200)) < 50
    image = (np.random.default_rng(6).normal(100, 3, disc.shape) + 30 * disc).astype(dtype)
    image[5, ::10] = value
    np.testing.assert_array_equal(segment(image, (120, 120, 280, 280), backend="cpu").labels, disc)


def test_a_flat_image_has_no_object_in_a_box(backend):
    assert not segment(np.full(SHAPE, 7), BOX, backend=backend).labels.any()


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 2)])
def test_tiny_images_keep_their_stroke(backend, shape):
    image = np.arange(np.prod(shape)).reshape(shape)
    assert segment(image, foreground=image == 0, backend=backend).labels[0, 0] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Nothing marks the object"),
        ({"background": mask_at(3, 3)}, "Nothing marks the object"),
        ({"box": (100, 0, 120, 20)}, r"outside the image \(70x48\)"),
        ({"box": (30, 30, 10, 10)}, "is empty"),
        ({"box": (1, 2, 3)}, "not four numbers"),
        ({"box": (1, 2, 3, np.nan)}, "not four numbers"),
        ({"foreground": np.ones((70, 48))}, "must be a mask of shape"),
        ({"foreground": Y / 100}, "must be a mask, or hold object numbers"),
        ({"foreground": mask_at(3, 3), "background": mask_at(3, slice(None))}, "overlap, on 1 of"),
        ({"box": BOX, "smoothness": -1}, "smoothness is -1"),
        ({"box": BOX, "method": "magic"}, "method is 'magic'"),
        ({"box": BOX, "backend": "gpu"}, "backend is 'gpu'"),
        ({"box": BOX, "image": np.zeros((2, 3, 4, 5, 6))}, "image has shape"),
        ({"box": BOX, "image": "photo.jpg"}, "pixels are integers or floats"),
    ],
)
def test_prompts_that_cannot_work_get_a_plain_message(arguments, message):
    with pytest.raises(gpucore.InputError, match=message):
        segment(**{"image": noisy_disc(), "backend": "cpu", **arguments})


@pytest.mark.parametrize("prompt", ["box", "strokes", "prior"])
@pytest.mark.parametrize("kind", ["colour", "grey", "six floats", "volume"])
def test_both_backends_give_the_same_model_and_mask(device, monkeypatch, kind, prompt):
    step = 8 if device.name.startswith("emulated") else 1
    for name in ("_CELLS", "_BOX_CELLS", "_MANY_CELLS"):  # A small image must still be reduced.
        monkeypatch.setattr(
            _coarse_fit, name, getattr(_coarse_fit, name) // step**2 // (1 + 4 * (kind == "volume"))
        )
    photo = data.coffee()[::step, ::step]
    image = {
        "colour": photo,
        "grey": photo[..., 1],
        "six floats": np.dstack([photo / 7, np.sqrt(photo + 0.1)]),
        "volume": np.stack([np.roll(photo[..., 1], shift, 1) for shift in range(3)]),
    }[kind]
    x0, y0, x1, y1 = np.array([70, 10, 490, 395]) // step
    chances = 1 - np.hypot(*(np.indices((10, 15)) - [[[4.5]], [[6.5]]])) / 10
    states = []
    for name in ("cpu", "cuda"):
        live = gpucore.LiveSegmentation(image, spacing=(3, 1, 1) if kind == "volume" else None, backend=name)
        live.configure(gpucore.SegmentSettings(smoothness=1 / step))
        if prompt == "box":
            live.set_box((x0, y0, 0, x1, y1, 3) if kind == "volume" else (x0, y0, x1, y1))
        elif prompt == "prior":
            live.set_prior(chances[None] if kind == "volume" else chances)
            live.set_strokes(240 // step, 160 // step, np.full((3, 3), -1))
            live.set_strokes(560 // step, 40 // step, np.ones((3, 3), int))
        else:
            live.set_strokes(200 // step, 140 // step, np.ones((2, 160 // step), int))
            live.set_strokes(540 // step, 40 // step, np.full((300 // step, 2), -1))
        assert live.refit() is not None
        live.set_strokes(300 // step, 20 // step, np.full((3, 3), -1))
        live.update()
        states.append((live.model, live.labels()))
    assert states[0][0] == states[1][0]
    np.testing.assert_array_equal(states[0][1], states[1][1])


def test_a_device_image_gives_device_labels(device):
    labels = segment(device.xp.asarray(noisy_disc()), foreground=device.xp.asarray(mask_at(24, 33))).labels
    assert type(labels) is device.xp.ndarray
    np.testing.assert_array_equal(labels.get(), DISC)


def test_progress_is_reported_and_can_cancel(backend):
    cancel, reports = threading.Event(), []

    def stop_at_second_object(report):
        reports.append((report.stage, report.done, report.total))
        if report.done == 1:
            cancel.set()

    with pytest.raises(gpucore.Cancelled):
        segment(noisy_disc(), [BOX] * 3, backend=backend, progress=stop_at_second_object, cancel=cancel)
    assert reports == [("fitting", 0, 3), ("cutting", 0, 3), ("cutting", 1, 3)]


@pytest.mark.parametrize(("dtype", "fill"), [("f4", -9999), ("i2", -32768), ("u2", 65535), ("f4", -3.4e38)])
@pytest.mark.parametrize("columns", [4, 100])
def test_a_large_area_with_no_data_does_not_flatten_the_rest(backend, dtype, fill, columns):
    image = np.pad(
        (100 + 50 * noisy_disc(1)[..., 0]).astype(dtype), ((0, 0), (0, columns)), constant_values=fill
    )
    np.testing.assert_array_equal(segment(image, BOX, backend=backend).labels[:, :70], DISC)


@pytest.mark.parametrize("color", [[100], [100, 30, 0]])
def test_an_antenna_thinner_than_the_coarse_cells_is_kept(color):
    y, x = np.indices((600, 800))
    beetle = (np.hypot(y - 300, x - 400) < 100) | ((abs(x - 400) < 2) & (y > 60) & (y < 300))
    image = beetle[..., None] * color + np.random.default_rng(7).normal(50, 3, (600, 800, len(color)))
    assert (segment(image, (280, 40, 520, 420), backend="cpu").labels != beetle).sum() < 20


def test_a_stroke_with_soft_edges_is_one_object(backend):
    stroke = ndimage.gaussian_filter(255.0 * (np.hypot(Y - 24, X - 33) < 6), 1).astype(np.uint8)
    np.testing.assert_array_equal(segment(noisy_disc(), foreground=stroke, backend=backend).labels, DISC)


def test_two_hundred_numbered_dots_are_not_taken_for_soft_edges():
    dots = np.zeros(SHAPE, np.uint8)
    dots[4:44:4, 4:64:3] = np.arange(1, 201).reshape(10, 20)
    labels = segment(noisy_disc(), foreground=dots, method="watershed", backend="cpu").labels
    np.testing.assert_array_equal(labels[dots > 0], dots[dots > 0])
