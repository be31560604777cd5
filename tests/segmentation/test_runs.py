import numpy as np
import pytest

from gpucore.pixels import Region
from gpucore.segmentation.corrections._runs import Runs


@pytest.mark.parametrize("seed", range(60))
def test_a_block_combines_with_the_runs_beside_it_as_their_planes_do(seed):
    rng = np.random.default_rng(seed)
    labels, strokes = rng.integers(1, 3, (2, 3, 4), np.int32), np.zeros((2, 3, 4), np.int32)
    block = Region.spanning(sorted(rng.choice(size + 1, 2, replace=False).tolist()) for size in labels.shape)
    strokes[block.slices] = rng.choice([-1, -1, -1, 0, 5], block.shape)
    frame, expected = Region.of_shape(labels.shape), strokes * labels
    runs = Runs.of_block(strokes[block.slices], block, frame)
    product = Runs.combine(np.multiply, runs, Runs.of(labels).beside(runs))
    assert product.plane(frame).tolist() == expected.tolist()
    for value in product.distinct:
        places = np.argwhere(expected == value)
        assert product.bounds(value, frame) == Region.spanning(
            zip(places.min(0), places.max(0) + 1, strict=True)
        )
