"""SAM 2.1's image encoder and mask decoder, as transformers has them."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from transformers import Sam2Model
from transformers.utils import logging

from gpucore.runtime import Array, Backend, DeviceMemoryError, ModelError
from gpucore.segmentation.learned._cuda_graphs import CudaGraphs, Forward
from gpucore.segmentation.learned._layers import Decoder, Embedding, Encoder

INPUT_SIDE, LOGITS_SIDE = 1024, 256  # A view of any shape is stretched to these squares.
BACKGROUND_POINT, OBJECT_POINT, BOX_START, BOX_END = range(4)
_NO_POINT = -1
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's, which it was trained with
_MOST_MASK_LOGIT = 32
_MOST_PINNED_BYTES = 2**23  # of one array. PyTorch never gives pinned memory back.


class Query(NamedTuple):
    """One question to the decoder."""

    points: Sequence[tuple[float, float, int]]  # x and y as shares of the view, and the kind of point
    mask: Tensor | None = None  # the logits of an earlier answer, to be improved


class Answers(NamedTuple):
    """Four masks a query: the first for a prompt that is clear, and three readings of one that is not."""

    logits: Tensor  # (queries, 4, LOGITS_SIDE, LOGITS_SIDE)
    scores: Tensor  # (queries, 4): the model's own estimate of each mask's IoU


class Network:
    """On the GPU with that index, or else on the CPU. Threads may share it."""

    def __init__(self, folder: Path, gpu: int | None) -> None:
        self.folder, self.is_on_gpu = folder, gpu is not None
        self.device = torch.device(f"cuda:{gpu}" if self.is_on_gpu else "cpu")
        is_fast = self.is_on_gpu and torch.cuda.get_device_capability(self.device) >= (8, 0)
        self.encoder_dtype = torch.bfloat16 if is_fast else torch.float32
        # The decoder's values are small, so it can spend its 16 bits on precision.
        decoder_dtype = torch.float16 if is_fast else torch.float32
        with self.running():
            model = load_weights(Sam2Model, folder).to(self.device)
            self._encoder: Forward = Encoder(model, INPUT_SIDE, self.encoder_dtype, decoder_dtype)
            self._layers = Decoder(model, decoder_dtype)
            self._mean, self._deviation = (self.tensor(row)[:, None, None] for row in (_MEAN, _DEVIATION))
        self._decoder: Forward = self._decode
        self._threads = threading.local()
        if self.is_on_gpu:
            self._encoder, self._decoder = (
                CudaGraphs(one, self.device) for one in (self._encoder, self._decode)
            )

    @contextmanager
    def running(self) -> Iterator[None]:
        """Wraps all work on tensors."""
        try:
            with torch.inference_mode():
                yield
        except torch.OutOfMemoryError as error:
            raise DeviceMemoryError("The GPU has too little memory left for the model.") from error

    @contextmanager
    def on_own_stream(self) -> Iterator[None]:
        """For work that starts and ends on the host. It then overlaps that of other threads."""
        if self.is_on_gpu and not hasattr(self._threads, "stream"):
            self._threads.stream = torch.cuda.Stream(self.device)
            self._threads.stream.wait_stream(torch.cuda.default_stream(self.device))  # for the weights
        with torch.cuda.stream(self._threads.stream) if self.is_on_gpu else nullcontext():
            yield

    def tensor(self, values: Any) -> Tensor:
        """Numbers from the host, as float32."""
        return self.uploaded(np.array(values, np.float32))

    def uploaded(self, array: NDArray[Any]) -> Tensor:
        """A copy. Only from pinned memory does that never wait for the GPU's earlier work."""
        if not self.is_on_gpu or array.nbytes > _MOST_PINNED_BYTES:
            return torch.from_numpy(np.array(array, order="C")).to(self.device)
        pinned = torch.empty(array.shape, dtype=getattr(torch, array.dtype.name), pin_memory=True)
        pinned.numpy()[...] = array  # PyTorch's own copy would wake a thread on every core.
        return pinned.to(self.device, non_blocking=True)

    def to_backend(self, tensor: Tensor, backend: Backend) -> Array:
        """On a shared GPU, nothing is copied."""
        return backend.array(
            tensor.contiguous() if self.is_on_gpu and backend.device else tensor.cpu().numpy()
        )

    def normalised(self, colors: Tensor, side: int = INPUT_SIDE) -> Tensor:
        """The encoder's input, from (3, rows, columns) colours between 0 and 1."""
        square = functional.interpolate(colors[None], (side, side), mode="bilinear", antialias=True)
        return ((square - self._mean) / self._deviation).to(self.encoder_dtype).contiguous()

    def encode(self, colors: Tensor) -> Embedding:
        return [*self._encoder(self.normalised(colors))]

    def decode(self, embedding: Embedding, queries: Sequence[Query]) -> Answers:
        """Either all the queries have a mask, or none has."""
        longest = max(len(query.points) for query in queries)
        padding = [(0, 0, _NO_POINT)] * longest
        points = self.tensor([[[*query.points, *padding][:longest]] for query in queries])
        masks = [query.mask for query in queries if query.mask is not None]
        return Answers(*self._decoder(*embedding, points, *([torch.stack(masks)] if masks else [])))

    def _decode(
        self, fine: Tensor, medium: Tensor, coarse: Tensor, points: Tensor, masks: Tensor | None = None
    ) -> Answers:
        if masks is not None:
            masks = masks.clamp(-_MOST_MASK_LOGIT, _MOST_MASK_LOGIT)
        # The prompt encoder takes whole pixels, and adds the half itself.
        places, kinds = points[..., :2] * INPUT_SIDE - 0.5, points[..., 2].long()
        return Answers(*self._layers([fine, medium, coarse], places, kinds, masks))


def has_cuda() -> bool:
    return bool(torch.cuda.is_available())


def load_weights(kind: Any, folder: Path) -> Any:
    """A transformers model, without the progress bar and the warning that loading one prints."""
    verbosity, shows_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        model, report = kind.from_pretrained(
            folder, dtype=torch.float32, local_files_only=True, use_safetensors=True, output_loading_info=True
        )
    except Exception as error:  # Damaged or foreign files raise errors of many types.
        cause = " ".join(str(error).split())
        raise ModelError(
            f"{folder} is damaged, or holds no SAM 2 model. If Kerf downloaded it, delete it. {cause}"
        ) from error
    finally:
        logging.set_verbosity(verbosity)
        if shows_bars:
            logging.enable_progress_bar()
    if report["missing_keys"]:
        raise ModelError(f"{folder} holds no SAM 2 model: it lacks {min(report['missing_keys'])}.")
    return model.eval()
