"""The exceptions that the library raises."""


class InputError(ValueError):
    """An argument or a file cannot be used. The message names the cause."""


class DeviceError(RuntimeError):
    """The GPU is missing or has failed. The same call works with `backend="cpu"`."""


class DeviceMemoryError(DeviceError, MemoryError):
    """The problem does not fit in the GPU's free memory."""


class ModelError(RuntimeError):
    """A pretrained model cannot be had: its packages or its files are missing, or it cannot be downloaded."""


class CertificateError(RuntimeError):
    """An answer failed the check that `verify=True` asked for: a fault in the solver or the hardware."""


class Cancelled(Exception):
    """The call stopped because its `cancel` event was set."""
