"""Says why the GPU cannot be used, and which commands mend that."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from gpucore.runtime._survey import Driver, Gpu, Survey, survey

# The cuda12 and cuda13 extras. They are spelled out because the project is on no package index.
_REQUIREMENTS = {
    major: (
        f"cupy-cuda{major}x>=14,<15",
        bindings,
        "cuda-pathfinder>=1.4.1",
        f"cuda-toolkit[nvrtc,cudart,nvjitlink]=={toolkit}",
    )
    for major, bindings, toolkit in (
        (12, "cuda-bindings>=12.9,<13", "12.9.*"),
        (13, "cuda-bindings>=13.0.3,<14", "13.*"),
    )
}
_OLDEST_CUPY = 14
_OLDEST_CAPABILITY = (7, 5)
_DRIVER_COMMANDS = {
    "ubuntu": "sudo ubuntu-drivers install",
    "linuxmint": "sudo ubuntu-drivers install",
    "debian": "sudo apt install nvidia-driver libcuda1",
    "fedora": "sudo dnf install akmod-nvidia xorg-x11-drv-nvidia-cuda",
    "arch": "sudo pacman -S nvidia-open",
}
_DRIVER_PAGE = "https://www.nvidia.com/drivers"
_NO_DEVICE_ERRORS = (None, "CUDA_ERROR_NO_DEVICE", "CUDA_ERROR_INVALID_DEVICE")


@dataclass(frozen=True)
class Diagnosis:
    """What `diagnose` found.

    Attributes:
        gpus: Each GPU that the driver shows: its `name`, compute `capability` and `memory_bytes`.
        driver: The newest CUDA version that the driver runs, or None without a driver.
        compiler: NVRTC's version, or None if it does not load.
        packages: The version of each installed package that matters here.
        problem: Why the GPU cannot be used, or cannot run everything; None if all is well.
        commands: Shell commands that mend the problem, in order. Empty where none can.
        is_broken: Whether the problem is a fault in the set-up, and not just the lack of a suitable GPU.
    """

    gpus: tuple[Gpu, ...]
    driver: tuple[int, int] | None
    compiler: tuple[int, int] | None
    packages: Mapping[str, str]
    problem: str | None
    commands: tuple[str, ...]
    is_broken: bool


class _Finding(NamedTuple):
    problem: str | None
    commands: tuple[str, ...] = ()
    is_broken: bool = True


def diagnose() -> Diagnosis:
    """Examine the driver, the GPUs and the CUDA packages. It changes nothing, and works without any of them.

    >>> "numpy" in diagnose().packages
    True
    """
    facts = survey()
    driver = facts.driver
    if driver is None:
        finding = _without_driver(facts)
    else:
        finding = _check_driver(facts, driver) or _check_packages(facts, driver) or _Finding(None, (), False)
    gpus, version = (driver.gpus, driver.cuda) if driver else ((), None)
    return Diagnosis(gpus, version, facts.compiler, facts.packages, *finding)


def _without_driver(facts: Survey) -> _Finding:
    if facts.system == "darwin":
        return _Finding("CUDA does not run on macOS.", is_broken=False)
    if facts.system == "container":
        advice = "If its host has an NVIDIA GPU, start it with `docker run --gpus all`."
        return _Finding(f"No NVIDIA driver is visible in this container. {advice}", is_broken=facts.has_card)
    if facts.has_card:
        return _install_driver(facts, "There is an NVIDIA GPU, but no driver for it.")
    advice = f"If this machine has an NVIDIA GPU, get one from {_driver_source(facts)}."
    return _Finding(f"There is no NVIDIA driver. {advice}", is_broken=False)


def _check_driver(facts: Survey, driver: Driver) -> _Finding | None:
    if not driver.gpus and facts.visible_devices is not None and driver.error in _NO_DEVICE_ERRORS:
        unset = "Remove-Item Env:" if facts.system == "windows" else "unset "
        problem = f"CUDA_VISIBLE_DEVICES is {facts.visible_devices!r}, which hides every GPU."
        return _Finding(problem, (f"{unset}CUDA_VISIBLE_DEVICES",))
    if not driver.gpus and driver.error in _NO_DEVICE_ERRORS and not facts.has_card:
        return _Finding("The NVIDIA driver finds no GPU.", is_broken=False)
    if not driver.gpus:
        advice = (
            "That is usual after a driver update: restart the machine. If it lasts, reinstall the driver."
        )
        return _Finding(f"The NVIDIA driver does not start ({driver.error or 'no GPU'}). {advice}")
    if driver.gpus[0].capability < _OLDEST_CAPABILITY:
        return _first_gpu_is_old(facts, driver.gpus)
    if driver.cuda[0] < min(_REQUIREMENTS):
        problem = f"The driver runs CUDA {_dotted(driver.cuda)} at most, and {min(_REQUIREMENTS)} is needed."
        return _install_driver(facts, problem)
    return None


def _first_gpu_is_old(facts: Survey, gpus: tuple[Gpu, ...]) -> _Finding:
    problem = (
        f"The {gpus[0].name} has compute capability {_dotted(gpus[0].capability)}, and "
        f"{_dotted(_OLDEST_CAPABILITY)} (GeForce GTX 16, RTX 20, T4 or newer) is needed."
    )
    newer = [index for index, gpu in enumerate(gpus) if gpu.capability >= _OLDEST_CAPABILITY]
    if not newer:
        return _Finding(problem, is_broken=False)
    chosen = facts.visible_devices.split(",")[newer[0]] if facts.visible_devices else newer[0]
    export = "$env:" if facts.system == "windows" else "export "
    return _Finding(
        f"{problem} Use the {gpus[newer[0]].name}.", (f'{export}CUDA_VISIBLE_DEVICES="{chosen}"',)
    )


def _check_packages(facts: Survey, driver: Driver) -> _Finding | None:
    if any(sign in (facts.device_error or "") for sign in ("out of memory", "busy or unavailable")):
        return _Finding(f"Other programs hold the GPU ({facts.device_error}). List them:", ("nvidia-smi",))
    problem = _package_problem(facts, driver)
    # Another package, such as PyTorch, may need CUDA 12's libraries, and a newer driver runs those too.
    has_12 = any(name.endswith("-cu12") for name in facts.packages) or _cupys(facts) == ["cupy-cuda12x"]
    cuda = 12 if has_12 else min(driver.cuda[0], max(_REQUIREMENTS))
    return _Finding(problem, _reinstall(facts, cuda)) if problem else None


def _package_problem(facts: Survey, driver: Driver) -> str | None:
    cupys = _cupys(facts)
    if not cupys:
        return "CuPy is not installed." if facts.device_error else None
    if len(cupys) > 1:
        return f"{' and '.join(cupys)} are installed over each other."
    (cupy,) = cupys
    built_for = next((major for major in _REQUIREMENTS if cupy == f"cupy-cuda{major}x"), 0)
    needed = max(built_for, facts.compiler[0] if facts.compiler else 0)
    if needed > driver.cuda[0]:
        return f"CUDA {needed} packages are installed, and the driver runs {_dotted(driver.cuda)} at most."
    if int(facts.packages[cupy].partition(".")[0]) < _OLDEST_CUPY:
        return f"CuPy is {facts.packages[cupy]}, and {_OLDEST_CUPY} is needed."
    if facts.compiler is None:
        return "The CUDA compiler (NVRTC, with nvJitLink and the device runtime) is missing or does not load."
    return facts.device_error and f"The GPU cannot be opened: {facts.device_error}."


def _cupys(facts: Survey) -> list[str]:
    return [name for name in facts.packages if name == "cupy" or name.startswith(("cupy-cuda", "cupy-rocm"))]


def _reinstall(facts: Survey, cuda: int) -> tuple[str, ...]:
    """Commands that remove all CUDA packages, since they share folders, and install a matching set."""
    windows = facts.system == "windows"
    python = shlex.quote(facts.python)
    if windows:
        python = f'"{facts.python}"' if " " in facts.python else facts.python
    if facts.has_pip:
        pip = f"{'& ' if windows and ' ' in python else ''}{python} -m pip"
        uninstall, install = f"{pip} uninstall -y", f"{pip} install"
    else:
        uninstall, install = f"uv pip uninstall --python {python}", f"uv pip install --python {python}"
    commands = [" ".join([install, *(f'"{requirement}"' for requirement in _REQUIREMENTS[cuda])])]
    # Without a CuPy, the CUDA libraries belong to something else, such as PyTorch.
    if _cupys(facts):
        stale = [name for name in facts.packages if name.startswith(("cupy", "cuda-", "nvidia-"))]
        commands.insert(0, " ".join([uninstall, *stale]))
    return tuple(commands)


def _install_driver(facts: Survey, problem: str) -> _Finding:
    if facts.system in _DRIVER_COMMANDS:
        return _Finding(f"{problem} Install the newest, then restart.", (_DRIVER_COMMANDS[facts.system],))
    return _Finding(f"{problem} Install the newest from {_driver_source(facts)}, then restart.")


def _driver_source(facts: Survey) -> str:
    where = {"wsl": " (in Windows, not inside WSL)", "container": " (on the container's host)"}
    return _DRIVER_PAGE + where.get(facts.system, "")


def _dotted(version: tuple[int, int]) -> str:
    return f"{version[0]}.{version[1]}"
