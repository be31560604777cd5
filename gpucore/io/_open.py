"""Opens input files: the one place that deals with pipes, gzip, encodings and line ends."""

import codecs
import gzip
import io
import os
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain, pairwise
from pathlib import Path
from typing import IO, TypeAlias

import webencodings

from gpucore.io._limits import check_text_size, check_unpacked
from gpucore.io._message import Message
from gpucore.runtime import InputError

FilePath: TypeAlias = str | os.PathLike[str]

GZIP_SIGNATURE = b"\x1f\x8b"
BEST_GZIP_RATIO = 1032  # No deflate stream unpacks to more than this many times its size.
# Large enough to hide the cost of a call, small enough to read line by line when something in it is odd.
CHUNK_BYTES = 2**19


class EncodingError(InputError):
    """The file at `path` is not text in the encoding that was given, or in UTF-8 if none was."""

    path: Path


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


def read_chunks(path: FilePath) -> Generator[bytes, None, None]:
    """The file's content, unpacked if it is gzipped.

    Close it if reading may fail: the error would keep the file open, and Windows could then not replace it.
    """
    with open_input(path) as file:
        is_packed, stored_bytes = file.read(2) == GZIP_SIGNATURE, file.seek(0, io.SEEK_END)
        file.seek(0)
        content = gzip.GzipFile(fileobj=file, mode="rb") if is_packed else file
        try:
            while chunk := content.read(CHUNK_BYTES):
                check_unpacked(str(path), stored_bytes, content.tell())
                yield chunk
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{path}: the gzip file is damaged or cut short ({error}).") from error


def decode(chunks: Iterable[bytes], path: FilePath, encoding: str | None = None) -> Iterator[str]:
    r"""Bytes as text: a byte order mark decides, else `encoding`, else UTF-8. Every line end becomes "\n".

    Nothing is detected, because a short file is valid in many code pages, with other letters in each.

    >>> "".join(decode([b"\xcc\xee\xf1\xea\xe2\xe0\r\n"], "cities.csv", "cp1251"))
    'Москва\n'
    """
    decoder = webencodings.IncrementalDecoder(_find_encoding(encoding or "utf-8"), "strict")
    lines = io.IncrementalNewlineDecoder(decoder, translate=True)
    line = 1
    for previous, chunk in pairwise(chain([b""], chunks, [b""])):
        try:
            text = lines.decode(chunk, final=not chunk)
        except UnicodeError as error:
            before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            held_back = b"\r" if previous.endswith(b"\r") else b""  # in case a line feed follows
            line += len((held_back + before.replace(b"\0", b"") + b".").splitlines()) - 1
            raise _not_text(path, line, f"this is not {decoder.encoding.name.upper()} text.") from None
        if "\0" in text:
            line += text.count("\n", 0, text.index("\0"))
            raise _not_text(path, line, "this is binary data, or UTF-16 without a byte order mark.")
        line += text.count("\n")
        # Files that were joined have a byte order mark each, and DOS ended a file with Ctrl-Z.
        yield text.replace("\ufeff", "").removesuffix("\x1a")


def read_text(path: FilePath, encoding: str | None = None) -> str:
    """A whole text file, which may be gzipped, as `decode` gives it."""
    check_text_size(str(path), Path(path).stat().st_size if Path(path).is_file() else 0)
    with closing(read_chunks(path)) as chunks:
        return "".join(decode(chunks, path, encoding))


def _find_encoding(name: str) -> webencodings.Encoding:
    """By the web's label, which stands for what Windows writes (shift_jis is cp932), or by Python's name."""
    web = webencodings.lookup(name)
    # The web reads "ascii" as Windows-1252, and a few rare encodings not at all.
    if web is not None and web.name != "replacement" and "ascii" not in name.lower():
        return web
    try:
        "".encode(name)  # Unlike `codecs.lookup`, this refuses codecs that are not for text.
    except (LookupError, ValueError):
        advice = "Give one such as cp1252, cp1251, gbk, shift_jis or mac_roman ({})."
        raise InputError(Message(f"There is no encoding called {name!r}.", advice, encoding=...)) from None
    return webencodings.Encoding(name, codecs.lookup(name))


def _not_text(path: FilePath, line: int, problem: str) -> EncodingError:
    advice = "Save it as UTF-8, or name its encoding ({}): Excel's plain CSV is cp1252 in Western languages."
    error = EncodingError(Message(f"{path}, line {line}: {problem}", advice, encoding=...))
    error.path = Path(path)
    return error


def content_suffix(path: FilePath) -> str:
    """In lower case, and before any ".gz"."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix
