"""The drop-ins against their originals."""

from functools import partial
from statistics import mean, median_low
from types import SimpleNamespace

import numpy as np

from gpucore.compat import maxflow, opencv
from tests.benchmarks.accuracy.cases import grabcut_case, grabcut_rows
from tests.benchmarks.fixed import grid_workloads as workloads
from tests.benchmarks.fixed.mask_workloads import edge_loop, tiny_graphs
from tests.benchmarks.measure import benchmark, cached, cpu_ms, median_ms, print_header, print_row, wall_ms
from tests.shared_data import ROOT

KINDS = (int, float)


def user_script(new_graph, source, sink, weights):
    """What a PyMaxflow user writes, from host arrays to a host mask."""
    graph = new_graph()
    nodes = graph.add_grid_nodes(source.shape)
    for plane, (dy, dx) in zip(weights, workloads.OFFSETS[::2], strict=True):
        structure = np.zeros((3, 3))
        structure[1 + dy, 1 + dx] = 1
        graph.add_grid_edges(nodes, weights=plane, structure=structure, symmetric=True)
    graph.add_grid_tedges(nodes, source, sink)
    return graph.maxflow(), graph.get_grid_segments(nodes)


@cached
def capacities(kind):
    image = workloads.read_photo(ROOT / "large" / "photos" / "bird.jpg", 2)
    terminals = workloads.terminals(image, workloads.PHOTO_BOXES["bird"], "box")
    arrays = np.maximum(terminals, 0), np.maximum(-terminals, 0), workloads.contrast_capacities(image)[::2]
    return arrays if kind is int else [array / workloads.SCALE for array in arrays]


@cached
def pymaxflows(kind):
    import maxflow as original

    return cpu_ms(partial(user_script, original.Graph[kind], *capacities(kind)))


def our_script(kind, backend):
    return partial(user_script, partial(maxflow.Graph[kind], backend=backend), *capacities(kind))


def compile_for(kind, backend="cuda"):
    our_script(kind, backend)()


def compare(kind, milliseconds, outcome):
    """PyMaxflow's time, the speed-up, how many segments differ, and by how much the flows do."""
    (flow, segments), (theirs, (their_flow, their_segments)) = outcome, pymaxflows(kind)
    unequal, gap = int((segments != their_segments).sum()), abs(flow - their_flow)
    assert (unequal, gap) == (0, 0) if kind is int else gap < 1e-9 * their_flow
    return theirs, f"{theirs / milliseconds:.1f}x", unequal, f"{gap:.0e}" if gap else 0


COMPARISONS = ("PyMaxflow, ms", "Speed-up", "Segments that differ", "Flows differ by")


@benchmark(
    "pymaxflow-script",
    uses="gpu+cores",
    seconds=12,
    prepare=[partial(compile_for, kind) for kind in KINDS],
)
def script_on_the_gpu():
    print_header("Graph", "First call, ms", "Kerf, ms", *COMPARISONS)
    for kind in KINDS:
        script = our_script(kind, "cuda")
        first, _ = wall_ms(script)
        milliseconds, outcome = median_ms(script, repeats=7)
        print_row(kind.__name__, first, milliseconds, *compare(kind, milliseconds, outcome))


@benchmark("pymaxflow-script-cpu", uses="core", seconds=30)
def script_on_one_core():
    print_header("Graph", "Kerf, ms", *COMPARISONS)
    for kind in KINDS:
        compile_for(kind, "cpu")
        milliseconds, outcome = cpu_ms(our_script(kind, "cpu"))
        print_row(kind.__name__, milliseconds, *compare(kind, milliseconds, outcome))


@benchmark("pymaxflow-small", uses="core", seconds=5)
def calls_on_one_core():
    import maxflow as original

    on_cpu = SimpleNamespace(Graph={float: partial(maxflow.GraphFloat, backend="cpu")})
    print_header("Script", "Kerf, ms", "PyMaxflow, ms", "Times PyMaxflow's")
    for name, script in (("200 grids of 10x10", tiny_graphs), ("256x256, edge by edge", edge_loop)):
        runs = ([cpu_ms(partial(script, module)) for _ in range(7)] for module in (on_cpu, original))
        (ours, flow), (theirs, their_flow) = map(median_low, runs)
        assert abs(flow - their_flow) < 1e-9 * their_flow
        print_row(name, ours, theirs, ours / theirs)


@cached
def opencvs_cuts():
    """For each image: the arguments of a cut with OpenCV's first models, and that cut's time and mask."""
    import cv2

    cuts = []
    for row in grabcut_rows():
        case = grabcut_case(row, "box")
        image, (x0, y0, x1, y1) = case.image, case.box
        cv2.setRNGSeed(0)
        rect = (max(x0, 1), max(y0, 1), x1 - max(x0, 1), y1 - max(y0, 1))
        start = image, *cv2.grabCut(image, None, rect, None, None, 0, cv2.GC_INIT_WITH_RECT)
        cuts.append((start, *cpu_ms(partial(frozen_cut, cv2.grabCut, *start))))
    return cuts


def frozen_cut(function, image, mask, *models):
    return function(image, mask.copy(), None, *models, 1, opencv.GC_EVAL_FREEZE_MODEL)[0]


def compile_grabcut():
    image = grabcut_case(grabcut_rows()[0]).image
    frozen_cut(opencv.grabCut, image, *opencv.grabCut(image, None, (9, 9, 99, 99), None, None, 0, 0))


@benchmark("grabcut-drop-in", uses="gpu", seconds=4, prepare=[compile_grabcut], peers=[opencvs_cuts])
def frozen_cuts():
    compile_grabcut()
    rows = []
    for start, theirs, expected in opencvs_cuts():
        ours, found = wall_ms(partial(frozen_cut, opencv.grabCut, *start))
        rows.append((ours, theirs, int((found != expected).sum()), found.size))
    ours, theirs, unequal, pixels = zip(*rows, strict=True)
    assert sum(unequal) <= 0.001 * sum(pixels)
    print_header("Images", "Pixels", "Pixels that differ", "Kerf, ms", "OpenCV, ms")
    print_row(len(rows), sum(pixels), sum(unequal), mean(ours), mean(theirs))
