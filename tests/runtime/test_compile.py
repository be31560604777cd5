"""The product's own compile path, which needs NVRTC but no GPU."""

import pytest

from gpucore.runtime import DeviceError, KernelSource, _compile
from gpucore.runtime._cache import cache_folder
from gpucore.runtime._source import KERNEL_ROOT

pytest.importorskip("cuda.bindings", reason="needs the cuda13 or cuda12 extra")

ELF = b"\x7fELF"
FILES = sorted(path.relative_to(KERNEL_ROOT).as_posix() for path in KERNEL_ROOT.rglob("*.cu"))


# The compiler refuses more than 48 KB of static shared memory, so this checks that limit too.
@pytest.mark.parametrize("architecture", [75, 90, 120])
@pytest.mark.parametrize("file", FILES)
def test_every_kernel_compiles(file, architecture):
    assert _compile.compile_binary(KernelSource.at(file), architecture).startswith(ELF)


@pytest.mark.parametrize("architecture", [75, 86, 120])
@pytest.mark.parametrize(
    ("neighbours", "capacity"),
    [(4, "i32"), (4, "i64"), (8, "i64"), (6, "i32"), (6, "i64"), (26, "i32"), (26, "i64")],
)
def test_every_variant_of_the_grid_solver_compiles(neighbours, capacity, architecture):
    source = KernelSource.at("grid/solve.cu", NEIGHBOURS=neighbours, CAPACITY=capacity)
    assert _compile.compile_binary(source, architecture).startswith(ELF)


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setenv("KERF_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "value.cuh").write_text("constexpr int VALUE = 1;")
    (tmp_path / "set.cu").write_text(
        '#include "value.cuh"\nextern "C" __global__ void set(int* p) { *p = VALUE; }'
    )
    return KernelSource.at(tmp_path / "set.cu")


def test_the_cache_is_used_until_a_header_changes(source, monkeypatch):
    first = _compile.cached_binary(source, 90)
    with monkeypatch.context() as patch:
        patch.delattr(_compile, "compile_binary")
        assert _compile.cached_binary(source, 90) == first
    source.path.with_name("value.cuh").write_text("constexpr int VALUE = 2;")
    assert _compile.cached_binary(source, 90) != first


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:99], lambda data: b"?" + data[1:]])
def test_a_damaged_cache_file_is_compiled_again(source, damage, monkeypatch):
    first = _compile.cached_binary(source, 90)
    (file,) = (cache_folder() / "kernels").iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert _compile.cached_binary(source, 90) == first
    monkeypatch.delattr(_compile, "compile_binary")
    assert _compile.cached_binary(source, 90) == first


def test_the_compiler_opens_no_file(source, monkeypatch):
    texts = source.texts()
    monkeypatch.setattr(KernelSource, "texts", lambda self: texts)
    source.path.with_name("value.cuh").unlink()
    assert _compile.compile_binary(source, 90).startswith(ELF)


def test_a_cache_that_cannot_be_written_is_no_obstacle(source, monkeypatch):
    monkeypatch.setenv("KERF_CACHE_DIR", str(source.path))
    assert _compile.cached_binary(source, 90).startswith(ELF)


def test_a_gpu_newer_than_the_compiler_gets_ptx(source):
    assert b".entry set" in _compile.compile_binary(source, 990)


def test_a_compile_error_shows_the_compilers_message(source):
    source.path.with_name("value.cuh").write_text("")
    with pytest.raises(DeviceError, match='"VALUE" is undefined'):
        _compile.compile_binary(source, 90)
