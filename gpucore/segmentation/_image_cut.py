"""From prompts to labels by minimum cuts: a sketch of each object, then all together at full size."""

from gpucore.pixels import Region
from gpucore.runtime import Monitor
from gpucore.segmentation._arcs import Arcs
from gpucore.segmentation._drawing import draw_sketch
from gpucore.segmentation._features import UNCAPPED
from gpucore.segmentation._joint_cut import JointCut
from gpucore.segmentation._model import AppearanceModel, objects_of
from gpucore.segmentation._pad import Evidence
from gpucore.segmentation._scene import Scene
from gpucore.segmentation._settings import SegmentSettings
from gpucore.segmentation._sketch import Sketch


class ImageCut:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._prompts = scene, scene.prompts
        self._sketches: dict[int, Sketch] = {}
        self._evidence: dict[int, tuple[Evidence, Region]] = {}  # and each object's reach
        self.joint = JointCut(scene, self._evidence)
        self.settings = SegmentSettings()  # that the sketches were drawn with
        self.outdated: set[int] = set()  # objects whose box or prior has changed since their sketch
        self._edited: Region | None = None
        self._is_adopted = False

    def model(self) -> AppearanceModel | None:
        objects = {number: sketch.model() for number, sketch in self._sketches.items()}
        return AppearanceModel(objects) if objects else None

    def adopt(self, model: AppearanceModel | None) -> None:
        """The prompts must be in place."""
        objects = objects_of(model, self._scene.steps.features)
        self._sketches = {
            number: Sketch.restored(self._scene, number, one) for number, one in objects.items()
        }
        self._evidence.clear()
        self._is_adopted = True

    def note_strokes(self, area: Region) -> None:
        self._edited = area.joined(self._edited)
        self.joint.note_edit(area)
        for sketch in self._sketches.values():
            sketch.note_strokes(area)

    def solve(
        self, settings: SegmentSettings, monitor: Monitor, *, refit: bool, is_last: bool = False
    ) -> bool:
        """Without `refit`, sketches that still suit the prompts are kept. Returns whether any was not.

        If it `is_last`, no edit may follow, and much less memory is kept for each object.
        """
        numbers, had = self._prompts.numbers, len(self._sketches)
        if refit or settings != self.settings or not had:
            self.adopt(None)
            self.joint.start_from(None, {})
        self.joint.keep_only(numbers)
        drawn = self._renew_sketches(settings, monitor, is_last)
        is_thorough = self._is_adopted or bool(self.outdated) or had > len(numbers)
        due = numbers if is_thorough or len(numbers) == 1 else sorted({*drawn, *self._touched()})
        for number in due:
            self._refresh_evidence(number, settings.color_weight)
        # All objects share the borders, which must suit the faintest.
        contrast = min((one.levels.most_contrast for one in self._sketches.values()), default=UNCAPPED)
        arcs = Arcs.choose(self._prompts.grid, settings.smoothness, settings.connectivity, contrast)
        self.joint.sweep(due, arcs, monitor)
        if specked := [n for n in drawn if self.joint.amend(n, self._sketches[n].bar_islands)]:
            self.joint.sweep(specked, arcs, monitor)
        if is_thorough:
            self.joint.settle(arcs, monitor)
        self.settings, self.outdated, self._edited, self._is_adopted = settings, set(), None, False
        return bool(drawn) or had != len(numbers)

    def _renew_sketches(self, settings: SegmentSettings, monitor: Monitor, is_last: bool) -> list[int]:
        """Returns the objects that got a new one."""
        numbers = set(self._prompts.numbers)
        kept = (numbers & self._sketches.keys()) - self.outdated
        self._sketches = {n: self._sketches[n] for n in kept if self._sketches[n].covers_prompts}
        for number in self._evidence.keys() - self._sketches.keys():
            del self._evidence[number]
        new = sorted(numbers - self._sketches.keys())
        for done, number in enumerate(new):
            monitor.report("sketching", done, len(new))
            self._sketches[number] = draw_sketch(self._scene, number, settings, monitor.silent())
            if is_last:
                self._sketches[number].put_away()
        return new

    def _touched(self) -> set[int]:
        """To follow the brush, a stroke moves only the objects that it marks or touches."""
        if self._edited is None or not self._sketches:
            return set()
        marked = self._scene.steps.survey(self._prompts.strokes, self._edited, max(self._sketches))
        return self._sketches.keys() & {*marked, *self.joint.objects_near(self._edited)}

    def _refresh_evidence(self, number: int, color_weight: float) -> None:
        sketch = self._sketches[number]
        if changed := sketch.follow_strokes():
            self.joint.note_edit(changed, number)
        if number not in self._evidence or self._evidence[number][1] != sketch.reach:
            self._evidence[number] = sketch.evidence(color_weight), sketch.reach
