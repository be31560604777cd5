"""Data sets: how small polygons get, how a large COCO file opens and saves, and what survives a kill."""

import json
import tempfile
import threading
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

import gpucore
from kerf.document import Document
from kerf.document.dataset import open_data_set
from kerf.pipeline import TOLERANCE
from tests import shared_data
from tests.benchmarks.measure import benchmark, cpu_ms, print_header, print_note, print_row

IMAGES, OBJECTS_AN_IMAGE, CORNERS = 100_000, 8, 24  # COCO's own polygons have about as many corners.
_FILES = 20  # Only so many of the images are there.


def large_coco(folder, images=IMAGES):
    """Writes instances.json and its first images."""
    rng, turns = np.random.default_rng(0), np.exp(2j * np.pi * np.arange(CORNERS) / CORNERS)
    shapes = []
    for _ in range(997):
        ring = complex(*rng.uniform((90, 90), (550, 390))) + turns * rng.uniform(20, 80) * rng.uniform(
            0.9, 1.1, CORNERS
        )
        points = np.stack([ring.real, ring.imag], axis=1).round(2)
        box = [*points.min(axis=0).tolist(), *np.ptp(points, axis=0).round(2).tolist()]
        shapes.append(
            json.dumps({"segmentation": [points.ravel().tolist()], "area": box[2] * box[3], "bbox": box})[:-1]
        )
    for index in range(_FILES):
        gpucore.io.write_image(
            Path(folder, f"images/{index:012}.jpg"), rng.integers(90, 160, (480, 640, 3), np.uint8)
        )
    entries = [{"id": k, "file_name": f"{k:012}.jpg", "width": 640, "height": 480} for k in range(images)]
    categories = [{"id": k, "name": f"class {k}"} for k in range(1, 81)]
    path = Path(folder, "instances.json")
    with path.open("w") as file:
        file.write(json.dumps({"images": entries, "categories": categories})[:-1] + ', "annotations": [')
        for k in range(images * OBJECTS_AN_IMAGE):
            ids = f'"iscrowd": 0, "image_id": {k % images}, "category_id": {k % 79 + 1}, "id": {k + 1}'
            file.write(f"{', ' * bool(k)}{shapes[k % len(shapes)]}, {ids}}}")
        file.write("]}")
    return path


def first_image(path, home):
    data_set = open_data_set(path, home)
    source = Document.of_image(data_set.images[0]).source
    return data_set, source, data_set.load(0, source).snapshot


def longest_pause_ms(call):
    """The most processor time that `call`, on another thread, uses while this thread cannot run."""
    worker, longest = threading.Thread(target=call), 0
    worker.start()
    while worker.is_alive():
        before = time.process_time()
        time.sleep(0.001)
        longest = max(longest, time.process_time() - before)
    return 1000 * longest


@benchmark("data-set-large", uses="core", seconds=60)
def large_file():
    with tempfile.TemporaryDirectory() as folder:
        path = large_coco(folder)
        with path.open("rb") as file:
            plain, count = cpu_ms(lambda: len(json.load(file)["annotations"]))
        opening, (data_set, source, snapshot) = cpu_ms(lambda: first_image(path, Path(folder, "home")))
        print_header(
            "Step", "Processor time, s", "Against `json.load`", "Longest pause of another thread, ms"
        )
        print_row("`json.load`", plain / 1000, 1.0, "")
        print_row("Open, and load the first image with its masks", opening / 1000, opening / plain, "")
        for step, title in enumerate(
            ("First save, with the copy", "Later save", "Save after another program's change")
        ):
            labels = snapshot.labels.copy()
            labels[: 4 + step, :4] = 1
            data_set.put(0, source, replace(snapshot, labels=labels))
            if step == 2:
                with path.open("ab") as file:
                    file.write(b"\n")
            elapsed, pause = cpu_ms(lambda: longest_pause_ms(data_set.save))
            assert data_set.unsaved == 0
            print_row(title, elapsed / 1000, elapsed / plain, pause)
        print_note(f"{IMAGES:,} images and {count:,} annotations in {path.stat().st_size // 10**6} MB.")


def largest_objects(first, last):
    """The masks of the five largest objects, other than crowds, of those photos by id."""
    content = json.loads(shared_data.require("coco/instances.json").read_bytes())
    by_image = defaultdict(list)
    for one in content["annotations"]:
        by_image[one["image_id"]] += [] if one["iscrowd"] else [one]
    for image in sorted(content["images"], key=lambda one: one["id"])[first:last]:
        for one in sorted(by_image[image["id"]], key=lambda one: -one["area"])[:5]:
            yield rasterised(one["segmentation"], image["height"], image["width"])


def rasterised(polygons, height, width):
    from pycocotools import mask as rle

    return rle.decode(rle.merge(rle.frPyObjects(polygons, height, width))).astype(bool)


def polygon_scores(masks, tolerance):
    """The number of corners, and each mask's IoU in pycocotools."""
    corners, scores = 0, []
    for mask in masks:
        [one] = gpucore.io.coco_objects(mask, [1], polygons=True, tolerance=tolerance)
        drawn = rasterised(one["segmentation"], *mask.shape)
        corners += sum(map(len, one["segmentation"])) // 2
        scores.append((drawn & mask).sum() / (drawn | mask).sum())
    return corners, scores


@benchmark("data-set-polygons", uses="untimed", seconds=10)
def polygons():
    print_header("Photos", "Objects", "Tolerance", "Corners", "Of the exact", "Mean IoU", "Least IoU")
    for title, masks in (
        ("First ten", list(largest_objects(0, 10))),
        ("The others", list(largest_objects(10, None))),
    ):
        exact = polygon_scores(masks, 0)[0]
        for tolerance in (0, TOLERANCE, 2):
            corners, scores = polygon_scores(masks, tolerance)
            print_row(
                title,
                len(masks),
                f"{tolerance:g}",
                corners,
                corners / exact,
                float(np.mean(scores)),
                float(min(scores)),
            )
