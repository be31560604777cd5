"""Files as other programs save them, a folder each, through the command. All were drawn for these tests."""

import csv
import json
import shutil
from pathlib import Path

import nibabel
import numpy as np
import PIL.Image
import pytest

from kerf.cli import main

APPLE, PLUM = (pytest.approx(pixels, rel=0.03) for pixels in (1501, 785))
BOX = "--box 10,10,62,70"


@pytest.fixture
def kerf(tmp_path, monkeypatch):
    """Runs a command line in a copy of a case's folder, and returns its exit status."""

    def run(case, line):
        shutil.copytree(Path(__file__).with_name(case), tmp_path, dirs_exist_ok=True)
        monkeypatch.chdir(tmp_path)
        workers = ["--workers", "1"] * line.startswith("batch")
        return main([*line.split(), "--backend", "cpu", *workers])

    return run


def overlap_with_truth(path):
    found, truth = (np.array(PIL.Image.open(file)) > 0 for file in (path, "truth.png"))
    return (found & truth).sum() / (found | truth).sum()


def coco_objects():
    """Each image's objects as (class, area), the largest first."""
    coco = json.loads(Path("out/annotations.json").read_text("utf-8"))
    names = {category["id"]: category["name"] for category in coco["categories"]}
    by_size = sorted(coco["annotations"], key=lambda one: -one["area"])
    return [
        [(names[one["category_id"]], one["area"]) for one in by_size if one["image_id"] == image["id"]]
        for image in coco["images"]
    ]


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


@pytest.mark.parametrize(
    ("case", "arguments"),
    [
        ("heic-refused", f"IMG_0001.HEIC {BOX}"),
        ("jpeg-no-end-marker", f"panorama.jpg {BOX}"),
        ("jpeg-no-end-marker", f"no-trailer.jpg {BOX}"),
        ("imagej-mask-png", "photo.png --prior mask.png"),
        ("imagej-mask-png", "photo.png --prior mask.tif"),
        ("imagej-mask-png", "photo.png --foreground mask.png"),
        ("matplotlib-mask", "photo.png --prior mask.png"),
    ],
)
def test_the_object_is_found(kerf, case, arguments):
    assert kerf(case, f"segment {arguments} -o out.png") == 0
    assert overlap_with_truth("out.png") > 0.9  # HEIC and JPEG blur the colours by a pixel.


@pytest.mark.parametrize("case", ["imagej-mask-png", "matplotlib-mask"])
def test_a_mask_reads_the_same_as_a_truth(kerf, case, capsys):
    assert kerf(case, "compare truth.png mask.png --json") == 0
    assert json.loads(capsys.readouterr().out)["f1"] == 1


def test_a_cellpose_pickle_is_refused_with_the_way_to_get_its_masks(kerf, capsys):
    assert kerf("cellpose-seg-npy", "compare cells_seg.npy truth.png") == 2
    assert "Cellpose" in capsys.readouterr().err


def test_labels_that_scaling_left_nearly_whole_keep_their_numbers(kerf):
    line = "segment scan.nii.gz --foreground labels.nii.gz --as labels -o out.nii.gz"
    assert kerf("nifti-near-whole-labels", line) == 0
    found, exact = (nibabel.load(name).get_fdata() for name in ("out.nii.gz", "exact.nii.gz"))
    assert np.unique(found).tolist() == [0, 3, 7]
    np.testing.assert_array_equal(found[exact > 0], exact[exact > 0])


def test_no_data_pixels_stay_out_of_a_mean(kerf):
    assert kerf("tiff-nodata-mean", f"segment height.tif {BOX} -o out.png --table out.csv") == 0
    assert float(rows_of("out.csv")[0]["mean_0"]) == pytest.approx(108, abs=0.1)


@pytest.mark.parametrize(
    ("case", "file"),
    [
        ("coco-empty-annotation", "result.json"),
        ("label-studio-paths", "result.json"),
        ("label-studio-paths", "result-project-id.json"),
    ],
)
def test_both_objects_of_a_coco_file_are_found(kerf, case, file):
    assert kerf(case, f"batch {file} -o out --as coco") == 0
    assert [[area for _, area in objects] for objects in coco_objects()] == [[APPLE, PLUM]]


def test_a_box_that_cvat_turned_holds_its_whole_object(kerf):
    assert kerf("cvat-rotated-box", "batch instances_default.json -o out") == 0
    assert overlap_with_truth("out/a.png") > 0.95


def test_every_photo_of_a_phone_is_in_the_report(kerf):
    assert kerf("heic-batch-skipped", "batch photos -o out") == 0
    assert [row["status"] for row in rows_of("out/report.csv")] == ["done"] * 3


def test_a_region_to_ignore_is_no_object(kerf):
    assert kerf("labelme-ignore", "batch photos -o out --as coco --masks redo") == 0
    assert coco_objects() == [[("apple", APPLE)]]


def test_class_names_in_an_old_code_page_need_their_encoding(kerf, capsys):
    assert kerf("yolo-classes-gbk", "batch photos -o out --as coco") != 0
    message = capsys.readouterr().err
    assert "classes.txt" in message
    assert "--encoding" in message
    assert kerf("yolo-classes-gbk", "batch photos -o out --as coco --encoding gbk") == 0
    assert coco_objects() == [[("苹果", APPLE), ("李子", PLUM)]]


def test_each_folder_has_its_own_classes(kerf):
    assert kerf("yolo-classes-per-folder", "batch photos -o out --as coco") == 0
    assert coco_objects() == [[("apple", APPLE), ("plum", PLUM)]] * 2
