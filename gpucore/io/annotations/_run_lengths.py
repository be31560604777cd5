"""COCO's masks: the lengths of the runs down each column in turn, starting with background."""

from collections.abc import Sequence

import numpy as np

from gpucore.io.annotations._outlines import Patch
from gpucore.runtime import InputError


def packed_runs(patch: Patch, width: int, height: int) -> str:
    """The text form: differences from the run before last, in signed groups of five bits."""
    columns, rows = np.nonzero(np.diff(patch.mask.T, prepend=False, append=False))
    changes, repeats = np.unique((columns + patch.x) * height + rows + patch.y, return_counts=True)
    # A run that ends one column and starts the next is a single run.
    changes = changes[(repeats == 1) & (changes < height * width)]
    lengths = np.diff(changes, prepend=0, append=height * width).tolist()
    characters = bytearray()
    for index, length in enumerate(lengths):
        rest = length - lengths[index - 2] if index > 2 else length
        while not -16 <= rest < 16:
            characters.append(ord("0") + 32 + rest % 32)
            rest >>= 5
        characters.append(ord("0") + rest % 32)
    return characters.decode()


def patch_of_runs(runs: str | Sequence[int], width: int, height: int) -> Patch:
    lengths = _unpacked(runs) if isinstance(runs, str) else runs
    if min(lengths, default=0) < 0 or sum(lengths) > width * height:
        raise InputError(f"its run lengths do not fit a {width}x{height} image.")
    runs_set = np.cumsum(lengths[: len(lengths) // 2 * 2], dtype=int).reshape(-1, 2)
    runs_set = runs_set[runs_set[:, 0] < runs_set[:, 1]]
    if not len(runs_set):
        return Patch.empty()
    x0, x1 = runs_set[0, 0] // height, -(-runs_set[-1, 1] // height)
    spans = np.diff(runs_set.ravel(), prepend=x0 * height, append=x1 * height)
    mask = np.repeat(np.arange(len(spans)) % 2 == 1, spans).reshape(-1, height).T
    y0, last = np.flatnonzero(mask.any(axis=1))[[0, -1]]
    return Patch(1, int(x0), int(y0), mask[y0 : last + 1].copy())


def _unpacked(text: str) -> list[int]:
    lengths: list[int] = []
    value = shift = 0
    for character in text:
        group = ord(character) - ord("0")
        value, shift = value | group % 32 << shift, shift + 5
        if not group & 32:
            value -= (group & 16) << shift - 4
            lengths.append(value + (lengths[-2] if len(lengths) > 2 else 0))
            value = shift = 0
    return lengths
