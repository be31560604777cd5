"""Strokes as points, since points and boxes are all that the model can be asked with."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels import Region, hull
from gpucore.runtime import Array, to_host
from gpucore.segmentation.energy._scene import Scene

Points = NDArray[np.float64]  # a row of (x, y) for each, at the middles of pixels

_MOST_SAMPLES = 400  # of one side's strokes
NO_POINTS: Points = np.empty((0, 2))


class Marks(NamedTuple):
    """What is known of one object."""

    box: Region | None
    own: Points = NO_POINTS
    others: Points = NO_POINTS  # the strokes of the background and of other objects

    @property
    def has_strokes(self) -> bool:
        """Whether any bears on the object. What lies outside its box cannot be taken anyway."""
        return bool(len(self.own) or len(_inside(self.others, self.box) if self.box else self.others))

    @property
    def bounds(self) -> Region:
        """Of its own strokes."""
        return Region.of_box([*map(int, self.own.min(0)), *map(int, self.own.max(0) + 1)])

    def within(self, view: Region) -> "Marks":
        """With a sample of the strokes that can bear on the object in that view."""
        area = self.box or view
        return Marks(self.box, thinned(_inside(self.own, area)), thinned(_inside(self.others, area)))


class StrokePoints:
    """All of a picture's strokes, read from the backend once."""

    def __init__(self, scene: Scene) -> None:
        self._boxes, self._points, self._numbers = scene.prompts.boxes, NO_POINTS, np.empty(0, int)
        if area := hull(scene.prompts.stroke_bounds.values()):
            strokes: Array = scene.prompts.strokes[area.slices][0]
            where = scene.image.backend.xp.nonzero(strokes)
            rows, columns, self._numbers = map(to_host, (*where, strokes[where]))  # The host waits here.
            self._points = np.stack([columns + area.x0, rows + area.y0], 1) + 0.5

    def marks(self, number: int) -> Marks:
        is_own = self._numbers == number
        return Marks(self._boxes.get(number), *(self._points.compress(side, 0) for side in (is_own, ~is_own)))


def thinned(points: Points) -> Points:
    """One point for each cell of a lattice, which is made coarser until they are few."""
    halvings = 1
    while len(points) > _MOST_SAMPLES:
        columns, rows = (values.astype(np.int64) >> halvings for values in points.T)
        points = points.take(np.unique(rows << 32 | columns, return_index=True)[1], 0)
        halvings += 1
    return points


def spread(points: Points, count: int, least_gap: float) -> Points:
    """Up to `count` of the points, each in the middle of its share of them. A click gives only one."""
    if not len(points):
        return points
    chosen = points[[_middle(points)]]
    while len(chosen) < count and (gaps := _distances(points, chosen).min(1)).max() >= least_gap:
        chosen = np.vstack([chosen, points[gaps.argmax()]])
    for _ in range(2):  # Lloyd's steps draw them in from the strokes' ends and edges.
        nearest = _distances(points, chosen).argmin(1)
        chosen = np.array(
            [share[_middle(share)] for share in (points[nearest == k] for k in range(len(chosen)))]
        )
    return chosen


def _inside(points: Points, area: Region) -> Points:
    x, y = points.T
    return points.compress((x > area.x0) & (x < area.x1) & (y > area.y0) & (y < area.y1), 0)


def _middle(points: Points) -> int:
    return int(_distances(points, points.mean(0)[None]).argmin())


def _distances(points: Points, others: Points) -> NDArray[np.float64]:
    distances: NDArray[np.float64] = np.linalg.norm(points[:, None] - others, axis=2)
    return distances
