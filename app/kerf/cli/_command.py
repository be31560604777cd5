"""How a command declares its arguments and options, on top of click."""

import errno
import itertools
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import gpucore
from kerf.cli._messages import warnings_shown
from kerf.cli._outputs import check_outputs, check_table_name
from kerf.cli._report import Report


def _input_name(text: str) -> Path:
    """An image may be the folder ".", and outputs are named after it."""
    return Path(text).resolve() if Path(text).name in ("", "..") else Path(text)


def _file_name(text: str) -> Path:
    if text.endswith(("/", os.sep)) and Path(text).suffix.lower() != ".zarr":  # `Path` would drop the slash.
        raise ValueError(f"{text} names a folder. Give the output a file name")
    return Path(text)


# Types of parameters. Before a command runs, each OUTPUT and TABLE is checked against each INPUT.
INPUT, OUTPUT, TABLE = map(click.types.convert_type, (_input_name, _file_name, _file_name))


class Option(click.Option):
    """An option that takes a value, spelled as in the help: "-o --output FILE".

    `kind` is a click type, a function that parses the text, or a tuple of choices. `name` is the parameter's,
    where the flag is no Python name.
    """

    def __init__(
        self, spelling: str, kind: Any, help: str, default: object = None, name: str = "", **settings: Any
    ) -> None:
        *flags, metavar = spelling.split()
        # Click keeps the last of two values. Collecting them all lets `_only_value` refuse the second.
        if not settings.pop("multiple", False):
            settings["callback"] = _only_value
        if default is not None:
            settings.update(default=[default], show_default=True)
        kind = click.Choice(kind) if isinstance(kind, tuple) else kind
        declared = [*flags, name] if name else flags
        super().__init__(declared, type=kind, help=help, metavar=metavar, multiple=True, **settings)


class Flag(click.Option):
    """An option with no value. A pair, spelled "--header/--no-header", is None if neither is given."""

    def __init__(self, spelling: str, help: str) -> None:
        pair: dict[str, Any] = {"multiple": True, "callback": _only_value} if "/" in spelling else {}
        super().__init__([spelling], is_flag=True, help=help, **pair)


def _only_value(context: click.Context, option: click.Parameter, values: tuple[object, ...]) -> object:
    if len(set(values)) > 1 and option.secondary_opts:
        context.fail(f"{option.opts[0]} cannot go with {option.secondary_opts[0]}")
    if len(set(values)) > 1:
        context.fail(f"{option.opts[-1]} is given twice, and takes one value")
    return values[0] if values else None


def argument(name: str, help: str, kind: Any = INPUT, **settings: Any) -> click.Argument:
    return click.Argument([name], type=kind, help=help, **settings)


class Section:
    """Options under one heading of the help. A command gets those that have a value as one dict, `name`."""

    def __init__(self, name: str, heading: str, *options: click.Option) -> None:
        self.name, self.heading, self.options = name, heading, options


BACKEND = Option(
    "--backend auto|cuda|cpu", ("auto", "cuda", "cpu"), "auto is the GPU, if there is one", "auto"
)
_JSON = Flag("--json", "print the result as one JSON object")


class Command(click.Command):
    """Checks its outputs, calls `function`, and prints its report. `help` keeps its line breaks."""

    def __init__(
        self, function: Callable[..., Any], help: str | None, *parts: click.Parameter | Section
    ) -> None:
        self.sections = [part for part in parts if isinstance(part, Section)]
        ungrouped = [part for part in parts if not isinstance(part, Section)]
        super().__init__(
            function.__name__,
            {"help_option_names": ["-h", "--help"], "max_content_width": 110},
            function,
            [*ungrouped, *(option for section in self.sections for option in section.options)],
            help and help.strip(),
        )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Click would write a file called "--json" for `-o --json`, and one called "=a.png" for `-o=a.png`.
        needs_value = {flag for option in self.params if isinstance(option, Option) for flag in option.opts}
        for word, following in itertools.pairwise(args):
            if word in needs_value and (following.startswith("--") or following in ("-o", "-h")):
                ctx.fail(f"{word} needs a value")
        return super().parse_args(ctx, [re.sub("^-o=", "--output=", word) for word in args])

    def invoke(self, ctx: click.Context) -> Any:
        values = dict(ctx.params)
        outputs, inputs = self._paths(values, OUTPUT) + self._paths(values, TABLE), self._paths(values, INPUT)
        if any(output.is_file() for output in outputs):  # It may be a slice of an image that is a folder.
            inputs += [file for path in inputs if path.is_dir() for file in gpucore.io.image_files(path)]
        check_outputs(outputs, inputs)
        for table in self._paths(values, TABLE):
            check_table_name(table)
        for section in self.sections:
            named = {option.name: values.pop(option.name) for option in section.options}
            values[section.name] = {name: value for name, value in named.items() if value not in (None, ())}
        as_json = values.pop("json", False)
        with warnings_shown(ctx.params):
            result = ctx.invoke(self.callback, **values)  # type: ignore[arg-type]
        if not isinstance(result, Report):
            return result
        try:
            print(result.render(as_json=as_json), flush=True)
        except OSError as error:
            if error.errno == errno.EINVAL:  # how Windows reports a pipe whose reader has left
                raise BrokenPipeError from error
            raise
        return result.status

    def _paths(self, values: dict[str, Any], kind: object) -> list[Path]:
        given = [values[parameter.name] for parameter in self.params if parameter.type is kind]
        return [path for value in given for path in (value if isinstance(value, tuple) else [value]) if path]

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write(f"\n{self.help}\n")

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        headings = {option: section.heading for section in self.sections for option in section.options}
        rows: dict[str, list[Any]] = {"Options": []}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option):
                rows.setdefault(headings.get(option, "Options"), []).append(option.get_help_record(ctx))
        for heading, records in rows.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def command(*parts: click.Parameter | Section) -> Callable[[Callable[..., Report]], Command]:
    """Make a command of a function that takes these parameters and `backend`, and returns a `Report`."""
    return lambda function: Command(
        function, sys.modules[function.__module__].__doc__, *parts, BACKEND, _JSON
    )
