"""Writes docs/reference from the commands' help and the library's docstrings.

python -m docs.make_reference
"""

import dataclasses
import importlib
import inspect
import re
from pathlib import Path

from kerf.cli._main import _WINDOW, load_command
from kerf.cli.commands import SUMMARIES
from tests.test_public_api import CONSTRUCTED, arguments, is_ours, members

FOLDER = Path(__file__).parent / "reference"
NOTICE = (
    "<!-- Written by `python -m docs.make_reference`. Edit the docstrings and the help, and run that. -->"
)
HELP_WIDTH, SIGNATURE_WIDTH = 100, 96
ESCAPES = {"*": r"\*", "[": r"\[", "<": "&lt;"}
COMPAT = ("maxflow", "maxflow.fastmin", "opencv", "csgraph")
# Each page's title, the page that explains its use, and its modules.
LIBRARY_PAGES = {
    "gpucore.md": ("`gpucore`", "[Library basics](../library.md)", ["gpucore"]),
    "io.md": ("`gpucore.io`", "[Image files](../files.md)", ["gpucore.io"]),
    "compat.md": ("`gpucore.compat`", "[Drop-ins](../drop-ins.md)", [f"gpucore.compat.{n}" for n in COMPAT]),
    "batch.md": ("`kerf.batch`", "[Batches](../batch.md)", ["kerf.batch"]),
}


def pages():
    """Each page's text, by its path."""
    parts = {"commands.md": commands(), **{name: library(*page) for name, page in LIBRARY_PAGES.items()}}
    return {FOLDER / name: "\n\n".join(filter(None, [*text, NOTICE])) + "\n" for name, text in parts.items()}


def commands():
    yield "# Reference: commands"
    yield "This is what `--help` prints. [Commands](../commands.md) explains their use."
    for name, command in {"kerf": _WINDOW, **{f"kerf {one}": load_command(one) for one in SUMMARIES}}.items():
        context = command.make_context(name, [], resilient_parsing=True, terminal_width=HELP_WIDTH)
        yield f"## `{name}`"
        yield f"```text\n{command.get_help(context)}\n```"


def library(title, guide, modules):
    yield f"# Reference: {title}"
    yield f"These are the public names and their docstrings. {guide} explains their use."
    for module in map(importlib.import_module, modules):
        things = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
        things = {name: thing for name, thing in things.items() if not is_passed_on(thing)}
        functions = {name: thing for name, thing in things.items() if inspect.isroutine(thing)}
        classes = {name: thing for name, thing in things.items() if inspect.isclass(thing) and is_ours(thing)}
        others = [name for name in things if name not in functions and name not in classes]
        suffix = f" of `{module.__name__}`" if len(modules) > 1 else ""
        for heading, group, describe in (("Functions", functions, function), ("Classes", classes, a_class)):
            if group:
                yield f"## {heading}{suffix}"
            for name, thing in group.items():
                yield f"### `{name}`"
                yield from describe(name, thing)
        if others:
            yield f"## Constants and types{suffix}"
            yield "\n".join(f"- `{name}`{value_of(things[name])}" for name in others)


def is_passed_on(thing):
    """A submodule, or one of SciPy's names in the drop-in."""
    return inspect.ismodule(thing) or getattr(thing, "__module__", "").startswith("scipy")


def value_of(thing):
    return f": `{thing!r}`" if isinstance(thing, int | tuple) else ""


def function(name, thing):
    yield signature(name, thing)
    yield from docstring(thing)


def a_class(name, cls):
    if name in CONSTRUCTED or not (dataclasses.is_dataclass(cls) or issubclass(cls, Exception | tuple)):
        yield signature(name, cls) if inspect.isfunction(cls.__init__) else ""
    yield from docstring(cls)
    if issubclass(cls, Exception):
        yield f"Derives from {', '.join(f'`{base.__name__}`' for base in cls.__bases__)}."
    plain, described = [], []
    for member in members(cls):
        value = inspect.getattr_static(cls, member, None)
        value = getattr(value, "fget", None) or getattr(value, "func", value)  # A property's own function.
        if callable(bound := getattr(cls, member, None)) and inspect.isroutine(bound):
            described += [f"#### `{name}.{member}`", *function(member, bound)]
        elif inspect.isfunction(value) and value.__doc__:
            described += [f"#### `{name}.{member}`", *docstring(value)]
        else:
            plain.append(f"`{member}`")
    yield f"Attributes: {', '.join(plain)}." if plain else ""
    yield from described


def signature(name, thing):
    lines = [""]
    for word in re.split(r"(?<=,) ", name + arguments(thing)):
        if len(lines[-1] + word) > SIGNATURE_WIDTH:
            lines.append("    ")
        lines[-1] += f"{word} "
    return "\n".join(["```py", *map(str.rstrip, lines), "```"])


def docstring(thing):
    """NumPy's sections as Markdown."""
    text = inspect.cleandoc(thing.__doc__ or "")
    if inspect.isclass(thing) and text.startswith(f"{thing.__name__}("):  # Python's stand-in for a docstring
        return
    summary, *sections = re.split(r"^(\w[\w ]*)\n-{3,}\n", text, flags=re.MULTILINE)
    yield from paragraphs(summary)
    for heading, body in zip(sections[::2], sections[1::2], strict=True):
        yield f"**{heading}**"
        if heading in ("Parameters", "Attributes", "Raises"):
            yield "\n".join(map(parameter, re.split(r"\n+(?=\S)", body.strip())))
        else:
            yield from paragraphs(body)


def paragraphs(text):
    for paragraph in text.strip().split("\n\n"):
        yield f"```pycon\n{paragraph}\n```" if paragraph.lstrip().startswith(">>>") else escaped(paragraph)


def parameter(entry):
    first, _, rest = entry.partition("\n")
    names, _, kind = first.partition(" : ")
    meaning = ". ".join(filter(None, [kind.rstrip(".") if rest else kind, " ".join(rest.split())]))
    return f"- `{names}`: {escaped(meaning)}"


def escaped(text):
    """Outside backticks, a docstring's punctuation is not markup."""
    return re.sub(r"`[^`]*`|[*<\[]", lambda found: ESCAPES.get(found[0], found[0]), text)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in pages().items():
        path.write_text(text, "utf-8", newline="\n")
