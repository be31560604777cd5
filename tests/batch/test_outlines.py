"""--masks: what becomes of the outlines that people drew."""

import json
from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO

import gpucore
from kerf.batch import run_batch
from tests.batch.scenes import disc, draw, pixels
from tests.shared_data import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")

# A diamond that is well inside the disc, and a square that overlaps it.
DIAMOND, SQUARE = [20.25, 8, 28, 16, 20, 24, 12, 16], [18, 14, 24, 14, 24, 20, 18, 20]
CROWD = {
    "id": 1,
    "iscrowd": 1,
    "bbox": [0, 0, 1, 4],
    "segmentation": {"size": [32, 64], "counts": [0, 4, 2044]},
}


def annotation(number, polygon=None, box=None, **more):
    xs, ys = (polygon[::2], polygon[1::2]) if polygon else ((), ())
    box = box or [min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)]
    return {"id": number, "bbox": box, "segmentation": [polygon] if polygon else [], "iscrowd": 0, **more}


def data_set(*annotations, masks=None):
    draw("a.png", *(masks or ()))
    content = {
        "images": [{"id": 7, "file_name": "a.png", "width": 64, "height": 32}],
        "categories": [{"id": 3, "name": "cat"}],
        "annotations": [{"image_id": 7, "category_id": 3, **one} for one in annotations],
    }
    Path("in.json").write_text(json.dumps(content))
    return content["annotations"]


def batch(source="in.json", **options):
    result = run_batch(source, "out", backend="cpu", workers=1, **options)
    assert not result.failed
    return result


def written():
    return sorted(
        json.loads(Path("out/annotations.json").read_text())["annotations"], key=lambda one: one["id"]
    )


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


@pytest.mark.parametrize("kind", ["coco", "coco-polygons"])
def test_by_default_outlines_overlaps_ids_and_crowds_come_out_as_they_went_in(kind, monkeypatch):
    monkeypatch.setattr(gpucore, "segment", None)
    drawn = data_set(CROWD, annotation(40, DIAMOND, checked_by="x"), annotation(41, SQUARE))
    [row] = batch(kinds=[kind, "mask"], model="auto").rows
    assert written() == drawn
    assert (row.objects, row.doubt, row.note, row.model) == (2, 0, "", None)
    diamond, square = (COCO("in.json").annToMask(one) for one in drawn[1:])
    assert np.array_equal(pixels("out/a.png"), np.where(square, 2, diamond))


def test_a_box_beside_an_outline_is_cut_and_gets_an_id_of_its_own():
    drawn = data_set(annotation(5, box=[35, 4, 24, 24]), annotation(1, DIAMOND), masks=[disc(), disc(47)])
    batch(kinds=["coco", "mask"])
    assert (written()[0], written()[1]["area"]) == (drawn[1], disc(47).sum())
    assert np.array_equal(pixels("out/a.png"), disc(47) + 2 * COCO("in.json").annToMask(drawn[1]))


def test_an_object_that_is_cut_inside_an_outline_still_shows():
    data_set(annotation(1, [2, 2, 60, 1, 62, 30, 3, 30]), annotation(2, box=[8, 4, 24, 24]))
    batch()
    assert np.array_equal(pixels("out/a.png") == 2, disc())


def test_refining_moves_an_outline_to_the_edge_even_beyond_its_box():
    octagon = [17, 8, 24, 8, 28, 12, 28, 21, 24, 24, 17, 24, 13, 21, 13, 12]
    [drawn] = data_set(annotation(1, octagon))
    assert iou(COCO("in.json").annToMask(drawn) > 0, disc()) < 0.9
    batch(masks="refine")
    assert iou(pixels("out/a.png") > 0, disc()) > 0.98


def test_refining_never_loses_an_object(caplog):
    """The second lies on even background, and the third is hidden by its twin."""
    sliver = [50, 5, 51, 5, 52, 12, 51, 12]
    data_set(annotation(1, DIAMOND), annotation(2, sliver), annotation(3, DIAMOND))
    [row] = batch(masks="refine", kinds="coco").rows
    assert [bool(one["segmentation"]) for one in written()] == [True] * 3
    assert (row.objects, "kept as drawn" in row.note, caplog.messages) == (3, True, [])


def test_redoing_uses_only_the_box_and_a_new_choice_does_the_image_again():
    data_set(annotation(1, [5, 4, 35, 4, 5, 28]))
    assert batch().made == 1
    assert iou(pixels("out/a.png") > 0, disc()) < 0.5
    assert (batch().made, batch(masks="redo").made) == (0, 1)
    assert np.array_equal(pixels("out/a.png") > 0, disc())


def test_a_moved_corner_does_the_image_again():
    data_set(annotation(1, DIAMOND))
    batch()
    data_set(annotation(1, [22, *DIAMOND[1:]]))
    assert batch().made == 1


def test_labelme_and_yolo_outlines_are_kept_corner_for_corner():
    draw("in/a.png"), draw("in/b.png")
    corners = [np.reshape(polygon, (-1, 2)).tolist() for polygon in (DIAMOND, SQUARE)]
    shapes = [{"label": "cat", "points": points, "shape_type": "polygon"} for points in corners]
    Path("in/a.json").write_text(json.dumps({"shapes": shapes, "imagePath": "a.png"}))
    Path("in/b.txt").write_text("0 0.1 0.2 0.5 0.25 0.3 0.9\n")
    batch("in", kinds=["labelme", "yolo"])
    assert [one["points"] for one in json.loads(Path("out/a.json").read_text())["shapes"]] == corners
    assert Path("out/b.txt").read_text() == Path("in/b.txt").read_text()
    lines = [[*map(float, line.split()[1:])] for line in Path("out/a.txt").read_text().splitlines()]
    assert np.allclose(np.reshape(lines, (2, 4, 2)) * (64, 32), corners)


def test_a_prior_is_still_refined():
    draw("in/a.png")
    gpucore.io.write_labels("in/a-prior.png", disc(21, 15))
    batch("in")
    assert np.array_equal(pixels("out/a.png") > 0, disc())


def test_a_mask_of_another_size_costs_only_its_outline():
    wrong = annotation(1, box=[8, 4, 24, 24]) | {"segmentation": {"size": [8, 8], "counts": [3, 4, 57]}}
    data_set(wrong)
    assert "Its box is used" in batch().rows[0].note
    assert np.array_equal(pixels("out/a.png") > 0, disc())


def test_an_unknown_choice_is_refused():
    with pytest.raises(gpucore.InputError, match="keep, refine, redo"):
        batch(masks="kept")


@pytest.mark.skipif(not (ROOT / "coco").is_dir(), reason="needs the COCO photos")
def test_cocos_own_annotations_pass_through_unchanged():
    source = ROOT / "coco/instances.json"
    batch(source, kinds="coco")
    assert written() == sorted(json.loads(source.read_text())["annotations"], key=lambda one: one["id"])


@pytest.mark.parametrize("masks", ["keep", "refine", "redo"])
def test_an_object_that_is_cut_keeps_its_id_and_its_fields(masks):
    boxed = annotation(72, box=[35, 4, 24, 24], attributes={"occluded": True})
    data_set(annotation(71, DIAMOND, checked_by="x"), boxed, masks=[disc(), disc(47)])
    batch(masks=masks, kinds="coco")
    first, second = written()
    assert (first["id"], first["checked_by"]) == (71, "x")
    assert (second["id"], second["attributes"], second["area"]) == (72, boxed["attributes"], disc(47).sum())
