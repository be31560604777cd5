"""Which source gives an object its coarse answer. A new one gets a folder beside grabcut, and a case here."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from gpucore.pixels import Region
from gpucore.runtime import Array, Monitor
from gpucore.segmentation._settings import SegmentSettings
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.grabcut._from_click import from_click
from gpucore.segmentation.grabcut._from_colors import from_colors
from gpucore.segmentation.grabcut._from_prior import from_prior
from gpucore.segmentation.grabcut._from_rings import from_rings, within_rings
from gpucore.segmentation.learned._loading import load_network

if TYPE_CHECKING:
    from gpucore.segmentation.learned._tracking import Tracker
    from gpucore.segmentation.learned._views import Views

Source = Callable[[Scene, int, SegmentSettings, Monitor], CoarseAnswer]
"""Finds the object with that number. Nothing after it knows which source it was."""


def choose_source(scene: Scene, number: int) -> Source:
    return from_prior if scene.prompts.follows_prior(number) else from_image


def from_image(scene: Scene, number: int, settings: SegmentSettings, monitor: Monitor) -> CoarseAnswer:
    """With neither a prior nor a model."""
    if enclosure := scene.prompts.enclosure(number):
        return from_rings(scene, number, enclosure, settings, monitor)
    source = from_click if scene.prompts.is_click(number) else from_colors
    return source(scene, number, settings, monitor)


class Sources:
    """The sources of one image. A model, if the settings name one, takes the place of the colours."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self.views: Views | None = None  # what the model has encoded
        self._tracker: Tracker | None = None  # the same, of a volume
        self.levels: dict[int, int] = {}  # for clicked objects: the whole, or which part
        self._scores: dict[int, Any] = {}  # tensors

    def scores(self) -> dict[int, float]:
        """The model's own estimate of IoU, for each object that it has found in a picture."""
        if not self._scores:
            return {}
        from gpucore.segmentation.learned._from_model import fetch_scores

        return fetch_scores(self._scores)

    def answers(
        self, numbers: list[int], settings: SegmentSettings, monitor: Monitor, may_crop: bool = True
    ) -> Iterator[tuple[int, CoarseAnswer]]:
        """In any order. Without `may_crop` the model encodes nothing but the whole picture, which is quick.

        A volume then gets the colours' answer.
        """
        for_model, is_volume = [], self._scene.image.grid.is_volume
        for number in numbers:
            source = choose_source(self._scene, number)
            if settings.model and source is from_image and (may_crop or not is_volume):
                for_model.append(number)
            else:
                yield number, source(self._scene, number, settings, monitor.silent())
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
            for number, answer in found:
                bounded = answer and within_rings(self._scene, number, answer)
                yield number, bounded or from_image(self._scene, number, settings, monitor.silent())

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
