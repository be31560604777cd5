"""A segmentation that follows edits."""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Event
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels import ChannelAxis, Region
from gpucore.prior_kinds import PriorKind
from gpucore.runtime import (
    Array,
    BackendName,
    Cancelled,
    InputError,
    Monitor,
    as_array,
    choose_backend,
    to_host,
)
from gpucore.segmentation._model import AppearanceModel, objects_of
from gpucore.segmentation._segmenter import Segmenter
from gpucore.segmentation._settings import SegmentSettings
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

    Edits do not solve. While a stroke is drawn, call `update`, which keeps the colour model frozen. When it
    ends, call `refit`, which gives what `segment` would for the same prompts. Results are NumPy arrays.
    The image and the prompts are as for `segment`. Object numbers may have gaps.

    Examples
    --------
    >>> image = np.zeros((40, 60), np.uint8)
    >>> image[10:30, 20:45] = 200
    >>> live = LiveSegmentation(image, backend="cpu")
    >>> live.set_box((15, 5, 50, 35))
    >>> patch = live.refit()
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
            self._shown = chosen.xp.zeros(self._image.grid.frame.shape, np.int32)  # as the caller has them
        self._grid, self._prompts = self._image.grid, self._segmenter.prompts
        self._highest_shown = 0
        self._settings = SegmentSettings()
        self._model: AppearanceModel | None = None

    @property
    def backend(self) -> Literal["cuda", "cpu"]:
        return self._backend.name

    @property
    def model(self) -> AppearanceModel | None:
        return self._model

    @property
    def hint(self) -> str | None:
        """What the user must still draw before there is anything to solve."""
        return None if self._prompts.numbers else "Draw a box around the object, or paint on it."

    def labels(self) -> NDArray[np.unsignedinteger]:
        """A copy of the labels, as the last patch left them."""
        with self._backend.active():
            return self._fetch(self._grid.frame).reshape(self._grid.shape)

    def set_box(self, box: Box | None, number: int = 1) -> None:
        """Give object `number` a box, or take its box away."""
        number = checked_number(number)
        others = {key: region for key, region in self._prompts.boxes.items() if key != number}
        self._prompts.set_boxes(others | checked_boxes(self._grid, {number: box}))
        self._segmenter.outdated.add(number)

    def set_strokes(self, x0: int, y0: int, patch: Array, z0: int = 0) -> None:
        """Replace a block of the strokes: k is object k, -1 background, and 0 erases.

        In a volume, `patch` is (slices, rows, columns), or (rows, columns) for slice `z0` alone.
        """
        with self._backend.active():
            strokes, highest = checked_strokes(self._grid, x0, y0, z0, patch)
            if strokes.region.cells:
                self._prompts.set_strokes(strokes, highest)
                self._segmenter.note_strokes(strokes.region)

    def set_prior(self, prior: Array | None, *, prior_kind: PriorKind | None = None) -> None:
        """Replace the prior, or take it away. `prior_kind` is as for `segment`."""
        with self._backend.active():
            checked, before = Prior.checked(self._image, prior, prior_kind), self._prompts.prior_bounds
            self._prompts.set_prior(checked)
        self._segmenter.outdated.update(before, self._prompts.prior_bounds)

    def configure(self, settings: SegmentSettings) -> None:
        """With new settings, the next `update` is a `refit`. A new `model` alone is only for what follows."""
        if not isinstance(settings, SegmentSettings):
            raise InputError(f"settings is {settings!r}. Give a gpucore.SegmentSettings.")
        self._settings = settings

    def set_encoding(self, encoding: ImageEncoding) -> None:
        """Use this encoding of the image whenever the settings name its model."""
        if encoding._views.frame != self._grid.frame:
            raise InputError(f"The encoding is of another image than this one ({self._grid.size_text}).")
        self._segmenter.sources.views = encoding._views

    def set_level(self, level: int | None, number: int = 1) -> None:
        """Say what a lone click on object `number` means to a model: 0 is the whole, and 1 and 2 are parts."""
        number, levels = checked_number(number), self._segmenter.sources.levels
        if checked_level(level) != levels.pop(number, None):
            self._segmenter.outdated.add(number)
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
    ) -> None:
        """Take up a state that was seen before, without solving."""
        with self._backend.active():
            strokes, labels = as_array(strokes, "strokes"), as_array(labels, "labels")
            if not strokes.shape == labels.shape == self._grid.shape:
                raise InputError(f"strokes and labels must have the image's shape, {self._grid.shape}.")
            highest = int(labels.max()) if labels.dtype.kind in "biu" else -1
            if not 0 <= highest <= MOST_OBJECTS or labels.min() < 0:
                raise InputError(f"labels must be whole numbers from 0 to {MOST_OBJECTS:,}.")
            regions = checked_boxes(self._grid, boxes)
            resampled = Prior.checked(self._image, prior, prior_kind)
            marks = checked_strokes(self._grid, 0, 0, 0, strokes)
            objects_of(model, self._image.features)  # Nothing changes until all is checked.
            self._settings, self._model = settings, model
            self._prompts.set_boxes(regions)
            self._prompts.set_prior(resampled)
            self._prompts.set_strokes(*marks)
            self._segmenter.settings, self._segmenter.outdated = settings, set()
            self._shown = self._backend.array(labels.astype(np.int32, order="C").reshape(self._shown.shape))
            self._highest_shown = highest
            self._return_to_shown()

    def update(self, *, cancel: Event | None = None) -> LabelPatch | None:
        """Solve with the model frozen; only an object that is new, or has a new box or prior, is fitted.

        Returns what changed, if anything.
        """
        return self._solve(cancel, refit=False)

    def commit(self, *, cancel: Event | None = None) -> LabelPatch | None:
        """End a correction. For now it solves again from all the marks."""
        return self._solve(cancel, refit=True)

    def refit(self, *, cancel: Event | None = None) -> LabelPatch | None:
        """Fit the model anew and solve. If it is cancelled, the model and the labels stay as they were."""
        return self._solve(cancel, refit=True)

    def _solve(self, cancel: Event | None, refit: bool) -> LabelPatch | None:
        with self._backend.active():
            try:
                if self._segmenter.solve(self._settings, Monitor(cancel=cancel), refit=refit):
                    self._model = self._segmenter.model()
            except (Cancelled, KeyboardInterrupt):
                self._return_to_shown()
                raise
            return self._show()

    def _return_to_shown(self) -> None:
        """Put the solver back to the model and the labels that the caller last saw."""
        self._segmenter.adopt(self._model)
        extents = self._image.planes.find_bounds(self._shown, self._grid.frame, self._highest_shown)
        self._segmenter.expansion.start_from(self._shown, extents)

    def _show(self) -> LabelPatch | None:
        """What has changed since the last patch. Only that block crosses to the host."""
        expansion, self._highest_shown = self._segmenter.expansion, max(self._prompts.numbers, default=0)
        area, expansion.changed = expansion.changed, None
        changed = area and self._image.planes.copy_changes(expansion.labels, self._shown, area)
        if changed is None:
            return None
        labels = self._fetch(changed)
        return LabelPatch(changed.x0, changed.y0, labels if self._grid.is_volume else labels[0], changed.z0)

    def _fetch(self, area: Region) -> NDArray[np.unsignedinteger]:
        return to_host(self._image.planes.crop(self._shown, area, label_dtype(self._highest_shown)))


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
    return live.backend
