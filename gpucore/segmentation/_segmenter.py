"""Runs the steps in order, for the objects that are solved afresh. Both public calls use it."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from gpucore.pixels import Region, hull, regions
from gpucore.runtime import Array, Monitor
from gpucore.segmentation._settings import SegmentSettings
from gpucore.segmentation._sources import Sources
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer, CoarseAnswers
from gpucore.segmentation.energy._object_energy import ObjectEnergies
from gpucore.segmentation.energy._pairwise import PairwiseTerm
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.energy._zones import Zone, has_zones, in_zones
from gpucore.segmentation.expansion._expansion import Expansion
from gpucore.segmentation.features._image import FeatureImage
from gpucore.segmentation.grabcut._coarse_fit import with_colors_of
from gpucore.segmentation.watershed._seeds import label_by_watershed
from gpucore.segmentation.watershed._watershed import Watershed

_RESCUES = 3  # rounds for boxes that are left empty, since one rescued object may push out another


class Segmenter:
    """Its result is `labels`. Unless it `is_live` no edit may follow, which saves much memory."""

    def __init__(self, image: FeatureImage, *, is_live: bool) -> None:
        self._image, self._is_live, self.scene = image, is_live, Scene(image)
        self.prompts = self.scene.prompts
        self.sources = Sources(self.scene)
        self._zoned, self._zones = self.scene, list[Zone]()  # the scene as the objects see it
        self.pictures: list[Zone] = []  # in a mosaic, the objects and the beta of each
        if is_live:
            _ = self.scene.terms  # Made now, so that the first stroke does not wait for them.
        self.labels: Array = image.backend.xp.zeros(image.grid.frame.shape, np.int32)
        self._objects: dict[int, ObjectEnergies] = {}  # the batch of each
        self._expansion: Expansion | None = None
        self._watershed = Watershed(image.backend, image.features, image.grid.spacing)
        self._edited: Region | None = None  # bounds the strokes since the last cut

    @property
    def window(self) -> Region | None:
        """Bounds where the objects may go, besides under their strokes."""
        return hull(regions.hull_of(one.answers.grids.windows[one.answers.chosen]) for one in self._batches())

    def without_colors(self) -> list[int]:
        """The objects that have no data term."""
        return [number for number, one in self._objects.items() if one.answers.mixtures is None]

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
        """On the host, and at the whole image's scale, which stays the same whatever objects follow."""
        answers = {k: answer for one in self._batches() for k, answer in one.answers.on_host().items()}
        if self._zones:
            answers = {number: with_colors_of(self.scene, number, one) for number, one in answers.items()}
        return answers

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
            self._expansion, self._zoned, self._zones = None, self.scene, []
        elif batch := self._objects.pop(number, None):
            batch.drop(number)

    def note_strokes(self, area: Region) -> None:
        self._edited = area.joined(self._edited)
        if self._expansion:
            self._expansion.note_strokes(area)
        for one in self._batches():
            one.note_strokes(area)

    def adopt(self, answers: Mapping[int, CoarseAnswer], settings: SegmentSettings) -> None:
        """Take stored answers in place of a source's."""
        for number, answer in answers.items():
            moved = answer.moved(lambda values: self._image.backend.array(values.copy()))
            self._add(CoarseAnswers.of(self._image.backend, {number: moved}), settings)

    def find_answers(
        self, numbers: Collection[int], settings: SegmentSettings, monitor: Monitor, may_crop: bool = True
    ) -> bool:
        """Give just these objects answers, keeping those that still suit. Returns whether any changed."""
        stale = (self._objects.keys() - set(numbers)).union(*(one.outgrown() for one in self._batches()))
        for number in stale:
            self.forget(number)
        if stale or self._objects.keys() != set(numbers) or self._zoned_numbers() - set(numbers):
            self._choose_zones(numbers, settings)
        new = sorted(set(numbers) - self._objects.keys())
        if new:
            monitor.report("fitting", 0, len(new))
        done = 0
        for answers in self.sources.answers(self._zoned, new, settings, monitor, may_crop):
            self._add(answers, settings)
            if (done := done + int(answers.chosen.sum())) < len(new):
                monitor.report("fitting", done, len(new))
        return bool(stale or new)

    def _add(self, answers: CoarseAnswers, settings: SegmentSettings) -> None:
        batch = ObjectEnergies(self._zoned, answers, settings.color_weight)
        self._objects |= dict.fromkeys(answers.numbers, batch)
        if not self._is_live:
            batch.freeze()

    def _batches(self) -> list[ObjectEnergies]:
        return [*dict.fromkeys(self._objects.values())]

    def _zoned_numbers(self) -> set[int]:
        return {number for zone in self._zones for number in zone.numbers}

    def _choose_zones(self, numbers: Collection[int], settings: SegmentSettings) -> None:
        """A model sees whole slices, so its objects have none. Mixtures suit only the scale of their fit."""
        is_modelled = settings.model or self.without_colors()
        is_zoned = not is_modelled and has_zones(self.scene, numbers)
        if is_zoned or self._zones:
            self.forget()
        if is_zoned:
            self._zoned, self._zones = in_zones(self.scene, numbers)

    def cut(self, settings: SegmentSettings, monitor: Monitor, held: Array = None) -> None:
        """Cut the objects into `labels`, which must have none of their pixels. See `Expansion` for `held`."""
        self._expansion = self._edited = None
        if not self._objects:
            return
        expansion = Expansion(self._zoned, self._batches(), self._pairwise(settings), self.labels, held)
        self._expansion = expansion
        expansion.refresh()
        expansion.sweep(np.ones(len(self._objects), bool), monitor)
        expansion.sweep(expansion.strengthen_weak(), monitor)
        expansion.settle(expansion.veto_islands(), monitor)
        expansion.drop_specks()
        # A box may lie among others, and in a volume a small object has much border to pay for.
        groups = [picture.numbers for picture in self.pictures] or [[*self._objects]]
        at_risk = {k for group in groups if len(group) > 1 or self._image.grid.is_volume for k in group}
        for left in reversed(range(_RESCUES if at_risk else 0)):
            if not (lost := expansion.strengthen_lost(at_risk)).any():
                break
            expansion.settle(lost, monitor)
            if left:  # In the end, specks are better than nothing.
                expansion.drop_specks()

    def follow_strokes(self, highest: int, settings: SegmentSettings, monitor: Monitor) -> Region | None:
        """To keep up with the brush, move only the objects that need it, once. Returns where labels changed.

        No stroke or label is above `highest`.
        """
        if self._expansion is None or self._edited is None:
            return None
        expansion, chosen = self._expansion, self._expansion.objects_near(self._edited, highest)
        expansion.changed = None
        expansion.refresh()
        expansion.sweep(chosen, monitor)
        self._edited = None
        return expansion.changed

    def _pairwise(self, settings: SegmentSettings) -> PairwiseTerm:
        """The objects of a picture or a zone, or else all, share their beta, which must suit the faintest."""
        gains = {
            number: gain
            for one in self._batches()
            for number, gain in zip(
                one.answers.numbers, one.answers.contrast_gains[one.answers.chosen].tolist(), strict=True
            )
        }

        def contrast(numbers: Iterable[int]) -> float:
            return self._image.scale._replace(
                contrast_gain=max(map(gains.__getitem__, numbers))
            ).most_contrast

        term = PairwiseTerm.choose(
            self._image.grid, settings.smoothness, settings.connectivity, contrast(gains)
        )
        betas = {
            k: beta
            for zone in self.pictures or self._zones
            for beta in [max(zone.beta, 1 / contrast(zone.numbers))]
            for k in zone.numbers
        }
        return term._replace(least_betas=tuple(betas[number] for number in sorted(gains))) if betas else term
