"""Compiles CUDA source with NVRTC. It needs no GPU and no driver, so CI runs what users run."""

import os
from typing import Any

from gpucore.runtime._cache import cache_folder, read_cached, write_cached
from gpucore.runtime._errors import DeviceError
from gpucore.runtime._source import KernelSource


def nvrtc_version() -> tuple[int, int]:
    from cuda.bindings import nvrtc

    major, minor = _checked(nvrtc.nvrtcVersion())
    return major, minor


def supported_architectures() -> list[int]:
    from cuda.bindings import nvrtc

    return list(_checked(nvrtc.nvrtcGetSupportedArchs())[0])


def cached_binary(source: KernelSource, architecture: int) -> bytes:
    """`compile_binary`, kept on disk between processes. A damaged file is compiled again."""
    major, minor = nvrtc_version()
    name = f"{source.path.stem}-{source.digest()}-sm{architecture}-nvrtc{major}.{minor}.bin"
    path = cache_folder() / "kernels" / name
    if (binary := read_cached(path)) is None:
        write_cached(path, binary := compile_binary(source, architecture))
    return binary


def compile_binary(source: KernelSource, architecture: int) -> bytes:
    """Code that the driver can load on a GPU of compute capability `architecture` (90 for 9.0)."""
    target = max(known for known in supported_architectures() if known <= architecture)
    # For a GPU newer than the compiler, emit PTX, which the driver compiles.
    as_ptx = target != architecture
    # No fused multiply-add: floating-point results must round as they do on the CPU.
    options = [*source.options(), f"-arch={'compute' if as_ptx else 'sm'}_{target}", "--fmad=false"]
    if not source.launches_kernels():
        return _run_nvrtc(source, options, as_ptx)
    relocatable = _run_nvrtc(source, [*options, "--relocatable-device-code=true"], as_ptx)
    return _link_device_runtime(relocatable, architecture, as_ptx)


def _run_nvrtc(source: KernelSource, options: list[str], as_ptx: bool) -> bytes:
    from cuda.bindings import nvrtc

    def read(size_of: Any, get: Any) -> bytes:
        buffer = bytearray(_checked(size_of(program))[0])
        _checked(get(program, buffer))
        return bytes(buffer)

    (name, *names), (text, *headers) = (
        [*map(str.encode, row)] for row in zip(*source.texts().items(), strict=True)
    )
    (program,) = _checked(nvrtc.nvrtcCreateProgram(text, name, len(headers), headers, names))
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [*map(os.fsencode, options)])
        if status:
            log = read(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog).decode(errors="replace")
            raise DeviceError(f"{source.path.name} does not compile:\n{log.rstrip(chr(0))}")
        if as_ptx:
            return read(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)
        return read(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def _link_device_runtime(code: bytes, architecture: int, is_ptx: bool) -> bytes:
    # nvJitLink comes with the compiler. The driver's own linker refuses code from a newer one.
    from cuda import pathfinder
    from cuda.bindings import nvjitlink

    kinds = nvjitlink.InputType
    linker = nvjitlink.create(1, [f"-arch=sm_{architecture}"])
    try:
        nvjitlink.add_data(linker, kinds.PTX if is_ptx else kinds.CUBIN, code, len(code), "kernels")
        nvjitlink.add_file(linker, kinds.LIBRARY, str(pathfinder.find_static_lib("cudadevrt")))
        nvjitlink.complete(linker)
        linked = bytearray(nvjitlink.get_linked_cubin_size(linker))
        nvjitlink.get_linked_cubin(linker, linked)
        return bytes(linked)
    except (nvjitlink.nvJitLinkError, RuntimeError) as error:
        raise DeviceError(f"Linking with the CUDA device runtime failed: {error}") from error
    finally:
        nvjitlink.destroy(linker)


def _checked(result: tuple[Any, ...]) -> tuple[Any, ...]:
    if result[0]:
        raise DeviceError(f"NVRTC failed: {result[0].name}")
    return result[1:]
