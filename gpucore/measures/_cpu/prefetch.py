"""The processor's prefetch instruction, for which Numba has no name."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from gpucore.runtime._cpu import jit

_CACHE_LINE = 64  # bytes


@jit()
def prefetch_row(rows: NDArray[Any], index: int) -> None:
    """Start to load a row of a contiguous array into the cache. A row past the end does no harm."""
    start = rows.ctypes.data + index * rows.strides[0]
    for offset in range(0, rows.strides[0] + _CACHE_LINE - 1, _CACHE_LINE):
        _prefetch(start + offset)


@intrinsic
def _prefetch(_context: Any, address: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        word, pointer = ir.IntType(32), ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        for_reading, into_every_level, as_data = word(0), word(3), word(1)
        builder.call(
            function, [builder.inttoptr(arguments[0], pointer), for_reading, into_every_level, as_data]
        )

    return types.void(types.intp), generate
