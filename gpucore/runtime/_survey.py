"""Looks at the driver, the GPUs and the CUDA packages, each without the help of the others."""

import ctypes
import importlib.util
import os
import platform
import re
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from gpucore.runtime._backend import _why_no_device
from gpucore.runtime._compile import nvrtc_version

_REPORTED_PACKAGES = re.compile(
    r"numpy|numba|cupy.*|cuda-(bindings|toolkit)|nvidia-(cuda-nvrtc|cuda-runtime|nvjitlink).*"
)
_CAPABILITY_ATTRIBUTES = (75, 76)  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR and _MINOR
_NVIDIA_VENDOR = "0x10de"
_PCI_DEVICES = Path("/sys/bus/pci/devices")


@dataclass(frozen=True)
class Gpu:
    name: str
    capability: tuple[int, int]
    memory_bytes: int


@dataclass(frozen=True)
class Driver:
    """`cuda` is the newest CUDA version that it runs, and `error` the name of its failure to start."""

    cuda: tuple[int, int]
    gpus: tuple[Gpu, ...] = ()
    error: str | None = None


@dataclass(frozen=True)
class Survey:
    """Facts about a machine, with no judgement of them."""

    system: str  # "windows", "darwin", "wsl", "container", or a Linux distribution's ID
    python: str
    has_pip: bool
    packages: Mapping[str, str]
    driver: Driver | None
    has_card: bool  # seen on the PCI bus, which needs no driver
    visible_devices: str | None
    compiler: tuple[int, int] | None
    device_error: str | None


def survey() -> Survey:
    packages = _packages()
    with ThreadPoolExecutor(1) as aside:  # The driver takes as long to start as CuPy does to be imported.
        driver = aside.submit(_driver, any(name.startswith("cupy") for name in packages))
        device_error = _why_no_device()
    return Survey(
        system=_system(),
        python=sys.executable,
        has_pip=importlib.util.find_spec("pip") is not None,
        packages=packages,
        driver=driver.result(),
        has_card=_has_card(),
        visible_devices=os.environ.get("CUDA_VISIBLE_DEVICES"),
        device_error=device_error,
        compiler=_compiler(),
    )


def _system() -> str:
    if platform.system() != "Linux":
        return platform.system().lower()
    if Path("/.dockerenv").exists() or Path("/run/.containerenv").exists():
        return "container"
    if "microsoft" in platform.release().lower():
        return "wsl"
    try:
        return platform.freedesktop_os_release()["ID"]
    except OSError:
        return "linux"


def _packages() -> dict[str, str]:
    """They are picked by their folders' names, since reading every package's metadata is slow."""
    folders = (folder for place in sys.path for folder in Path(place).glob("*.*-info"))
    names = {folder.stem.partition("-")[0].lower().replace("_", "-") for folder in folders}
    reported = sorted(filter(_REPORTED_PACKAGES.fullmatch, names))
    return {name: one.version for name in reported for one in metadata.distributions(name=name) if one.name}


def _driver(will_open_gpu: bool) -> Driver | None:
    # Asked directly, because CuPy may be the part that is missing.
    try:
        library = ctypes.CDLL("nvcuda.dll" if platform.system() == "Windows" else "libcuda.so.1")
    except OSError:
        return None
    version, count = ctypes.c_int(), ctypes.c_int()
    library.cuDriverGetVersion(ctypes.pointer(version))
    cuda = (version.value // 1000, version.value % 1000 // 10)
    status = library.cuInit(0) or library.cuDeviceGetCount(ctypes.pointer(count))
    if status:
        name = ctypes.c_char_p()
        library.cuGetErrorName(status, ctypes.pointer(name))
        return Driver(cuda, error=name.value.decode() if name.value else f"error {status}")
    if will_open_gpu and count.value == 1:  # That is slow too, and CuPy then finds it done.
        library.cuDevicePrimaryCtxRetain(ctypes.pointer(ctypes.c_void_p()), 0)
    return Driver(cuda, tuple(_gpu(library, index) for index in range(count.value)))


def _gpu(library: ctypes.CDLL, index: int) -> Gpu:
    device, memory, name = ctypes.c_int(), ctypes.c_size_t(), ctypes.create_string_buffer(256)
    major, minor = ctypes.c_int(), ctypes.c_int()
    library.cuDeviceGet(ctypes.pointer(device), index)
    library.cuDeviceGetName(name, len(name), device)
    library.cuDeviceTotalMem_v2(ctypes.pointer(memory), device)
    for value, attribute in zip((major, minor), _CAPABILITY_ATTRIBUTES, strict=True):
        library.cuDeviceGetAttribute(ctypes.pointer(value), attribute, device)
    return Gpu(name.value.decode(errors="replace"), (major.value, minor.value), memory.value)


def _has_card() -> bool:
    try:
        return any(
            (device / "vendor").read_text().strip() == _NVIDIA_VENDOR
            and (device / "class").read_text().startswith("0x03")  # a display or 3D controller
            for device in _PCI_DEVICES.iterdir()
        )
    except OSError:
        return False


def _compiler() -> tuple[int, int] | None:
    """NVRTC's version, if it loads along with what links kernels that launch kernels."""
    try:
        from cuda import pathfinder
        from cuda.bindings import nvjitlink

        nvjitlink.version()
        pathfinder.find_static_lib("cudadevrt")
        return nvrtc_version()
    except Exception:  # A missing or broken library raises errors of many types.
        return None
