"""Finds the regions near a place without looking at them all."""

from collections.abc import Iterator, Mapping
from itertools import product

from gpucore.pixels import Region

_Square = tuple[int, ...]


class RegionIndex(Mapping[int, Region]):
    """A region for each number, in a hierarchical spatial hash.

    A region is filed under the square that holds its near corner, in the lattice whose squares are the power
    of two above its size. So it reaches no further than the next square, and few regions share a square
    unless they overlap.
    """

    def __init__(self, regions: Mapping[int, Region] | None = None) -> None:
        self._regions: dict[int, Region] = {}
        self._lattices: dict[int, dict[_Square, set[int]]] = {}  # by the power of two
        for number, region in (regions or {}).items():
            self.put(number, region)

    def __getitem__(self, number: int) -> Region:
        return self._regions[number]

    def __iter__(self) -> Iterator[int]:
        return iter(self._regions)

    def __len__(self) -> int:
        return len(self._regions)

    def put(self, number: int, region: Region) -> None:
        if self._regions.get(number) != region:
            self.discard(number)
            self._regions[number] = region
            self._filed_with(region).add(number)

    def discard(self, number: int) -> None:
        if region := self._regions.pop(number, None):
            self._filed_with(region).remove(number)

    def touching(self, area: Region) -> Iterator[int]:
        """The numbers of the regions that overlap `area` or lie right beside it, in no order."""
        x0, y0, z0, x1, y1, z1 = area
        for power, lattice in self._lattices.items():
            xs, ys, zs = (range(max((area[k] >> power) - 1, 0), (area[k + 3] >> power) + 1) for k in range(3))
            for square in product(xs, ys, zs) if len(xs) * len(ys) * len(zs) < len(lattice) else lattice:
                for number in lattice.get(square, ()):
                    u0, v0, w0, u1, v1, w1 = self._regions[number]
                    if u0 <= x1 and x0 <= u1 and v0 <= y1 and y0 <= v1 and w0 <= z1 and z0 <= w1:
                        yield number

    def groups(self) -> Iterator[list[int]]:
        """The connected components of overlapping regions."""
        left = RegionIndex(self)
        for first in sorted(self):
            group = [first] * (first in left)
            left.discard(first)
            for number in group:  # It grows meanwhile.
                region = self[number]
                for other in [other for other in left.touching(region) if left[other].meets(region)]:
                    left.discard(other)
                    group.append(other)
            if group:
                yield sorted(group)

    def _filed_with(self, region: Region) -> set[int]:
        power = max(region.shape).bit_length()
        square = region.x0 >> power, region.y0 >> power, region.z0 >> power
        return self._lattices.setdefault(power, {}).setdefault(square, set())
