"""Pixels that stay on disk until they are sliced."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gpucore.io.images._chunk_cache import with_cache
from gpucore.runtime import InputError


@dataclass(frozen=True, eq=False)
class LazyPixels:
    """A view of a stored array with its axes in another order. Slicing it reads, and gives a NumPy array.

    Attributes:
        source: Anything with `shape`, `dtype` and slicing, such as a Zarr array or an HDF5 data set.
        order: The source's axis behind each of this view's.
        taken: For each axis of the source, the indices that the view has. One not in `order` has just one.
    """

    source: Any
    order: tuple[int, ...]
    taken: tuple[Sequence[int], ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(self.taken[axis]) for axis in self.order)

    @property
    def dtype(self) -> np.dtype[Any]:
        stored: np.dtype[Any] = np.dtype(self.source.dtype)
        return stored.newbyteorder("=")

    @property
    def ndim(self) -> int:
        return len(self.order)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def chunks(self) -> tuple[int, ...] | None:
        """The shape of the pieces that the source is stored in, if it says."""
        stored = getattr(self.source, "chunks", None)
        return tuple(stored[axis] for axis in self.order) if stored else None

    def select(self, axis: int, index: int | slice | Sequence[int]) -> "LazyPixels":
        """The view at an index, a slice or a list along one axis. Nothing is read."""
        stored, order, taken = self.order[axis], self.order, list(self.taken)
        if isinstance(index, slice):
            taken[stored] = taken[stored][index]
        elif isinstance(index, int | np.integer):
            taken[stored] = [taken[stored][index]]
            order = tuple(other for other in order if other != stored)
        else:
            taken[stored] = [taken[stored][one] for one in index]
        return replace(self, order=order, taken=tuple(taken))

    def like(self, source: Any) -> "LazyPixels":
        """All of another array whose axes are stored as this one's are, such as a level of its pyramid."""
        return LazyPixels(with_cache(source), self.order, tuple(map(range, source.shape)))

    def __getitem__(self, key: Any) -> NDArray[Any]:
        """Takes integers, slices, None and an ellipsis."""
        parts = list(key) if isinstance(key, tuple) else [key]
        rest = self.ndim - sum(part is not None and part is not ... for part in parts)
        gap = next((place for place, part in enumerate(parts) if part is ...), len(parts))
        parts[gap : gap + 1] = [slice(None)] * rest
        view = self
        for axis, part in reversed(list(enumerate(part for part in parts if part is not None))):
            view = view.select(axis, part)
        new_axes = (part and slice(None) for part in parts if part is None or isinstance(part, slice))
        return np.asarray(view)[tuple(new_axes)]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if self.size == 0:
            return np.empty(self.shape, dtype or self.dtype)
        # Stores take rising slices. Any other indices are picked from the span that holds them.
        spans = [_span(indices) for indices in self.taken]
        try:
            values = np.asarray(self.source[tuple(slice(span.start, span.stop, span.step) for span in spans)])
        except (MemoryError, PermissionError):
            raise
        except Exception as error:  # Decoders answer damage with errors of every type.
            cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
            raise InputError(f"a chunk of pixels is damaged or cut short ({cause}).") from error
        for axis, (indices, span) in enumerate(zip(self.taken, spans, strict=True)):
            if indices is not span:
                values = values.take([span.index(index) for index in indices], axis)
        dropped = [axis for axis in range(values.ndim) if axis not in self.order]
        arranged = values.transpose(*dropped, *self.order).reshape(self.shape)
        return np.require(arranged, dtype or self.dtype, ["C", "WRITEABLE"])


def arrange_lazily(source: Any, axes: str) -> tuple[Any, str]:
    """`arrange_axes` for an array that is not to be read yet. It may have one axis of channels, C or S.

    >>> pixels, axes = arrange_lazily(np.arange(24).reshape(1, 2, 3, 4), "TCYX")
    >>> axes, pixels.shape, pixels[2, 3].tolist()
    ('YXC', (3, 4, 2), [11, 23])
    """
    shape, letters = source.shape, axes.replace("S", "C")
    ordered = sorted(range(len(shape)), key=lambda place: "TZYXC".find(letters[place]))
    order = tuple(place for place in ordered if shape[place] > 1 or letters[place] in "YX")
    pixels = LazyPixels(with_cache(source), order, tuple(map(range, shape)))
    return pixels, "".join(letters[place] for place in order)


def _span(indices: Sequence[int]) -> range:
    is_rising = isinstance(indices, range) and indices.step > 0
    return indices if isinstance(indices, range) and is_rising else range(min(indices), max(indices) + 1)
