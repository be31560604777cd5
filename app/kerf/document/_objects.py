"""The entries of the object list."""

from dataclasses import dataclass

from kerf.document._block import Block
from kerf.pipeline import default_color

DEFAULT_NAME = "object"
MOST_OBJECTS = 2**15 - 1  # Strokes are int16.


@dataclass(frozen=True)
class ObjectEntry:
    """An object, whose strokes and mask have the value `number`.

    `name` is its class in annotations, and others may share it. `color` is "#rrggbb". An object that is not
    `visible` still takes part in the cut.
    """

    number: int
    name: str
    color: str
    visible: bool = True
    box: Block | None = None

    @classmethod
    def numbered(cls, number: int, name: str = DEFAULT_NAME) -> "ObjectEntry":
        return cls(number, name, default_color(number))
