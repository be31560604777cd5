"""Solves float capacities exactly with an integer solver, a few dozen binary digits at a time.

After Gabow, "Scaling algorithms for network problems" (1985). Each round solves for the digits taken so far.
The digits that remain bound the flow that can still be added, so a residual above that bound is in no minimum
cut and may be capped. That makes room in 64 bits for the next digits.
"""

import math
from typing import Any

import numpy as np

from gpucore.runtime import Array


def unit_exponent(largest: float, count: int, bits: int) -> int:
    """The power of two in whose units `count` numbers of up to `largest` sum to less than 2**bits."""
    return math.frexp(largest)[1] + count.bit_length() - bits


def take_digits(xp: Any, remainders: Array, exponent: int, cap: int) -> Array:
    """Remove the whole multiples of 2**exponent from float64 `remainders`, and return them as int64.

    A count of `cap` or more, inf too, becomes `cap` and leaves no remainder. `cap` is a power of two.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        digits = xp.clip(xp.trunc(xp.ldexp(remainders, np.int32(-exponent))), -float(cap), float(cap))
        remainders -= xp.ldexp(digits, np.int32(exponent))
    remainders[abs(digits) == cap] = 0
    return digits.astype(np.int64)


def in_finer_units(xp: Any, amounts: Array, bits: int, cap: int) -> Array:
    """`amounts * 2**bits`, no larger in size than `cap`."""
    factor = min(1 << bits, cap)
    return xp.clip(amounts, -cap // factor, cap // factor) * factor
