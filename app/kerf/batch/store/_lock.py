"""Keeps a second batch out of an output folder. The system frees a lock when its process ends in any way."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import gpucore
from kerf.pipeline import STATE_FOLDER

LOCK_FOLDER = f"{STATE_FOLDER}/locks"


@contextmanager
def locked(output: Path, batch: str, shard: str) -> Iterator[None]:
    """Runs may share `output` only if they have the same `batch`, and differ in `shard`.

    Each run holds a lock file of its own. It looks at the others' while it holds the gate, so two runs that
    start together cannot miss each other.
    """
    from filelock import FileLock, Timeout  # It is slow to import, and workers do not need it.

    folder = output / LOCK_FOLDER
    folder.mkdir(parents=True, exist_ok=True)
    gate, own = FileLock(folder / "gate"), folder / f"{batch}{shard}.lock"
    with gate:
        for other in folder.glob("*.lock"):
            try:
                with FileLock(other, blocking=False):
                    pass
                other.unlink(missing_ok=True)  # A killed run has left it.
            except Timeout:
                if other == own or not other.name.startswith(batch):
                    raise gpucore.InputError(
                        f"Another batch is writing to {output}. Wait until it ends, or choose another "
                        "folder. Only different shards of one batch can run together."
                    ) from None
        lock = FileLock(own)
        lock.acquire()
    try:
        yield
    finally:
        with gate:
            lock.release()
            own.unlink(missing_ok=True)
