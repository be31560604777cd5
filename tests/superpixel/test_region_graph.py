from collections import Counter

import numpy as np
import pytest

import gpucore


def shared_sides(labels):
    sides = Counter()
    for place in np.ndindex(labels.shape):
        for step in np.eye(labels.ndim, dtype=int):
            beside = tuple(place + step)
            if np.less(beside, labels.shape).all() and labels[place] != labels[beside]:
                sides[tuple(sorted((int(labels[place]), int(labels[beside]))))] += 1
    return sorted(sides.items())


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (7, 8), (4, 5, 3)])
@pytest.mark.parametrize("values", [np.array([False, True]), np.uint8([0, 3, 255]), [5, 70_000, 2**30], [4]])
def test_it_counts_the_sides_that_labels_share(backend, shape, values):
    labels = np.random.default_rng(0).choice(values, shape)
    graph = gpucore.region_graph(labels, backend=backend)
    pairs = zip(graph.tails.tolist(), graph.heads.tolist(), strict=True)
    assert list(zip(pairs, graph.weights.tolist(), strict=True)) == shared_sides(labels)
    assert graph.vertex_count == int(labels.max()) + 1


@pytest.mark.parametrize(("labels", "cause"), [([[0, 2**40]], "renumbers"), ([[0, -1]], "outside")])
def test_labels_that_cannot_be_vertices_are_refused(labels, cause):
    with pytest.raises(gpucore.InputError, match=cause):
        gpucore.region_graph(labels, backend="cpu")
