"""What we write is read back by pycocotools, and drawn the way that Ultralytics and LabelMe draw it."""

import json

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage.measure import points_in_poly

from gpucore import InputError
from gpucore.io.annotations import coco_objects, find_prompts, write_coco, write_labelme, write_yolo
from gpucore.io.annotations._outlines import patches

coco = pytest.importorskip("pycocotools.coco")
coco_mask = pytest.importorskip("pycocotools.mask")
cv2 = pytest.importorskip("cv2")
pytestmark = pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")


def speckled(seed):
    """Holes, islands in holes, and pixels that touch only at a corner."""
    random = np.random.default_rng(seed)
    return random.choice(3, random.integers(1, 30, 2), p=random.dirichlet([1, 4, 1]))


def filled(polygons, shape):
    centres = np.indices(shape)[::-1].reshape(2, -1).T + 0.5
    return sum((points_in_poly(centres, polygon) for polygon in polygons), np.zeros(len(centres))).reshape(
        shape
    )


@pytest.mark.parametrize("polygons", [False, True])
def test_coco_holds_exactly_each_objects_pixels(tmp_path, polygons):
    truths = [speckled(seed) for seed in range(60)] + [np.ones((300, 400), int), np.zeros((2, 2), int)]
    images = [
        (
            {"id": index, "height": len(labels), "width": len(labels.T)},
            coco_objects(labels, [11, 12], polygons=polygons),
        )
        for index, labels in enumerate(truths)
    ]
    write_coco(tmp_path / "all.json", images, {11: "a", 12: "b"})
    data = coco.COCO(tmp_path / "all.json")
    for index, labels in enumerate(truths):
        found = np.zeros_like(labels)
        for annotation in data.imgToAnns[index]:
            mask = data.annToMask(annotation)
            found += mask * (annotation["category_id"] - 10)
            assert annotation["bbox"] == coco_mask.toBbox(data.annToRLE(annotation)).tolist()
            assert (annotation["area"], annotation["iscrowd"]) == (mask.sum(), 0)
            if not polygons:
                assert annotation["segmentation"]["counts"].encode() == coco_mask.encode(mask)["counts"]
        np.testing.assert_array_equal(found, labels)


def yolo_polygon(folder, mask):
    write_yolo(folder / "a.txt", mask, [0])
    return np.float32((folder / "a.txt").read_text().split()[1:]).reshape(-1, 2) * np.float32(
        mask.shape[::-1]
    )


def as_ultralytics_draws(polygon, shape):
    return cv2.fillPoly(np.zeros(shape, np.uint8), [polygon.astype(np.int32)], 1) > 0


def largest_piece(seed):
    pieces = ndimage.label(np.pad(speckled(seed) == 1, ((1, 0), (0, 0)), constant_values=True))[0]
    return pieces == np.bincount(pieces[pieces > 0]).argmax()


def squares(*places):
    mask = np.zeros((480, 640), bool)
    for x, y, size in places:
        mask[y : y + size, x : x + size] = True
    return mask


SQUARES = [squares((x, 37, size)) for x in (0, 101, 630) for size in (1, 2, 10)]


@pytest.mark.parametrize("mask", [*SQUARES, *map(largest_piece, range(25))])
def test_a_yolo_polygon_of_one_piece_gives_back_its_mask(tmp_path, mask):
    polygon = yolo_polygon(tmp_path, mask)
    np.testing.assert_array_equal(as_ultralytics_draws(polygon, mask.shape), mask)
    np.testing.assert_array_equal(filled([polygon], mask.shape), mask)


@pytest.mark.parametrize("labels", [*SQUARES, *map(speckled, range(25))])
def test_labelme_polygons_give_back_each_objects_mask(tmp_path, labels):
    write_labelme(tmp_path / "a.json", labels, ["1", "2"], "a.png")
    shapes = json.loads((tmp_path / "a.json").read_text())["shapes"]
    for number in (1, 2):
        pieces = [shape["points"] for shape in shapes if shape["label"] == str(number)]
        drawn = Image.new("L", labels.shape[::-1])
        for points in pieces:
            ImageDraw.Draw(drawn).polygon(list(map(tuple, points)), outline=1, fill=1)
        np.testing.assert_array_equal(drawn, labels == number)
        np.testing.assert_array_equal(filled(pieces, labels.shape), labels == number)


@pytest.mark.parametrize(
    ("mask", "gaps"),
    [
        (squares((0, 0, 200), (230, 90, 10)), 30),  # to the middle of a side
        (squares((0, 0, 10), (410, 310, 10)), 400),
        (squares((0, 0, 20), (600, 2, 20), (30, 4, 20), (570, 6, 20)), 10 + 520 + 10),  # not in reading order
        (squares((0, 0, 5), (5, 5, 5)), 0),
    ],
)
def test_yolo_pieces_are_joined_by_the_shortest_bridges(tmp_path, mask, gaps):
    drawn = as_ultralytics_draws(yolo_polygon(tmp_path, mask), mask.shape)
    assert drawn[mask].all()
    assert drawn.sum() - mask.sum() == gaps


@pytest.mark.parametrize("seed", range(25))
def test_bridges_have_no_area(tmp_path, seed):
    mask = np.pad(speckled(seed) == 1, 1) | np.pad([[True]], [(0, n + 1) for n in speckled(seed).shape])
    polygon = yolo_polygon(tmp_path, mask)
    assert as_ultralytics_draws(polygon, mask.shape)[mask].all()
    [run_lengths] = coco_mask.frPyObjects([polygon.ravel().tolist()], *mask.shape)
    np.testing.assert_array_equal(coco_mask.decode(run_lengths), mask)


@pytest.mark.parametrize("mask", [*SQUARES, squares((3, 4, 9), (300, 200, 1))])
@pytest.mark.parametrize("suffix", [".txt", ".json"])
def test_our_own_polygons_read_back_as_the_objects_box(tmp_path, mask, suffix):
    if suffix == ".txt":
        write_yolo(tmp_path / "a.txt", mask, [0])
    else:
        write_labelme(tmp_path / "a.json", mask, ["a"], "a.png")
    [prompt] = find_prompts([tmp_path / "a.png"], tmp_path).images[0].prompts
    rows, columns = mask.nonzero()
    assert prompt.pixel_box(640, 480) == (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    assert prompt.corners is None


@pytest.mark.parametrize("labels", [[[0, 2]], [[0.5]], [[[1]]], [[-1]]])
def test_labels_that_cannot_be_annotations_are_refused(labels):
    with pytest.raises(InputError):
        coco_objects(labels, [1])


def test_sparse_high_numbers_are_kept_without_a_table_up_to_the_highest():
    found = patches(np.array([[0, 2**40, 2**40], [7, 0, 70_000]]))
    assert [(one.number, one.x, one.y, one.mask.sum()) for one in found] == [
        (7, 0, 1, 1),
        (70_000, 2, 1, 1),
        (2**40, 1, 0, 2),
    ]
