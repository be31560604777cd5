"""A picture that the model has seen, for questions that need no cut."""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Event

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels import ChannelAxis, channels_last
from gpucore.runtime import Array, BackendName, InputError, Monitor, ProgressCallback, choose_backend
from gpucore.segmentation.learned._loading import load_network
from gpucore.segmentation.learned._points import Marks

LEVELS = 3  # the model's readings of a click, from the whole to a part
_PREVIEW_SIDE = 512  # at most, of a preview's mask


@dataclass(frozen=True, eq=False)
class Preview:
    """Roughly what a click would take: `mask`, stretched over `box`. `level` is 0 for the whole."""

    box: tuple[int, ...]
    mask: NDArray[np.bool_]
    level: int


class ImageEncoding:
    """A picture as the model sees it. Making one takes seconds on a CPU, and each question is then quick.

    Any thread may make or use one. `LiveSegmentation.set_encoding` takes it, and so need not encode again.
    The image must not change meanwhile. The arguments are as for `segment`.
    """

    def __init__(
        self,
        image: Array,
        model: str,
        *,
        spacing: Sequence[float] | None = None,
        channel_axis: ChannelAxis = "auto",
        backend: BackendName = "auto",
        progress: ProgressCallback | None = None,
        cancel: Event | None = None,
    ) -> None:
        self._backend, self.model = choose_backend(backend, image), model
        with self._backend.active():
            pixels = channels_last(image, channel_axis, spacing)
            if pixels.ndim != 3:
                raise InputError(f"image is a volume of shape {pixels.shape[:-1]}. Encode one of its slices.")
            network = load_network(model, self._backend, Monitor(progress, cancel))
            from gpucore.segmentation.learned._views import Views

            Monitor(progress, cancel).report("encoding", 0)
            self._views = Views(network, pixels)
            with network.running():
                self._views.embedding(self._views.frame)

    def preview(self, x: float, y: float, level: int | None = None) -> Preview | None:
        """What a click on that pixel would take, at that level or else at the likeliest."""
        from gpucore.segmentation.learned._questions import ask_again, ask_click
        from gpucore.segmentation.learned._views import resampled, smoothed

        frame = self._views.frame
        if not (0 <= x < frame.x1 and 0 <= y < frame.y1):
            return None
        with self._views.network.running():
            marks = Marks(None, np.floor([[x, y]]) + 0.5)
            first, chosen = ask_click(self._views, frame, marks, checked_level(level))
            choice = ask_again(self._views, frame, marks, first)
            if (bounds := choice.bounds) is None:
                return None
            shape = [min(size, _PREVIEW_SIDE) for size in bounds.shape[1:]]
            mask = (
                resampled(smoothed(choice.logits), frame, bounds, np.divide(bounds.shape[1:], shape), shape)
                > 0
            )
            return Preview(bounds.box(2), mask.cpu().numpy(), int(chosen))

    def subject(self) -> tuple[int, ...]:
        """A box round the picture's main object, to segment from."""
        from gpucore.segmentation.learned._subject import find_subject

        with self._views.network.running():
            return find_subject(self._views).box(2)


def checked_level(level: int | None) -> int | None:
    if level not in (None, *range(LEVELS)):
        raise InputError(f"level is {level!r}. Give 0 for the whole, 1 or 2 for a part, or None.")
    return level
