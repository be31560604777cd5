"""Files that share an image's name: other programs', damaged ones, and YOLO's many kinds of line."""

import numpy as np
import pytest

from gpucore.io import find_prompts, write_yolo

BOX = "0 0.47 0.5 0.7 0.96"
PIXELS = (72, 8, 492, 392)  # of BOX, in a 600x400 image
FOREIGN = [
    ("a.json", '{"Modality": "MR", "RepetitionTime": 2.3}'),
    ("a.json", '[{"tag": "cup"}]'),
    ("a.json", '{"frame": 1}\n{"frame": 2}\n'),
    ("a.xml", '<?xml version="1.0"?><!-- <annotation> --><PAMDataset><Metadata/></PAMDataset>'),
    ("a.txt", "2 cups of coffee, on 1 table\n"),
    ("a.txt", "Exposure: 10\nGain: 2\nSize: 512 512\n"),
]


def found(folder, files, *images):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    [image] = find_prompts([folder / name for name in images or ["a.jpg"]], folder).images
    return image


def boxes(image):
    assert image.problem is None
    return [prompt.pixel_box(600, 400) for prompt in image.prompts]


@pytest.mark.parametrize(("name", "text"), FOREIGN)
def test_another_programs_file_gives_way_to_a_prior(tmp_path, name, text):
    image = found(tmp_path, {name: text, "data.yaml": "owner: me"}, "a.jpg", "a_prior.png")
    assert (image.problem, [prompt.prior.name for prompt in image.prompts]) == (None, ["a_prior.png"])


@pytest.mark.parametrize(("name", "text"), FOREIGN)
def test_another_programs_file_gives_way_to_the_next_annotation(tmp_path, name, text):
    assert boxes(found(tmp_path, {f"images/{name}": text, "labels/a.txt": BOX}, "images/a.jpg")) == [PIXELS]


@pytest.mark.parametrize(("name", "text"), FOREIGN)
def test_another_programs_file_is_named_if_there_is_nothing_else(tmp_path, name, text):
    image = found(tmp_path, {name: text})
    assert image.prompts is None
    assert image.problem.startswith(f"{name} is not a ")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", ""),
        ("a.json", '{"version": "5.0.1", "fla'),
        ("a.json", '{"imagePath": "a.jpg"}'),
        ("a.json", '{"shapes": [{"label": "cup"}]}'),
        ("a.xml", "<annot"),
        ("a.xml", "<annotation><object>"),
        ("a.xml", "<Annotation><object><bndbox/></object></Annotation>"),
        ("a.txt", "0 0.5 0.5"),
        ("a.txt", "cup 0.5 0.5 0.2 0.2"),
        ("a.txt", "0,0.5,0.5,0.2,0.2"),
        ("a.txt", "0 10 20 30 40"),
        ("a.txt", "0 10 20 30 40 2"),
        ("a.txt", "\0" * 20),
    ],
)
def test_a_damaged_annotation_is_reported_even_beside_a_prior(tmp_path, name, text):
    image = found(tmp_path, {name: text}, "a.jpg", "a_prior.png")
    assert image.prompts is not None
    assert name in image.problem


@pytest.mark.parametrize(
    ("shape", "rest"),
    [("[2, 3]", ".3 .3 .98 .5 .3 .91"), ("[2, 2]", ".3 .3 .5 .3"), ("[1, 3]", ".3 .3 .98 .87 1")],
)
@pytest.mark.parametrize("others", [{}, {"classes.txt": "person"}])
def test_poses_give_their_boxes(tmp_path, shape, rest, others):
    files = {"labels/a.txt": f"{BOX} {rest}", "data.yaml": f"kpt_shape: {shape}", **others}
    assert boxes(found(tmp_path, files, "images/a.jpg")) == [PIXELS]


@pytest.mark.parametrize("rests", [[".3 .3 2 0 0 0", ".3 .3 1 0 0 0"], [".9 1", ".8 2"], ["1", "17"]])
def test_flags_and_track_numbers_need_no_description(tmp_path, rests):
    assert boxes(found(tmp_path, {"a.txt": "".join(f"{BOX} {rest}\n" for rest in rests)})) == [PIXELS] * 2


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        (".3 .3 .98 .5 .3 .91", "kpt_shape"),
        (".3 .3 .6 .3 .3 .7 .6 .7", "kpt_shape"),
        (".3 .3 .6 .7", "kpt_shape"),
        (".3 .3", "kpt_shape"),
        (".3 .3 1", "kpt_shape"),
        (".2 .2 .7 .2 .7 .8 .2 .8", "kpt_shape"),
        (".9 1", "track number"),
    ],
)
def test_a_line_that_may_be_a_box_is_not_guessed_to_be_a_polygon(tmp_path, rest, message):
    assert message in found(tmp_path, {"a.txt": f"{BOX} {rest}"}).problem


@pytest.mark.parametrize(
    ("files", "box"),
    [
        ({"a.txt": "0 .4 .4 .6 .4 .6 .6 .4 .6"}, (240, 160, 360, 240)),
        ({"a.txt": "0 .4 .4 .6 .4 .6 .6 .4 .6 .93"}, (240, 160, 360, 240)),
        ({"a.txt": "0 .4 .4 .6 .4 .6 .6 .4 .6 .93 5"}, (240, 160, 360, 240)),
        ({"a.txt": "0 .4 .4 .6 .4 .5 1.0"}, (240, 160, 360, 400)),
        ({"a.txt": "0 .4 .4 .6 .4 .5 .6", "b.txt": "0 .1 .8 .2 .9 .3 .7"}, (240, 160, 360, 240)),
        ({"a.txt": "0 0 0 1 0 1 1"}, (0, 0, 600, 400)),
        ({"a.txt": "0 .4 .4 .6 .4 .5 .6", "data.yaml": "kpt_shape: [17, 3]"}, (240, 160, 360, 240)),
        ({"a.txt": f"{BOX} .3 .3 .98 .5 .3 .91", "data.yaml": "names: [knot]"}, (180, 120, 588, 384)),
    ],
)
def test_polygons_stay_polygons(tmp_path, files, box):
    assert boxes(found(tmp_path, files)) == [box]


def test_a_stray_keypoint_does_not_turn_a_folder_of_poses_into_polygons(tmp_path):
    files = {"a.txt": f"{BOX} .3 .3 .99 .7", "b.txt": f"{BOX} .3 .3 .6 .7\n" * 3}
    assert "kpt_shape" in found(tmp_path, files).problem


def test_an_outline_with_holes_and_pieces_is_no_tangle(tmp_path):
    chance = np.random.default_rng(0)
    for _ in range(50):
        labels = np.zeros((400, 600), np.uint8)
        labels[180:220, 280:320] = np.kron(chance.random((5, 5)) < 0.6, np.ones((8, 8)))
        write_yolo(tmp_path / "a.txt", labels, [0])
        rows, columns = labels.nonzero()
        assert boxes(found(tmp_path, {})) == [(columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)]


def test_an_image_and_its_boxes_may_store_an_accent_differently(tmp_path):
    (tmp_path / "cafe\u0301.txt").write_text("0 0.5 0.5 0.5 1")
    [image] = find_prompts([tmp_path / "caf\u00e9.jpg"], tmp_path).images
    assert image.prompts[0].pixel_box(40, 30) == (10, 0, 30, 30)
