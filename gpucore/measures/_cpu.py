"""The CPU's version of kernels/measures/neighbours.cu."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from gpucore.measures._search import Search


@njit(cache=True, nogil=True)
def count_neighbours(search: Search, first: int, count: int, degrees: NDArray[np.int32]) -> None:
    ranges = np.empty((search.span_count, 2), np.int64)
    for left in range(first, first + count):
        degrees[left] = 0
        if not search.left_cover[left]:
            for index in range(_find_ranges(search, left, ranges)):
                degrees[left] += ranges[index, 1] - ranges[index, 0]


@njit(cache=True, nogil=True)
def list_neighbours(
    search: Search,
    first: int,
    count: int,
    degrees: NDArray[np.int32],
    ends: NDArray[np.int64],
    most: int,
    seed: int,
    tails: NDArray[np.int32],
    heads: NDArray[np.int32],
) -> None:
    """List `most` of each left pixel's neighbours, by stratified sampling, or all if it has no more."""
    ranges = np.empty((search.span_count, 2), np.int64)
    for left in range(first, first + count):
        degree = int(degrees[left])
        if degree == 0:
            continue
        _find_ranges(search, left, ranges)
        wanted = min(degree, most)
        index, passed = 0, 0
        for pick in range(wanted):
            slot = ends[left] - wanted + pick
            lowest, beyond = pick * degree // wanted, (pick + 1) * degree // wanted
            place = lowest + _hash(slot + seed) % (beyond - lowest)
            while place >= passed + ranges[index, 1] - ranges[index, 0]:
                passed += ranges[index, 1] - ranges[index, 0]
                index += 1
            tails[slot], heads[slot] = left, search.open_rights[ranges[index, 0] + place - passed]


@njit(cache=True, nogil=True)
def _find_ranges(search: Search, left: int, ranges: NDArray[np.int64]) -> int:
    """Fill `ranges` with the open right pixels on each row of the ball, and return how many rows it has."""
    spans, rights_before, open_before = search.spans, search.rights_before_pixel, search.open_before_right
    line, x = divmod(search.left_pixels[left], search.width)
    z, y = divmod(line, search.height)
    found = 0
    for span in range(search.span_count):
        span_z, span_y, reach = z + spans[span, 0], y + spans[span, 1], spans[span, 2]
        if 0 <= span_z < search.depth and 0 <= span_y < search.height:
            row = (span_z * search.height + span_y) * search.width
            ranges[found, 0] = open_before[rights_before[row + max(x - reach, 0)]]
            ranges[found, 1] = open_before[rights_before[row + min(x + reach + 1, search.width)]]
            found += 1
    return found


@njit(cache=True, nogil=True)
def _hash(value: int) -> int:
    value = (value * 0x9E3779B1) & 0xFFFFFFFF
    return (((value ^ (value >> 15)) * 0x2C1B3C6D) & 0xFFFFFFFF) >> 8
