"""All that the user has done to an image, as immutable values."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

import gpucore
from kerf.document._imported import ImportedObject
from kerf.document._prior import MOST_OBJECTS, Prior
from kerf.pipeline import Edge, default_color

Box = tuple[int, ...]
"""(x0, y0, x1, y1) or (x0, y0, z0, x1, y1, z1), as the library takes it. The far ends are excluded."""

Labels = NDArray[np.unsignedinteger[Any]]
"""0 for the background, and each object's number. uint8, or uint16 once a number has passed 255."""


def label_dtype(highest: int) -> type[np.unsignedinteger[Any]]:
    return np.uint8 if highest < 256 else np.uint16


@dataclass(frozen=True)
class ObjectEntry:
    """An object, whose strokes and mask have the value `number`.

    `name` is its class in annotations, and others may share it. `color` is "#rrggbb". An object that is not
    `visible` still takes part in the cut. `level` is as for `LiveSegmentation.set_level`.

    An `exact` object is not solved: its mask was imported, from the annotation `source`, or has been
    `edited` by hand. Strokes still correct it, and an imported one with a background stroke counts as edited.
    A `locked` one does not change at all.
    """

    number: Annotated[int, Meta(ge=1, le=MOST_OBJECTS)]
    name: str
    color: Annotated[str, Meta(pattern=r"^#[0-9a-fA-F]{6}\Z")]
    visible: bool = True
    box: Box | None = None
    level: Annotated[int, Meta(ge=0, le=2)] | None = None
    source: str | None = None
    exact: bool = False
    edited: bool = False
    locked: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", gpucore.io.class_name(self.name))

    @classmethod
    def numbered(cls, number: int, name: str = "object") -> "ObjectEntry":
        return cls(number, name, default_color(number))

    @property
    def is_only_box(self) -> bool:
        """Whether it was imported with no mask, and has not been solved since."""
        return self.exact and self.box is not None

    def as_exact(self) -> "ObjectEntry":
        return replace(self, box=None, level=None, exact=True)


@dataclass(frozen=True)
class PixelSize:
    """What the user typed in the place of the file's `spacing` and `unit`."""

    spacing: tuple[Annotated[float, Meta(gt=0, le=sys.float_info.max)], ...]
    unit: str | None


@dataclass(frozen=True)
class Metadata:
    """A document's state, apart from its strokes and its mask.

    `objects` is never empty, and rises in number, with gaps where some were deleted. `solved` is false
    while the mask lags behind the prompts, and `needs_refit` while a correction would not catch up.
    `made_by` is the pretrained model that last worked on the mask. It only records: `settings` never name
    one, since which model runs is the user's choice and not a file's. `imported` has the annotations
    that the document was made from, deleted ones too.
    """

    objects: tuple[ObjectEntry, ...] = (ObjectEntry.numbered(1),)
    prior: Prior | None = None
    pixel_size: PixelSize | None = None
    settings: gpucore.SegmentSettings = field(default_factory=gpucore.SegmentSettings)
    model: gpucore.AppearanceModel | None = None
    solved: bool = True
    needs_refit: bool = False
    made_by: gpucore.LoadedModel | None = None
    channels: tuple[int, ...] | None = None  # that the cut uses; None is all
    imported: tuple[ImportedObject, ...] = ()
    edge: Edge = Edge()  # noqa: RUF009 (it is immutable)

    @cached_property
    def by_number(self) -> dict[int, ObjectEntry]:
        return {entry.number: entry for entry in self.objects}

    @property
    def names(self) -> list[str]:
        """Entry k - 1 is of object k, as in `boxes` and `colors`. A deleted object has the name ""."""
        return [entry.name if entry else "" for entry in self._with_gaps()]

    @property
    def boxes(self) -> list[Box | None]:
        return [entry.box if entry else None for entry in self._with_gaps()]

    @property
    def colors(self) -> NDArray[np.uint8]:
        """(objects, 3): red, green and blue."""
        digits = "".join(entry.color[1:] if entry else "000000" for entry in self._with_gaps())
        return np.frombuffer(bytes.fromhex(digits), np.uint8).reshape(-1, 3)

    @property
    def hidden(self) -> list[int]:
        return [entry.number for entry in self.objects if not entry.visible]

    @property
    def exact(self) -> list[int]:
        return [entry.number for entry in self.objects if entry.exact]

    @property
    def locked(self) -> list[int]:
        return [entry.number for entry in self.objects if entry.locked]

    def visible_only(self, labels: Labels) -> Labels:
        hidden = self.hidden
        return np.asarray(labels * ~np.isin(labels, hidden)) if hidden else labels

    def with_entries(self, entries: Iterable[ObjectEntry]) -> "Metadata":
        """Each takes the place of the entry with its number, or is added."""
        merged = self.by_number | {entry.number: entry for entry in entries}
        return replace(self, objects=tuple(merged[number] for number in sorted(merged)))

    def with_numbers(self, numbers: Iterable[int]) -> "Metadata":
        """With a new entry for each of `numbers` that has none."""
        return self.with_entries(ObjectEntry.numbered(n) for n in numbers if n not in self.by_number)

    def free_numbers(self, count: int) -> list[int]:
        """For new objects: those after the highest, and then the gaps."""
        highest = self.objects[-1].number
        gaps = (number for number in range(1, highest) if number not in self.by_number)
        numbers = [*islice(chain(range(highest + 1, MOST_OBJECTS + 1), gaps), count)]
        if len(numbers) < count:
            raise gpucore.InputError(f"An image can have {MOST_OBJECTS:,} objects. Delete one first.")
        return numbers

    def _with_gaps(self) -> Iterable[ObjectEntry | None]:
        return map(self.by_number.get, range(1, self.objects[-1].number + 1))


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A copy of a document's whole state, which another thread can save or solve."""

    metadata: Metadata
    strokes: NDArray[np.int16]
    labels: Labels

    @classmethod
    def blank(cls, shape: tuple[int, ...]) -> "Snapshot":
        return cls(Metadata(), np.zeros(shape, np.int16), np.zeros(shape, np.uint8))

    @property
    def is_blank(self) -> bool:
        """Whether nothing has been drawn, imported, named or measured."""
        metadata = self.metadata
        is_bare = metadata.objects == Metadata().objects and metadata.edge == Edge()
        return (
            is_bare
            and metadata.channels is None
            and not (metadata.prior or metadata.pixel_size or metadata.imported or self.strokes.any())
        )

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Snapshot)
            and self.metadata == other.metadata
            and np.array_equal(self.strokes, other.strokes)
            and np.array_equal(self.labels, other.labels)
        )

    def load_into(self, live: gpucore.LiveSegmentation) -> None:
        metadata = self.metadata
        live.restore(
            boxes=metadata.boxes,
            strokes=self.strokes,
            prior=metadata.prior.for_solver() if metadata.prior else None,
            labels=self.labels,
            model=metadata.model,
            settings=metadata.settings,
            kept=metadata.exact,
            locked=metadata.locked,
        )
        if not metadata.solved:  # A level may be newer than the model.
            for entry in metadata.objects:
                live.set_level(entry.level, entry.number)
