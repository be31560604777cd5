"""SAM 2.1's video model: the picture model, and a memory of the object in the slices before."""

import copy
import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from transformers import Sam2VideoModel

from gpucore.segmentation.learned._layers import Embedding
from gpucore.segmentation.learned._network import INPUT_SIDE, Network, load_weights

_TOKEN_SIDE = 16  # pixels of the input, to one place of the coarsest features
_NO_POINT = (0.0, 0.0, -1)


class Readings(NamedTuple):
    """One slice's masks. After a prompt there are four, as in `Answers`, and otherwise three."""

    logits: Tensor  # (masks, a quarter of the input's side, the same)
    scores: Tensor  # the model's own estimate of each mask's IoU
    tokens: Tensor  # (masks, channels): the decoder's summary of each
    presences: Tensor  # for each, the logit that the object is there at all


class Memory(NamedTuple):
    """What later slices are told about one slice."""

    features: Tensor  # (places, 1, channels)
    pointer: Tensor  # (channels,)


class VideoNetwork:
    """It takes squares of any side that is a multiple of 32, since a small crop needs few of the 1024 pixels.

    transformers' own inference session has one side only, and keeps every slice. So its parts are run here.
    Call all methods inside `network.running()`.
    """

    def __init__(self, network: Network) -> None:
        self.network = network
        self._model = load_weights(Sam2VideoModel, network.folder).to(network.device)
        self._model.mask_decoder._dynamic_multimask_via_stability = lambda *all_four: all_four
        self._attentions: dict[int, Any] = {}

    def encode(self, colors: Tensor, side: int) -> Embedding:
        """The features of (3, rows, columns) colours, stretched to a square."""
        decoder = self._model.mask_decoder
        with self._rounded():
            output = self._model.vision_encoder(self.network.normalised(colors, side))
            fine, middle, coarse = output.fpn_hidden_states
            return [decoder.conv_s0(fine), decoder.conv_s1(middle), coarse]

    def ask(self, embedding: Embedding, points: Sequence[tuple[float, float, int]]) -> Readings:
        """From a `Query`'s points alone."""
        features = embedding[-1] + self._model.no_memory_embedding.view(1, -1, 1, 1)
        return self.decode([*embedding[:-1], features], points)

    def recall(self, embedding: Embedding, prompted: Sequence[Memory], recent: Sequence[Memory]) -> Embedding:
        """The embedding, told of the slices with prompts and of those just before it, the nearest first."""
        model, coarse = self._model, embedding[-1]
        ages = model.memory_temporal_positional_encoding  # The last is for a slice with prompts.
        shown = [(one, ages[-1]) for one in prompted] + [*zip(recent, ages[:-1], strict=False)]
        side, channels = coarse.shape[-1], ages.shape[-1]
        places = self._sines(model.memory_encoder.position_encoding, side)
        pointers = torch.stack([one.pointer for one, _ in shown]).view(-1, 1, channels)
        pointer_ages = self._pointer_ages([len(recent) + 1] * len(prompted) + [*range(1, len(recent) + 1)])
        pointer_ages = pointer_ages[: len(shown)].repeat_interleave(len(pointers) // len(shown), 0)
        with self._rounded():
            attended = self._attention(side)(
                _as_rows(coarse),
                torch.cat([*(one.features for one, _ in shown), pointers]),
                self._sines(model.vision_encoder.neck.position_encoding, side),
                torch.cat([*(places + age for _, age in shown), pointer_ages[:, None]]),
                len(pointers),
            )
        return [*embedding[:-1], attended.reshape(side**2, -1).T.reshape(coarse.shape)]

    def remember(self, embedding: Embedding, readings: Readings, which: int, is_prompted: bool) -> Memory:
        config, side = self._model.config, embedding[-1].shape[-1] * _TOKEN_SIDE
        mask = functional.interpolate(readings.logits[which][None, None], (side, side), mode="bilinear")
        mask = (mask > 0).float() if is_prompted else mask.sigmoid()
        mask = mask * config.sigmoid_scale_for_mem_enc + config.sigmoid_bias_for_mem_enc
        with self._rounded():
            features, _ = self._model.memory_encoder(embedding[-1], mask)
        return Memory(_as_rows(features).float(), self._model.object_pointer_proj(readings.tokens[which]))

    def decode(self, embedding: Embedding, points: Sequence[tuple[float, float, int]] = ()) -> Readings:
        """From what `recall` gave, and any points that correct it."""
        model, (*details, features) = self._model, (part.float() for part in embedding)
        side, given = features.shape[-1], self.network.tensor([[points or [_NO_POINT]]])
        sparse, dense = model.prompt_encoder(
            given[..., :2] * INPUT_SIDE - 0.5, given[..., 2].long(), None, None
        )
        steps = (torch.arange(side, device=features.device) + 0.5) / side
        places = model.shared_image_embedding(torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1))
        arguments = features, places.permute(2, 0, 1)[None], sparse, dense[..., :1, :1], not points, details
        logits, scores, tokens, presence = (part[0, 0] for part in model.mask_decoder(*arguments))
        return Readings(logits, scores, tokens.expand(len(logits), -1), presence.expand(len(logits)))

    def _rounded(self) -> torch.autocast:
        """In bfloat16 where that is fast. The decoder stays outside, since points would lose whole pixels."""
        is_fast = self.network.encoder_dtype == torch.bfloat16
        return torch.autocast(self.network.device.type, torch.bfloat16, enabled=is_fast)

    def _attention(self, side: int) -> Any:
        """The memory attention for that many places across. Only its table of rotations differs."""
        if side not in self._attentions:
            original, config = self._model.memory_attention, copy.deepcopy(self._model.config)
            config.memory_attention_rope_feat_sizes = [side, side]
            resized = type(original)(config).to(self.network.device).eval()
            resized.layers, resized.layer_norm = original.layers, original.layer_norm
            self._attentions[side] = resized
        return self._attentions[side]

    def _sines(self, encoding: Any, side: int) -> Tensor:
        return _as_rows(encoding(torch.Size((1, 1, side, side)), self.network.device, torch.float32))

    def _pointer_ages(self, ages: Sequence[int]) -> Tensor:
        model, count = self._model, self._model.hidden_dim // 2
        rates = [math.pow(10_000, -2 * (k // 2) / count) for k in range(count)]
        angles = self.network.tensor(ages)[:, None] * self.network.tensor(rates)
        angles = angles / (model.config.max_object_pointers_in_encoder - 1)
        encoded: Tensor = model.temporal_positional_encoding_projection_layer(
            torch.cat([angles.sin(), angles.cos()], 1)
        )
        return encoded


@functools.cache
def video_network(network: Network) -> VideoNetwork:
    """Loaded when the first volume needs it."""
    with network.running():
        return VideoNetwork(network)


def _as_rows(features: Tensor) -> Tensor:
    return features.flatten(2).permute(2, 0, 1)
