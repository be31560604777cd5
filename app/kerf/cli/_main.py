"""Finds the command that a command line names, runs it, and turns failures into messages and statuses."""

import atexit
import gc
import importlib
import io
import itertools
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import click

import gpucore
from kerf.cli._command import BACKEND, Command, argument
from kerf.cli._messages import say
from kerf.cli._options import AXES, MODEL
from kerf.cli._report import BAD_INPUT, FAILED, INTERRUPTED
from kerf.cli.commands import SUMMARIES
from kerf.messages import os_error_text, with_flags


def main(argv: Sequence[str] | None = None) -> int:
    """Run `kerf` with these arguments, or with the process's own, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # File names may be in any script.
    words, program, command = list(sys.argv[1:] if argv is None else argv), "kerf", _WINDOW
    try:
        operands = _operands(words)
        if operands and operands[0] in SUMMARIES:
            words.remove(operands[0])
            program, command = f"kerf {operands[0]}", load_command(operands[0])
            if argv is None:
                atexit.register(_skip_last_collections)
        elif operands:
            _check_window_path(*operands)
        with command.make_context(program, words) as context:
            return int(command.invoke(context))
    except click.exceptions.Exit as stop:  # after --help or --version
        return stop.exit_code
    except click.UsageError as error:
        complaint = error.format_message().rstrip(".")
        hint = "" if complaint.endswith(("?", "?)")) else f". See `{program} --help`."
        print(f"{program}: {complaint}{hint}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        say("interrupted.")
        return INTERRUPTED
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain on flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except gpucore.InputError as error:
        flags = {parameter.name: parameter.opts[-1] for parameter in command.params}
        # The library refuses a number under its keyword: "time_limit is -1".
        keyword = r"^\w+(?= is -?(\d|nan|inf))"
        say(re.sub(keyword, lambda name: flags.get(name[0], name[0]), with_flags(error, flags)))
        return BAD_INPUT
    except (gpucore.DeviceError, gpucore.ModelError, gpucore.CertificateError, gpucore.Cancelled) as error:
        say(error)
        return FAILED
    except MemoryError as error:
        say(f"out of memory. {error}".rstrip())
        return FAILED
    except OSError as error:
        say(os_error_text(error))
        is_wrong_path = isinstance(error, FileNotFoundError | IsADirectoryError | NotADirectoryError)
        return BAD_INPUT if is_wrong_path else FAILED


def load_command(name: str) -> Command:
    command: Command = getattr(importlib.import_module(f"kerf.cli.commands.{name}"), name)
    return command


def _skip_last_collections() -> None:
    """They would take a sixth of a short run. PyTorch's extensions list what is not freed as leaks."""
    if "torch" not in sys.modules:
        gc.freeze()


def _operands(words: list[str]) -> list[str]:
    """The words that may name a command or a path. The window's options may come before either."""
    pairs = itertools.pairwise(["", *words])
    return [
        word
        for last, word in pairs
        if not word.startswith("-") and last not in ("--backend", "--axes", "--model")
    ]


def _check_window_path(word: str, *others: str) -> None:
    if os.path.exists(word):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        if others:
            example = f"`kerf segment {word} ...`"
            raise click.UsageError(f"the window opens one path, and a command comes first, as in {example}")
        return
    if Path(word).suffix:
        raise click.UsageError(f"{word}: there is no such file")
    from difflib import get_close_matches

    for guess in get_close_matches(word.lower(), SUMMARIES, n=1):
        raise click.UsageError(f"{word} is not a command or a file. Did you mean `kerf {guess}`?")
    raise click.UsageError(f"{word}: there is no such command or file")


def _open_window(
    path: Path | None, axes: str | None, model: str | None, backend: "gpucore.BackendName"
) -> int:
    try:
        from kerf.gui import launch

        return launch(path, backend, axes, model)
    except ImportError as error:  # Qt needs system libraries that servers often lack.
        say(f"the window cannot start: {error}. The commands in `kerf --help` work without it.")
        return FAILED


class _Window(Command):
    """`kerf` with no command. Its help lists the commands."""

    def format_usage(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write("Usage: kerf [OPTIONS] [PATH]\n       kerf COMMAND ...\n")

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(SUMMARIES.items()))
        formatter.write("\n`kerf COMMAND --help` says more about each.\n")


_HELP = "Image segmentation by exact min-cut. With no command, opens the window."
_PATH = argument("path", "an image, a folder, a project or a file of annotations", required=False)
_WINDOW: Command = _Window(_open_window, _HELP, _PATH, AXES, MODEL, BACKEND)
click.version_option(gpucore.__version__, message="kerf %(version)s")(_WINDOW)
