"""Atomic writing, and opening text."""

import errno
import gzip
import io
import os
import stat
import threading

import pytest

from gpucore import InputError
from gpucore.io import atomic_write
from gpucore.io._open import open_text, read_text

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions, links and pipes")


def write(path, content, then=None):
    with atomic_write(path) as file:
        file.write(content)
        if then:
            raise then


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path, failure):
    write(tmp_path / "a", b"old")
    with pytest.raises(type(failure)) as raised:
        write(tmp_path / "a", b"new", then=failure)
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("a", b"old")]
    assert getattr(raised.value, "filename", str(tmp_path / "a")) == str(tmp_path / "a")


def test_nothing_appears_until_the_end_and_folders_are_made(tmp_path):
    path = tmp_path / "new" / ("long" * 60)
    with atomic_write(path) as file, io.TextIOWrapper(file, "utf-8") as text:
        text.write("é")
        assert not path.exists()
    assert path.read_bytes() == b"\xc3\xa9"


@posix_only
def test_permissions_are_ordinary_or_kept(tmp_path):
    (tmp_path / "plain").touch()
    write(tmp_path / "a", b"")
    assert (tmp_path / "a").stat().st_mode == (tmp_path / "plain").stat().st_mode
    (tmp_path / "a").chmod(0o640)
    write(tmp_path / "a", b"")
    assert stat.S_IMODE((tmp_path / "a").stat().st_mode) == 0o640


@posix_only
def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to("real")
    write(tmp_path / "link", b"new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_bytes() == b"new"


@posix_only
def test_a_pipe_is_written_to_and_read_from(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=write, args=(tmp_path / "pipe", gzip.compress(b"through")))
    writer.start()
    with open_text(tmp_path / "pipe") as file:
        assert file.read() == "through"
    writer.join()
    assert (tmp_path / "pipe").is_fifo()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"), [("", "utf-8"), *(("\ufeff", name) for name in ("utf-8", "utf-16-le", "utf-16-be"))]
)
def test_text_reads_the_same_however_it_was_saved(tmp_path, pack, line_end, mark, encoding):
    (tmp_path / "a").write_bytes(pack(f"{mark}1 café{line_end}2 猫{line_end}".encode(encoding)))
    with open_text(tmp_path / "a") as file:
        assert list(file) == ["1 café\n", "2 猫\n"]


@pytest.mark.parametrize("text", ["Köln,Œuvre,5 €,Café", "é" * 20_000], ids=["names", "many buffers"])
def test_excels_plain_csv_keeps_its_letters(tmp_path, text):
    (tmp_path / "a").write_bytes(text.encode("cp1252"))
    with open_text(tmp_path / "a") as file:
        assert "".join(file) == text


def test_names_in_any_older_encoding_stay_distinct(tmp_path):
    (tmp_path / "a").write_bytes(b",".join(bytes([byte]) for byte in range(128, 256)))
    with open_text(tmp_path / "a") as file:
        assert len(set(file.read().split(","))) == 128


def test_a_gzip_file_cut_short_is_refused(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"1 2\n" * 1000)[:-9])
    with (
        pytest.raises(InputError, match=r"a\.gz: the gzip file is damaged"),
        open_text(tmp_path / "a.gz") as file,
    ):
        file.read()


def test_a_gzip_file_that_unpacks_without_end_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("gpucore.io.images._limits.MAX_UNPACKED_BYTES", 2**20)
    (tmp_path / "a.gz").write_bytes(gzip.compress(bytes(2**20)) * 3)
    with pytest.raises(InputError, match="past the limit"), open_text(tmp_path / "a.gz") as file:
        file.read()


def test_a_text_past_the_limit_is_refused_before_it_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr("gpucore.io.images._limits.MAX_TEXT_BYTES", 4)
    (tmp_path / "a.csv").write_text("12345")
    with pytest.raises(InputError, match="past the limit"):
        read_text(tmp_path / "a.csv")
