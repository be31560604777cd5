"""Loads a model once for each device. Importing this does not import torch."""

import gc
import importlib.util
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event
from typing import TYPE_CHECKING, Literal

from gpucore.runtime import Backend, BackendName, ModelError, Monitor, ProgressCallback, use_backend
from gpucore.segmentation.learned._download import model_folder

if TYPE_CHECKING:
    from gpucore.segmentation.learned._network import Network

_PACKAGES = ("torch", "transformers", "huggingface_hub")
_loaded: dict[tuple[str, int | None], "Network"] = {}
_loading = threading.Lock()


@dataclass(frozen=True)
class LoadedModel:
    """Which weights run, and where.

    Attributes
    ----------
    name
        As it was asked for.
    revision
        The hub's commit, or for a folder the size and date of its weights.
    device : "cuda" or "cpu"
        It is "cpu" beside a cut on the GPU if PyTorch was built without CUDA.
    """

    name: str
    revision: str
    device: Literal["cuda", "cpu"]


def load_model(
    name: str,
    *,
    backend: BackendName = "auto",
    progress: ProgressCallback | None = None,
    cancel: Event | None = None,
) -> LoadedModel:
    """Download a model if need be, and keep it ready for this process, or else raise `ModelError`.

    `name` is one of `MODEL_NAMES`, a hub id with an optional @revision, or a folder.
    """
    with use_backend(backend) as chosen:
        network = load_network(name, chosen, Monitor(progress, cancel))
    return LoadedModel(name, fetch_model(name, download=False), "cuda" if network.is_on_gpu else "cpu")


def fetch_model(
    name: str, *, download: bool = True, progress: ProgressCallback | None = None, cancel: Event | None = None
) -> str:
    """Make sure that a model's files and packages are here, without loading any. Returns its revision."""
    _check_packages(name)
    folder = model_folder(name, Monitor(progress, cancel), download)
    if folder.parent.name == "snapshots":
        return folder.name
    status = (folder / "model.safetensors").stat()
    return f"{status.st_size} bytes of {int(status.st_mtime)}"


def model_device(*, backend: BackendName = "auto") -> Literal["cuda", "cpu"]:
    """Where a model would run. It needs no weights, and raises `ModelError` if PyTorch fails."""
    with use_backend(backend) as chosen:
        try:
            import torch
        except Exception as error:  # A broken PyTorch raises errors of many types.
            raise ModelError(f"A model needs PyTorch, which fails: {error}") from error
        return "cuda" if chosen.device and torch.cuda.is_available() else "cpu"


def load_network(name: str, backend: Backend, monitor: Monitor) -> "Network":
    key = name, None if backend.device is None else backend.device.index
    if key not in _loaded:
        _check_packages(name)
        folder = model_folder(name, monitor)
        monitor.report(f"loading {name}", 0)
        with _loading, _without_collecting():
            try:
                from gpucore.segmentation.learned._network import Network, has_cuda
            except Exception as error:  # A broken PyTorch raises errors of many types.
                raise ModelError(
                    f"The model {name} needs PyTorch and transformers, which fail: {error}"
                ) from error
            if key not in _loaded:
                # Where PyTorch cannot use the GPU, both backends share the CPU's copy.
                usable = (name, key[1] if key[1] is not None and has_cuda() else None)
                _loaded[key] = _loaded[usable] = _loaded.get(usable) or Network(folder, usable[1])
    return _loaded[key]


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Searching the new modules for garbage, again and again, would take a third of the time."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


def _check_packages(name: str) -> None:
    if missing := [package for package in _PACKAGES if importlib.util.find_spec(package) is None]:
        raise ModelError(
            f"The model {name} needs {missing[0]}. "
            'Install Kerf with the extra model. In a clone: pip install ".[model]"'
        )
