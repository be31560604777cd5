"""The sizes of a problem's structs, as its compiled kernels report them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.runtime import Device, InputError, KernelSource
from gpucore.search._problem import SearchProblem

THREADS = 128  # in every block of the engine
WARPS = THREADS // 32


@dataclass(frozen=True)
class StructSizes:
    """The kernel `describe` writes these, except `local_bytes`: the stack that the compiler gave a thread."""

    problem_bytes: int
    node_bytes: int
    path_bytes: int
    path_offset: int
    task_bytes: int
    parked_bytes: int
    max_depth: int
    stack_is_shared: int
    local_bytes: int

    @classmethod
    def of(cls, device: Device, source: KernelSource) -> "StructSizes":
        sizes = device.xp.empty(8, np.uint32)
        device.kernel(source, "describe").launch(1, 1, sizes)
        local_bytes = device.kernel(source, "search_grid").local_bytes()
        return cls(*[*sizes.get().tolist(), local_bytes])

    def shared_bytes(self, levels: int) -> int:
        """What a block needs for stacks of this height."""
        return max(levels, 1) * THREADS * self.node_bytes if self.stack_is_shared else 0

    def pack_roots(self, problem: SearchProblem) -> NDArray[np.uint8]:
        """The roots as tasks, a row each, once the problem's arrays are known to match its structs."""
        nodes, paths = _row_bytes(problem.nodes), _row_bytes(problem.paths)
        checks = [
            ("data", _struct_dtype(problem.data).itemsize or 1, "Problem", self.problem_bytes),
            ("a row of nodes", nodes.shape[1], "Problem::Node", self.node_bytes),
            ("a row of paths", paths.shape[1], "Problem::Path", self.path_bytes),
        ]
        for name, given, struct, expected in checks:
            if given != expected:
                raise InputError(
                    f"{name} takes {given} bytes, but {struct} in {problem.source} takes {expected}. "
                    "Give the same fields, with the same types, in the same order."
                )
        tasks = np.zeros((len(nodes), self.task_bytes), np.uint8)
        tasks[:, : self.node_bytes] = nodes
        tasks[:, self.path_offset : self.path_offset + self.path_bytes] = paths
        return tasks


def _row_bytes(rows: NDArray[Any]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(rows).reshape(len(rows), -1).view(np.uint8)


def _struct_dtype(field: object) -> np.dtype[Any]:
    if isinstance(field, tuple):
        return np.dtype([("", _struct_dtype(member)) for member in field], align=True)
    if isinstance(field, np.generic):
        return field.dtype
    if isinstance(field, np.ndarray):
        return np.dtype(np.uintp)
    raise InputError(f"data holds {field!r}, whose C type is unknown. Use a NumPy type, as in np.int32(5).")
