import numpy as np
import pytest
from scipy import ndimage

from gpucore.pixels import Region
from gpucore.runtime import choose_backend, to_host
from gpucore.segmentation.corrections._pieces import pieces_with
from gpucore.segmentation.corrections._runs import CodedPlane, Runs


@pytest.mark.parametrize("seed", range(60))
def test_a_block_combines_with_the_runs_around_it_as_their_planes_do(seed):
    rng = np.random.default_rng(seed)
    labels, strokes = rng.integers(1, 3, (2, 3, 4), np.int32), np.zeros((2, 3, 4), np.int32)
    block = Region.spanning(sorted(rng.choice(size + 1, 2, replace=False).tolist()) for size in labels.shape)
    strokes[block.slices] = rng.choice([-1, -1, -1, 0, 5], block.shape)
    frame, expected = Region.of_shape(labels.shape), strokes * labels
    runs = Runs.of(strokes[block.slices]).placed(block, frame)
    product = Runs.combine(np.multiply, runs, Runs.of(labels).around(block, frame))
    assert product == Runs.of(expected)
    for value in product.distinct:
        places = np.argwhere(expected == value)
        assert product.bounds(value, frame) == Region.spanning(
            zip(places.min(0), places.max(0) + 1, strict=True)
        )


@pytest.mark.parametrize("shape", [(1, 9, 11), (4, 5, 6), (3, 4, 1)])
@pytest.mark.parametrize("rank", [1, 3])
def test_pieces_are_those_that_scipy_finds_pixel_by_pixel(shape, rank):
    rng, touching = np.random.default_rng(0), ndimage.generate_binary_structure(3, rank)
    steps = [step for step in (np.argwhere(touching) - 1).tolist() if any(step)]
    for share in np.linspace(0, 1, 40):
        plane = (rng.random(shape) < share) * rng.choice([1, 2], shape, p=[0.9, 0.1])
        pieces = ndimage.label(plane, touching)[0]
        expected = np.isin(pieces, pieces[plane == 2])
        assert pieces_with(2, Runs.of(plane), Region.of_shape(shape), steps) == Runs.of(expected)


def test_a_coded_plane_holds_what_was_last_written(backend):
    rng, chosen = np.random.default_rng(0), choose_backend(backend)
    expected = np.zeros((2, 30, 40), np.int32)
    with chosen.active():
        coded = CodedPlane(chosen, chosen.xp.zeros(expected.shape, np.int32), Runs.of(expected))
        for first, end in [(0, 2400), (0, 1), (2399, 2400), (700, 1500)]:
            expected.reshape(-1)[first:end] = np.sort(rng.integers(-1, 300, end - first))
            coded.write(Runs.of(expected))
            assert np.array_equal(to_host(coded.plane), expected)
