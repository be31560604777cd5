"""Another tool's answer, which the cut starts from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gpucore
from kerf.pipeline import numbers_in, resized

MOST_OBJECTS = 2**15 - 1  # Strokes are int16.
_LIKELY = 0.5


@dataclass(frozen=True, eq=False)
class Prior:
    """At the resolution that it came in: uint16 object numbers, or object 1's float32 probabilities.

    `name` is that of its file, or of the last of several.
    """

    name: str
    values: NDArray[Any]

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Prior) and self.name == other.name and np.array_equal(self.values, other.values)
        )

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def is_probability(self) -> bool:
        return self.values.dtype.kind == "f"

    def labels(self) -> NDArray[np.uint16]:
        return (self.values >= _LIKELY).astype(np.uint16) if self.is_probability else self.values

    def for_solver(self) -> NDArray[Any]:
        """The solver knows labels by their type, uint32."""
        return self.values if self.is_probability else self.values.astype(np.uint32)

    @cached_property
    def numbers(self) -> list[int]:
        return [1] if self.is_probability else numbers_in(self.values)

    def renumbered(self, numbers: Mapping[int, int]) -> "Prior":
        table = np.arange(max(self.numbers) + 1, dtype=np.uint16)
        table[[*numbers]] = [*numbers.values()]
        return Prior(self.name, table[self.labels()])

    def without(self, number: int) -> "Prior | None":
        """None if that was its only object."""
        if number not in self.numbers:
            return self
        return Prior(self.name, self.values * (self.values != number)) if len(self.numbers) > 1 else None


def imported(name: str, values: NDArray[Any], number: int, earlier: Prior | None) -> Prior:
    """The prior once `values` from `read_prior` have been imported while the object `number` was selected.

    A label image of several objects replaces the `earlier` prior. Any other file leaves the other objects as
    they were. It is of the selected object, unless it has a number of its own.
    """
    if not (values >= _LIKELY).any():
        raise gpucore.InputError(f"{name} marks nothing: no value in it reaches one half.")
    if values.dtype.kind == "u":
        labelled = Prior(name, _as_numbers(name, values))
        if len(labelled.numbers) > 1:
            return labelled
        [number] = labelled.numbers
    others = earlier and earlier.without(number)
    if values.dtype.kind == "f" and number == 1 and others is None:
        return Prior(name, values.astype(np.float32))
    mask = values >= _LIKELY
    if others is None:
        return Prior(name, mask * np.uint16(number))
    shape = tuple(np.maximum(mask.shape, others.values.shape))
    return Prior(name, np.where(resized(mask, shape), np.uint16(number), resized(others.labels(), shape)))


def _as_numbers(name: str, labels: NDArray[Any]) -> NDArray[np.uint16]:
    """Labels too high for a stroke, such as packed colours, are numbered from 1 in the same order."""
    if labels.max() <= MOST_OBJECTS:
        return labels.astype(np.uint16)
    in_use = np.union1d(labels, np.zeros(1, labels.dtype))
    if len(in_use) - 1 > MOST_OBJECTS:
        raise gpucore.InputError(
            f"{name} has {len(in_use) - 1:,} objects, and the window holds {MOST_OBJECTS:,}. "
            "Divide the image into parts."
        )
    return np.searchsorted(in_use, labels).astype(np.uint16)
