"""Device arrays are checked and loaded by kernels. The CPU's answers from host arrays are the reference."""

import numpy as np
import pytest

import gpucore
from gpucore.graphs._grid import NEIGHBOURHOODS


def on_both(device, source, sink, capacities, offsets=None, **options):
    arrays = (source, sink, capacities)
    expected = gpucore.grid_min_cut(*arrays, offsets, backend="cpu", **options)
    values = []
    for verify in (True, False):  # Without it, integers are loaded before they are checked.
        found = gpucore.grid_min_cut(
            *map(device.adopt, arrays), offsets, backend="cuda", verify=verify, **options
        )
        assert np.array_equal(found.source_side.get(), expected.source_side)
        assert found.scale == expected.scale
        assert type(found.value) is type(expected.value)
        values.append(found.value)
    assert np.array_equal(*values)
    return found.value, expected.value


@pytest.mark.parametrize(
    ("terminal_type", "arc_type", "top"),
    [
        ("i4", "i4", 100),
        ("i4", "i4", 2**31 - 1),
        ("i8", "u1", 200),
        ("i8", "i8", 2**50),
        ("i8", "i8", 2**55),
        ("f4", "f4", 50),
    ],
)
def test_whole_numbers_are_exact(device, terminal_type, arc_type, top):
    rng = np.random.default_rng(0)
    source, sink = rng.integers(-top, top, (2, 3, 9, 37)).astype(terminal_type)
    capacities = rng.integers(0, top // 3, (8, 3, 9, 37)).astype(arc_type)
    found, expected = on_both(device, source, sink, capacities)
    assert found.tolist() == expected.tolist()


@pytest.mark.parametrize("scale", [None, 1000.0])
def test_fractions_and_infinities_round_as_on_the_host(device, scale):
    rng = np.random.default_rng(1)
    source, sink, *planes = rng.random((5, 20, 35), np.float32)
    source[3, 4] = sink[15, 30] = np.inf
    if scale is None:
        planes[0][8, 8] = np.inf
    found, expected = on_both(device, source, sink, np.array(planes), [(1, -1), (0, 1), (-1, 0)], scale=scale)
    assert found == pytest.approx(expected, rel=1e-12)


def test_arcs_between_the_volumes_of_a_batch_are_ignored(device):
    source, sink, *planes = np.random.default_rng(2).integers(0, 50, (8, 2, 3, 4, 5), np.int32)
    found, expected = on_both(device, source, sink, np.array(planes), NEIGHBOURHOODS[6][::-1])
    assert found.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ((0, 1, 2), np.nan, r"source\[1, 2\] is NaN"),
        ((1, 1, 2), -np.inf, r"sink\[1, 2\] is -inf"),
        ((3, 2, 0), -1, r"capacities\[1\]\[2, 0\] is negative"),
        ((slice(2), 0, 0), np.inf, "The cut is infinite"),
    ],
)
def test_faults_in_device_arrays_are_named(device, place, value, message):
    planes = np.ones((6, 3, 4), np.float32)
    planes[place] = value
    planes = device.adopt(planes)
    with pytest.raises(gpucore.InputError, match=message):
        gpucore.grid_min_cut(planes[0], planes[1], planes[2:], backend="cuda")


@pytest.mark.parametrize("arc", [2**28 - 1, 2**28, 2**31, 2**32 + 1])
@pytest.mark.parametrize("terminal", [2**30 + 1, 2**32 - 1, 2**32, 2**40])
def test_integers_at_the_limits_of_32_bits_are_exact(device, arc, terminal):
    source, sink = np.zeros((2, 3, 3), np.int64)
    source[1, 1], sink[...] = terminal, terminal
    sink[1, 1] = -terminal
    found, _ = on_both(device, source, sink, np.full((4, 3, 3), arc))
    assert found == min(4 * arc, 2 * terminal) - terminal


def test_a_negative_integer_arc_is_named_even_where_it_leaves_the_grid(device):
    planes = np.ones((6, 3, 4), np.int32)
    planes[2, 1, 3] = -1
    source, sink, capacities = map(device.adopt, (planes[0], planes[1], planes[2:]))
    with pytest.raises(gpucore.InputError, match=r"capacities\[0, 1, 3\] is negative"):
        gpucore.grid_min_cut(source, sink, capacities, backend="cuda")


def test_too_many_cells_are_refused_before_any_is_read(device):
    cells = device.xp.broadcast_to(device.xp.zeros(1, np.uint8), (46341, 46341))
    with pytest.raises(gpucore.InputError, match="the limit is"):
        gpucore.grid_min_cut(cells, cells, [cells], [(0, 1)])


@pytest.mark.parametrize(("dtype", "top"), [("u1", 200), ("i8", 2**50), ("f4", 50)])
def test_a_kept_solver_remembers_what_unedited_cells_pay(device, dtype, top):
    source, sink, *planes = np.random.default_rng(3).integers(0, top, (6, 2, 9, 37)).astype(dtype)
    planes = np.array(planes)
    solver = gpucore.GridSolver(*map(device.adopt, (source, sink, planes)), backend="cuda")
    for cell in [(0, 2, 3), (1, 8, 30)]:
        expected = gpucore.grid_min_cut(source, sink, planes, backend="cpu")
        assert solver.solve().value.tolist() == expected.value.tolist()
        source[cell], sink[cell] = 7, 40
        solver.set_terminals(cell, 7, 40)
