"""Runs a command, and turns what can go wrong into a message and an exit status."""

import io
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from types import ModuleType

import gpucore
from kerf.cli._messages import say, warnings_shown
from kerf.cli._parsers import parse
from kerf.cli._report import BAD_INPUT, FAILED, INTERRUPTED, Report
from kerf.messages import os_error_text, with_flags


def main(argv: Sequence[str] | None = None) -> int:
    """Run `kerf` with these arguments, or with the process's own, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # File names may be in any script.
    arguments = Namespace()
    try:
        command, arguments = parse(sys.argv[1:] if argv is None else argv)
        with warnings_shown(vars(arguments)):
            return _open_window(arguments) if command is None else _run(command, arguments)
    except SystemExit as stop:  # from argparse, which has printed its help or its complaint
        return int(stop.code or 0)
    except KeyboardInterrupt:
        say("interrupted.")
        return INTERRUPTED
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain on flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except gpucore.InputError as error:
        say(with_flags(error, vars(arguments)))
        return BAD_INPUT
    except (gpucore.DeviceError, gpucore.CertificateError, gpucore.Cancelled) as error:
        say(error)
        return FAILED
    except MemoryError as error:
        say(f"out of memory. {error}".rstrip())
        return FAILED
    except OSError as error:
        say(os_error_text(error))
        is_wrong_path = isinstance(error, FileNotFoundError | IsADirectoryError | NotADirectoryError)
        return BAD_INPUT if is_wrong_path else FAILED


def _run(command: ModuleType, arguments: Namespace) -> int:
    report: Report = command.run(arguments)
    print(report.render(as_json=arguments.json), flush=True)
    return report.status


def _open_window(arguments: Namespace) -> int:
    try:
        from kerf.gui import launch

        return launch(arguments.path, arguments.backend, arguments.axes)
    except ImportError as error:  # Qt needs system libraries that servers often lack.
        say(f"the window cannot start: {error}. The commands in `kerf --help` work without it.")
        return FAILED
