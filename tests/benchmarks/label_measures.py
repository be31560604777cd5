"""Times the scoring and linking of label images: two mosaics of cells, one of them displaced."""

from functools import partial
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial import KDTree

import gpucore
from tests.benchmarks.general_graphs import SCIPY_CAP_SECONDS, capped_ms
from tests.benchmarks.measure import benchmark, cached, cpu_ms, median_ms, print_header, print_row, wall_ms

MOSAICS = {"480x320": ((320, 480), 30), "1600x1200": ((1200, 1600), 400), "5600x3600": ((3600, 5600), 2000)}
STEPS = "boundaries, ms", "objects, ms", "link, ms"


def cells(shape, count, jitter=0.0, step=4):
    """A mosaic of `count` cells, whose seeds have moved by about `jitter` of a cell's width."""
    seeds = np.random.default_rng(1).random((count, 2)) * shape
    seeds += np.random.default_rng(2).normal(0, jitter * (np.prod(shape) / count) ** 0.5, seeds.shape)
    coarse = np.moveaxis(np.mgrid[0 : shape[0] : step, 0 : shape[1] : step], 0, -1)
    return (KDTree(seeds).query(coarse)[1].astype(np.int32) + 1).repeat(step, 0).repeat(step, 1)


def boundaries_by_scipy(labels, truth, tolerance):
    """The usual way in Python: all pairs within reach from a k-d tree, then Hopcroft and Karp's matching."""

    def boundary(image):
        return sum(np.diff(image, axis=axis, append=image.take([-1], axis)) != 0 for axis in (0, 1))

    trees = [KDTree(np.argwhere(boundary(image))) for image in (labels, truth)]
    near = trees[0].sparse_distance_matrix(trees[1], tolerance, output_type="ndarray")
    graph = sparse.csr_array((np.ones(len(near), bool), (near["i"], near["j"])), (trees[0].n, trees[1].n))
    return np.count_nonzero(maximum_bipartite_matching(graph) >= 0)


@cached
def mosaics(name):
    return cells(*MOSAICS[name], jitter=0.15), cells(*MOSAICS[name])


def calls(name, backend):
    pair = mosaics(name)
    scores = (
        partial(score, *pair, backend=backend) for score in (gpucore.score_boundaries, gpucore.score_objects)
    )
    return *scores, partial(gpucore.link_objects, pair, backend=backend)


def compile_for(backend):
    for call in calls("1600x1200", backend):
        call()


@cached
def scipy_ms(name):
    pair = mosaics(name)
    scores = gpucore.score_boundaries(*pair, backend="cpu")
    elapsed = capped_ms(lambda: boundaries_by_scipy(*pair, scores.tolerance), scores.matched)
    return elapsed if elapsed < np.inf else f"over {1000 * SCIPY_CAP_SECONDS:,}"


BUILD = [partial(mosaics, name) for name in MOSAICS]
WITH_PEER = list(MOSAICS)[:2]


@benchmark("measures", uses="gpu", seconds=4, prepare=[*BUILD, partial(compile_for, "cuda")])
def on_the_gpu():
    print_header("image", "objects", "boundary pixels", *STEPS)
    for name, (_, count) in MOSAICS.items():
        timed = [median_ms(call, 3 if count < 1000 else 1) for call in calls(name, "cuda")]
        print_row(name, count, timed[0][1].found, *(ms for ms, _ in timed))


@benchmark(
    "measures-cpu",
    uses="core",
    seconds=4,
    prepare=[*BUILD, partial(compile_for, "cpu")],
    peers=[partial(scipy_ms, name) for name in WITH_PEER],
)
def on_the_cpu():
    compile_for("cpu")
    print_header("image", *STEPS, "boundaries by SciPy, ms")
    for name in MOSAICS:
        # A first call may load a solver that smaller inputs do not need.
        ours = [min(cpu_ms(call)[0] for _ in range(2)) for call in calls(name, "cpu")]
        print_row(name, *ours, scipy_ms(name) if name in WITH_PEER else "")


# Each size has ten times the pixels of the last. A case gives its cells and its tolerance at each step.
GROWTH_SHAPES = (365, 548), (1155, 1732), (3651, 5477)
GROWTH_CASES = {
    "400 cells, enlarged": lambda step: (400, None),
    "more cells of one size": lambda step: (40 * 10**step, None),
    "more cells, tolerance 15": lambda step: (40 * 10**step, 15),
    "more cells, tolerance 5": lambda step: (40 * 10**step, 5),
}


@cached
def growth_mosaics(step, count):
    return cells(GROWTH_SHAPES[step], count, jitter=0.15), cells(GROWTH_SHAPES[step], count)


def print_growth(backend, time_ms):
    print_header("mosaic", "0.2 MP, ms", "2 MP, ms", "20 MP, ms", "0.2 to 2", "2 to 20")
    for name, case in GROWTH_CASES.items():
        times = []
        for step, repeats in enumerate((9, 5, 2)):
            count, tolerance = case(step)
            call = partial(gpucore.score_boundaries, *growth_mosaics(step, count), tolerance, backend=backend)
            times.append(min(time_ms(call)[0] for _ in range(repeats)))
        print_row(name, *times, *(f"{after / before:.1f}x" for before, after in pairwise(times)))


GROWTH_BUILD = [
    partial(growth_mosaics, step, count) for step in range(3) for count in sorted({400, 40 * 10**step})
]


@benchmark("boundary-growth", uses="core", seconds=7, prepare=[*GROWTH_BUILD, partial(compile_for, "cpu")])
def growth_on_the_cpu():
    print_growth("cpu", cpu_ms)


@benchmark(
    "boundary-growth-gpu", uses="gpu", seconds=3, prepare=[*GROWTH_BUILD, partial(compile_for, "cuda")]
)
def growth_on_the_gpu():
    print_growth("cuda", wall_ms)
