"""What the Search panel can solve. Each task runs off the GUI thread, and returns what to show."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gpucore
from kerf.gui.layers import LabelLayer, Layer, PointsLayer, PolylineLayer
from kerf.solver_reports.region_colors import Regions

Settings = dict[str, Any]  # a solver's keyword arguments

# Okabe and Ito's colours, which most colour-blind people can tell apart.
_FIRST_COLORS = ["e69f00", "56b4e9", "009e73", "cc79a7", "f0e442", "0072b2", "d55e00"]
_FILL_OPACITY = 0.6
_START_COLOR = "#30d158"


@dataclass(frozen=True)
class Answer:
    """`plot` holds the points of a route that is not on the image, in order, and `picture` the colours of
    regions that are not. `write` exports the answer.
    """

    summary: str
    result: gpucore.Coloring | gpucore.Tour | gpucore.QueensCount
    layers: tuple[Layer, ...] = ()
    plot: NDArray[np.float64] | None = None
    write: Callable[[Path], object] | None = None
    picture: NDArray[np.uint8] | None = None


def color_regions(
    image: gpucore.io.Image, labels: NDArray[Any], include_zero: bool, settings: Settings
) -> Answer:
    regions = Regions.of(labels, include_zero=include_zero, backend=settings["backend"])
    _require_objects(len(regions.labels))
    coloring = gpucore.color_graph(regions.graph, **settings)
    painted = regions.painted(coloring)
    verdict = "the fewest possible" if coloring.proven else f"and at least {coloring.lower_bound} are needed"
    return Answer(
        f"{_counted(len(regions.labels), 'region')} in {_counted(coloring.count, 'colour')}, {verdict}.",
        coloring,
        (LabelLayer(painted, _palette(coloring.count), opacity=_FILL_OPACITY),),
        write=lambda path: gpucore.io.write_labels(path, painted, like=image),
    )


def color_file(read: Callable[[Path], gpucore.io.Image], path: Path, settings: Settings) -> Answer:
    """A volume is shown by its middle slice."""
    image = read(path)
    if not image.pixels.any():
        raise gpucore.InputError(f"{path.name} has no regions: all its pixels are background.")
    answer = color_regions(image, image.pixels, False, settings)
    [layer] = answer.layers
    assert isinstance(layer, LabelLayer)
    assert layer.colors is not None
    shown = layer.labels[tuple(size // 2 for size in image.shape[:-2])]
    return replace(answer, layers=(), picture=layer.colors[shown])


def route_objects(labels: NDArray[Any], closed: bool, settings: Settings) -> Answer:
    cities = gpucore.io.Cities.of_objects(labels)
    _require_objects(len(cities.names))
    assert cities.points is not None
    tour = gpucore.shortest_tour(cities.distances, closed=closed, **settings)
    stops = cities.points[tour.order]
    return Answer(
        f"{_counted(len(stops), 'object')} in {tour.length:,.1f} pixels{_verdict(tour)}",
        tour,
        (PolylineLayer(stops, closed=closed), PointsLayer(stops), PointsLayer(stops[:1], _START_COLOR, 12)),
        write=lambda path: gpucore.io.write_route(path, cities, tour.order),
    )


def route_file(read: Callable[[], gpucore.io.Cities], closed: bool, settings: Settings) -> Answer:
    cities = read()
    tour = gpucore.shortest_tour(cities.distances, closed=closed, **settings)
    length = round(tour.length, 3) if tour.length > 1 else tour.length
    order = np.append(tour.order, tour.order[:1]) if closed else tour.order
    return Answer(
        f"{_counted(len(tour.order), 'place')} in a length of {length:,.10g}{_verdict(tour)}",
        tour,
        plot=None if cities.points is None else cities.points[order],
        write=lambda path: gpucore.io.write_route(path, cities, tour.order),
    )


def count_queens(size: int, settings: Settings) -> Answer:
    queens = gpucore.count_queens(size, **settings)
    solutions = _counted(queens.count, "solution")
    summary = f"{solutions} on {size} rows." if queens.proven else f"Stopped early, after {solutions}."
    return Answer(summary, queens)


def _require_objects(count: int) -> None:
    if count == 0:
        raise gpucore.InputError("There are no objects yet. Cut some out in the Segment panel first.")


def _verdict(tour: gpucore.Tour) -> str:
    return ", the shortest possible." if tour.proven else f", at most {tour.gap:.2%} from the shortest."


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _palette(count: int) -> NDArray[np.uint8]:
    """RGBA: clear for the background, then `count` colours."""
    colors = np.random.default_rng(0).integers(0, 256, (1 + max(count, len(_FIRST_COLORS)), 4), np.uint8)
    colors[1 : 1 + len(_FIRST_COLORS), :3] = [list(bytes.fromhex(color)) for color in _FIRST_COLORS]
    colors[0, 3], colors[1:, 3] = 0, 255
    return colors
