"""The coarse answers of a volume's objects, from the video model.

An object is followed from its prompts. The model is often wrong at an object's ends, where a slice across
another axis shows it plainly. So it is followed again along the other axes, and the logits are averaged.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gpucore.pixels import Region, hull
from gpucore.runtime import Monitor, to_host
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.energy._unary import LOG_ODDS_UNITS
from gpucore.segmentation.features._coarse_grid import CoarseGrid
from gpucore.segmentation.learned._network import Network
from gpucore.segmentation.learned._points import Marks
from gpucore.segmentation.learned._slices import Range, Slices, View, in_slice, in_volume
from gpucore.segmentation.learned._track import MOST_LOGIT, Track, bounds_of_points, main_bounds
from gpucore.segmentation.learned._video_network import video_network

_CELLS = 4_000_000  # of an object's coarse grid, at most
_MARGIN = 0.15  # of an object's size, round its mask
_SEEN_SLICES = (12, 32)  # along an axis whose slices are only sampled: a quarter of them, within these limits
_LEAST_SLICES = 5  # across another axis, a thinner object shows the model too little
_LEAST_AGREEMENT = 0.5  # Dice with the first answer. A track below it has followed something else.
_NATS_PER_LOGIT = 4.0  # against the pairwise term. Below 2, the cut shrinks small and faint objects.


class Tracker:
    """One volume. It keeps the slices' embeddings, so that a correction encodes few of them again."""

    def __init__(self, network: Network, scene: Scene) -> None:
        self.network, self._scene = network, scene
        self._slices = Slices(video_network(network), scene.image.pixels, scene.image.grid)

    def answers(
        self, numbers: Sequence[int], levels: Mapping[int, int], monitor: Monitor
    ) -> Iterator[tuple[int, CoarseAnswer]]:
        strokes, steps = _StrokeVoxels(self._scene), count()

        def report() -> None:
            monitor.report("following", next(steps))

        for number in numbers:
            one = _Object(self._slices, number, self._scene.prompts.boxes.get(number), strokes, report)
            with self.network.running():
                grid, logits = one.find(levels.get(number))
                log_odds = (logits * (_NATS_PER_LOGIT * LOG_ODDS_UNITS)).to(torch.int16)
                answer = CoarseAnswer(grid, self.network.to_backend(log_odds, self._scene.image.backend))
            yield number, answer


class _StrokeVoxels:
    """All of a volume's strokes, read from the backend once. `places` has a row of (z, y, x) for each."""

    def __init__(self, scene: Scene) -> None:
        self.places, self.numbers = np.empty((0, 3), int), np.empty(0, int)
        self.bounds = scene.prompts.stroke_bounds
        if area := hull(self.bounds.values()):
            strokes = scene.prompts.strokes[area.slices]
            where = scene.image.backend.xp.nonzero(strokes)
            *axes, self.numbers = map(to_host, (*where, strokes[where]))
            self.places = np.stack(axes, 1) + area[2::-1]

    def marks_in(self, number: int, axis: int, index: int) -> Marks:
        is_here = self.places[:, axis] == index
        points, is_own = (
            np.delete(self.places[is_here], axis, 1)[:, ::-1] + 0.5,
            self.numbers[is_here] == number,
        )
        return Marks(None, points[is_own], points[~is_own])

    def axis_of(self, number: int) -> int:
        """The axis across the slices that were drawn on: along it, the fewest marked voxels touch."""
        own = self.places[self.numbers == number]
        strides = (own.max(initial=0) + 2) ** np.arange(3)
        keys = own @ strides
        touching = np.array([np.isin(keys + stride, keys).sum() for stride in strides])
        return int((touching * [1, 2, 2]).argmin())  # A ball or a line along z was drawn on z's slices too.

    def slices_of(self, number: int, axis: int) -> list[int]:
        """Those with the object's strokes, the most marked first."""
        indices, counts = np.unique(self.places[self.numbers == number, axis], return_counts=True)
        return [int(indices[k]) for k in np.argsort(-counts, kind="stable")]


class _Object:
    """One object's prompts, and the steps from them to its logits."""

    _range: Range  # once `find` has begun

    def __init__(
        self,
        slices: Slices,
        number: int,
        box: Region | None,
        strokes: _StrokeVoxels,
        report: Callable[[], None],
    ) -> None:
        self._slices, self._grid, self._report = slices, slices.grid, report
        self._number, self._box, self._strokes = number, box, strokes

    def find(self, level: int | None) -> tuple[CoarseGrid, Tensor]:
        if self._box and 1 not in self._box.shape:
            return self._in_box(self._box)
        return self._from_slices(level)

    def _in_box(self, box: Region) -> tuple[CoarseGrid, Tensor]:
        """The box may fit its middle slices badly, so the first answer gives better boxes for a second."""
        self._range, grid = self._slices.range_in(box), self._coarse_grid(self._grid.around(box, 1))
        axes = [0] if self._slices.is_film else self._axes_across(box)
        indices = {
            axis: self._sample(box, axis) if len(axes) > 1 else range(*box.spans[axis]) for axis in axes
        }
        tracks = [self._along(axis, box, indices[axis], box.centre) for axis in axes]
        logits = first = self._mean(tracks, grid, box)
        if not (first > 0).any():  # The axes disagree, so the surest one decides.
            logits = first = self._mean([max(tracks, key=lambda track: track.trust)], grid, box)
        if len(axes) > 1 and (again := self._again(first, grid, box, axes)):
            logits = (first + 2 * self._mean(again, grid, box)) / 3
        return grid, logits

    def _from_slices(self, level: int | None) -> tuple[CoarseGrid, Tensor]:
        """From a box on one slice, or from strokes on any."""
        box, frame = self._box, self._grid.frame
        axis = (
            box.shape.index(1) if box else 0 if self._slices.is_film else self._strokes.axis_of(self._number)
        )
        marked = [box.spans[axis][0]] if box else []
        marked += self._strokes.slices_of(self._number, axis)
        bounds = box or self._located(axis, marked[0], level)
        self._range = self._slices.range_in(bounds)
        track = self._track(axis, self._slices.crop_around(in_slice(bounds, axis), axis))
        for index in marked:
            if not track.has_reached(index):
                # A level was chosen in the whole slice. In a crop, the same level may be another thing.
                is_outlined = index == marked[0] and (box or level is not None)
                track.start(index, in_slice(bounds, axis) if is_outlined else None)
                track.follow(index, range(frame.shape[axis]))
        bounds = bounds.joined(hull(track.bounds))
        window = bounds.grown(*(math.ceil(_MARGIN * size) for size in bounds.shape)).clipped(frame)
        grid = self._coarse_grid(window.joined(self._strokes.bounds.get(self._number)))
        logits = track.sampled(grid)
        # What never ends may be moving through a grey film, whose other axes show no pictures.
        if self._slices.is_film or bounds.shape[axis] == frame.shape[axis] > 2 * max(
            in_slice(bounds, axis).shape
        ):
            return grid, logits
        others = [other for other in self._axes_across(bounds) if other != axis]
        if again := self._again(logits, grid, window, others, bounds):
            logits = self._mean([track, *again], grid, grid.window)
        return grid, logits

    def _located(self, axis: int, index: int, level: int | None) -> Region:
        """Only the whole slice can say how large a thing is from a click."""
        whole = in_slice(self._grid.frame, axis)
        self._range = self._slices.range_in(in_volume(whole, axis, index))
        found = self._track(axis, whole).start(index, None, level)
        own = bounds_of_points(self._strokes.marks_in(self._number, axis, index).own)
        return in_volume(hull([own, found.bounds]) or whole, axis, index)

    def _again(
        self, logits: Tensor, grid: CoarseGrid, area: Region, axes: list[int], bounds: Region | None = None
    ) -> list[Track]:
        """Along each axis through `area`, from a box round the largest section of what was found."""
        mask, tracks = (logits > 0).cpu().numpy(), []
        for axis in axes:
            indices, sections = self._sample(area, axis), np.moveaxis(mask, axis, 0)
            cells = (np.array(indices) - grid.window.spans[axis][0]) // grid.factors[axis]
            largest = int(np.convolve(sections[cells].sum((1, 2)), [1, 2, 1])[1:-1].argmax())
            if section := main_bounds(sections[cells[largest]]):
                box = in_slice(grid.pixels_under(in_volume(section, axis, int(cells[largest]))), axis)
                track = self._along(
                    axis, bounds or area, indices, in_volume(box, axis, indices[largest]), box
                )
                other = (track.sampled(grid) > 0).cpu().numpy()
                if 2 * (mask & other).sum() >= _LEAST_AGREEMENT * (mask.sum() + other.sum()):
                    tracks.append(track)
        return tracks

    def _along(
        self, axis: int, bounds: Region, indices: Sequence[int], start: Region, box: Region | None = None
    ) -> Track:
        outline = in_slice(bounds, axis)
        track = self._track(axis, self._slices.crop_around(outline, axis), is_boxed=True)
        index = min(indices, key=lambda index: abs(index - start.spans[axis][0]))
        track.start(index, box or outline)
        track.follow(index, indices)
        return track

    def _track(self, axis: int, crop: Region, is_boxed: bool = False) -> Track:
        marks_in = partial(self._strokes.marks_in, self._number, axis)
        return Track(self._slices, View(axis, crop, self._range), marks_in, self._report, is_boxed)

    def _axes_across(self, bounds: Region) -> list[int]:
        """Those whose slices show enough of the object, or else the thinnest."""
        axes = [axis for axis in range(3) if min(in_slice(bounds, axis).shape[1:]) >= _LEAST_SLICES]
        return axes or [int(np.argmin(bounds.shape))]

    def _sample(self, area: Region, axis: int) -> list[int]:
        """Slices at even steps from the middle, the two at the ends, and those that were drawn on."""
        (low, high), size = area.spans[axis], area.shape[axis]
        step = max(round(size / np.clip(size / 4, *_SEEN_SLICES)), 1)
        indices = {low, *range(low + size // 2 % step, high, step), high - 1}
        if self._number in self._strokes.bounds and axis == self._strokes.axis_of(self._number):
            indices.update(k for k in self._strokes.slices_of(self._number, axis) if low <= k < high)
        return sorted(indices)

    def _coarse_grid(self, window: Region) -> CoarseGrid:
        if not self._slices.is_film:
            return CoarseGrid.choose(self._grid, window, _CELLS)
        factor = math.ceil(math.sqrt(window.cells / _CELLS))  # Each frame keeps a plane of its own.
        return CoarseGrid(window, (1, *(min(factor, size) for size in window.shape[1:])))

    def _mean(self, tracks: Sequence[Track], grid: CoarseGrid, box: Region) -> Tensor:
        """Of their logits within the box. Tracks along several axes leave steps, which are smoothed."""
        logits = sum((track.sampled(grid) for track in tracks[1:]), tracks[0].sampled(grid)) / len(tracks)
        if len(tracks) > 1:
            sides = grid.cell_sides(self._grid)
            reach = [int(side < 1.5 * min(sides)) for side in sides]
            sizes = [2 * one + 1 for one in reach]
            padded = functional.pad(logits[None, None], np.repeat(reach[::-1], 2).tolist(), "replicate")
            logits = functional.avg_pool3d(padded, sizes, 1)[0, 0]
        inside, cells = torch.full_like(logits, -MOST_LOGIT), grid.cells_over(box).slices
        inside[cells] = logits[cells]
        return inside
