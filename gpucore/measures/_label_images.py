"""Checks label images, reduces them to tables of objects and overlaps, and pairs those objects."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpucore.graphs import Graph
from gpucore.matching.min_cost import min_cost_matching
from gpucore.pixels import checked_spacing
from gpucore.runtime import Array, Backend, InputError, Monitor, choose_backend, to_host


class Objects(NamedTuple):
    """An image's objects, in the order of their labels. `centres` is (objects, axes), in array order."""

    labels: NDArray[np.int64]
    areas: NDArray[np.int64]
    centres: NDArray[np.float64]


class Overlaps(NamedTuple):
    """The pairs of objects that share pixels, as places in two `Objects` tables."""

    first: NDArray[np.int64]
    second: NDArray[np.int64]
    iou: NDArray[np.float64]

    def where(self, keep: NDArray[Any]) -> "Overlaps":
        return Overlaps(self.first[keep], self.second[keep], self.iou[keep])


def checked_labels(value: object, backend: Backend, name: str) -> Array:
    """`value` as a contiguous array of whole numbers from 0, where the backend works."""
    try:
        labels = backend.array(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of labels: {error}") from error
    if labels.ndim < 2 or labels.size == 0 or labels.dtype.kind not in "buif":
        raise InputError(
            f"{name} is {labels.dtype} of shape {labels.shape}. "
            "A label image is an array of whole numbers with two axes or more."
        )
    if labels.dtype.kind == "f" and not bool((labels == backend.xp.floor(labels)).all()):
        raise InputError(f"{name} has values that are not whole. Threshold it, or label its objects, first.")
    may_be_huge = labels.dtype.kind == "f" or labels.dtype == np.uint64
    if (labels.dtype.kind in "if" and float(labels.min()) < 0) or (
        may_be_huge and float(labels.max()) >= 2**63
    ):
        raise InputError(
            f"{name} has labels outside 0 to 2^63. The background is 0, and objects count from 1."
        )
    return backend.xp.ascontiguousarray(labels)


def host_labels(value: object, name: str) -> NDArray[Any]:
    """`checked_labels` on the host, of an image or a volume."""
    labels: NDArray[Any] = checked_labels(value, choose_backend("cpu"), name)
    if labels.ndim > 3:
        raise InputError(f"{name} has shape {labels.shape}. Give one image or one volume at a time.")
    return labels


def checked_steps(spacing: Sequence[float] | None, axes: int) -> NDArray[np.float64]:
    """A pixel's size along each axis."""
    checked_spacing(spacing, axes)  # Only a check: its result is clamped for the solvers.
    return np.ones(axes) if spacing is None else np.array([*map(float, spacing)])


def require_same_shape(first: Array, second: Array, first_name: str, second_name: str) -> None:
    if first.shape != second.shape:
        raise InputError(
            f"{first_name} has shape {first.shape} and {second_name} has {second.shape}. "
            "They must cover the same pixels."
        )


def check_min_iou(min_iou: float) -> None:
    if not 0 <= min_iou <= 1:
        raise InputError(f"The least IoU is {min_iou}; it must be from 0 to 1.")


def find_objects(image: Array, backend: Backend) -> Objects:
    starts, lengths, [values] = find_runs(backend, image)
    labels, owner = np.unique(values, return_inverse=True)
    areas = np.bincount(owner, lengths).astype(np.int64)
    *leading, columns = np.unravel_index(starts, image.shape)
    middles = [*leading, columns + (lengths - 1) / 2]
    centres = np.column_stack([np.bincount(owner, middle * lengths) / areas for middle in middles])
    return Objects(labels, areas, centres)


def find_overlaps(images: tuple[Array, Array], first: Objects, second: Objects, backend: Backend) -> Overlaps:
    _, lengths, values = find_runs(backend, *images)
    keys = np.searchsorted(first.labels, values[0]) * len(second.labels) + np.searchsorted(
        second.labels, values[1]
    )
    pairs, owner = np.unique(keys, return_inverse=True)
    shared = np.bincount(owner, lengths)
    in_first, in_second = np.divmod(pairs, max(len(second.labels), 1))
    return Overlaps(in_first, in_second, shared / (first.areas[in_first] + second.areas[in_second] - shared))


def choose_pairs(
    first: NDArray[Any],
    second: NDArray[Any],
    costs: NDArray[Any],
    unmatched_cost: float | None,
    monitor: Monitor,
) -> NDArray[np.int64]:
    """The candidates in the cheapest matching, as rising indices. Each must be better than no pair.

    Most objects have one candidate or none, and need no solver.
    """
    contested = (np.bincount(first)[first] > 1) | (np.bincount(second)[second] > 1)
    chosen = ~contested
    if contested.any():
        graph = Graph(first[contested], second[contested], costs[contested])
        matching = min_cost_matching(graph, unmatched_cost, backend="cpu", cancel=monitor.cancel)
        chosen[np.flatnonzero(contested)[matching.edges]] = True
    return np.flatnonzero(chosen)


def rates(matched: int, found: int, true: int) -> tuple[float, float, float]:
    """Precision, recall and their harmonic mean. Where there is nothing to get wrong, the score is 1."""
    return (
        matched / found if found else 1.0,
        matched / true if true else 1.0,
        2 * matched / (found + true) if found + true else 1.0,
    )


def find_runs(backend: Backend, *images: Array) -> tuple[NDArray[Any], NDArray[Any], list[NDArray[np.int64]]]:
    """Start, length and labels of each run of a row on which every image shows one object.

    Only these reach the host, and they are far fewer than the pixels.
    """
    xp, flat_images = backend.xp, [image.ravel() for image in images]
    begins = xp.zeros(images[0].size, bool)
    for flat in flat_images:
        begins[1:] |= flat[1:] != flat[:-1]
    begins[:: images[0].shape[-1]] = True
    starts = xp.flatnonzero(begins)
    values = [to_host(flat[starts]).astype(np.int64) for flat in flat_images]
    starts = to_host(starts)
    lengths = np.diff(starts, append=begins.size)
    inside = np.logical_and.reduce([value != 0 for value in values])
    return starts[inside], lengths[inside], [value[inside] for value in values]
