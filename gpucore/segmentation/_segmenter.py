"""Runs the steps in order, and repeats only those that an edit has outdated. Both public calls use it."""

from dataclasses import replace

from gpucore.pixels import Region
from gpucore.runtime import Monitor, to_host
from gpucore.segmentation._model import AppearanceModel, objects_of
from gpucore.segmentation._settings import SegmentSettings
from gpucore.segmentation._sources import Sources
from gpucore.segmentation.energy._object_energy import ObjectEnergy
from gpucore.segmentation.energy._pairwise import PairwiseTerm
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.expansion._expansion import Expansion
from gpucore.segmentation.features._image import UNCAPPED, FeatureImage
from gpucore.segmentation.watershed._seeds import label_by_watershed
from gpucore.segmentation.watershed._watershed import Watershed


class Segmenter:
    """Its result is `expansion.labels`. Unless it `is_live` no edit may follow, which saves much memory."""

    def __init__(self, image: FeatureImage, *, is_live: bool) -> None:
        self._image, self._is_live, self._scene = image, is_live, Scene(image)
        self.prompts = self._scene.prompts
        self.sources = Sources(self._scene)
        self._objects: dict[int, ObjectEnergy] = {}
        self.expansion = Expansion(self._scene, self._objects)
        self._watershed = Watershed(image.backend, image.features, image.grid.spacing)
        self.settings = SegmentSettings()  # that the coarse answers were found with
        self.outdated: set[int] = set()  # objects whose box or prior has changed since their coarse answer
        self._edited: Region | None = None  # bounds the strokes since the last solve
        self._is_adopted = False

    def model(self) -> AppearanceModel | None:
        objects = {number: one.answer.moved(to_host) for number, one in self._objects.items()}
        return AppearanceModel(objects) if objects else None

    def adopt(self, model: AppearanceModel | None) -> None:
        """Replace the coarse answers by stored ones. The prompts and `settings` must be in place."""
        array, weight = self._image.backend.array, self.settings.color_weight
        self._objects.clear()
        for number, answer in objects_of(model, self._image.features).items():
            self._objects[number] = ObjectEnergy(self._scene, number, answer.moved(array), weight)
        self._is_adopted = True

    def note_strokes(self, area: Region) -> None:
        self._edited = area.joined(self._edited)
        self.expansion.note_edit(area)
        for one in self._objects.values():
            one.note_strokes(area)

    def solve(self, settings: SegmentSettings, monitor: Monitor, *, refit: bool) -> bool:
        """Bring the labels up to date. Returns whether the model may have changed.

        Without `refit`, the coarse answers that still suit the prompts are kept.
        """
        numbers, had = self.prompts.numbers, len(self._objects)
        if settings.method == "watershed" and numbers:
            labels = label_by_watershed(self._scene, self._watershed, monitor)
            self.adopt(None)
            self.expansion.start_from(labels, dict.fromkeys(numbers, self._image.grid.frame))
            return True
        # A model that becomes ready leaves the objects that are there as they are.
        if refit or replace(settings, model=None) != replace(self.settings, model=None) or not had:
            self.adopt(None)
            self.expansion.start_from(None, {})
        self.expansion.keep_only(numbers)
        new = self._renew_answers(settings, monitor, may_crop=refit)
        self._cut(new, self._is_adopted or bool(self.outdated) or had > len(numbers), settings, monitor)
        self.settings, self.outdated, self._edited, self._is_adopted = settings, set(), None, False
        return bool(new) or had != len(numbers)

    def _renew_answers(self, settings: SegmentSettings, monitor: Monitor, may_crop: bool) -> list[int]:
        """Returns the objects that got a new coarse answer."""
        numbers = set(self.prompts.numbers)
        for number, one in [*self._objects.items()]:
            if number not in numbers or number in self.outdated or not one.covers_prompts:
                del self._objects[number]
        new = sorted(numbers - self._objects.keys())
        if new:
            monitor.report("fitting", 0, len(new))
        for done, (number, answer) in enumerate(self.sources.answers(new, settings, monitor, may_crop), 1):
            one = self._objects[number] = ObjectEnergy(self._scene, number, answer, settings.color_weight)
            one.refresh()
            if not self._is_live:
                one.freeze()
            if done < len(new):
                monitor.report("fitting", done, len(new))
        return new

    def _cut(self, new: list[int], is_thorough: bool, settings: SegmentSettings, monitor: Monitor) -> None:
        """To keep up with the brush, a cut that is not thorough moves only the objects that need it, once."""
        everything = is_thorough or len(self._objects) == 1
        due = sorted(self._objects if everything else {*new, *self._touched()})
        for number in due:
            if changed := self._objects[number].refresh():
                self.expansion.note_edit(changed, number)
        # All objects share the pairwise term, which must suit the faintest.
        contrast = min((one.scale.most_contrast for one in self._objects.values()), default=UNCAPPED)
        pairwise = PairwiseTerm.choose(self._image.grid, settings.smoothness, settings.connectivity, contrast)
        self.expansion.sweep(due, pairwise, monitor)
        if with_islands := [number for number in new if self.expansion.veto_islands(number)]:
            self.expansion.sweep(with_islands, pairwise, monitor)
        if is_thorough:
            self.expansion.settle(pairwise, monitor)

    def _touched(self) -> set[int]:
        """The objects that the latest strokes mark, or lie on or beside."""
        if self._edited is None or not self._objects:
            return set()
        marked = self._image.planes.find_bounds(self.prompts.strokes, self._edited, max(self._objects))
        return self._objects.keys() & {*marked, *self.expansion.objects_near(self._edited)}
