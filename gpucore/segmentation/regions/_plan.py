"""Divides an image's objects among windows that can be cut one by one, in any order."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from gpucore.pixels import Region, hull
from gpucore.segmentation.energy._zones import surroundings
from gpucore.segmentation.features._pixel_grid import PixelGrid
from gpucore.segmentation.features._region_index import RegionIndex

_PRIOR_BAND = 8  # pixels that a prior's outline may be off
# The following have a value for pictures and one for volumes.
_CLICK_REACH = {2: 96, 3: 40}  # pixels round a click, at first
_USUAL_CELLS = {2: 2**20, 3: 2**22}  # A crowd with more is divided. More has fewer seams, and needs memory.
_MOST_GROWN_CELLS = 2**23  # of a window that grows round a clicked object


class Marks(NamedTuple):
    """One object's prompts. `prior` bounds its pixels in the prior."""

    box: Region | None = None
    clicks: tuple[Region, ...] = ()
    prior: Region | None = None

    @property
    def bounds(self) -> Region:
        joined = hull([self.box or self.prior, *self.clicks])
        assert joined
        return joined

    @property
    def has_only_clicks(self) -> bool:
        return not (self.box or self.prior)


class Task(NamedTuple):
    """The `own` objects are cut in `window`. The `others` compete with them there, and are not kept."""

    window: Region
    own: tuple[int, ...]
    others: tuple[int, ...] = ()


class Plan:
    """Objects whose regions overlap are cut together. A task then depends on no object outside it.

    Where a crowd of them is too large for that, each part of it is cut with its neighbours.
    """

    def __init__(self, grid: PixelGrid, marks: Mapping[int, Marks]) -> None:
        self._grid, self.marks = grid, marks
        self.regions = RegionIndex({number: _region_of(grid, one) for number, one in marks.items()})
        tasks = (task for group in self.regions.groups() for task in self._tasks(group))
        self.tasks = sorted(tasks, key=lambda task: (task.window.spans, task.own))

    def grown(self, task: Task) -> Task | None:
        """The task with a larger window, or None at the limit."""
        window = self._grid.around(task.window, self._grid.mean_side(task.window) / 4)
        return self._with_others(window, task.own) if window.cells <= _MOST_GROWN_CELLS else None

    def _tasks(self, group: list[int]) -> Iterator[Task]:
        for part in self._divided(group, _USUAL_CELLS[len(self._grid.shape)]):
            own = self._hull(part)
            if len(part) == len(group):
                yield Task(own, tuple(part))
                continue
            near = [other for number in part for other in self.regions.touching(self.regions[number])]
            # A neighbour far larger than the part would make every window as large as itself.
            reach = max(self._grid.mean_side(self.regions[number]) for number in part)
            yield self._with_others(self._hull(near).clipped(self._grid.around(own, reach)), part)

    def _divided(self, numbers: list[int], most: int) -> Iterator[list[int]]:
        """Halved along the axis on which their centres spread most, until each part is small enough."""
        largest = max(self.regions[number].cells for number in numbers)
        if self._hull(numbers).cells <= most or len(numbers) == 1:
            yield sorted(numbers)
        elif largest > most:
            yield from ([number] for number in numbers if self.regions[number].cells > most)
            if rest := [number for number in numbers if self.regions[number].cells <= most]:
                yield from self._divided(rest, most)
        else:
            centres = {number: self.regions[number].centre for number in numbers}
            spread = hull(centres.values())
            assert spread
            axis = 2 - spread.shape.index(max(spread.shape))
            ordered = sorted(numbers, key=lambda number: (centres[number][axis], number))
            yield from self._divided(ordered[: len(ordered) // 2], most)
            yield from self._divided(ordered[len(ordered) // 2 :], most)

    def _with_others(self, window: Region, own: Sequence[int]) -> Task:
        inside = {
            number for number in self.regions.touching(window) if window.holds(self.marks[number].bounds)
        }
        return Task(window, tuple(own), tuple(sorted(inside - set(own))))

    def _hull(self, numbers: Sequence[int]) -> Region:
        joined = hull(self.regions[number] for number in numbers)
        assert joined
        return joined


def _region_of(grid: PixelGrid, marks: Marks) -> Region:
    if marks.has_only_clicks:
        return grid.around(marks.bounds, _CLICK_REACH[len(grid.shape)])
    return surroundings(grid, marks.bounds, 0 if marks.box else _PRIOR_BAND)
