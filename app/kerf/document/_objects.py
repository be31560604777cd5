"""The entries of the object list."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from kerf.pipeline import default_color

Box = tuple[int, ...]
"""(x0, y0, x1, y1) or (x0, y0, z0, x1, y1, z1), as the library takes it. The far ends are excluded."""

DEFAULT_NAME = "object"
MOST_OBJECTS = 2**15 - 1  # Strokes are int16.


@dataclass(frozen=True)
class ObjectEntry:
    """An object, whose strokes and mask have the value `number`.

    `name` is its class in annotations, and others may share it. `color` is "#rrggbb". An object that is not
    `visible` still takes part in the cut.
    """

    number: Annotated[int, Meta(ge=1, le=MOST_OBJECTS)]
    name: str
    color: Annotated[str, Meta(pattern=r"^#[0-9a-fA-F]{6}\Z")]
    visible: bool = True
    box: Box | None = None

    @classmethod
    def numbered(cls, number: int, name: str = DEFAULT_NAME) -> "ObjectEntry":
        return cls(number, name, default_color(number))
