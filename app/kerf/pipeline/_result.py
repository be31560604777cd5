"""A finished cut, with all that any export needs."""

import colorsys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gpucore
from kerf.columns import Columns
from kerf.pipeline._table import object_table
from kerf.pipeline.cutouts._edge import Edge

# None is orange, which marks the background in the window.
_FIRST_COLORS = ("#19b5fe", "#ffd60a", "#e85cf0", "#35d97b", "#8f7bff", "#ff9ec4", "#20e3d2", "#b6e62e")
_GOLDEN_TURN = 0.381966  # of the hues in use: near numbers get far colours
_HUES = 0.14, 0.92
_MOST_COLORS = 2**15  # Higher numbers use them again.


@dataclass(frozen=True, eq=False)
class Result:
    """`labels` numbers the objects from 1, and object k has the class `names[k - 1]`. A gap's name is "".

    Attributes:
        image_path: Where the image's own file is, or was.
        find_image: Looks for that file, if it may have been renamed or changed since it was read.
        held_image: Gives a project's copy of that file, for annotations whose image is gone.
        marked: The objects that have a prompt, even if they came out empty.
        hidden: The objects that pictures leave out.
        colors: (objects, 3), if the user has chosen them.
        foreground, background: The user's strokes, which a cut-out's soft edge obeys.
        edge: That edge's width, and where it has hair.
        drawn: The objects that keep the outlines that people drew, which may overlap.
        coco_fields: For objects that came from COCO: the id and the other fields that hold for a new mask.
        listed: The annotation file that it came from, with only this image: its ids and crowds carry over.
        scores: The model's own estimate of IoU, for the objects that it has just found.
        backend: Where it was cut, or None if it was saved in a project.
        made_by: The pretrained model that worked on a project.
        are_regions: Whether they are superpixels, which label images and tables count from 0.
    """

    image: gpucore.io.Image
    image_path: Path
    labels: NDArray[Any]
    names: Sequence[str]
    _: KW_ONLY
    find_image: Callable[[], Path] | None = None
    held_image: Callable[[], bytes] | None = None
    marked: Collection[int] = ()
    hidden: Sequence[int] = ()
    colors: NDArray[np.uint8] | None = None
    foreground: NDArray[Any] | None = None
    background: NDArray[Any] | None = None
    edge: Edge = field(default_factory=Edge)
    drawn: Mapping[int, "gpucore.io.Prompt"] = field(default_factory=dict)
    coco_fields: Mapping[int, Mapping[str, Any]] = field(default_factory=dict)
    listed: "gpucore.io.PromptList | None" = None
    scores: Mapping[int, float] = field(default_factory=dict)
    backend: str | None = None
    made_by: "gpucore.LoadedModel | None" = None
    are_regions: bool = False

    @property
    def visible_labels(self) -> NDArray[Any]:
        return self.labels * ~np.isin(self.labels, self.hidden) if self.hidden else self.labels

    @property
    def has_one_object(self) -> bool:
        """Or none. An object counts if it has a prompt or a pixel."""
        return len(self.names) <= 1 or (
            len(self.marked) <= 1 and len({*self.marked, *numbers_in(self.labels)}) <= 1
        )

    def image_file(self) -> Path:
        """The file that annotations are about. It is an `InputError` if they would not fit it."""
        return self.find_image() if self.find_image else self.image_path

    def table(self) -> Columns:
        """Summed on the CPU, which costs less than sending the image to a GPU."""
        if self.are_regions:
            return object_table(self.image, self.labels - 1, include_zero=True, backend="cpu")
        return object_table(self.image, self.labels, self.names, backend="cpu")

    def palette(self) -> NDArray[np.uint8]:
        if self.colors is not None:
            return self.colors
        numbers = range(1, min(len(self.names), _MOST_COLORS) + 2)
        return np.array([[*bytes.fromhex(default_color(number)[1:])] for number in numbers], np.uint8)

    def overlay(self) -> gpucore.io.Image:
        return gpucore.io.overlay(self.image, self.visible_labels, self.palette())


def numbers_in(labels: NDArray[Any]) -> list[int]:
    """The positive values, in order."""
    flat = labels.ravel()
    # A value that is there begins a run, and runs are few.
    firsts = np.append(flat[:1], flat[1:][flat[1:] != flat[:-1]])
    return [int(number) for number in np.unique(firsts[firsts > 0])]


def default_color(number: int) -> str:
    """An object's colour as "#rrggbb", until the user chooses another."""
    if number <= len(_FIRST_COLORS):
        return _FIRST_COLORS[number - 1]
    hue = _HUES[0] + number * _GOLDEN_TURN % 1 * (_HUES[1] - _HUES[0])
    channels = colorsys.hsv_to_rgb(hue, (0.85, 0.5, 0.68)[number % 3], 245)
    return "#" + bytes(map(round, channels)).hex()
