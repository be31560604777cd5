"""`kerf segment`, from files to files, on a disc whose true mask is known."""

import csv
import json
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import PIL.Image
import pytest
import tifffile
from PIL import ImageCms

import gpucore
from gpucore.matting import _cuda
from kerf.cli import main
from kerf.samples import SAMPLES
from tests.processes import python_environment

ROWS, COLUMNS = np.mgrid[:36, :48]
DISC = (ROWS - 16) ** 2 + (COLUMNS - 20) ** 2 < 10**2
NOISE = np.random.default_rng(0).integers(0, 12, (36, 48, 3))
PHOTO = (np.where(DISC[..., None], (200, 60, 40), (30, 90, 160)) + NOISE).astype(np.uint8)
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
BOX = "--box 7,3,34,30"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PIL.Image.fromarray(PHOTO).save("photo.png", icc_profile=PROFILE)
    PIL.Image.fromarray((ROWS == 16) & (abs(COLUMNS - 20) < 7)).save("inside.png")
    layer = np.zeros((36, 48, 4), np.uint8)
    layer[32:34, 2:45, 3] = 255
    PIL.Image.fromarray(layer).save("outside.png")


def segment(line, backend="cpu"):
    return main(["segment", *line.split(), "--backend", backend])


def table(name):
    with Path(name).open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def pixels(name):
    with PIL.Image.open(name) as picture:
        return np.array(picture)


def test_a_box_gives_a_black_and_white_mask_and_a_report(backend, capsys):
    assert segment(f"photo.png {BOX} -o out/mask.png --json", backend) == 0
    np.testing.assert_array_equal(pixels("out/mask.png"), DISC * 255)
    assert json.loads(capsys.readouterr().out) == {
        "output": str(Path("out/mask.png")),
        "kind": "mask",
        "width": 48,
        "height": 36,
        "objects": 1,
        "area": DISC.sum(),
        "backend": backend,
        "model": None,
        "model_revision": None,
        "model_device": None,
    }


@pytest.mark.parametrize(
    "prompts",
    [
        "--foreground inside.png --background outside.png",
        f"{BOX} --foreground inside.png",
        "--box -5,-8,34,30",
        "--box=-5,3,34,30",
        "--box 7.9,3.2,33.1,29.5",
        "--box [7,3,34,30] --smoothness 0.5 --color-weight 2",
    ],
)
def test_each_way_of_prompting_finds_the_disc(prompts):
    assert segment(f"photo.png {prompts} -o mask.png") == 0
    np.testing.assert_array_equal(pixels("mask.png") > 0, DISC)


@pytest.mark.parametrize(
    ("line", "value"),
    [(f"{BOX} --as labels", 1), ("--prior two.png --as labels", 2), ("--prior two.png --as mask", 255)],
)
def test_a_lone_object_has_its_number_in_labels_and_is_white_in_a_mask(line, value):
    PIL.Image.fromarray(np.uint8(2 * DISC)).save("two.png")
    assert segment(f"photo.png {line} -o out.png") == 0
    np.testing.assert_array_equal(pixels("out.png"), value * DISC)


def test_settings_reach_the_solver(monkeypatch):
    calls, solve = [], gpucore.segment
    monkeypatch.setattr(gpucore, "segment", lambda *a, **named: calls.append(named) or solve(*a, **named))
    segment(f"photo.png {BOX} --smoothness 0 --color-weight 3 -o mask.png")
    assert (calls[0]["smoothness"], calls[0]["color_weight"]) == (0, 3)


def test_the_box_and_the_mask_are_those_of_the_upright_photo():
    stored = PIL.Image.fromarray(np.rot90(PHOTO))
    stored.getexif()[274] = 6
    stored.save("phone.png", exif=stored.getexif())
    assert segment(f"phone.png {BOX} -o mask.png") == 0
    np.testing.assert_array_equal(pixels("mask.png") > 0, DISC)


def test_a_difference_that_8_bits_would_lose_is_found():
    tifffile.imwrite("faint.tif", (30_000 + 60 * DISC + NOISE[..., 0]).astype(">u2"))
    assert segment(f"faint.tif {BOX} -o mask.tif") == 0
    np.testing.assert_array_equal(tifffile.imread("mask.tif") > 0, DISC)


def test_a_cutout_has_the_photos_colors_and_profile():
    assert segment(f"photo.png {BOX} --as cutout --hard-edges -o cut.png") == 0
    np.testing.assert_array_equal(pixels("cut.png"), np.dstack([PHOTO, DISC * 255]) * DISC[..., None])
    with PIL.Image.open("cut.png") as picture:
        assert picture.info["icc_profile"] == PROFILE


def test_a_cutout_has_soft_edges_with_no_rim_of_the_background():
    cover = np.clip((11 - np.hypot(ROWS - 16, COLUMNS - 20)) / 2, 0, 1)[..., None]
    PIL.Image.fromarray(np.uint8(cover * (255, 0, 0) + (1 - cover) * (0, 255, 0))).save("blend.png")
    assert segment(f"blend.png {BOX} --as cutout -o cut.png") == 0
    cut = pixels("cut.png") / 255
    np.testing.assert_allclose(cut[..., 3:], cover, atol=0.25)
    assert (cut[..., 1] * cut[..., 3]).max() < 0.15


def test_a_cutout_is_matted_where_it_was_cut_and_is_the_same_file(device, capsys):
    with mock.patch.object(_cuda, "soften", wraps=_cuda.soften) as on_gpu:
        for backend, calls in (("cpu", 0), ("cuda", 1)):
            assert segment(f"photo.png {BOX} --as cutout -o {backend}.png", backend) == 0
            assert on_gpu.call_count == calls
    assert "on the CPU" not in capsys.readouterr().err
    assert Path("cuda.png").read_bytes() == Path("cpu.png").read_bytes()


@pytest.mark.parametrize(
    "prompts",
    [
        f"{BOX} --box 55,3,82,30",
        "--foreground numbered.png --background around.png",
        "--foreground first.png --foreground second.png --background around.png",
        "--prior coarse.png",
    ],
)
def test_several_objects_get_their_numbers_and_rows(prompts):
    truth = np.hstack([DISC, DISC * 2]).astype(np.uint8)
    strokes = truth * (np.arange(36) == 16)[:, None]
    files = {"numbered": strokes, "first": strokes == 1, "second": strokes == 2, "coarse": truth[::2, ::2]}
    files |= {"two": np.hstack([PHOTO, np.where(DISC[..., None], PHOTO[..., [1, 0, 2]], PHOTO)])}
    for name, array in {**files, "around": np.tile(ROWS > 31, 2)}.items():
        PIL.Image.fromarray(array).save(f"{name}.png")
    assert segment(f"two.png {prompts} --spacing 2,0.5um -o mask.png --table table.csv") == 0
    np.testing.assert_array_equal(pixels("mask.png"), truth)
    first, second = table("table.csv")
    assert [first[key] for key in ("label", "x", "y", "unit")] == ["1", "10.0", "32.0", "µm"]
    assert (second["x"], float(second["size"])) == ("34.0", DISC.sum())
    assert float(second["mean_1"]) == pytest.approx(PHOTO[DISC, 0].mean())


def test_a_small_probability_map_is_snapped_to_the_edges():
    belief = 1 / (1 + np.exp(np.hypot(ROWS - 17, COLUMNS - 19) - 10))
    PIL.Image.fromarray(np.uint8(belief[::2, ::2] * 255)).save("belief.png")
    assert segment("photo.png --prior belief.png -o mask.png") == 0
    np.testing.assert_array_equal(pixels("mask.png"), DISC * 255)


BALL = np.add.outer((np.arange(9) - 4) ** 2 * 9, (ROWS - 16) ** 2 + (COLUMNS - 20) ** 2) < 10**2
SCAN = (1000 + 500 * BALL + NOISE[..., 0]).astype(np.uint16)


@pytest.mark.parametrize(
    "prompts", ["--box 7,3,0,34,30,9", "--foreground in.nii.gz --background out.nii.gz --connectivity 26"]
)
def test_a_nifti_volume_gives_labels_and_a_table_in_its_own_space(prompts, capsys):
    nibabel = pytest.importorskip("nibabel")
    affine = nibabel.affines.from_matvec(np.diag([-0.5, 0.5, 1.5]), [100, -20, 7])
    on_slice = (np.arange(9) == 4)[:, None, None]
    volumes = {"scan": SCAN, "in": on_slice & (pixels("inside.png") > 0), "out": on_slice & (ROWS > 31)}
    for name, volume in volumes.items():
        nibabel.save(nibabel.Nifti1Image(volume.T.astype(np.int16), affine), f"{name}.nii.gz")
    assert segment(f"scan.nii.gz {prompts} -o ball.nii.gz --table table.csv --json") == 0
    assert json.loads(capsys.readouterr().out)["slices"] == 9
    ball = nibabel.load("ball.nii.gz")
    np.testing.assert_array_equal(ball.dataobj, BALL.T)
    np.testing.assert_array_equal(ball.affine, affine)
    [row] = table("table.csv")
    assert (float(row["size"]), row["unit"]) == (BALL.sum() * 0.375, "mm")
    assert [float(row[key]) for key in ("z", "world_x", "world_y", "world_z")] == [6, 90, -12, 13]
    assert segment(f"scan.nii.gz {prompts} --as cutout -o alone.nii") == 0
    np.testing.assert_array_equal(nibabel.load("alone.nii").dataobj, (SCAN * BALL).T)


@pytest.mark.parametrize(("flag", "time"), [("", 0), ("--time 1", 1)])
def test_a_series_of_volumes_is_cut_at_one_time(capsys, flag, time):
    np.save("series.npy", np.stack([SCAN, np.roll(SCAN, 2, axis=2)]))
    assert segment(f"series.npy --axes TZYX --spacing 3,1,1 {flag} --box 7,3,0,36,30,9 -o ball.tif") == 0
    assert ("choose with --time" in capsys.readouterr().err) == (not flag)
    np.testing.assert_array_equal(tifffile.imread("ball.tif") > 0, np.roll(BALL, 2 * time, axis=2))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_outlines_are_written_for_annotation_tools():
    coco = pytest.importorskip("pycocotools.coco")
    for kind, name in (("coco", "a.json"), ("labelme", "out/a.json"), ("yolo", "a.txt")):
        assert segment(f"photo.png {BOX} --as {kind} -o {name}") == 0
    data = coco.COCO("a.json")
    np.testing.assert_array_equal(data.annToMask(data.anns[1]), DISC)
    assert json.loads(Path("out/a.json").read_text())["imagePath"] == "../photo.png"
    assert Path("a.txt").read_text().startswith("0 0.")


def test_an_overlay_changes_only_the_object():
    assert segment(f"photo.png {BOX} --as overlay -o shown.png") == 0
    np.testing.assert_array_equal((pixels("shown.png") != PHOTO).any(axis=2), DISC)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_a_sample_is_cut_inside_its_box(sample):
    assert segment(f"--sample {sample.name} -o mask.png") == 0
    x0, y0, x1, y1 = sample.box
    mask = pixels("mask.png") > 0
    assert mask.sum() == mask[y0:y1, x0:x1].sum()
    assert 0.4 < mask[y0:y1, x0:x1].mean() < 0.85


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("photo.png -o mask.png", "give --box"),
        (f"{BOX} -o mask.png", "IMAGE"),
        ("photo.png --sample cell -o mask.png", "either an IMAGE or --sample"),
        (f"photo.png {BOX} --prior-kind mask -o mask.png", "Name it with --prior"),
        (f". {BOX} -o mask.png", "kerf batch"),
        (f"missing.png {BOX} -o mask.png", "missing.png: there is no such file"),
        (f"stack.tif {BOX} -o mask.tif", "so a box is X0,Y0,Z0,X1,Y1,Z1"),
        ("stack.tif --box 1,1,1,9,9,3 -o mask.png", "cannot hold a stack"),
        ("stack.tif --box 1,1,1,9,9,3 --as coco -o a.json", "flat pictures"),
        ("stack.tif --foreground inside.png -o mask.tif", "needs a volume"),
        ("stack.tif --spacing 1,1 -o mask.tif", "a number each for Z,Y,X"),
        ("stack.tif --spacing 1,0,1 -o mask.tif", "positive numbers"),
        ("stack.tif --time 1 -o mask.tif", "no time point 1"),
        (f"unclear.npy {BOX} -o mask.png", "could be ZYX or CYX"),
        (f"photo.png {BOX} --as yolo -o a.png", "must end in .txt"),
        ("photo.png --foreground inside.png --foreground inside.png -o mask.png", "the same pixels"),
        (f"photo.png {BOX} --table a.png -o a.png", "two outputs"),
        ("photo.png --prior inside.png -o inside.png", "would overwrite the input"),
        (f"photo.png {BOX} -o photo.png", "would overwrite the input"),
        ("photo.png --foreground inside.png -o inside.png", "would overwrite the input"),
        (f"photo.png {BOX} -o mask.jpg", "mask.jpg: the name of a mask must end in"),
        (f"photo.png {BOX} --as cutout -o cut.bmp", "cut.bmp: a .bmp file cannot hold transparency"),
        ("photo.png --box 1,2,3 -o mask.png", "not four numbers"),
        ("photo.png --box 1,2,inf,nan -o mask.png", "not four numbers"),
        ("photo.png --box 20,20,10,10 -o mask.png", "not a width and a height"),
        ("photo.png --box 0.1,0.2,0.8,0.9 -o mask.png", "fractions"),
        ("photo.png --box 100,100,200,200 -o mask.png", "outside"),
        (f"photo.png {BOX} --smoothness -1 -o mask.png", "smoothness"),
        ("photo.png --foreground small.png -o mask.png", "small.png is 4x3, and the image is 48x36"),
        ("photo.png --foreground photo.png -o mask.png", "photo"),
        (f"saved.kerf {BOX} -o mask.png", "--box does not apply to a project"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(capsys, line, message):
    tifffile.imwrite("stack.tif", np.zeros((5, 36, 48), np.uint8))
    np.save("unclear.npy", np.moveaxis(PHOTO, -1, 0))
    PIL.Image.new("L", (4, 3)).save("small.png")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert segment(line) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_project_is_exported_with_no_qt_and_no_solver():
    from kerf.document import Document, Metadata, Snapshot, save_project

    saved = (ROWS > 20).astype(np.uint8)  # no solver would give this
    work = Snapshot(Metadata(), np.zeros(DISC.shape, np.int16), saved)
    save_project(Path("saved.kerf"), Document.of_image(Path("photo.png")).source, work)
    script = "import sys, kerf.cli; print(kerf.cli.main(sys.argv[1:]), *sys.modules)"
    command = [sys.executable, "-c", script, "segment", "saved.kerf", "-o", "mask.png"]
    environment = python_environment()
    status, *modules = subprocess.check_output(command, text=True, env=environment).splitlines()[-1].split()
    assert status == "0"
    assert not {"PySide6", "numba", "cupy"} & set(modules)
    np.testing.assert_array_equal(pixels("mask.png"), saved * 255)


@pytest.mark.parametrize(
    ("project", "image"), [("saved.kerf", "photo.png"), ("away/saved.kerf", "renamed.png")]
)
def test_a_projects_own_image_is_never_its_output(capsys, project, image):
    from kerf.document import Document, Metadata, Snapshot, save_project

    snapshot = Snapshot(Metadata(), np.zeros(DISC.shape, np.int16), np.uint8(DISC))
    save_project(Path(project), Document.of_image(Path("photo.png")).source, snapshot)
    Path("photo.png").rename(image)
    assert segment(f"{project} -o {image}") == 2
    assert "would overwrite the input" in capsys.readouterr().err
    np.testing.assert_array_equal(pixels(image), PHOTO)


def test_a_projects_names_reach_its_table_and_its_annotations():
    from kerf.document import Document, Metadata, ObjectEntry, Snapshot, save_project

    metadata = Metadata(objects=(ObjectEntry.numbered(1, "=cat"), ObjectEntry.numbered(2, "dog")))
    work = Snapshot(metadata, np.zeros(DISC.shape, np.int16), np.uint8(DISC + 2 * (ROWS > 30)))
    save_project(Path("saved.kerf"), Document.of_image(Path("photo.png")).source, work)
    assert segment("saved.kerf --as labelme -o a.json --table table.csv") == 0
    assert [(row["name"], row["pixels"]) for row in table("table.csv")] == [("'=cat", "305"), ("dog", "240")]
    content = json.loads(Path("a.json").read_text())
    assert (content["imagePath"], [shape["label"] for shape in content["shapes"]]) == (
        "photo.png",
        ["=cat", "dog"],
    )
