"""Objects that came from a data set's annotations, as they came."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gpucore
from gpucore.pixels import Region, bounds_of


@dataclass(frozen=True, eq=False)
class ImportedObject:
    """An annotation. Masks of several may overlap.

    Attributes:
        source: Tells the importer which annotation this is. No two in an image share it.
        mask: Of the image's shape, or of `area`'s if there is one. None if it has only a `box`.
        number: Its value in the labels. By default, the lowest that is free.
    """

    source: str
    name: str
    mask: NDArray[np.bool_] | None = None
    box: tuple[int, ...] | None = None
    area: Region | None = None
    color: str | None = None
    number: int | None = None
    locked: bool = False

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, ImportedObject)
            and self._key == other._key
            and (self.mask is None or other.mask is None or np.array_equal(self.mask, other.mask))
        )

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def _key(self) -> tuple[object, ...]:
        return self.source, self.name, self.box, self.area, self.number

    @property
    def size(self) -> int:
        return 0 if self.mask is None else int(np.count_nonzero(self.mask))

    def cropped(self, shape: tuple[int, ...]) -> "ImportedObject":
        """With only a box inside an image of that shape, or only a mask in its own bounds, or neither."""
        frame = Region.of_shape(shape)
        if self.mask is None:
            box = Region.of_box([round(end) for end in self.box]).clipped(frame) if self.box else None
            return replace(self, area=None, box=box.box(len(shape)) if box and box.cells else None)
        area = self.area or frame
        if Region.of_shape(self.mask.shape).shape != area.shape:
            raise gpucore.InputError(
                f"The mask of {self.name} ({self.source}) does not have the image's shape."
            )
        inside = area.clipped(frame)
        mask = self.mask.reshape(area.shape)[inside.slices_in(area)]
        if not (bounds := bounds_of(mask, inside) if inside.cells else None):
            return replace(self, mask=None).cropped(shape)
        mask = mask[bounds.slices_in(inside)].astype(bool)
        return replace(self, mask=mask.reshape(bounds.shape[-len(shape) :]), area=bounds, box=None)


def from_the_bottom(objects: Iterable[ImportedObject]) -> list[ImportedObject]:
    """Those with a mask. A small object most often lies on a large one, and would be lost beneath it."""
    return sorted((one for one in objects if one.area), key=lambda one: -one.size)


def stack(
    objects: Sequence[ImportedObject], labels: NDArray[Any], where: NDArray[np.bool_] | None = None
) -> None:
    """Paint cropped objects into `labels`, each over the last."""
    for one in objects:
        assert one.area is not None
        assert one.mask is not None
        one.area.of(labels)[one.mask if where is None else one.mask & one.area.of(where)] = one.number
