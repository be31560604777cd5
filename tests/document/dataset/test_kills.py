"""A process that is killed during edits and saves loses nothing. KERF_KILLS says how often to kill it."""

import multiprocessing
import os
import random
import time
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO

import gpucore
from kerf.document.dataset import State, open_data_set
from kerf.document.dataset._work import WorkFolder
from tests.document.dataset.annotator import (
    HEIGHT,
    WIDTH,
    OpenImage,
    block,
    opened,
    picture,
    read_json,
    write_json,
)

KILLS = int(os.environ.get("KERF_KILLS", "5"))
UNTOUCHED = {
    "id": 1,
    "image_id": 1,
    "category_id": 1,
    "bbox": [50, 30, 5, 5],
    "segmentation": [[50, 30, 55, 30, 52, 35]],
    "x": 1,
}
pytestmark = pytest.mark.filterwarnings(
    "ignore:__array__:DeprecationWarning", "ignore:.*fork:DeprecationWarning"
)


def make(kind):
    picture("set/images/a.png")
    if kind == "coco":
        images = [
            {"id": k, "file_name": f"{name}.png", "width": WIDTH, "height": HEIGHT}
            for k, name in ((1, "a"), (2, "b"))
        ]
        ballast = [UNTOUCHED | {"id": k, "image_id": 2} for k in range(2, 5000)]
        write_json(
            "set/a.json",
            {
                "images": images,
                "annotations": [UNTOUCHED, *ballast],
                "categories": [{"id": 1, "name": "cat"}],
            },
        )
    elif kind == "labelme":
        write_json(
            "set/images/a.json", {"shapes": [{"label": "cat", "points": [[50, 30], [55, 30], [52, 35]]}]}
        )
    elif kind == "yolo":
        Path("set/labels").mkdir()
        Path("set/labels/a.txt").write_text("0 0.83 0.75 0.92 0.75 0.87 0.88\n")
        Path("set/data.yaml").write_text("names: [cat]\n")
    elif kind == "voc":
        box = "<bndbox><xmin>51</xmin><ymin>31</ymin><xmax>55</xmax><ymax>35</ymax></bndbox>"
        Path("set/Annotations").mkdir()
        Path("set/Annotations/a.xml").write_text(
            f"<annotation><object><name>cat</name>{box}</object></annotation>"
        )
        gpucore.io.write_labels("set/SegmentationObject/a.png", block(50, 30, 55, 35).astype(np.uint8))
    else:
        gpucore.io.write_labels("set/masks/a.png", block(50, 30, 55, 35).astype(np.uint8))


def step_mask(step):
    """Its area is its step, so any file tells which step it holds."""
    return np.pad((np.arange(HEIGHT * 40) < step).reshape(HEIGHT, 40), ((0, 0), (0, WIDTH - 40)))


def grown(image, step):
    return image.add(step_mask(step), "dog") if len(image.names) < 2 else image.paint(step_mask(step), 2)


def work_until_killed(pipe):
    data_set = opened("set")
    image = OpenImage(data_set)
    for step in count(max(int(image.mask(2).sum()), 4) + 1):
        grown(image, step)
        data_set.set_state(0, State.DONE if step % 2 else State.STARTED)
        pipe.send(("put", step))
        if step % 2:
            assert data_set.save(0) == (1, (), ())
            pipe.send(("saved", step))


def saved_step():
    """By the annotation files alone. The untouched object is there, and the edited one at most once."""
    image = OpenImage(open_data_set(Path("set"), None))
    assert len(image.names) <= 2
    assert image.mask(1).any()
    assert (image.mask(2) == step_mask(image.mask(2).sum())).all()
    return image.mask(2).sum()


@pytest.mark.skipif(
    "fork" not in multiprocessing.get_all_start_methods(), reason="needs fork, to start quickly"
)
@pytest.mark.timeout(600)
@pytest.mark.parametrize("kind", ["coco", "labelme", "yolo", "voc", "labels"])
def test_kills_lose_nothing_and_leave_no_half_file(kind):
    make(kind)
    originals = {path.relative_to("set"): path.read_bytes() for path in Path("set").rglob("*.*")}
    told, rng, context = {"put": 0, "saved": 0}, random.Random(0), multiprocessing.get_context("fork")
    saved_step()  # Imports what the children need.
    for _ in range(KILLS):
        reader, writer = context.Pipe(False)
        child = context.Process(target=work_until_killed, args=(writer,))
        child.start()
        writer.close()
        messages = [reader.recv(), reader.recv(), reader.recv()]
        time.sleep(rng.uniform(0, 0.06))
        assert child.is_alive()
        child.kill()
        child.join()
        with pytest.raises(EOFError):
            messages.extend(iter(reader.recv, None))
        told |= dict(messages)
        assert saved_step() >= told["saved"]
        image = OpenImage(opened("set"))
        assert (image.mask(2).sum() >= told["put"], len(image.names), image.loaded.notes) == (True, 2, ())
    data_set = opened("set")
    assert data_set.save(0).failures == ()
    assert saved_step() == OpenImage(data_set).mask(2).sum()
    firsts = {
        path.relative_to(data_set.first_versions): path.read_bytes()
        for path in data_set.first_versions.rglob("a.*")
    }
    assert firsts
    assert firsts.items() <= originals.items()
    if kind == "coco":
        assert (len(COCO("set/a.json").anns), read_json("set/a.json")["annotations"][0]) == (5000, UNTOUCHED)


@pytest.mark.parametrize("kind", ["coco", "labelme", "labels"])
@pytest.mark.parametrize("then", ["edit", "undo"])
@pytest.mark.parametrize("failing_note", [1, 2])
def test_a_save_that_stops_between_its_steps_is_never_applied_twice(kind, then, failing_note, monkeypatch):
    make(kind)
    data_set, write, notes = opened("set"), WorkFolder.write, count(1)
    image = grown(OpenImage(data_set), 50)

    def stopping(*arguments):
        if (number := next(notes)) == 1:
            write(*arguments)
        if number == failing_note:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(WorkFolder, "write", stopping)
        data_set.save(0)
    image.data_set = data_set = opened("set")
    grown(image, 70) if then == "edit" else image.undo_all()
    assert data_set.save(0).notes == ()
    assert (saved_step(), data_set.unsaved) == (70 if then == "edit" else 0, 0)
