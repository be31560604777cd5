"""Outlines are read and written as they were drawn, and traced ones are simplified within a tolerance."""

import json

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw
from pycocotools import mask as rle
from scipy import ndimage

import gpucore
from gpucore.io import Outline, Prompt, outline_labels
from tests.benchmarks.data_sets import largest_objects, polygon_scores, rasterised

pytestmark = pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")


def blobs(seed):
    """With holes, several pieces, and edges of the image."""
    return ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(150, 200)), 9) > 0


def iou(one, other):
    return (one & other).sum() / (one | other).sum()


def test_polygons_give_the_pixels_of_pycocotools():
    rng = np.random.default_rng(0)
    for _ in range(500):
        polygon = rng.uniform(-10, 50, 2 * rng.integers(3, 9)).round(rng.integers(3)).tolist()
        assert (
            outline_labels({1: Outline((tuple(polygon),))}, 40, 30) == rasterised([polygon], 30, 40)
        ).all()


@pytest.mark.parametrize("mask", [blobs(0), np.ones((150, 200), bool), np.zeros((150, 200), bool)])
def test_run_lengths_give_their_mask(mask):
    text = rle.encode(np.asfortranarray(mask))["counts"].decode()
    assert (outline_labels({1: Outline(runs=text, size=(200, 150))}, 200, 150) == mask).all()


@pytest.mark.parametrize("runs", [(5, 10**12), (-3, 4), "\x7f" * 40 + "0"])
def test_run_lengths_that_do_not_fit_are_refused(runs):
    with pytest.raises(gpucore.InputError, match="do not fit"):
        Outline(runs=runs, size=(20, 10)).patch(20, 10)


def test_labelme_polygons_give_the_pixels_that_pillow_draws():
    rng = np.random.default_rng(0)
    for _ in range(200):
        polygon, picture = rng.uniform(0, 45, 2 * rng.integers(3, 9)).tolist(), Image.new("L", (40, 30))
        ImageDraw.Draw(picture).polygon(polygon, outline=1, fill=1)
        drawn = outline_labels({1: Outline((tuple(polygon),), fills_edge=True)}, 40, 30)
        assert (drawn == np.array(picture)).all()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("tolerance", [1, 3])
def test_simplified_polygons_stay_within_the_tolerance(seed, tolerance):
    mask = blobs(seed)
    exact, simple = (
        gpucore.io.coco_objects(mask, [1], polygons=True, tolerance=one)[0] for one in (0, tolerance)
    )
    wrong = rasterised(simple["segmentation"], *mask.shape) != mask
    padded = np.pad(mask, 1)
    depth = (ndimage.distance_transform_edt(padded) + ndimage.distance_transform_edt(~padded))[1:-1, 1:-1]
    assert depth[wrong].max() <= tolerance + 1  # A pixel on the edge has the depth 1.
    assert 4 * sum(map(len, simple["segmentation"])) < sum(map(len, exact["segmentation"]))


@pytest.mark.parametrize("seed", range(4))
def test_simplified_polygons_suit_the_rasterisers_of_labelme_and_ultralytics(seed, tmp_path):
    mask, picture, filled = blobs(seed), Image.new("1", (200, 150)), np.zeros((150, 200), np.uint8)
    gpucore.io.write_labelme(tmp_path / "a.json", mask, ["cat"], "a.png", tolerance=1)
    for shape in json.loads((tmp_path / "a.json").read_text())["shapes"]:
        ImageDraw.Draw(picture).polygon(np.ravel(shape["points"]).tolist(), outline=1, fill=1)
    gpucore.io.write_yolo(tmp_path / "a.txt", mask, [0], tolerance=1)
    cv2.fillPoly(
        filled, [(np.loadtxt(tmp_path / "a.txt")[1:].reshape(-1, 2) * (200, 150)).astype(np.int32)], 1
    )
    assert min(iou(np.array(picture), mask), iou(filled > 0, mask)) > 0.96


@pytest.mark.parametrize("size", [(1, 1), (1, 50), (2, 2), (20, 30)])
def test_a_rectangle_of_any_size_keeps_its_pixels_with_four_corners(size):
    mask = np.pad(np.ones(size, bool), 2)
    [[polygon]] = (
        one["segmentation"] for one in gpucore.io.coco_objects(mask, [1], polygons=True, tolerance=1)
    )
    assert len(polygon) <= 8
    assert (rasterised([polygon], *mask.shape) == mask).all()


@pytest.mark.parametrize("tolerance", [-1, float("nan")])
def test_a_tolerance_that_is_no_distance_is_refused(tolerance):
    with pytest.raises(gpucore.InputError, match="tolerance"):
        gpucore.io.coco_objects([[1]], [1], polygons=True, tolerance=tolerance)


def test_real_objects_keep_their_masks_with_a_fifth_of_the_corners():
    masks = list(largest_objects(0, 10))
    corners, scores = polygon_scores(masks, 1)
    assert np.mean(scores) >= 0.97
    assert 5 * corners <= polygon_scores(masks, 0)[0]


def test_drawn_polygons_that_overlap_leave_no_hole_in_a_yolo_line(tmp_path):
    outline = Outline(((2, 2, 20, 2, 20, 20, 2, 20), (10, 10, 30, 10, 30, 28, 10, 28)))
    gpucore.io.write_yolo(
        tmp_path / "a.txt", np.zeros((30, 40), int), [0], drawn={1: Prompt("", outline=outline)}
    )
    corners = np.loadtxt(tmp_path / "a.txt")[1:].reshape(-1, 2) * (40, 30)
    assert (
        rasterised([corners.ravel().tolist()], 30, 40)
        == rasterised(list(map(list, outline.polygons)), 30, 40)
    ).all()


def test_a_traced_object_never_takes_the_id_of_a_later_drawn_one(tmp_path):
    drawn = Prompt("", record={"id": 1, "image_id": 77, "bbox": [0, 0, 1, 1], "own": True})
    objects = gpucore.io.coco_objects([[0, 1]], [3, 3], drawn={2: drawn})
    gpucore.io.write_coco(tmp_path / "a.json", [({"id": 5, "file_name": "a.png"}, objects)], {3: "cat"})
    written = json.loads((tmp_path / "a.json").read_text())["annotations"]
    assert [(one["id"], one["image_id"], "own" in one) for one in written] == [(2, 5, False), (1, 5, True)]
