"""Opens input files: the one place that deals with pipes, gzip, byte order marks and line ends."""

import codecs
import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TextIO, TypeAlias

from gpucore.io.images._limits import check_text_size, check_unpacked
from gpucore.runtime import InputError

FilePath: TypeAlias = str | os.PathLike[str]

GZIP_SIGNATURE = b"\x1f\x8b"
BEST_GZIP_RATIO = 1032  # No deflate stream unpacks to more than this many times its size.

_BUFFER_BYTES = 2**18
_AS_WINDOWS_1252 = "gpucore.windows-1252"


def _decode_as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """The five bytes that the code page leaves out keep their numbers, so that no two read alike."""
    if not isinstance(error, UnicodeDecodeError):
        raise error
    byte = error.object[error.start]
    return bytes([byte]).decode("cp1252", "ignore") or chr(byte), error.start + 1


codecs.register_error(_AS_WINDOWS_1252, _decode_as_windows_1252)


class _Unpacker(io.RawIOBase):
    """Unpacks gzip, and stops before a small file can fill the memory."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._name = name
        self._packed_bytes = file.seek(0, io.SEEK_END)
        file.seek(0)
        self._content = gzip.GzipFile(fileobj=file, mode="rb")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._content.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        count = self._content.readinto(buffer)
        check_unpacked(self._name, self._packed_bytes, self._content.tell())
        return count


@contextmanager
def open_input(path: FilePath) -> Iterator[IO[bytes]]:
    """The file as it is stored, able to seek even if it is a pipe."""
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    try:
        file = Path(path).open("rb")  # noqa: SIM115 (errors in the caller's block are not ours to explain)
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file.") from None
    except OSError as error:
        raise InputError(f"{path}: it cannot be opened ({error.strerror}).") from None
    with file:
        yield file if file.seekable() else io.BytesIO(file.read())


@contextmanager
def open_bytes(path: FilePath) -> Iterator[IO[bytes]]:
    """The file's content, unpacked if it is gzipped. Damage that the block runs into is an `InputError`."""
    with open_input(path) as file:
        if _peek(file) != GZIP_SIGNATURE:
            yield file
            return
        try:
            with io.BufferedReader(_Unpacker(file, str(path)), _BUFFER_BYTES) as unpacked:
                yield unpacked
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{path}: the gzip file is damaged or cut short ({error}).") from error


@contextmanager
def open_text(path: FilePath) -> Iterator[TextIO]:
    r"""Open a text file that may be gzipped, in UTF-8 or marked UTF-16, with any line ends.

    Lines end in "\n". A byte that is not UTF-8 is read as Windows-1252, in which Excel saves a plain
    "CSV" in Western Europe and the Americas. In other old encodings, names look wrong but stay different.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "list.gz").write_bytes(gzip.compress("a\r\nb".encode("utf-16")))
    ...     with open_text(f"{folder}/list.gz") as file:
    ...         file.read()
    'a\nb'
    """
    with open_bytes(path) as file:
        is_wide = _peek(file) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        encoding, errors = ("utf-16", "backslashreplace") if is_wide else ("utf-8-sig", _AS_WINDOWS_1252)
        with io.TextIOWrapper(file, encoding, errors) as text:
            yield text


def read_text(path: FilePath) -> str:
    """All that `open_text` gives."""
    with open_text(path) as file:
        check_text_size(str(path), Path(path).stat().st_size)
        return file.read()


def content_suffix(path: FilePath) -> str:
    """In lower case, and before any ".gz"."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def _peek(file: IO[bytes]) -> bytes:
    start = file.read(2)
    file.seek(0)
    return start
