"""The capacity rules that all flow solvers share: what is allowed, and how floats become integers."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from gpucore.runtime import Array, InputError, to_host

_FINEST_EXPONENT = 1000
FINEST_SCALE = 2.0**_FINEST_EXPONENT
LARGE_FLOAT = 2.0**960  # sums of smaller floats cannot overflow
_EXACT_FLOAT_LIMIT = 2**53  # float64 holds every integer below this


@dataclass(frozen=True)
class Survey:
    """What a solver must know about capacities before it picks a scale and an integer width."""

    largest: float  # the largest finite magnitude; an exact int for integer arrays
    has_infinite: bool
    whole: bool  # every finite value is an integer that needs no scaling
    has_negative: bool = False

    @classmethod
    def merge(cls, parts: Iterable["Survey"]) -> "Survey":
        found = list(parts)
        return cls(
            max((part.largest for part in found), default=0),
            any(part.has_infinite for part in found),
            all(part.whole for part in found),
            any(part.has_negative for part in found),
        )


def survey(values: Array, name: str, *, signed: bool = False) -> Survey:
    """Check one array, on the host or on the device, wherever it is. `name` is for messages."""
    if values.dtype.kind not in "biuf":
        raise InputError(f"{name} has dtype {values.dtype}; capacities are integers or floats.")
    if values.size == 0:
        return Survey(0, has_infinite=False, whole=True)
    lowest, highest = values.min().item(), values.max().item()
    if math.isnan(lowest) or math.isnan(highest):
        raise InputError(f"{name}{_first(values != values)} is NaN. Use 0 for no arc, or inf for a hard one.")
    if lowest < 0 and not signed:
        raise InputError(f"{name}{_first(values < 0)} is negative. An arc's capacity must be 0 or more.")
    if lowest == -math.inf:
        raise InputError(f"{name}{_first(values == lowest)} is -inf. Put +inf on the other terminal instead.")
    if values.dtype.kind != "f":
        return Survey(max(int(highest), -int(lowest)), False, True, lowest < 0)
    has_infinite = highest == math.inf
    if has_infinite:
        values = values.copy()
        values[values == math.inf] = 0
        lowest, highest = values.min().item(), values.max().item()
    largest = max(highest, -lowest)
    whole = largest < _EXACT_FLOAT_LIMIT and bool((values.round() == values).all())
    return Survey(largest, has_infinite, whole, lowest < 0)


def choose_scale(largest: float, bits: int) -> float:
    """The greatest power of two that keeps `largest` below 2**bits. Multiplying by it rounds nothing."""
    return math.ldexp(1.0, min(bits - math.frexp(largest)[1], _FINEST_EXPONENT))


def checked_scale(scale: float) -> float:
    """A `scale=` argument."""
    if not isinstance(scale, int | float | np.number) or not 0 < scale < math.inf:
        raise InputError(f"scale is {scale!r}; it must be a positive number.")
    return float(scale)


def quantize(xp: Any, values: Array, scale: float, limit: int, dtype: type[np.integer]) -> Array:
    """`values * scale`, rounded to integers of `dtype`. Magnitudes past `limit`, inf too, become `limit`.

    The result may be `values` itself. `limit` must be exact as a float64: small, or a power of two.
    """
    if values.dtype.kind == "f" or scale != 1:
        with np.errstate(over="ignore"):
            scaled = xp.multiply(values, scale, dtype=np.float64)
        return xp.clip(xp.rint(scaled, out=scaled), -float(limit), float(limit), out=scaled).astype(dtype)
    if values.dtype.kind != "b" and np.iinfo(values.dtype).max > limit:
        values = xp.clip(values, 0 if values.dtype.kind == "u" else -limit, limit)
    return values.astype(dtype, copy=False)


def rounding_bound(arcs: int, scale: float) -> float:
    """How far rounding `arcs` capacities can move the value, or the true cost of the cut, from the best."""
    return arcs * 0.5 / scale


def exact_sum(values: Array, axis: int | None = None) -> Any:
    """The sum of integers as a Python int (along `axis`, an object array of them), however large."""

    def total(part: Array) -> Any:
        sums = to_host(part.sum(axis=axis, dtype=np.int64))
        return int(sums) if axis is None else sums.astype(object)

    if values.dtype.itemsize < 8:
        return total(values)
    return total(values >> 32) * 2**32 + total(values & 0xFFFFFFFF)


def unbounded_sum(values: Array) -> Fraction:
    """The sum of finite floats to 53 bits, however large it or any part of it is."""
    values = to_host(values).astype(np.float64, copy=False).ravel()
    is_large = abs(values) >= LARGE_FLOAT
    return sum(map(int, values[is_large].tolist())) + Fraction(math.fsum(values[~is_large]))


def nearest_float(number: Fraction | float) -> float:
    """inf or -inf beyond the largest float."""
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def _first(where: Array) -> str:
    index = np.unravel_index(int(where.argmax()), where.shape)
    return f"[{', '.join(map(str, index))}]"
