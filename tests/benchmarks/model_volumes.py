"""Scans with the model, from each kind of prompt. It runs on the GPU if there is one, and else on the CPU."""

from statistics import mean
from unittest.mock import patch

import numpy as np
from scipy import ndimage

import gpucore
from tests.benchmarks.accuracy.cases import volume_cases
from tests.benchmarks.accuracy.with_model import MODEL, deepest_click
from tests.benchmarks.fixed.mask_workloads import dab_and_ring
from tests.benchmarks.measure import benchmark, print_header, print_row


def prompts(case):
    """All but the first are on the object's largest slice."""
    z = int(case.truth.sum((1, 2)).argmax())
    ((rows, columns),) = ndimage.find_objects(case.truth[z].astype(np.uint8))
    click, (dab, ring) = np.zeros_like(case.truth), dab_and_ring(case.truth)
    click[z][deepest_click(case.truth[z])] = True
    return {
        "3D box": {"box": case.box},
        "box on one slice": {"box": (columns.start, rows.start, z, columns.stop, rows.stop, z + 1)},
        "dot and ring": {"foreground": dab, "background": ring},
        "click": {"foreground": click},
    }


def kerf(case, prompt, model=MODEL):
    return gpucore.segment(case.image, **prompt, spacing=case.spacing, model=model).labels > 0


def model_alone(case, prompt):
    """The positive logits of one pass along z, before any cut."""
    from gpucore.segmentation.learned._tracking import _Object

    mask = np.zeros_like(case.truth)

    class Alone(_Object):
        def find(self, level):
            grid, logits = super().find(level)
            mask[grid.window.slices] = (logits > 0).cpu().numpy()
            return grid, logits

        def _axes_across(self, bounds):
            return [0]

    with patch("gpucore.segmentation.learned._tracking._Object", Alone):
        kerf(case, prompt)
    return mask


def ellipsoid(case):
    near, far = np.reshape(case.box, (2, 3))[:, ::-1, None, None, None]
    return (((2 * np.indices(case.truth.shape) + 1 - near - far) / (far - near)) ** 2).sum(0) <= 1


def print_dice(prompt, method, cases, masks):
    scores = [
        float(2 * (mask & case.truth).sum() / (mask.sum() + case.truth.sum()))
        for case, mask in zip(cases, masks, strict=True)
    ]
    print_row(prompt, method, *(f"{score:.3f}" for score in (*scores, mean(scores))))


@benchmark("model-volumes", uses="untimed", seconds=60)
def scans():
    cases = volume_cases()
    print_header("prompt", "Dice of", *(case.name for case in cases), "mean")
    methods = {"Kerf": kerf, "the model alone": model_alone, "the colours": lambda *given: kerf(*given, None)}
    for kind in prompts(cases[0]):
        for name, method in methods.items():
            print_dice(kind, name, cases, [method(case, prompts(case)[kind]) for case in cases])
        if kind == "3D box":
            print_dice(kind, "its ellipsoid", cases, map(ellipsoid, cases))
