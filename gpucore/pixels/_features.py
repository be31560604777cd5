"""Any image as 16-bit integers, which both backends can sum without rounding."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels._normalisation import FULL_SCALE, MOST_PIECES, choose_pieces, normalised
from gpucore.runtime import Array, Backend, Device, KernelSource, c_type

CHANNELS = 4  # in a group: one 8-byte load, and one full covariance matrix
_SAMPLES = 4096  # of each channel, to choose its normalisation from
_HOST_BAND = 2**18  # pixels converted at once, which bounds the float64 copies
_THREADS, _BLOCKS_PER_CHANNEL = 256, 128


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
    values = backend.array(pixels).reshape(-1, channels)
    features = backend.xp.empty((-(-channels // CHANNELS), len(values), CHANNELS), np.uint16)
    spans = np.zeros(channels) if least_spans is None else least_spans
    if backend.device is None:
        varies = _convert_on_host(values, features, shading, spans)
    else:
        varies = _convert_on_device(
            backend.device, backend.xp.ascontiguousarray(values), features, shading, spans
        )
    return features.reshape(-1, *shape, CHANNELS), varies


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


def _convert_on_device(
    device: Device, values: Array, features: Array, shading: float, spans: NDArray[Any]
) -> NDArray[np.bool_]:
    (pixels, channels), step = values.shape, _sample_step(len(values))
    source = KernelSource.at("pixels/features.cu", VALUE=c_type(values.dtype))
    image, samples = (values, pixels, channels), -(-pixels // step)
    parts = min(_BLOCKS_PER_CHANNEL, -(-pixels // _SAMPLES))
    survey = device.xp.empty((channels, samples + 2 * parts), np.float64)
    device.kernel(source, "survey_channels").launch(channels * parts, _THREADS, image, step, survey)
    pieces = np.empty((channels, MOST_PIECES, 3))
    for channel, row in enumerate(survey.get()):  # The host waits here.
        least, greatest = row[samples : samples + parts].min(), row[samples + parts :].max()
        greatest = max(greatest, least + spans[channel]) if spans[channel] else greatest
        pieces[channel] = choose_pieces(row[:samples], least, greatest, values.dtype.kind == "f")
    varies = pieces[:, 0, 0] < pieces[:, 0, 1]
    terms = _shading_terms(shading, varies)
    device.kernel(source, "write_features").launch_over(pixels, image, device.adopt(pieces), terms, features)
    return varies


def _convert_on_host(
    values: NDArray[Any], features: NDArray[np.uint16], shading: float, spans: NDArray[Any]
) -> NDArray[np.bool_]:
    bands = [slice(start, start + _HOST_BAND) for start in range(0, len(values), _HOST_BAND)]
    planes = [features[channel // CHANNELS, :, channel % CHANNELS] for channel in range(values.shape[1])]
    features[-1], varies = 0, np.zeros(len(planes), bool)
    for channel, given in enumerate(values.T):
        sample, (least, greatest) = (
            given[:: _sample_step(len(given))].astype(float),
            _finite_range(given, bands),
        )
        greatest = max(greatest, least + spans[channel]) if spans[channel] else greatest
        pieces = choose_pieces(sample, least, greatest, values.dtype.kind == "f")
        varies[channel] = pieces[0, 0] < pieces[0, 1]
        table = normalised(np.arange(256), pieces) if values.dtype == np.uint8 else None
        for band in bands:
            part = given[band]
            planes[channel][band] = normalised(part, pieces) if table is None else table.take(part)
    share, offset, scale = _shading_terms(shading, varies)
    for band in bands if shading else ():
        varying = [planes[channel][band] for channel in np.flatnonzero(varies)]
        shift = offset - np.float32(sum(plane.astype(np.int32) for plane in varying)) * share
        for plane in varying:
            plane[...] = ((plane + shift) * scale).clip(0, FULL_SCALE)
    return varies


def _finite_range(values: NDArray[Any], bands: list[slice]) -> tuple[float, float]:
    least, greatest = math.inf, -math.inf
    for band in bands:
        finite = values[band][np.isfinite(values[band])] if values.dtype.kind == "f" else values[band].copy()
        if finite.size:
            least, greatest = min(least, float(finite.min())), max(greatest, float(finite.max()))
    return least, greatest
