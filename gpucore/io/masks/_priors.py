"""Reads another tool's answer: a mask, a label image, probabilities or logits."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.io._message import Message
from gpucore.io._open import FilePath
from gpucore.io.images._image import Image, size_text
from gpucore.io.masks._align import (
    Like,
    check_same_size,
    covers_the_same,
    decode_layer,
    has_affine,
    oriented_like,
    shape_of,
    softmax_axis,
)
from gpucore.io.masks._marks import AmbiguousPriorError, Marks, find_marks
from gpucore.io.masks._paper import border_of
from gpucore.io.masks._place import can_be_placed, resampled
from gpucore.prior_kinds import (
    PRIOR_KINDS,
    PriorKind,
    as_prior,
    as_softmax,
    guess_kind,
    unclear_kind,
    unclear_scale,
)
from gpucore.runtime import InputError

__all__ = ["PRIOR_KINDS", "PriorKind", "read_prior"]

_MOST_BORDER = 0.5  # One of many classes that holds more of the border may be the background.
_BACKGROUND_NAMES = ("background", "bg")


def read_prior(
    path: FilePath,
    like: Like = None,
    *,
    prior_kind: PriorKind | None = None,
    prior_class: int | None = None,
    background_value: int | None = None,
    keep_scores: bool = False,
) -> NDArray[Any]:
    """Read a file for `segment(prior=...)`, at its own resolution. `like` is the image that it is about.

    The result's type is its kind: Booleans for a mask, uint32 for labels, and float32 from 0 to 1 for
    probabilities, logits or an alpha channel. `prior_kind` says what the file holds. `prior_class` picks the
    object among a network's classes, from 0, or among labels. A softmax of two classes needs it, unless the
    file calls one "background". `background_value` is as in `read_labels`, and of a softmax it is the class
    that is no object. A file that needs any of these and has no plain reading is an `AmbiguousPriorError`.

    A softmax of several objects' classes gives the likeliest class or, with `keep_scores`, all its
    probabilities, with the classes first. The background changes places with class 0.

    >>> import gpucore, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     gpucore.io.write_image(f"{folder}/soft.png", np.uint8([[0, 51, 204, 255]]))
    ...     read_prior(f"{folder}/soft.png").astype(float).round(2).tolist()
    [[0.0, 0.2, 0.8, 1.0]]
    """
    decoded = decode_layer(path, like, place=False)
    layer = decoded.image
    if (scores := _class_scores(layer, like, prior_class)) is not None:
        background = _background_class(layer, len(scores), background_value, path)
        if background and prior_class is None:
            order = np.arange(len(scores))
            order[[0, background]] = background, 0
            scores = scores[order]
        prior = _from_classes(
            scores, path, prior_kind, prior_class, starts_with_background=background is not None
        )
        if keep_scores and len(scores) > 2 and prior_class is None and prior_kind != "labels":
            scores = as_softmax(scores, path, kind="logits" if prior_kind == "logits" else None)
            # Never 0, since a class may well lie outside the image.
            objects = np.stack([_placed(one.clip(min=1e-6), layer, like, path) for one in scores[1:]])
            return np.concatenate([(1 - objects.sum(axis=0, keepdims=True)).clip(min=0), objects])
    else:
        if prior_class is not None and background_value is None and layer.pixels.min() > 0:
            background_value = 0  # Whichever label is the background, it is not the one asked for.
        prior = _typed(find_marks(decoded, path, "answer", prior_kind, background_value), path, prior_kind)
        if prior_class is not None:
            prior = _one_class(prior, path, prior_class)
    return _placed(prior, layer, like, path)


def _placed(prior: NDArray[Any], layer: Image, like: Like, path: FilePath) -> NDArray[Any]:
    if like is None:
        return prior
    grid = replace(layer, pixels=prior, axes="ZYX"[-prior.ndim :])
    if isinstance(like, Image) and layer.axes == "TZYX" and prior.ndim == 3:  # NIfTI has the classes there.
        grid = oriented_like(grid, like, path)
        prior = grid.pixels
    if isinstance(like, Image) and prior.ndim <= 3 and can_be_placed(grid, like):
        if has_affine(grid) and has_affine(like) and covers_the_same(grid, like):
            return prior
        return resampled(prior, grid, like, path, order=int(prior.dtype.kind == "f"))
    _check_axes(path, prior.shape, shape_of(like))
    if layer.segments:  # 3D Slicer crops a segmentation, so it must not be stretched.
        check_same_size(path, prior.shape, like)
    if isinstance(like, Image) and _is_translated_part(grid, like):
        raise InputError(f"{path} covers a part of the image, in pixels of another size. Resample it first.")
    return prior


def _is_translated_part(layer: Image, image: Image) -> bool:
    """Any other prior of another size is stretched over the image."""
    if not (layer.origin and layer.grid_spacing and image.grid_spacing) or layer.shape == image.shape:
        return False
    own, theirs = (np.multiply(one.shape, one.grid_spacing or 1) for one in (layer, image))
    return layer.unit == image.unit and bool((theirs - own > layer.grid_spacing).any())


def _typed(marks: Marks, path: FilePath, kind: PriorKind | None) -> NDArray[Any]:
    if kind is None and marks.kind == "probabilities" and (doubt := unclear_scale(marks.values, path)):
        advice = "If it is the first, say so ({})."
        raise AmbiguousPriorError(Message(doubt, advice, prior_kind="probabilities"), PRIOR_KINDS, path)
    kind = kind or marks.kind
    if kind is None:
        raise _kind_error(marks.values, path)
    if kind == "mask":
        return marks.painted()
    prior: NDArray[Any] = as_prior(marks.values, path, kind=kind)
    if kind != "labels":
        return prior
    return prior > 0 if prior.max() <= 1 else Marks(prior, kind, marks.are_colors).numbers(path)


def _kind_error(values: NDArray[Any], path: FilePath) -> AmbiguousPriorError:
    doubt = Message(unclear_kind(values, path), "Say which ({}).", prior_kind=...)
    return AmbiguousPriorError(doubt, PRIOR_KINDS, path)


def _class_scores(layer: Image, like: Like, wanted: int | None) -> NDArray[Any] | None:
    """With the classes first, if the file has an axis for them: its channels, or one more than the image."""
    scores = layer.pixels
    if scores.ndim < 3 or layer.has_alpha or (like is not None and scores.ndim != len(shape_of(like)) + 1):
        return None
    if (axis := softmax_axis(scores)) is not None:
        return np.moveaxis(scores, axis, 0)
    if layer.axes.endswith("C"):
        if scores.dtype.kind == "u" and scores.shape[-1] == 3:  # RGB, unless it is an 8-bit softmax
            are_classes = wanted is not None and abs(scores.sum(-1, np.int32) - 255).max() <= 3
        else:
            are_classes = (scores[..., :1] != scores).any()
        return np.moveaxis(scores, -1, 0) if are_classes else None
    scores = scores if len(scores) <= scores.shape[-1] else np.moveaxis(scores, -1, 0)
    could_be_classes = like is not None and scores.dtype.kind == "f" and 2 * len(scores) <= scores.shape[-1]
    return scores if could_be_classes or (wanted is not None and like is not None) else None


def _background_class(layer: Image, count: int, told: int | None, path: FilePath) -> int | None:
    if told is not None and not 0 <= told < count:
        raise InputError(f"{path} has no class {told}: its classes run from 0 to {count - 1}.")
    names = layer.channel_names or ()
    return next((at for at, name in enumerate(names) if name.lower() in _BACKGROUND_NAMES), told)


def _from_classes(
    scores: NDArray[Any],
    path: FilePath,
    kind: PriorKind | None,
    wanted: int | None,
    starts_with_background: bool,
) -> NDArray[Any]:
    """Of many classes the first is the background, if the border of the picture bears that out.

    Of two, either may be the object: a close-up surrounds its holes just as a background does its objects.
    """
    count = len(scores)
    if kind == "logits":
        from scipy.special import softmax

        scores, kind = softmax(scores.astype(np.float32), axis=0), None
    if kind is None and scores.min() < 0 and guess_kind(scores) is None:
        raise _kind_error(scores, path)
    if wanted is None and (softmax_axis(scores) == 0 or kind == "labels"):
        likeliest = scores.argmax(axis=0)
        shares = np.bincount(border_of(likeliest).ravel(), minlength=count) / border_of(likeliest).size
        if kind == "labels" or (count > 2 and (starts_with_background or shares[1:].max() < _MOST_BORDER)):
            return _typed(Marks(likeliest, "labels"), path, None)
        if count > 2:
            fact = (
                f"{path} has scores for {count} classes, and class {shares.argmax()} has most of the border."
            )
            advice = "Say which is the one object, or which is the background ({})."
            doubt = Message(fact, advice, prior_class=..., background_value=...)
            raise AmbiguousPriorError(doubt, tuple(range(count)), path)
    if wanted is None and count == 2 and starts_with_background:
        wanted = 1
    if wanted is None or not 0 <= wanted < count:
        fact = f"{path} has scores for {count} classes, from 0 to {count - 1}."
        doubt = Message(fact, "Say which is the object ({}).", prior_class=...)
        raise AmbiguousPriorError(doubt, tuple(range(count)), path)
    return _typed(Marks(scores[wanted], "probabilities"), path, kind)


def _one_class(prior: NDArray[Any], path: FilePath, wanted: int) -> NDArray[Any]:
    """A mask or a probability map has two classes: 0 is what it does not mark."""
    if prior.dtype.kind != "u" and wanted not in (0, 1):
        raise InputError(f"{path} has no class {wanted}: it marks one object, which is class 1.")
    return np.asarray((prior if wanted else 1 - prior) if prior.dtype.kind == "f" else prior == wanted)


def _check_axes(path: FilePath, found: tuple[int, ...], shape: tuple[int, ...]) -> None:
    sizes = f"{path} is {size_text(found)}, and the image is {size_text(shape)}."
    if len(found) != len(shape):
        raise InputError(f"{sizes} A prior may have any size, but needs the image's {len(shape)} axes.")
    if found == shape[::-1] != shape:
        raise InputError(f"{sizes} Its axes seem to be swapped: turn it as the image is shown.")
