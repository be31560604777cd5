"""Check the set-up, and say how to mend it.

Reports the GPU, the driver, the versions and the model, and solves a small cut whose answer is known. It
downloads nothing. The exit status is 1 if something is broken. Having no GPU or no model is not a fault,
unless --backend cuda or --model NAME asks for one.
"""

from __future__ import annotations

import platform
import re
from dataclasses import asdict
from importlib import metadata
from typing import Any

import gpucore
from kerf import DISTRIBUTION
from kerf.cli._command import command
from kerf.cli._model_check import ModelCheck, check_model
from kerf.cli._options import MODEL
from kerf.cli._progress import progress_display
from kerf.cli._report import DONE, FAILED, Report

_SIDE, _SEAM = 40, 25  # wider than a tile of the GPU solver, so that flow crosses between tiles
_CORRECT = "correct"


@command(MODEL)
def doctor(model: str | None, backend: gpucore.BackendName) -> Report:
    with progress_display("checking"):
        found = gpucore.diagnose()
        usable: list[gpucore.BackendName] = ["cpu"] if found.problem else ["cuda", "cpu"]
        solves = {name: _try_solve(name) for name in (usable if backend == "auto" else [backend])}
        cuts_on_gpu = solves.get("cuda") == _CORRECT
        check = check_model(model, "cuda" if cuts_on_gpu else "cpu")
    packages = dict(sorted({**_dependencies(), **found.packages}.items()))
    is_broken = (found.is_broken and backend != "cpu") or None in packages.values()
    healthy = not (is_broken or check.problem) and all(outcome == _CORRECT for outcome in solves.values())
    system = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    verdict = {"healthy": healthy, "version": gpucore.__version__, "system": system}
    fields: dict[str, Any] = {**verdict, **asdict(found), "packages": packages, "solves": solves}
    del fields["is_broken"]  # `healthy` is the one verdict: it also knows the backend and the test cuts.
    fields["model"] = asdict(check)
    lines = _table(fields, check) + check.advice(cuts_on_gpu, found.driver) + _advice(fields)
    return Report(fields, "\n".join(lines).rstrip(), DONE if healthy else FAILED)


def _dependencies() -> dict[str, str | None]:
    """The version of each package that every installation of Kerf requires, or None for a missing one."""
    installed = {re.sub("[_.]", "-", (one.name or "").lower()): one for one in metadata.distributions()}
    required = installed[DISTRIBUTION].requires if DISTRIBUTION in installed else None
    names = (re.split(r"[^\w-]", line.lower())[0] for line in required or () if ";" not in line)
    return {name: installed[name].version if name in installed else None for name in names}


def _try_solve(backend: gpucore.BackendName) -> str:
    """Cut a grid that is fed on the left, drained on the right, and has one seam of weak edges."""
    import numpy as np

    source, sink = np.zeros((2, _SIDE, _SIDE), np.int32)
    source[:, 0] = sink[:, -1] = 100
    capacities = np.full((4, _SIDE, _SIDE), 9, np.int32)
    capacities[0, :, _SEAM - 1] = 2
    offsets = [(0, 1), (0, -1), (1, 0), (-1, 0)]
    try:
        cut = gpucore.grid_min_cut(source, sink, capacities, offsets, backend=backend)
    except Exception as error:  # Whatever it is, it belongs in the report.
        return f"failed: {' '.join(str(error).split()) or type(error).__name__}"
    if cut.value != 2 * _SIDE or (cut.source_side != (np.arange(_SIDE) < _SEAM)).any():
        return f"wrong: its cut, of value {cut.value}, is not the seam, of value {2 * _SIDE}"
    return _CORRECT


def _table(found: dict[str, Any], model: ModelCheck) -> list[str]:
    gpus = [
        f"{gpu['name']}, compute capability {_dotted(gpu['capability'])}, "
        f"{gpu['memory_bytes'] / 2**30:.0f} GiB"
        for gpu in found["gpus"]
    ]
    rows = [
        *(("GPU", gpu) for gpu in gpus or ["none"]),
        ("Driver", f"runs CUDA up to {_dotted(found['driver'])}" if found["driver"] else "none"),
        ("Compiler", f"NVRTC {_dotted(found['compiler'])}" if found["compiler"] else "none"),
        ("System", found["system"]),
        ("Kerf", found["version"]),
        *((name, version or "missing") for name, version in found["packages"].items()),
        *model.rows(),
        *((f"Test cut, {backend}", outcome) for backend, outcome in found["solves"].items()),
    ]
    width = max(len(name) for name, _ in rows)
    return [*(f"{name:<{width}}  {value}" for name, value in rows), ""]


def _advice(found: dict[str, Any]) -> list[str]:
    lines = [found["problem"]] if found["problem"] else []
    if found["commands"]:
        lines += ["Run this, then `kerf doctor` again:", "", *(f"  {line}" for line in found["commands"]), ""]
    if missing := [name for name, version in found["packages"].items() if version is None]:
        lines.append(f"Kerf lacks {', '.join(missing)}. Install Kerf again, which brings what it needs.")
    elif found["healthy"]:
        lines.append("Kerf works, on the GPU." if "cuda" in found["solves"] else "Kerf works on the CPU.")
    elif found["solves"].get("cpu") == _CORRECT:
        flags = " --backend cpu" * bool(found["problem"] or not found["model"]["problem"])
        lines.append(f"Meanwhile Kerf works with{flags}{' --model none' * bool(found['model']['problem'])}.")
    return lines


def _dotted(version: tuple[int, int]) -> str:
    return f"{version[0]}.{version[1]}"
