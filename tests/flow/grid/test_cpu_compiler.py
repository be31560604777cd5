"""The shortened compiler must give Python's answers, and leave the rest of the process as it was."""

import gc
import itertools
import math

import numba
import numpy as np
import pytest

from gpucore.flow.grid._cpu._compiling import compiled, shared
from gpucore.flow.grid._cpu._pipeline import KERNEL_COMPILER, NEWEST_TESTED

pytestmark = pytest.mark.skipif(
    numba.version_info.short > NEWEST_TESTED,
    reason="this Numba gets the stock compiler: see docs/development.md",
)


def shortened(function):
    return numba.njit(pipeline_class=KERNEL_COMPILER)(function)


def test_min_and_max_agree_with_python_on_mixed_types_nan_and_signed_zeros():
    def extremes(first, second):
        return min(first, second), max(first, second), min(first, second, 1)

    values = np.int32(-7), 2**40, np.uint8(200), np.float32(0.5), math.nan, 0.0, -0.0
    fast = shortened(extremes)
    for pair in itertools.product(values, (3, math.nan, -0.0)):
        assert [repr(float(one)) for one in fast(*pair)] == [repr(float(one)) for one in extremes(*pair)]


@shared
def triangle(count):
    return count * (count + 1) // 2


@compiled
def tetrahedron(count):
    total = 0
    for layer in range(count + 1):
        total += triangle(layer)
    return total


def test_two_kernels_can_call_the_same_helpers():
    assert shortened(lambda count: tetrahedron(count))(4) == 20
    assert shortened(lambda count: tetrahedron(count) - triangle(count))(4) == 10


@pytest.mark.parametrize("is_collecting", [True, False])
def test_a_failed_compilation_leaves_numba_and_the_collector_as_they_were(is_collecting, request):
    request.addfinalizer(gc.enable)
    (gc.enable if is_collecting else gc.disable)()
    resolve = numba.types.Function.get_call_type
    with pytest.raises(numba.TypingError):
        shortened(lambda value: value << 1)(0.5)
    assert gc.isenabled() == is_collecting
    assert numba.types.Function.get_call_type is resolve
