"""Shows that Kerf runs with the CUDA libraries of the pip wheels alone, on Linux.

It starts a process with no CUDA toolkit in its environment and with empty caches, cuts a grid, searches
with child grids, and fails if a CUDA library came from elsewhere. The driver is exempt.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import gpucore
from gpucore.search import _rounds
from tests.benchmarks.measure import benchmark, print_header, print_row
from tests.search.known import QUEENS

_TOOLKIT_LIBRARY = re.compile(r"/\S*/lib(?:nvrtc|nvJitLink|cudart|cublas|nvvm)\S*")


def solve_and_list_libraries():
    from cuda import pathfinder

    assert gpucore.grid_min_cut([[5, 0]], [[0, 5]], [[[2, 2]]] * 4, backend="cuda").value == 2
    _rounds.CHILD_PATIENCE_SECONDS, _rounds.BUSY_SHARE = 0, 1  # Queens are too regular to need child grids.
    for strategy in ("arena", "heap"):
        result = gpucore.count_queens(16, options=gpucore.SearchOptions(strategy), backend="cuda")
        assert (result.count, result.stats.failed_launches) == (QUEENS[16], 0)
        assert result.stats.child_launches > 0
    loaded = sorted(set(_TOOLKIT_LIBRARY.findall(Path("/proc/self/maps").read_text())))
    assert loaded
    print_header("library used", "folder in `site-packages`")
    for path in [*loaded, str(pathfinder.find_static_lib("cudadevrt"))]:
        assert "-packages/nvidia/" in path, f"{path} is not from a wheel"
        inside = Path(path.rpartition("-packages/")[2])
        if "cublas" not in inside.name:  # CuPy loads it if it is installed; Kerf does not call it.
            print_row(f"`{inside.name}`", f"`{inside.parent}`")


def fresh_install(caches):
    """The environment of a machine with no CUDA toolkit, whose caches are all in the folder `caches`."""
    environment = {
        name: value for name, value in os.environ.items() if name not in ("CUDA_PATH", "CUDA_HOME")
    }
    for name in ("PATH", "LD_LIBRARY_PATH"):
        folders = environment.get(name, "").split(os.pathsep)
        environment[name] = os.pathsep.join(folder for folder in folders if "cuda" not in folder.lower())
    variables = "KERF_CACHE_DIR", "CUPY_CACHE_DIR", "NUMBA_CACHE_DIR", "CUDA_CACHE_PATH"
    return environment | {name: f"{caches}/{name.lower()}" for name in variables}


@benchmark("wheels", uses="untimed", seconds=30)
def without_a_toolkit():
    with tempfile.TemporaryDirectory() as caches:
        subprocess.run([sys.executable, "-m", __name__], env=fresh_install(caches), check=True)


if __name__ == "__main__":
    solve_and_list_libraries()
