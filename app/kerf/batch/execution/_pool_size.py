"""Chooses how many processes a batch starts on this machine."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import psutil

import gpucore

_MOST_WORKERS_ON_WINDOWS = 60  # It waits on 63 handles at most, and a pool has three of its own.
_MOST_WORKERS_PER_GPU = 16  # More would only wait for it.
_WORKERS_TO_FILL_A_GPU = 8  # With fewer, its server is idle at times.
_CORES_PER_CPU_SERVER = 2  # its own, and its worker's
_LEAST_IMAGES_FOR_CPU_SERVERS = 100  # Fewer are done before such a server has started.
# With a model, a photo's objects cost its server more time in Python than on the GPU, so servers share one.
_MOST_SERVERS_PER_GPU = 3
_WORKERS_PER_SERVER = 2  # at least
_IMAGES_PER_SERVER = 100  # at least: each takes seconds to start
_SERVER_GPU_BYTES, _SERVER_BYTES = 7 * 2**30, 6 * 2**30  # twice a guess at its needs, which leaves room
# On the CPU each worker holds PyTorch and the model, so there are few, with several threads each.
_MODEL_BYTES, _CORES_PER_MODEL, _MOST_MODELS = 3 * 2**30, 2, 8
# Guesses at a worker's memory for each byte of a file, since an image's size is known only once it is read.
_GROWTH, _LOSSY_GROWTH = 64, 256
_LOSSY_SUFFIXES = (".jpg", ".jpeg", ".webp", ".avif", ".heic", ".heif")


class PoolSize(NamedTuple):
    """There is a GPU server for each of `gpus`, where a GPU may recur. Without any, the workers solve."""

    workers: int
    gpus: tuple[str | None, ...] = ()
    cpu_servers: int = 0


@dataclass(frozen=True)
class Machine:
    """`gpus` are values for CUDA_VISIBLE_DEVICES. None leaves that as it is, which suits a lone GPU."""

    backend: gpucore.BackendName
    gpus: tuple[str | None, ...] = ()
    gpu_bytes: int | None = None  # of the smallest, once that is known

    @classmethod
    def guess(cls, backend: gpucore.BackendName) -> Machine:
        """Assumes one GPU if CuPy is installed. Counting them is slow, so the GPU server does it."""
        if backend == "cpu":
            return cls("cpu")
        return cls(backend, (None,)) if find_spec("cupy") else cls.found(backend, gpucore.diagnose())

    @classmethod
    def found(cls, backend: gpucore.BackendName, diagnosis: gpucore.Diagnosis) -> Machine:
        """The machine as `diagnosis` describes it."""
        count = len(diagnosis.gpus)
        if not count or diagnosis.is_broken:
            if backend == "auto":
                logging.getLogger("kerf").warning("No usable GPU (`kerf doctor` says why). Using the CPU.")
                return cls("cpu")
            raise gpucore.DeviceError(f"No usable GPU. {diagnosis.problem} `kerf doctor` says more.")
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        names = visible.split(",") if visible else [str(index) for index in range(count)]
        least = min(gpu.memory_bytes for gpu in diagnosis.gpus)
        return cls(backend, tuple(names[:count]) if count > 1 else (None,), least)

    def pool_size(self, images: Sequence[Path], workers: int | None, has_model: bool = False) -> PoolSize:
        """By default a worker for each core, as far as the memory and the GPUs can serve them."""
        gpus, cores = len(self.gpus), gpucore.allowed_threads()
        memory, each = psutil.virtual_memory().total, max(map(_needed_bytes, images))
        usual = min(cores, _MOST_WORKERS_PER_GPU * gpus or cores, memory // each)
        if has_model and not gpus:
            usual = min(cores // _CORES_PER_MODEL, _MOST_MODELS, memory // (each + _MODEL_BYTES))
        # With two a GPU, one reads or writes while the other's image is solved.
        workers = min(workers or max(usual, 2 * gpus, 1), len(images))
        if sys.platform == "win32":
            workers = min(workers, _MOST_WORKERS_ON_WINDOWS)
        if has_model and gpus:  # No CPU servers: a model's masks differ a little between devices.
            per_gpu = min(
                _MOST_SERVERS_PER_GPU if self.gpu_bytes is None else self.gpu_bytes // _SERVER_GPU_BYTES,
                _MOST_SERVERS_PER_GPU,
                min(workers, cores) // (_WORKERS_PER_SERVER * gpus),
                len(images) // (_IMAGES_PER_SERVER * gpus),
                memory // (_SERVER_BYTES * gpus),
            )
            return PoolSize(workers, (self.gpus * max(per_gpu, 1))[:workers])
        cpu_servers = max(min(workers, cores) - _WORKERS_TO_FILL_A_GPU * gpus, 0) // _CORES_PER_CPU_SERVER
        is_worth_it = self.backend == "auto" and gpus and len(images) >= _LEAST_IMAGES_FOR_CPU_SERVERS
        return PoolSize(workers, self.gpus[:workers], cpu_servers if is_worth_it else 0)


def _needed_bytes(image: Path) -> int:
    growth = _LOSSY_GROWTH if image.suffix.lower() in _LOSSY_SUFFIXES else _GROWTH
    try:
        return growth * max(image.stat().st_size, 1)
    except (OSError, ValueError):
        return 1
