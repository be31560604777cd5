"""Masks from boxes alone, beside the ellipse or ellipsoid that each box inscribes."""

from functools import partial
from statistics import mean
from typing import NamedTuple

import numpy as np
from scipy import ndimage

import gpucore
from tests.benchmarks.accuracy import cases
from tests.benchmarks.accuracy.tables import hard_set, in_parallel
from tests.benchmarks.measure import benchmark, print_header, print_row


class Picture(NamedTuple):
    image: np.ndarray
    boxes: list
    truths: list
    spacing: tuple | None = None
    scored: np.ndarray | bool = True


class Result(NamedTuple):
    kerf: float
    ellipse: float
    is_empty: bool
    specks: int


def inscribed(box, shape):
    near, far = np.reshape(box, (2, -1))[:, ::-1]
    places = zip(np.indices(shape, sparse=True), (near + far - 1) / 2, (far - near) / 2, strict=True)
    return sum(((place - centre) / radius) ** 2 for place, centre, radius in places) <= 1


def iou(mask, truth):
    return float((mask & truth).sum() / (mask | truth).sum())


def dice(mask, truth):
    return float(2 * (mask & truth).sum() / (mask.sum() + truth.sum()))


def results(picture, backend, score=iou):
    """One for each object. They are cut together, while the ellipses may overlap."""
    labels = gpucore.segment(picture.image, picture.boxes, spacing=picture.spacing, backend=backend).labels
    found = []
    for number, (box, truth) in enumerate(zip(picture.boxes, picture.truths, strict=True), 1):
        mask = labels == number
        scores = (score(one & picture.scored, truth) for one in (mask, inscribed(box, truth.shape)))
        pieces = ndimage.label(mask, np.ones((3,) * mask.ndim))[0]
        found.append(Result(*scores, not mask.any(), int((np.bincount(pieces[mask]) == 1).sum())))
    return found


def together(photos):
    return [[Picture(photo.image, photo.boxes, photo.truths)] for photo in photos]


def one_by_one(photos):
    return [
        [Picture(photo.image, [box], [truth]) for box, truth in zip(photo.boxes, photo.truths, strict=True)]
        for photo in photos
    ]


def lone(boxed):
    return [[Picture(case.image, [case.box], [case.truth], scored=case.scored)] for case in boxed]


# Each gives, for each image, the calls to make on it.
SETS = {
    "COCO": lambda: together(cases.coco_photos()),
    "COCO, one box at a time": lambda: one_by_one(cases.coco_photos()),
    "nuclei": lambda: together(cases.nuclei_photos()),
    "GrabCut-50": lambda: lone(cases.grabcut_case(row, "box") for row in cases.grabcut_rows()),
    "harder photos": lambda: lone(hard_set()["box"]),
    "harder photos, pieces": lambda: lone(hard_set()["pieces, box"]),
}


def image_results(pictures, backend):
    return [result for picture in pictures for result in results(picture, backend)]


@benchmark("accuracy-boxes", uses="untimed", seconds=60, prepare=[hard_set])
def photos(backend="auto"):
    scores = "Kerf, IoU", "ellipse, IoU", "Kerf, odd images", "ellipse, odd images"
    print_header("images", "objects", *scores, "empty masks", "specks")
    for name, load in SETS.items():
        images = in_parallel(partial(image_results, backend=backend), load())
        every, odd = (np.concatenate(part) for part in (images, images[1::2]))
        means = (*every[:, :2].mean(0), *odd[:, :2].mean(0))
        print_row(name, len(every), *means, *every[:, 2:].sum(0).astype(int))


@benchmark("accuracy-volumes", uses="untimed", seconds=5)
def volumes(backend="auto"):
    print_header("scan", "Kerf, Dice", "ellipsoid, Dice")
    rows = []
    for case in cases.volume_cases():
        (result,) = results(Picture(case.image, [case.box], [case.truth], case.spacing), backend, dice)
        rows.append((result.kerf, result.ellipse))
        print_row(case.name, *rows[-1])
    print_row("mean", *map(mean, zip(*rows, strict=True)))
