"""Several objects in one image, priors, and volumes."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import gpucore
from kerf.batch import run_batch
from kerf.cli import main
from kerf.document import Document, Metadata, ObjectEntry, Snapshot, save_project
from kerf.pipeline import merge_prompts
from tests.batch.scenes import BOX, HEADER, disc, draw, pixels, write_list

LEFT, RIGHT = disc(20, 16, 9), disc(37, 16, 9) & ~disc(20, 16, 9)


def batch(line):
    return main(["batch", *line.split(), "--backend", "cpu", "--workers", "1"])


def save(name, array):
    Image.fromarray(array).save(name)


def ball():
    z, y, x = np.indices((14, 20, 24))
    return (z - 7) ** 2 + (y - 10) ** 2 + (x - 11) ** 2 <= 25


def test_objects_whose_boxes_overlap_are_solved_together():
    draw("a.png", LEFT, RIGHT)
    write_list("a.png,9,5,33,28", "a.png,25,5,49,28")
    assert batch("list.csv -o out") == 0
    np.testing.assert_array_equal(pixels("out/a.png"), LEFT + 2 * RIGHT)


def test_one_rows_background_stroke_may_lie_on_anothers_foreground():
    draw("a.png", LEFT, RIGHT)
    save("right.png", disc(38, 16, 3))
    write_list(
        "a.png,9,5,33,28,,right.png", "a.png,25,5,49,28,right.png,", header=HEADER + ",foreground,background"
    )
    assert batch("list.csv -o out") == 0
    np.testing.assert_array_equal(pixels("out/a.png"), LEFT + 2 * RIGHT)


def test_rows_that_name_one_plain_mask_share_it_out_by_their_boxes():
    draw("a.png", LEFT, RIGHT)
    save("dabs.png", disc(18, 16, 2) | disc(39, 16, 2))
    write_list("a.png,9,5,33,28,dabs.png", "a.png,25,5,49,28,dabs.png", header=HEADER + ",foreground")
    assert batch("list.csv -o out") == 0
    np.testing.assert_array_equal(pixels("out/a.png"), LEFT + 2 * RIGHT)


def test_high_numbers_are_kept_up_to_the_limit():
    draw("a.png", LEFT, RIGHT)
    draw("b.png", LEFT, RIGHT)
    np.save("high.npy", 7 * LEFT + 70_000 * RIGHT)
    np.save("past.npy", 7 * LEFT + 4_000_000_000 * RIGHT)
    rows = write_list("a.png,high.npy", "b.png,past.npy", header="image,prior")
    high, past = run_batch(rows, "out", kinds=["mask", "table"], backend="cpu").rows
    assert (high.objects, high.note) == (2, "")
    with Path("out/a_objects.csv").open(encoding="utf-8-sig") as table:
        found = [(row["label"], row["name"], int(row["pixels"])) for row in csv.DictReader(table)]
    assert found == [("7", "object", LEFT.sum()), ("70000", "object", RIGHT.sum())]
    np.testing.assert_array_equal(gpucore.io.read_labels("out/a.png").pixels, np.load("high.npy"))
    assert "16,777,215" in past.note


def test_a_coarse_and_shifted_prior_is_snapped_to_the_edges():
    draw("a.png")
    save("rough.png", disc(21, 17)[::2, ::2])
    write_list("a.png,rough.png", header="image,prior")
    assert batch("list.csv -o out") == 0
    np.testing.assert_array_equal(pixels("out/a.png"), 255 * disc())

    save("rough.png", disc(19, 16)[::2, ::2])
    assert run_batch("list.csv", "out", backend="cpu").made == 1


@pytest.mark.parametrize(
    "rows",
    [
        ["a.png,,,,,both.png"],
        ["a.png,,,,,both.png", "a.png,,,,,both.png"],
        ["a.png,,,,,left.png", "a.png,,,,,right.npy"],
        ["a.png,9,5,33,28,", "a.png,,,,,right.npy"],
    ],
)
def test_priors_give_several_objects(rows):
    draw("a.png", LEFT, RIGHT)
    save("both.png", (LEFT + 2 * RIGHT).astype(np.uint8))
    save("left.png", LEFT[::2, ::2])
    np.save("right.npy", RIGHT * 0.9)
    write_list(*rows, header=HEADER + ",prior")
    assert batch("list.csv -o out") == 0
    np.testing.assert_array_equal(pixels("out/a.png"), LEFT + 2 * RIGHT)


def test_labels_keep_a_class_maps_numbers_and_a_mask_shows_any_lone_class_in_white():
    maps = {"both": LEFT + 2 * RIGHT, "one": 1 * LEFT, "two": 2 * LEFT}
    for name, classes in maps.items():
        draw(f"in/{name}.png", LEFT, RIGHT & (classes != 0))
        save(f"in/{name}-prior.png", classes.astype(np.uint8))
    assert batch("in -o out --as labels --as mask") == 0
    for name, classes in maps.items():
        np.testing.assert_array_equal(pixels(f"out/{name}_labels.png"), classes)
        np.testing.assert_array_equal(pixels(f"out/{name}.png"), classes if name == "both" else 255 * LEFT)


@pytest.mark.parametrize(("box", "value"), [(None, 255), ((50, 0, 60, 9), 1)])
def test_a_projects_empty_object_counts_only_if_it_has_a_prompt(box, value):
    draw("a.png")
    Path("in").mkdir()
    objects = (ObjectEntry.numbered(1), replace(ObjectEntry.numbered(2), box=box))
    work = Snapshot(Metadata(objects=objects), np.zeros(LEFT.shape, np.int16), LEFT.astype(np.uint8))
    save_project(Path("in/a.kerf"), Document.of_image(Path("a.png")).source, work)
    assert batch("in -o out") == main(["segment", "in/a.kerf", "-o", "single.png"]) == 0
    for name in ("out/a.png", "single.png"):
        np.testing.assert_array_equal(pixels(name), value * LEFT)


def test_a_pixel_goes_to_the_surest_prior_whose_box_it_is_in():
    np.save("coarse.npy", [[0.6, 0.9, 0.9]])
    np.save("fine.npy", [[0.2, 0.7, 0.7, 1.0, 0.4, 0.4]])
    prompts = [
        gpucore.io.Prompt("row 1", box=(0, 0, 8, 2), prior=Path("coarse.npy")),
        gpucore.io.Prompt("row 2", prior=Path("fine.npy")),
    ]
    marks = merge_prompts(gpucore.io.Image(np.zeros((2, 12)), "YX"), prompts, print)
    assert marks.prior.tolist() == [[1, 2, 1, 2, 0, 0]]


def test_a_file_that_numbers_more_objects_than_there_are_rows_is_refused(capsys):
    draw("a.png")
    save("three.png", (LEFT + 3 * RIGHT).astype(np.uint8))
    write_list("a.png,three.png", "a.png,three.png", header="image,prior")
    assert batch("list.csv -o out") == 1
    assert "numbers objects up to 3, and the image has 2 rows" in capsys.readouterr().err


def test_a_nifti_volume_gives_a_nifti_mask_and_a_table_in_millimetres():
    nibabel = pytest.importorskip("nibabel")
    affine = np.diag([-0.5, 0.5, 2, 1])
    twins = np.concatenate([ball(), ball()])
    volume = nibabel.Nifti1Image((twins * 900 + 100).astype(np.int16).T, affine)
    volume.header.set_xyzt_units("mm")
    nibabel.save(volume, "head.nii.gz")
    write_list("head.nii.gz,4,3,19,18,0,14", header=HEADER + ",z0,z1")
    assert batch("list.csv -o out --as mask --as table") == 0

    mask = nibabel.load("out/head.nii.gz")
    np.testing.assert_array_equal(np.asarray(mask.dataobj).T, np.concatenate([ball(), 0 * ball()]))
    np.testing.assert_array_equal(mask.affine, affine)
    [row] = csv.DictReader(Path("out/head_objects.csv").read_text("utf-8-sig").splitlines())
    assert (float(row["size"]), row["unit"], float(row["mean_0"])) == (ball().sum() / 2, "mm", 1000)


def test_axes_and_time_apply_to_stacks_and_leave_photos_alone(capsys):
    draw("a.png")
    np.save("series.npy", np.stack([0 * ball(), ball()]).astype(np.uint8))
    write_list(f"a.png,{BOX}", "series.npy,4,3,19,18")
    assert batch("list.csv -o out --axes TZYX") == 0
    assert "only the first time point" in Path("out/report.csv").read_text()
    assert batch("list.csv -o out --axes TZYX --time 1 --spacing 2um --as mask --as table") == 0
    assert f",{ball().sum()},{8 * ball().sum()}" in Path("out/series_objects.csv").read_text("utf-8")
    np.testing.assert_array_equal(gpucore.io.read_labels("out/series.tif").pixels, 255 * ball())
    np.testing.assert_array_equal(pixels("out/a.png"), 255 * disc())
    assert batch("list.csv -o out --axes TZYX --time 1 --as coco") == 1
    assert "a stack, and COCO files describe flat pictures" in capsys.readouterr().err


def test_a_projects_objects_keep_their_names_and_hidden_ones_stay_out_of_pictures():
    draw("a.png", LEFT, RIGHT)
    Path("in").mkdir()
    objects = (ObjectEntry.numbered(1, "dog"), replace(ObjectEntry.numbered(3, "cat"), visible=False))
    work = Snapshot(
        Metadata(objects=objects, solved=True),
        np.zeros(LEFT.shape, np.int16),
        (LEFT + 3 * RIGHT).astype(np.uint8),
    )
    save_project(Path("in/a.kerf"), Document.of_image(Path("a.png")).source, work)
    assert batch("in -o out --as mask --as coco --as cutout --hard-edges") == 0

    np.testing.assert_array_equal(pixels("out/a.png"), LEFT + 3 * RIGHT)
    np.testing.assert_array_equal(pixels("out/a_cutout.png")[..., 3], 255 * LEFT)
    coco = json.loads(Path("out/annotations.json").read_text())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    found = [(names[entry["category_id"]], entry["area"]) for entry in coco["annotations"]]
    assert found == [("dog", LEFT.sum()), ("cat", RIGHT.sum())]


def save_disc_project(path):
    draw("photo.png")
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    work = Snapshot(Metadata(solved=True), np.zeros(LEFT.shape, np.int16), disc().astype(np.uint8))
    save_project(Path(path), Document.of_image(Path("photo.png")).source, work)


@pytest.mark.parametrize("source", ["in", "in/marked.csv"])
def test_annotations_name_a_projects_image(source):
    save_disc_project("in/sub/a.kerf")
    write_list("sub/a.kerf,5,4,35,28", name="in/marked.csv")
    for _ in ("made", "up to date"):
        assert batch(f"{source} -o out --as coco --as labelme") == 0
        [image] = json.loads(Path("out/annotations.json").read_text())["images"]
        assert image["file_name"] == "sub/photo.png"
        assert json.loads(Path("out/sub/a.json").read_text())["imagePath"] == "../images/sub/photo.png"


def test_a_project_is_measured_with_the_spacing_and_its_row_names_the_flags_that_it_ignores():
    save_disc_project("in/a.kerf")
    assert batch("in -o out --as table --spacing 0.5mm --color-weight 50 --time 0") == 0
    [found], [row] = (
        csv.DictReader(Path("out", name).read_text().splitlines()) for name in ("a_objects.csv", "report.csv")
    )
    assert (float(found["size"]), found["unit"]) == (disc().sum() / 4, "mm")
    assert "without --time, --color-weight." in row["note"]


def test_an_image_without_prompts_names_the_file_that_was_passed_over(capsys):
    draw("in/a.png")
    Path("in/a.json").write_text('{"Modality": "MR"}')
    assert batch("in -o out") == 2
    assert "a.json" in capsys.readouterr().err.replace("cat.json", "")
    draw("in/b.png")
    save("in/b-prior.png", disc())
    assert batch("in -o out") == 0
    row = next(csv.DictReader(Path("out/report.csv").read_text().splitlines()))
    assert (row["status"], "a.json" in row["note"]) == ("no prompts", True)


def test_superpixels_refuse_the_settings_of_a_cut(capsys):
    draw("in/a.png")
    assert batch("in -o out --superpixels 4 --smoothness 2") == 2
    assert "none of a cut's settings" in capsys.readouterr().err


def test_cutouts_have_soft_edges_unless_hard_ones_are_asked_for():
    rows, columns = np.indices((32, 64))
    cover = np.clip((10.5 - np.hypot(columns - 20, rows - 16)) / 3, 0, 1)
    save("a.png", np.rint((20, 40, 90) + cover[..., None] * (210, 20, -60)).astype(np.uint8))
    write_list("a.png,5,2,35,30")
    assert batch("list.csv -o soft --as cutout") == batch("list.csv -o hard --as cutout --hard-edges") == 0
    soft, hard = (pixels(f"{name}/a_cutout.png")[..., 3] / 255 for name in ("soft", "hard"))
    assert set(np.unique(hard)) == {0, 1}
    assert abs(soft - cover).mean() < abs(hard - cover).mean() / 2


def test_a_folder_pairs_a_volume_with_the_prior_beside_it():
    large = np.kron(ball(), np.ones((2, 2, 2), bool))
    gpucore.io.write_image("in/head.nii.gz", gpucore.io.Image(large * np.uint8(200), "ZYX"))
    gpucore.io.write_labels("in/head-prior.nii.gz", large)
    [row] = run_batch("in", "out", backend="cpu").rows
    assert (row.slices, row.note) == (28, "")
    np.testing.assert_array_equal(gpucore.io.read_labels(Path("out", row.output)).pixels != 0, large)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (f"a.png,{BOX},3,3", "from slice 3 to 3 is empty"),
        (f"a.png,{BOX},3,9", "the image is not a stack"),
        (f"a.png,{BOX},3,", "z1"),
        ("a.png,,,,,3,9", "slices and no box"),
    ],
)
def test_slices_that_cannot_be_meant_fail_their_image(row, message):
    draw("a.png")
    [failed] = run_batch(write_list(row, header=HEADER + ",z0,z1"), "out", backend="cpu").failed
    assert message in failed.note


def test_the_report_advises_the_flags_of_the_command():
    draw("a.png")
    np.save("b.npy", np.zeros((3, 32, 48), np.uint8))
    Path("list.csv").write_text("image;x0;y0;x1;y1\na.png;1.234;2;30;30\nb.npy;1;2;30;30\n")
    doubtful, ambiguous = run_batch("list.csv", "out", backend="cpu", workers=1).rows
    assert "the decimal one (--decimal)," in doubtful.note
    assert ambiguous.note.endswith("Say which (--axes).")
