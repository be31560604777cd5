"""The one place where a backend is chosen, and where arrays cross between host and device."""

import logging
import mmap
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from gpucore.runtime._cores import allowed_threads
from gpucore.runtime._device import Array, Device
from gpucore.runtime._errors import DeviceError, InputError

BackendName = Literal["auto", "cuda", "cpu"]

_DLPACK_CUDA_KINDS = (2, 13)  # kDLCUDA and kDLCUDAManaged
_ARRAY_FIELDS = ("pixels", "labels", "alpha", "source_side")  # of Image and of the solvers' results
_UNMAPPED_BYTES = 32 << 20  # malloc may reuse smaller blocks, whose pages are then mapped already
_MAPPING_THREADS = 8
_opening = threading.Lock()


@dataclass(frozen=True)
class Backend:
    """Where a call runs (`device` is None on the CPU), and where the caller's arrays were."""

    device: Device | None
    callers_device: Device | None = None
    may_hand_over: bool = False  # with "auto", a GPU solver may pass the rest of its work to the CPU

    @property
    def name(self) -> Literal["cuda", "cpu"]:
        return "cpu" if self.device is None else "cuda"

    @property
    def xp(self) -> Any:
        """The array module: NumPy or CuPy."""
        return np if self.device is None else self.device.xp

    def active(self) -> AbstractContextManager[None]:
        """Wraps all work on the backend's arrays, so that a device's failure is a `DeviceError`."""
        return nullcontext() if self.device is None else self.device.active()

    def array(self, value: object) -> Array:
        """`value` where this backend works. It may be the caller's own memory: never write to it."""
        return _move(value, self.device)

    def deliver(self, array: Array) -> Array:
        """A result, moved to where the caller's arrays were: the host, or their GPU."""
        return _move(array, self.callers_device)

    def inner(self) -> "Backend":
        """For a solver that another calls: its results stay on this backend, and are not copied back."""
        return Backend(self.device, self.device, self.may_hand_over)

    def for_size(self, size: int, least: int) -> "Backend":
        """With "auto", the CPU for a problem smaller than `least`: it is done before a GPU has started."""
        return Backend(None, self.callers_device) if self.may_hand_over and size < least else self

    def require_memory(self, needed: int, what: str) -> None:
        if self.device is not None:
            self.device.require_memory(needed, what)


def choose_backend(name: BackendName, *inputs: object) -> Backend:
    """Resolve a `backend=` argument. Device arrays among `inputs` decide which GPU is used."""
    if name not in get_args(BackendName):
        raise InputError(f"backend is {name!r}; it must be 'auto', 'cuda' or 'cpu'.")
    index = next((index for index in map(device_index, inputs) if index is not None), None)
    callers_device = None if index is None else find_device(index)
    if name == "cpu":
        return Backend(None, callers_device)
    try:
        return Backend(callers_device or find_device(), callers_device, may_hand_over=name == "auto")
    except DeviceError as error:
        if name == "cuda":
            raise
        with _opening:
            _warn_once(f"{error} Using the CPU.")
        return Backend(None)


@contextmanager
def use_backend(name: BackendName, *inputs: object) -> Iterator[Backend]:
    """`choose_backend`, made active for the length of one call."""
    backend = choose_backend(name, *inputs)
    with backend.active():
        yield backend


def device_index(value: Any) -> int | None:
    """Which GPU holds `value`, or None for anything on the host."""
    if not hasattr(value, "__dlpack_device__"):
        return None
    kind, index = value.__dlpack_device__()
    return int(index) if kind in _DLPACK_CUDA_KINDS else None


def to_host(value: Any) -> NDArray[Any]:
    """`value` as a NumPy array in native byte order. The host waits for the device here."""
    index = device_index(value)
    array = np.asarray(value) if index is None else _download(find_device(index).adopt(value))
    if array.dtype == object:
        _refuse_wrapper(value)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder())


def as_array(value: object, name: str) -> Array:
    """An argument as a NumPy or CuPy array, left on the host or the GPU that holds it."""
    if (
        hasattr(value, "detach") and str(getattr(value, "dtype", "")) == "torch.bfloat16"
    ):  # Neither NumPy nor CuPy has that type.
        value = value.detach().float()
    index = device_index(value)
    try:
        return to_host(value) if index is None else find_device(index).adopt(value)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array: {error}") from error


def find_device(index: int | None = None) -> Device:
    """The GPU with this index, or the current one. A `DeviceError` says why there is none."""
    with _opening:
        reason = _why_no_device()
        if reason is not None:
            raise DeviceError(f"No usable GPU: {reason}. `kerf doctor` says how to mend that.")
        from gpucore.runtime._cupy import current_index

        return _open_device(current_index() if index is None else index)


def _download(array: Array) -> NDArray[Any]:
    """Mapping a large new array's pages takes longer than the copy, so several threads do that first."""
    if array.nbytes < _UNMAPPED_BYTES:
        return np.asarray(array.get())
    host = np.empty(array.shape, array.dtype)
    pages, threads = (
        host.reshape(-1).view(np.uint8)[:: mmap.PAGESIZE],
        min(allowed_threads(), _MAPPING_THREADS),
    )
    with ThreadPoolExecutor(threads) as pool:
        pool.map(lambda some: some.fill(0), np.array_split(pages, threads))
    array.get(out=host)
    return host


def _refuse_wrapper(value: object) -> None:
    """Explain a common slip: passing an `Image` or a result in place of the array that it holds."""
    fields = getattr(value, "__dataclass_fields__", ())
    if held := next((name for name in _ARRAY_FIELDS if name in fields), None):
        raise InputError(f"This {type(value).__name__} is not an array. Pass its .{held}.")


def _move(value: object, device: Device | None) -> Array:
    if device is None:
        return to_host(value)
    return device.adopt(to_host(value) if device_index(value) is None else value)


@cache
def _why_no_device() -> str | None:
    try:
        from gpucore.runtime._cupy import current_index

        _open_device(current_index())
    except ModuleNotFoundError as error:
        return f"the package {error.name} is not installed"
    except Exception as error:  # A broken driver or CUDA library raises errors of many types.
        if "InsufficientDriver" in str(error):  # CUDA says this too when there is no driver at all.
            return "the NVIDIA driver is missing, or too old for the CUDA packages"
        return " ".join(str(error).split()).rstrip(".")
    return None


@cache
def _open_device(index: int) -> Device:
    from gpucore.runtime._cupy import CupyDevice

    return CupyDevice(index)


@cache
def _warn_once(message: str) -> None:
    logging.getLogger("gpucore").warning(message)
