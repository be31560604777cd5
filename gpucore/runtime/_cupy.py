"""A real GPU, through CuPy."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import cupy
import numpy as np

from gpucore.runtime._compile import cached_binary, supported_architectures
from gpucore.runtime._device import Array, Device, Kernel
from gpucore.runtime._errors import DeviceError, DeviceMemoryError
from gpucore.runtime._source import KernelSource

_OLDEST_ARCHITECTURE = 75
_DEFAULT_SHARED_BYTES = 48 * 1024  # a kernel must opt in to more shared memory than this
_LIMITS = {"stack_bytes": 0, "heap_bytes": 2, "pending_launches": 4}  # the values of cudaLimit
_FAILURES = (
    cupy.cuda.runtime.CUDARuntimeError,
    cupy.cuda.driver.CUDADriverError,
    cupy.cuda.compiler.CompileException,
)


def current_index() -> int:
    return int(cupy.cuda.runtime.getDevice())


class _Thread(threading.local):
    """A thread can use the driver only after some call of the runtime has given it the context."""

    def __init__(self) -> None:
        cupy.cuda.runtime.free(0)
        self.current_stream = cupy.cuda.get_current_stream


class CupyKernel(Kernel):
    def __init__(self, device: "CupyDevice", function: Any) -> None:
        super().__init__(device)
        self._function, self._thread = function, device.thread
        self._resident: dict[tuple[int, int], int] = {}

    def resident_blocks(self, threads: int, shared_bytes: int = 0) -> int:
        if (threads, shared_bytes) not in self._resident:
            self._allow_shared(shared_bytes)
            occupancy = cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor
            self._resident[threads, shared_bytes] = occupancy(self._function.ptr, threads, shared_bytes)
        return self._resident[threads, shared_bytes] * self._device.multiprocessors

    def local_bytes(self) -> int:
        driver = cupy.cuda.driver
        return int(driver.funcGetAttribute(driver.CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, self._function.ptr))

    def _launch(
        self, blocks: int, threads: int, values: list[bytes], shared_bytes: int, cooperative: bool
    ) -> None:
        """Through the driver, since CuPy's own call takes longer over the arguments than the launch does."""
        self._allow_shared(shared_bytes)
        pointers, stream = (ctypes.c_char_p * len(values))(*values), self._thread.current_stream().ptr
        given = self._function.ptr, blocks, 1, 1, threads, 1, 1, shared_bytes, stream
        if cooperative:
            cupy.cuda.driver.launchCooperativeKernel(*given, ctypes.addressof(pointers))
        else:
            cupy.cuda.driver.launchKernel(*given, ctypes.addressof(pointers), 0)

    def _allow_shared(self, shared_bytes: int) -> None:
        if shared_bytes > _DEFAULT_SHARED_BYTES:
            driver = cupy.cuda.driver
            attribute = driver.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            driver.funcSetAttribute(self._function.ptr, attribute, shared_bytes)


class CupyDevice(Device):
    xp = cupy

    def __init__(self, index: int) -> None:
        super().__init__()
        self.index = index
        properties = cupy.cuda.runtime.getDeviceProperties(index)
        self.name = properties["name"].decode()
        self.multiprocessors = properties["multiProcessorCount"]
        self.architecture = 10 * properties["major"] + properties["minor"]
        # If the GPU can read ordinary host memory, `set` may return before it has read the array.
        self._copies_at_once = not properties["pageableMemoryAccessUsesHostPageTables"]
        oldest = max(_OLDEST_ARCHITECTURE, min(supported_architectures()))
        if self.architecture < oldest:
            found = self.architecture / 10
            raise DeviceError(f"the {self.name} has compute capability {found}, and {oldest / 10} is needed")
        with self.active():
            self.thread = _Thread()  # Creates the CUDA context, so that a busy or broken GPU fails here.

    @contextmanager
    def active(self) -> Iterator[None]:
        try:
            with cupy.cuda.Device(self.index):
                yield
        except cupy.cuda.memory.OutOfMemoryError as error:
            raise DeviceMemoryError(f"The {self.name} ran out of memory. {error}") from error
        except _FAILURES as error:
            raise DeviceError(f"The {self.name} failed: {error}") from error

    def adopt(self, array: Any) -> Array:
        if isinstance(array, cupy.ndarray) and array.data.device_id == self.index:
            return array
        is_plain = isinstance(array, np.ndarray) and array.flags.c_contiguous and array.dtype.isnative
        if is_plain and self._copies_at_once:
            copy = cupy.empty(array.shape, array.dtype)
            copy.set(array)  # Faster than `asarray`, which first copies it all to pinned memory.
            return copy
        if not isinstance(array, np.ndarray | cupy.ndarray):
            # A tensor that tracks gradients cannot be exported by DLPack. Our results have no gradient.
            array = cupy.from_dlpack(array.detach() if hasattr(array, "detach") else array)
        return cupy.asarray(array)

    def holds(self, array: Any) -> bool:
        return (
            isinstance(array, cupy.ndarray)
            and array.flags.c_contiguous
            and array.data.device_id == self.index
        )

    def address(self, array: Any) -> int:
        if not isinstance(array, cupy.ndarray) or not array.flags.c_contiguous:
            raise TypeError(f"A kernel takes contiguous device arrays and NumPy scalars, not {type(array)}.")
        return int(array.data.ptr)

    def free_bytes(self) -> int:
        return int(cupy.cuda.runtime.memGetInfo()[0]) + self.pooled_bytes()

    def pooled_bytes(self) -> int:
        return int(cupy.get_default_memory_pool().free_bytes())

    def _get_limit(self, name: str) -> int:
        return int(cupy.cuda.runtime.deviceGetLimit(_LIMITS[name]))

    def _set_limit(self, name: str, value: int) -> None:
        with suppress(cupy.cuda.runtime.CUDARuntimeError):
            cupy.cuda.runtime.deviceSetLimit(_LIMITS[name], value)

    def compile(self, source: KernelSource) -> bytes:
        return cached_binary(source, self.architecture)

    def _load_module(self, source: KernelSource) -> Any:
        module = cupy.cuda.Module()
        module.load(self.compile(source))
        return module

    def _get_kernel(self, module: Any, name: str) -> Kernel:
        return CupyKernel(self, module.get_function(name))
