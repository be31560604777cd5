"""The disk cache of Numba's code. Each `load` is as a new process would make it."""

import os
import runpy

import numba
import pytest

SOURCE = "from gpucore.runtime._cpu import jit\n@jit()\ndef scaled(value):\n    return {} * value\n"


@pytest.fixture
def module(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "scaling.py").write_text(SOURCE.format(2))
    return tmp_path / "scaling.py"


def load(module):
    return runpy.run_path(str(module), run_name="__main__")["scaled"]


def answer_and_hits(module, value):
    function = load(module)
    return function(value), function.stats.cache_hits.total()


def test_each_signature_has_a_file_that_needs_no_other(module):
    assert [answer_and_hits(module, value) for value in (3, 0.25)] == [(6, 0), (0.5, 0)]
    first, _ = sorted(module.parent.glob("cache/*/*"))
    first.unlink()
    answers, hits = zip(*(answer_and_hits(module, value) for value in (3, 0.25)), strict=True)
    assert (answers, sum(hits)) == ((6, 0.5), 1)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:999] + bytes(999) + data[1998:],
    ],
)
def test_a_damaged_file_is_compiled_again(module, damage):
    load(module)(3)
    (file,) = module.parent.glob("cache/*/*")
    file.write_bytes(damage(file.read_bytes()))
    assert [answer_and_hits(module, 3) for _ in range(2)] == [(6, 0), (6, 1)]


def test_a_changed_source_is_compiled_again(module):
    load(module)(3)
    module.write_text(SOURCE.format(5))
    os.utime(module, (0, 0))
    assert answer_and_hits(module, 3) == (15, 0)


def test_another_numba_compiles_again(module, monkeypatch):
    load(module)(3)
    monkeypatch.setattr(numba, "__version__", "0.0")
    assert answer_and_hits(module, 3) == (6, 0)


def test_a_file_that_cannot_be_written_is_no_obstacle(module):
    load(module)(3)
    (file,) = module.parent.glob("cache/*/*")
    file.unlink()
    file.mkdir()
    assert answer_and_hits(module, 3) == (6, 0)
    assert [*file.parent.iterdir()] == [file]


def test_with_no_folder_to_write_in_the_code_still_runs(module, monkeypatch):
    def refuse(_):
        raise PermissionError

    monkeypatch.setattr("numba.core.caching._CacheLocator.ensure_cache_path", refuse)
    assert [answer_and_hits(module, 3) for _ in range(2)] == [(6, 0), (6, 0)]


def test_recompiling_passes_over_the_cache(module):
    function = load(module)
    function(3)
    function.recompile()
    assert (function(3), function.stats.cache_hits.total()) == (6, 0)
