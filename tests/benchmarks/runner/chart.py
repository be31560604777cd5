"""Draws columns of a table as a dot chart in SVG. Its colours read on a light page and on a dark one."""

import io
import re

_INK = "#7a828e"
_COLORS = ("#2f81f7", "#e0762b", "#2aa876", "#b66ad6", "#d6577a", _INK)
_MARKERS = "os^Dvd"  # for readers who cannot tell the colours apart
_WIDTH, _ROW, _FRAME = 7.0, 0.2, 0.9  # in inches
_STYLE = {
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color", "grid.color"), _INK),
    "font.size": 9,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "kerf",  # The same table gives the same file.
}
_LOGARITHMIC_FROM = 12  # the ratio of the largest figure to the smallest
_SPELLED_OUT = {"s": "seconds", "ms": "milliseconds"}
_FIGURE = re.compile(r"(over )?(-?[\d,]*\.?\d+(?:e[-+]?\d+)?)(?: ?(?:[%x]|ms|s))?(?: \(.*\))?")


def figure(cell):
    """The number in a cell such as "1,050", "270 (756, 0)" or "over 120"; else None."""
    match = _FIGURE.fullmatch(cell.strip("*"))
    return match and float(match[2].replace(",", ""))


def draw(table, columns):
    """A line for each row of the table, and on it a mark for each of `columns`."""
    import matplotlib
    from matplotlib.figure import Figure

    if missing := [column for column in columns if column not in table.header]:
        raise ValueError(f"cannot chart {missing}: the columns are {table.header}")
    places = [table.header.index(column) for column in columns]
    rows = [(row[0].replace("`", "").strip("*"), [row[place] for place in places]) for row in table.rows]
    rows = [(label, cells) for label, cells in rows if any(figure(cell) is not None for cell in cells)]
    if not rows:
        raise ValueError(f"cannot chart {columns}: they hold no figures")

    with matplotlib.rc_context(_STYLE):
        picture = Figure((_WIDTH, _FRAME + _ROW * len(rows)), layout="constrained")
        _plot(picture.add_subplot(), rows, *_names_and_unit(columns))
        picture.legend(loc="outside upper center", ncols=min(len(columns), 4), frameon=False)
        picture.savefig(text := io.StringIO(), format="svg", transparent=True, metadata={"Date": None})
    return text.getvalue()


def _plot(axes, rows, names, unit):
    figures = [[value for value in map(figure, cells) if value is not None] for _, cells in rows]
    lows, highs = [*map(min, figures)], [*map(max, figures)]
    axes.hlines(range(len(rows)), lows, highs, _INK, alpha=0.55)
    for series, name in enumerate(names):
        cells = [(y, cells[series]) for y, (_, cells) in enumerate(rows) if figure(cells[series]) is not None]
        axes.plot(
            [figure(cell) for _, cell in cells],
            [y for y, _ in cells],
            _MARKERS[series],
            color=_COLORS[series],
            fillstyle="none" if name.endswith("*") else "full",
            label=name.replace("*", " (another run)"),
            zorder=2 + len(names) - series,
            clip_on=False,
        )
        for y, cell in cells:
            if cell.startswith("over"):
                axes.annotate(
                    ">", (figure(cell), y), (6, -3), textcoords="offset points", color=_COLORS[series]
                )
    logarithmic = min(lows) > 0 and max(highs) / min(lows) >= _LOGARITHMIC_FROM
    if logarithmic:
        axes.set_xscale("log")
    else:
        axes.set_xlim(left=min(*lows, 0))
    axes.xaxis.set_major_formatter("{x:,.10g}")
    axes.set_xlabel(
        ", ".join(filter(None, [_SPELLED_OUT.get(unit, unit), logarithmic and "logarithmic scale"]))
    )
    axes.set_yticks(range(len(rows)), [label for label, _ in rows])
    axes.set(ylim=(len(rows) - 0.5, -0.5), frame_on=False)
    axes.minorticks_off()
    axes.tick_params(length=0)
    axes.grid(alpha=0.2)


def _names_and_unit(columns):
    """The columns `Kerf, ms` and `Peer, ms*` are `Kerf` and `Peer*`, in `ms`."""
    splits = [column.rstrip("*").rpartition(", ") for column in columns]
    if len({unit for _, _, unit in splits}) > 1 or not all(name for name, _, _ in splits):
        return columns, ""
    stars = ["*" * column.endswith("*") for column in columns]
    return [name + star for (name, _, _), star in zip(splits, stars, strict=True)], splits[0][2]
