"""Any image as 16-bit integers, which both backends can sum without rounding."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels._normalisation import FULL_SCALE, MOST_PIECES, choose_pieces, normalised
from gpucore.runtime import Array, Backend, Device, Kernel, KernelSource, c_type, device_index

CHANNELS = 4  # in a group: one 8-byte load, and one full covariance matrix
_SAMPLES = 4096  # of each channel, to choose its normalisation from
_HOST_BAND = 2**18  # pixels converted at once, which bounds the float64 copies
_THREADS, _BLOCKS_PER_CHANNEL = 256, 128
_FEW_BYTES = 2**21  # of integers. The host has surveyed them before a busy GPU would answer.
_ROW = 512  # pixels


class _Survey(NamedTuple):
    """For each channel: a sample, and its least and greatest finite values."""

    samples: NDArray[Any]
    least: NDArray[np.float64]
    greatest: NDArray[np.float64]


def to_features(
    backend: Backend, pixels: Array, shading: float = 0, least_spans: NDArray[Any] | None = None
) -> tuple[Array, NDArray[np.bool_]]:
    """(..., channels) as (groups, ..., CHANNELS) uint16, and whether each channel varies at all.

    Each channel is normalised to fill the range, with NaN as its least value. Then `shading` times the
    pixel's mean is taken from each, so that a change of brightness counts less than one of hue. A
    channel's range is widened to its entry in `least_spans`.
    """
    *shape, channels = pixels.shape
    if not c_type(pixels.dtype):
        pixels = pixels.astype({"b1": np.uint8, "f2": np.float32}.get(pixels.dtype.str[1:], np.float64))
    values, device = backend.array(pixels).reshape(-1, channels), backend.device
    features = backend.xp.empty((-(-channels // CHANNELS), len(values), CHANNELS), np.uint16)
    if device is None:
        pieces = _pieces(_survey_on_host(values), least_spans, values.dtype)
        _convert_on_host(values, pieces, shading, features)
    else:
        values = backend.xp.ascontiguousarray(values)
        is_at_hand = device_index(pixels) is None and pixels.dtype.kind != "f" and pixels.nbytes <= _FEW_BYTES
        survey = _survey_on_host(pixels.reshape(-1, channels)) if is_at_hand else _survey_on(device, values)
        pieces = _pieces(survey, least_spans, values.dtype)
        given = (values, *values.shape), device.adopt(pieces), _shading_terms(shading, _varies(pieces))
        _kernel(device, values, "write_features").launch_over(len(values), *given, features)
    return features.reshape(-1, *shape, CHANNELS), _varies(pieces)


def feature_bytes(pixels: Array) -> int:
    """The size of one pixel's features."""
    return 2 * CHANNELS * -(-int(pixels.shape[-1]) // CHANNELS)


def shading_scale(shading: float, varying: int) -> float:
    """The factor that fits `varying` channels back into the range once shading is taken out."""
    return 1 / (1 + shading * (varying - 2) / varying)


def _shading_terms(shading: float, varies: NDArray[np.bool_]) -> tuple[np.float32, ...]:
    """(share, offset, scale): a channel becomes (itself + offset - share * the pixel's sum) * scale."""
    varying = max(int(varies.sum()), 1)
    share = shading / varying
    return tuple(map(np.float32, (share, (shading - share) * FULL_SCALE, shading_scale(shading, varying))))


def _sample_step(pixels: int) -> int:
    return pixels // _SAMPLES | 1


def _pieces(survey: _Survey, least_spans: NDArray[Any] | None, dtype: np.dtype[Any]) -> NDArray[np.float64]:
    pieces = np.empty((len(survey.samples), MOST_PIECES, 3))
    for channel, (sample, least, greatest) in enumerate(zip(*survey, strict=True)):
        if least_spans is not None and least_spans[channel]:
            greatest = max(greatest, least + least_spans[channel])
        pieces[channel] = choose_pieces(sample, least, greatest, dtype.kind == "f")
    return pieces


def _varies(pieces: NDArray[np.float64]) -> NDArray[np.bool_]:
    return pieces[:, 0, 0] < pieces[:, 0, 1]


def _kernel(device: Device, values: Array, name: str) -> Kernel:
    return device.kernel(KernelSource.at("pixels/features.cu", VALUE=c_type(values.dtype)), name)


def _survey_on(device: Device, values: Array) -> _Survey:
    (pixels, channels), step = values.shape, _sample_step(len(values))
    samples, parts = -(-pixels // step), min(_BLOCKS_PER_CHANNEL, -(-pixels // _SAMPLES))
    survey = device.xp.empty((channels, samples + 2 * parts), np.float64)
    given = (values, pixels, channels), step, survey
    _kernel(device, values, "survey_channels").launch(channels * parts, _THREADS, *given)
    rows = survey.get()  # The host waits here.
    return _Survey(rows[:, :samples], rows[:, samples:-parts].min(axis=1), rows[:, -parts:].max(axis=1))


def _survey_on_host(values: NDArray[Any]) -> _Survey:
    least, greatest = np.full((2, values.shape[1]), [[math.inf], [-math.inf]])
    for band in _bands(values):
        lows = highs = values[band]
        if values.dtype.kind == "f":
            lows, highs = (np.where(np.isfinite(lows), lows, end) for end in (math.inf, -math.inf))
        least = np.minimum(least, _per_channel(np.minimum, lows))
        greatest = np.maximum(greatest, _per_channel(np.maximum, highs))
    return _Survey(values[:: _sample_step(len(values))].T.copy(), least, greatest)


def _per_channel(extreme: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
    """NumPy is slow to reduce rows of a few values, so they are joined into long rows first."""
    whole = len(values) - len(values) % _ROW
    if whole:
        joined = extreme.reduce(values[:whole].reshape(whole // _ROW, -1))
        values = np.concatenate([joined.reshape(_ROW, -1), values[whole:]])
    return np.asarray(extreme.reduce(np.ascontiguousarray(values.T), axis=1))


def _bands(values: NDArray[Any]) -> list[slice]:
    return [slice(start, start + _HOST_BAND) for start in range(0, len(values), _HOST_BAND)]


def _convert_on_host(
    values: NDArray[Any], pieces: NDArray[np.float64], shading: float, features: NDArray[np.uint16]
) -> None:
    planes = [features[channel // CHANNELS, :, channel % CHANNELS] for channel in range(values.shape[1])]
    features[-1], bands, varies = 0, _bands(values), _varies(pieces)
    for plane, given, own in zip(planes, values.T, pieces, strict=True):
        table = normalised(np.arange(256), own) if values.dtype == np.uint8 else None
        for band in bands:
            plane[band] = normalised(given[band], own) if table is None else table.take(given[band])
    share, offset, scale = _shading_terms(shading, varies)
    for band in bands if shading else ():
        varying = [planes[channel][band] for channel in np.flatnonzero(varies)]
        shift = offset - np.float32(sum(plane.astype(np.int32) for plane in varying)) * share
        for plane in varying:
            plane[...] = ((plane + shift) * scale).clip(0, FULL_SCALE)
