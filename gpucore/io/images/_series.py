"""Chooses among the images of one file or folder: DICOM series, OME positions, HDF5 data sets."""

from collections.abc import Mapping

from gpucore.io._message import Message
from gpucore.runtime import InputError

_MOST_LISTED = 12


class AmbiguousSeriesError(InputError):
    """A file or a folder holds several images, and `series=` does not name one of them.

    `choices` has a description for each value of `series=`. The message leaves those out, since it may end up
    in a report, and what was typed at a scanner can be about the patient.
    """

    def __init__(self, message: str, choices: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.choices = dict(choices or {})


def choose_series(choices: Mapping[str, str], wanted: str | None, default: str | None = None) -> str:
    """The name of the image that is meant. A description starts with the image's title, if it has one.

    >>> choose_series({"0": "well A1, 64x64", "1": "well B1, 64x64"}, "Well B1")
    '1'
    """
    if wanted is None:
        found = list(choices) if default is None else [default]
    elif wanted.strip("/") in choices:  # HDF5 paths are written with and without the first slash.
        found = [wanted.strip("/")]
    else:
        found = [name for name, text in choices.items() if text.lower().startswith(f"{wanted.lower()}, ")]
    if len(found) == 1:
        return found[0]
    problem = "it holds several images" if wanted is None else f"{wanted!r} names no one image in it. It has"
    message = Message(f"{problem}: {listed(choices)}.", "Say which ({}).", series=...)
    raise AmbiguousSeriesError(message, choices)


def listed(choices: Mapping[str, str]) -> str:
    more = f" and {len(choices) - _MOST_LISTED} more" if len(choices) > _MOST_LISTED else ""
    return ", ".join(list(choices)[:_MOST_LISTED]) + more
