"""Runs the steps in order, for the objects that are solved afresh. Both public calls use it."""

from collections.abc import Collection, Mapping

import numpy as np

from gpucore.pixels import Region, hull
from gpucore.runtime import Array, Monitor, to_host
from gpucore.segmentation._settings import SegmentSettings
from gpucore.segmentation._sources import Sources
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer
from gpucore.segmentation.energy._object_energy import ObjectEnergy
from gpucore.segmentation.energy._pairwise import PairwiseTerm
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.expansion._expansion import Expansion
from gpucore.segmentation.features._image import UNCAPPED, FeatureImage
from gpucore.segmentation.watershed._seeds import label_by_watershed
from gpucore.segmentation.watershed._watershed import Watershed


class Segmenter:
    """Its result is `labels`. Unless it `is_live` no edit may follow, which saves much memory."""

    def __init__(self, image: FeatureImage, *, is_live: bool) -> None:
        self._image, self._is_live, self.scene = image, is_live, Scene(image)
        self.prompts = self.scene.prompts
        self.sources = Sources(self.scene)
        self.labels: Array = image.backend.xp.zeros(image.grid.frame.shape, np.int32)
        self._objects: dict[int, ObjectEnergy] = {}
        self._expansion: Expansion | None = None
        self._watershed = Watershed(image.backend, image.features, image.grid.spacing)
        self._edited: Region | None = None  # bounds the strokes since the last cut

    @property
    def window(self) -> Region | None:
        """Bounds where the objects may go, besides under their strokes."""
        return hull(one.answer.grid.window for one in self._objects.values())

    def without_colors(self) -> list[int]:
        """The objects that have no data term."""
        return [number for number, one in self._objects.items() if one.answer.mixtures is None]

    def empty(self) -> list[int]:
        """After `solve`: the objects that have a prompt and no pixel. One with a stroke always has some."""
        numbers = self.prompts.numbers
        if self._expansion and len(numbers) == 1:  # Nothing can take its pixels, so the host need not wait.
            return [] if self._expansion.changed else numbers
        if self.prompts.stroke_bounds.keys() >= set(numbers):
            return []
        found = self._image.planes.find_bounds(self.labels, self._image.grid.frame, numbers[-1])
        return [number for number in numbers if number not in found]

    def answers(self) -> dict[int, CoarseAnswer]:
        """On the host."""
        return {number: one.answer.moved(to_host) for number, one in self._objects.items()}

    def solve(self, settings: SegmentSettings, monitor: Monitor) -> None:
        """Find all the objects, with none that came before."""
        if settings.method == "watershed" and self.prompts.numbers:
            self.labels[...] = label_by_watershed(self.scene, self._watershed, monitor)
        else:
            self.find_answers(self.prompts.numbers, settings, monitor)
            self.cut(settings, monitor)

    def forget(self, number: int | None = None) -> None:
        """Drop an object's coarse answer, or all of them."""
        if number is None:
            self._objects.clear()
            self._expansion = None
        else:
            self._objects.pop(number, None)

    def note_strokes(self, area: Region) -> None:
        self._edited = area.joined(self._edited)
        if self._expansion:
            self._expansion.note_edit(area)
        for one in self._objects.values():
            one.note_strokes(area)

    def adopt(self, answers: Mapping[int, CoarseAnswer], settings: SegmentSettings) -> None:
        """Take stored answers in place of a source's."""
        for number, answer in answers.items():
            moved = answer.moved(lambda values: self._image.backend.array(values.copy()))
            self._objects[number] = ObjectEnergy(self.scene, number, moved, settings.color_weight)

    def find_answers(
        self, numbers: Collection[int], settings: SegmentSettings, monitor: Monitor, may_crop: bool = True
    ) -> bool:
        """Give just these objects answers, keeping those that still suit. Returns whether any changed."""
        stale = [k for k, one in self._objects.items() if k not in numbers or not one.covers_prompts]
        for number in stale:
            del self._objects[number]
        new = sorted(set(numbers) - self._objects.keys())
        if new:
            monitor.report("fitting", 0, len(new))
        for done, (number, answer) in enumerate(self.sources.answers(new, settings, monitor, may_crop), 1):
            one = self._objects[number] = ObjectEnergy(self.scene, number, answer, settings.color_weight)
            one.refresh()
            if not self._is_live:
                one.freeze()
            if done < len(new):
                monitor.report("fitting", done, len(new))
        return bool(stale or new)

    def cut(self, settings: SegmentSettings, monitor: Monitor, held: Array = None) -> None:
        """Cut the objects into `labels`, which must have none of their pixels. See `Expansion` for `held`."""
        self._expansion = expansion = Expansion(self.scene, self._objects, self.labels, held)
        numbers, pairwise = sorted(self._objects), self._pairwise(settings)
        self._sweep(expansion, numbers, pairwise, monitor)
        if weak := expansion.strengthen_weak():
            expansion.sweep(weak, pairwise, monitor)
        if with_islands := [number for number in numbers if expansion.veto_islands(number)]:
            expansion.sweep(with_islands, pairwise, monitor)
        expansion.settle(pairwise, monitor)
        expansion.drop_specks()
        # In a volume a small object has much border to pay for, and neighbours on every side.
        if self._image.grid.is_volume and len(numbers) > 1 and (lost := expansion.strengthen_lost()):
            expansion.sweep(lost, pairwise, monitor)
            expansion.settle(pairwise, monitor)

    def follow_strokes(self, highest: int, settings: SegmentSettings, monitor: Monitor) -> Region | None:
        """To keep up with the brush, move only the objects that need it, once. Returns where labels changed.

        No stroke or label is above `highest`.
        """
        if self._expansion is None or self._edited is None:
            return None
        numbers = set(self._objects)
        if len(numbers) > 1:
            marked = self._image.planes.find_bounds(self.prompts.strokes, self._edited, highest)
            numbers &= {*marked, *self._expansion.objects_near(self._edited, highest)}
        self._expansion.changed = None
        self._sweep(self._expansion, sorted(numbers), self._pairwise(settings), monitor)
        return self._expansion.changed

    def _sweep(
        self, expansion: Expansion, numbers: list[int], pairwise: PairwiseTerm, monitor: Monitor
    ) -> None:
        for number in numbers:
            if changed := self._objects[number].refresh():
                expansion.note_edit(changed, number)
        expansion.sweep(numbers, pairwise, monitor)
        self._edited = None

    def _pairwise(self, settings: SegmentSettings) -> PairwiseTerm:
        """All objects share the pairwise term, which must suit the faintest."""
        contrast = min((one.scale.most_contrast for one in self._objects.values()), default=UNCAPPED)
        return PairwiseTerm.choose(self._image.grid, settings.smoothness, settings.connectivity, contrast)
