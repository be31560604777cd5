"""Which slice of a volume is shown."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kerf.document import Section
from kerf.session._event import Event
from kerf.session._session import Session


class Marks(NamedTuple):
    """The slices that hold any stroke, and those of them that were painted in rather than crossed."""

    stroked: list[int]
    painted: list[int]


class Slicer:
    """Keeps a place in the volume, so that each axis comes back at the slice where it was left.

    Attributes:
        section: What is shown. It has no axes until an image is open.
    """

    def __init__(self, session: Session) -> None:
        self.reset = Event[[]]()  # Another image is about to be shown.
        self.turned = Event[[]]()  # The slice may have another size or aspect. `moved` follows.
        self.moved = Event[[]]()
        self.place_changed = Event[[]]()  # Also within the slice, when `moved` stays silent.
        self.focus_requested = Event[[float, float]]()  # With a point of the slice that is shown.
        self.section = Section(())
        self._session = session
        self._place: list[int] = []
        self._marks: dict[int, Marks] = {}
        session.document_changed.connect(self._show_document)
        session.state_replaced.connect(self._follow_spacing)
        session.strokes_changed.connect(lambda _: self._marks.clear())

    @property
    def is_volume(self) -> bool:
        return self.section.normal is not None

    @property
    def place(self) -> tuple[int, ...]:
        """The index of a volume's array at which the crosshair stands. It lies in the slice that is shown."""
        return tuple(self._place)

    def marks(self) -> Marks:
        """Of a volume, along the axis that is sliced across."""
        assert self.section.normal is not None
        axis = self.section.normal.number
        if axis not in self._marks:
            stroked = np.flatnonzero(self._session.current.stroked_slices(axis)).tolist()
            self._marks[axis] = Marks(stroked, painted_slices(self._session.current.strokes, axis))
        return self._marks[axis]

    def go_to(self, index: int) -> None:
        if (normal := self.section.normal) is not None:
            section = self.section.across(normal.number, index)
            if section.index != self.section.index:
                self._show(section, turned=False)

    def move_to(self, cell: tuple[int, ...]) -> None:
        """Put the crosshair at this index of a volume's array."""
        if self.section.normal is not None and cell != self.place:
            self._place = list(cell)
            self.go_to(cell[self.section.normal.number])
            self.place_changed.emit()

    def reveal(self, cell: tuple[float, ...]) -> None:
        """Bring this place of the array into view, if it is not."""
        self.move_to(tuple(round(index) for index in cell))
        x, y = self.section.point_of(cell)
        self.focus_requested.emit(x + 0.5, y + 0.5)

    def reveal_region(self, region: NDArray[np.bool_]) -> None:
        """Go to the slice that holds most of a region that is not empty, and there to one of its pixels."""
        if self.is_volume:
            in_plane = tuple(axis.number for axis in self.section.in_plane)
            self.go_to(int(np.count_nonzero(region, axis=in_plane).argmax()))
        plane = self.section.of(region)
        y = int(np.count_nonzero(plane, axis=1).argmax())
        columns = np.flatnonzero(plane[y])
        self.reveal(self.section.cell_at(int(columns[len(columns) // 2]), y))

    def step(self, count: int) -> None:
        self.go_to(self.section.index + count)

    def step_to_strokes(self, direction: int) -> None:
        """To the nearest slice on the side of higher indices (1) or lower ones (-1) that was painted in.

        If none across this axis was, any stroke will do.
        """
        marks = self.marks()
        stops, here = (marks.painted or marks.stroked)[::direction], self.section.index
        self.go_to(next((index for index in stops if (index - here) * direction > 0), here))

    def turn(self, number: int, through: tuple[int, ...] | None = None) -> None:
        """Slice across the array's axis `number`, `through` an index of the array if one is given."""
        if self.is_volume:
            self._place = list(through or self._place)
            self._show(self.section.across(number, self._place[number]), turned=True)

    def _show_document(self) -> None:
        """A volume of the same geometry as the last opens at the same slice, so that they can be compared."""
        self.reset.emit()
        self._marks.clear()
        image = self._session.current.image
        if (first := Section.first(image)).axes != self.section.axes:
            self.section, self._place = first, [size // 2 for size in image.shape]
        self._show(self.section, turned=True)

    def _follow_spacing(self) -> None:
        fresh, normal = Section.first(self._session.current.image), self.section.normal
        if fresh.axes != self.section.axes:
            self._show(fresh.across(normal.number, self.section.index) if normal else fresh, turned=True)

    def _show(self, section: Section, *, turned: bool) -> None:
        self.section = section
        if section.normal is not None:
            self._place[section.normal.number] = section.index
        if turned:
            self.turned.emit()
        self.moved.emit()
        self.place_changed.emit()


def painted_slices(strokes: NDArray[np.int16], axis: int) -> list[int]:
    """The slices that were painted in, as opposed to those that strokes from another axis cross.

    A stroke is one slice thick, so from another axis it is a line that goes on in the next slice. So a slice
    counts if it holds a 2 by 2 square of strokes, or if most of its strokes are absent from its neighbours.

    >>> strokes = np.zeros((9, 9, 9), np.int16)
    >>> strokes[4, 1:4, 2:9] = strokes[8, 7, 1:3] = -1
    >>> painted_slices(strokes, 0), painted_slices(strokes, 2)
    ([4, 8], [])
    """
    z, y = np.nonzero(np.bitwise_or.reduce(strokes, axis=2))
    line, x = np.nonzero(strokes[z, y])
    cells, sizes = np.stack([z[line], y[line], x]), np.array(strokes.shape)[:, None]
    through, down, right = np.roll(np.eye(3, dtype=np.intp), -axis, axis=0)[..., None]

    def stroked_at(step: NDArray[np.intp]) -> NDArray[np.bool_]:
        beside = cells + step
        inside = beside.clip(0, sizes - 1)
        return np.asarray((strokes[tuple(inside)] != 0) & (beside == inside).all(axis=0))

    in_square = stroked_at(down) & stroked_at(right) & stroked_at(down + right)
    ends_here = ~(stroked_at(through) | stroked_at(-through))
    squares, ends = (np.bincount(cells[axis], weights) for weights in (in_square, ends_here))
    return [int(index) for index in np.flatnonzero((squares > 0) | (2 * ends > np.bincount(cells[axis])))]
