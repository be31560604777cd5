"""Compiles Numba functions into the disk cache, for `_precompile`."""

import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock
from numba import types
from numba.core.caching import Cache

_POLL_SECONDS = 0.002  # The lock is held for a few of these.


def lock_cache(lock: Path) -> None:
    def locked(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: object) -> Any:
            with FileLock(lock).acquire(poll_interval=_POLL_SECONDS):
                return method(*arguments)

        return call

    # Numba numbers a function's files without a lock. Two processes that save a function which both call,
    # for different types, could each take the other's code.
    Cache.load_overload, Cache.save_overload = locked(Cache.load_overload), locked(Cache.save_overload)


def compile_function(name: str, signatures: list[Any]) -> None:
    function = pkgutil.resolve_name(name)
    for signature in signatures:
        function.compile(tuple(map(numba_type, signature)))


def numba_type(written: Any) -> Any:
    """From JSON: "int64", "uint8 2 C" or "uint8 2 C readonly" for an array, a list for a tuple, and
    {"module:Class": fields} for a named tuple."""
    if isinstance(written, list):
        return types.BaseTuple.from_types([*map(numba_type, written)])
    if isinstance(written, dict):
        ((name, fields),) = written.items()
        return types.BaseTuple.from_types([*map(numba_type, fields)], pkgutil.resolve_name(name))
    scalar, *array = written.split()
    item = types.boolean if scalar == "bool" else getattr(types, scalar)
    return types.Array(item, int(array[0]), array[1], readonly="readonly" in array) if array else item
