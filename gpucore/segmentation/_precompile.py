"""Compiles what a first segmentation needs, all at once."""

import json
from pathlib import Path

from gpucore.runtime import BackendName, KernelSource, choose_backend
from gpucore.runtime._precompile import precompile_functions, precompile_kernels

# What a photograph with a box and strokes uses. `python -m tests.segmentation.test_precompile` writes it.
FIRST_USE = Path(__file__).with_name("first_use.json")


def precompile(*, backend: BackendName = "auto") -> None:
    """Compile the code that most segmentations need, on several cores, into the disk caches.

    Call it before the first `segment` after installing, which otherwise compiles on one core. Later calls
    return at once. For the CPU it starts a few Python processes.
    """
    listed, device = json.loads(FIRST_USE.read_text("utf-8")), choose_backend(backend).device
    if device is None:
        precompile_functions(listed["functions"])
    else:
        precompile_kernels(device, [KernelSource.at(path, **defines) for path, defines in listed["kernels"]])
