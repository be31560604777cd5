"""Puts tables and charts between their marks in docs/, and leaves the rest of each page alone."""

import re
import sys
import textwrap
from functools import partial

from tests.benchmarks.runner import chart
from tests.benchmarks.runner.catalogue import ROOT

DOCS = ROOT / "docs"
# The opening mark, the benchmark's name, and the columns to chart.
PLACE = re.compile(r"^(<!-- benchmark ([\w-]+)(?::(.*?))? -->\n)(?s:.*?)^<!-- end -->", re.MULTILINE)
_OTHER_RUN = "\\* Not measured in this run."
_PAGE_WIDTH = 116


def write(tables, docs=DOCS):
    """Returns the names of the tables that could not be written."""
    pending = {table.name: table for table in tables}

    def fill(folder, place):
        opening, name, charted = place.groups()
        if name not in pending:
            return place[0]
        try:
            text = _section(pending[name], re.findall(r'"(.*?)"', charted or ""), folder)
        except ValueError as error:
            print(f"{name}: {error}", file=sys.stderr)
            return place[0]
        del pending[name]
        print(f"Wrote {name}")
        return f"{opening}{text}\n<!-- end -->"

    for page in sorted(docs.rglob("*.md")):
        before = page.read_text("utf-8")
        if (after := PLACE.sub(partial(fill, page.parent), before)) != before:
            page.write_text(after, "utf-8")
    return list(pending)


def _section(table, charted, folder):
    if not table.rows or any(len(row) != len(table.header) for row in table.rows):
        raise ValueError("a benchmark must print one table, with a cell under each heading")
    parts = [_markdown(table), *(_wrapped(note) for note in table.notes)]
    if charted:
        picture = chart.draw(table, charted)
        (folder / "charts").mkdir(exist_ok=True)
        (folder / "charts" / f"{table.name}.svg").write_text(picture, "utf-8")
        parts.insert(0, f"![A chart of the table below](charts/{table.name}.svg)")
    other_run = f"{_OTHER_RUN} " if any(heading.endswith("*") for heading in table.header) else ""
    parts.append(f"<sub>{other_run}`python -m tests.benchmarks {table.name}` on {table.circumstances}.</sub>")
    return "\n" + "\n\n".join(parts) + "\n"


def _markdown(table):
    columns = zip(*table.rows, strict=True)
    rules = ["--:" if _is_numeric(column) else "---" for column in columns]
    header = [heading.replace("*", "\\*") for heading in table.header]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rules, *table.rows))


def _is_numeric(column):
    return 2 * sum(chart.figure(cell) is not None for cell in column) > sum(map(bool, column))


def _wrapped(text):
    return textwrap.fill(text, _PAGE_WIDTH, break_long_words=False, break_on_hyphens=False)
