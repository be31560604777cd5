"""The emulated GPU, behind the same interface as the real one."""

import contextlib
import ctypes
import functools
import shutil
import sys
import threading

import numpy as np

from gpucore.runtime import Device, Kernel
from tests.emulator.arrays import ArrayModule, DeviceArray
from tests.emulator.build import build_library

_one_launch_at_a_time = threading.Lock()


class EmulatedKernel(Kernel):
    def __init__(self, device, library, name):
        super().__init__(device)
        self._name = name
        self._entry = getattr(library, f"launch_{name}")
        self._entry.argtypes, self._entry.restype = [ctypes.c_void_p], ctypes.c_char_p

    def resident_blocks(self, threads, shared_bytes=0):
        return self._device.multiprocessors

    def local_bytes(self):
        return 0

    def launch_over(self, count, *arguments):
        # Few blocks make the stride loop go round, and cost fewer fibers.
        if count > 0:
            self.launch(min(-(-count // 256), 2), 256, *arguments)

    def _launch(self, blocks, threads, values, shared_bytes, cooperative):
        if cooperative and blocks > self.resident_blocks(threads, shared_bytes):
            raise RuntimeError(f"{self._name}: more blocks than can run at once")
        addresses = np.array([np.frombuffer(value, np.uint8).ctypes.data for value in values], np.uint64)
        sizes = np.array([len(value) for value in values], np.uint64)
        pointers = [array.ctypes.data for array in (addresses, sizes, self._device.limits)]
        launch = np.array([blocks, threads, shared_bytes, cooperative, len(values), *pointers], np.uint64)
        with _one_launch_at_a_time:
            failure = self._entry(launch.ctypes.data)
        if failure:
            raise RuntimeError(f"{self._name}: {failure.decode()}")


class EmulatedDevice(Device):
    name = "emulated GPU"
    xp = ArrayModule()

    def reset(self):
        """As a new process finds it. Tests may change `multiprocessors` and `memory`."""
        self.multiprocessors = 3
        self.memory = 1 << 30
        self.limits = np.array([2048, 8 << 20, False, 1024], np.uint64)  # emulator::Limits, then the stack

    def active(self):
        return contextlib.nullcontext()

    def adopt(self, array):
        return self.xp.asarray(array)

    def holds(self, array):
        return isinstance(array, DeviceArray) and array.flags.c_contiguous

    def address(self, array):
        if not self.holds(array):
            raise TypeError(f"A kernel takes contiguous device arrays and NumPy scalars, not {type(array)}.")
        return array.ctypes.data

    def free_bytes(self):
        return self.memory

    def _get_limit(self, name):
        return int(self.limits[_LIMIT_FIELDS[name]])

    def _set_limit(self, name, value):
        if not (name == "heap_bytes" and self.limits[_HEAP_WAS_USED]):
            self.limits[_LIMIT_FIELDS[name]] = value

    def _load_module(self, source):
        return ctypes.CDLL(build_library(source))

    def _get_kernel(self, module, name):
        return EmulatedKernel(self, module, name)


_LIMIT_FIELDS = {"pending_launches": 0, "heap_bytes": 1, "stack_bytes": 3}
_HEAP_WAS_USED = 2


@functools.cache
def emulated_device():
    device = EmulatedDevice()
    device.reset()
    return device


def why_no_emulator():
    return None if sys.platform == "linux" and shutil.which("g++") else "the emulator needs Linux and g++"
