"""Strokes, labels and priors for one time point of a series."""

import nibabel
import numpy as np
import pytest
import tifffile

from gpucore import InputError, read_image
from gpucore.io import read_labels, read_mask, read_prior, read_strokes

SHAPES = {"TYX": (6, 8, 9), "TZYX": (6, 5, 8, 9)}
AFFINE = np.diag([0.5, 0.5, 2, 1])


def moving(axes):
    """At time t, objects 1 and 2 are at the top and the bottom of column t."""
    labels = np.zeros(SHAPES[axes], np.uint8)
    for time, frame in enumerate(labels):
        frame[..., :2, time], frame[..., -3:, time] = 1, 2
    return labels


def imagej(path, values, axes):
    tifffile.imwrite(path, values, imagej=True, metadata={"axes": axes})
    return path


@pytest.fixture
def frame(tmp_path):
    return read_image(imagej(tmp_path / "film.tif", moving("TYX"), "TYX")).at_time(4)


@pytest.mark.parametrize("axes", SHAPES)
@pytest.mark.parametrize("form", ["imagej", "ome", "bare.tif", "bare.npy"])
def test_every_reader_takes_the_images_time_point(tmp_path, axes, form):
    labels, path = moving(axes), tmp_path / form
    image = read_image(imagej(tmp_path / "series.tif", labels * 9, axes)).at_time(4)
    if form == "bare.npy":
        np.save(path, labels)
    elif form == "bare.tif":
        tifffile.imwrite(path, labels)
    else:
        tifffile.imwrite(path, labels, **{form: True}, metadata={"axes": axes})
    np.testing.assert_array_equal(read_strokes(path, image), labels[4])
    np.testing.assert_array_equal(read_mask(path, image), labels[4] > 0)
    np.testing.assert_array_equal(read_prior(path, image), labels[4])
    np.testing.assert_array_equal(read_labels(path, image).pixels, labels[4])


@pytest.mark.parametrize("axes", ["ZYX", "CYX"])
def test_frames_may_be_saved_as_slices_or_channels(tmp_path, frame, axes):
    path = imagej(tmp_path / "labels.tif", moving("TYX"), axes)
    np.testing.assert_array_equal(read_strokes(path, frame), moving("TYX")[4])


@pytest.mark.parametrize("form", ["flipped.nii", "nibabel.npy"])
def test_a_nifti_series_is_laid_over_its_image_too(tmp_path, form):
    labels = moving("TZYX")
    series = nibabel.Nifti1Image(labels.T, AFFINE)
    nibabel.save(series, tmp_path / "series.nii")
    nibabel.save(series.slicer[::-1], tmp_path / "flipped.nii")
    np.save(tmp_path / "nibabel.npy", labels.T)
    image = read_image(tmp_path / "series.nii").at_time(1)
    np.testing.assert_array_equal(read_strokes(tmp_path / form, image), labels[1])


def test_a_layer_of_one_time_point_still_fits(tmp_path, frame):
    np.save(tmp_path / "one.npy", moving("TYX")[0])
    np.testing.assert_array_equal(read_strokes(tmp_path / "one.npy", frame), moving("TYX")[0])


def test_as_many_classes_as_time_points_are_still_a_softmax(tmp_path, frame):
    classes = moving("TYX")[0]
    np.save(tmp_path / "scores.npy", np.moveaxis(np.eye(6)[classes], -1, 0))
    np.testing.assert_array_equal(read_prior(tmp_path / "scores.npy", frame), classes)


def test_a_series_of_another_length_is_refused(tmp_path, frame):
    with pytest.raises(InputError, match="has 5 time points, and the image has 6"):
        read_prior(imagej(tmp_path / "short.tif", moving("TYX")[1:], "TYX"), frame)
