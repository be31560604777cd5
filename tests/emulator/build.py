"""Compiles a kernel file with g++ into a library with a `launch_NAME` function for each kernel."""

import hashlib
import os
import re
import subprocess
import tempfile
from pathlib import Path

from gpucore.runtime._cache import cache_folder
from gpucore.runtime._source import KERNEL_ROOT

_HERE = Path(__file__).parent
_FLAGS = ["-std=c++20", "-O1", "-g1", "-fPIC", "-fvisibility=hidden", "-fwrapv", "-ffp-contract=off"]
_FLAGS += ["-fno-strict-aliasing", "-fno-gnu-unique", "-Wno-unknown-pragmas", "-x", "c++"]
_KERNEL = re.compile(r'extern\s+"C"\s+__attribute__\(\(used\)\)\s+void\s+(\w+)\s*\(')


def build_library(source):
    shim = "".join(header.read_text() for header in sorted(_HERE.glob("*.h")))
    key = hashlib.sha256(f"{shim}{_FLAGS}{source.digest()}".encode()).hexdigest()[:24]
    library = cache_folder() / "emulator" / f"{source.path.stem}-{key}.so"
    if not library.exists():
        library.parent.mkdir(parents=True, exist_ok=True)
        text = f'#include "{_HERE / "launch.h"}"\n#include "{source.path}"\n'
        kernels = _KERNEL.findall(_run_compiler(source, text, "-E", "-P"))
        text += "".join(f"EXPORT_KERNEL({name})\n" for name in kernels)
        with tempfile.TemporaryDirectory(dir=library.parent) as folder:
            built = Path(folder) / library.name
            _run_compiler(source, text, "-shared", "-o", os.fspath(built))
            built.replace(library)
    return library


def _run_compiler(source, text, *options):
    command = [
        "g++",
        *source.options(),
        f"-I{KERNEL_ROOT}",
        f"-I{source.path.parent}",
        *_FLAGS,
        *options,
        "-",
    ]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"g++ cannot compile {source.path.name}:\n{done.stderr[:6000]}")
    return done.stdout
