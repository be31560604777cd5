"""Runs the benchmarks, or writes their results into the manual. docs/benchmarks.md has the details."""

import argparse
import os
import sys
from pathlib import Path

from tests.benchmarks.runner import catalogue, manual, records
from tests.benchmarks.runner.schedule import Run


def parse_arguments():
    parser = argparse.ArgumentParser("python -m tests.benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help="names or patterns such as 'flow*'; by default, all")
    parser.add_argument("--skip", nargs="+", default=[], metavar="NAME", help="leave these out")
    parser.add_argument("--cpu", action="store_true", help="only those that time the CPU")
    parser.add_argument("--budget", type=float, default=float("inf"), metavar="SECONDS", help="stop then")
    parser.add_argument("-o", "--output", type=Path, default=Path("build/benchmarks.txt"), metavar="RESULTS")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--list", action="store_true", help="show what would run")
    instead.add_argument("--direct", action="store_true", help="run in this process, with no preparing")
    instead.add_argument("--write", type=Path, metavar="RESULTS", help="put earlier results into docs/")
    parser.add_argument("--keep-docs", action="store_true", help="measure, and leave docs/ as it is")
    return parser.parse_args()


def show(benchmarks):
    for one in benchmarks:
        print(f"{one.name:28} {one.uses:10} {one.seconds:4.0f} s")
    in_turn = sum(one.seconds for one in benchmarks if one.uses not in ("core", "untimed"))
    print(f"{in_turn:.0f} s one after another, besides preparing")


def write(results, names):
    return manual.write([table for table in records.read(results.read_text("utf-8")) if table.name in names])


def main():
    """Returns the names of what failed."""
    arguments = parse_arguments()
    os.environ["KERF_MODEL"] = "none"  # A benchmark of the model names it.
    names = catalogue.select(arguments.names, arguments.skip)
    if arguments.write:
        return write(arguments.write, names)
    benchmarks, failed = catalogue.load_all(names)
    benchmarks = [one for one in benchmarks if not arguments.cpu or one.uses in ("core", "cores")]
    if arguments.list:
        show(benchmarks)
    elif arguments.direct:
        for one in benchmarks:
            records.record(one, records.now())
    else:
        failed += Run(arguments.output, arguments.budget).measure(benchmarks)
        if not arguments.keep_docs:
            failed += write(arguments.output, names)
    return failed


if __name__ == "__main__":
    failed = main()
    sys.exit(f"Not done: {', '.join(failed)}" if failed else 0)
