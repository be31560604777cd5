"""Replays a network as one CUDA graph: launching its kernels one by one takes longer than they run."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

Forward = Callable[..., Sequence[Tensor]]

# Not cuDNN's attention, which compiles a kernel for each new shape.
_ATTENTIONS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
_recording = threading.Lock()  # PyTorch keeps that choice for all threads at once.


class CudaGraphs:
    """A function of tensors, recorded once for each set of their shapes. Threads and streams may share it."""

    def __init__(self, forward: Forward, device: Any) -> None:
        self._forward, self._device, self._lock = forward, device, threading.Lock()
        # PyTorch deals its streams out again and again. No thread's own has this priority.
        self._stream, self._pool = torch.cuda.Stream(device, priority=-1), torch.cuda.graph_pool_handle()
        self._used = torch.cuda.Event()  # when the last call was done with the graphs' memory
        self._inputs: dict[tuple[object, ...], Tensor] = {}  # by place and shape, for all the graphs
        self._graphs: dict[tuple[object, ...], tuple[Any, Sequence[Tensor]]] = {}

    def __call__(self, *given: Tensor) -> list[Tensor]:
        keys = tuple((place, *tensor.shape) for place, tensor in enumerate(given))
        with self._lock, torch.cuda.device(self._device):
            self._used.wait()
            for key, tensor in zip(keys, given, strict=True):
                if key not in self._inputs:
                    self._inputs[key] = torch.empty_like(tensor)
                self._inputs[key].copy_(tensor)
            if keys not in self._graphs:
                self._graphs[keys] = self._record([self._inputs[key] for key in keys])
            graph, outputs = self._graphs[keys]
            graph.replay()
            # The graphs share their memory, so the next replay overwrites these.
            results = [output.clone() for output in outputs]
            self._used.record()
            return results

    def _record(self, inputs: list[Tensor]) -> tuple[Any, Sequence[Tensor]]:
        graph, usual = torch.cuda.CUDAGraph(), torch.cuda.current_stream()
        self._stream.wait_stream(usual)
        with _recording, sdpa_kernel(_ATTENTIONS), torch.cuda.stream(self._stream):
            self._forward(*inputs)  # What the libraries set up on a first call cannot be recorded.
            self._stream.synchronize()
            graph.capture_begin(self._pool, capture_error_mode="thread_local")
            try:
                outputs = self._forward(*inputs)
            finally:
                graph.capture_end()
        return graph, outputs
