"""A segmentation that follows edits."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from threading import Event
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels import ChannelAxis, Region, bounds_of, hull
from gpucore.prior_kinds import PriorKind
from gpucore.runtime import (
    Array,
    BackendName,
    InputError,
    Monitor,
    as_array,
    choose_backend,
    to_host,
)
from gpucore.segmentation._corrector import Corrector
from gpucore.segmentation._edits import NOTHING
from gpucore.segmentation._model import AppearanceModel, check_model
from gpucore.segmentation._segmenter import Segmenter
from gpucore.segmentation._settings import SegmentSettings
from gpucore.segmentation.corrections._guard import Guard, Kept
from gpucore.segmentation.corrections._runs import ZEROS, CodedPlane, Runs
from gpucore.segmentation.features._image import FeatureImage
from gpucore.segmentation.learned._encoding import ImageEncoding, checked_level
from gpucore.segmentation.prompts._boxes import Box, Boxes, checked_boxes
from gpucore.segmentation.prompts._numbers import MOST_OBJECTS, checked_number, label_dtype
from gpucore.segmentation.prompts._prior import Prior
from gpucore.segmentation.prompts._strokes import checked_strokes


@dataclass(frozen=True)
class LabelPatch:
    """New labels for the block whose first pixel is (x0, y0, z0). They have three axes in a volume."""

    x0: int
    y0: int
    labels: NDArray[np.unsignedinteger]
    z0: int = 0


class LiveSegmentation:
    """An image's network, kept so that each edit costs only a warm solve. One thread at a time may use it.

    Edits do not solve. While a stroke is drawn, call `update`, and when it ends, `commit`. A stroke then only
    adds pixels to its object or, if it is of the background, only removes them. `refit` solves again from all
    the marks, as `segment` does. Results are NumPy arrays.
    The image and the prompts are as for `segment`. Object numbers may have gaps.

    Examples
    --------
    >>> image = np.zeros((40, 60), np.uint8)
    >>> image[10:30, 20:45] = 200
    >>> live = LiveSegmentation(image, backend="cpu")
    >>> live.set_box((15, 5, 50, 35))
    >>> patch = live.commit()
    >>> patch.x0, patch.y0, patch.labels.shape
    (20, 10, (20, 25))
    >>> live.set_strokes(50, 2, np.ones((2, 3), int))
    >>> live.update().labels.tolist()
    [[1, 1, 1], [1, 1, 1]]
    """

    def __init__(
        self,
        image: Array,
        *,
        spacing: Sequence[float] | None = None,
        channel_axis: ChannelAxis = "auto",
        backend: BackendName = "auto",
    ) -> None:
        self._backend = chosen = choose_backend(backend, image)
        with chosen.active():
            self._image = FeatureImage(chosen, image, spacing, channel_axis)
            self._segmenter = Segmenter(self._image, is_live=True)
            self._corrector = Corrector(self._segmenter)
            self._shown = chosen.xp.zeros(self._image.grid.frame.shape, np.int32)  # as the caller has them
        self._grid, self._prompts = self._image.grid, self._segmenter.prompts
        self._highest_shown = 0
        self._settings = SegmentSettings()
        self._model: AppearanceModel | None = None
        self._modelled = NOTHING.history  # that of `_model`
        self._guard: Guard | None = None  # The caller has `_shown` as this allows it,
        self._guarded: Region | None = None  # which may differ there.

    @property
    def backend(self) -> Literal["cuda", "cpu"]:
        return self._backend.name

    @property
    def model(self) -> AppearanceModel | None:
        return self._model

    @property
    def hint(self) -> str | None:
        """What the user must still draw before there is anything to solve."""
        has_object = self._prompts.numbers or self._corrector.kept.numbers
        return None if has_object else "Draw a box around the object, or paint on it."

    def labels(self) -> NDArray[np.unsignedinteger]:
        """A copy of the labels, as the last patch left them."""
        with self._backend.active():
            return self._fetch(self._grid.frame).reshape(self._grid.shape)

    def set_box(self, box: Box | None, number: int = 1) -> None:
        """Give object `number` a box, or take its box away."""
        number = checked_number(number)
        others = {key: region for key, region in self._prompts.boxes.items() if key != number}
        self._prompts.set_boxes(others | checked_boxes(self._grid, {number: box}))
        self._corrector.note_prompt(number)

    def set_strokes(self, x0: int, y0: int, patch: Array, z0: int = 0) -> None:
        """Replace a block of the strokes: k is object k, -1 background, and 0 erases.

        In a volume, `patch` is (slices, rows, columns), or (rows, columns) for slice `z0` alone.
        """
        with self._backend.active():
            strokes, highest = checked_strokes(self._grid, x0, y0, z0, patch)
            if strokes.region.cells:
                self._prompts.set_strokes(strokes, highest)
                self._corrector.note_strokes(strokes)

    def set_prior(self, prior: Array | None, *, prior_kind: PriorKind | None = None) -> None:
        """Replace the prior, or take it away. `prior_kind` is as for `segment`."""
        with self._backend.active():
            checked, before = Prior.checked(self._image, prior, prior_kind), self._prompts.prior_bounds
            self._prompts.set_prior(checked)
        for number in {*before, *self._prompts.prior_bounds}:
            self._corrector.note_prompt(number, is_prior=True)

    def keep(self, numbers: Iterable[int], *, locked: Iterable[int] = ()) -> None:
        """Say which objects keep their committed masks through `refit`, and any new box, prior or setting.

        Strokes still correct them, one way, and no other object's correction spreads into them. Those that
        are `locked` are kept too, and neither gain nor lose a pixel.
        """
        self._corrector.keep(*_checked_kept(numbers, locked))

    def configure(self, settings: SegmentSettings) -> None:
        """With new settings, the next solve is a `refit`. A new `model` alone is only for what follows."""
        if not isinstance(settings, SegmentSettings):
            raise InputError(f"settings is {settings!r}. Give a gpucore.SegmentSettings.")
        self._settings = settings

    def set_encoding(self, encoding: ImageEncoding) -> None:
        """Use this encoding of the image whenever the settings name its model."""
        if encoding._views.frame != self._grid.frame:
            raise InputError(f"The encoding is of another image than this one ({self._grid.size_text}).")
        self._segmenter.sources.views = encoding._views

    def set_level(self, level: int | None, number: int = 1) -> None:
        """Say what a lone click on object `number` means to a model: 0 is the whole, 1 and 2 are parts."""
        number, levels = checked_number(number), self._segmenter.sources.levels
        if checked_level(level) != levels.pop(number, None):
            self._corrector.note_prompt(number)
        if level is not None:
            levels[number] = level

    def restore(
        self,
        *,
        boxes: Boxes,
        strokes: Array,
        prior: Array | None = None,
        prior_kind: PriorKind | None = None,
        labels: Array,
        model: AppearanceModel | None,
        settings: SegmentSettings,
        kept: Iterable[int] = (),
        locked: Iterable[int] = (),
    ) -> None:
        """Take up a state that was seen before, without solving.

        Strokes and boxes that are newer than `model` wait for the next `commit`. Without a model, corrections
        go on from `labels`. `kept` and `locked` are as for `keep`. Such objects need no prompt.
        """
        with self._backend.active():
            strokes, labels = to_host(as_array(strokes, "strokes")), to_host(as_array(labels, "labels"))
            if not strokes.shape == labels.shape == self._grid.shape:
                raise InputError(f"strokes and labels must have the image's shape, {self._grid.shape}.")
            highest = int(labels.max()) if labels.dtype.kind in "biu" else -1
            if not 0 <= highest <= MOST_OBJECTS or labels.min() < 0:
                raise InputError(f"labels must be whole numbers from 0 to {MOST_OBJECTS:,}.")
            regions = checked_boxes(self._grid, boxes)
            resampled = Prior.checked(self._image, prior, prior_kind)
            # Only the strokes' block and the labels' runs cross to the device, so that undo is quick.
            frame = self._grid.frame
            marked = bounds_of(strokes.astype(bool).reshape(frame.shape), frame) or frame.centre
            marks = checked_strokes(self._grid, marked.x0, marked.y0, marked.z0, marked.of(strokes))
            held = Kept(*_checked_kept(kept, locked), model._drawn if model else ZEROS)
            if model:
                check_model(model, self._image.features)  # Nothing changes until all is checked.
            self._settings, self._model = settings, model
            self._prompts.set_boxes(regions)
            self._prompts.set_prior(resampled)
            self._prompts.strokes.fill(0)
            self._prompts.set_strokes(*marks)
            self._segmenter.sources.levels = dict(model.levels) if model else {}
            self._shown.fill(0)
            CodedPlane(self._backend, self._shown, ZEROS).write(runs := Runs.of(labels))
            self._highest_shown, self._guard, self._guarded = highest, None, None
            committed = model._committed if model else NOTHING
            self._corrector.restore(committed, runs, settings, held)
            self._modelled = committed.history

    def update(self, *, cancel: Event | None = None) -> LabelPatch | None:
        """Show roughly what `commit` would give, quickly. Returns what changed, if anything.

        Strokes go one way from the committed labels. Only an object that is new, or has a new box, level or
        prior, is fitted.
        """
        return self._solve(self._corrector.update, cancel)

    def commit(self, *, cancel: Event | None = None) -> LabelPatch | None:
        """End a correction: apply the strokes made since the last `commit` or `refit`, one way.

        An object that is new, or has a new box, level or prior, is solved afresh, and the others stand still.
        If strokes were erased, the remaining corrections are made again in their order.
        """
        return self._solve(self._corrector.commit, cancel)

    def refit(self, *, cancel: Event | None = None) -> LabelPatch | None:
        """Solve again from all the marks, whatever their order."""
        return self._solve(self._corrector.refit, cancel)

    def _solve(
        self, solve: Callable[[SegmentSettings, Monitor], Region | None], cancel: Event | None
    ) -> LabelPatch | None:
        """If it does not end, the model and the labels stay as they were, and the edits still wait."""
        with self._backend.active():
            monitor = Monitor(cancel=cancel)
            monitor.report("cutting", 0)
            try:
                area = solve(self._settings, monitor)
            except BaseException:
                self._corrector.drop_preview()
                raise
            committed, levels = self._corrector.committed, self._segmenter.sources.levels
            self._highest_shown = self._corrector.highest
            if not self._highest_shown or (
                self._settings.method == "watershed" and not self._corrector.kept.holds_any
            ):
                self._model = None
            elif not self._model or committed.history is not self._modelled or self._model.levels != levels:
                self._model = AppearanceModel(committed, levels, self._grid.frame, self._corrector.kept.drawn)
                self._modelled = committed.history
            return self._show(area)

    def _show(self, area: Region | None) -> LabelPatch | None:
        """What has changed since the last patch. Only that block crosses to the host."""
        changed = area and self._image.planes.copy_changes(self._segmenter.labels, self._shown, area)
        if (guard := self._corrector.guard) is not self._guard:
            changed, self._guard, self._guarded = hull([changed, self._guarded]), guard, None
        if changed is None:
            return None
        if guard is not None:
            self._guarded = changed.joined(self._guarded)
        labels = self._fetch(changed)
        return LabelPatch(changed.x0, changed.y0, labels if self._grid.is_volume else labels[0], changed.z0)

    def _fetch(self, area: Region) -> NDArray[np.unsignedinteger]:
        labels = to_host(self._image.planes.crop(self._shown, area, label_dtype(self._highest_shown)))
        return labels if self._guard is None else self._guard.within(area, labels).astype(labels.dtype)


def _checked_kept(numbers: Iterable[int], locked: Iterable[int]) -> tuple[frozenset[int], frozenset[int]]:
    locked = frozenset(map(checked_number, locked))
    return locked.union(map(checked_number, numbers)), locked


def warm_up(backend: BackendName = "auto") -> Literal["cuda", "cpu"]:
    """Compile what live segmentation needs, so that the first stroke does not wait. Returns the backend."""
    image = np.zeros((100, 120, 3), np.uint8)
    image[30:70, 30:90] = 255
    live = LiveSegmentation(image, backend=backend)
    live.set_strokes(50, 50, np.ones((2, 2), np.int32))
    live.refit()
    live.set_box((5, 5, 115, 95))
    live.refit()
    live.set_strokes(30, 30, np.full((2, 2), -1, np.int32))
    live.update()
    live.commit()
    live.set_strokes(70, 40, np.full((2, 2), 2, np.int32))
    live.update()
    live.commit()
    live.refit()  # of two objects that overlap
    return live.backend
