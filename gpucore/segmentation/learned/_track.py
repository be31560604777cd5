"""Follows one object from slice to slice along one axis."""

import bisect
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor

from gpucore.pixels import Region, hull
from gpucore.segmentation.features._coarse_grid import CoarseGrid
from gpucore.segmentation.learned._network import BACKGROUND_POINT, BOX_END, BOX_START, OBJECT_POINT
from gpucore.segmentation.learned._points import NO_POINTS, Marks, Points, spread
from gpucore.segmentation.learned._slices import Slices, View, in_slice, in_volume
from gpucore.segmentation.learned._video_network import Memory, Readings
from gpucore.segmentation.learned._views import in_view, resampled

MOST_LOGIT = 4.0  # so that one sure track cannot outvote two others
_REMEMBERED = 2  # slices before the present one, and as many with prompts. Each costs as much as the last.
_POINTS, _LEAST_GAP = 4, 0.025  # for each side's strokes; of the crop, between two of them
_LEAST_TRUST = 0.1  # More ends a faint object early, and less follows what lies beyond its end.
_FEWEST_LOGITS, _FAINT = 64, 1.5  # With so few across, a box's first mask may peak below that, and is poor.
_SURE = 0.75  # A mask with that much trust is taken, however its size has changed.
_MOST_CLICKED = 0.5  # of the crop. A larger reading of a click is the body or the background.
_WANED, _REGROWN = 0.5, 1.6  # An object that shrinks to that share, and then grows so much, is another one.
_HIDDEN_FRAMES = 8  # for which an object in a film is still looked for
_RIM = 0.08  # of the crop. It moves when the object comes that near to its edge.


class Found(NamedTuple):
    """The object in one slice."""

    crop: Region
    logits: Tensor  # over the crop
    bounds: Region | None  # of its larger pieces
    area: float  # in pixels
    trust: float  # the chance that the object is there, times the mask's estimated IoU


class Track:
    """`marks_in` gives a slice's strokes, and `report` is called before each slice.

    With `is_boxed`, the object is known to reach through the slices that it is to be followed through.
    """

    def __init__(
        self,
        slices: Slices,
        view: View,
        marks_in: Callable[[int], Marks],
        report: Callable[[], None],
        is_boxed: bool = False,
    ) -> None:
        self._slices, self._video, self._view, self.axis = slices, slices.video, view, view.axis
        self._marks_in, self._report, self._is_boxed = marks_in, report, is_boxed
        self.found: dict[int, Found] = {}
        self._prompted: dict[int, Memory] = {}

    @property
    def bounds(self) -> list[Region]:
        return [in_volume(one.bounds, self.axis, index) for index, one in self.found.items() if one.bounds]

    @property
    def trust(self) -> float:
        return sum(one.trust for one in self.found.values()) / len(self.found)

    def has_reached(self, index: int) -> bool:
        return index in self.found and self.found[index].trust > 0

    def start(self, index: int, box: Region | None, level: int | None = None) -> Found:
        """Find the object in one slice, from a box and that slice's strokes."""
        self._report()
        marks = self._marks_in(index)._replace(box=box)
        view = self._moved(self._view, box or bounds_of_points(marks.own))
        marks, embedding = marks.within(view.crop), self._slices.embedding(view, index)
        queries = _queries(marks, view.crop)
        readings = _together(self._video.ask(embedding, query) for query in queries)
        if box and not marks.has_strokes:
            is_faint = readings.logits.shape[-1] <= _FEWEST_LOGITS and readings.logits[0].max() < _FAINT
            best = 1 + int(readings.scores[1:].argmax()) if is_faint and not self._is_boxed else 0
        elif len(queries[-1]) == 1:  # A lone click has three readings.
            shares = (readings.logits[1:] > 0).float().mean((1, 2))
            merits = readings.scores[1:] - (shares > _MOST_CLICKED).float()
            best = 1 + int(merits.argmax() if level is None else shares.argsort(descending=True)[level])
        else:
            best = _best(readings, marks, view.crop)
        self.found[index] = found = _found(readings, best, view.crop)
        self._prompted[index] = self._video.remember(embedding, readings, best, is_prompted=True)
        return found

    def follow(self, start: int, indices: Sequence[int]) -> None:
        """Go both ways from a slice that was started, through these slices, until the object ends."""
        self._walk(start, [index for index in indices if index > start])
        self._walk(start, [index for index in reversed(indices) if index < start])

    def sampled(self, grid: CoarseGrid) -> Tensor:
        """The logits of the grid's cells. They are interpolated between the slices that were seen."""
        axis, seen = self.axis, sorted(self.found)
        field = torch.full(grid.cells.shape, -MOST_LOGIT, device=self._video.network.device)
        flat = CoarseGrid(in_slice(grid.window, axis), (1, *np.delete(grid.factors, axis).tolist()))
        (first, end), factor = grid.window.spans[axis], grid.factors[axis]
        for cell, plane in enumerate(field.unbind(axis)):
            place = min(first + cell * factor + (factor - 1) / 2, end - 1)
            if seen[0] <= place <= seen[-1]:
                before, after = seen[bisect.bisect(seen, place) - 1], seen[bisect.bisect_left(seen, place)]
                share = (place - before) / (after - before or 1)
                for index, weight in ((before, 1 - share), (after, share)):
                    if weight:
                        _add(plane, flat, self.found[index], weight)
        return field

    def _walk(self, start: int, indices: list[int]) -> None:
        last, recent, hidden = self.found[start], list[Memory](), 0
        view, largest, least = self._view._replace(crop=last.crop), last.area, last.area
        for index in indices:
            if self.has_reached(index):
                return
            self._report()
            marks = self._marks_in(index)
            if not self._is_boxed:
                view = self._moved(view, hull([last.bounds, bounds_of_points(marks.own)]))
            found, memory, is_marked = self._step(view, index, marks.within(view.crop), recent)
            is_another = least < _WANED * largest and found.area > _REGROWN * least and found.trust < _SURE
            is_lost = found.trust < _LEAST_TRUST or (is_another and not self._slices.is_film)
            if not is_marked and (not found.bounds or (is_lost and not self._is_boxed)):
                self.found[index] = Found(view.crop, torch.full_like(found.logits, -MOST_LOGIT), None, 0, 0)
                if (hidden := hidden + 1) > _HIDDEN_FRAMES * self._slices.is_film:
                    return
                continue
            self.found[index], last, hidden, recent = found, found, 0, [memory, *recent][:_REMEMBERED]
            if is_marked:
                self._prompted[index] = memory
            largest, least = (found.area,) * 2 if found.area > largest else (largest, min(least, found.area))

    def _step(self, view: View, index: int, marks: Marks, recent: list[Memory]) -> tuple[Found, Memory, bool]:
        """Also returns whether the slice has strokes of the object's own."""
        embedding = self._slices.embedding(view, index)
        nearest = sorted(self._prompted, key=lambda other: abs(other - index))[:_REMEMBERED]
        recalled = self._video.recall(embedding, [self._prompted[other] for other in nearest], recent)
        readings = self._video.decode(recalled)
        best = int(readings.scores.argmax())
        if marks.has_strokes and _faults(readings.logits, marks, view.crop)[best] > 0:
            corrected = (self._video.decode(recalled, query) for query in _queries(marks, view.crop))
            readings = _together([readings, *corrected])
            best = _best(readings, marks, view.crop)
        found, is_marked = _found(readings, best, view.crop), bool(len(marks.own))
        if readings.presences[best] < 0 and not is_marked:
            found = found._replace(bounds=None)
        return found, self._video.remember(embedding, readings, best, is_marked), is_marked

    def _moved(self, view: View, bounds: Region | None) -> View:
        """The same view, unless the object is about to leave it."""
        rim = [round(_RIM * size) for size in view.crop.shape]
        frame = in_slice(self._slices.grid.frame, self.axis)
        if bounds is None or view.crop.holds(bounds.grown(*rim).clipped(frame)):
            return view
        # It never shrinks, since an object that is partly hidden would then outgrow it.
        least = bounds.centre.grown(0, *(size // 4 - 1 for size in view.crop.shape[1:])).clipped(frame)
        return view._replace(crop=self._slices.crop_around(bounds.joined(least), self.axis))


def bounds_of_points(points: Points) -> Region | None:
    if not len(points):
        return None
    return Region.of_box([*points.min(0).astype(int).tolist(), *(points.max(0).astype(int) + 1).tolist()])


def main_bounds(mask: NDArray[np.bool_]) -> Region | None:
    """The bounding box of a mask, without the pieces that are under a third of the largest."""
    pieces, count = ndimage.label(mask)
    if not count:
        return None
    sizes = np.bincount(pieces.ravel())
    sizes[0] = 0
    (spans,) = ndimage.find_objects((3 * sizes >= sizes.max())[pieces].astype(np.uint8))
    return Region.spanning((span.start, span.stop) for span in spans)


def _found(readings: Readings, best: int, crop: Region) -> Found:
    """The host waits here, for the mask. Its logits stay on the device."""
    logits = readings.logits[best].clamp(-MOST_LOGIT, MOST_LOGIT).half()
    mask, trust = (logits > 0).cpu().numpy(), readings.presences[best].sigmoid() * readings.scores[best]
    if bounds := main_bounds(mask):
        ends = np.reshape(bounds.box(2), (2, 2)) / len(mask) * crop.shape[:0:-1] + crop[:2]
        bounds = Region.of_box(
            [*np.floor(ends[0]).astype(int).tolist(), *np.ceil(ends[1]).astype(int).tolist()]
        )
    return Found(crop, logits, bounds, float(mask.mean()) * crop.cells, float(trust))


def _add(plane: Tensor, grid: CoarseGrid, found: Found, weight: float) -> None:
    """Add a slice's logits to a plane of cells that starts at -MOST_LOGIT."""
    if grid.window.meets(found.crop):
        cells = grid.cells_over(found.crop)
        area, steps = grid.pixels_under(cells), (grid.factors[1], grid.factors[2])
        logits = resampled(found.logits.float(), found.crop, area, steps, cells.shape[1:])
        plane[cells.slices[1:]] += weight * (logits + MOST_LOGIT)


def _queries(marks: Marks, crop: Region) -> list[list[tuple[float, float, int]]]:
    """With the other strokes and without them, since points on distant background mislead the model."""
    own, others = (spread(points, _POINTS, _LEAST_GAP * max(crop.shape)) for points in marks[1:3])
    corners = np.reshape(marks.box.box(2), (2, 2)) if marks.box else NO_POINTS
    kinds = (
        [BOX_START, BOX_END][: len(corners)] + [OBJECT_POINT] * len(own) + [BACKGROUND_POINT] * len(others)
    )
    places = in_view(np.vstack([corners, own, others]), crop).tolist()
    points = [(x, y, kind) for (x, y), kind in zip(places, kinds, strict=True)]
    return [points[:count] for count in sorted({len(points) - len(others), len(points)} - {0})]


def _together(several: Iterable[Readings]) -> Readings:
    return Readings(*map(torch.cat, zip(*several, strict=True)))


def _best(readings: Readings, marks: Marks, crop: Region) -> int:
    return int((readings.scores / 2 - _faults(readings.logits, marks, crop)).argmax())


def _faults(logits: Tensor, marks: Marks, crop: Region) -> Tensor:
    """For each mask, the share of the object's strokes that it misses, plus that of others that it takes."""
    faults = logits.new_zeros(len(logits))
    for points, sign in ((marks.own, -1), (marks.others, 1)):
        if len(points):
            places = torch.from_numpy((in_view(points, crop) * logits.shape[-1]).astype(np.int64))
            columns, rows = places.to(logits.device).T
            faults += (sign * logits[:, rows, columns] > 0).float().mean(1)
    return faults
