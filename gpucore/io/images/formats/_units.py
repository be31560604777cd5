"""Units of length."""

import re
import unicodedata
from collections.abc import Iterable

METRES = {"Å": 1e-10, "nm": 1e-9, "µm": 1e-6, "mm": 1e-3, "cm": 1e-2, "in": 0.0254, "m": 1.0}

_SPELLINGS = {
    **dict.fromkeys(["um", "\N{GREEK SMALL LETTER MU}m", "micron", "microns", "micrometer"], "µm"),
    **dict.fromkeys(["angstrom", "angstroms", "ångström"], "Å"),
    **dict.fromkeys(["inch", "inches"], "in"),
    **dict.fromkeys(["", "pixel", "pixels", "px"]),
}
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2})")  # ImageJ's kind, and Python's


def standard_unit(unit: str) -> str | None:
    unit = unicodedata.normalize("NFC", _ESCAPE.sub(lambda escape: chr(int(escape[1][1:], 16)), unit))
    return _SPELLINGS.get(unit.lower(), unit)


def tidy(sizes: Iterable[float]) -> tuple[float, ...]:
    """Files hold 0.3 as a fraction or in single precision, and give back 0.30000001."""
    return tuple(float(f"{size:.7g}") for size in sizes)
