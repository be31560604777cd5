"""What every command shares, tried on a command that the test adds."""

import errno
import io
import json
import logging
import os
import subprocess
import sys
import types
from pathlib import Path

import numpy as np
import pytest

import gpucore
import kerf
from kerf.cli import _main, main
from kerf.cli._command import Option, command
from kerf.cli._outputs import check_outputs
from kerf.cli._progress import progress_display
from kerf.cli._report import Report
from kerf.cli.commands import SUMMARIES
from tests.processes import python_environment
from tests.systems import symlink


@pytest.fixture
def trial(monkeypatch):
    """The command `kerf trial`. A test sets its `run`."""
    module = types.ModuleType("kerf.cli.commands.trial")
    module.run = Report
    module.trial = command(Option("--list LIST", str, "numbers"))(lambda **values: module.run(values))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(SUMMARIES, "trial", "Try things")
    return module


@pytest.fixture
def launches(monkeypatch):
    calls = []
    window = types.SimpleNamespace(launch=lambda *arguments: calls.append(arguments) or 0)
    monkeypatch.setitem(sys.modules, "kerf.gui", window)
    return calls


def test_help_lists_every_command_and_imports_nothing_slow():
    helps = [["--help"], *([name, "--help"] for name in SUMMARIES)]
    script = f"import sys, kerf.cli; [*map(kerf.cli.main, {helps})]; print(*sys.modules, file=sys.stderr)"
    folders = os.pathsep.join(str(Path(package.__file__).parents[1]) for package in (kerf, gpucore))
    environment = {**os.environ, "PYTHONPATH": folders}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment)
    commands = [path.stem for path in Path(kerf.cli.__file__).parent.glob("commands/[a-z]*.py")]
    assert {"segment", "doctor"} <= set(commands)
    assert all(f"\n  {name} " in done.stdout for name in commands)
    assert not {"numpy", "PIL", "rich", "scipy", "numba", "cupy", "PySide6"} & set(done.stderr.split())


def test_a_reader_that_has_left_gets_no_complaint(tmp_path):
    gpucore.io.write_labels(mask := tmp_path / "mask.png", np.eye(4, dtype=bool))
    environment = python_environment()
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        words = [sys.executable, "-m", "kerf", "measure", mask]
        done = subprocess.run(words, stdout=pipe, stderr=subprocess.PIPE, env=environment, timeout=120)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize("line", Path(__file__).with_name("released_flags.txt").read_text().splitlines())
def test_every_released_flag_is_in_the_help_and_takes_the_same_values(line, capsys):
    """A line is a command (`kerf` for the window), a flag, and VALUE or the choices if it takes a value."""
    name, flag, *values = line.split()
    words = [] if name == "kerf" else [name]
    assert main([*words, "--help"]) == 0
    assert flag in capsys.readouterr().out.replace(",", " ").split()
    main([*words, f"{flag}=1" if flag.startswith("--") else flag, "--help"])
    assert ("does not take a value" in capsys.readouterr().err) == (not values and flag != "-h")
    for choice in values[0].split("|") if values not in ([], ["VALUE"]) else []:
        parsed = (_main.load_command(name) if words else _main._WINDOW).params
        assert str(next(one for one in parsed if flag in one.opts).type(choice)) == choice


def test_the_version_is_printed(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"kerf {gpucore.__version__}\n"


@pytest.mark.parametrize("words", [["trial", "--backend", "cpu"], ["--backend", "cpu", "trial"]])
def test_shared_flags_go_before_or_after_the_command(trial, capsys, words):
    assert main([*words, "--json", "--list", "-5,-6"]) == 0
    assert json.loads(capsys.readouterr().out) == {"list": "-5,-6", "backend": "cpu"}


@pytest.mark.parametrize(
    ("line", "flag"),
    [
        ("segment a.png -o b.png --as mask --as cutout", "--as"),
        ("segment a.png -o b.png --prior c.png --prior d.png", "--prior"),
        ("superpixels a.png --count 4 -o b.png --output c.png", "--output"),
        ("batch in -o out --smoothness 1 --smoothness 2", "--smoothness"),
    ],
)
def test_a_second_value_for_a_flag_is_refused(capsys, line, flag):
    assert main(line.split()) == 2
    assert f"{flag} is given twice" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("forest a.csv --header --no-header", "--header cannot go with --no-header"),
        ("match a.csv --undirected --directed", "--directed cannot go with --undirected"),
        ("forest a.csv -o --json", "-o needs a value"),
        ("forest a.csv --labels -o b.csv", "--labels needs a value"),
        ("forest a.csv -o out/", "out/ names a folder"),
        ("queens 8 --time-limit -1", "--time-limit is -1"),
        ("forest a.csv --out b.csv", "Did you mean"),
        ("superpixels a.png -o b.png --count 4 --threshold 1", "either --count or --threshold"),
        ("batch in -o out --shard 3", "--shard"),
        ("batch in -o out --prior-kind softmax", "--prior-kind"),
    ],
)
def test_a_slip_in_the_flags_gets_one_line_that_names_the_flag(capsys, line, message):
    assert main([*line.split(), "--backend", "cpu"]) == 2
    (said,) = capsys.readouterr().err.splitlines()
    assert message in said


@pytest.mark.parametrize("flags", ["-o=b.csv", "-ob.csv", "--output=b.csv", "-o b.csv --output b.csv"])
def test_each_spelling_of_a_value_names_the_same_file(tmp_path, monkeypatch, flags):
    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_text("1 2\n")
    assert main(["forest", "a.txt", *flags.split(), "--backend", "cpu"]) == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.txt", "b.csv"]


def test_json_is_one_strict_object(trial, capsys):
    fields = {"value": np.int64(2**60), "order": np.arange(2), "gap": float("inf"), "output": Path("a")}
    trial.run = lambda arguments: Report(fields, "for people")
    main(["trial", "--json"])
    assert (
        capsys.readouterr().out
        == '{"value": 1152921504606846976, "order": [0, 1], "gap": null, "output": "a"}\n'
    )
    main(["trial"])
    assert capsys.readouterr().out == "for people\n"


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (gpucore.InputError("bad box."), 2, "bad box."),
        (gpucore.DeviceError("no GPU."), 1, "no GPU."),
        (MemoryError(), 1, "out of memory."),
        (OSError(errno.ENOSPC, "No space left on device", "a.png"), 1, "a.png: No space left on device."),
        (OSError(errno.ENOENT, "No such file", "a.csv"), 2, "a.csv: No such file."),
        (KeyboardInterrupt(), 130, "interrupted."),
    ],
)
def test_a_failure_is_one_line_and_a_status(trial, capsys, error, status, message):
    def run(arguments):
        raise error

    trial.run = run
    assert main(["trial", "--json"]) == status
    assert capsys.readouterr() == ("", f"kerf: {message}\n")


def test_the_librarys_warnings_are_shown_once(trial, capsys):
    def run(arguments):
        for name in ("gpucore", "gpucore", "tifffile"):
            logging.getLogger(name).warning("from %s", name)
        return Report({"pixel_count": 3})

    trial.run = run
    assert main(["trial"]) == 0
    assert capsys.readouterr() == ("pixel count: 3\n", "kerf: from gpucore\n")


@pytest.mark.parametrize(("option", "said"), [("list", "Odd. Give one (--list)."), ("header", "Odd.")])
def test_a_warning_advises_only_a_flag_that_the_command_has(trial, capsys, option, said):
    warning = gpucore.io.Message("Odd.", "Give one ({}).", **{option: ...})
    trial.run = lambda arguments: logging.getLogger("gpucore").warning(warning) or Report({})
    assert main(["trial"]) == 0
    assert capsys.readouterr().err == f"kerf: {said}\n"


def test_without_a_command_the_window_opens(launches, tmp_path):
    assert main([]) == main(["--axes", "ZYX", "--model", "none", str(tmp_path), "--backend", "cpu"]) == 0
    assert launches == [(None, "auto", None, None), (tmp_path, "cpu", "ZYX", "none")]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["segmnet", "a.jpg", "--box", "1,2,3,4"], "Did you mean `kerf segment`?"),
        (["Doctor"], "Did you mean `kerf doctor`?"),
        (["segment.jpg"], "segment.jpg: there is no such file"),
        (["x" * 5000], "no such command or file"),
        ([__file__, "--box", "1,2,3,4"], "a command comes first"),
        (["doctor", "--backend", "gpu"], "cuda"),
    ],
)
def test_a_mistake_gets_a_hint_and_no_window(launches, capsys, words, message):
    assert main(words) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not launches


def test_a_machine_that_cannot_load_qt_gets_a_message(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "kerf.gui", None)
    assert main([]) == 1
    assert "the window cannot start" in capsys.readouterr().err


@pytest.mark.parametrize("alias", ["photo.png", "folder/../photo.png", "soft.png", "hard.png"])
def test_an_input_is_never_an_output_under_any_name(tmp_path, alias):
    photo = tmp_path / "photo.png"
    photo.touch()
    if alias == "soft.png":
        symlink(tmp_path / alias, photo)
    (tmp_path / "hard.png").hardlink_to(photo)
    check_outputs([tmp_path / "new" / "mask.png", None], [photo])
    with pytest.raises(gpucore.InputError, match="would overwrite the input"):
        check_outputs([None, tmp_path / alias], [photo])


@pytest.mark.parametrize(("name", "cause"), [(".", "is a folder"), ("file/mask.png", "is not a folder")])
def test_an_impossible_output_is_refused_before_the_work(tmp_path, name, cause):
    (tmp_path / "file").touch()
    with pytest.raises(gpucore.InputError, match=cause):
        check_outputs([tmp_path / name], [])


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_is_shown_only_on_a_terminal(monkeypatch, is_terminal):
    class Stream(io.StringIO):
        def isatty(self):
            return is_terminal

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", stream := Stream())
    with progress_display() as progress:
        if progress:
            progress(gpucore.Progress("cutting [x]", 1, 4))
    assert (
        ("cutting [x]" in stream.getvalue() and "25%" in stream.getvalue())
        if is_terminal
        else not stream.getvalue()
    )
