"""Find the shortest route through cities, points or the objects of a label image.

FILE is a TSPLIB file, a CSV table of distances or of points (columns x and y), or a label image or mask.
Where the time limit comes before a proof, the best route is given with its gap to a lower bound.

  kerf tour ftv33.atsp
  kerf tour cells.tif --open -o cutting_order.csv
"""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import gpucore
from kerf.cli._command import TABLE, Flag, Option, Section, argument, command
from kerf.cli._options import AXES, BACKGROUND_VALUE, DECIMAL, ENCODING, check_axes_apply
from kerf.cli._report import Report
from kerf.cli._search import run_search, search_options

_INCLUDE_ZERO = Flag("--include-zero", "visit label 0 too, as in superpixels")


@command(
    argument("file", "the places to visit"),
    Option("-o --output CSV", TABLE, "write the places in visiting order"),
    Flag("--open", "start and end anywhere, and do not return"),
    Section("reading", "Reading the file", _INCLUDE_ZERO, AXES, BACKGROUND_VALUE, DECIMAL, ENCODING),
    search_options(time_limit=30),
)
def tour(
    file: Path,
    output: Path | None,
    open: bool,
    reading: dict[str, Any],
    search: dict[str, Any],
    backend: gpucore.BackendName,
) -> Report:
    check_axes_apply(file, reading.get("axes"))
    cities = gpucore.io.read_cities(file, **reading)
    solve = partial(gpucore.shortest_tour, cities.distances, closed=not open)
    return run_search(solve, partial(_finish, cities, output), backend, **search)


def _finish(cities: gpucore.io.Cities, output: Path | None, found: gpucore.Tour) -> Report:
    route = [cities.names[city] for city in found.order]
    unproven = f"not proven; within {found.gap:.2%} of the bound {found.lower_bound:.12g}"
    text = f"length: {found.length:.12g} ({'shortest' if found.proven else unproven})"
    if output is None:
        text += f"\nroute: {', '.join(map(str, route))}"
    else:
        gpucore.io.write_route(output, cities, found.order)
    fields = {"length": found.length, "lower_bound": found.lower_bound, "gap": found.gap}
    return Report({**fields, "order": found.order, "route": route}, text)
