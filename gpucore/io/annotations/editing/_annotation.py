"""An image's annotations in any format: as objects, and as the records that they were read from."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import webencodings
from numpy.typing import NDArray

from gpucore.io.annotations._drawn import Outline
from gpucore.io.annotations._outlines import Patch, Polygon
from gpucore.io.annotations._parsing import Collector
from gpucore.io.annotations._prompts import Prompt
from gpucore.io.annotations._run_lengths import packed_runs
from gpucore.io.annotations._simplify import traced
from gpucore.io.images._image import Image
from gpucore.pixels import Region
from gpucore.runtime import InputError


class Frame(NamedTuple):
    """An image's shape, and a way to the image itself, which few formats need."""

    shape: tuple[int, ...]
    image: Callable[[], Image]

    @property
    def size(self) -> tuple[int, int]:
        """Its width and height."""
        if len(self.shape) != 2:
            raise InputError("It is a stack, and of these formats only label images can describe one.")
        return self.shape[1], self.shape[0]

    def check(self, stated: tuple[int, int] | None, file: Path) -> None:
        if stated not in (None, self.size):
            assert stated is not None
            cause = "before it was turned upright" if stated == self.shape else "at another size"
            raise InputError(
                f"The image is {self.size[0]}x{self.size[1]}, and {file.name} says {stated[0]}x{stated[1]}. "
                f"Its annotations may have been drawn {cause}: correct them, and that size."
            )


class Shape(NamedTuple):
    """A `mask` that fills `area`, with as many axes as the image. Without one, `area` is a box."""

    area: Region
    mask: NDArray[np.bool_] | None = None

    @classmethod
    def of_patch(cls, patch: Patch) -> "Shape":
        return cls(Region.of_shape(patch.mask.shape, patch.x, patch.y), patch.mask)

    def patch(self) -> Patch:
        mask = np.ones(self.area.shape[1:], bool) if self.mask is None else self.mask
        return Patch(1, self.area.x0, self.area.y0, mask)

    def prompt(self, frame: Frame) -> Prompt:
        """For a writer's `drawn`."""
        runs = Outline(runs=packed_runs(self.patch(), *frame.size), size=frame.size)
        x0, y0, x1, y1 = self.area.box(2)
        return Prompt("", (x0, y0, x1, y1), outline=None if self.mask is None else runs)


@dataclass(eq=False)
class Annotation:
    """An object, or something else in an annotation file, such as a crowd or a line.

    Attributes:
        record: As the file has it, in types that JSON can hold.
        drawn: Its prompt, or its pixels. None if it is no object.
        outline: Of a crowd.
        points: What there is to show of anything else that is no object, (N, 2).
        number: Its value in a label image.
        note: Why it is no object.
    """

    record: Any
    label: str
    frame: Frame
    drawn: Prompt | Shape | None = None
    outline: Outline | None = None
    points: Polygon | None = None
    is_crowd: bool = False
    number: int | None = None
    note: str = ""

    @cached_property
    def shape(self) -> Shape | None:
        """The box stands in for a mask that is empty or damaged. None if it lies outside the image."""
        if isinstance(self.drawn, Shape):
            return self.drawn
        if outline := self.drawn.outline if self.drawn else self.outline:
            with suppress(InputError):
                if (patch := outline.patch(*self.frame.size)).mask.size:
                    return Shape.of_patch(patch)
        if box := self.drawn and self.drawn.pixel_box(*self.frame.size):
            area = Region.of_box(box).clipped(Region.of_shape(self.frame.shape))
            return Shape(area) if area.cells else None
        return None

    @property
    def is_object(self) -> bool:
        return self.drawn is not None and self.shape is not None

    def lines(self) -> list[Polygon]:
        """What to show besides the object, if it is one: a crowd's edge, a line, a rotated box."""
        if self.points is not None:
            return [self.points]
        if isinstance(self.drawn, Prompt) and self.drawn.corners:
            rings = [np.multiply(self.drawn.corners, self.frame.size if self.drawn.is_relative else 1)]
        elif self.drawn is None and self.shape and len(self.frame.shape) == 2:
            rings = traced(self.shape.patch(), 0)
        else:
            return []
        return [np.concatenate([ring, ring[:1]]).astype(float) for ring in rings]


@dataclass
class Revision:
    """`replaced` is by place among the annotations as they were read. None deletes."""

    replaced: dict[int, Annotation | None] = field(default_factory=dict)
    added: list[Annotation] = field(default_factory=list)


class ImageAnnotations(ABC):
    """What one image's annotation file holds now.

    Attributes:
        is_raster: Whether a pixel can have one object only, so that covering an object changes it.
        stamp: The file's, from before it was read.
    """

    is_raster = False

    def __init__(self, path: Path, frame: Frame) -> None:
        self.path, self.frame, self.stamp = path, frame, stamp_of(path)
        self.annotations: list[Annotation] = []

    @abstractmethod
    def revised(
        self, record: Any, label: str, shape: Shape | None, number: int, tolerance: float
    ) -> Annotation:
        """`record`, or with None a new one, as it would be read back. A `shape` of None keeps its outline.

        `number` is the object's in the window, and `tolerance` is that of polygons.
        """

    def read_back(self, revision: Revision) -> None:  # noqa: B027 (most formats need not)
        """Completes what `revised` gave, if that depends on the rest of the revision."""

    def contents(self, revision: Revision) -> dict[Path, bytes]:
        """The files that hold the revision, in the order in which to write them."""
        raise NotImplementedError

    def _prompted(self, record: Any, origin: str, what: str, read: Callable[[], Prompt]) -> Annotation:
        found = Collector()
        with found.annotation(what, origin):
            prompt = read()
            return Annotation(record, prompt.label, self.frame, prompt)
        return Annotation(record, "", self.frame, note=found.reasons[0])


def stamp_of(file: Path | int) -> tuple[int, int, int] | None:
    """Changes when the file is written or replaced. None if there is none."""
    with suppress(OSError):
        found = os.stat(file)  # noqa: PTH116 (it may be a descriptor)
        return found.st_ino, found.st_size, found.st_mtime_ns
    return None


def in_encoding(text: str, path: Path, encoding: str | None) -> bytes:
    """In the `encoding` that the data set's files are read in, so that it reads back."""
    web = webencodings.lookup(encoding or "utf-8")
    try:
        return text.encode(web.codec_info.name if web else str(encoding))
    except UnicodeEncodeError as error:
        letters = ascii(error.object[error.start : error.end])
        raise InputError(f"{path} is {error.encoding} text, which cannot hold {letters}.") from None


def box_line(box: Sequence[float]) -> Polygon:
    x0, y0, x1, y1 = box
    return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1), (x0, y0)], float)
