"""A table with a row for each point."""

import re
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from gpucore.io.tables._spreadsheet import Numbers, Row, looks_numeric
from gpucore.io.tours._cities import Cities, straight_distances
from gpucore.runtime import InputError

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")  # "Stage X (um)", "centroid_x" and "posX" all have an x
_AXES = {
    "x": {"x", "xpos", "xcoord"},
    "y": {"y", "ypos", "ycoord"},
    "z": {"z", "zpos", "zcoord"},
    "longitude": {"lon", "lng", "long", "longitude"},
    "latitude": {"lat", "latitude"},
}
_NUMBERED_AXIS = re.compile(r"(centroid|axis)-\d", re.IGNORECASE)  # scikit-image and napari; x is the last
_NAME_WORDS = {"name", "label", "id", "city", "well", "index", "no", "number"}
_EARTH_RADIUS_KM = 6371.0088


def names_axes(header: Row) -> bool:
    return bool(_axis_columns(header, "x", "y") or _axis_columns(header, "longitude", "latitude"))


def read_points(header: Row | None, body: list[Row], numbers: Numbers, name: str) -> Cities:
    planar = _axis_columns(header, "x", "y", "z") or _axis_columns(header, "x", "y") or _numbered_axes(header)
    on_earth = [] if planar else _axis_columns(header, "longitude", "latitude")
    candidates = planar or on_earth or [[column] for column in _unnamed_axes(header, body, name)]
    if header is not None and (doubled := next((found for found in candidates if len(found) > 1), None)):
        headings = " and ".join(repr(header.cells[column]) for column in doubled)
        raise InputError(f"{name}, line {header.line}: {headings} name the same axis. Keep one of them.")
    axes = [column for (column,) in candidates]
    points = np.array([[_coordinate(row, column, numbers, name) for column in axes] for row in body])
    distances = _great_circles(points, name) if on_earth else straight_distances(points, name)
    return Cities(distances, _names(header, body, axes), points)


def _words(heading: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(heading)}


def _axis_columns(header: Row | None, *axes: str) -> list[list[int]]:
    """For each axis, the columns that it could be; or nothing, unless all are there. A plain "x" wins."""
    headings = list(enumerate(header.cells if header else []))
    found = [
        [column for column, heading in headings if heading.lower() == axis]
        or [column for column, heading in headings if _words(heading) & _AXES[axis]]
        for axis in axes
    ]
    return found if all(found) else []


def _numbered_axes(header: Row | None) -> list[list[int]]:
    headings = header.cells if header else []
    found = [[column] for column, heading in enumerate(headings) if _NUMBERED_AXIS.fullmatch(heading)]
    return found[::-1] if len(found) in (2, 3) else []


def _unnamed_axes(header: Row | None, body: list[Row], name: str) -> list[int]:
    numbered = {cell: column for column, cell in enumerate(header.cells if header else []) if cell}
    if list(numbered) in (["0", "1"], ["0", "1", "2"]):
        return list(numbered.values())
    columns = [column for column, cell in enumerate(body[0].cells) if looks_numeric(cell)]
    firsts = [row.cells[0] for row in body]
    gaps = {int(b) - int(a) for a, b in pairwise(firsts)} if all(map(str.isdecimal, firsts)) else {0}
    if len(columns) > 2 and gaps == {1}:
        columns = columns[1:]  # They number the rows.
    might_number_rows = 0 in columns and min(gaps, default=0) > 0
    if len(columns) == 2 or (len(columns) == 3 and header is None and not might_number_rows):
        return columns
    raise InputError(
        f"{name} has {len(body)} rows of {len(columns)} numbers. For points, head the columns x and y. "
        "For distances, give a row and a column for each city."
    )


def _coordinate(row: Row, column: int, numbers: Numbers, name: str) -> float:
    value = float(numbers.parse(row.cells[column], row.line, "coordinate"))
    if not np.isfinite(value):
        raise InputError(f"{name}, line {row.line}: the coordinate {row.cells[column]} must be finite.")
    return value


def _names(header: Row | None, body: list[Row], axes: list[int]) -> list[str | int]:
    others = [column for column in range(len(body[0].cells)) if column not in axes]
    headed = [column for column in others if header and _words(header.cells[column]) & _NAME_WORDS]
    for column in [*headed, *others]:
        cells = [row.cells[column] for row in body]
        could_name = column in headed or not looks_numeric(cells[0]) or (column == 0 and cells[0].isdecimal())
        if could_name and len(set(cells)) == len(cells):
            return [*cells]
    return [*range(1, len(body) + 1)]


def _great_circles(points: NDArray[np.float64], name: str) -> NDArray[np.float64]:
    """In kilometres, from degrees."""
    if np.abs(points[:, 1]).max() > 90:
        raise InputError(f"{name} has a latitude beyond 90 degrees. Head plane coordinates x and y.")
    longitude, latitude = np.radians(points).T
    on_sphere = [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]
    chords = straight_distances(np.stack(on_sphere, axis=1), name)
    return np.asarray(2 * _EARTH_RADIUS_KM * np.arcsin(np.minimum(chords / 2, 1)))
