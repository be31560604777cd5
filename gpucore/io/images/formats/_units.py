"""Units of length."""

from collections.abc import Iterable

METRES = {"Å": 1e-10, "nm": 1e-9, "µm": 1e-6, "mm": 1e-3, "cm": 1e-2, "in": 0.0254, "m": 1.0}

_SPELLINGS = {
    **dict.fromkeys(["um", "\N{GREEK SMALL LETTER MU}m", "micron", "microns", "\\u00B5m"], "µm"),
    **dict.fromkeys(["inch", "inches"], "in"),
    **dict.fromkeys(["", "pixel", "pixels", "px"]),
}


def standard_unit(unit: str | None) -> str | None:
    return _SPELLINGS.get(unit or "", unit)


def tidy(sizes: Iterable[float]) -> tuple[float, ...]:
    """Files hold 0.3 as a fraction or in single precision, and give back 0.30000001."""
    return tuple(float(f"{size:.7g}") for size in sizes)
