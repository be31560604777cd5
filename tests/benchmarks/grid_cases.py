"""The 22 fixed grid cases, built once and by picture, so that several processes can share the work."""

import itertools
from functools import partial

from tests.benchmarks.accuracy.cases import grabcut_case, grabcut_rows
from tests.benchmarks.fixed import grid_workloads
from tests.benchmarks.measure import cached
from tests.shared_data import ROOT

PHOTOS = ROOT / "large" / "photos"
SMALL, TWO_MEGAPIXELS = slice(0, 9), slice(9, 18)  # of `smaller_cases`


@cached
def smaller_cases():
    return list(itertools.islice(grid_workloads.cases(PHOTOS), TWO_MEGAPIXELS.stop))


@cached
def other_small_cases():
    """Nine small cases that the solver was not tuned on: the first three GrabCut photos, with their boxes."""
    found = []
    for row in grabcut_rows()[:3]:
        photo = grabcut_case(row, "box")
        (x0, y0, x1, y1), (rows, columns) = photo.box, photo.image.shape[:2]
        box, capacities = (
            (y0 / rows, x0 / columns, y1 / rows, x1 / columns),
            grid_workloads.contrast_capacities(photo.image),
        )
        for prompt in grid_workloads.PROMPTS:
            terminals = grid_workloads.terminals(photo.image, box, prompt)
            found.append(grid_workloads.Case(f"{photo.name}/{prompt}", terminals, capacities))
    return found


@cached
def full_size_case(name, prompt):
    image = grid_workloads.read_photo(PHOTOS / f"{name}.jpg")
    terminals = grid_workloads.terminals(image, grid_workloads.PHOTO_BOXES[name], prompt)
    return grid_workloads.Case(f"{name}/{prompt}", terminals, grid_workloads.contrast_capacities(image))


BUILD = [smaller_cases, *(partial(full_size_case, *case) for case in grid_workloads.FULL_SIZE)]


def all_cases():
    yield from smaller_cases()
    yield from itertools.starmap(full_size_case, grid_workloads.FULL_SIZE)


def network_of(case, xp):
    """The arguments of `grid_min_cut`."""
    terminals = xp.asarray(case.terminals)
    return xp.maximum(terminals, 0), xp.maximum(-terminals, 0), xp.asarray(case.capacities)
