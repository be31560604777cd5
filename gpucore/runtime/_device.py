"""What solvers may ask of a GPU. CuPy provides it in the product, and an emulator in the tests."""

import struct
import threading
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import asdict
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gpucore.runtime._errors import DeviceMemoryError
from gpucore.runtime._limits import CudaLimits
from gpucore.runtime._source import KernelSource

Array: TypeAlias = Any  # NumPy on the host, CuPy on the device

_SCALAR_CODES: dict[type, str] = {np.dtype(code).type: code for code in "?bBhHiIlLqQfd"} | {int: "i"}
_POINTER = struct.Struct("Q")
_STRIDE_THREADS = 256
_STRIDE_BLOCKS_PER_MULTIPROCESSOR = 16  # enough to hide latency; more only adds scheduling


class Packed(NamedTuple):
    """A struct argument, encoded once for many launches. It cannot be a field of another struct."""

    value: bytes
    fields: tuple[object, ...]  # held so that the arrays that `value` points to are not freed


class Kernel(ABC):
    """A compiled `extern "C" __global__` function.

    An argument is a contiguous device array (a pointer), None (a null pointer), a NumPy scalar, an int
    (32 bits), or a tuple of those, which is passed by value as the C struct of those fields, in order.
    `Device.pack` prepares such a struct once, for many launches.
    """

    def __init__(self, device: "Device") -> None:
        self._device = device

    def launch(self, blocks: int, threads: int, *arguments: object, shared_bytes: int = 0) -> None:
        """Queue a launch on the current stream. The host does not wait."""
        self._launch(blocks, threads, [*map(self._device.encode, arguments)], shared_bytes, cooperative=False)

    def launch_cooperative(
        self, blocks: int, threads: int, *arguments: object, shared_bytes: int = 0
    ) -> None:
        """Launch blocks that all run at once, as a grid barrier needs: `resident_blocks` at most."""
        self._launch(blocks, threads, [*map(self._device.encode, arguments)], shared_bytes, cooperative=True)

    def launch_over(self, count: int, *arguments: object) -> None:
        """Launch a kernel that covers `count` items with a grid-stride loop."""
        most = self._device.multiprocessors * _STRIDE_BLOCKS_PER_MULTIPROCESSOR
        if count > 0:
            self.launch(min(-(-count // _STRIDE_THREADS), most), _STRIDE_THREADS, *arguments)

    @abstractmethod
    def resident_blocks(self, threads: int, shared_bytes: int = 0) -> int:
        """How many blocks the whole device runs at once."""

    @abstractmethod
    def local_bytes(self) -> int:
        """The stack that one thread needs."""

    @abstractmethod
    def _launch(
        self, blocks: int, threads: int, values: list[bytes], shared_bytes: int, cooperative: bool
    ) -> None: ...


@cache
def _aligned(codes: str) -> str:
    """A struct starts and ends at a multiple of its widest member."""
    widest = max(codes.replace("0", ""), key=struct.calcsize)
    return f"0{widest}{codes}0{widest}"


_packer = cache(struct.Struct)


class Device(ABC):
    """One GPU."""

    name: str
    index: int = 0
    multiprocessors: int
    xp: Any  # its array module

    def __init__(self) -> None:
        self._modules: dict[KernelSource, Any] = {}
        self._kernels: dict[tuple[KernelSource, str], Kernel] = {}
        self._lock = threading.Lock()

    def kernel(self, source: KernelSource, name: str) -> Kernel:
        """The kernel `name` of `source`, compiled on first use."""
        if (kernel := self._kernels.get((source, name))) is None:
            with self._lock:
                if source not in self._modules:
                    self._modules[source] = self._load_module(source)
                kernel = self._kernels[source, name] = self._get_kernel(self._modules[source], name)
        return kernel

    def compile(self, source: KernelSource) -> object:
        """Fills the disk cache, if the device has one. Threads may do that side by side."""
        return None

    def pack(self, *fields: object) -> Packed:
        return Packed(self.encode(fields), fields)

    def encode(self, argument: Any) -> bytes:
        """A kernel's argument as the kernel receives it. A call makes a thousand, so each step counts."""
        if (kind := type(argument)) is Packed:
            value: bytes = argument.value
            return value
        if code := _SCALAR_CODES.get(kind):
            return _packer(code).pack(argument)
        if not isinstance(argument, tuple):
            return _POINTER.pack(0 if argument is None else self.address(argument))
        fields: list[object] = []
        return _packer(self._struct_format(argument, fields)).pack(*fields)

    def _struct_format(self, members: tuple[object, ...], fields: list[object]) -> str:
        """The `struct` format of a C struct, whose scalars are appended to `fields`."""
        codes = ""
        for member in members:
            if code := _SCALAR_CODES.get(type(member)):
                fields.append(member)
                codes += code
            elif isinstance(member, tuple):
                codes += self._struct_format(member, fields)
            else:
                fields.append(0 if member is None else self.address(member))
                codes += "Q"
        return _aligned(codes)

    def require_memory(self, needed: int, what: str) -> None:
        """Refuse work that cannot fit, before any of it is allocated."""
        # The pool is asked first, since asking the driver takes as long as a small kernel.
        if needed > self.pooled_bytes() and needed > (free := self.free_bytes()):
            raise DeviceMemoryError(
                f"{what} needs {needed:,} bytes of GPU memory, and the {self.name} has {free:,} free. "
                "Free some, make the problem smaller, or use the CPU backend."
            )

    def read_limits(self) -> CudaLimits:
        return CudaLimits(**{name: self._get_limit(name) for name in asdict(CudaLimits())})

    def apply_limits(self, wanted: CudaLimits) -> CudaLimits:
        """Ask for `wanted`, and return what is in force: the runtime may round a value, or refuse it."""
        with self._lock:
            for name, value in asdict(wanted).items():
                # Setting a limit waits for the device and reserves memory anew, even for the same value.
                if self._get_limit(name) != value:
                    self._set_limit(name, int(value))
            return self.read_limits()

    @abstractmethod
    def active(self) -> AbstractContextManager[None]:
        """Make this the current device, and turn its failures into `DeviceError`."""

    @abstractmethod
    def adopt(self, array: object) -> Array:
        """A host array copied to the device, or any library's device array viewed without a copy."""

    @abstractmethod
    def holds(self, array: object) -> bool:
        """Whether a kernel can take `array` as it is: contiguous, and on this device."""

    @abstractmethod
    def address(self, array: object) -> int:
        """Where a contiguous device array starts. Anything else is a `TypeError`."""

    @abstractmethod
    def free_bytes(self) -> int: ...

    def pooled_bytes(self) -> int:
        """The part of `free_bytes` that this process has used before and kept."""
        return 0

    @abstractmethod
    def _get_limit(self, name: str) -> int: ...

    @abstractmethod
    def _set_limit(self, name: str, value: int) -> None:
        """`name` is a field of `CudaLimits`. A refusal, as for a heap that is already in use, is no error."""

    @abstractmethod
    def _load_module(self, source: KernelSource) -> Any: ...

    @abstractmethod
    def _get_kernel(self, module: Any, name: str) -> Kernel: ...
