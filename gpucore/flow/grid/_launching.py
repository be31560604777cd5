"""Arguments that the kernels in kernels/grid have in common."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpucore.runtime import Kernel, c_type

_PART_THREADS = 256
_CELLS_PER_PART, _MOST_PARTS = 2048, 1024  # enough blocks to fill a GPU, and few enough to copy back at once


class ImageParts(NamedTuple):
    """The blocks of a kernel that sums over each image of a batch: see image_parts.cuh."""

    images: int
    cells_per_image: int
    blocks_per_image: int

    @classmethod
    @lru_cache
    def of(cls, cells: int, images: int) -> "ImageParts":
        each = cells // images
        return cls(images, each, 1 + min(each // _CELLS_PER_PART, _MOST_PARTS // images))

    @property
    def blocks(self) -> int:
        return self.images * self.blocks_per_image

    def launch(self, kernel: Kernel, *arguments: object) -> None:
        """The kernel takes the parts as its first argument."""
        parts = self.cells_per_image, self.blocks_per_image
        kernel.launch(self.blocks, _PART_THREADS, parts, *arguments)

    def add_up(self, wide_sums: NDArray[Any]) -> list[int]:
        """Each image's total, from a WideSum for each block."""
        halves = wide_sums.reshape(self.images, -1, 2).sum(axis=1)
        return [high * 2**32 + low for high, low in halves.tolist()]


def xyz(by_axis: Iterable[int]) -> tuple[int, ...]:
    """A Point or an Extent. The kernel ignores the axes that a grid lacks."""
    return tuple(map(int, [*[*by_axis][::-1], 0, 0, 0][:3]))


def network_defines(neighbours: int, dtype: type[np.integer]) -> dict[str, Any]:
    return {"NEIGHBOURS": neighbours, "CAPACITY": c_type(dtype)}
