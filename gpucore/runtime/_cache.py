"""Files of compiled code. Each ends with a checksum, since loading a damaged one could crash the process."""

import hashlib
import os
import uuid
from contextlib import suppress
from pathlib import Path

import platformdirs

_CHECKSUM_BYTES = 32  # of SHA-256


def cache_folder() -> Path:
    return Path(os.environ.get("KERF_CACHE_DIR") or platformdirs.user_cache_dir("kerf", appauthor=False))


def read_cached(path: Path) -> bytes | None:
    """None if the file is missing or damaged."""
    with suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(content := stored[:-_CHECKSUM_BYTES]).digest() == stored[-_CHECKSUM_BYTES:]:
            return content
    return None


def write_cached(path: Path, content: bytes) -> None:
    """If the cache is full or read-only, the code is compiled again at the next start."""
    part = path.with_name(f"{uuid.uuid4().hex}.part")
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            part.write_bytes(content + hashlib.sha256(content).digest())
            part.replace(path)
        finally:
            part.unlink(missing_ok=True)
