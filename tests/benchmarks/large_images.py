"""`kerf segment` on an OME-Zarr volume of 2048 voxels a side, with 2,000 objects and their boxes.

The objects are blurred ellipsoids of uneven brightness, at random places, and some overlap. The 16-bit volume
is stored in chunks of 64 voxels a side. Every chunk within 16 voxels of a box holds Gaussian noise. The other
chunks are left out, and read as the mean background: no region reaches them.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from scipy import ndimage

import gpucore
from tests.benchmarks.measure import benchmark, print_header, print_note, print_row

SIDE, OBJECTS, PART = 2048, 2000, 512
CHUNK, RADII, NOISY_MARGIN = 64, (8, 16), 16
BACKGROUND, NOISE, BRIGHTNESS = 400, 60, (500, 3000)


def ellipsoids(side, count):
    """Centres and radii along z, y and x, and the two ends of each box, with 2 voxels to spare."""
    random = np.random.default_rng(0)
    centres, radii = random.uniform(24, side - 24, (count, 3)), random.uniform(*RADII, (count, 3))
    near, far = np.ceil(centres - radii).astype(int) - 2, np.floor(centres + radii).astype(int) + 3
    return centres, radii, near, far


def inside(centre, radii, near, far):
    return (
        sum(
            ((axis - at) / radius) ** 2
            for axis, at, radius in zip(np.ogrid[area(near, far)], centre, radii, strict=True)
        )
        < 1
    )


def area(near, far):
    return tuple(map(slice, near, far))


def generate(folder, side=SIDE, count=OBJECTS):
    import zarr

    centres, radii, near, far = ellipsoids(side, count)
    axes = [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]
    datasets = [{"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [0.5] * 3}]}]
    described = {"ome": {"version": "0.5", "multiscales": [{"axes": axes, "datasets": datasets}]}}
    array = zarr.create_group(folder / "volume.ome.zarr", attributes=described).create_array(
        "0",
        shape=(side,) * 3,
        dtype="u2",
        chunks=(CHUNK,) * 3,
        fill_value=BACKGROUND,
        dimension_names=[*"zyx"],
    )
    random, objects_of = np.random.default_rng(1), {}
    light = random.uniform(*BRIGHTNESS, count)
    for k in range(count):
        first, last = (
            np.clip(end, 0, side - 1) // CHUNK for end in (near[k] - NOISY_MARGIN, far[k] + NOISY_MARGIN)
        )
        for chunk in itertools.product(*map(range, first, last + 1)):
            objects_of.setdefault(chunk, []).append(k)
    for chunk, numbers in objects_of.items():
        start = np.array(chunk) * CHUNK
        values = BACKGROUND + NOISE * random.standard_normal((CHUNK,) * 3, np.float32)
        for k in numbers:
            low, high = np.maximum(near[k] - 3, start), np.minimum(far[k] + 3, start + CHUNK)
            if (low < high).all():
                body = light[k] * inside(centres[k], radii[k], near[k] - 3, far[k] + 3).astype(np.float32)
                blurred = ndimage.gaussian_filter(body, 0.7)
                values[area(low - start, high - start)] += blurred[
                    area(low - near[k] + 3, high - near[k] + 3)
                ]
        array[area(start, start + CHUNK)] = values.clip(0).astype(np.uint16)
    boxes = np.hstack([near[:, ::-1], far[:, ::-1]])
    np.savetxt(folder / "boxes.csv", boxes, "%d", ",", header="x0,y0,z0,x1,y1,z1", comments="")
    return len(objects_of) / (side // CHUNK) ** 3


def run(folder):
    """The command's processor seconds, and the most memory of it and any children together."""
    words = [
        "segment",
        "volume.ome.zarr",
        "--boxes",
        "boxes.csv",
        "-o",
        "labels.ome.zarr",
        "--backend",
        "cpu",
    ]
    environment = {name: value for name, value in os.environ.items() if name != "KERF_MODEL"}
    environment["PYTHONPATH"] = os.pathsep.join(str(Path(one).resolve()) for one in sys.path)
    children = 0
    child = subprocess.Popen(
        [sys.executable, "-m", "kerf", *words], cwd=folder, env=environment, stdout=sys.stderr
    )
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        children = max(
            children, sum(one.memory_info().rss for one in psutil.Process(child.pid).children(True))
        )
        time.sleep(0.2)
    _, status, used = ended
    assert status == 0
    return used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 + children


def compare_part(image, labels, corner, near, far):
    """How many objects lie well inside a cube, and in how many of their boxes' voxels the labels differ."""
    is_within = ((near - NOISY_MARGIN >= corner) & (far + NOISY_MARGIN <= corner + PART)).all(axis=1)
    chosen, cube = np.flatnonzero(is_within), area(corner, corner + PART)
    boxes = {int(k) + 1: (*(near[k] - corner)[::-1], *(far[k] - corner)[::-1]) for k in chosen}
    in_memory = gpucore.segment(image.pixels[cube], boxes, spacing=image.spacing, backend="cpu").labels
    stored = labels[cube]
    return len(boxes), int((in_memory != stored * np.isin(stored, list(boxes))).sum())


def measure(folder, side=SIDE, count=OBJECTS):
    centres, radii, near, far = ellipsoids(side, count)
    processor, memory = run(folder)
    image = gpucore.read_image(folder / "volume.ome.zarr", lazy=True)
    labels = gpucore.read_image(folder / "labels.ome.zarr", lazy=True).pixels
    scores = []
    for k in range(count):
        found, truth = labels[area(near[k], far[k])] == k + 1, inside(centres[k], radii[k], near[k], far[k])
        scores.append((found & truth).sum() / (found | truth).sum())
    corners = [np.full(3, at) for at in range(0, side, PART)]
    compared, differing = np.sum([compare_part(image, labels, at, near, far) for at in corners], axis=0)
    print_header(
        "objects found",
        "mean IoU",
        "most memory, MB",
        "processor, s",
        "objects cut again in memory",
        "voxels that differ",
    )
    print_row(np.count_nonzero(scores), np.mean(scores), memory / 1e6, processor, compared, differing)


@benchmark("large-image", uses="core", seconds=600)
def two_thousand_objects():
    with tempfile.TemporaryDirectory() as name:
        share = generate(Path(name))
        measure(Path(name))
    print_note(f"{share:.0%} of the chunks hold noise.")
