"""Fixtures that run one test on the CPU, in the emulator and on the GPU."""

import contextlib
import importlib
import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from gpucore.runtime import DeviceError, _backend
from tests.emulator import emulated_device, why_no_emulator

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_GPU = pytest.param("gpu", marks=pytest.mark.gpu)


def pytest_configure(config):
    os.environ["KERF_MODEL"] = "none"  # The model costs seconds an image, so its own tests ask for it.
    # A shell starts background jobs with Ctrl-C ignored, and the tests that send it would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Left to itself, pytest-qt ends the whole run on a machine that lacks Qt's system libraries.
    with contextlib.suppress(ImportError):
        importlib.import_module("PySide6.QtWidgets")
        config.pluginmanager.import_plugin("pytestqt.plugin")


def pytest_itemcollected(item):
    if "gpu" in getattr(item, "fixturenames", ()):
        item.add_marker("gpu")


@pytest.fixture
def gpu():
    """The real GPU."""
    try:
        return _backend.find_device()
    except DeviceError as error:
        pytest.skip(str(error))


@pytest.fixture
def emulator(monkeypatch):
    """The emulated GPU, which `backend="cuda"` and `"auto"` use during the test."""
    if reason := why_no_emulator():
        pytest.skip(reason)
    device = emulated_device()
    device.reset()
    monkeypatch.setattr(_backend, "find_device", lambda index=None: device)
    return device


@pytest.fixture(params=["cpu", "emulator", _GPU])
def backend(request):
    """A value for `backend=`."""
    if request.param == "cpu":
        return "cpu"
    request.getfixturevalue(request.param)
    return "cuda"


@pytest.fixture(params=["emulator", _GPU])
def device(request):
    """The device that `backend="cuda"` uses; `device.xp.asarray` makes device arrays."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def device_backend(device):
    return "cuda"
