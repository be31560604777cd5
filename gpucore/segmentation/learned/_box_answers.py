"""The model's half of `segment`, apart from the cut."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from gpucore.pixels import ChannelAxis, Region, channels_last
from gpucore.runtime import Array, Backend, BackendName, InputError, Monitor, device_index, use_backend
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer
from gpucore.segmentation.features._pixel_grid import PixelGrid
from gpucore.segmentation.learned._loading import load_network
from gpucore.segmentation.prompts._boxes import Box, Boxes, checked_boxes


@dataclass(frozen=True, eq=False, repr=False)
class BoxAnswers:
    """What `ask_model` found. It can be pickled, and needs no PyTorch to be read or cut."""

    _grid: PixelGrid
    _boxes: Mapping[int, Region]
    _answers: Mapping[int, CoarseAnswer | None]  # None where the model found no object
    _scores: Mapping[int, float]


def ask_model(
    image: Array,
    box: Box | Boxes,
    model: str,
    *,
    spacing: Sequence[float] | None = None,
    channel_axis: ChannelAxis = "auto",
    backend: BackendName = "auto",
) -> BoxAnswers:
    """Ask a model about the boxes in a picture, and cut nothing. The arguments are as for `segment`.

    Give the result to `segment` as its `model`, with the same picture and boxes. That call gives the labels
    of a single one, and may run elsewhere: one GPU can so answer for many processes that cut on the CPU.
    """
    with use_backend(backend, image) as chosen:
        pixels = channels_last(image, channel_axis, spacing)
        grid = PixelGrid.checked(pixels.shape[:-1], spacing)
        if grid.is_volume:
            raise InputError(
                f"image is a volume of {grid.size_text}. Give it to segment, with the model's name."
            )
        boxes, network = checked_boxes(grid, box), load_network(model, chosen, Monitor())
        from gpucore.segmentation.learned._from_model import fetch_scores, from_boxes
        from gpucore.segmentation.learned._views import Views

        scores: dict[int, Any] = {}
        with network.on_own_stream() if device_index(pixels) is None else nullcontext():
            answers = dict(from_boxes(Views(network, pixels), Backend(None), grid, boxes, scores))
            return BoxAnswers(grid, boxes, answers, fetch_scores(scores))


def check_answers(
    answers: BoxAnswers, grid: PixelGrid, boxes: Mapping[int, Region], others: Sequence[Array]
) -> None:
    """`others` are the prompts besides the boxes."""
    if (answers._grid, answers._boxes) != (grid, boxes) or any(one is not None for one in others):
        raise InputError(
            "The model's answers are for other prompts, or for another size or spacing. "
            "Give only the boxes that ask_model was given, or give the model's name."
        )
