"""The masks with the pretrained model, beside the model alone and the colours alone."""

import os
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import ndimage

import gpucore
from tests.benchmarks.accuracy.cases import Case, coco_photos, grabcut_case, grabcut_rows, nuclei_photos
from tests.benchmarks.accuracy.clicks import clicks_needed
from tests.benchmarks.accuracy.hard import _background_strokes, _object_stroke
from tests.benchmarks.accuracy.scores import box_error, iou
from tests.benchmarks.fixed.mask_workloads import sheet
from tests.benchmarks.measure import benchmark, print_header, print_row

MODEL = os.environ.get("KERF_BENCHMARK_MODEL", "sam2.1-tiny")
_STROKED_PIXELS, _STROKED_SHARE, _STROKED_OBJECTS = 1500, 0.6, 2  # least, most, and how many of a photo
_CLICKS = "clicks to IoU 0.90"
_NUCLEI_STEP = 6  # Every sixth picture is used.


class Picture:
    """Encoded once, for Kerf and for the model alone."""

    def __init__(self, image):
        from tests.benchmarks.accuracy.sam_alone import SamAlone

        self.image, self.encoding = image, gpucore.ImageEncoding(image, MODEL)
        self.alone = SamAlone(self.encoding)

    def labels(self, boxes=(), strokes=None, model=MODEL):
        """What `segment` gives."""
        live = gpucore.LiveSegmentation(self.image)
        live.configure(gpucore.SegmentSettings(model=model))
        live.set_encoding(self.encoding)
        for number, box in enumerate(boxes, 1):
            live.set_box(box, number)
        if strokes is not None:
            live.set_strokes(0, 0, strokes)
        live.refit()
        labels = live.labels()
        assert strokes is None or (labels[strokes != 0] == strokes[strokes != 0].clip(min=0)).all()
        return labels

    def mask(self, case, model=MODEL):
        strokes = None if case.foreground is None else case.foreground.astype(int) - case.background
        return self.labels([case.box], strokes, model) > 0


def outline_f(mask, case):
    """Outlines are the pixels on either side of a border. One counts if the other is within 2 pixels."""
    found, true = (ndimage.binary_dilation(one) & ndimage.binary_dilation(~one) for one in (mask, case.truth))
    precision, recall = (
        (one & ndimage.binary_dilation(other, iterations=2)).sum() / max(one.sum(), 1)
        for one, other in ((found, true), (true, found))
    )
    return 2 * precision * recall / (precision + recall or 1)


def object_ious(labels, truths):
    return [
        ((labels == k) & truth).sum() / ((labels == k) | truth).sum() for k, truth in enumerate(truths, 1)
    ]


def deepest_click(truth):
    depth = ndimage.distance_transform_edt(np.pad(truth, 1))[1:-1, 1:-1]
    return np.unravel_index(depth.argmax(), depth.shape)


class Table:
    """For each row and picture: Kerf's scores, the model's alone for each way of asking, and the colours'."""

    def __init__(self):
        self._rows = {}

    def add(self, row, ours, alone, colours):
        self._rows.setdefault(row, []).append((np.atleast_1d(ours), alone, colours))

    def score(self, row, score, case, ours, alone, colours):
        self.add(row, score(ours, case), [score(one, case) for one in alone], score(colours, case))

    def print(self):
        print_header("Set, prompt and score", "Kerf", "Kerf, held out", "SAM alone", "Colours alone")
        for row, results in self._rows.items():
            ours, alone, colours = zip(*results, strict=True)
            best = (min if row == _CLICKS else max)(
                (np.hstack(way).mean() for way in zip(*alone, strict=True)), default=None
            )
            means = np.hstack(ours).mean(), np.hstack(ours[1::2]).mean(), best
            cells = [*means, None if colours[0] is None else np.hstack(colours).mean()]
            print_row(row, *("" if cell is None else f"{cell:.3f}" for cell in cells))


@benchmark("model-grabcut", uses="untimed", seconds=90)
def on_grabcut():
    table = Table()
    for row in grabcut_rows():
        case = grabcut_case(row, "box")
        picture = Picture(case.image)
        masks = picture.mask(case), [picture.alone.logits(case.box) > 0], picture.mask(case, None)
        for name, score in (("IoU", iou), ("error, %", box_error), ("outline F", outline_f)):
            table.score(f"box: {name}", score, case, *masks)
        for name, prompt in (("sparse", "scribbles1"), ("dense", "scribbles2")):
            case = grabcut_case(row, prompt)
            masks = picture.mask(case), picture.alone.from_strokes(case), picture.mask(case, None)
            table.score(f"{name} strokes: IoU", iou, case, *masks)
        case = grabcut_case(row)
        ours, colours = (clicks_needed(partial(picture.mask, model=model), case) for model in (MODEL, None))
        ways = (partial(picture.alone.from_clicks, by_score=first) for first in (False, True))
        table.add(_CLICKS, ours, [clicks_needed(way, case) for way in ways], colours)
        table.add(
            "no prompt: IoU", iou(picture.mask(replace(case, box=picture.encoding.subject())), case), [], None
        )
    table.print()


@benchmark("model-sheets", uses="untimed", seconds=30)
def on_sheets():
    table, cases = Table(), [grabcut_case(row, "box") for row in grabcut_rows()[:48]]
    for first in range(0, len(cases), 16):
        group = cases[first : first + 16]
        image, corners = sheet([case.image for case in group])
        boxes = [
            tuple(np.add(case.box, 2 * corner).tolist()) for case, corner in zip(group, corners, strict=True)
        ]
        picture = Picture(image)
        results = picture.labels(boxes), picture.alone.labels(boxes), picture.labels(boxes, model=None)
        for number, (case, (x, y)) in enumerate(zip(group, corners, strict=True), 1):
            rows, columns = case.truth.shape
            ours, alone, colours = (labels[y : y + rows, x : x + columns] == number for labels in results)
            for name, score in (("IoU", iou), ("outline F", outline_f)):
                table.score(f"boxes: {name}", score, case, ours, [alone], colours)
    table.print()


@benchmark("model-crowded", uses="untimed", seconds=90)
def on_coco_and_nuclei():
    table = Table()
    for name, photos in (("COCO", coco_photos()), ("nuclei", nuclei_photos()[::_NUCLEI_STEP])):
        for seed, photo in enumerate(photos):
            picture, scores = Picture(photo.image), partial(object_ious, truths=photo.truths)
            ours, colours = (scores(picture.labels(photo.boxes, model=model)) for model in (MODEL, None))
            table.add(f"{name}, boxes: IoU", ours, [scores(picture.alone.labels(photo.boxes))], colours)
            _add_clicks(table, f"{name}, a click on each: IoU", picture, photo.truths)
            for case in _stroked(photo, seed) if name == "COCO" else ():
                masks = picture.mask(case), picture.alone.from_strokes(case), picture.mask(case, None)
                table.score("COCO, strokes: IoU", iou, case, *masks)
    table.print()


def _add_clicks(table, row, picture, truths):
    clicks, alone = np.zeros(truths[0].shape, int), []
    for number, truth in enumerate(truths, 1):
        y, x = deepest_click(truth)
        clicks[y, x] = number
        alone += object_ious(picture.alone.logits(own=[(x + 0.5, y + 0.5)], by_score=True) > 0, [truth])
    ours, colours = (object_ious(picture.labels((), clicks, model), truths) for model in (MODEL, None))
    table.add(row, ours, [alone], colours)


def _stroked(photo, seed):
    """The photo's largest objects, each with a stroke on it and three round it."""
    fitting = [one for one in photo.truths if _STROKED_PIXELS < one.sum() < _STROKED_SHARE * one.size]
    for truth in sorted(fitting, key=np.sum, reverse=True)[:_STROKED_OBJECTS]:
        strokes = _object_stroke(truth), _background_strokes(truth, 3, np.random.default_rng(seed))
        yield Case(photo.name, photo.image, truth, np.ones_like(truth), None, *strokes)
