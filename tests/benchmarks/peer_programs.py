"""Times other people's GPU programs by their own timers. A variable names each program, built elsewhere."""

import os
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse

NOT_RUN = "not run"
_PLACED_ROWS = 5  # its authors' advice for one GPU and N up to 22


def _output(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout


def ecl_mst_ms(vertices, tails, heads, weights):
    """The median of the times that the program prints. It checks its forest against a serial one."""
    if not (program := os.environ.get("KERF_ECL_MST")):
        return NOT_RUN
    both_ways = np.r_[tails, heads], np.r_[heads, tails]
    matrix = sparse.csr_array((np.tile(weights, 2), both_ways), (vertices, vertices))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "graph.egr")
        np.concatenate(
            [[vertices, matrix.nnz], matrix.indptr, matrix.indices, matrix.data], dtype="<i4"
        ).tofile(path)
        text = _output(program, path)
    assert "all good" in text, text
    return 1000 * statistics.median(map(float, re.findall(r"Dev[+-]: +([\d.]+) s", text)))


def n_queens_seconds(n, count):
    if not (program := os.environ.get("KERF_N_QUEENS")):
        return NOT_RUN
    found, ms = re.search(
        r"result (\d+), calc time: \[([\d.]+)ms", _output(program, n, _PLACED_ROWS)
    ).groups()
    assert int(found) == count
    return float(ms) / 1000
