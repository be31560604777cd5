"""Times matted cut-outs of large photographs, and scores mattes against a known opacity."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import PIL.Image
from scipy import ndimage
from skimage import data

import gpucore
from gpucore.runtime import choose_backend
from tests import shared_data
from tests.benchmarks.fixed.grid_workloads import PHOTO_BOXES, read_photo
from tests.benchmarks.measure import benchmark, cached, cpu_ms, median_ms, print_header, print_row
from tests.matting.composites import blend, cut_of, disc, furry_disc

PHOTOS = ("dandelion", "drum")
SIZE, BAND, NOISE = 360, 12, 1.5  # of the composites, in pixels and levels
# getrusage's peak would include this process's, which a child inherits.
REPORT_AT_EXIT = """
import atexit, pathlib, time
peak = lambda: pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
atexit.register(lambda: print(time.process_time(), peak()))
"""
COMMAND = "import runpy; runpy.run_module('kerf', run_name='__main__')"
CUT_OUT = """
import sys, time, numpy, gpucore
from kerf.pipeline import cutout
image, labels = gpucore.read_image(sys.argv[1]), numpy.load(sys.argv[2])
start = time.process_time()
result = cutout(image, labels)
print(time.process_time() - start)
gpucore.io.write_image(sys.argv[3], result)
"""


def path_of(name):
    return shared_data.ROOT / "large" / "photos" / f"{name}.jpg"


def box_of(name, size=None):
    """In the photo at its own size, or at this (width, height)."""
    top, left, bottom, right = PHOTO_BOXES[name]
    with PIL.Image.open(path_of(name)) as photo:
        sides = 2 * (size or photo.size)
    return tuple(int(share * side) for share, side in zip((left, top, right, bottom), sides, strict=True))


@cached
def dandelion(megapixels):
    """The photo, and the mask that its box gives."""
    image = read_photo(path_of("dandelion"), megapixels)
    return image, gpucore.segment(image, box_of("dandelion", image.shape[1::-1])).labels


@cached
def labels_of(name):
    return gpucore.segment(gpucore.read_image(path_of(name)).pixels, box_of(name)).labels


def run_python(script, *arguments):
    """The words that `script` prints in a fresh process, then its processor seconds and peak gigabytes."""
    command = [sys.executable, "-c", REPORT_AT_EXIT + script, *map(str, arguments)]
    *words, seconds, kibibytes = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.split()
    return words, float(seconds), int(kibibytes) * 1024 / 1e9


@benchmark("matting", uses="core", seconds=15, prepare=[partial(labels_of, name) for name in PHOTOS])
def from_a_mask():
    print_header("photo", "MP", "cut-out, s", "with start, reading and writing, s", "peak memory, GB")
    with tempfile.TemporaryDirectory() as folder:
        mask, result = Path(folder, "mask.npy"), Path(folder, "cutout.png")
        for name in PHOTOS:
            labels = labels_of(name)
            np.save(mask, labels)
            output, seconds, memory = run_python(CUT_OUT, path_of(name), mask, result)
            print_row(name, labels.size / 1e6, float(output[0]), seconds, memory)


@benchmark("matting-gpu", uses="gpu+cores", seconds=3, rehearse=True)
def on_the_gpu():
    print_header("dandelion, MP", "device arrays, ms", "NumPy arrays, ms", "CPU, ms", "same bytes")
    for image, labels in map(dandelion, (2, None)):
        on_device = map(choose_backend("cuda").array, (image, labels))
        device_ms, _ = median_ms(partial(gpucore.matte, *on_device))
        host_ms, found = median_ms(partial(gpucore.matte, image, labels, backend="cuda"))
        core_ms, expected = cpu_ms(partial(gpucore.matte, image, labels, backend="cpu"))
        is_same = (found.alpha == expected.alpha).all() and (found.foreground == expected.foreground).all()
        print_row(labels.size / 1e6, device_ms, host_ms, core_ms, "yes" if is_same else "no")


@benchmark("matting-command", uses="gpu+cores", seconds=9, rehearse=True)
def from_a_box():
    command = (COMMAND, "segment", path_of("dandelion"), "--box", ",".join(map(str, box_of("dandelion"))))
    print_header("edges", "wall time, s", "peak host memory, GB")
    with tempfile.TemporaryDirectory() as folder:
        for edges, flags in (("soft", []), ("hard", ["--hard-edges"])):
            start = time.perf_counter()
            *_, memory = run_python(
                *command, "--backend", "cuda", "--as", "cutout", *flags, "-o", Path(folder, f"{edges}.png")
            )
            print_row(edges, time.perf_counter() - start, memory)


def layers():
    """Pairs of an object and a background: sharp and blurred, plain and cluttered, and one in grey."""
    photos = data.chelsea, data.rocket, data.coffee, data.astronaut, data.immunohistochemistry
    cat, rocket, cup, astronaut, tissue = (
        np.asarray(PIL.Image.fromarray(photo()).resize((SIZE, SIZE)), float) for photo in photos
    )
    blurred, grey = partial(ndimage.gaussian_filter, sigma=(4, 4, 0)), partial(np.mean, axis=2, keepdims=True)
    return [
        (cat, rocket),
        (tissue, blurred(cup)),
        (astronaut, rocket),
        (cat, astronaut),
        (cup, blurred(tissue)),
        (grey(cat), grey(rocket)),
    ]


def errors(alpha, colors, true_alpha, true_colors):
    """Summed errors of opacity, and of the picture on grey, where the truth or the answer is not opaque."""
    on_grey = np.abs(blend(alpha, colors, 128) - blend(true_alpha, true_colors, 128)).mean(axis=2)
    return np.abs(alpha - true_alpha).sum(), on_grey[np.minimum(alpha, true_alpha) < 1].sum() / 255


@benchmark("matting-quality", uses="core", seconds=5)
def against_known_opacity():
    random, pairs = np.random.default_rng(0), layers()
    edges = {"fur": furry_disc(SIZE, 16), "blurred": disc(SIZE, 10), "sharp": disc(SIZE, 1.2)}
    print_header("edge", "opacity, matte", "opacity, mask", "picture, matte", "picture, mask")
    for name, alpha in edges.items():
        mask, rows = cut_of(alpha), []
        for front, back in pairs:
            image = random.normal(blend(alpha, front, back), NOISE).clip(0, 255).round().astype(np.uint8)
            soft = gpucore.matte(image, mask, band=BAND, backend="cpu")
            rows.append(
                [errors(soft.alpha, soft.foreground, alpha, front), errors(1.0 * mask, image, alpha, front)]
            )
        print_row(name, *np.mean(rows, axis=0).T.ravel())
