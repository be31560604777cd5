"""A table with a row for each point."""

import re
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from gpucore.io.tables._header import check_first_point, heading_words, numbers_the_columns, numeric_columns
from gpucore.io.tables._spreadsheet import Numbers, Row, line_error, looks_numeric
from gpucore.io.tours._cities import Cities, straight_distances
from gpucore.runtime import InputError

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


def names_axes(headings: list[str]) -> bool:
    found = _headed_axes(headings, "x", "y") or _headed_axes(headings, "longitude", "latitude")
    return bool(found) and found[0] != found[1]


def read_points(header: Row | None, body: list[Row], numbers: Numbers, name: str) -> Cities:
    headings = header.cells if header else []
    planar = (
        _headed_axes(headings, "x", "y", "z") or _headed_axes(headings, "x", "y") or _numbered_axes(headings)
    )
    on_earth = [] if planar else _headed_axes(headings, "longitude", "latitude")
    for columns in planar or on_earth:
        if len(columns) > 1:
            doubled = " and ".join(repr(headings[column]) for column in columns)
            raise InputError(f"{name}: the headings {doubled} name the same axis. Keep one of them.")
    axes = [column for (column,) in planar or on_earth] or _unnamed_axes(headings, body, name)
    points = np.array([[_coordinate(row, column, numbers, name) for column in axes] for row in body])
    distances = _great_circles(points, name) if on_earth else straight_distances(points, name)
    return Cities(distances, _names(headings, body, axes), points)


def _headed_axes(headings: list[str], *axes: str) -> list[list[int]]:
    """For each axis, the columns that it could be; or nothing, unless all are there.

    "Stage X (um)", "centroid_x" and "posX" all have an x, but a plain "x" wins.
    """
    found = [
        [column for column, heading in enumerate(headings) if heading.lower() == axis]
        or [column for column, heading in enumerate(headings) if _AXES[axis] & set(heading_words(heading))]
        for axis in axes
    ]
    return found if all(found) else []


def _numbered_axes(headings: list[str]) -> list[list[int]]:
    found = [[column] for column, heading in enumerate(headings) if _NUMBERED_AXIS.fullmatch(heading)]
    return found[::-1] if len(found) in (2, 3) else []


def _unnamed_axes(headings: list[str], body: list[Row], name: str) -> list[int]:
    """Two columns of numbers, or three without a header unless the first could number the rows."""
    columns = numeric_columns(body)
    if headings and len(columns) > 2 and (not headings[0] or _heads_names(headings[0])):
        columns = [column for column in columns if column > 0]
    is_headed = bool(headings) and not numbers_the_columns(headings)
    if len(columns) == 3 and not headings and _could_be_ids([row.cells[columns[0]] for row in body]):
        raise InputError(
            f"{name}: the first column of numbers could be x, or could number the points. "
            "To say which, head the columns x and y, with a first line such as x,y,z or id,x,y."
        )
    if not headings:
        check_first_point(body[0], name)
    if len(columns) == 2 or (len(columns) == 3 and not is_headed):
        return columns
    raise InputError(
        f"{name} has {len(body)} rows of {len(columns)} numbers. For points, head the columns x and y. "
        "For distances, give a row and a column for each city."
    )


def _could_be_ids(cells: list[str]) -> bool:
    """Whole numbers that rise, or that are consecutive in some order."""
    if not all(map(str.isdecimal, cells)):
        return False
    ids = [*map(float, cells)]
    return all(a < b for a, b in pairwise(ids)) or all(b - a == 1 for a, b in pairwise(sorted(ids)))


def _heads_names(heading: str) -> bool:
    return heading == "#" or not _NAME_WORDS.isdisjoint(heading_words(heading))


def _coordinate(row: Row, column: int, numbers: Numbers, name: str) -> float:
    value = float(numbers.parse(row.cells[column], row.line, "coordinate"))
    if not np.isfinite(value):
        raise line_error(name, row.line, f"the coordinate {row.cells[column]} must be finite.")
    return value


def _names(headings: list[str], body: list[Row], axes: list[int]) -> list[str | int]:
    others = [column for column in range(len(body[0].cells)) if column not in axes]
    headed = [column for column in others if headings and _heads_names(headings[column])]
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
