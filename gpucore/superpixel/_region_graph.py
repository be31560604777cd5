"""Which regions of a label image touch."""

import numpy as np

from gpucore.graphs import Graph
from gpucore.measures import checked_labels
from gpucore.runtime import Array, Backend, BackendName, InputError, use_backend

_MOST_REGIONS = 2**31 - 2  # a graph's vertices are numbered in 32 bits


def region_graph(labels: Array, *, backend: BackendName = "auto") -> Graph:
    """The adjacency graph of a label image: an edge for each pair of labels that touch.

    Pixels touch by a side and voxels by a face, not by a corner.

    Parameters
    ----------
    labels : integer array, (H, W) or with more axes
        Vertex `k` is label `k`. Label 0 is a region like any other, and a label not in use has no edges.

    Returns
    -------
    Graph
        Each pair once, with `tails < heads`, in rising order. A weight counts the sides that the pair shares.

    Examples
    --------
    >>> graph = region_graph([[0, 0, 1], [2, 2, 1]])
    >>> graph.tails.tolist(), graph.heads.tolist(), graph.weights.tolist()
    ([0, 0, 1], [1, 2, 2], [1, 2, 1])
    """
    with use_backend(backend, labels) as chosen:
        return find_touching(checked_labels(labels, chosen, "labels"), chosen)


def find_touching(labels: Array, backend: Backend) -> Graph:
    xp, count = backend.xp, int(labels.max()) + 1
    if count > _MOST_REGIONS:
        raise InputError(
            f"labels go up to {count - 1:,}, and must be below {_MOST_REGIONS:,}. "
            "numpy.unique(labels, return_inverse=True) renumbers them."
        )
    keys = []
    for axis in range(labels.ndim):
        along = xp.moveaxis(labels, axis, 0)
        differ = along[:-1] != along[1:]
        before, after = along[:-1][differ].astype(np.int64), along[1:][differ].astype(np.int64)
        keys.append(xp.minimum(before, after) * count + xp.maximum(before, after))
    pairs, sides = xp.unique(xp.concatenate(keys), return_counts=True)
    tails, heads = (pairs // count).astype(np.int32), (pairs % count).astype(np.int32)
    return Graph(backend.deliver(tails), backend.deliver(heads), backend.deliver(sides), count)
