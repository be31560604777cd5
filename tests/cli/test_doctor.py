"""`kerf doctor` on made-up machines, and on this one."""

import dataclasses
import json
import shlex
import tomllib
import types
from importlib import metadata
from pathlib import Path

import pytest

import gpucore
from gpucore.runtime import _diagnosis
from gpucore.runtime._survey import Driver, Gpu, Survey
from kerf.cli import main

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
T4, PASCAL = Gpu("Tesla T4", (7, 5), 2**34), Gpu("GeForce GTX 1080", (6, 1), 2**33)
HEALTHY = Survey(
    system="ubuntu",
    python="/my env/bin/python",
    has_pip=True,
    packages={"cuda-bindings": "13.0.1", "cupy-cuda13x": "14.2.0", "numpy": "2.4.0"},
    driver=Driver((13, 0), (T4,)),
    has_card=True,
    visible_devices=None,
    compiler=(13, 0),
    device_error=None,
)
PIP = [HEALTHY.python, "-m", "pip"]
BARE = {"packages": {"numpy": "2.4.0"}, "compiler": None, "device_error": "the package cupy is not installed"}


def install(extra, installer=(*PIP, "install")):
    return [*installer, *(package.split(";")[0] for package in PROJECT["optional-dependencies"][extra])]


def uninstall(*packages):
    return [*PIP, "uninstall", "-y", *packages]


@pytest.fixture
def machine(monkeypatch):
    def become(**changes):
        monkeypatch.setattr(_diagnosis, "survey", lambda: dataclasses.replace(HEALTHY, **changes))
        return gpucore.diagnose()

    return become


REPLACE_13 = [uninstall("cuda-bindings", "cupy-cuda13x"), install("cuda13")]
BROKEN = {
    "no CuPy": (BARE, "CuPy is not installed", [install("cuda13")]),
    "no CuPy, CUDA 12": ({**BARE, "driver": Driver((12, 2), (T4,))}, "not installed", [install("cuda12")]),
    "no CuPy, future driver": (
        {**BARE, "driver": Driver((14, 0), (T4,))},
        "not installed",
        [install("cuda13")],
    ),
    "no CuPy, no pip": (
        {**BARE, "has_pip": False},
        "not installed",
        [install("cuda13", ["uv", "pip", "install", "--python", HEALTHY.python])],
    ),
    "no CuPy, beside PyTorch for CUDA 12": (
        {**BARE, "packages": {"nvidia-cuda-nvrtc-cu12": "12.8.93"}},
        "not installed",
        [install("cuda12")],
    ),
    "two CuPys": (
        {"packages": {"cupy-cuda12x": "14.2.0", "cupy-cuda13x": "14.2.0"}},
        "cupy-cuda12x and cupy-cuda13x",
        [uninstall("cupy-cuda12x", "cupy-cuda13x"), install("cuda13")],
    ),
    "CUDA 13 on a 12 driver": (
        {"driver": Driver((12, 4), (T4,)), "device_error": "cudaErrorInsufficientDriver"},
        "CUDA 13 packages are installed, and the driver runs 12.4",
        [uninstall("cuda-bindings", "cupy-cuda13x"), install("cuda12")],
    ),
    "old CuPy": ({"packages": {**HEALTHY.packages, "cupy-cuda13x": "13.6.0"}}, "13.6.0, and 14", REPLACE_13),
    "no NVRTC": ({"compiler": None, "device_error": "no libnvrtc.so"}, "NVRTC", REPLACE_13),
    "something else": ({"device_error": "undefined symbol"}, "undefined symbol", REPLACE_13),
    "no driver": ({**BARE, "driver": None}, "no driver", [["sudo", "ubuntu-drivers", "install"]]),
    "no driver, rare system": ({"driver": None, "system": "gentoo"}, "nvidia.com/drivers", []),
    "no driver in a container": ({"driver": None, "system": "container"}, "--gpus all", []),
    "old driver": ({"driver": Driver((11, 8), (T4,))}, "11.8", [["sudo", "ubuntu-drivers", "install"]]),
    "driver half updated": (
        {"driver": Driver((13, 0), (), "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH")},
        "restart",
        [],
    ),
    "hidden GPU": (
        {"driver": Driver((13, 0), (), "CUDA_ERROR_NO_DEVICE"), "visible_devices": ""},
        "hides every GPU",
        [["unset", "CUDA_VISIBLE_DEVICES"]],
    ),
    "old GPU before a new one": (
        {"driver": Driver((13, 0), (PASCAL, T4))},
        "Use the Tesla T4",
        [["export", "CUDA_VISIBLE_DEVICES=1"]],
    ),
    "busy GPU": ({"device_error": "out of memory"}, "Other programs", [["nvidia-smi"]]),
}


@pytest.mark.parametrize(("changes", "problem", "commands"), BROKEN.values(), ids=BROKEN)
def test_a_broken_setup_gets_the_commands_that_mend_it(machine, changes, problem, commands):
    found = machine(**changes)
    assert found.is_broken
    assert problem in found.problem
    assert [shlex.split(command) for command in found.commands] == commands


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({**BARE, "driver": None, "has_card": False}, "no NVIDIA driver"),
        ({**BARE, "driver": None, "has_card": False, "system": "darwin"}, "macOS"),
        ({**BARE, "driver": Driver((12, 2), (PASCAL,))}, "GTX 1080 has compute capability 6.1, and 7.5"),
    ],
)
def test_having_no_suitable_gpu_is_no_fault_and_installs_nothing(machine, capsys, changes, problem):
    assert machine(**changes).commands == ()
    assert main(["doctor"]) == 0
    said = capsys.readouterr().out
    assert problem in said
    assert said.endswith("Kerf works on the CPU.\n")


def test_the_command_prints_the_cure_and_fails(machine, capsys):
    (command,) = machine(**BARE).commands
    assert main(["doctor"]) == 1
    assert f"\n  {command}\n" in capsys.readouterr().out
    assert main(["doctor", "--backend", "cpu"]) == 0


def test_a_healthy_machine_solves_on_both_backends(machine, emulator, capsys):
    machine()
    assert main(["doctor", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["solves"] == {"cuda": "correct", "cpu": "correct"}
    assert (report["problem"], report["gpus"][0]["name"]) == (None, "Tesla T4")
    keys = "healthy version system gpus driver compiler packages problem commands solves model"
    assert list(report) == keys.split()


def test_a_missing_dependency_is_named_and_fails(machine, monkeypatch, capsys):
    machine(**BARE, driver=None, has_card=False)
    requires = ["Pi-HEIF>=1", "shapely>=2", "distributed; extra == 'cluster'"]
    installed = [
        types.SimpleNamespace(name=PROJECT["name"], requires=requires),
        types.SimpleNamespace(name="pi_heif", version="1.2"),
    ]
    monkeypatch.setattr(metadata, "distributions", lambda **_: installed)
    assert main(["doctor", "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["packages"] == {
        "numpy": "2.4.0",
        "pi-heif": "1.2",
        "shapely": None,
    }
    main(["doctor"])
    assert "Kerf lacks shapely." in capsys.readouterr().out


def test_a_wrong_answer_is_caught(machine, monkeypatch, capsys):
    machine()
    wrong = lambda source, *_, **__: types.SimpleNamespace(value=80, source_side=source > 0)  # noqa: E731
    monkeypatch.setattr(gpucore, "grid_min_cut", wrong)
    assert main(["doctor"]) == 1
    assert "wrong" in capsys.readouterr().out


def test_the_real_gpu_is_found_and_solves(gpu, capsys):
    assert main(["doctor", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["solves"]["cuda"] == "correct"
    major, minor = report["gpus"][0]["capability"]
    assert (report["gpus"][0]["name"], 10 * major + minor) == (gpu.name, gpu.architecture)
