"""What a list or an annotation file says about its images, whatever its format."""

import math
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.io.annotations._drawn import Outline
from gpucore.io.annotations._outlines import Patch
from gpucore.io.masks._extents import object_extents

Box = tuple[float, float, float, float]
Point = tuple[float, float]

DEFAULT_LABEL = "object"
_CORNER_MARGIN = 1.5  # pixels: an object may touch the side of its rotated box


def class_name(name: str) -> str:
    """In one spelling. macOS stores an accent apart from its letter, and that must not make a second class.

    >>> class_name("cafe\\u0301") == "caf\\u00e9"
    True
    """
    return unicodedata.normalize("NFC", name)


@dataclass(frozen=True, slots=True)
class Prompt:
    """What marks one object.

    Attributes:
        origin: The file and the line that it came from, for messages.
        box: (x0, y0, x1, y1) with the far ends excluded: in pixels, or if `is_relative` from 0 to 1.
        foreground, background: Stroke files.
        prior: A mask or a probability map from another tool.
        label: The name of its class.
        slices: In a volume, the box's (z0, z1), with the far end excluded. None means all.
        corners: Of a rotated box: four (x, y) in the units of `box`, which is the upright box round them.
        points: Clicks on it, each (x, y) or (x, y, z) in pixels.
        outline: Its polygons or its mask, if the file has more than a box.
        record: The annotation as it was read: COCO's dictionary, LabelMe's list of shapes or YOLO's line.
    """

    origin: str
    box: Box | None = None
    is_relative: bool = False
    foreground: Path | None = None
    background: Path | None = None
    prior: Path | None = None
    label: str = DEFAULT_LABEL
    slices: tuple[int, int] | None = None
    corners: tuple[Point, ...] | None = None
    points: tuple[tuple[float, ...], ...] = ()
    outline: Outline | None = field(default=None, repr=False)
    record: Any = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "label", class_name(self.label))

    def pixel_box(self, width: int, height: int) -> tuple[int, int, int, int] | None:
        """The box in an image of this size, rounded outwards.

        >>> Prompt("a.txt, line 1", (0.1, 0.25, 0.7, 1), is_relative=True).pixel_box(100, 10)
        (10, 2, 70, 10)
        """
        if self.box is None:
            return None
        scales = (width, height) * 2 if self.is_relative else (1,) * 4
        # Files keep few decimals, and 70.004 must not become 71.
        x0, y0, x1, y1 = (round(edge * scale, 1) for edge, scale in zip(self.box, scales, strict=True))
        return math.floor(x0), math.floor(y0), math.ceil(x1), math.ceil(y1)


@dataclass(frozen=True, slots=True)
class PromptedImage:
    """An image and its objects.

    Attributes:
        prompts: One for each object. Empty where a file says that there are none; None where no file says.
        size: The (width, height) that the annotation states.
        id: Its number in a COCO file.
        problem: Why it cannot be segmented. Where `prompts` is None, which files were passed over.
        notes: One for each annotation that was left out.
        crowds: COCO's crowds and regions to ignore, as read, but with the class's name as `category_id`.
        coco_fields: The further fields of its entry in a COCO file, such as its `license`.
    """

    path: Path
    prompts: tuple[Prompt, ...] | None
    size: tuple[int, int] | None = None
    id: int | None = None
    problem: str | None = None
    notes: tuple[str, ...] = ()
    crowds: tuple[dict[str, Any], ...] = field(default=(), repr=False, compare=False)
    coco_fields: Mapping[str, Any] | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class PromptList:
    """Images with their prompts.

    Attributes:
        folder: The folder that the images' names start from.
        classes: Each class's number and name: as the data set has them, or from 1 in alphabetical order.
        files: The annotation files that were read.
        coco_keys: All of a COCO file but its images and annotations, as `write_coco` takes its `other_keys`.
    """

    images: tuple[PromptedImage, ...]
    folder: Path
    classes: Mapping[int, str]
    files: tuple[Path, ...]
    coco_keys: Mapping[str, Any] | None = field(default=None, repr=False, compare=False)


def numbered_classes(images: Iterable[PromptedImage], known: Mapping[int, str]) -> dict[int, str]:
    """`known`, and after them the other labels: image by image, as when exported one at a time."""
    taken = set(known.values())
    by_image = (sorted({prompt.label for prompt in image.prompts or ()} - taken) for image in images)
    others = dict.fromkeys(label for labels in by_image for label in labels)
    return {**known, **dict(enumerate(others, max(known, default=0) + 1))}


def objects_to_write(
    labels: NDArray[Any], drawn: Mapping[int, Prompt] | None
) -> Iterator[tuple[int, Prompt | Patch]]:
    """In rising number, each object's prompt if it is `drawn`, and else its pixels."""
    drawn, extents = drawn or {}, object_extents(labels)
    for number in sorted({*extents, *drawn}):
        if number in drawn:
            yield number, drawn[number]
        else:
            rows, columns = extents[number]
            yield number, Patch(number, columns.start, rows.start, labels[rows, columns] == number)


def outside_rotated_boxes(prompts: Sequence[Prompt], width: int, height: int) -> NDArray[np.bool_] | None:
    """Known background (H, W): the corners between rotated boxes and their upright boxes. None if no box is.

    Pixels that another prompt's box holds are not included.

    >>> diamond = Prompt("a.json", (0, 0, 20, 20), corners=((10, 0), (20, 10), (10, 20), (0, 10)))
    >>> outside_rotated_boxes([diamond], 30, 30)[[0, 10, 25], [0, 10, 25]].tolist()
    [True, False, False]
    """
    if not any(prompt.corners for prompt in prompts):
        return None
    from scipy.spatial import ConvexHull  # Slow to import, and seldom needed.

    boxed, claimed = np.zeros((2, height, width), bool)
    for prompt in prompts:
        x0, y0, x1, y1 = np.clip(
            prompt.pixel_box(width, height) or (0, 0, width, height), 0, (width, height) * 2
        )
        rows, columns = np.s_[y0:y1, x0:x1]
        boxed[rows, columns] = True
        if prompt.corners:
            corners = np.multiply(prompt.corners, (width, height) if prompt.is_relative else 1)
            y, x = np.ogrid[rows, columns]
            sides = ConvexHull(corners - 0.5, qhull_options="QJ").equations
            claimed[rows, columns] |= np.all(
                [a * x + b * y + c < _CORNER_MARGIN for a, b, c in sides], axis=0
            )
        else:
            claimed[rows, columns] = True
    return boxed & ~claimed
