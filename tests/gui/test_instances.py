"""Splitting an imported mask in the window."""

import numpy as np
import PIL.Image

from tests.segmentation.test_instances import assert_same_objects, balls


def test_a_mask_of_touching_cells_becomes_objects_in_one_step_of_undo(user, tmp_path):
    truth = balls((90, 140), [(40, 30), (44, 64), (40, 98)], 19)
    PIL.Image.fromarray(np.uint8(40 + 150 * (truth > 0))).save(tmp_path / "cells.png")
    PIL.Image.fromarray(np.roll(truth, 2, 0) > 0).save(tmp_path / "mask.png")
    user.open(tmp_path / "cells.png")
    split = user.window.commands["split_prior"]
    assert not split.isEnabled()
    user.import_prior(tmp_path / "mask.png")
    split.trigger()
    user.wait()
    assert_same_objects(user.document.labels, truth, 0.95)
    assert sorted(user.document.metadata.by_number) == [1, 2, 3]
    user.press("Ctrl+Z")
    user.wait()
    assert user.document.labels.max() == 1
