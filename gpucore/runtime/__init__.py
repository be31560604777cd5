"""Finds the device, compiles and launches kernels, and chooses the backend."""

from gpucore.runtime._backend import (
    Backend,
    BackendName,
    as_array,
    choose_backend,
    device_index,
    to_host,
    use_backend,
)
from gpucore.runtime._device import Array, Device, Kernel
from gpucore.runtime._errors import (
    Cancelled,
    CertificateError,
    DeviceError,
    DeviceMemoryError,
    InputError,
    ModelError,
)
from gpucore.runtime._monitor import Monitor, Progress, ProgressCallback
from gpucore.runtime._processes import end_with, starting_processes
from gpucore.runtime._source import KernelSource, c_type

__all__ = [
    "Array",
    "Backend",
    "BackendName",
    "Cancelled",
    "CertificateError",
    "Device",
    "DeviceError",
    "DeviceMemoryError",
    "InputError",
    "Kernel",
    "KernelSource",
    "ModelError",
    "Monitor",
    "Progress",
    "ProgressCallback",
    "as_array",
    "c_type",
    "choose_backend",
    "device_index",
    "end_with",
    "starting_processes",
    "to_host",
    "use_backend",
]
