"""A CUDA source file, with the macros and types that one build of it is compiled for."""

import hashlib
import re
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel holds the kernels inside the package; a checkout holds them beside it.
KERNEL_ROOT = _PACKAGE / "_kernels" if (_PACKAGE / "_kernels").is_dir() else _PACKAGE.parent / "kernels"
_INCLUDE = re.compile(r'^\s*#\s*include\s+"([^"]+)"', re.MULTILINE)
# kernels/common/basics.cuh defines the integers' short names.
_C_TYPES = {"f4": "float", "f8": "double"} | {
    f"{kind}{n}": f"{kind}{8 * n}" for kind in "iu" for n in (1, 2, 4, 8)
}


def c_type(dtype: np.dtype[Any] | type[np.generic]) -> str:
    """The type's name in a kernel, whatever its byte order. Empty if kernels have no such type."""
    return _C_TYPES.get(np.dtype(dtype).str[1:], "")


@dataclass(frozen=True)
class KernelSource:
    """A `.cu` file and the macros that it is compiled with."""

    path: Path
    defines: tuple[str, ...] = ()

    @classmethod
    @cache
    def at(cls, path: str | Path, **defines: int | str) -> "KernelSource":
        """`path` is absolute, or relative to the kernels folder."""
        return cls(KERNEL_ROOT / path, tuple(f"{name}={value}" for name, value in sorted(defines.items())))

    def options(self) -> list[str]:
        return ["-std=c++17", *(f"-D{define}" for define in self.defines)]

    def files(self) -> list[Path]:
        """The file and every header that it includes, directly or not."""
        found = [self.path]
        for file in found:
            headers = (_header(file, name) for name in _INCLUDE.findall(file.read_text(encoding="utf-8")))
            found += dict.fromkeys(header for header in headers if header and header not in found)
        return found

    def texts(self) -> dict[str, str]:
        """`files` by the names that they now include each other under.

        NVRTC gets them in memory, since on Windows it cannot open a path with letters such as é.
        """
        names = {file: f"{index}/{file.name}" for index, file in enumerate(self.files())}

        def renamed(file: Path, match: re.Match[str]) -> str:
            header = _header(file, match[1])
            return match[0].replace(f'"{match[1]}"', f'"{names[header]}"') if header else match[0]

        return {
            name: _INCLUDE.sub(partial(renamed, file), file.read_text(encoding="utf-8"))
            for file, name in names.items()
        }

    def launches_kernels(self) -> bool:
        """Whether it must be linked with the device runtime, for Dynamic Parallelism."""
        return KERNEL_ROOT / "common" / "child_launch.cuh" in self.files()

    def digest(self) -> str:
        """A cache key, which changes with the file, its headers and its macros."""
        texts = [file.read_text(encoding="utf-8") for file in self.files()]
        return hashlib.sha256(repr((texts, self.defines)).encode()).hexdigest()[:24]


def _header(file: Path, name: str) -> Path | None:
    return next((place for place in (file.parent / name, KERNEL_ROOT / name) if place.is_file()), None)
