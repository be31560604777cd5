"""Atomic writing, and opening text."""

import errno
import gzip
import io
import os
import pickle
import stat
import threading

import psutil
import pytest

from gpucore import InputError, read_image
from gpucore.io import EncodingError, Message, atomic_write, read_graph
from gpucore.io._open import decode, read_text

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


def test_a_file_that_is_being_read_for_a_moment_is_replaced(tmp_path):
    write(tmp_path / "a", b"old")
    with (tmp_path / "a").open("rb") as reader:
        threading.Timer(0.2, reader.close).start()
        write(tmp_path / "a", b"new")
    assert (tmp_path / "a").read_bytes() == b"new"


@pytest.mark.skipif(os.name != "nt", reason="other systems replace a file that is open")
def test_a_file_that_another_program_keeps_open_is_named_and_left(tmp_path):
    write(tmp_path / "a", b"old")
    with (tmp_path / "a").open("rb"), pytest.raises(OSError, match="open in another program") as raised:
        write(tmp_path / "a", b"new")
    assert raised.value.filename == str(tmp_path / "a")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("a", b"old")]


@pytest.mark.parametrize("read", [read_text, read_graph, read_image])
def test_an_error_does_not_keep_its_file_open(tmp_path, read):
    (tmp_path / "a.csv").write_bytes(b"caf\xe9,bar\n")
    with pytest.raises(InputError) as raised:
        read(tmp_path / "a.csv")
    assert "a.csv" in str(raised.value)
    if os.name == "nt":
        (tmp_path / "a.csv").unlink()  # It is refused while the file is open.
    else:
        assert str(tmp_path / "a.csv") not in [file.path for file in psutil.Process().open_files()]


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
    assert read_text(tmp_path / "pipe") == "through"
    writer.join()
    assert (tmp_path / "pipe").is_fifo()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"), [("", "utf-8"), *(("\ufeff", name) for name in ("utf-8", "utf-16-le", "utf-16-be"))]
)
def test_text_reads_the_same_however_it_was_saved(tmp_path, pack, line_end, mark, encoding):
    (tmp_path / "a").write_bytes(pack(f"{mark}1 café{line_end}2 猫{line_end}".encode(encoding)))
    assert read_text(tmp_path / "a") == "1 café\n2 猫\n"


@pytest.mark.parametrize(
    ("text", "saved_as", "named"),
    [
        ("Köln,Œuvre,5 €", "cp1252", "cp1252"),
        ("Köln,Œuvre,5 €", "cp1252", "latin1"),
        ("Москва", "cp1251", "Windows-1251"),
        ("Москва", "cp866", "cp866"),
        ("東京①", "cp932", "cp932"),
        ("東京①", "cp932", "shift_jis"),
        ("苹果" * 200_001, "gbk", "gbk"),
        ("Café µm", "mac_roman", "mac_roman"),
        ("Café µm", "cp850", "cp850"),
        ("서울", "iso2022_kr", "iso-2022-kr"),
        ("Café 猫", "utf-16-le", "utf-16"),
        ("Café 猫", "utf-16-be", "utf_16_be"),
        ("a byte order mark wins: é", "utf-8-sig", "cp1251"),
        ("a byte order mark wins: é", "utf-16", "cp1251"),
    ],
    ids=lambda value: ascii(value[:12]),
)
def test_a_named_encoding_gives_the_letters_that_were_saved(tmp_path, text, saved_as, named):
    (tmp_path / "a").write_bytes(f"x{text}".encode(saved_as))
    assert read_text(tmp_path / "a", named) == f"x{text}"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("line", "named"), [(1, None), (3, "ascii"), (200_000, None)])
def test_an_old_code_page_is_refused_with_the_file_the_line_and_the_option(tmp_path, line_end, line, named):
    (tmp_path / "a.csv").write_bytes((f"a,b{line_end}" * (line - 1) + "Москва,b").encode("cp1251"))
    with pytest.raises(EncodingError, match=rf"a\.csv, line {line}: .*encoding=") as raised:
        read_text(tmp_path / "a.csv", named)
    from_a_worker = pickle.loads(pickle.dumps(raised.value))
    assert (from_a_worker.path, Message.of(from_a_worker).options) == (tmp_path / "a.csv", {"encoding": ...})


def test_the_line_is_right_where_a_chunk_ends_in_a_carriage_return():
    for chunks in ([b"a,b\r", b"\n\xe9,"], [b"a,b\r", b"\xe9,"]):
        with pytest.raises(EncodingError, match="line 2"):
            list(decode(chunks, "a.csv"))


def test_utf_16_without_its_mark_is_refused(tmp_path):
    (tmp_path / "a").write_bytes("a,b".encode("utf-16-le"))
    with pytest.raises(EncodingError, match="UTF-16 without a byte order mark"):
        read_text(tmp_path / "a")


@pytest.mark.parametrize("named", ["klingon", "hex"])
def test_an_unknown_encoding_is_refused(tmp_path, named):
    (tmp_path / "a").write_text("a")
    with pytest.raises(InputError, match=f"no encoding called '{named}'"):
        read_text(tmp_path / "a", named)


def test_a_gzip_file_cut_short_is_refused(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"1 2\n" * 1000)[:-9])
    with pytest.raises(InputError, match=r"a\.gz: the gzip file is damaged"):
        read_text(tmp_path / "a.gz")


def test_a_gzip_file_that_unpacks_without_end_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("gpucore.io._limits.MAX_UNPACKED_BYTES", 2**20)
    (tmp_path / "a.gz").write_bytes(gzip.compress(b" " * 2**20) * 3)
    with pytest.raises(InputError, match="past the limit"):
        read_text(tmp_path / "a.gz")


def test_a_text_past_the_limit_is_refused_before_it_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr("gpucore.io._limits.MAX_TEXT_BYTES", 4)
    (tmp_path / "a.csv").write_text("12345")
    with pytest.raises(InputError, match="past the limit"):
        read_text(tmp_path / "a.csv")
