"""Many objects: eight of a 2 MP photo, whose prompts are model-labelled, and crowds."""

import statistics
from functools import partial

import numpy as np
from PIL import Image, ImageDraw

import gpucore
from tests.benchmarks.box_to_mask import boxed_photo
from tests.benchmarks.fixed.mask_workloads import cells
from tests.benchmarks.measure import benchmark, cpu_ms, median_ms, print_header, print_row, wall_ms

HEIGHT, PEN, DABS = 500, 12, 25  # Points are (x, y) in the photo scaled to HEIGHT rows.
# fmt: off
OBJECTS = {  # a stroke and a box
    "beanbag": ([(40, 440), (130, 410), (210, 440), (235, 340)], (12, 298, 268, 490)),
    "drum": ([(22, 338), (90, 325), (150, 290), (170, 340)], (6, 238, 214, 380)),
    "table": ([(105, 235), (105, 178), (190, 172), (300, 168)], (90, 140, 318, 300)),
    "speaker": ([(25, 25), (25, 100), (30, 220)], (0, 14, 66, 246)),
    "bottle": ([(165, 70), (165, 158)], (150, 56, 180, 170)),
    "glass": ([(138, 106), (138, 128)], (122, 95, 154, 174)),
    "grinder": ([(262, 120), (262, 156)], (238, 96, 298, 168)),
    "window": ([(70, 20), (290, 20), (290, 55), (190, 55)], (50, 0, 306, 82)),
}
BACKGROUND = (
    [(75, 90), (80, 260), (15, 290)], [(320, 20), (322, 300), (300, 490), (10, 494)], [(190, 95), (225, 130)],
)
# fmt: on
CORRECTION = (2, (60, 380), (200, 420))  # paints the drum over the beanbag


def prompts():
    image, _ = boxed_photo("drum", 2)
    zoom, sheet = len(image) / HEIGHT, Image.new("I", image.shape[1::-1])
    lines = [*enumerate((stroke for stroke, _ in OBJECTS.values()), 1), *((-1, line) for line in BACKGROUND)]
    for value, line in lines:
        ImageDraw.Draw(sheet).line((zoom * np.array(line)).ravel().tolist(), value, PEN)
    return image, zoom * np.array([box for _, box in OBJECTS.values()]), np.asarray(sheet).astype(np.int16)


def dab_times(image, boxes, strokes):
    live, (value, first, last) = gpucore.LiveSegmentation(image, backend="cuda"), CORRECTION
    for number, box in enumerate(boxes, 1):
        live.set_box(box, number)
    live.set_strokes(0, 0, strokes)
    live.refit()
    dab = np.full((PEN, PEN), value)
    places = (np.linspace(first, last, DABS) * len(image) / HEIGHT).astype(int)
    times = [wall_ms(lambda at=at: (live.set_strokes(*at, dab), live.update()))[0] for at in places]
    return statistics.median(times), np.percentile(times, 95)


@benchmark("many-objects", uses="gpu+cores", seconds=5, rehearse=True)
def eight_objects():
    image, boxes, strokes = prompts()
    print_header(
        "prompts", "objects found", "whole call, ms", "warm stroke: median, ms", "95th percentile, ms"
    )
    for name, given, marks in (
        ("strokes", [], strokes),
        ("boxes", boxes, 0 * strokes),
        ("both", boxes, strokes),
    ):
        masks = (marks.clip(min=0), marks < 0) if marks.any() else ()
        milliseconds, result = median_ms(
            partial(gpucore.segment, image, given, *masks, backend="cuda"), repeats=9
        )
        print_row(name, len(np.unique(result.labels)) - 1, milliseconds, *dab_times(image, given, marks))


def warm_crowd(backend):
    image, prior = cells(8)
    for given in (prior, prior > 0):
        gpucore.segment(image, prior=given, backend=backend)


@benchmark("crowds", uses="gpu", seconds=6, prepare=[partial(warm_crowd, "cuda")])
def crowds():
    print_header("cells", "megapixels", "whole call, ms", "wrong pixels")
    for (image, prior), repeats in ((cells(), 5), (cells(265, 16), 1)):
        milliseconds, result = median_ms(
            partial(gpucore.segment, image, prior=prior, backend="cuda"), repeats
        )
        print_row(int(prior.max()), image.size / 1e6, milliseconds, int((result.labels != prior).sum()))


@benchmark("crowds-cpu", uses="core", seconds=4, prepare=[partial(warm_crowd, "cpu")])
def crowds_on_the_cpu():
    image, prior = cells()
    calls = [partial(gpucore.segment, image, prior=given, backend="cpu") for given in (prior > 0, prior)]
    one, crowd = np.median([[cpu_ms(call)[0] for call in calls] for _ in range(6)][1:], axis=0)
    print_header("as one object, ms", "as 1,024 objects, ms", "ratio")
    print_row(one, crowd, crowd / one)
