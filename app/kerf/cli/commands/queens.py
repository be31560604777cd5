"""Count the solutions of the N-Queens puzzle.

Examples:
  kerf queens 16
  kerf queens 20 --plan
"""

from __future__ import annotations

from functools import partial
from typing import Any

import gpucore
from kerf.cli._command import argument, command
from kerf.cli._report import Report
from kerf.cli._search import run_search, search_options


@command(argument("n", "the side of the board, and the number of queens", int), search_options(None))
def queens(n: int, search: dict[str, Any], backend: gpucore.BackendName) -> Report:
    return run_search(partial(gpucore.count_queens, n), _report, backend, **search)


def _report(found: gpucore.QueensCount) -> Report:
    count = found.count if found.proven else f"at least {found.count} (stopped early)"
    return Report({"count": found.count}, f"count: {count}")
