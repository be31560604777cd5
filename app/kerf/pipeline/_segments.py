"""Carries the names and colours of a prior's objects, as 3D Slicer's files have them, into the result."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

import gpucore
from kerf.pipeline._result import default_color


def described_by_prior(
    image: gpucore.io.Image,
    prompts: Sequence[gpucore.io.Prompt],
    numbers: Collection[int],
    classes: list[str],
) -> tuple[list[str], NDArray[np.uint8] | None]:
    """`classes` and no colours, unless one file numbers and names a volume's objects. A given class stays."""
    paths = {prompt.prior for prompt in prompts if prompt.prior}
    segments = gpucore.io.read_segments(*paths) if image.is_stack and len(paths) == 1 else {}
    if not segments.keys() & numbers:
        return classes, None
    unnamed = gpucore.io.Prompt("").label
    names, colors = [], []
    for number in range(1, max(numbers) + 1):
        given = classes[min(number, len(classes)) - 1]
        name, color = segments.get(number, (given, None))
        names.append(name if given == unnamed else given)
        colors.append([*bytes.fromhex((color or default_color(number))[1:])])
    return names, np.array(colors, np.uint8)
