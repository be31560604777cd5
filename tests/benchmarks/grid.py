"""The grid solver on the GPU, from device arrays."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import geometric_mean, median

import numpy as np

import gpucore
from gpucore.flow.grid._backends import make_engine
from gpucore.runtime import Monitor, choose_backend
from tests.benchmarks.grid_cases import BUILD, SMALL, all_cases, network_of, other_small_cases, smaller_cases
from tests.benchmarks.measure import benchmark, median_ms, print_header, print_row, wall_ms

BATCH_SIDE, PATCH_SIDE = 8, 256
REPEATS, SOLVES, THREADS = 200, 1000, 8

solve = partial(gpucore.grid_min_cut, backend="cuda")


def compile_kernels():
    from tests.benchmarks.fixed.baseline import time_baseline

    xp = choose_backend("cuda").xp
    terminals, capacities = xp.zeros((40, 40), np.int32), xp.zeros((8, 40, 40), np.int32)
    solve(xp.maximum(-terminals, 0), terminals - terminals, capacities)
    time_baseline(terminals, capacities)


def solve_ms(terminals, capacities):
    """From a loaded network to the cut, which is what the baseline's time covers."""
    engine = make_engine(choose_backend("cuda"), terminals.shape, len(capacities), np.int32)
    engine.load_arcs(capacities)
    engine.set_terminals(np.s_[0:, 0:], terminals)
    return wall_ms(partial(engine.solve, Monitor()))[0]


@benchmark("grid", uses="gpu+cores", seconds=15, prepare=[*BUILD, compile_kernels])
def fixed_cases():
    against_the_baseline(all_cases())


@benchmark("grid-other-photos", uses="gpu+cores", seconds=2, prepare=[other_small_cases, compile_kernels])
def other_photos():
    against_the_baseline(other_small_cases())


def against_the_baseline(cases):
    from tests.benchmarks.fixed.baseline import time_baseline

    print_header("case", "flow", "Kerf call, ms", "Kerf solve, ms", "baseline, ms", "speed-up: call", "solve")
    times = []
    for case in cases:
        source, sink, capacities = network_of(case, choose_backend("cuda").xp)
        theirs, their_flow = time_baseline(source - sink, capacities)
        ours, cut = median_ms(partial(solve, source, sink, capacities), repeats=9)
        alone = median(solve_ms(source - sink, capacities) for _ in range(5))
        assert cut.value == their_flow, f"{case.name}: flow {cut.value}, and {their_flow} from the baseline"
        times.append((ours, alone, theirs, theirs / ours, theirs / alone))
        print_row(case.name, cut.value, *times[-1])
    print_row("geometric mean", "", *map(geometric_mean, zip(*times, strict=True)))


def tiny_network(side):
    """The middle of a photo's network, on the host."""
    case = other_small_cases()[0]
    window = np.s_[..., 100 : 100 + side, 100 : 100 + side]
    patch = case._replace(terminals=case.terminals[window], capacities=case.capacities[window].copy())
    return network_of(patch, np)


def compile_tiny():
    gpucore.grid_min_cut(*tiny_network(4), backend="cpu")


@benchmark("grid-tiny", uses="gpu+cores", seconds=1, prepare=[compile_tiny, compile_kernels])
def tiny_grids():
    backends = ("cpu", "cuda", "auto")
    print_header("cells", "inputs", *(f"{name}, ms" for name in backends))
    for side in (8, 24, 48, 62, 66, 96):
        for place, xp in (("host", np), ("device", choose_backend("cuda").xp)):
            call = partial(gpucore.grid_min_cut, *map(xp.asarray, tiny_network(side)))
            print_row(
                f"{side}x{side}", place, *(median_ms(partial(call, backend=name), 9)[0] for name in backends)
            )


def patches_of(case):
    """Evenly spread over the box of the case, where the work is."""
    rows, columns = (
        np.linspace(free.min(), free.max() - PATCH_SIDE, BATCH_SIDE).astype(int)
        for free in np.nonzero(case.terminals > case.terminals.min())
    )
    windows = [np.s_[..., y : y + PATCH_SIDE, x : x + PATCH_SIDE] for y in rows for x in columns]
    return [
        case._replace(terminals=case.terminals[w].copy(), capacities=case.capacities[w].copy())
        for w in windows
    ]


@benchmark("grid-batch", uses="gpu", seconds=3, prepare=[smaller_cases, compile_kernels])
def many_small_cuts():
    xp = choose_backend("cuda").xp
    print_header("64 patches of", "one call, ms", "64 calls, ms", "speed-up")
    for case in (case for case in smaller_cases() if case.name.endswith("2MP/box")):
        singles = [network_of(patch, xp) for patch in patches_of(case)]
        batch = [xp.stack(part, axis=-3) for part in zip(*singles, strict=True)]
        together, cut = median_ms(partial(solve, *batch))
        apart, values = median_ms(lambda singles=singles: [solve(*one).value for one in singles], 3)
        assert cut.value.tolist() == values
        print_row(case.name, together, apart, apart / together)


def answer(network):
    cut = solve(*network)
    return cut.value, hash(cut.source_side.get().tobytes())


@benchmark("grid-endurance", uses="gpu", seconds=9, prepare=[smaller_cases, compile_kernels])
def endurance():
    xp, cases = choose_backend("cuda").xp, smaller_cases()
    pool, small = xp.get_default_memory_pool(), [network_of(case, xp) for case in cases[SMALL]]
    large = [network_of(case, xp) for case in cases if case.name == "drum2MP/strokes"]

    def on_its_own_stream(networks):
        with xp.cuda.Stream(non_blocking=True):
            return [*map(answer, networks)]

    def from_threads(networks):
        with ThreadPoolExecutor(THREADS) as threads:
            return [*threads.map(on_its_own_stream, [networks * 3] * THREADS)]

    print_header("run", "solves", "answers that differ", "device memory after a tenth, MB", "at the end, MB")
    for name, networks, count in (
        ("One 2 MP case", large, REPEATS),
        ("The small cases in turn", small, SOLVES),
    ):
        expected, wrong, held = [*map(answer, networks)], 0, []
        for i in range(count):
            wrong += answer(networks[i % len(networks)]) != expected[i % len(networks)]
            held.append(pool.total_bytes() / 1e6)
        print_row(name, count, wrong, held[count // 10], held[-1])
        assert wrong == 0
    same = np.all(np.array(from_threads(small)) == np.array(expected * 3), axis=-1)
    print_row(f"{THREADS} threads, a stream each", same.size, int((~same).sum()), "", "")
    assert same.all()
