"""The order in which transformers' layers of SAM 2.1 run. The results are its own, up to rounding.

Its `forward` methods compute attention weights and position codes that nobody reads, copy the embedding
for each query, and move the channels back and forth. Here the channels stay last, so each convolution is a
matrix product. That also spares loading cuDNN, and its search for a kernel at each new number of queries.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

Embedding = list[Tensor]
"""Fine, medium and coarse features."""


class Encoder:
    """Hiera (Ryali and others, 2023), and the pyramid of features over it."""

    def __init__(self, model: Any, side: int, dtype: torch.dtype, result_dtype: torch.dtype) -> None:
        self._backbone, self._neck = model.vision_encoder.backbone, model.vision_encoder.neck
        self._narrowing = model.mask_decoder.conv_s0, model.mask_decoder.conv_s1
        del model.mask_decoder.conv_s0, model.mask_decoder.conv_s1  # They are rounded as the encoder is.
        self._no_memory, self._result_dtype = model.no_memory_embedding, result_dtype
        patches = side // self._backbone.patch_embed.projection.stride[0]
        self._positions = self._backbone._get_pos_embed((patches, patches)).to(dtype).contiguous()
        for part in (model.vision_encoder, *self._narrowing):
            part.to(dtype)

    def __call__(self, pixels: Tensor) -> Embedding:
        """From (1, 3, side, side) colours. Pixels are in the order in which `_enlarged` makes them."""
        features = _convolved(self._backbone.patch_embed.projection, pixels.movedim(1, -1)) + self._positions
        stages = []
        for index, block in enumerate(self._backbone.blocks):
            features = _through_block(block, features)
            if index in self._backbone.stage_ends:
                stages.append(features)
        levels = [*map(_convolved, self._neck.convs[::-1], stages)]
        for level in reversed(range(len(levels) - 1)):
            if level in self._neck.fpn_top_down_levels:
                levels[level] += levels[level + 1].repeat_interleave(2, 1).repeat_interleave(2, 2)
        fine, medium = map(_convolved, self._narrowing, levels)
        parts = _by_quarters(_by_quarters(fine)), _by_quarters(medium), levels[2] + self._no_memory
        return [part.to(self._result_dtype).contiguous() for part in parts]


class Decoder:
    """The prompt encoder and the mask decoder. Points stay float32, or they would lose whole pixels."""

    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        self._prompts, self._decoder, self._dtype = model.prompt_encoder, model.mask_decoder, dtype
        positions = model.get_image_wide_positional_embeddings()
        self._positions = positions.to(dtype, memory_format=torch.channels_last)
        for part in (self._decoder, self._prompts.mask_embed):
            part.to(dtype)
        outputs = self._decoder.obj_score_token, self._decoder.iou_token, self._decoder.mask_tokens
        self._outputs = torch.cat([tokens.weight for tokens in outputs])

    def __call__(
        self, embedding: Embedding, places: Tensor, kinds: Tensor, masks: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """All four masks of each query, and their scores."""
        decoder, (fine, medium, coarse), count = self._decoder, embedding, len(places)
        points, _ = self._prompts(places, kinds, None, None)
        tokens = torch.cat([self._outputs.expand(count, 1, -1, -1), points.to(self._dtype)], 2)
        features = (coarse + self._embedded(masks)).expand(count, -1, -1, -1)
        tokens, image = decoder.transformer(tokens, features.movedim(-1, 1), self._positions, None)
        image = _enlarged(decoder.upscale_conv1, image.reshape(features.shape)) + medium
        image = decoder.activation(_normalised(decoder.upscale_layer_norm, image))
        image = decoder.activation(_enlarged(decoder.upscale_conv2, image) + fine)
        weights = [
            network(tokens[:, 0, 2 + k]) for k, network in enumerate(decoder.output_hypernetworks_mlps)
        ]
        logits = torch.stack(weights, 1) @ image.flatten(1, -2).mT
        side = coarse.shape[1]
        logits = logits.view(count, -1, side, side, 2, 2, 2, 2).permute(0, 1, 2, 4, 6, 3, 5, 7)
        logits = logits.to(torch.float32, memory_format=torch.contiguous_format)
        return logits.reshape(count, -1, 4 * side, 4 * side), decoder.iou_prediction_head(
            tokens[:, 0, 1]
        ).float()

    def _embedded(self, masks: Tensor | None) -> Tensor:
        if masks is None:
            nothing: Tensor = self._prompts.no_mask_embed.weight.to(self._dtype)
            return nothing
        layers, features = self._prompts.mask_embed, masks[..., None].to(self._dtype)
        for convolution, norm in ((layers.conv1, layers.layer_norm1), (layers.conv2, layers.layer_norm2)):
            features = layers.activation(_normalised(norm, _convolved(convolution, features)))
        return _convolved(layers.conv3, features)


def _through_block(block: Any, features: Tensor) -> Tensor:
    """Attention within square windows, or over everything. A stage's first block also halves the sides."""
    normalised, step = block.layer_norm1(features), block.query_stride[0] if block.query_stride else 1
    if block.dim != block.dim_out:
        features = _pooled(block.proj(normalised), step)
    side, heads = block.window_size or normalised.shape[1], block.attn.num_attention_heads
    if padding := -normalised.shape[1] % side:
        normalised = functional.pad(normalised, (0, 0, 0, padding, 0, padding))
    across = normalised.shape[1] // side
    windows = (
        normalised.view(across, side, across, side, -1).transpose(1, 2).reshape(across**2, side, side, -1)
    )
    queries, keys, values = block.attn.qkv(windows).chunk(3, -1)
    parts = (_pooled(queries, step), keys, values)
    attended = functional.scaled_dot_product_attention(
        *(part.flatten(1, 2).unflatten(-1, (heads, -1)).transpose(1, 2) for part in parts)
    )
    side //= step
    attended = block.attn.proj(attended.transpose(1, 2).flatten(2)).view(across, across, side, side, -1)
    attended = attended.transpose(1, 2).reshape(1, across * side, across * side, -1)
    features = features + attended[:, : features.shape[1], : features.shape[2]]
    result: Tensor = features + block.mlp(block.layer_norm2(features))
    return result


def _pooled(features: Tensor, step: int) -> Tensor:
    return features.unflatten(2, (-1, step)).unflatten(1, (-1, step)).amax((2, 4)) if step > 1 else features


def _convolved(layer: Any, features: Tensor) -> Tensor:
    side, step, padding = layer.kernel_size[0], layer.stride[0], layer.padding[0]
    if padding:
        features = functional.pad(features, (0, 0, *[padding] * 4))
    patches = features.unfold(1, side, step).unfold(2, side, step).flatten(3)
    return functional.linear(patches, layer.weight.flatten(1), layer.bias)


def _enlarged(layer: Any, features: Tensor) -> Tensor:
    """A transposed convolution of 2 by 2. Each four new pixels get an axis, before the channels."""
    weights = layer.weight.permute(2, 3, 1, 0).flatten(0, 2)
    return functional.linear(features, weights, layer.bias.repeat(4)).unflatten(-1, (4, -1))


def _by_quarters(features: Tensor) -> Tensor:
    """Halves the rows and the columns, and puts each square of four pixels on a new axis after them."""
    return features.unflatten(2, (-1, 2)).unflatten(1, (-1, 2)).transpose(2, 3).flatten(3, 4)


def _normalised(layer: Any, features: Tensor) -> Tensor:
    return functional.layer_norm(features, layer.normalized_shape, layer.weight, layer.bias, layer.eps)
