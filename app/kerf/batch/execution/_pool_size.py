"""Chooses how many processes a batch starts on this machine."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import gpucore

_MOST_WORKERS_PER_GPU = 16  # More would only wait for it.
_WORKERS_TO_FEED = 8  # for each GPU; with fewer its GPU server runs dry
_CORES_PER_HELPER = 2  # its own, and its worker's
_LEAST_IMAGES_FOR_HELPERS = 100  # Fewer are done before a helper has started.
# Guesses at a worker's needs for each byte of a file, since an image's size is known only once it is read.
_GROWTH, _LOSSY_GROWTH = 64, 256
_LOSSY_SUFFIXES = (".jpg", ".jpeg", ".webp", ".avif")
_ASSUMED_MEMORY_BYTES = 2**34


@dataclass(frozen=True)
class PoolSize:
    """`gpus` has the GPU of each process that solves. Without any, the workers solve.

    `helpers` counts the processes that solve small images on the CPU, each for one worker.
    """

    workers: int
    gpus: tuple[str | None, ...] = ()
    helpers: int = 0


@dataclass(frozen=True)
class Machine:
    """`gpus` are values for CUDA_VISIBLE_DEVICES. None leaves that as it is, which suits a lone GPU."""

    backend: gpucore.BackendName
    gpus: tuple[str | None, ...] = ()

    @classmethod
    def guess(cls, backend: gpucore.BackendName) -> Machine:
        """One GPU, if there may be any. Finding out takes as long as starting a GPU server, which does it."""
        if backend == "cpu":
            return cls("cpu")
        return cls(backend, (None,)) if find_spec("cupy") else cls.found(backend, gpucore.diagnose())

    @classmethod
    def found(cls, backend: gpucore.BackendName, diagnosis: gpucore.Diagnosis) -> Machine:
        count = len(diagnosis.gpus)
        if not count or diagnosis.is_broken:
            if backend == "auto":
                logging.getLogger("kerf").warning("No usable GPU (`kerf doctor` says why). Using the CPU.")
                return cls("cpu")
            raise gpucore.DeviceError(f"No usable GPU. {diagnosis.problem} `kerf doctor` says more.")
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        names = visible.split(",") if visible else [str(index) for index in range(count)]
        return cls(backend, tuple(names[:count]) if count > 1 else (None,))

    def pool_size(self, images: Sequence[Path], workers: int | None) -> PoolSize:
        """By default a worker for each core, as far as the memory and the GPUs can serve them."""
        gpus, cores = len(self.gpus), gpucore.allowed_threads()
        fitting = _memory_bytes() // max(map(_needed_bytes, images))
        usual = min(cores, _MOST_WORKERS_PER_GPU * gpus or cores, fitting)
        # With two a GPU, one reads or writes while the other's image is solved.
        workers = min(workers or max(usual, 2 * gpus, 1), len(images))
        spare = min(workers, cores) - _WORKERS_TO_FEED * gpus
        is_helped = self.backend == "auto" and gpus and len(images) >= _LEAST_IMAGES_FOR_HELPERS
        return PoolSize(workers, self.gpus[:workers], max(spare // _CORES_PER_HELPER, 0) if is_helped else 0)


def _needed_bytes(image: Path) -> int:
    growth = _LOSSY_GROWTH if image.suffix.lower() in _LOSSY_SUFFIXES else _GROWTH
    try:
        return growth * max(image.stat().st_size, 1)
    except (OSError, ValueError):
        return 1


def _memory_bytes() -> int:
    if not hasattr(os, "sysconf"):
        return _ASSUMED_MEMORY_BYTES
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
