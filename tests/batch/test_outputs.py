import csv
import json
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import gpucore
from kerf.batch import run_batch
from kerf.batch.report._doubt import assess, worst
from kerf.cli import main
from kerf.document import Metadata, Snapshot, Source, save_project
from kerf.samples import FOLDER
from tests.batch.scenes import BOX, HEADER, contents, disc, draw, many, pixels, write_list


def batch(line, backend="cpu"):
    return main(["batch", *line.split(), "--backend", backend, "--workers", "1"])


def report():
    with Path("out/report.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_a_list_gives_masks_in_mirrored_folders_and_a_report(backend, capsys):
    draw("photos/猫 1.PNG")
    write_list(f"photos\\猫 1.PNG,{BOX}")
    assert batch("list.csv -o out --json", backend) == 0
    np.testing.assert_array_equal(pixels("out/photos/猫 1.png"), 255 * disc())
    [row] = report()
    assert (row["image"], row["status"], row["area"]) == ("photos/猫 1.PNG", "done", str(disc().sum()))
    assert json.loads(capsys.readouterr().out)["made"] == 1


def test_a_label_image_widens_past_255_objects():
    squares = np.kron(np.arange(1, 261).reshape(13, 20), np.pad(np.ones((4, 4), int), 2))
    Image.fromarray(squares > 0).convert("L").save("a.png")
    rows = (f"a.png,{x + 1},{y + 1},{x + 7},{y + 7}" for y in range(0, 104, 8) for x in range(0, 160, 8))
    run_batch(write_list(*rows), "out", settings=gpucore.SegmentSettings(smoothness=0.1), backend="cpu")
    np.testing.assert_array_equal(pixels("out/a.png"), squares)


def test_cutouts_keep_their_pixels_even_where_png_cannot():
    draw("a.png")
    np.save("b.npy", disc().astype(np.float32) * 0.7)
    write_list(f"a.png,{BOX}", f"b.npy,{BOX}")
    assert batch("list.csv -o out --as cutout --hard-edges") == 0
    np.testing.assert_array_equal(pixels("out/a_cutout.png"), disc()[..., None] * [230, 60, 30, 255])
    np.testing.assert_array_equal(gpucore.read_image("out/b_cutout.tif").pixels[..., 0], np.load("b.npy"))


def test_a_folder_uses_strokes_and_projects_and_skips_its_own_outputs():
    for name in ("in/a.png", "in/bare.png"):
        draw(name)
    Image.fromarray(disc(radius=4)).save("in/a_foreground.png")
    draw("in/b.png")
    source, saved = Source.decode("b.png", Path("in/b.png").read_bytes()), disc(50, 9, 4).astype(np.uint8)
    work = Snapshot(Metadata(solved=True), np.zeros(saved.shape, np.int16), saved)
    save_project(Path("in/b.kerf"), source, work)
    for made in (2, 0):
        result = run_batch("in", "in/out", backend="cpu", workers=1)
        statuses = [(row.image, row.status) for row in result.rows]
        assert statuses == [("a.png", "done"), ("b.kerf", "done"), ("bare.png", "no prompts")]
        assert result.made == made
    np.testing.assert_array_equal(pixels("in/out/a.png"), 255 * disc())
    np.testing.assert_array_equal(pixels("in/out/b.png"), 255 * saved)


@pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")
@pytest.mark.parametrize("kind", ["coco", "coco-polygons"])
def test_a_detection_data_set_becomes_a_segmentation_data_set(kind):
    coco = pytest.importorskip("pycocotools.coco")
    ring = disc(radius=13) & ~disc(radius=7)
    draw("images/a.png", ring)
    draw("images/turned.png")
    detections = {
        "images": [
            {"id": 42, "file_name": "a.png", "width": 64, "height": 32},
            {"id": 43, "file_name": "turned.png", "width": 32, "height": 64},
        ],
        "annotations": [{"id": 1, "image_id": 42, "category_id": 18, "bbox": [5, 1, 31, 31]}],
        "categories": [{"id": 3, "name": "car"}, {"id": 18, "name": "ring"}],
    }
    Path("boxes.json").write_text(json.dumps(detections))
    assert batch(f"boxes.json -o out --as {kind} --as yolo --as labelme --tolerance 0") == 1

    data = coco.COCO("out/annotations.json")
    [annotation] = data.imgToAnns[42]
    np.testing.assert_array_equal(data.annToMask(annotation), ring)
    assert (annotation["category_id"], data.dataset["categories"]) == (18, detections["categories"])
    assert Path("out/a.txt").read_text().startswith("1 0.")
    assert Path("out/classes.txt").read_text() == "car\nring\n"
    labelme = json.loads(Path("out/a.json").read_text())
    assert (labelme["imagePath"], labelme["shapes"][0]["label"]) == ("../images/a.png", "ring")
    assert "turned upright" in report()[1]["note"]


def test_superpixels_need_no_prompts_and_take_stacks():
    draw("in/a.png")
    gpucore.io.write_image("in/b.tif", gpucore.io.Image(np.stack([disc() * np.uint8(200)] * 5), "ZYX"))
    assert batch("in -o out --superpixels 12 --as mask --as table") == 0
    with Path("out/a_objects.csv").open(encoding="utf-8-sig") as table:
        assert [int(row["pixels"]) for row in csv.DictReader(table)] == np.bincount(
            pixels("out/a.png").ravel()
        ).tolist()
    for name in ("a.png", "b.tif"):
        assert main(["superpixels", f"in/{name}", "--count", "12", "-o", name, "--backend", "cpu"]) == 0
        assert Path("out", name).read_bytes() == Path(name).read_bytes()


def test_bad_images_are_reported_and_the_rest_go_on(capsys):
    for name in ("outside", "bare", "good"):
        draw(f"{name}.png")
    Path("broken.png").write_bytes(Path("good.png").read_bytes()[:60])
    rows = [f"{name},{BOX}" for name in ("broken.png", "gone.png", "x" * 300, ".", "good.png")]
    write_list(*rows, "outside.png,900,20,1200,400", "bare.png,,,,")
    assert batch("list.csv -o out") == 1
    assert [row["image"] for row in report() if row["status"] == "done"] == ["good.png"]
    messages = capsys.readouterr().err
    assert len(messages.splitlines()) == 6
    assert "list.csv, line 7: the box 900,20,1200,400 lies outside the image (64x32)" in messages
    assert "line 8: nothing marks the object" in messages


def test_the_sheet_puts_doubt_first_and_names_stay_text():
    draw("a.png")
    draw("=1+1 & b.png", disc(radius=3))
    write_list(
        "a.png,10,6,31,27,<script>", f"=1+1 & b.png,{BOX},", f"<i>.png,{BOX},", header=HEADER + ",label"
    )
    batch("list.csv -o out")
    sheet = Path("out/report.html").read_text("utf-8")
    assert re.findall("<b>(.*?)</b>", sheet) == ["&lt;i&gt;.png", "=1+1 &amp; b.png", "a.png"]
    assert "<script>" not in sheet
    assert "<i>" not in sheet
    assert [pixels(Path("out", name)).shape for name in re.findall('src="(.*?)"', sheet)] == [(32, 64, 3)] * 2
    assert report()[1]["image"] == "'=1+1 & b.png"


def test_an_object_in_the_colours_of_its_surroundings_is_doubted():
    plain, checks = disc()[..., None] * 200, np.indices((32, 64, 1)).sum(axis=0) % 2 * 200
    assert assess(plain, disc().view(np.uint8), {1: (10, 6, 31, 27)}, {})[1].amount < 0.05
    doubt, note = worst(assess(checks, disc().view(np.uint8), {1: (10, 6, 31, 27)}, {}))
    assert (doubt > 0.9, note) == (True, "object 1 has the colours of its surroundings")


@pytest.mark.parametrize("first", [0, 1])
def test_shards_share_the_work_and_a_last_run_joins_their_reports(first):
    options = {"source": many(7), "kinds": ["mask", "coco"], "backend": "cpu", "workers": 1}
    made = [run_batch(output="out", shard=(first + index, 3), **options).made for index in range(3)]
    assert sorted(made) == [2, 2, 3]
    assert run_batch(output="out", **options).made == 0
    run_batch(output="whole", **options)
    assert {name: data for name, data in contents("out").items() if "-of-3" not in name} == contents("whole")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("list.csv -o out --shard 4/3", "no shard 4/3"),
        ("list.csv -o list.csv", "is a file"),
        ("gone.csv -o out", "no such file"),
        ("data.yaml -o out", "name the folder"),
        ("in -o out", "has prompts"),
        ("list.csv -o out --as coco --as coco-polygons", "Choose one"),
        ("list.csv -o out --time -1", "count from 0"),
    ],
)
def test_bad_input_gets_one_line_and_makes_no_folder(capsys, line, message):
    many(1)
    assert batch(line) == 2
    assert message in capsys.readouterr().err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kinds": ["masks"]}, "Choose from cutout, mask"),
        ({"kinds": []}, "Choose from"),
        ({"spacing": (1, 0)}, "positive numbers"),
        ({"spacing": "2mm"}, "positive numbers"),
        ({"unit": "mm"}, "needs a spacing"),
        ({"prior_kind": "logit"}, "mask, labels, probabilities, logits"),
        ({"prior_class": -1}, "count from 0"),
    ],
)
def test_bad_arguments_are_refused_before_any_image(options, message):
    with pytest.raises(gpucore.InputError, match=message):
        run_batch(many(1), "out", **options)


def test_one_number_is_the_spacing_of_every_axis():
    run_batch(many(1), "out", kinds="table", spacing=0.5, unit="mm", backend="cpu")
    [row] = csv.DictReader(Path("out/in/0/0_objects.csv").read_text("utf-8-sig").splitlines())
    assert (float(row["size"]), row["unit"]) == (disc(radius=5).sum() / 4, "mm")


def test_the_example_script_runs(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["batch.py", "out"])
    with pytest.raises(SystemExit, match="0"):
        runpy.run_path(str(FOLDER / "batch.py"), run_name="__main__")
    assert pixels("out/cell.png")[375, 430] == 255


def test_a_models_score_outweighs_the_colours():
    alike, labels, boxes = np.zeros((32, 64, 3)), disc().view(np.uint8), {1: (10, 6, 31, 27)}
    plain = np.dstack([disc()] * 3)
    sure, unsure = assess(alike, labels, boxes, {1: 0.98}), assess(plain, labels, boxes, {1: 0.6})
    assert sure[1].amount < unsure[1].amount
    assert worst(unsure) == (pytest.approx(0.4, abs=0.01), "object 1 has a score of only 0.60 from the model")
