"""Times superpixels and the watershed on photographs."""

from functools import partial

import numpy as np

import gpucore
from gpucore.pixels import to_features
from gpucore.runtime import Monitor, choose_backend
from gpucore.segmentation.watershed._watershed import Watershed
from tests import shared_data
from tests.benchmarks.fixed.grid_workloads import PHOTO_BOXES, read_photo
from tests.benchmarks.measure import benchmark, cached, cpu_ms, median_ms, print_header, print_row

COUNTS = (1, 100, 1000, 100_000)
PHOTOS = [(name, 2) for name in PHOTO_BOXES]


@cached
def photo(name, megapixels):
    return read_photo(shared_data.ROOT / "large" / "photos" / f"{name}.jpg", megapixels)


def warm_cpu_ms(call):
    call()
    return cpu_ms(call)


def time_steps(image, backend, timed):
    """Each step's name and milliseconds."""
    chosen = choose_backend(backend)
    inputs = {"NumPy": image} | ({"a device array": chosen.array(image)} if backend == "cuda" else {})
    for kind, pixels in inputs.items():
        build_ms, hierarchy = timed(partial(gpucore.SuperpixelHierarchy, pixels, backend=backend))
        yield f"Build the tree from {kind}", build_ms
        yield f"Cut to {kind}", max(timed(partial(hierarchy.cut, count))[0] for count in COUNTS)
    yield "Statistics of 1,000 regions", timed(partial(hierarchy.statistics, 1000))[0]

    height, width = image.shape[:2]
    strokes = np.zeros((height, width), np.int16)
    strokes[:8] = -1
    strokes[height // 2 : height // 2 + 8, width // 3 : width // 2] = 1
    features, strokes = to_features(chosen, image)[0], chosen.array(strokes)
    yield "Watershed, first stroke", timed(lambda: Watershed(chosen, features).label(strokes, Monitor()))[0]
    yield "Watershed, later strokes", timed(partial(Watershed(chosen, features).label, strokes, Monitor()))[0]


def print_steps(photos, backend, timed):
    images = [photo(*key) for key in photos]
    titles = (
        f"{key[0]} {image[..., 0].size / 1e6:.0f} MP, ms" for key, image in zip(photos, images, strict=True)
    )
    columns = [dict(time_steps(image, backend, timed)) for image in images]
    print_header("step", *titles)
    for step in columns[0]:
        print_row(step, *(column[step] for column in columns))


@benchmark("superpixels", uses="gpu+cores", seconds=6, rehearse=True)
def on_the_gpu():
    print_steps([*PHOTOS, ("bird", None)], "cuda", partial(median_ms, repeats=7))


@benchmark("superpixels-scaling", uses="gpu+cores", seconds=2, rehearse=True)
def from_2_to_16_megapixels():
    print_header("dandelion in 1,000 regions", "2 MP, ms", "16 MP, ms", "ratio")
    images = [photo("dandelion", 2), photo("dandelion", None)]
    for kind, move in (("NumPy arrays", np.asarray), ("Device arrays", choose_backend("cuda").array)):
        calls = (partial(gpucore.superpixels, move(image), 1000, backend="cuda") for image in images)
        small, large = (median_ms(call, repeats=7)[0] for call in calls)
        print_row(kind, small, large, large / small)


@benchmark("superpixels-cpu", uses="core", seconds=60)
def on_the_cpu():
    from skimage.segmentation import slic

    print_steps(PHOTOS, "cpu", warm_cpu_ms)
    print_row(
        "scikit-image slic, 1,000 regions",
        *(warm_cpu_ms(partial(slic, photo(*key), 1000))[0] for key in PHOTOS),
    )
