import subprocess
import sys

import numpy as np
import pytest

import gpucore
from gpucore.runtime import choose_backend, to_host
from tests.processes import python_environment

WITHOUT_CUPY = "import sys; sys.modules['cupy'] = None"
TWO_CUTS = """
import gpucore
for _ in range(2):
    print(gpucore.grid_min_cut([[2]], [[1]], [[[0]]] * 4, backend={!r}).backend)
"""


def run_python(code):
    environment = python_environment(CUDA_VISIBLE_DEVICES="")
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("setup", [WITHOUT_CUPY, ""], ids=["no CuPy", "no device"])
def test_auto_falls_to_the_cpu_and_says_why_once(setup):
    done = run_python(setup + TWO_CUTS.format("auto"))
    assert done.stdout.split() == ["cpu", "cpu"]
    assert done.stderr.count("No usable GPU") == 1
    assert "cupy is not installed" in done.stderr or not setup


def test_cuda_never_falls_back():
    done = run_python(TWO_CUTS.format("cuda"))
    assert not done.stdout
    assert "DeviceError: No usable GPU" in done.stderr


def test_importing_the_library_loads_nothing_heavy():
    done = run_python("import sys, gpucore; gpucore.segment; print(*sys.modules)")
    assert "gpucore.segmentation" in done.stdout
    assert not {"cupy", "numba", "PySide6"} & set(done.stdout.split())


@pytest.mark.parametrize("package", [gpucore, gpucore.io])
def test_every_public_name_exists(package):
    assert all(hasattr(package, name) for name in package.__all__)


def test_running_out_of_device_memory_is_the_librarys_own_error(gpu):
    with pytest.raises(gpucore.DeviceMemoryError), gpu.active():
        gpu.xp.empty(2 * gpu.free_bytes() + 2**40, "u1")


def test_the_cpu_backend_returns_device_arrays_to_the_device(device):
    ones = device.xp.ones((4, 2, 2), int)
    cut = gpucore.grid_min_cut(ones[0], ones[0], ones, backend="cpu")
    assert (cut.backend, type(cut.source_side)) == ("cpu", device.xp.ndarray)


def test_only_auto_leaves_a_small_problem_to_the_cpu(device):
    auto, cuda = (choose_backend(name, device.xp.zeros(1)) for name in ("auto", "cuda"))
    names = [backend.for_size(size, least=10).name for backend in (auto, cuda) for size in (9, 10)]
    assert names == ["cpu", "cuda", "cuda", "cuda"]
    assert device.holds(auto.for_size(9, least=10).deliver(np.zeros(1)))


@pytest.mark.parametrize("view", [np.s_[:], np.s_[::-1, 1:]], ids=["whole", "strided"])
def test_a_large_array_comes_to_the_host_whole(view, device):
    array = np.arange(3001 * 3003, dtype=np.int32).reshape(3001, 3003)
    found = to_host(device.xp.asarray(array)[view])
    assert type(found) is np.ndarray
    np.testing.assert_array_equal(found, array[view], strict=True)
