"""The numbers of objects, and the types that hold them."""

import numpy as np

from gpucore.runtime import Array, InputError

MOST_OBJECTS = 2**24 - 1  # as far as a colour PNG counts, and a float32 without gaps
BACKGROUND = -1  # in a stroke plane; 0 is unmarked, and k is object k


def checked_number(number: object) -> int:
    if not isinstance(number, int | np.integer) or not 1 <= number <= MOST_OBJECTS:
        raise InputError(f"{number!r} is not an object's number. Those are from 1 to {MOST_OBJECTS:,}.")
    return int(number)


def highest_number(labels: Array, name: str) -> int:
    highest = int(labels.max())
    if highest > MOST_OBJECTS:
        raise InputError(
            f"{name} numbers objects up to {highest:,}, and the limit is {MOST_OBJECTS:,}. Renumber them."
        )
    return highest


def label_dtype(highest: int) -> np.dtype[np.unsignedinteger]:
    """The type of the labels that callers get. Inside, strokes and labels are always int32."""
    return np.dtype(np.uint8 if highest < 2**8 else np.uint16 if highest < 2**16 else np.uint32)
