"""Writes a file whole or not at all."""

import contextlib
import errno
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

_IN_USE = (5, 32)  # Windows' errors for a target, and for a source, that is open
_PATIENCE_SECONDS, _RETRY_SECONDS = 2.0, 0.02


@contextlib.contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Give a binary file that takes the place of `path` only if the block ends without an error.

    Missing folders are made, a symbolic link is followed, and a file that is replaced keeps its permissions.

    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with atomic_write(f"{folder}/note.txt") as file:
    ...         _ = file.write("café".encode())
    ...     os.listdir(folder)
    ['note.txt']
    """
    path = Path(path)
    is_device_or_pipe = path.exists() and not path.is_file()
    try:
        with _buffered(path) if is_device_or_pipe else _replacing(path.resolve()) as file:
            yield file
    except OSError as error:
        # Name the file that was asked for, not the temporary one.
        if error.errno and (error.filename is None or str(error.filename).endswith(".partial")):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


def replace_file(source: str | os.PathLike[str], target: str | os.PathLike[str]) -> None:
    """Rename a file or folder, as `os.replace` does.

    Windows refuses while either is open, even to be read. Virus scanners and other readers soon let go, so
    it is tried for two seconds.
    """
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            Path(source).replace(target)
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE or Path(target).is_dir():
                raise
            if time.monotonic() > deadline:
                cause = "It is open in another program, or you may not change it"
                raise PermissionError(errno.EACCES, cause, os.fspath(target)) from error
            time.sleep(_RETRY_SECONDS)


@contextlib.contextmanager
def _replacing(target: Path) -> Iterator[IO[bytes]]:
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "The file is read-only", str(target))
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        with temporary.open("x+b") as file:
            with contextlib.suppress(OSError):
                shutil.copymode(target, temporary)
            yield file
        # Opened anew, because the block may have closed it, as a text wrapper does.
        with temporary.open("ab") as written:
            os.fsync(written.fileno())
        replace_file(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


@contextlib.contextmanager
def _buffered(target: Path) -> Iterator[IO[bytes]]:
    """Encoders seek, which a pipe cannot."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "output")
        with copy.open("x+b") as file:
            yield file
        target.write_bytes(copy.read_bytes())
