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
_MOST_CLASSES = 256  # Each number up to the highest takes a plane of scores.


@dataclass(frozen=True, eq=False)
class Prior:
    """At the resolution that it came in: uint16 object numbers, or object 1's float32 probabilities.

    `name` is that of its file, or of the last of several. Numbers that are the likeliest classes of a softmax
    keep it in `scores`, with the classes first.
    """

    name: str
    values: NDArray[Any]
    scores: NDArray[np.float32] | None = None

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Prior)
            and self.name == other.name
            and np.array_equal(self.for_solver(), other.for_solver())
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
        if self.scores is not None:
            return self.scores
        return self.values if self.is_probability else self.values.astype(np.uint32)

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + (0 if self.scores is None else self.scores.nbytes)

    @cached_property
    def numbers(self) -> list[int]:
        return [1] if self.is_probability else numbers_in(self.values)

    def renumbered(self, numbers: Mapping[int, int]) -> "Prior":
        table = np.arange(max(self.numbers) + 1, dtype=np.uint16)
        table[[*numbers]] = [*numbers.values()]
        scores = None
        if self.scores is not None and table.max() < _MOST_CLASSES:
            scores = np.zeros((table.max() + 1, *self.values.shape), np.float32)
            scores[table[[0, *self.numbers]]] = self.scores[[0, *self.numbers]]
            scores /= scores.sum(axis=0)
        return Prior(self.name, table[self.labels()], scores)

    def without(self, number: int) -> "Prior | None":
        """None if that was its only object."""
        if number not in self.numbers:
            return self
        if len(self.numbers) == 1:
            return None
        if (scores := self.scores) is not None:  # Where it was likeliest, the background now is.
            scores = scores.copy()
            scores[0], scores[number] = np.maximum(scores[0], scores[number]), 0
            scores /= scores.sum(axis=0)
        return Prior(self.name, self.values * (self.values != number), scores)


def imported(
    name: str, values: NDArray[Any], number: int, earlier: Prior | None, *, is_softmax: bool = False
) -> Prior:
    """The prior once `values` from `read_prior` have been imported while the object `number` was selected.

    A softmax, or a label image of several objects, replaces the `earlier` prior. Any other file leaves the
    other objects as they were. It is of the selected object, unless it has a number of its own.
    """
    if is_softmax:
        if not (likeliest := values.argmax(axis=0)).any():
            raise gpucore.InputError(f"{name} marks nothing: the background is likeliest everywhere.")
        return Prior(name, likeliest.astype(np.uint16), values.astype(np.float32))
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
