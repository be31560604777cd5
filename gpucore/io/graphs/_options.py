"""The choices that a caller makes where a file does not speak for itself."""

from dataclasses import dataclass

from gpucore.io.tables._spreadsheet import DecimalMark


@dataclass(frozen=True)
class Options:
    """The arguments of `read_graph` that reach the parsers."""

    weights: bool | int | str = True
    capacities: bool = False
    header: bool | None = None
    names: bool = False
    decimal: DecimalMark | None = None
