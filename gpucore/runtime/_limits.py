"""The CUDA runtime's limits on kernels that launch kernels or allocate memory."""

from dataclasses import dataclass
from numbers import Integral

from gpucore.runtime._errors import InputError


@dataclass(frozen=True, kw_only=True)
class CudaLimits:
    """Limits of the CUDA runtime, which hold for the whole process. The defaults are CUDA's."""

    pending_launches: int = 2048  # child grids that may wait or run at once; further launches fail
    heap_bytes: int = 8 << 20  # for malloc in kernels; fixed once such a kernel has run
    stack_bytes: int = 1024  # for each thread

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, Integral) or value < 1:
                raise InputError(f"The limit {name} is {value!r}; it must be a whole number above 0.")
