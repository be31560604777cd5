"""Nuclei from clicks and from a threshold, and lesions from a dab in a ring."""

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import feature, filters, segmentation

import gpucore
from tests.benchmarks.accuracy import cases
from tests.benchmarks.accuracy.boxes import iou
from tests.benchmarks.accuracy.tables import in_parallel
from tests.benchmarks.fixed.mask_workloads import dab_and_ring, lesion
from tests.benchmarks.measure import benchmark, print_header, print_row

_FLOOD = 3  # times the true area
_PEAK_DISTANCE = 10  # the best of 5, 7 and 10 pixels


def nuclei():
    """Each image with its true labels, numbered from 1."""
    for path in sorted((cases.NUCLEI / "images").glob("*.png")):
        truth = np.array(Image.open(cases.NUCLEI / "truth" / path.name))
        yield np.array(Image.open(path).convert("L")), segmentation.relabel_sequential(truth)[0]


def overlaps(truth, labels):
    """The IoU of each true object with each found one, and the areas of both."""
    shape = int(truth.max()) + 1, int(labels.max()) + 1
    shared = np.bincount(np.ravel_multi_index((truth, labels), shape).ravel(), minlength=np.prod(shape))
    shared = shared.reshape(shape)
    true, found = shared.sum(1), shared.sum(0)
    return (shared / np.maximum(true[:, None] + found - shared, 1))[1:, 1:], true[1:], found[1:]


def from_clicks(case):
    image, truth = case
    clicks = np.zeros(truth.shape, np.uint32)
    for number, area in enumerate(ndimage.find_objects(truth), 1):
        depth = ndimage.distance_transform_edt(np.pad(truth[area] == number, 1))[1:-1, 1:-1]
        clicks[area][np.unravel_index(depth.argmax(), depth.shape)] = number
    ious, true, found = overlaps(truth, gpucore.segment(image, foreground=clicks).labels)
    return np.column_stack([ious.diagonal(), found > _FLOOD * true])


@benchmark("accuracy-nuclei-clicks", uses="untimed", seconds=45)
def clicks():
    images = in_parallel(from_clicks, [*nuclei()])
    print_header("images", "nuclei", "IoU", "floods")
    for name, part in (("all", images), ("odd", images[1::2])):
        rows = np.concatenate(part)
        print_row(name, len(rows), rows[:, 0].mean(), int(rows[:, 1].sum()))


def distance_watershed(mask):
    mask = ndimage.binary_fill_holes(mask)
    depth, seeds = ndimage.distance_transform_edt(mask), np.zeros(mask.shape, int)
    peaks = feature.peak_local_max(depth, _PEAK_DISTANCE, labels=mask.astype(int), exclude_border=False)
    seeds[tuple(peaks.T)] = np.arange(len(peaks)) + 1
    return segmentation.watershed(-depth, seeds, mask=mask)


def from_threshold(case):
    """For each method: twice the pairs that match, and the true and found objects together."""
    image, truth = case
    mask = image > filters.threshold_otsu(image)
    split = gpucore.split_objects(mask, image)
    answers = distance_watershed(mask), gpucore.split_objects(mask), split
    scores = (overlaps(truth, one) for one in (*answers, gpucore.segment(image, prior=split).labels))
    return [(2 * (ious > 0.5).sum(), len(true) + np.count_nonzero(found)) for ious, true, found in scores]


@benchmark("accuracy-instances", uses="untimed", seconds=30)
def instances():
    counts = np.array(in_parallel(from_threshold, [*nuclei()])).T
    names = (
        "scikit-image's distance watershed",
        "`split_objects`, mask alone",
        "with the image",
        "and the cut",
    )
    print_header("method", "F1", "F1, odd images", "mean of the images' F1")
    for name, matched, total in zip(names, *counts, strict=True):
        pooled = matched.sum() / total.sum(), matched[1::2].sum() / total[1::2].sum()
        print_row(name, *pooled, (matched / total).mean())


def in_ring(image, truth, spacing):
    return iou(gpucore.segment(image, None, *dab_and_ring(truth), spacing=spacing).labels > 0, truth)


@benchmark("accuracy-rings", uses="untimed", seconds=8)
def rings():
    print_header("volume", "IoU")
    for seed in range(5):
        print_row(f"lesion {seed}", in_ring(*lesion(seed)))
    for path in sorted((cases.VOLUMES / "images").iterdir()):
        scan, truth = gpucore.read_image(path), gpucore.read_image(cases.VOLUMES / "truth" / path.name)
        print_row(path.name.partition(".")[0], in_ring(scan.pixels, truth.pixels > 0, scan.spacing))
