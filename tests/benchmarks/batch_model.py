"""`kerf batch` with a model on COCO's photos and boxes, against a plain transformers loop.

KERF_BENCHMARK_MODEL names the model. KERF_BENCHMARK_IMAGES shortens the list: without a GPU, set it to 4
and run `python -m tests.benchmarks.batch_model`.
"""

import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from itertools import cycle, groupby, islice
from pathlib import Path

import numpy as np
from PIL import Image

import gpucore
from tests.benchmarks.accuracy.cases import COCO
from tests.benchmarks.measure import benchmark, print_header, print_note, print_row

MODEL = os.environ.get("KERF_BENCHMARK_MODEL", "sam2.1-tiny")
IMAGES = int(os.environ.get("KERF_BENCHMARK_IMAGES", 1000))
HAS_PROCESSOR = find_spec("torchvision") is not None
SIDE, MEAN, DEVIATION = 1024, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def workload(folder, count):
    """A list of `count` files, which are the photos over and over, with their boxes but for crowds."""
    listing, rows = json.loads((COCO / "instances.json").read_text()), []
    boxes = {entry["id"]: [] for entry in listing["images"]}
    for one in listing["annotations"]:
        x, y, width, height = one["bbox"]
        boxes[one["image_id"]] += [] if one["iscrowd"] else [(x, y, x + width, y + height)]
    photos = (entry for entry in listing["images"] if boxes[entry["id"]])
    for index, entry in enumerate(islice(cycle(photos), count)):
        shutil.copyfile(COCO / "images" / entry["file_name"], folder / f"{index}.jpg")
        rows += [(f"{index}.jpg", *(round(edge, 2) for edge in box)) for box in boxes[entry["id"]]]
    with (folder / "boxes.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("image", "x0", "y0", "x1", "y1"), *rows])
    return folder / "boxes.csv"


def kerf(source):
    """What `kerf batch` calls. Returns the device, and when each image was finished."""
    from kerf.batch import run_batch

    def note(report):
        if report.stage == "segmenting" and report.done:
            times.append(time.time())

    times = []
    result = run_batch(source, tempfile.mkdtemp(dir=source.parent), model=MODEL, progress=note)
    assert all(row.status == "done" and row.model for row in result.rows)
    return result.model.device, times


def loop(source):
    """Reads each photo and gets its masks to the host, with all its boxes in one call. Writes nothing."""
    import torch
    import transformers

    from gpucore.runtime import Monitor
    from gpucore.segmentation.learned._download import model_folder

    device, dtype = ("cuda", torch.bfloat16) if torch.cuda.is_available() else ("cpu", torch.float32)
    model = transformers.Sam2Model.from_pretrained(model_folder(MODEL, Monitor()), dtype=dtype).to(device)
    processor = transformers.Sam2Processor(transformers.Sam2ImageProcessor()) if HAS_PROCESSOR else None
    mean, deviation = (torch.tensor(row, device=device)[:, None, None] for row in (MEAN, DEVIATION))
    resize = torch.nn.functional.interpolate

    def with_processor(image, boxes):
        inputs = processor(images=image, input_boxes=[boxes], return_tensors="pt").to(device)
        logits = predict(inputs["pixel_values"], inputs["input_boxes"])
        return processor.post_process_masks(logits, inputs["original_sizes"])[0]

    def by_hand(image, boxes):
        pixels = torch.from_numpy(np.array(image)).to(device).permute(2, 0, 1)[None] / 255
        pixels = (resize(pixels, (SIDE, SIDE), mode="bilinear", antialias=True) - mean) / deviation
        scaled = torch.tensor([boxes]) * SIDE / torch.tensor(image.size * 2)
        return resize(predict(pixels, scaled.to(device))[0], image.size[::-1], mode="bilinear") > 0

    def predict(pixels, boxes):
        return model(pixel_values=pixels.to(dtype), input_boxes=boxes, multimask_output=False).pred_masks

    times = []
    with torch.inference_mode(), source.open() as file:
        for name, rows in groupby(islice(csv.reader(file), 1, None), lambda row: row[0]):
            image = Image.open(source.parent / name).convert("RGB")
            boxes = [[*map(float, row[1:])] for row in rows]
            masks = (with_processor if processor else by_hand)(image, boxes).cpu()
            assert masks.shape == (len(boxes), 1, image.height, image.width)
            times.append(time.time())
    return device, times


def measure(program, source):
    """A run is a new process, and its time includes starting Python and loading the model."""
    start, command = time.time(), [sys.executable, "-m", __spec__.name, program, source]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    seconds, (device, times) = time.time() - start, json.loads(output)
    late = times[(len(times) - 1) // 2 :]
    rates = len(times) / seconds, times[0] - start, (len(late) - 1) / (late[-1] - late[0])
    return device, len(times), seconds, *rates


def prepare():
    gpucore.warm_up("cpu")
    with tempfile.TemporaryDirectory() as folder:
        measure("kerf", workload(Path(folder), min(IMAGES, 16)))


@benchmark("batch-model", uses="gpu+cores", seconds=85, prepare=[prepare])
def throughput():
    rates = "Images a second", "First image, s", "Images a second, second half"
    print_header("Program", "Device", "Images", "Seconds", *rates)
    with tempfile.TemporaryDirectory() as folder:
        source = workload(Path(folder), IMAGES)
        print_row("transformers loop, masks only", *measure("loop", source))
        print_row("`kerf batch`", *measure("kerf", source))
    if not HAS_PROCESSOR:
        print_note(
            "The processor needs torchvision, so the loop resized and normalised on the device itself."
        )


if __name__ == "__main__" and not sys.argv[1:]:
    throughput()
elif __name__ == "__main__":
    program, source = sys.argv[1:]
    print(json.dumps({"kerf": kerf, "loop": loop}[program](Path(source))))
