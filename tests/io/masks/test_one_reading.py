"""A file reads the same as strokes, as a prior and as a truth; where it cannot tell, the user is asked."""

import pickle

import nibabel
import numpy as np
import PIL.Image
import pytest
import tifffile
from scipy import ndimage
from scipy.special import expit

from gpucore import InputError, segment
from gpucore.io import (
    AmbiguousPriorError,
    cutout,
    read_labels,
    read_mask,
    read_prior,
    read_strokes,
    write_image,
    write_labels,
)

Y, X = np.indices((200, 160))
RADIUS = np.hypot(Y - 90, X - 70)
DISC, SQUARE = RADIUS < 40, (abs(Y - 170) < 12) & (abs(X - 120) < 12)
LINE = (abs(Y - 20) < 3) & (X > 10)
SOFT = expit((40 - RADIUS) / 4)
PURPLE, TEAL, YELLOW = (68, 1, 84), (32, 144, 140), (253, 231, 36)


def readings(path):
    return read_strokes(path), read_prior(path), read_labels(path).pixels


def saved(path, pixels, palette=None, **settings):
    if path.suffix == ".npy":
        np.save(path, pixels)
        return path
    picture = PIL.Image.fromarray(pixels)
    if palette is not None:
        picture.putpalette(np.uint8(palette).tobytes())
    picture.save(path, **settings)
    return path


def assert_marks(path, expected):
    for found in (*readings(path), read_mask(path)):
        np.testing.assert_array_equal(found > 0.5, expected)


OWN = {
    "a lone 100": DISC * 100,
    "a lone 255 round a hole": ~DISC * 255,
    "128 round 255": np.array([0, 128, 255])[DISC * 1 + (RADIUS < 30)],
    "on 1": 1 + DISC,
    "on 2": 2 - DISC,
    "100 layers": Y // 2 + 1,
    "a ramp to 255": (Y + X) * 255 // 358,
    "grey when packed": DISC * 0x020202,
    "few and high": DISC * 70_000 + SQUARE * 3,
}


@pytest.mark.parametrize("name", OWN)
@pytest.mark.parametrize("suffix", [".png", ".tif", ".ome.tif", ".npy", ".nii", ".nii.gz"])
def test_labels_read_back_as_they_were_written(tmp_path, name, suffix):
    write_labels(tmp_path / f"a{suffix}", OWN[name])
    for found in readings(tmp_path / f"a{suffix}"):
        np.testing.assert_array_equal(found, OWN[name])


@pytest.mark.parametrize("suffix", [".png", ".tif", ".npy", ".nii"])
@pytest.mark.parametrize("write", [write_labels, write_image])
def test_a_mask_reads_back_as_it_was_written_even_if_it_looks_like_paper(tmp_path, suffix, write):
    write(tmp_path / f"a{suffix}", ~LINE)
    assert_marks(tmp_path / f"a{suffix}", ~LINE)


def test_a_cutout_of_flat_colours_is_one_object(tmp_path):
    write_image(tmp_path / "a.png", cutout(np.uint8([PURPLE, TEAL])[1 * (X > 70)], DISC))
    np.testing.assert_array_equal(read_prior(tmp_path / "a.png"), DISC)


def test_a_lone_number_reaches_the_cut(tmp_path):
    write_labels(tmp_path / "a.png", DISC * 100)
    labels = segment(DISC * 200.0, prior=read_prior(tmp_path / "a.png"), backend="cpu").labels
    np.testing.assert_array_equal(labels, DISC * 100)


@pytest.mark.parametrize("marked", [LINE, DISC], ids=["line", "disc"])
@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "I;16"])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_black_on_white_is_marked_in_every_mode(tmp_path, marked, mode, suffix):
    picture = PIL.Image.fromarray(np.uint16(65535 * ~marked) if mode == "I;16" else np.uint8(255 * ~marked))
    picture.convert(mode).save(tmp_path / f"a{suffix}")
    assert_marks(tmp_path / f"a{suffix}", marked)


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_soft_black_strokes_on_white_are_marked(tmp_path, name):
    path = saved(tmp_path / name, np.uint8(255 - ndimage.gaussian_filter(255.0 * LINE, 0.7)))
    assert (read_strokes(path) != LINE).sum() < 5
    assert ((read_prior(path) > 0.5) != LINE).sum() < 5


@pytest.mark.parametrize(
    "mask",
    [np.pad(np.ones((194, 154), bool), 3), Y > 12, RADIUS < 120, (X % 30 != 9) & (Y % 30 != 9), X >= 0],
    ids=["a margin", "ground", "a close-up", "cells", "everything"],
)
def test_a_mask_of_something_large_is_not_inverted(tmp_path, mask):
    path = saved(tmp_path / "a.png", np.uint8(255 * mask))
    found = (
        read_prior(path),
        read_labels(path).pixels,
        read_mask(path),
        read_strokes(path, background_value=0),
    )
    np.testing.assert_array_equal(np.greater(found, 0), [mask] * 4)


@pytest.mark.parametrize(
    "strokes",
    [LINE | ((Y > 194) & (X > 20)), (abs(X - Y / 2) < 4) | (abs(X - 80) < 6) | (abs(Y - 100) < 7) | (Y < 3)],
    ids=["along an edge", "across"],
)
def test_black_strokes_that_run_along_the_border_are_never_taken_for_their_paper(tmp_path, strokes):
    path = saved(tmp_path / "a.png", np.uint8(255 * ~(strokes | (abs(Y - 90) < 3) & (abs(X - 80) < 50))))
    marked = np.asarray(PIL.Image.open(path)) == 0
    np.testing.assert_array_equal([read_strokes(path), read_mask(path)], [marked] * 2)
    for read in (read_prior, lambda path, **told: read_labels(path, **told).pixels):
        with pytest.raises(AmbiguousPriorError, match="background_value="):
            read(path)
        np.testing.assert_array_equal(read(path, background_value=255) > 0, marked)
        np.testing.assert_array_equal(read(path, background_value=0) > 0, ~marked)


@pytest.mark.parametrize("strokes", [Y > 190, (Y > 190) & (X > 20) & (X < 140), RADIUS >= 120])
def test_black_that_keeps_to_the_border_could_be_strokes_or_what_a_mask_leaves(tmp_path, strokes):
    path = saved(tmp_path / "a.png", np.uint8(255 * ~strokes))
    with pytest.raises(AmbiguousPriorError, match="dark marks on white, or a white mask") as caught:
        read_strokes(path)
    assert caught.value.choices == (255, 0)
    np.testing.assert_array_equal(read_strokes(path, background_value=255), strokes)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.npy", "palette.png"])
@pytest.mark.parametrize("objects", [2 * DISC, 2 * DISC + 3 * SQUARE], ids=["one", "two"])
def test_labels_that_count_from_one_have_that_for_their_background(tmp_path, name, objects):
    palette = [(0, 0, 0), PURPLE, TEAL, YELLOW] if name == "palette.png" else None
    path = saved(tmp_path / name, np.uint8(objects.clip(min=1)), palette)
    np.testing.assert_array_equal(readings(path), [objects] * 3)
    np.testing.assert_array_equal(read_labels(path, background_value=0).pixels, objects.clip(min=1))


@pytest.mark.parametrize(
    ("labels", "background"),
    [(2 - DISC, 2), (np.array([2, 3, 1])[1 * DISC + (RADIUS < 30)], 2), (1 + (DISC | (Y > 170)), 1)],
    ids=["the object first", "Oxford's pets", "objects on the border"],
)
def test_labels_with_no_zero_and_no_plain_background_are_asked_about(tmp_path, labels, background):
    path = saved(tmp_path / "a.png", np.uint8(labels))
    for read in (read_strokes, read_prior, read_labels):
        with pytest.raises(AmbiguousPriorError, match="background_value=") as caught:
            read(path)
        assert (caught.value.choices[0], caught.value.choices[-1]) == (background, 0)
    expected = labels * (labels != background)
    np.testing.assert_array_equal(read_labels(path, background_value=background).pixels, expected)
    np.testing.assert_array_equal(read_prior(path, background_value=background), expected)
    np.testing.assert_array_equal(read_prior(path, prior_class=1), labels == 1)


@pytest.mark.parametrize("labels", [1 + Y // 40 * 4 + X // 40, 1 + Y // 67], ids=["tiles", "layers"])
def test_a_division_into_regions_has_no_background(tmp_path, labels):
    np.testing.assert_array_equal(read_labels(saved(tmp_path / "a.png", np.uint8(labels))).pixels, labels)


def test_a_told_background_leaves_a_file_alone_whose_own_is_plain(tmp_path):
    path = saved(tmp_path / "a.png", np.uint8(DISC + 2 * SQUARE))
    np.testing.assert_array_equal(read_labels(path, background_value=1).pixels, DISC + 2 * SQUARE)


def test_a_background_file_may_be_black_strokes_or_a_white_outside(tmp_path):
    frame = np.pad(np.zeros((194, 154), bool), 3, constant_values=True)
    for white, expected in ((~LINE, LINE), (~frame, frame), (~DISC, ~DISC), (LINE, LINE)):
        path = saved(tmp_path / "a.png", np.uint8(255 * white))
        np.testing.assert_array_equal(read_mask(path, background=True), expected)


@pytest.mark.parametrize("marked", [DISC, ~DISC], ids=["disc", "outside"])
@pytest.mark.parametrize("name", ["a.png", "a.bmp", "a.gif"])
def test_imagejs_inverted_palette_only_shows_the_mask(tmp_path, marked, name):
    ramp = np.arange(255, -1, -1).repeat(3)
    assert_marks(saved(tmp_path / name, np.uint8(255 * marked), ramp, optimize=False), marked)


@pytest.mark.parametrize(
    ("colors", "marked"),
    [
        ([PURPLE, YELLOW], DISC),
        ([PURPLE, YELLOW], ~DISC),
        ([(0, 0, 127), (127, 0, 0)], DISC | (Y > 180)),
        ([(0, 0, 90), (255, 255, 255)], DISC),
        ([(250, 248, 240), (0, 0, 0)], LINE),
        ([(0, 0, 0), (255, 0, 0)], ~DISC),
    ],
)
def test_a_mask_in_two_colours_is_one_object(tmp_path, colors, marked):
    assert_marks(saved(tmp_path / "a.png", np.uint8([(*color, 255) for color in colors])[1 * marked]), marked)


@pytest.mark.parametrize("name", ["a.png", "a.gif", "a.tif"])
def test_soft_colours_on_white_are_one_object(tmp_path, name):
    paint = np.clip(40.5 - RADIUS, 0, 1)
    pixels = np.uint8(255 - np.rint(paint * 25)[..., None] * [0, 10, 10])
    if name == "a.tif":
        tifffile.imwrite(tmp_path / name, np.float32(pixels / 255), photometric="rgb")
    else:
        saved(tmp_path / name, pixels)
    np.testing.assert_array_equal(read_strokes(tmp_path / name), pixels[..., 1] < 255)


def test_matplotlibs_mask_survives_jpeg(tmp_path):
    path = saved(tmp_path / "a.jpg", np.uint8([PURPLE, YELLOW])[1 * DISC])
    assert (read_prior(path) != DISC).sum() < 20


@pytest.mark.parametrize("paper", [(0, 0, 0, 255), (255, 255, 255, 255), (*PURPLE, 255), (0, 0, 0, 0)])
def test_each_flat_colour_is_an_object(tmp_path, paper):
    path = saved(tmp_path / "a.png", np.uint8([paper, (*YELLOW, 255), (*TEAL, 255)])[DISC + 2 * SQUARE])
    strokes, prior, truth = readings(path)
    np.testing.assert_array_equal([strokes, prior], [DISC + 2 * SQUARE] * 2)
    np.testing.assert_array_equal(truth, DISC * 0x24E7FD + SQUARE * 0x8C9020)


@pytest.mark.parametrize("form", ["grey", "alpha"])
def test_a_soft_mask_is_one_object_as_a_truth_too(tmp_path, form):
    grey = np.uint8(np.rint(255 * np.clip(40.5 - RADIUS, 0, 1)))
    path = saved(tmp_path / "a.png", grey if form == "grey" else np.dstack([0 * grey, grey]))
    np.testing.assert_array_equal(read_labels(path).pixels, read_strokes(path))
    assert (read_strokes(path) != DISC).sum() < 150


def test_a_truths_thin_band_of_doubt_is_no_object(tmp_path):
    path = saved(tmp_path / "a.png", np.uint8([0, 128, 255])[1 * DISC + (RADIUS < 38)])
    np.testing.assert_array_equal([read_labels(path).pixels, read_strokes(path)], [RADIUS < 38] * 2)


@pytest.mark.parametrize("error", [5e-5, 0.1])
def test_labels_that_scaling_left_near_whole_numbers_are_whole(tmp_path, error):
    labels = np.stack([3 * DISC + 7 * SQUARE] * 3)
    volume = nibabel.Nifti1Image(np.float32(labels - error * (labels == 3)).T, np.eye(4))
    nibabel.save(volume, tmp_path / "a.nii")
    for found in readings(tmp_path / "a.nii"):
        np.testing.assert_array_equal(found, labels)


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        (100 * SOFT - 20, "logits", expit(100 * SOFT - 20)),
        (np.where(DISC, 80.0, -20), "logits", DISC),
        (250 * SOFT - 12, "logits", expit(250 * SOFT - 12)),
        (np.int8(DISC) * 2 - 1, "mask", DISC),
        (np.uint8(Y // 2 + 1), "labels", Y // 2 + 1),
        (np.uint8(Y // 2 + 1), "probabilities", (Y // 2 + 1) / 100),
    ],
)
def test_values_with_two_readings_need_their_kind(tmp_path, values, kind, expected):
    path = saved(tmp_path / "a.npy", values)
    with pytest.raises(AmbiguousPriorError, match="prior_kind=") as caught:
        read_prior(path)
    assert kind in pickle.loads(pickle.dumps(caught.value)).choices
    np.testing.assert_allclose(read_prior(path, prior_kind=kind), expected, atol=1e-6)


def test_a_told_kind_overrules_the_plain_reading(tmp_path):
    path = saved(tmp_path / "a.png", np.uint8(255 * ~DISC))
    np.testing.assert_array_equal(read_prior(path, prior_kind="mask"), ~DISC, strict=True)
    np.testing.assert_array_equal(read_prior(path, prior_kind="labels"), np.uint32(255 * ~DISC), strict=True)


def test_resampling_may_take_probabilities_below_zero(tmp_path):
    values = ndimage.zoom(255.0 * DISC, 2)
    np.testing.assert_allclose(
        read_prior(saved(tmp_path / "a.npy", values)), values.clip(0, 255) / 255, atol=1e-6
    )


@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize("like", [None, DISC.shape])
def test_a_softmax_whose_first_class_is_not_the_background_needs_its_class(tmp_path, axis, like):
    for classes in ([SOFT, 1 - SOFT], [SOFT / 2, SOFT / 2, 1 - SOFT]):
        path = saved(tmp_path / "a.npy", np.stack(classes, axis))
        with pytest.raises(AmbiguousPriorError, match=rf"{len(classes)} classes.*prior_class=") as caught:
            read_prior(path, like)
        assert caught.value.choices == tuple(range(len(classes)))
        np.testing.assert_allclose(read_prior(path, like, prior_class=0), classes[0], atol=1e-6)
        with pytest.raises(AmbiguousPriorError):
            read_prior(path, like, prior_class=3)


@pytest.mark.parametrize("axis", [0, -1])
def test_of_two_classes_either_may_be_the_object_whichever_surrounds_the_other(tmp_path, axis):
    path = saved(tmp_path / "a.npy", np.stack([1 - SOFT, SOFT], axis))
    with pytest.raises(AmbiguousPriorError, match="prior_class="):
        read_prior(path, DISC.shape)
    found = [read_prior(path, DISC.shape, prior_class=number) for number in (0, 1)]
    found += [read_prior(path, DISC.shape, background_value=number) for number in (1, 0)]
    np.testing.assert_allclose(found, [1 - SOFT, SOFT] * 2, atol=1e-6)


def test_a_softmax_may_name_its_background(tmp_path):
    metadata = {"axes": "CYX", "Channel": {"Name": ["cell", "Background"]}}
    tifffile.imwrite(tmp_path / "a.ome.tif", np.float32([SOFT, 1 - SOFT]), metadata=metadata)
    np.testing.assert_allclose(read_prior(tmp_path / "a.ome.tif", DISC.shape), SOFT, atol=1e-6)


def test_a_told_background_class_changes_places_with_the_first(tmp_path):
    scores = np.float32([DISC, SQUARE, ~(DISC | SQUARE)]) * 0.7 + 0.1
    path = saved(tmp_path / "a.npy", scores)
    np.testing.assert_array_equal(read_prior(path, DISC.shape, background_value=2), 2 * DISC + SQUARE)
    kept = read_prior(path, DISC.shape, background_value=2, keep_scores=True)
    np.testing.assert_allclose(kept, scores[::-1], atol=1e-6)


def test_a_class_is_picked_from_logits_channels_and_labels(tmp_path):
    logits = saved(tmp_path / "a.npy", np.stack([(40 - RADIUS) / 8, (RADIUS - 40) / 8]))
    with pytest.raises(AmbiguousPriorError, match="prior_kind="):
        read_prior(logits, DISC.shape)
    found = read_prior(logits, DISC.shape, prior_kind="logits", prior_class=0)
    np.testing.assert_allclose(found, SOFT, atol=1e-6)
    channels = np.uint8(np.rint(255 * np.stack([SOFT, 1 - SOFT])))
    tifffile.imwrite(tmp_path / "a.tif", channels, imagej=True, metadata={"axes": "CYX"})
    np.testing.assert_allclose(read_prior(tmp_path / "a.tif", DISC.shape, prior_class=0), SOFT, atol=0.002)
    labels = saved(tmp_path / "a.png", np.uint8(DISC + 2 * SQUARE))
    np.testing.assert_array_equal(read_prior(labels, prior_class=2), SQUARE)


def test_a_softmax_is_asked_about_unless_its_border_bears_the_first_class_out(tmp_path):
    close_up, ground = RADIUS < 116, Y > 140
    for classes in ([close_up, ~close_up], [DISC, ground, ~(DISC | ground)]):
        with pytest.raises(AmbiguousPriorError, match="prior_class="):
            read_prior(saved(tmp_path / "a.npy", np.float32(classes)), DISC.shape)


def test_grey_round_a_small_white_core_is_not_taken_for_a_trimap(tmp_path):
    classes = np.uint8([0, 128, 255])[1 * DISC + (RADIUS < 15)]
    path = saved(tmp_path / "a.png", classes)
    with pytest.raises(AmbiguousPriorError, match="prior_kind="):
        read_prior(path)
    for read in (read_strokes, read_labels):
        with pytest.raises(InputError, match=r"a trimap or two classes.*background_value=0"):
            read(path)
    told = read_strokes(path, background_value=0), read_labels(path, background_value=0).pixels
    np.testing.assert_array_equal([read_prior(path, prior_kind="labels"), *told], [classes] * 3)


def test_a_trimap_is_never_two_objects_as_a_truth_and_one_as_a_prior(tmp_path):
    path = saved(tmp_path / "a.png", np.uint8([0, 128, 255])[1 * DISC + (RADIUS < 30)])
    np.testing.assert_array_equal(read_strokes(path), RADIUS < 30)
    with pytest.raises(AmbiguousPriorError, match="a trimap or two classes"):
        read_labels(path)


def test_grey_is_a_doubtful_edge_if_it_is_thin_and_a_class_if_it_lies_beside_the_white(tmp_path):
    thin = np.where(DISC, 255, 128 * ((RADIUS < 42) & (Y < 70)))
    strokes, prior, truth = readings(saved(tmp_path / "a.png", np.uint8(thin)))
    np.testing.assert_array_equal([strokes, prior > 0.51, truth], [DISC] * 3)
    beside = np.where(RADIUS < 30, 255, 128 * (DISC & (Y < 105)))
    np.testing.assert_array_equal(readings(saved(tmp_path / "a.png", np.uint8(beside))), [beside] * 3)


@pytest.mark.parametrize("ink", [0, 30])
def test_dark_strokes_on_light_grey_paper_are_marked(tmp_path, ink):
    assert_marks(saved(tmp_path / "a.png", np.uint8([205, ink])[1 * LINE]), LINE)


def test_a_map_in_one_channel_of_a_colour_file_is_read_as_in_grey(tmp_path):
    red = np.uint8(np.rint(255 * SOFT))
    found = read_prior(saved(tmp_path / "a.png", np.dstack([red, 0 * red, 0 * red])))
    np.testing.assert_allclose(found, SOFT, atol=0.002)


def test_black_on_an_even_mid_grey_is_marked(tmp_path):
    assert_marks(saved(tmp_path / "a.png", np.uint8(128 * ~DISC)), DISC)


def test_colours_with_no_plain_background_are_asked_about_in_every_role(tmp_path):
    labels = np.where(Y > 170, 1, 2 * DISC)
    path = saved(tmp_path / "a.png", np.uint8([(31, 119, 180), TEAL, YELLOW])[labels])
    for read in (read_strokes, read_prior, read_labels):
        with pytest.raises(AmbiguousPriorError, match="the colour 11826975"):
            read(path)
    np.testing.assert_array_equal(read_prior(path, background_value=11826975) > 0, labels > 0)


def test_strokes_that_count_from_zero_on_minus_one_do_not_lose_their_first_object(tmp_path):
    with pytest.raises(InputError, match="background of 0"):
        read_strokes(saved(tmp_path / "a.npy", DISC + 2 * SQUARE - 1))


def test_white_is_the_paper_if_told_although_the_shape_is_larger(tmp_path):
    shape = (abs(Y - 100) < 90) & (abs(X - 80) < 70)
    path = saved(tmp_path / "silhouette.png", np.uint8(255 * ~shape))
    for read in (read_mask, read_prior):
        assert (read(path, background_value=255) == shape).all()
