"""Workers on other machines."""

from __future__ import annotations

import importlib
import logging
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

import gpucore
from kerf.batch.execution._pool import QUEUED_PER_WORKER, Workers

_QUEUED_ON_A_CLUSTER = 256  # at least, since workers may join later
_CONNECT_SECONDS = 15


@contextmanager
def cluster(address: str) -> Iterator[Workers]:
    """The workers of a dask.distributed scheduler, which gives a dead worker's jobs to the others."""
    try:
        distributed = importlib.import_module("distributed")
    except ImportError:
        raise gpucore.InputError(
            "A scheduler needs dask.distributed. Install it: pip install distributed"
        ) from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise gpucore.InputError(f"No scheduler answers at {address} ({error}).") from None
    with client:
        threads = sum(client.nthreads().values())
        if not threads:
            logging.getLogger("kerf").warning(f"The scheduler at {address} has no workers yet. Waiting.")
        executor: Executor = client.get_executor(pure=False)
        try:
            capacity = max(QUEUED_PER_WORKER * threads, _QUEUED_ON_A_CLUSTER)
            yield Workers(executor.submit, capacity, distributed.KilledWorker)
        finally:
            executor.shutdown(wait=False)
