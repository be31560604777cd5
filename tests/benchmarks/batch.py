"""`kerf batch` on GrabCut-50 JPEGs with boxes, files to files."""

import contextlib
import io
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

import gpucore
from tests.benchmarks.accuracy.cases import GRABCUT, coco_photos, grabcut_case, grabcut_rows
from tests.benchmarks.measure import benchmark, print_header, print_row

WORKLOAD = Path(tempfile.gettempdir(), "kerf-batch-benchmark")
CASES = [(200, "auto"), (2000, "auto"), (2000, "cuda")]
TIMED_RUN = """
import json, sys, time
from kerf.batch import run_batch
times = []
note = lambda report: report.stage == "segmenting" and times.append(time.perf_counter())
result = run_batch(sys.argv[1], sys.argv[2], backend=sys.argv[3], progress=note)
half = len(times) // 2
print(json.dumps([result.made, times[1] - times[0], (len(times) - 1 - half) / (times[-1] - times[half])]))
"""


def workload(count):
    """A list of `count` JPEG files, which are the 50 pictures over and over."""
    path = WORKLOAD / f"{count}.csv"
    if path.exists():
        return path
    WORKLOAD.mkdir(exist_ok=True)
    rows = grabcut_rows()
    jpegs, lines = [], ["image,x0,y0,x1,y1"]
    for row in rows:
        jpegs.append(io.BytesIO())
        Image.open(GRABCUT / "images" / row["image"]).convert("RGB").save(jpegs[-1], "JPEG", quality=95)
    for index in range(count):
        (WORKLOAD / f"{index}.jpg").write_bytes(jpegs[index % len(rows)].getvalue())
        lines.append(
            ",".join([f"{index}.jpg", *(rows[index % len(rows)][key] for key in ("x0", "y0", "x1", "y1"))])
        )
    path.write_text("\n".join(lines))
    return path


def resident_mib(pid):
    """The resident memory of a process and its descendants. Shared pages count once for each."""
    total = 0
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in (parent, *parent.children(recursive=True)):
            total += process.memory_info().rss
    return total >> 20


def measure(count, backend):
    """A run is a new process, and its time includes starting Python and the workers."""
    source, samples = workload(count), []
    with tempfile.TemporaryDirectory() as output:
        start = time.perf_counter()
        command = [sys.executable, "-c", TIMED_RUN, source, output, backend]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
            while run.poll() is None:
                samples.append(resident_mib(run.pid))
                with contextlib.suppress(subprocess.TimeoutExpired):
                    run.wait(0.5)
            seconds = time.perf_counter() - start
            made, first, late_rate = json.loads(run.stdout.read())
        assert made == count == len(list(Path(output).glob("*.png")))
    return seconds, count / seconds, first, late_rate, max(samples)


def prepare():
    for count, _ in CASES:
        workload(count)
    gpucore.warm_up("cpu")
    measure(8, "auto")


@benchmark("batch", uses="gpu+cores", seconds=40, prepare=[prepare])
def throughput():
    print_header(
        "Images",
        "Backend",
        "Seconds",
        "Images a second",
        "First image, s",
        "Images a second, second half",
        "Memory, MiB",
    )
    for count, backend in CASES:
        print_row(count, backend, *measure(count, backend))


@benchmark("batch-doubt", uses="core", seconds=40)
def doubt():
    """How well the contact sheet's order finds the bad masks."""
    from scipy.stats import spearmanr

    from kerf.batch import run_batch

    with tempfile.TemporaryDirectory() as output:
        rows = run_batch(GRABCUT / "boxes.csv", output, workers=1, backend="cpu").rows
        masks = [np.asarray(Image.open(Path(output, row.output))) for row in rows]
    errors = []
    for mask, case in zip(masks, map(grabcut_case, grabcut_rows()), strict=True):
        marked = (mask > 0) & case.scored
        errors.append(1 - (marked & case.truth).sum() / (marked | case.truth).sum())
    doubts = [row.doubt for row in rows]
    found = len(set(np.argsort(doubts)[-10:]) & set(np.argsort(errors)[-10:]))
    print_header("Images", "Rank correlation with 1 - IoU", "Of the worst ten, among the first ten")
    print_row(len(rows), spearmanr(doubts, errors)[0], found)


@benchmark("batch-doubt-model", uses="untimed", seconds=400)
def doubt_with_model():
    """The same for the model's masks of COCO's photos, with its score and without."""
    from scipy.stats import spearmanr

    from kerf.batch.report._doubt import assess

    photos = []  # for each: every object's error, its doubt without the score, and with it
    for photo in coco_photos():
        cut = gpucore.segment(photo.image, photo.boxes, model="sam2.1-tiny")
        masks = (cut.labels == number for number in range(1, len(photo.truths) + 1))
        pairs = zip(masks, photo.truths, strict=True)
        errors = [1 - (mask & truth).sum() / max((mask | truth).sum(), 1) for mask, truth in pairs]
        boxes = dict(enumerate(photo.boxes, 1))
        doubts = (assess(photo.image, cut.labels, boxes, scores).values() for scores in ({}, cut.scores))
        photos.append(np.array([errors, *([one.amount for one in each] for each in doubts)]))
    print_header("Half", "Ranked", "Count", "Rank correlation with 1 - IoU, without the score", "With it")
    for half, chosen in {"tuned on": photos[::2], "held out": photos[1::2]}.items():
        by_worst = np.transpose([photo.max(axis=1) for photo in chosen])
        for name, (errors, *doubts) in {"objects": np.hstack(chosen), "photos": by_worst}.items():
            print_row(half, name, len(errors), *(spearmanr(one, errors)[0] for one in doubts))
