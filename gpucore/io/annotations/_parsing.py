"""What the formats' readers share: checked values, and the rule that an odd annotation costs only itself."""

import cmath
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gpucore.io._message import Message
from gpucore.io._open import read_text
from gpucore.io.annotations._prompts import Point, Prompt, PromptedImage, class_name
from gpucore.runtime import InputError

_FARTHEST = 2**40  # past any image, and still exact as a float
_SHAPE_ERRORS = (LookupError, TypeError, ValueError, AttributeError, OverflowError)
_RESERVED_LABELS = ("__ignore__", "_background_")  # LabelMe's, which converters pass on to other formats


class NoObjectError(InputError):
    """An annotation that is readable but marks no object, such as a crowd or a box without area."""


class Collector:
    """Gathers one image's prompts, and a note for each annotation that is left out."""

    def __init__(self) -> None:
        self.prompts: list[Prompt] = []
        self.reasons: list[str] = []
        self._faults: list[Message] = []

    @contextmanager
    def annotation(self, what: str, origin: str) -> Iterator[None]:
        """An error in the block leaves out the annotation at `origin`, which should have been `what`."""
        try:
            yield
        except _SHAPE_ERRORS as error:
            message = _explained(error, what, origin)
            self.reasons.append(str(message))
            if not isinstance(error, NoObjectError):
                self._faults.append(message)

    def image(self, path: Path, width: object = None, height: object = None) -> PromptedImage:
        """It has a problem if no annotation could be read, or if an option would settle one."""
        faults = [fault for fault in self._faults if fault.options or not self.prompts]
        notes = tuple(f"Left out: {reason}" for reason in self.reasons if not faults)
        problem = faults[0] if faults else None
        return PromptedImage(path, tuple(self.prompts), stated_size(width, height), None, problem, notes)


def box_prompt(
    origin: str, label: str, points: Sequence[Point], *, is_rotated: bool = False, is_relative: bool = False
) -> Prompt:
    """The upright box round `points`. With `is_rotated` they are the corners of a rotated box."""
    if label in _RESERVED_LABELS:
        raise NoObjectError(f"{origin} is labelled {label}.")
    xs, ys = zip(*points, strict=True)
    if not all(abs(edge) < _FARTHEST for edge in xs + ys):
        raise InputError(f"{origin}: the box has an edge that is not a number of pixels.")
    x0, y0, x1, y1 = map(float, (min(xs), min(ys), max(xs), max(ys)))
    if x0 == x1 or y0 == y1:
        raise NoObjectError(f"{origin}: the box from {x0:g},{y0:g} to {x1:g},{y1:g} is empty.")
    return Prompt(
        origin, (x0, y0, x1, y1), is_relative, label=label, corners=tuple(points) if is_rotated else None
    )


def click_prompt(origin: str, label: str, points: Sequence[Sequence[float]]) -> Prompt:
    if label in _RESERVED_LABELS:
        raise NoObjectError(f"{origin} is labelled {label}.")
    if any(0 < x < 1 and 0 < y < 1 for x, y, *_ in points):
        raise InputError(f"{origin}: the point looks like fractions of the image. Give pixels.")
    return Prompt(origin, label=label, points=tuple(tuple(map(float, point)) for point in points))


def rectangle_prompt(origin: str, label: str, edges: Sequence[float], degrees: float = 0) -> Prompt:
    """The box (x0, y0, x1, y1), turned clockwise about its centre."""
    x0, y0, x1, y1 = edges
    upright = box_prompt(origin, label, [(x0, y0), (x1, y1)])
    if degrees % 180 == 0:
        return upright
    centre, turn = complex(x0 + x1, y0 + y1) / 2, cmath.rect(1, degrees * cmath.pi / 180)
    corners = (centre + (complex(*at) - centre) * turn for at in ((x0, y0), (x1, y0), (x1, y1), (x0, y1)))
    return box_prompt(origin, label, [(corner.real, corner.imag) for corner in corners], is_rotated=True)


def read_json(path: Path, encoding: str | None = None) -> Any:
    text = read_text(path, encoding)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}). Export it again.") from None


@contextmanager
def expecting(what: str, origin: object) -> Iterator[None]:
    """A missing key or a value of the wrong type, inside the block, is an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except _SHAPE_ERRORS as error:
        raise InputError(_explained(error, what, origin)) from None


def _explained(error: Exception, what: str, origin: object) -> Message:
    if isinstance(error, InputError):
        return Message.of(error)
    return Message(f"{origin} is not {what} ({error}{' is missing' if isinstance(error, KeyError) else ''}).")


def as_list(value: object) -> list[Any]:
    if not isinstance(value, list):
        raise TypeError(f"{str(value)[:40]} stands where a list belongs")
    return value


def distinct_names(names: dict[int, str]) -> dict[int, str]:
    """Prompts know their class by name, so a name that is empty or comes again gets its number."""
    numbers: dict[str, int] = {}
    for number, spelled in sorted(names.items()):
        name = class_name(spelled)
        numbers[f"{name} ({number})" if name in numbers else name or str(number)] = number
    return {number: name for name, number in numbers.items()}


def stated_size(width: object, height: object) -> tuple[int, int] | None:
    """Tools that do not know an image's size leave it out, or write 0."""
    try:
        size = int(float(str(width))), int(float(str(height)))
    except (ValueError, OverflowError):
        return None
    return size if min(size) > 0 else None
