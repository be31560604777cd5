"""Which source gives an object its coarse answer. A new one gets a folder beside grabcut, and a case here."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from gpucore.pixels import Region
from gpucore.runtime import Array, Backend, Monitor
from gpucore.segmentation._settings import SegmentSettings
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer, CoarseAnswers
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.features._tables import BATCH_CELLS
from gpucore.segmentation.grabcut._from_click import from_click
from gpucore.segmentation.grabcut._from_colors import from_colors
from gpucore.segmentation.grabcut._from_prior import from_prior
from gpucore.segmentation.grabcut._from_rings import from_rings, within_rings
from gpucore.segmentation.learned._box_answers import BoxAnswers
from gpucore.segmentation.learned._loading import load_network

if TYPE_CHECKING:
    from gpucore.segmentation.learned._tracking import Tracker
    from gpucore.segmentation.learned._views import Views

Source = Callable[[Scene, list[int], SegmentSettings, Monitor], Iterable[CoarseAnswers]]
"""Finds the objects with those numbers, which rise. Nothing after it knows which source it was."""

_GATHERED = 64  # answers that were found one by one, in a batch. More saves launches, and delays progress.


def choose_source(scene: Scene, number: int) -> Source:
    return from_prior if scene.prompts.follows_prior(number) else from_image


def from_image(
    scene: Scene, numbers: list[int], settings: SegmentSettings, monitor: Monitor
) -> Iterator[CoarseAnswers]:
    """With neither a prior nor a model."""
    plain = []

    def one_by_one() -> Iterator[tuple[int, CoarseAnswer]]:
        for number in numbers:
            monitor.report("fitting", 0)
            if enclosure := scene.prompts.enclosure(number):
                yield number, from_rings(scene, number, enclosure, settings, monitor)
            elif scene.prompts.is_click(number):
                yield number, from_click(scene, number, settings, monitor)
            else:
                plain.append(number)

    yield from gathered(scene.image.backend, one_by_one())
    yield from from_colors(scene, plain, settings, monitor)


def gathered(backend: Backend, answers: Iterable[tuple[int, CoarseAnswer]]) -> Iterator[CoarseAnswers]:
    """In batches. Either all have mixtures, or none."""
    waiting: dict[int, CoarseAnswer] = {}
    cells = 0
    for number, answer in answers:
        cells += answer.log_odds.size
        if waiting and (len(waiting) == _GATHERED or cells > BATCH_CELLS[backend.name]):
            yield CoarseAnswers.of(backend, waiting)
            waiting, cells = {}, answer.log_odds.size
        waiting[number] = answer
    if waiting:
        yield CoarseAnswers.of(backend, waiting)


class Sources:
    """The sources of one image. A model, if the settings name one, takes the place of the colours."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self.views: Views | None = None  # what the model has encoded
        self._tracker: Tracker | None = None  # the same, of a volume
        self.levels: dict[int, int] = {}  # for clicked objects: the whole, or which part
        self._scores: dict[int, Any] = {}  # tensors
        self.given: BoxAnswers | None = None  # for all the objects, by a model that was asked before

    def scores(self) -> dict[int, float]:
        """The model's own estimate of IoU, for each object that it has found in a picture."""
        if not self._scores:
            return dict(self.given._scores) if self.given else {}
        from gpucore.segmentation.learned._from_model import fetch_scores

        return fetch_scores(self._scores)

    def answers(
        self, scene: Scene, numbers: list[int], settings: SegmentSettings, monitor: Monitor, may_crop: bool
    ) -> Iterator[CoarseAnswers]:
        """In any order. Without `may_crop` the model encodes nothing but the whole picture, which is quick.

        A volume then gets the colours' answer. Without a model, `scene` may have the image in zones.
        """
        if self.given:
            backend, given = scene.image.backend, {k: one for k in numbers if (one := self.given._answers[k])}
            numbers = [number for number in numbers if number not in given]
            copies = (
                (k, one._replace(log_odds=backend.array(one.log_odds.copy()))) for k, one in given.items()
            )
            yield from gathered(backend, copies)
        by_source, is_volume = defaultdict[Source, list[int]](list), self._scene.image.grid.is_volume
        for number in numbers:
            by_source[choose_source(scene, number)].append(number)
        for_model = by_source.pop(from_image, []) if settings.model and (may_crop or not is_volume) else []
        for source, members in by_source.items():
            yield from source(scene, members, settings, monitor.silent())
        if settings.model and for_model:
            network = load_network(settings.model, self._scene.image.backend, monitor)
            if is_volume:
                from gpucore.segmentation.learned._tracking import Tracker

                if self._tracker is None or self._tracker.network is not network:
                    self._tracker = Tracker(network, self._scene)
                found: Iterator[tuple[int, CoarseAnswer | None]]
                found = self._tracker.answers(for_model, self.levels, monitor)
            else:
                from gpucore.segmentation.learned._from_model import from_model
                from gpucore.segmentation.learned._views import Views

                if self.views is None or self.views.network is not network:
                    self.views = Views(network, self._scene.image.pixels)
                found = from_model(self._scene, self.views, for_model, self.levels, may_crop, self._scores)
            missed = {*for_model}
            bounded = ((k, answer and within_rings(self._scene, k, answer)) for k, answer in found)
            for answers in gathered(scene.image.backend, ((k, answer) for k, answer in bounded if answer)):
                missed.difference_update(answers.numbers)
                yield answers
            yield from from_image(self._scene, sorted(missed), settings, monitor.silent())

    def correction(
        self,
        number: int,
        adds: bool,
        has: Callable[[Array, Array], Array],
        bounds: Region,
        settings: SegmentSettings,
        monitor: Monitor,
    ) -> CoarseAnswer | None:
        """What a model makes of a correction in a picture, if there is one. See `ask_correction`."""
        if not settings.model or self._scene.image.grid.is_volume:
            return None
        network = load_network(settings.model, self._scene.image.backend, monitor)
        from gpucore.segmentation.learned._correcting import ask_correction
        from gpucore.segmentation.learned._views import Views

        if self.views is None or self.views.network is not network:
            self.views = Views(network, self._scene.image.pixels)
        return ask_correction(self._scene, self.views, number, adds, has, bounds)
