"""TSPLIB 95 files of type TSP and ATSP, with the distance rules of Reinelt's specification."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.io.tours._cities import Cities, check_count, straight_distances
from gpucore.runtime import InputError

Floats = NDArray[np.float64]

_KEYWORD = re.compile(r"\s*([A-Za-z][A-Za-z_]+)\s*:?\s*(.*?)\s*")
_SECTION = re.compile(
    r"^\s*(NODE_COORD|EDGE_WEIGHT)_SECTION\b|^\s*DIMENSION\s*:", re.MULTILINE | re.IGNORECASE
)
_HARMLESS_SECTIONS = {"NODE_COORD_SECTION", "EDGE_WEIGHT_SECTION", "DISPLAY_DATA_SECTION"}
# By columns, one triangle is listed in the order of the other by rows.
_TRIANGLES: dict[str, tuple[Callable[..., Any], int]] = {
    "UPPER_ROW": (np.triu_indices, 1),
    "LOWER_COL": (np.triu_indices, 1),
    "UPPER_DIAG_ROW": (np.triu_indices, 0),
    "LOWER_DIAG_COL": (np.triu_indices, 0),
    "LOWER_ROW": (np.tril_indices, -1),
    "UPPER_COL": (np.tril_indices, -1),
    "LOWER_DIAG_ROW": (np.tril_indices, 0),
    "UPPER_DIAG_COL": (np.tril_indices, 0),
}
_METRICS = {"EUC": "euclidean", "MAN": "cityblock", "MAX": "chebyshev"}
_COORDINATE_RULES = [f"{rule}_{axes}D" for rule in _METRICS for axes in (2, 3)] + ["CEIL_2D", "ATT", "GEO"]
_PI, _EARTH_RADIUS = 3.141592, 6378.388  # as specified: published optima depend on them


def is_tsplib(text: str) -> bool:
    return _SECTION.search(text) is not None


def read_tsplib(text: str, name: str) -> Cities:
    settings, sections = _split(text, name)
    kind = (settings.get("TYPE") or "TSP").split()[0]
    if kind not in ("TSP", "ATSP"):
        raise InputError(f"{name} has TYPE {kind}. Only TSP and ATSP files can be solved.")
    if unknown := sections.keys() - _HARMLESS_SECTIONS:
        raise InputError(f"{name} has a {min(unknown)}, which is not supported. Remove it to solve the rest.")
    if not settings.get("DIMENSION", "").isdecimal():
        raise InputError(f"{name} needs a line such as `DIMENSION: 52`, with the number of cities.")
    count, rule = int(settings["DIMENSION"]), settings.get("EDGE_WEIGHT_TYPE", "")
    check_count(count, name)

    def numbers(section: str, expected: int) -> Floats:
        found = np.array(sections.get(section, []), np.float64)
        if len(found) != expected:
            raise InputError(
                f"{name}: {count} cities need {expected:,} numbers in {section}, and it has {len(found):,}. "
                "Check DIMENSION and the format, and that the file is whole."
            )
        return found

    if rule == "EXPLICIT":
        distances = _explicit(settings.get("EDGE_WEIGHT_FORMAT", ""), count, numbers, name)
        shown = sections.get("DISPLAY_DATA_SECTION", [])
        points = np.reshape(shown, (count, 3))[:, 1:] if len(shown) == 3 * count else None
        return Cities(distances, list(range(1, count + 1)), points)
    if rule not in _COORDINATE_RULES:
        known = ", ".join(["EXPLICIT", *_COORDINATE_RULES])
        raise InputError(f"{name} has EDGE_WEIGHT_TYPE {rule or '(none)'}. These are supported: {known}.")
    width = 4 if rule.endswith("3D") else 3
    table = numbers("NODE_COORD_SECTION", count * width).reshape(count, width)
    distances = _whole(_between(table[:, 1:], rule, name))
    return Cities(distances, [*map(int, table[:, 0])], table[:, 1:])


def _split(text: str, name: str) -> tuple[dict[str, str], dict[str, list[float]]]:
    """The `KEY: value` lines, and the numbers under each section's heading."""
    settings: dict[str, str] = {}
    sections: dict[str, list[float]] = {}
    section = None
    for number, line in enumerate(text.split("\n"), 1):
        if keyword := _KEYWORD.fullmatch(line):
            key, value = keyword[1].upper(), keyword[2]
            if key == "EOF":
                break
            if key.endswith("_SECTION"):
                section, line = sections.setdefault(key, []), value
            elif section is None or ":" in line:
                settings[key] = value.upper()
                continue
        if section is not None:
            section.extend(_numbers_in(line, number, name))
    return settings, sections


def _numbers_in(line: str, number: int, name: str) -> list[float]:
    try:
        values = [float(word) for word in line.split()]
        if np.isfinite(values).all():
            return values
    except ValueError:
        pass
    raise InputError(
        f"{name}, line {number}: {line.strip()[:60]!r} must be numbers with blanks between them."
    )


def _explicit(layout: str, count: int, numbers: Callable[[str, int], Floats], name: str) -> NDArray[Any]:
    if layout == "FULL_MATRIX":
        return _whole(numbers("EDGE_WEIGHT_SECTION", count * count).reshape(count, count))
    if layout not in _TRIANGLES:
        known = ", ".join(["FULL_MATRIX", *_TRIANGLES])
        raise InputError(f"{name} has EDGE_WEIGHT_FORMAT {layout or '(none)'}. These are supported: {known}.")
    indices, offset = _TRIANGLES[layout]
    rows, columns = indices(count, offset)
    distances = np.zeros((count, count))
    distances[rows, columns] = distances[columns, rows] = numbers("EDGE_WEIGHT_SECTION", len(rows))
    return _whole(distances)


def _whole(distances: Floats) -> NDArray[Any]:
    """As integers, unless a file bends the specification with fractions."""
    np.fill_diagonal(distances, 0)
    is_whole = np.abs(distances).max(initial=0) < 2**53 and np.array_equal(distances, np.rint(distances))
    return distances.astype(np.int64) if is_whole else distances


def _between(points: Floats, rule: str, name: str) -> Floats:
    if rule == "GEO":
        return _geographic(points)
    if rule == "ATT":
        return np.ceil(np.sqrt(straight_distances(points, name, "sqeuclidean") / 10))
    if rule == "CEIL_2D":
        return np.ceil(straight_distances(points, name))
    return np.floor(straight_distances(points, name, _METRICS[rule[:3]]) + 0.5)


def _geographic(points: Floats) -> Floats:
    """Latitude and longitude are written as degrees.minutes."""
    degrees = np.trunc(points)
    latitude, longitude = (_PI * (degrees + 5 * (points - degrees) / 3) / 180).T
    across = np.cos(longitude[:, None] - longitude)
    apart, together = np.cos(latitude[:, None] - latitude), np.cos(latitude[:, None] + latitude)
    cosine = np.clip(0.5 * ((1 + across) * apart - (1 - across) * together), -1, 1)
    return np.asarray(np.floor(_EARTH_RADIUS * np.arccos(cosine) + 1))
