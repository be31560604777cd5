"""From a host array and a box to a mask on the host, with default settings."""

import statistics
import tracemalloc
from functools import partial

import gpucore
from gpucore.runtime import choose_backend
from tests.benchmarks.accuracy.cases import grabcut_case, grabcut_rows
from tests.benchmarks.fixed.grid_workloads import PHOTO_BOXES, read_photo
from tests.benchmarks.measure import benchmark, cached, cpu_ms, median_ms, print_header, print_row
from tests.shared_data import ROOT

MEGAPIXELS = (2, 20)


@cached
def boxed_photo(name, megapixels):
    image = read_photo(ROOT / "large" / "photos" / f"{name}.jpg", megapixels)
    top, left, bottom, right = (
        int(share * size) for share, size in zip(PHOTO_BOXES[name], image.shape[:2] * 2, strict=True)
    )
    return image, (left, top, right, bottom)


@cached
def grabcut_50():
    return [(case.image, case.box) for case in (grabcut_case(row, "box") for row in grabcut_rows())]


def peak_bytes(call):
    """On the host and on the device, beyond the image that the caller holds."""
    cuda = choose_backend("cuda").xp.cuda
    pool = cuda.MemoryPool()
    tracemalloc.start()
    with cuda.using_allocator(pool.malloc):
        call()
    host = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return host, pool.total_bytes()


PHOTOS = [(name, megapixels) for megapixels in MEGAPIXELS for name in PHOTO_BOXES]


@benchmark(
    "box-to-mask",
    uses="gpu",
    seconds=6,
    prepare=[grabcut_50, gpucore.warm_up, *(partial(boxed_photo, *photo) for photo in PHOTOS)],
)
def on_the_gpu():
    print_header("images", "ms", "host bytes a pixel", "device bytes a pixel")
    calls = [partial(gpucore.segment, *example, backend="cuda") for example in grabcut_50()]
    print_row("GrabCut-50, mean", statistics.mean(median_ms(call, repeats=3)[0] for call in calls), "", "")
    together = partial(gpucore.segment_many, *zip(*grabcut_50(), strict=True), backend="cuda")
    print_row("the same by `segment_many`", median_ms(together, repeats=3)[0] / len(calls), "", "")
    for name, megapixels in PHOTOS:
        image, box = boxed_photo(name, megapixels)
        call, pixels = partial(gpucore.segment, image, box, backend="cuda"), image[..., 0].size
        print_row(
            f"{name}, {megapixels} MP",
            median_ms(call, repeats=3)[0],
            *(peak / pixels for peak in peak_bytes(call)),
        )


def with_opencv(image, box):
    import cv2

    cv2.setNumThreads(0)
    cv2.setRNGSeed(0)
    x0, y0 = max(box[0], 1), max(box[1], 1)  # OpenCV fails on a box with nothing outside it.
    return cv2.grabCut(image, None, (x0, y0, box[2] - x0, box[3] - y0), None, None, 5, cv2.GC_INIT_WITH_RECT)


@benchmark("box-to-mask-cpu", uses="core", seconds=110, prepare=[grabcut_50, partial(gpucore.warm_up, "cpu")])
def on_one_core():
    gpucore.warm_up("cpu")
    print_header("images", "Kerf, ms", "OpenCV, ms")
    solvers = (partial(gpucore.segment, backend="cpu"), with_opencv)
    means = (
        statistics.mean(cpu_ms(partial(solver, *example))[0] for example in grabcut_50())
        for solver in solvers
    )
    print_row("GrabCut-50, mean", *means)
