"""Names the axes of an array from a file, and puts them in order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.io._message import Message
from gpucore.runtime import InputError

UNNAMED = "Q"  # tifffile's letter

_MOST_COLOR_CHANNELS = 4  # an unnamed axis this short is rarely a side of a volume
_MOST_LIKELY_CHANNELS = 16  # a last axis this short may be either


class AmbiguousAxesError(InputError):
    """A file does not name its axes, and its shape can be read in several ways.

    `shape` is as stored. `choices` are the likely values for `axes=`.
    """

    def __init__(self, message: str, shape: tuple[int, ...] = (), choices: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.shape, self.choices = shape, choices


def name_axes(shape: tuple[int, ...], named: str, given: str | None, *, may_have_channels: bool) -> str:
    """A letter for each stored axis: the caller's, else the file's, else the only ones that make sense.

    `named` is what the file says, with `UNNAMED` where it says nothing.
    """
    if len(shape) < 2:
        raise InputError(f"an image needs two axes or more, and this array has the shape {shape}.")
    if given is not None:
        return _fit(_checked(given), shape, named)
    # Axes of length 1 tell nothing, unless they are needed for the plane.
    places = [place for place, length in enumerate(shape) if length > 1 or named[place] in "YX"]
    if len(places) < 2:
        places = [len(shape) - 2, len(shape) - 1]
    lengths, letters = tuple(shape[place] for place in places), "".join(named[place] for place in places)
    choices = _readings(lengths, letters, may_have_channels)
    if len(choices) > 1:
        doubt = (
            f"it does not name its axes, and its shape {lengths} could be {' or '.join(choices)} "
            "(Z: slices, C: channels, T: time)."
        )
        raise AmbiguousAxesError(Message(doubt, "Say which ({}).", axes=...), lengths, choices)
    return _spread(choices[0], places, len(shape))


def arrange_axes(pixels: NDArray[Any], axes: str) -> tuple[NDArray[Any], str]:
    """Put time, depth, the plane and channels in that order, and drop other axes of length 1."""
    plane = [axes.index("Y"), axes.index("X")]
    channels = [place for place, letter in enumerate(axes) if letter in "CS"]
    others = [place for place in range(pixels.ndim) if place not in plane + channels]
    leading = sorted(others, key=lambda place: "TZ".find(axes[place]))
    kept = [place for place in leading if pixels.shape[place] > 1]
    names = "".join(axes[place] for place in kept)
    shape = [pixels.shape[place] for place in kept + plane]
    arranged = np.transpose(pixels, leading + plane + channels).reshape(*shape, -1)
    return (arranged[..., 0], names + "YX") if arranged.shape[-1] == 1 else (arranged, names + "YXC")


def ends_in_channels(shape: tuple[int, ...]) -> bool:
    """Whether the last of three axes or more is short enough to be channels."""
    *_, height, width, last = shape
    return last <= _MOST_COLOR_CHANNELS or last <= min(height - 1, width - 1, _MOST_LIKELY_CHANNELS)


def transposed(pixels: NDArray[Any], axes: str, wanted: str) -> NDArray[Any]:
    return np.transpose(pixels, [axes.index(letter) for letter in wanted])


def _readings(shape: tuple[int, ...], named: str, may_have_channels: bool) -> tuple[str, ...]:
    """Every plausible way to fill in the unnamed axes."""
    if "Y" not in named:
        return _bare_readings(shape, may_have_channels)
    unnamed = named.count(UNNAMED)
    spare = [letter for letter in "TZC" if letter not in named.replace("S", "C")]
    if not may_have_channels and "C" in spare:
        spare.remove("C")
    if unnamed == 0 or unnamed > len(spare):
        return (named,)
    template = named.replace(UNNAMED, "{}").replace("S", "S" if "C" in named else "C")
    if unnamed == 1:
        could_be_channels = "C" in spare and shape[named.index(UNNAMED)] <= _MOST_COLOR_CHANNELS
        depth = "Z" if "Z" in spare else spare[0]
        return tuple(map(template.format, dict.fromkeys(depth + "C" * could_be_channels)))
    orders = ["TZC", "TCZ"] if unnamed == 3 else ["TZ", "ZC", "CZ", "TC"]
    return tuple(template.format(*order) for order in orders if set(order) <= set(spare))


def _bare_readings(shape: tuple[int, ...], may_have_channels: bool) -> tuple[str, ...]:
    """The same, where not even Y and X are named."""
    count = len(shape)
    if count == 2 or not may_have_channels:
        return ("TZYX"[-count:].rjust(count, UNNAMED),)
    *sides, last = shape
    if count <= 4 and last <= _MOST_COLOR_CHANNELS < min(sides):
        return ("ZYXC"[-count:],)
    # A spectral image has many channels, after two sides that are equal or much longer.
    is_spectral = count == 3 and (2 * last <= min(sides) or last < sides[0] == sides[1])
    channels_last = ("TZYXC"[-count:],) * (is_spectral or ends_in_channels(shape))
    if count == 3:
        return (*channels_last, "ZYX", *("CYX",) * (shape[0] <= _MOST_COLOR_CHANNELS))
    if count > 5:
        raise InputError(f"its shape {shape} has more axes than time, depth, height, width and channels.")
    return (*channels_last, *(("TZYX", "ZCYX", "CZYX", "TCYX") if count == 4 else ("TZCYX", "TCZYX")))


def _checked(given: str) -> str:
    letters = str(given).upper()
    if not set("YX") <= set(letters) <= set("TZYXCS") or len(set(letters)) < len(letters):
        raise InputError(
            f"the axes {given!r} are not understood. Give Y, X and any of Z (slices), C (channels) and "
            "T (time), once each, in the file's order, as in ZYX."
        )
    return letters


def _fit(given: str, shape: tuple[int, ...], named: str) -> str:
    """The caller's letters, spread over the stored axes. They may leave out those of length 1."""
    places = [place for place, length in enumerate(shape) if length > 1 or named[place] in "YX"]
    if len(given) == len(shape):
        places = list(range(len(shape)))
    if len(given) != len(places):
        lengths = tuple(shape[place] for place in places)
        raise InputError(f"its shape is {lengths}, so it needs {len(lengths)} letters for axes, not {given}.")
    axes = _spread(given, places, len(shape))
    if "Y" in named and any(axes.index(letter) != named.index(letter) for letter in "YX"):
        own = "".join(named[place] for place in places).replace("S", "C").replace(UNNAMED, "Z")
        raise InputError(
            f"it is stored as {own}. The axes {given} may rename the others, but not move Y or X."
        )
    return axes


def _spread(letters: str, places: list[int], count: int) -> str:
    at_place = dict(zip(places, letters, strict=True))
    return "".join(at_place.get(place, UNNAMED) for place in range(count))
