"""Puts errors and notes into the user's words."""

from collections.abc import Container

import gpucore

_OWN_FLAGS: dict[tuple[str, object], str] = {
    ("directed", False): "--undirected",
    ("weights", False): "--weights none",
}


def with_flags(message: object, offered: Container[str]) -> str:
    """An error or a note, with flags for its options. Advice on any that is not `offered` is left out."""

    def flag(name: str, value: object) -> str | None:
        usual = f"--{name}".replace("_", "-") + (f" {value}" if isinstance(value, str) else "")
        return _OWN_FLAGS.get((name, value), usual) if name in offered else None

    return gpucore.io.Message.of(message).worded(flag)


def os_error_text(error: OSError) -> str:
    return f"{error.filename}: {error.strerror}." if error.filename else str(error)
