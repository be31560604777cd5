"""Makes the replacement of several files one step: if it is cut off, whoever comes next finishes it."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

import gpucore
from kerf.pipeline import relative_path

_NAME = ".kerf-unfinished.json"


class _Entry(msgspec.Struct):
    """`path` is from the data set's folder. `earlier` is the digest of what it held."""

    path: str
    earlier: str | None
    content: bytes


@contextmanager
def journal(root: Path, files: Mapping[Path, bytes]) -> Iterator[None]:
    """Round the block that writes `files`, which lie in the folder `root`."""
    entries = [_Entry(relative_path(root, path), _digest(path), content) for path, content in files.items()]
    with gpucore.io.atomic_write(root / _NAME) as file:
        file.write(msgspec.json.encode(entries))
    try:
        yield
    except Exception:
        finish_save(root)
        raise
    (root / _NAME).unlink(missing_ok=True)


def finish_save(root: Path) -> None:
    """Only if some file was replaced already. One that another program has changed since is left."""
    with suppress(OSError, msgspec.DecodeError):
        entries = msgspec.json.decode((root / _NAME).read_bytes(), type=list[_Entry])
        inside = [one for one in entries if (root / one.path).resolve().is_relative_to(root.resolve())]
        if any(_digest(root / one.path) == hashlib.sha256(one.content).hexdigest() for one in inside):
            for one in inside:
                if one.path.lower().endswith((".xml", ".png")) and _digest(root / one.path) == one.earlier:
                    with gpucore.io.atomic_write(root / one.path) as file:
                        file.write(one.content)
        (root / _NAME).unlink()


def _digest(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None
