"""Compiles Numba functions for signatures that are written in JSON, for `_precompile`."""

import pkgutil
from typing import Any

from numba import types


def compile_function(name: str, signatures: list[Any]) -> None:
    function = pkgutil.resolve_name(name)
    for signature in signatures:
        function.compile(tuple(map(numba_type, signature)))


def numba_type(written: Any) -> Any:
    """From JSON: "int64", "uint8 2 C" or "uint8 2 C readonly" for an array, a list for a tuple, and
    {"module:Class": fields} for a named tuple."""
    if isinstance(written, list):
        return types.BaseTuple.from_types([*map(numba_type, written)])
    if isinstance(written, dict):
        ((name, fields),) = written.items()
        return types.BaseTuple.from_types([*map(numba_type, fields)], pkgutil.resolve_name(name))
    scalar, *array = written.split()
    item = types.boolean if scalar == "bool" else getattr(types, scalar)
    return types.Array(item, int(array[0]), array[1], readonly="readonly" in array) if array else item
