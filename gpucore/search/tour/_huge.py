"""Keeps huge distances, such as 1e30 for "avoid this", from rounding the others away.

The solver's costs have 56 bits. Each function here gives distances with a narrower range.
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

_WIDE_RANGE = 1e6  # the ratio from which a distance counts as huge beside another
_MOST_HUGE_VALUES = 64  # Stand-ins are few, and finding the common unit of many would be slow.


def with_smaller_stand_ins(distances: NDArray[Any]) -> NDArray[np.float64] | None:
    """Distances under which all routes rank exactly as before, or None if no value can be lowered."""
    sizes = np.abs(distances, dtype=np.float64)
    usable = (sizes > 0) & (sizes < np.inf)
    np.fill_diagonal(usable, False)
    if sizes.max(where=usable, initial=0) / _WIDE_RANGE < sizes.min(where=usable, initial=np.inf):
        return None
    result = distances.astype(np.float64)
    result[usable] = _shrunk(result[usable], len(distances))
    return result if (result != distances)[usable].any() else None


def _shrunk(values: NDArray[np.float64], legs: int) -> NDArray[np.float64]:
    """If the largest values are multiples of a unit that the rest cannot add up to, any such unit will do."""
    sizes = np.unique(abs(values))[-_MOST_HUGE_VALUES:]
    for gap in np.flatnonzero(sizes[1:] / (8 * legs) > sizes[:-1])[::-1]:
        huge, is_small = [Fraction(size) for size in sizes[gap + 1 :]], abs(values) <= sizes[gap]
        unit = math.gcd(*(size.numerator for size in huge)) / math.lcm(*(size.denominator for size in huge))
        if unit / (8 * legs) > sizes[gap]:
            values[is_small] = small = _shrunk(values[is_small], legs)
            values[~is_small] = (
                values[~is_small] / unit * 2.0 ** math.ceil(math.log2(4 * legs * abs(small).max()))
            )
            break
    return values


def with_huge_legs_fixed(
    distances: NDArray[Any], tails: NDArray[Any], heads: NDArray[Any]
) -> NDArray[np.float64]:
    """Distances under which a route must take the huge ones of these legs, for nothing, and no other such."""
    result = distances.astype(np.float64)
    is_huge = abs(result) > abs(result[tails, heads]).max() / _WIDE_RANGE
    tails, heads = tails[is_huge[tails, heads]], heads[is_huge[tails, heads]]
    result[is_huge] = result[tails, :] = result[:, heads] = np.inf
    result[tails, heads] = 0
    return result
