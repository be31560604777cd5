"""Any picture as the three colours that the model was trained on."""

import math

import numpy as np
import torch
from torch import Tensor

from gpucore.runtime import Array, device_index, to_host
from gpucore.segmentation.learned._network import Network

_TAIL = 0.001  # of the values, clipped at either end, so that a few hot pixels do not darken the rest
_SAMPLES = 2**16


def as_colors(network: Network, pixels: Array) -> Tensor:
    """(rows, columns, channels) of any type as (3, rows, columns) from 0 to 1.

    8-bit grey and colour pictures stay as they are, without their alpha. All others are stretched over their
    own range. Channels past three are dealt out to red, green and blue in turn, and averaged.
    """
    if pixels.dtype != np.uint8:
        pixels = _as_float32(pixels)
    if device_index(pixels) is None or not network.is_on_gpu:
        values = network.uploaded(to_host(pixels))
    else:
        values = torch.from_dlpack(pixels.copy())
    values, count = values.permute(2, 0, 1), pixels.shape[-1]
    if values.dtype == torch.uint8 and (count in (1, 3) or (count in (2, 4) and _is_alpha(values[-1]))):
        return (values[: 3 if count > 2 else 1] / 255).expand(3, -1, -1)
    values = _stretched(values.float())
    if count < 3:
        return torch.stack([values[0], values[-1], values.mean(0)])
    return torch.stack([values[first::3].mean(0) for first in range(3)])


def _as_float32(pixels: Array) -> Array:
    """Wide types first lose their offset and their scale, which float32 might not hold."""
    if pixels.dtype.itemsize <= 2 or pixels.dtype == np.float32:
        return pixels.astype(np.float32)
    values = pixels.astype(np.float64)
    sample = to_host(values.ravel()[:: values.size // _SAMPLES | 1])
    sample = sample[np.isfinite(sample)]
    middle = float(np.median(sample)) if sample.size else 0.0
    spread = float(abs(sample - middle).max(initial=0)) or 1.0
    return ((values - middle) / spread).clip(-1e30, 1e30).astype(np.float32)


def _is_alpha(channel: Tensor) -> bool:
    return bool(((channel == 255).any() & (((channel == 255) | (channel == 0)).float().mean() > 0.5)).item())


def _stretched(values: Tensor) -> Tensor:
    """Each channel over its own range. What is not a number becomes 0."""
    step = math.ceil(math.sqrt(values[0].numel() / _SAMPLES))
    sample = values[:, ::step, ::step].flatten(1).nan_to_num(math.nan, math.nan, math.nan)
    shares = torch.tensor([0, _TAIL, 1 - _TAIL, 1], device=values.device)
    least, low, high, most = sample.nanquantile(shares, 1)[..., None, None]
    # In a channel that is nearly all one value, the tails are all that there is to see.
    low, high = torch.where(high > low, low, least), torch.where(high > low, high, most)
    return ((values - low) / (high - low)).nan_to_num(0).clamp(0, 1)
