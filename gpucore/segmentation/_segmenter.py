"""An image, its prompts, and the choice of method. `segment` and `LiveSegmentation` are both this."""

from collections.abc import Sequence

from gpucore.pixels import ChannelAxis, channels_last, feature_bytes
from gpucore.runtime import Array, Backend, Monitor
from gpucore.segmentation._features import to_unshaded_features
from gpucore.segmentation._flood import flood_from_prompts
from gpucore.segmentation._grid import PixelGrid
from gpucore.segmentation._image_cut import ImageCut
from gpucore.segmentation._prompts import Prompts
from gpucore.segmentation._scene import Scene
from gpucore.segmentation._settings import SegmentSettings
from gpucore.segmentation._steps import make_steps
from gpucore.segmentation.watershed import Watershed

_PLANE_BYTES = 12  # a pixel: strokes, labels, and either held gains or the labels as shown


class Segmenter:
    def __init__(
        self, backend: Backend, image: Array, spacing: Sequence[float] | None, channel_axis: ChannelAxis
    ) -> None:
        pixels = channels_last(image, channel_axis, spacing)
        self.grid = PixelGrid.checked(pixels.shape[:-1], spacing)
        needed = pixels.nbytes + self.grid.frame.cells * (feature_bytes(pixels) + _PLANE_BYTES)
        backend.require_memory(needed, f"An image of {self.grid.size_text} pixels")
        features, levels = to_unshaded_features(backend, pixels.reshape(*self.grid.frame.shape, -1))
        self.steps = make_steps(backend, features)
        self.prompts = Prompts(backend, self.grid, self.steps)
        self._scene = Scene(backend, self.steps, levels, self.prompts)
        self.cut = ImageCut(self._scene)
        self._watershed = Watershed(backend, features, self.grid.spacing)

    @property
    def labels(self) -> Array:
        """int32, with three axes."""
        return self.cut.joint.labels

    def solve(
        self, settings: SegmentSettings, monitor: Monitor, *, refit: bool, is_last: bool = False
    ) -> bool:
        """Bring `labels` up to date. Returns whether the colour model may have changed."""
        if settings.method == "mincut" or not self.prompts.numbers:
            return self.cut.solve(settings, monitor, refit=refit, is_last=is_last)
        labels = flood_from_prompts(self._scene, self._watershed, monitor)
        self.cut.adopt(None)
        self.cut.joint.start_from(labels, dict.fromkeys(self.prompts.numbers, self.grid.frame))
        return True
