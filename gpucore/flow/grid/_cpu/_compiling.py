"""How the solvers are compiled, and the few instructions that they need and Numba lacks."""

import ctypes
import platform
import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_jitable

from gpucore.flow.grid._cpu._pipeline import HELPER_COMPILER, KERNEL_COMPILER
from gpucore.runtime._cpu import jit

# Without Numba's runtime there are no reference counts to compile, and a loop cannot allocate.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
kernel = jit(pipeline_class=KERNEL_COMPILER, **_OPTIONS)
# Helpers, which only kernels can call. The first kind is always inlined.
compiled = register_jitable(forceinline=True, pipeline_class=HELPER_COMPILER, **_OPTIONS)
shared = register_jitable(pipeline_class=HELPER_COMPILER, **_OPTIONS)
# A function is compiled anew for each constant and each width of integer that it is given, unless widened.
wide: Any = np.int64

_HAS_PAUSE = platform.machine().lower() in ("x86_64", "amd64")


@intrinsic
def pointer(_: Any, array: Any) -> Any:
    """An array's memory, without the reference counts and negative-index checks that halve the speed."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return types.CPointer(array.dtype)(array), generate


def _atomic(operation: str) -> Any:
    def typed(_: Any, memory: Any, index: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            address = builder.gep(arguments[0], [arguments[1]])
            return builder.atomic_rmw(operation, address, arguments[2], "acq_rel")

        return memory.dtype(memory, types.intp, memory.dtype), generate

    return intrinsic(typed)


# Both take (memory, index, value), and return what was there.
atomic_add, atomic_exchange = _atomic("add"), _atomic("xchg")


@intrinsic
def poll(_: Any, memory: Any, index: Any) -> Any:
    """Rest the core for a moment, then read what another thread may have written."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if _HAS_PAUSE:
            kind = ir.FunctionType(ir.VoidType(), [])
            builder.call(builder.module.declare_intrinsic("llvm.x86.sse2.pause", fnty=kind), [])
        return builder.load_atomic(builder.gep(arguments[0], [arguments[1]]), "monotonic", 8)

    return types.int64(types.CPointer(types.int64), types.intp), generate


def sleep_call() -> tuple[int, int]:
    """The address of a C function, and the argument with which it gives up the core for a moment."""
    if sys.platform == "win32":
        function, argument = ctypes.windll.kernel32.Sleep, 0
    else:
        function, argument = ctypes.CDLL(None).usleep, 50
    return ctypes.cast(function, ctypes.c_void_p).value or 0, argument


@intrinsic
def call(_: Any, address: Any, argument: Any) -> Any:
    """Call a C function that takes an int. An address in the code itself would keep it from being cached."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [ir.IntType(32)])
        builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), [arguments[1]])

    return types.void(types.int64, types.int32), generate
