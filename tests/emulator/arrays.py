"""Device arrays for the emulator: NumPy, but as strict as CuPy about mixing host and device."""

import functools
import importlib.util

import numpy as np

_NEEDS_MORE_LIBRARIES = {"dot", "einsum", "fft", "linalg", "matmul", "random", "tensordot"}
_TAKES_HOST_ARRAYS = {"array", "asarray"}


class DeviceArray(np.ndarray):
    def __dlpack_device__(self):
        return 2, 0

    def get(self, out=None):
        if out is None:
            return np.array(self)
        np.copyto(out, self.view(np.ndarray), casting="no")
        return out

    def set(self, host):
        self[...] = _on_device(host)

    def __setitem__(self, key, value):
        _refuse_host_arrays(value)
        super().__setitem__(key, value)

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        _refuse_host_arrays(inputs)
        return _on_device(getattr(ufunc, method)(*_plain(inputs), **_plain(options)))

    def nonzero(self):
        return _on_device(super().nonzero())


class ArrayModule:
    """Stands where the `cupy` module would."""

    ndarray = DeviceArray

    def __getattr__(self, name):
        if name in _NEEDS_MORE_LIBRARIES or not _cupy_has(name):
            raise AttributeError(f"cupy.{name} is not available to the product")
        member = getattr(np, name)
        if not callable(member) or isinstance(member, type | np.ufunc):
            return member

        def call(*arguments, **options):
            if name not in _TAKES_HOST_ARRAYS:
                _refuse_host_arrays(arguments)
            elif not isinstance(arguments[0], DeviceArray):
                return _on_device(np.array(*arguments, **options))
            result = member(*_plain(arguments), **_plain(options))
            if name.startswith("empty"):
                result.ravel("K").view(np.uint8)[:] = 0xCD
            return _on_device(result)

        return call


@functools.cache
def _cupy_has(name):
    return importlib.util.find_spec("cupy") is None or hasattr(importlib.import_module("cupy"), name)


def _refuse_host_arrays(value):
    if isinstance(value, tuple | list):
        for item in value:
            _refuse_host_arrays(item)
    elif type(value) is np.ndarray and value.ndim > 0:
        raise TypeError("A host array was mixed with device arrays.")


def _plain(value):
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return type(value)(map(_plain, value))
    return value.view(np.ndarray) if isinstance(value, DeviceArray) else value


def _on_device(value):
    if isinstance(value, tuple | list):
        return tuple(map(_on_device, value))
    return np.asarray(value).view(DeviceArray) if isinstance(value, np.ndarray | np.generic) else value
