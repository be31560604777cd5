"""`precompile`, and its list of what a first segmentation uses. Run this module to rewrite the list."""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

import psutil
import pytest
from numba import types
from numba.core import event

import gpucore
from gpucore.runtime import _backend, _precompile
from gpucore.runtime._source import KERNEL_ROOT
from gpucore.segmentation._precompile import FIRST_USE
from kerf.cli import main
from tests.emulator import emulated_device, why_no_emulator
from tests.emulator.arrays import DeviceArray
from tests.processes import outliving, python_environment


def written(kind):
    """The inverse of `runtime._cpu.signatures.numba_type`."""
    if isinstance(kind, types.BaseNamedTuple):
        return {f"{kind.instance_class.__module__}:{kind.instance_class.__name__}": [*map(written, kind)]}
    if isinstance(kind, types.BaseTuple):
        return [*map(written, kind)]
    if isinstance(kind, types.Array):
        return f"{kind.dtype} {kind.ndim} {kind.layout}" + " readonly" * (not kind.mutable)
    return str(kind)


def segment_samples(backend, *names):
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            words = f"segment --sample {name} --model none --backend {backend} -o".split()
            assert main([*words, f"{folder}/mask.png"]) == 0


class Compiled(event.Listener):
    """The signatures of the functions that Python called and Numba had to compile, and their times."""

    def __init__(self):
        self.starts, self.signatures, self.seconds = [], {}, {}

    def on_start(self, _):
        self.starts.append(time.process_time())

    def on_end(self, ended):
        seconds, function = time.process_time() - self.starts.pop(), ended.data["dispatcher"].py_func
        if not self.starts:
            name = f"{function.__module__}:{function.__qualname__}"
            self.signatures.setdefault(name, []).append([*map(written, ended.data["args"])])
            self.seconds[name] = self.seconds.get(name, 0) + seconds


def functions_compiled(*samples):
    """For a new process. The slowest come first."""
    with event.install_listener("numba:compile", Compiled()) as found:
        segment_samples("cpu", *samples)
    return {name: found.signatures[name] for name in sorted(found.seconds, key=found.seconds.get)[::-1]}


def kernels_loaded(*samples):
    """For a new process. The largest come first."""
    device = emulated_device()
    _backend.find_device = lambda index=None: device
    segment_samples("cuda", *samples)
    sources = sorted(device._modules, key=lambda source: -sum(map(len, source.texts().values())))
    return [
        [source.path.relative_to(KERNEL_ROOT).as_posix(), dict(one.split("=") for one in source.defines)]
        for source in sources
    ]


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


@pytest.fixture
def two_cores(monkeypatch, tmp_path):
    monkeypatch.setenv("KERF_CACHE_DIR", str(tmp_path / "kerf"))
    monkeypatch.setenv("KERF_THREADS", "2")
    if gpucore.allowed_threads() < 2:
        pytest.skip("With one core nothing is compiled ahead.")


def test_the_command_finds_all_its_cpu_code_compiled(two_cores, monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "numba"))
    assert in_new_process(functions_compiled, "coffee") == {}, f"Run `python -m {__name__}`."


@pytest.mark.skipif(bool(why_no_emulator()), reason="needs the emulator")
def test_the_list_has_the_kernels_that_the_command_loads():
    listed = json.loads(FIRST_USE.read_text())["kernels"]
    missing = [kernel for kernel in in_new_process(kernels_loaded, "coffee") if kernel not in listed]
    assert not missing, f"Run `python -m {__name__}`."


def test_the_command_needs_none_of_cupys_arithmetic(emulator, monkeypatch):
    # CuPy compiles each operation on its first use, and that takes seconds.
    for name in ("__array_ufunc__", "__setitem__", "astype", "fill"):
        monkeypatch.setattr(DeviceArray, name, refusing(getattr(DeviceArray, name)))
    segment_samples("cuda", "coffee")


def refusing(method):
    def call(*arguments, **options):
        caller = sys._getframe(1).f_globals["__name__"]
        assert caller.startswith("tests.emulator"), f"{caller} calls {method.__name__} on the device."
        return method(*arguments, **options)

    return call


def test_kernels_are_compiled_ahead_just_once(two_cores, emulator, monkeypatch):
    compiled = []
    monkeypatch.setattr(emulator, "compile", compiled.append)
    gpucore.precompile(backend="cuda")
    gpucore.precompile(backend="cuda")
    assert len(compiled) == len(set(compiled)) == len(json.loads(FIRST_USE.read_text())["kernels"])


def test_a_cache_that_cannot_be_written_starts_no_processes(two_cores, monkeypatch, tmp_path):
    (tmp_path / "kerf").touch()
    monkeypatch.setattr("loky.ProcessPoolExecutor", lambda *_, **__: pytest.fail("It started processes."))
    gpucore.precompile(backend="cpu")


def test_a_function_that_cannot_be_compiled_is_left_for_its_first_call(two_cores, capfd):
    _precompile.precompile_functions({"gpucore.matching._cpu:_group": [["int64"]]})
    assert capfd.readouterr() == ("", "")


def start_precompiling(tmp_path):
    environment = python_environment(NUMBA_CACHE_DIR=str(tmp_path / "numba"))
    script = "import gpucore; gpucore.precompile(backend='cpu')"
    return subprocess.Popen([sys.executable, "-P", "-c", script], cwd=tmp_path, env=environment)


def test_the_compiling_processes_ignore_the_current_folder_and_end_with_their_parent(two_cores, tmp_path):
    (tmp_path / "random.py").write_text("open('imported', 'w')")
    with start_precompiling(tmp_path) as parent:
        while not any((tmp_path / "numba").rglob("*.nbc")):
            assert parent.poll() is None
            time.sleep(0.05)
        children = psutil.Process(parent.pid).children()
        parent.kill()
    assert len(children) >= 2
    assert not outliving(children)
    assert not (tmp_path / "imported").exists()


def test_a_worker_of_a_multiprocessing_pool_compiles_for_itself(two_cores):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(gpucore.precompile, kwds={"backend": "cpu"}) is None


if __name__ == "__main__":
    samples = "coffee", "astronaut", "cell"
    with tempfile.TemporaryDirectory() as empty:
        os.environ.update(NUMBA_CACHE_DIR=empty, KERF_THREADS="1")  # With one core nothing is compiled ahead.
        functions, kernels = (in_new_process(find, *samples) for find in (functions_compiled, kernels_loaded))
    rows = (
        ",\n".join(f"  {json.dumps(name)}: {json.dumps(found)}" for name, found in functions.items()),
        ",\n".join(f"  {json.dumps(kernel)}" for kernel in kernels),
    )
    FIRST_USE.write_text('{{"functions": {{\n{}\n}}, "kernels": [\n{}\n]}}\n'.format(*rows))
