"""Chooses how many processes a batch starts on this machine."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import psutil

import gpucore

_MOST_WORKERS_PER_GPU = 16  # More would only wait for it.
_CORES_TO_FEED_A_MODEL = 8  # With fewer, its GPU is idle at times.
_GROUP = 12  # small images that a worker takes at a time. More saves launches, and delays progress.
_CORES_PER_CPU_SERVER = 2  # without a model: its own, and its worker's
_MOST_CPU_SERVERS = 32  # More would outrun the one process that hands out the images.
_LEAST_IMAGES_FOR_CPU_SERVERS = 100  # Fewer are done before such a server has started.
# A small photo costs its server more time in Python than on the GPU, so servers share one.
_MOST_SERVERS_PER_GPU = 3
_SMALL_BYTES = 2**28  # of a worker's memory. Without a model, one server fills a GPU with larger images.
# On the CPU each worker holds PyTorch and the model, so there are few, with several threads each.
_MODEL_BYTES, _CORES_PER_MODEL, _MOST_MODELS = 3 * 2**30, 2, 8
# Guesses at a worker's memory for each byte of a file, since an image's size is known only once it is read.
_GROWTH, _LOSSY_GROWTH = 64, 256
_LOSSY_SUFFIXES = (".jpg", ".jpeg", ".webp", ".avif", ".heic", ".heif")


class _ServerNeeds(NamedTuple):
    """What there must be for each of the servers that share a GPU."""

    workers: int
    images: int  # since it takes seconds to start
    gpu_bytes: int
    host_bytes: int


_PLAIN_SERVER = _ServerNeeds(6, 300, 2**30, 2 * 2**30)
_MODEL_SERVER = _ServerNeeds(2, 100, 7 * 2**30, 6 * 2**30)


class PoolSize(NamedTuple):
    """There is a GPU server for each of `gpus`, where a GPU may recur. Without any, the workers solve."""

    workers: int
    gpus: tuple[str | None, ...] = ()
    cpu_servers: int = 0
    group: int = 1  # the images that a worker takes at a time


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

    def pool_size(self, images: Sequence[Path], asked: int | None, has_model: bool = False) -> PoolSize:
        """By default a worker for each core, as far as the memory and the GPUs can serve them."""
        gpus, cores = len(self.gpus), gpucore.allowed_threads()
        needed = sorted(map(_needed_bytes, images))
        memory, each = psutil.virtual_memory().total, needed[-1]
        usual = min(cores, _MOST_WORKERS_PER_GPU * gpus or cores, memory // each)
        if has_model and not gpus:
            usual = min(cores // _CORES_PER_MODEL, _MOST_MODELS, memory // (each + _MODEL_BYTES))
        # With two a GPU, one reads or writes while the other's image is solved.
        workers = min(asked or max(usual, 2 * gpus, 1), len(images))
        if not gpus:
            return PoolSize(workers)
        needs, busy = _MODEL_SERVER if has_model else _PLAIN_SERVER, min(workers, cores)
        per_gpu = min(
            _MOST_SERVERS_PER_GPU if has_model or each <= _SMALL_BYTES else 1,
            _MOST_SERVERS_PER_GPU if self.gpu_bytes is None else self.gpu_bytes // needs.gpu_bytes,
            busy // (needs.workers * gpus),
            len(images) // (needs.images * gpus),
            memory // (needs.host_bytes * gpus),
        )
        servers = (self.gpus * max(per_gpu, 1))[:workers]
        filling = gpus * (_CORES_TO_FEED_A_MODEL if has_model else _MOST_WORKERS_PER_GPU)
        is_grouped = not has_model and workers > 1 and needed[len(needed) // 2] <= _SMALL_BYTES
        group = _GROUP if is_grouped else 1
        if self.backend != "auto" or len(images) < _LEAST_IMAGES_FOR_CPU_SERVERS or busy < filling:
            return PoolSize(workers, servers, 0, group)
        if has_model:  # That keeps the GPU busy, so all the cuts are better off on the cores.
            return PoolSize(workers, servers, busy)
        cpu_servers = min(((busy if asked else cores) - filling) // _CORES_PER_CPU_SERVER, _MOST_CPU_SERVERS)
        if not asked:  # Their workers mostly wait, so they come on top.
            workers = max(workers, min(workers + cpu_servers, memory // each, len(images)))
        return PoolSize(workers, servers, min(cpu_servers, workers - filling), group)


def _needed_bytes(image: Path) -> int:
    growth = _LOSSY_GROWTH if image.suffix.lower() in _LOSSY_SUFFIXES else _GROWTH
    try:
        return growth * max(image.stat().st_size, 1)
    except (OSError, ValueError):
        return 1
