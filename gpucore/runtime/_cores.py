"""How many of the CPU's cores this process may use."""

import functools
import math
import os
from contextlib import suppress
from pathlib import Path

from gpucore.runtime._errors import InputError

_MEMBERSHIP, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def allowed_threads() -> int:
    """The cores that this process may use, or KERF_THREADS if that is less."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cap = os.environ.get("KERF_THREADS", "").strip()
    if cap and not (cap.isdecimal() and int(cap) > 0):
        raise InputError(f"KERF_THREADS is {cap!r}. Set it to a whole number from 1 up, or unset it.")
    return int(min(cores, _quota(), int(cap or cores)))


@functools.cache
def _quota() -> float:
    """The fewest cores that any control group around this process grants, as in a container."""
    # loky.cpu_count reads only the root group, and so misses a systemd unit's quota. psutil reads none.
    least = math.inf
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                group = Path(name.lstrip("/"))
                for folder in (group, *group.parents):
                    least = min(least, _group_quota(_GROUPS / controllers / folder))
    return least


def _group_quota(folder: Path) -> float:
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # Only one cgroup version's files exist; "max" is no quota.
            quota, period = (int(word) for name in names for word in (folder / name).read_text().split())
            if quota > 0:
                return math.ceil(quota / period)
    return math.inf
