"""`kerf measure`, and the scores of masks in `kerf compare`."""

import csv
import io
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from skimage.draw import ellipse
from skimage.measure import regionprops

import gpucore
from gpucore.io import write_labels
from kerf.cli import main
from kerf.pipeline import object_table
from tests.cli.test_compare_and_link import kerf, strip  # noqa: F401

# ruff: noqa: F811


def rows_of(path):
    return list(csv.DictReader(io.StringIO(Path(path).read_text("utf-8-sig"))))


@pytest.fixture
def cells(kerf):
    """Two slanted cells in two named channels, with pixels of 0.5 by 0.25 µm."""
    labels = np.zeros((60, 80), np.uint8)
    labels[ellipse(20, 20, 8, 15, rotation=0.5)], labels[ellipse(40, 55, 14, 9, rotation=-0.3)] = 1, 2
    pixels = np.random.default_rng(0).integers(0, 300, (2, 60, 80), np.uint16) + np.uint16(9000) * (
        labels > 0
    )
    sizes = {"PhysicalSizeY": 0.5, "PhysicalSizeX": 0.25}
    metadata = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}, **sizes}
    tifffile.imwrite("cells.ome.tif", pixels, metadata=metadata)
    write_labels("labels.png", labels)
    return labels, np.moveaxis(pixels, 0, -1)


def test_the_table_has_what_regionprops_gives_in_the_files_unit(kerf, cells):
    found = kerf("measure labels.png cells.ome.tif")
    assert found["count"] == 2
    for row, region in zip(found["objects"], regionprops(*cells, spacing=(0.5, 0.25)), strict=True):
        y0, x0, y1, x1 = region.bbox
        expected = {
            "size": region.area,
            "x": region.centroid[1],
            "mean_1": region.intensity_mean[1],
            "mean_GFP": region.intensity_mean[1],
            "std_DAPI": region.intensity_std[0],
            "min_GFP": region.intensity_min[1],
            "max_DAPI": region.intensity_max[0],
            "total_GFP": cells[1][cells[0] == region.label, 1].sum(),
            "equivalent_diameter": region.equivalent_diameter_area,
            "x_low": (x0 - 0.5) * 0.25,
            "y_high": (y1 - 0.5) * 0.5,
            "bbox_y0": y0,
            "bbox_x1": x1,
            "unit": "µm",
        }
        for name in ("axis_major_length", "axis_minor_length", "eccentricity", "orientation"):
            expected[name] = region[name]
        assert {name: row[name] for name in expected} == pytest.approx(expected)


def test_it_agrees_with_the_table_of_a_cut(kerf, cells):
    kerf("segment cells.ome.tif --prior labels.png --model none -o cut.tif --table cut.csv")
    kerf("measure cut.tif cells.ome.tif -o measured.csv")
    exported = rows_of("cut.csv")
    assert list(exported[0])[:9] == ["label", "name", "pixels", "size", "x", "y", "unit", "mean_0", "mean_1"]
    assert [{**row, "name": ""} for row in exported] == [
        {**row, "name": ""} for row in rows_of("measured.csv")
    ]


def test_without_a_file_the_table_is_printed_and_without_an_image_it_has_shapes(kerf, capsys):
    write_labels("mask.png", strip("1101") > 0)
    assert main(["measure", "mask.png", "--split", "--spacing", "2mm"]) == 0
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert [(row["size"], row["unit"], row["x_high"]) for row in rows] == [
        ("16.0", "mm", "3.0"),
        ("8.0", "mm", "7.0"),
    ]
    assert "mean_0" not in rows[0]


def test_an_image_without_objects_gives_a_header(kerf):
    write_labels("none.png", strip("00"))
    assert kerf("measure none.png none.png -o none.csv")["count"] == 0
    assert "total_0" in Path("none.csv").read_text()


def test_labels_of_another_size_are_refused(kerf, cells):
    write_labels("small.png", strip("10"))
    assert "small.png is 2x2, and the image is 80x60" in kerf("measure small.png cells.ome.tif")


@pytest.mark.parametrize(
    ("names", "headings"),
    [
        (("GFP", "GFP", " "), ["GFP_0", "GFP_1", "2"]),
        (("1", "488", "a"), ["1_0", "488", "a"]),
        (("a", "a", "a_1"), None),
    ],
)
def test_no_channel_takes_anothers_columns(names, headings):
    image = gpucore.io.Image(np.uint8([[[10, 20, 30]]]), "YXC", channel_names=names)
    columns = object_table(image, np.ones((1, 1), int)).columns
    totals = {name.removeprefix("total_"): column[0] for name, column in columns.items() if "total" in name}
    assert list(totals.values()) == [columns[f"mean_{channel}"][0] for channel in range(3)] == [10, 20, 30]
    assert headings in (None, list(totals))


def test_a_mask_that_is_too_loose_to_match_still_has_its_dice_and_distances(kerf, capsys):
    write_labels("found.png", strip("1" * 9 + "0" * 11))
    write_labels("truth.png", strip("1" * 20))
    scores = kerf("compare found.png truth.png --spacing 0.5mm")
    assert (scores["matched"], scores["iou"], scores["hausdorff"], scores["unit"]) == (0, 0.45, 5.5, "mm")
    assert scores["dice"] == pytest.approx(18 / 29)
    assert scores["mean_surface_distance"] == pytest.approx(0.5 * sum(range(12)) / 29)
    main(["compare", "found.png", "truth.png", "--backend", "cpu"])
    printed = capsys.readouterr().out
    assert printed.startswith("dice: 0.6207\n")
    assert "Lower --min-iou" in printed


def test_labels_are_scored_by_their_numbers_on_request(kerf):
    write_labels("found.png", strip("11220"))
    write_labels("truth.png", strip("22213"))
    scores = kerf("compare found.png truth.png --by-label -o labels.csv")["labels"]
    assert [(row["label"], row["dice"], row["hausdorff"]) for row in scores] == [
        (1, 0, 3),
        (2, 0.4, 2),
        (3, 0, None),
    ]
    assert [row["hausdorff"] for row in rows_of("labels.csv")] == ["3.0", "2.0", "inf"]


@pytest.mark.parametrize("files", ["part.nii whole.nii", "whole.nii part.nii"])
def test_a_cropped_volume_is_scored_on_the_whole_grid_whichever_comes_first(kerf, files):
    whole, affine = np.zeros((10, 10, 10), np.uint8), np.diag([2.0, 2, 2, 1])
    whole[2:8, 2:4, 2:4] = 1
    volume = nibabel.Nifti1Image(whole, affine)
    volume.to_filename("whole.nii")
    volume.slicer[1:5, 1:5, 1:5].to_filename("part.nii")
    scores = kerf(f"compare {files}")
    assert (scores["iou"], scores["hausdorff"]) == (0.5, 6)
