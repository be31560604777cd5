"""What the user has said about one image's soft edge. A project stores it."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

_FARTHEST = 2**24  # pixels: past any image
_Coordinate = Annotated[float, Meta(ge=-_FARTHEST, le=_FARTHEST)]


@dataclass(frozen=True)
class HairStroke:
    """A round brush along `points`, each (x, y) in the image's pixels."""

    points: tuple[tuple[_Coordinate, _Coordinate], ...]
    diameter: Annotated[float, Meta(gt=0, le=_FARTHEST)]
    erases: bool = False

    def paint(self, hair: NDArray[np.bool_]) -> None:
        """Set, or clear, the pixels whose centres it covers."""
        radius, points = self.diameter / 2, np.reshape(self.points, (-1, 2))
        for start, end in zip(points, [*points[1:], *points[-1:]], strict=True):
            corners = np.minimum(start, end) - radius, np.maximum(start, end) + radius + 1
            (x0, y0), (x1, y1) = np.clip(corners, 0, hair.shape[::-1]).astype(int)
            x, y = np.arange(x0, x1) + 0.5 - start[0], np.arange(y0, y1)[:, None] + 0.5 - start[1]
            across, down = end - start
            along = ((x * across + y * down) / (across**2 + down**2 or 1)).clip(0, 1)
            is_covered = (x - along * across) ** 2 + (y - along * down) ** 2 <= radius**2
            hair[y0:y1, x0:x1][is_covered] = not self.erases


@dataclass(frozen=True)
class Edge:
    """`width` is as `band` in `gpucore.matte`. `hair` is kept as strokes, so that a step of undo is small."""

    width: Annotated[int, Meta(ge=1)] | None = None
    hair: tuple[HairStroke, ...] = ()

    def hair_mask(self, shape: tuple[int, ...]) -> NDArray[np.bool_] | None:
        """
        >>> Edge(hair=(HairStroke(((1, 0.5), (3, 0.5)), 2),)).hair_mask((1, 6)).astype(int).tolist()
        [[1, 1, 1, 1, 0, 0]]
        """
        if not self.hair:
            return None
        mask = np.zeros(shape, bool)
        for stroke in self.hair:
            stroke.paint(mask)
        return mask
