"""Compiles Numba functions, and keeps them on disk."""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import serialize
from numba.core.caching import FunctionCache
from numba.extending import is_jitted

from gpucore.runtime._cache import read_cached, write_cached


def jit(signature: str | None = None, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit`, without the interpreter's lock and with a disk cache that survives damage."""

    def decorate(function: Callable[..., Any]) -> Any:
        compiled: Any = numba.njit(nogil=True, **options)(function)
        if is_jitted(compiled):  # NUMBA_DISABLE_JIT leaves it as it is.
            with suppress(RuntimeError):  # If no folder can be written, each process compiles for itself.
                compiled._cache = _Cache(function)
            if signature:
                compiled.compile(signature)
                compiled.disable_compile()
        return compiled

    return decorate


class _Cache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _Files(Path(self.cache_path), self._impl.filename_base, stamp)


class _Files:
    """A checked file for each signature of a function, named after the signature.

    Numba's own files are unchecked, and numbered through an index without a lock. Two processes that compile
    a function for different types could each load the other's code.
    """

    def __init__(self, folder: Path, function: str, source_stamp: object) -> None:
        self._folder, self._function = folder, function
        self._version = repr((numba.__version__, source_stamp)).encode() + b"\n"

    def load(self, key: tuple[Any, ...]) -> Any:
        stored = read_cached(self._path(key))
        if stored is None or not stored.startswith(self._version):
            return None
        stored_key, code = pickle.loads(stored.removeprefix(self._version))
        return code if stored_key == key else None

    def save(self, key: tuple[Any, ...], code: object) -> None:
        write_cached(self._path(key), self._version + serialize.dumps((key, code)))

    def flush(self) -> None:
        for path in self._folder.glob(f"{self._function}.*.nbc"):
            path.unlink(missing_ok=True)

    def _path(self, key: tuple[Any, ...]) -> Path:
        signature, processor, *_ = key
        digest = hashlib.sha256(repr((signature, processor)).encode()).hexdigest()
        return self._folder / f"{self._function}.{digest[:12]}.nbc"
