"""Code written for one release must run on the next: tests/released_api.txt lists what it may rely on.

After adding a name or a keyword argument, run `python -m tests.test_public_api` to rewrite public_api.txt.
"""

import dataclasses
import importlib
import inspect
import re
from pathlib import Path

import pytest

import gpucore

LIST = Path(__file__).with_name("public_api.txt")
RELEASED = LIST.with_name("released_api.txt")  # a copy of the list, made at each release
MODULES = (
    "gpucore",
    "gpucore.io",
    "gpucore.compat.csgraph",
    "gpucore.compat.maxflow",
    "gpucore.compat.maxflow.fastmin",
    "gpucore.compat.opencv",
    "kerf.batch",
)
# Callers construct these. Other classes only come out of the library, so their fields may be reordered.
CONSTRUCTED = {
    "CudaLimits", "Graph", "GraphFloat", "GraphInt", "GridSolver", "Image", "LiveSegmentation",
    "Message", "SearchOptions", "SearchProblem", "SegmentSettings", "SuperpixelHierarchy",
}  # fmt: skip


def is_ours(thing):
    return getattr(thing, "__module__", "").partition(".")[0] in ("gpucore", "kerf")


def arguments(function):
    signature = inspect.signature(function)
    bare = [one.replace(annotation=one.empty) for one in signature.parameters.values() if one.name != "self"]
    return str(inspect.Signature(bare))


def members(cls):
    names = set()
    for base in filter(is_ours, cls.__mro__):
        names.update(vars(base), inspect.get_annotations(base))
        if inspect.isfunction(setup := vars(base).get("__init__")) and not dataclasses.is_dataclass(base):
            source = inspect.getsource(setup)
            names.update(name for name in setup.__code__.co_names if f"self.{name}" in source)
    return sorted(name for name in names if not name.startswith("_"))


def describe(name, thing):
    if inspect.isclass(thing) and is_ours(thing):
        bases = [base.__name__ for base in thing.__mro__[1:-1] if issubclass(thing, Exception | tuple)]
        made = arguments(thing) if thing.__name__ in CONSTRUCTED else ""
        yield f"{name}{made}" + (f" is a {', '.join(bases)}" if bases else "")
        for member in members(thing):
            value = getattr(thing, member, None)
            yield f"{name}.{member}{arguments(value) if callable(value) and inspect.isroutine(value) else ''}"
    elif inspect.isroutine(thing) and is_ours(thing):
        yield name + arguments(thing)
    else:
        yield f"{name} = {thing}" if isinstance(thing, int) else name


def public_api():
    for module in map(importlib.import_module, MODULES):
        for name in sorted(module.__all__):
            thing = getattr(module, name)
            if not getattr(thing, "__module__", "").startswith("scipy"):  # Those change with SciPy.
                yield from describe(f"{module.__name__}.{name}", thing)


def split(line):
    """What a line names, its positional arguments, its keyword arguments, and what it says after them."""
    name, arguments, rest = re.fullmatch(r"([^(]*)(?:\((.*)\))?(.*)", line).groups("")
    positional, _, keywords = arguments.partition("*, ")
    return (name, positional.rstrip(", "), rest), set(filter(None, keywords.split(", ")))


def test_nothing_that_was_released_is_gone_or_changed_but_to_gain_a_keyword():
    present = dict(map(split, public_api()))
    released = {line: split(line) for line in RELEASED.read_text("utf-8").splitlines()}
    assert [
        line for line, (key, needed) in released.items() if key not in present or needed - present[key]
    ] == []
    gained = {word for key, needed in released.values() for word in present[key] - needed}
    assert [word for word in gained if "=" not in word] == []


def test_nothing_becomes_public_by_accident():
    listed = LIST.read_text("utf-8").splitlines()
    assert [line for line in public_api() if line not in listed] == []


@pytest.mark.parametrize("name", ["backend", "progress", "cancel", "verify", "channel_axis"])
def test_common_options_are_given_by_keyword(name):
    positional = [line.partition("*")[0] for line in public_api() if not line.startswith("gpucore.warm_up(")]
    assert [part for part in positional if f"({name}=" in part or f" {name}=" in part] == []


def test_results_are_frozen():
    classes = [getattr(module, name) for module in (gpucore, gpucore.io) for name in module.__all__]
    assert [c for c in filter(dataclasses.is_dataclass, classes) if not c.__dataclass_params__.frozen] == []


if __name__ == "__main__":
    LIST.write_text("".join(f"{line}\n" for line in public_api()), "utf-8")
