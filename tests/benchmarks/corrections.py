"""A box, and then four clicks that are each committed: the masks, and that every click goes one way."""

import numpy as np

import gpucore
from tests.benchmarks.accuracy.cases import Case, coco_photos, grabcut_case, grabcut_rows
from tests.benchmarks.accuracy.scores import iou
from tests.benchmarks.accuracy.with_model import MODEL
from tests.benchmarks.fixed.mask_workloads import correction
from tests.benchmarks.measure import benchmark, print_header, print_note, print_row

CLICKS = 4
_LEAST_PIXELS, _OBJECTS = 96 * 96, 2  # COCO's own bound for a large object, and how many of a photo
_HARM = 0.01  # of IoU


def large_coco_objects():
    for photo in coco_photos():
        large = [
            pair for pair in zip(photo.boxes, photo.truths, strict=True) if pair[1].sum() >= _LEAST_PIXELS
        ]
        for box, truth in large[:_OBJECTS]:
            yield Case(photo.name, photo.image, truth, np.ones_like(truth), box)


def scores(case, model):
    """The IoU from the box, and after each click."""
    live = gpucore.LiveSegmentation(case.image)
    live.configure(gpucore.SegmentSettings(model=model))
    live.set_box(case.box)
    live.commit()
    masks, strokes = [live.labels() > 0], np.zeros(case.truth.shape, np.int32)
    for _ in range(CLICKS):
        disc, adds = correction(masks[-1], case.truth, case.scored)
        strokes[disc] = 1 if adds else -1
        live.set_strokes(0, 0, strokes)
        for solve in (live.update, live.commit):
            solve()
            mask = live.labels() > 0
            assert (mask[mask != masks[-1]] == adds).all(), f"A click on {case.name} went the wrong way."
            assert (mask[disc] == adds).all(), f"A click on {case.name} was not obeyed."
        masks.append(mask)
    return [iou(mask, case) for mask in masks]


@benchmark("corrections", uses="untimed", seconds=120)
def corrections():
    clicks = (f"click {count + 1}" for count in range(CLICKS))
    print_header("objects", "from", "box", *clicks, "untuned half", "clicks that harm, %")
    sets = {
        "GrabCut-50": [grabcut_case(row, "box") for row in grabcut_rows()],
        "COCO": [*large_coco_objects()],
    }
    for name, cases in sets.items():
        for model in (None, MODEL):
            found = np.array([scores(case, model) for case in cases])
            harms = 100 * (np.diff(found) < -_HARM).mean()
            print_row(name, model or "colours", *found.mean(0), found[1::2, -1].mean(), harms)
    print_note(
        f"COCO has {len(sets['COCO'])} objects of {_LEAST_PIXELS:,} pixels or more. A click harms if it costs"
        f" {_HARM} of IoU. No click moved a pixel against its direction."
    )
