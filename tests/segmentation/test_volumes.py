import numpy as np
import pytest

import gpucore
from gpucore import LiveSegmentation, SegmentSettings, segment
from gpucore.segmentation.energy._pairwise import PairwiseTerm
from gpucore.segmentation.features._pixel_grid import PixelGrid

SHAPE, BOX = (18, 22, 26), (3, 2, 1, 23, 20, 17)
Z, Y, X = np.indices(SHAPE)
RADIUS = np.sqrt((Z - 9) ** 2 + (Y - 11) ** 2 + (X - 13) ** 2)
BALL = RADIUS < 7
VOLUME = 100 * BALL + np.random.default_rng(0).normal(50, 4, SHAPE)
ONE_SLICE = {"foreground": (Z == 9) & (RADIUS < 4), "background": (Z == 9) & (RADIUS > 11)}


@pytest.mark.parametrize("options", [{}, {"connectivity": 26}, {"method": "watershed"}], ids=str)
@pytest.mark.parametrize("prompts", [{"box": BOX}, ONE_SLICE], ids=["box", "strokes on one slice"])
def test_a_ball_is_found_in_every_slice(backend, prompts, options):
    np.testing.assert_array_equal(segment(VOLUME, **prompts, **options, backend=backend).labels, BALL)


def test_channels_may_be_on_any_axis(backend):
    image = np.stack([np.ones(SHAPE), VOLUME], axis=1)
    np.testing.assert_array_equal(segment(image, BOX, channel_axis=1, backend=backend).labels, BALL)


def test_two_objects_in_a_volume(backend):
    truth = BALL * (1 + (X > 13))
    strokes = truth * ((Z == 9) & (abs(Y - 11) < 3) & (abs(abs(X - 13.5) - 3.5) < 2))
    np.testing.assert_array_equal(
        segment(VOLUME + 60 * (truth == 2), None, strokes, backend=backend).labels, truth
    )


@pytest.mark.parametrize("connectivity", [6, 26])
@pytest.mark.parametrize("spacing", [(1, 1, 1), (5, 1, 1), (1, 0.5, 0.5), (1, 3, 1)])
def test_a_flat_cut_costs_its_area_whichever_axis_it_crosses(spacing, connectivity):
    term = PairwiseTerm.choose(PixelGrid.checked(SHAPE, spacing), 1, connectivity)
    directions = np.array(term.directions)
    per_voxel = [directions[directions[:, 2 - axis] != 0, 3].sum() for axis in range(3)]
    per_area = np.multiply(per_voxel, spacing)
    np.testing.assert_allclose(per_area, per_area.mean(), rtol=0.15)


@pytest.mark.parametrize(("spacing", "follows"), [((8, 1, 1), "row"), ((1, 8, 8), "slice")])
def test_a_watershed_takes_the_gentlest_slope(backend, spacing, follows):
    # The unmarked voxel is 30 from the seed in its own slice, and 20 from the one in the next.
    volume, strokes = np.array([[[0, 30, 999]], [[90, 50, 999]]]), np.array([[[1, 0, 0]], [[3, 2, 0]]])
    labels = segment(
        volume, None, strokes, volume == 999, spacing=spacing, method="watershed", backend=backend
    ).labels
    assert labels[0, 0, 1] == {"row": 2, "slice": 1}[follows]


def test_live_strokes_land_in_their_slice_and_patches_are_blocks(backend):
    live = LiveSegmentation(VOLUME, spacing=(2, 1, 1), backend=backend)
    live.set_box(BOX)
    patch = live.refit()
    assert (patch.x0, patch.y0, patch.z0, patch.labels.shape) == (7, 5, 3, (13, 13, 13))
    live.set_strokes(12, 10, np.full((2, 3), -1), z0=4)
    live.configure(SegmentSettings(connectivity=26))
    live.update()
    assert not live.labels()[4, 10:12, 12:15].any()
    assert live.labels()[12, 11, 13]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"box": (1, 2, 9, 9)}, "not six numbers.*channel_axis"),
        ({"box": (1, 2, 30, 9, 9, 40)}, r"outside the image \(26x22x18\)"),
        ({"box": BOX, "spacing": (1, 0, 1)}, "spacing is"),
        ({"box": BOX, "connectivity": 18}, "6 or 26"),
    ],
)
def test_prompts_that_do_not_suit_a_volume_get_a_plain_message(arguments, message):
    with pytest.raises(gpucore.InputError, match=message):
        segment(VOLUME, **arguments, backend="cpu")
