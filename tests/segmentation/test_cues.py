"""Each part of the energy, on a picture where only that part can give the right mask."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import gpucore
from gpucore import segment
from gpucore.segmentation.energy import _weights
from gpucore.segmentation.grabcut import _coarse_fit

Y, X = np.indices((120, 160))
BODY = np.hypot(Y - 60, X - 70) < 30
SPECK = (abs(Y - 26) < 2) & (abs(X - 108) < 2)
PROMPTS = {
    "box": {"box": (30, 18, 118, 98)},
    "strokes": {"foreground": (Y == 60) & (abs(X - 70) < 20), "background": (Y == 110) & (abs(X - 70) < 50)},
    "prior": {"prior": np.roll(BODY, 2, 1)},
}


def picture(mask):
    colors = np.where(mask[..., None], (220, 60, 40), (40, 90, 160))
    return colors + np.random.default_rng(0).normal(0, 3, colors.shape)


@pytest.fixture
def large_cells(monkeypatch):
    """Cells of many pixels, as in a large photo."""
    monkeypatch.setattr(_coarse_fit, "_CELLS", 1200)
    monkeypatch.setattr(_coarse_fit, "_BOX_CELLS", 800)
    monkeypatch.setattr(_weights, "LEAST_COMPONENT", 0.05)


@pytest.mark.parametrize("prompts", PROMPTS.values(), ids=PROMPTS)
def test_a_speck_that_only_pixels_show_is_dropped(backend, large_cells, prompts):
    labels = segment(picture(BODY | SPECK), **prompts, smoothness=0.2, backend=backend).labels
    np.testing.assert_array_equal(labels, BODY)


def test_a_speck_stays_dropped_in_a_restored_state_until_a_stroke_claims_it(backend, large_cells):
    settings, image, box = (
        gpucore.SegmentSettings(smoothness=0.2),
        picture(BODY | SPECK),
        PROMPTS["box"]["box"],
    )
    first, live = (gpucore.LiveSegmentation(image, backend=backend) for _ in range(2))
    nothing = np.zeros(BODY.shape, int)
    first.restore(boxes=[box], strokes=nothing, labels=nothing, model=None, settings=settings)
    first.refit()
    live.restore(boxes=[box], strokes=nothing, labels=first.labels(), model=first.model, settings=settings)
    live.update()
    np.testing.assert_array_equal(live.labels(), BODY)
    live.set_strokes(108, 26, np.ones((1, 1), int))
    live.update()
    np.testing.assert_array_equal(live.labels(), BODY | SPECK)


def test_texture_alone_sets_an_object_apart():
    y, x = np.indices((480, 640))
    rough = np.hypot(y - 240, x - 300) < 120
    image = 128 + 40 * rough * (-1) ** (x + y) + np.random.default_rng(1).normal(0, 2, rough.shape)
    for prompts in ({"box": (150, 90, 470, 400)}, {"foreground": (y == 240) & (abs(x - 300) < 80)}):
        found = segment(image, **prompts, backend="cpu").labels > 0
        assert (found != rough).sum() < 0.05 * rough.sum()


def test_a_click_grows_over_an_object_of_two_colours_and_long_strokes_keep_to_theirs():
    image, lower = picture(BODY), BODY & (Y > 70)
    image[lower] += (0, 150, 0)
    click, scribble = (
        np.hypot(Y - 50, X - 70) < 2,
        ndimage.binary_erosion(BODY & ~lower, iterations=3) & (Y % 4 == 0),
    )
    np.testing.assert_array_equal(segment(image, foreground=click, backend="cpu").labels, BODY)
    np.testing.assert_array_equal(segment(image, foreground=scribble, backend="cpu").labels, BODY & ~lower)


@pytest.mark.parametrize("spot", [(50, 45), (125, 155), (195, 275), (260, 115)])
def test_a_click_on_a_coin_takes_that_coin_alone(spot):
    y, x = np.indices(data.coins().shape)
    away = np.hypot(y - spot[0], x - spot[1])
    found = segment(data.coins(), foreground=away < 3, backend="cpu").labels > 0
    assert found[away < 10].all()
    assert not found[away > 38].any()


@pytest.mark.parametrize("noise", [0, 8, 20])
def test_a_dab_removes_a_whole_look_alike_from_a_box(noise):
    y, x = np.indices((300, 300))
    wanted, twin = np.hypot(x - 110, y - 150) < 60, np.hypot(x - 220, y - 150) < 35
    image = 60 + 120 * (wanted | twin) + np.random.default_rng(0).normal(0, noise, wanted.shape)
    dab = (abs(y - 150) < 2) & (abs(x - 220) < 6)
    labels = segment(image, (45, 85, 260, 215), background=dab, backend="cpu").labels
    assert (labels != wanted).sum() < 20


@pytest.mark.parametrize("noise", [0, 4])
def test_a_dab_that_strays_over_the_edge_of_a_boxed_object_takes_only_itself(backend, noise):
    y, x = np.indices((120, 120))
    disc, dab = np.hypot(x - 60, y - 60) < 40, np.hypot(x - 100, y - 60) < 5
    image = 60 + 120 * disc + np.random.default_rng(0).normal(0, noise, disc.shape)
    labels = segment(image, (12, 12, 108, 108), background=dab, backend=backend).labels
    assert (labels != (disc & ~dab)).sum() < dab.sum()


def test_a_priors_small_pieces_are_no_specks(backend, large_cells):
    labels = segment(picture(BODY | SPECK), prior=BODY | SPECK, backend=backend).labels
    np.testing.assert_array_equal(labels, BODY | SPECK)


def test_one_pixel_in_each_cell_of_a_grey_membrane_stain_fills_it():
    y, x = np.indices((168, 168))
    cells = (y // 24 * 7 + x // 24 + 1) * ((y % 24 > 1) & (x % 24 > 1))
    image = np.where(cells, 60, 180) + np.random.default_rng(0).normal(0, 5, cells.shape)
    clicks = (cells * ((y % 24 == 12) & (x % 24 == 12))).astype(np.uint32)
    labels = segment(image, foreground=clicks, backend="cpu").labels
    assert (labels == cells)[cells > 0].mean() > 0.95


@pytest.mark.parametrize("noise", [0, 3])
def test_a_box_takes_the_whole_of_a_disc_on_a_steep_ramp(backend, noise):
    y, x = np.indices((120, 120))
    disc = np.hypot(x - 60, y - 60) < 30
    image = 20 + 1.2 * x + 40 * disc + np.random.default_rng(0).normal(0, noise, disc.shape)
    labels = segment(image.astype(np.uint8), box=(27, 27, 94, 94), backend=backend).labels
    np.testing.assert_array_equal(labels, disc)
