"""What each part of the energy is worth: the scores with one part left out."""

from contextlib import nullcontext
from functools import partial
from statistics import mean
from unittest import mock

import gpucore
from gpucore.segmentation.energy import _cpu
from gpucore.segmentation.energy import _weights as energy_weights
from gpucore.segmentation.features import _image
from gpucore.segmentation.grabcut import _from_colors, _outline, _weights
from tests.benchmarks.accuracy.solvers import with_kerf
from tests.benchmarks.accuracy.tables import SCORES, grabcut_scores, hard_scores, hard_set
from tests.benchmarks.measure import benchmark, print_header, print_row

without = partial(mock.patch.multiple, _weights)
PARTS = {
    "nothing": nullcontext(),
    "the second and third rounds": mock.patch.object(_from_colors, "_ROUNDS", 1),
    "hue before shading": mock.patch.object(_image, "SHADING_SHARE", 0),
    "texture": mock.patch.object(
        _image.FeatureImage, "_has_texture_slot", property(lambda _: False, lambda *_: None), create=True
    ),
    "the ceiling on a colour's cost": mock.patch.object(energy_weights, "MOST_CHANNEL_COST", 1000),
    "geodesic distance to the strokes": without(NEARER_STROKE=0),
    "the influence of strokes": mock.patch.object(_cpu, "STROKE_INFLUENCE", 0),
    "growth by the strokes' length": mock.patch.object(_from_colors, "_sparseness", return_value=0),
    "the rim as a background stroke": without(RIM_DISTANCE=10_000),
    "filling the box": without(BOX_CENTRE=0),
    "geodesic distance to the box's outside": without(NEAR_OUTSIDE_PENALTY=0),
    "a second try at half-found objects": mock.patch.object(_outline, "_USUAL_SPAN", 0),
    "the centre prior": mock.patch.object(_outline.Outline, "doubt", 0),
    "dropping a box's islands": mock.patch.object(energy_weights, "LEAST_COMPONENT", 0),
}


@benchmark("accuracy-parts", uses="core", seconds=350, prepare=[partial(gpucore.warm_up, "cpu"), hard_set])
def each_left_out():
    solve = partial(with_kerf, backend="cpu")
    print_header("left out", *(title for title, _ in SCORES.values()), "harder photos: IoU")
    for name, change in PARTS.items():
        with change:
            hard = mean(mean(hard_scores(solve, cases).values()) for cases in hard_set().values())
            print_row(name, *(mean(grabcut_scores(solve, prompt)) for prompt in SCORES), hard)
