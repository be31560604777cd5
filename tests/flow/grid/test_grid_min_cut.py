import threading
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpucore
from gpucore import grid_min_cut
from tests.emulator.device import EmulatedKernel
from tests.flow.grid.oracles import OFFSETS, brute_force, cut_capacity, pymaxflow, random_network

seeds = st.integers(0, 2**32)


def assert_cut(cut, expected):
    assert cut.value == expected[0]
    np.testing.assert_array_equal(cut.source_side, expected[1])


@settings(max_examples=40)
@given(
    seeds,
    st.sampled_from([(1, 1), (1, 5), (4, 1), (2, 2), (2, 4), (3, 2)]),
    st.sampled_from([4, 8]),
    st.sampled_from([1, 3, 2**40]),
)
def test_tiny_grids_equal_brute_force(backend, seed, shape, neighbours, largest):
    network = random_network(np.random.default_rng(seed), shape, neighbours, largest)
    assert_cut(grid_min_cut(*network, verify=True, backend=backend), brute_force(*network))


@settings(max_examples=25)
@given(
    seeds,
    st.tuples(st.integers(1, 75), st.integers(1, 75)),
    st.sampled_from([4, 8]),
    st.sampled_from([1, 20, 2**35]),
    st.sampled_from([0.003, 0.05, 1.0]),
    st.sampled_from([0.5, 1.0]),
)
def test_random_grids_equal_pymaxflow(backend, seed, shape, neighbours, largest, terminal_share, arc_share):
    network = random_network(
        np.random.default_rng(seed), shape, neighbours, largest, terminal_share, arc_share
    )
    assert_cut(grid_min_cut(*network, verify=True, backend=backend), pymaxflow(*network))


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 1), (2, 2), (32, 32), (33, 65), (64, 96)])
def test_shapes_at_and_around_the_tile_size(backend, shape):
    network = random_network(np.random.default_rng(1), shape, terminal_share=0.1)
    assert_cut(grid_min_cut(*network, verify=True, backend=backend), pymaxflow(*network))


@pytest.mark.parametrize("largest", [20, 2**35])
@pytest.mark.parametrize("terminal_share", [1e-4, 1e-2, 1.0])
def test_large_grids_equal_the_cpu(gpu, largest, terminal_share):
    network = random_network(np.random.default_rng(2), (301, 403), 8, largest, terminal_share)
    expected = grid_min_cut(*network, backend="cpu")
    assert_cut(grid_min_cut(*network, verify=True, backend="cuda"), (expected.value, expected.source_side))


def test_a_winding_path_longer_than_a_window_of_levels(backend):
    rows, columns = 40, 34
    source, sink, capacities = (
        np.zeros((rows, columns)),
        np.zeros((rows, columns)),
        np.zeros((4, rows, columns)),
    )
    capacities[0, 0::2] = capacities[1, 1::2] = capacities[2, 0::2, -1] = capacities[2, 1::2, 0] = 7
    capacities[0, 2, 5] = 3
    source[0, 0] = sink[-1, 0] = 100
    cut = grid_min_cut(source, sink, capacities, verify=True, backend=backend)
    assert (cut.value, cut.source_side.sum()) == (3, 2 * columns + 6)


def test_offsets_may_come_in_any_order_and_leave_some_out(backend):
    offsets = [(-1, 1), (1, 0), (0, -1)]
    network = random_network(np.random.default_rng(3), (20, 37), len(offsets))
    assert_cut(grid_min_cut(*network, offsets, verify=True, backend=backend), pymaxflow(*network, offsets))


def test_leading_axes_are_a_batch(backend):
    source, sink, capacities = random_network(np.random.default_rng(4), (2, 3, 11, 35), terminal_share=0.2)
    cut = grid_min_cut(source, sink, capacities, verify=True, backend=backend)
    for i, j in np.ndindex(2, 3):
        value, side = pymaxflow(source[i, j], sink[i, j], capacities[:, i, j])
        assert cut.value[i, j] == value
        np.testing.assert_array_equal(cut.source_side[i, j], side)


def test_offsets_of_one_axis_cut_each_row_alone(backend):
    cut = grid_min_cut([[9, 0, 0]] * 2, [[0, 0, 9]] * 2, [[[5, 2, 0], [1, 4, 0]]], [(1,)], backend=backend)
    assert cut.value.tolist() == [2, 1]


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", ">u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"])
def test_every_dtype_gives_the_same_cut(backend, dtype):
    network = random_network(np.random.default_rng(5), (9, 7), largest=30)
    typed = [array.astype(dtype) for array in network]
    cut = grid_min_cut(*typed, backend=backend)
    assert_cut(cut, pymaxflow(*(array.astype(int) for array in typed)))
    assert (cut.scale, cut.error_bound) == (1, 0)


@pytest.mark.parametrize("arc", [2**27 - 1, 2**27, 2**31 - 1, 2**32 + 5, 2**58 - 1])
def test_sums_do_not_wrap(backend, arc):
    source, sink = np.zeros((2, 40, 2), np.int64)
    source[:, 0] = sink[:, 1] = np.iinfo(np.int64).max
    cut = grid_min_cut(source, sink, np.full((8, 40, 2), arc), verify=True, backend=backend)
    assert cut.value == (40 + 2 * 39) * arc


def test_negative_terminals_count_as_pymaxflow_counts_them(backend):
    source, sink, capacities = random_network(np.random.default_rng(6), (10, 10))
    network = (source - 50, sink - 30, capacities)
    assert_cut(grid_min_cut(*network, backend=backend), pymaxflow(*network))


@settings(max_examples=20)
@given(seeds, st.sampled_from([1e-30, 1.0, 1e30]), st.sampled_from([None, 10]))
def test_floats_stay_within_the_stated_bound(backend, seed, size, steps):
    rng = np.random.default_rng(seed)
    network = (*(4 * size * rng.random((2, 2, 3))), size * rng.random((8, 2, 3)))
    cut = grid_min_cut(*network, scale=steps and steps / size, verify=True, backend=backend)
    least, _ = brute_force(*network)
    assert abs(cut.value - least) <= cut.error_bound < size * (4 if steps else 1e-12)
    assert cut_capacity(*network, cut.source_side) - least <= cut.error_bound


@pytest.mark.parametrize("seed", [9, 1e9, 1e30, 1e308, np.inf])
@pytest.mark.parametrize("arc", [1, 1e9, 1e30, 1e308, np.inf])
def test_huge_capacities_that_stand_for_infinity_do_not_swamp_the_rest(backend, seed, arc):
    arcs = [[[0.002, arc, 0.005, 0]]]
    cut = grid_min_cut([[seed, 0, 0, 0]], [[0, 0, 0, seed]], arcs, [(0, 1)], verify=True, backend=backend)
    assert cut.value == pytest.approx(0.002, rel=1e-6)
    assert cut.source_side.tolist() == [[True, False, False, False]]


def test_the_bound_covers_the_rounding_of_a_large_constant():
    network = [np.array(values) for values in ([[2e6, 0]], [[1e6 + 0.1, 5]], [[[0.3, 0]]])]
    cut = grid_min_cut(*network, [(0, 1)], backend="cpu")
    assert abs(Fraction(cut.value) - brute_force(*network)[0]) <= cut.error_bound < 1e-6


def test_a_long_path_can_be_cancelled_on_the_cpu():
    source = np.arange(400_000) < 200_000
    cancel = threading.Event()
    with pytest.raises(gpucore.Cancelled):
        grid_min_cut(
            source, ~source, np.full((1, source.size), 10**6), [(1,)], backend="cpu", cancel=cancel,
            progress=lambda report: report.stage == "levels" and cancel.set(),
        )  # fmt: skip


@settings(max_examples=40)
@given(seeds, st.sampled_from([1, 0.25]))
def test_infinity_is_a_hard_constraint(backend, seed, unit):
    rng = np.random.default_rng(seed)
    network = [np.where(rng.random(a.shape) < 0.15, np.inf, a * unit) for a in random_network(rng, (2, 3), 4)]
    expected = brute_force(*network)
    if expected[0] == np.inf:
        with pytest.raises(gpucore.InputError, match="cut is infinite"):
            grid_min_cut(*network, backend=backend)
    else:
        assert_cut(grid_min_cut(*network, verify=True, backend=backend), expected)


def test_the_largest_integer_serves_as_an_infinite_arc(backend):
    capacities = np.array([[[np.iinfo(np.int64).max, 4, 0]]])
    assert (
        grid_min_cut([[9, 0, 0]], [[0, 0, 9]], capacities, [(0, 1)], verify=True, backend=backend).value == 4
    )


def _with(array, index, value):
    array = array.astype(float)
    array[index] = value
    return array


ONES, ARCS = np.ones((3, 4)), np.ones((4, 3, 4))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((_with(ONES, (1, 2), np.nan), ONES, ARCS), r"source\[1, 2\] is NaN"),
        ((ONES, _with(ONES, (0, 3), -np.inf), ARCS), r"sink\[0, 3\] is -inf"),
        ((ONES, ONES, _with(ARCS, (2, 1, 0), np.nan)), r"capacities\[2\]\[1, 0\] is NaN"),
        ((ONES, ONES, _with(ARCS, (2, 1, 0), -1).astype(int)), r"capacities\[2, 1, 0\] is negative"),
        ((ONES, ONES.T, ARCS), "source has shape"),
        ((ONES, ONES, np.ones((3, 4, 4))), "first axis of capacities"),
        ((ONES, ONES, ARCS[:3]), "3 planes"),
        ((ONES, ONES, 1), "single number"),
        ((ONES, ONES, ARCS, OFFSETS), "8 offsets for 4"),
        ((ONES, ONES, ARCS[:1], [(0, 2)]), "adjacent"),
        ((ONES, ONES, ARCS[:2], [(0, 1), (0, 1)]), "twice"),
        ((ONES[0], ONES[0], ARCS[:, 0]), "span 2 axes"),
        ((ONES[:0], ONES[:0], ARCS[:, :0]), "no cells"),
        ((ONES * 1j, ONES, ARCS), "dtype complex"),
        (([[1], [1, 2]], ONES, ARCS), "source is not an array"),
        ((ONES * np.inf, ONES * np.inf, ARCS), "cut is infinite"),
    ],
)
def test_bad_input_names_its_cause(backend, arguments, message):
    with pytest.raises(gpucore.InputError, match=message):
        grid_min_cut(*arguments, backend=backend)


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.float64])
def test_device_arrays_come_back_on_the_device_and_are_not_modified(device, dtype):
    network = [array.astype(dtype) for array in random_network(np.random.default_rng(7), (20, 40))]
    on_device = [device.xp.asarray(array) for array in network]
    cut = grid_min_cut(*on_device)
    assert (cut.backend, type(cut.source_side)) == ("cuda", device.xp.ndarray)
    np.testing.assert_array_equal(cut.source_side.get(), pymaxflow(*network)[1])
    for before, after in zip(network, on_device, strict=True):
        np.testing.assert_array_equal(before, after.get())


def test_read_only_and_strided_inputs_work(backend):
    network = [np.asfortranarray(a, np.int32) for a in random_network(np.random.default_rng(8), (20, 40))]
    for array in network:
        array.flags.writeable = False
    assert_cut(grid_min_cut(*network, backend=backend), pymaxflow(*network))


def test_pytorch_tensors_are_taken_through_dlpack(gpu):
    torch = pytest.importorskip("torch")
    network = random_network(np.random.default_rng(9), (20, 40))
    cut = grid_min_cut(
        *(torch.tensor(a, device="cuda", dtype=torch.float32, requires_grad=True) for a in network)
    )
    np.testing.assert_array_equal(torch.from_dlpack(cut.source_side).cpu(), pymaxflow(*network)[1])


def test_a_set_cancel_event_stops_the_solve(backend):
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(gpucore.Cancelled):
        grid_min_cut(ONES, ONES, ARCS, backend=backend, cancel=cancel)


def test_a_problem_too_large_is_refused_with_the_bytes_needed(emulator):
    emulator.memory = 100_000
    with pytest.raises(gpucore.DeviceMemoryError, match=r"needs 19\d,\d\d\d bytes.* 100,000 free"):
        grid_min_cut(*random_network(np.random.default_rng(10), (64, 64)))


@pytest.mark.parametrize(("dtype", "largest", "limit"), [("i4", 20, 56), ("i8", 20, 56), ("f8", 0.3, 200)])
def test_working_memory_per_pixel(gpu, dtype, largest, limit):
    """These floats tie nearly everywhere, which is the worst case for an exact cut."""
    cuda, shape = gpu.xp.cuda, (1000, 1500)
    network = [
        (a * largest).astype(dtype) for a in random_network(np.random.default_rng(11), shape, largest=1)
    ]
    pool, peak = cuda.MemoryPool(), [0]

    def allocate(size):
        memory = pool.malloc(size)
        peak[0] = max(peak[0], pool.used_bytes())
        return memory

    with cuda.using_allocator(allocate):
        grid_min_cut(*network, backend="cuda")
    assert 40 < peak[0] / np.prod(shape) <= limit


@pytest.mark.parametrize("neighbours", [4, 8])
def test_blocks_that_share_a_multiprocessor_find_the_same_cut(emulator, monkeypatch, neighbours):
    monkeypatch.setattr(EmulatedKernel, "resident_blocks", lambda *_: 2 * emulator.multiprocessors)
    rng = np.random.default_rng(0)
    source, sink = rng.integers(0, 200, (2, 70, 100)) * (rng.random((2, 70, 100)) < 0.05)
    network = source, sink, rng.integers(0, 30, (neighbours, 70, 100))
    cut, expected = (grid_min_cut(*network, verify=True, backend=name) for name in ("cuda", "cpu"))
    assert (cut.value, cut.source_side.tolist()) == (expected.value, expected.source_side.tolist())
