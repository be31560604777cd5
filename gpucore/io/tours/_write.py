"""Writes a route."""

from collections.abc import Iterable

from gpucore.io._open import FilePath
from gpucore.io.tables._write_csv import write_csv
from gpucore.io.tours._cities import Cities


def write_route(path: FilePath, cities: Cities, order: Iterable[int]) -> None:
    """Write a CSV row for each city in `order`: its step from 1, its name, and x, y and z where known."""
    points = [[] for _ in cities.names] if cities.points is None else cities.points.tolist()
    axes = "" if cities.points is None else "xyz"[: cities.points.shape[1]]
    rows = ((step, cities.names[city], *points[city]) for step, city in enumerate(map(int, order), 1))
    write_csv(path, ("step", "name", *axes), rows)
