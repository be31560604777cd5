"""The brain in a head MRI, from strokes on three slices. The strokes are model-labelled."""

import statistics
from contextlib import suppress
from functools import partial
from itertools import pairwise
from unittest import mock

import numpy as np
from PIL import Image, ImageDraw

import gpucore
from gpucore.runtime import to_host
from gpucore.segmentation.expansion import _move
from tests.benchmarks.measure import (
    benchmark,
    cached,
    median_ms,
    print_header,
    print_note,
    print_row,
    wall_ms,
)
from tests.shared_data import ROOT

FOLDER = ROOT / "large" / "volume"
PEN, MOST_OF_A_SLICE = 2, 0.05
# By (axis, slice): lines of (column, row) points on the brain, then on the scalp, the face and the air.
# fmt: off
LINES = {
    (0, 80): (
        [[(60, 50), (55, 165)], [(120, 50), (125, 165)], [(35, 110), (145, 110)]],
        [[(90, 11), (50, 22), (20, 60), (8, 110), (18, 160), (50, 197), (90, 210), (130, 198), (163, 160),
          (173, 110), (160, 60), (130, 22), (90, 11)], [(3, 25), (20, 4)]],
    ),
    (1, 108): (
        [[(40, 55), (50, 115), (70, 130)], [(140, 55), (130, 115), (110, 130)], [(50, 70), (130, 70)]],
        [[(6, 30), (6, 80), (18, 125), (50, 157), (90, 167), (130, 157), (163, 125), (175, 80), (175, 30)],
         [(15, 8), (65, 8)], [(115, 8), (165, 8)]],
    ),
    (2, 70): (
        [[(55, 30), (40, 75), (80, 125), (130, 125), (175, 85), (130, 65)]],
        [[(15, 15), (8, 70), (22, 115), (55, 150), (100, 165), (150, 155), (190, 122), (207, 80), (205, 50)],
         [(200, 35), (160, 30), (120, 10)], [(175, 175), (210, 140)]],
    ),
}
# Corrections on other slices, as (stroke, z, first (x, y), last (x, y)). Each contradicts the cut.
CORRECTIONS = ((-1, 100, (50, 80), (130, 90)), (1, 60, (90, 185), (90, 212)), (-1, 120, (70, 60), (80, 150)))
# fmt: on
DABS, DAB_SIZE = 15, 5


@cached
def volume(name="ch2"):
    return gpucore.read_image(FOLDER / f"{name}.nii.gz").pixels.squeeze()


def strokes():
    """1 on the brain, -1 off it, and 0 elsewhere."""
    marks = np.zeros(volume().shape, np.int16)
    for (axis, index), sides in LINES.items():
        plane = np.moveaxis(marks, axis, 0)[index]
        for value, lines in zip((1, -1), sides, strict=True):
            sheet = Image.new("1", plane.shape[::-1])
            for ends in (ends for line in lines for ends in pairwise(line)):
                ImageDraw.Draw(sheet).line(ends, 1, PEN)
            plane[np.asarray(sheet)] = value
    assert all((marks.take(index, axis) != 0).mean() <= MOST_OF_A_SLICE for axis, index in LINES)
    return marks


@cached
def network():
    """(source, sink, capacities) for `grid_min_cut`: the 6-neighbour network of `segment`, with no flow."""
    marks, caught, make_engine = strokes(), [], _move.make_engine
    live = gpucore.LiveSegmentation(volume())
    live.set_strokes(0, 0, marks)

    def catching(*arguments):
        engine = make_engine(*arguments)
        caught[:] = [engine]
        if engine.terminals.shape == marks.shape:
            engine.solve = engine.attempt = mock.Mock(side_effect=gpucore.Cancelled)
        return engine

    with mock.patch.object(_move, "make_engine", catching), suppress(gpucore.Cancelled):
        live.refit()
    assert (caught[0].excess == caught[0].terminals).all(), "the network has been solved already"
    terminals, capacities = (
        np.ascontiguousarray(to_host(part)) for part in (caught[0].terminals, caught[0].residuals)
    )
    return terminals.clip(min=0), (-terminals).clip(min=0), capacities


def dice(mask):
    brain = volume("ch2bet") > 0
    return 2 * (mask & brain).sum() / (mask.sum() + brain.sum())


@cached
def nearest_stroke_dice():
    from scipy import ndimage

    marks = strokes()
    nearest = ndimage.distance_transform_edt(marks == 0, return_distances=False, return_indices=True)
    return dice(marks[tuple(nearest)] > 0)


def dab_times(connectivity):
    """From a dab of the brush to the changed labels on the host."""
    live, times = gpucore.LiveSegmentation(volume(), backend="cuda"), []
    live.configure(gpucore.SegmentSettings(connectivity=connectivity))
    live.set_strokes(0, 0, strokes())
    for value, z, first, last in CORRECTIONS:
        live.refit()
        for x, y in np.linspace(first, last, DABS).astype(int) - DAB_SIZE // 2:
            dab = np.full((DAB_SIZE, DAB_SIZE), value)
            times.append(wall_ms(lambda: (live.set_strokes(x, y, dab, z), live.update()))[0])  # noqa: B023
    return statistics.median(times), np.percentile(times, 95)


@benchmark("head", uses="gpu", seconds=8, prepare=[nearest_stroke_dice], rehearse=True)
def brain_from_strokes():
    image, marks = volume(), strokes()
    print_header("method", "Dice", "whole call, ms", "warm stroke: median, ms", "95th percentile, ms")
    for connectivity in (6, 26):
        call = partial(
            gpucore.segment, image, None, marks > 0, marks < 0, connectivity=connectivity, backend="cuda"
        )
        milliseconds, result = median_ms(call, repeats=1)
        print_row(
            f"{connectivity} neighbours",
            f"{dice(result.labels > 0):.3f}",
            milliseconds,
            *dab_times(connectivity),
        )
    print_row("nearest stroke", f"{nearest_stroke_dice():.3f}", "", "", "")
    shares = (f"{(marks.take(index, axis) != 0).mean():.1%}" for axis, index in LINES)
    print_note(f"The strokes cover {', '.join(shares)} of their slices.")
