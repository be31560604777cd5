"""The contact sheet: a page of thumbnails, with failures and doubtful masks first."""

from collections import Counter
from collections.abc import Sequence
from html import escape
from itertools import chain, starmap
from pathlib import Path
from urllib.parse import quote

import gpucore
from kerf.batch._job import Job, Row
from kerf.batch.store._folder import state_name
from kerf.pipeline import ran_on

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>Kerf batch</title>
<style>
:root { color-scheme: light dark; font: 14px system-ui, sans-serif }
main { display: grid; grid-template-columns: repeat(auto-fill, minmax(208px, 1fr)); gap: 12px }
figure { margin: 0; padding: 4px; border: 2px solid #8884; border-radius: 6px; overflow-wrap: anywhere }
img { display: block; width: 100%; height: 200px; object-fit: contain }
figcaption { margin-top: 4px }
small { display: block }
.doubtful { border-color: #e69f00 }
ul { margin: 0 0 16px; padding: 4px 12px; border-left: 4px solid #d5301e; list-style: none; line-height: 1.6 }
</style>
<h1>Kerf batch</h1>
"""


def write_sheet(
    path: Path, rows: Sequence[Row], done: Sequence[tuple[Job, Row]], notes: Sequence[str]
) -> None:
    """`notes` are about the run as a whole."""
    counts = Counter(row.status.replace("no prompts", "without prompts") for row in rows)
    summary = ", ".join(f"{count:,} {status}" for status, count in sorted(counts.items()))
    models = sorted({ran_on(row.model, row.model_device) for row in rows if row.model})
    finder = f"Found by {' and '.join(models)}." if models else "No model was used."
    problems = [
        f"<li>{_name(row)} {row.status}: {escape(row.note)}</li>\n"
        for row in rows
        if row.status in ("failed", "skipped")
    ]
    parts = chain(
        [_HEAD, f"<p>{summary}. {escape(finder)} The most doubtful masks come first.</p>\n"],
        (f"<p>{escape(note)}</p>\n" for note in notes),
        ["<ul>\n", *problems, "</ul>\n"] if problems else [],
        ["<main>\n"],
        starmap(_figure, sorted(done, key=lambda pair: -(pair[1].doubt or 0))),
        ["</main>\n</html>\n"],
    )
    with gpucore.io.atomic_write(path) as file:
        file.writelines(part.encode(errors="backslashreplace") for part in parts)


def _figure(job: Job, row: Row) -> str:
    picture = f'<img src="{state_name(job, ".jpg")}" loading="lazy" alt="">'
    if row.output:
        picture = f'<a href="./{quote(row.output, errors="surrogateescape")}">{picture}</a>'
    labels = ", ".join(job.labels)
    facts = escape(f"{labels}{'; ' if labels else ''}doubt {row.doubt:.2f}")
    caption = f"{_name(row)}<small>{facts}</small><small>{escape(row.note)}</small>"
    style = ' class="doubtful"' if row.note else ""
    return f"<figure{style}>{picture}<figcaption>{caption}</figcaption></figure>\n"


def _name(row: Row) -> str:
    """A long path wraps at its slashes."""
    return f"<b>{escape(row.image).replace('/', '/<wbr>')}</b>"
