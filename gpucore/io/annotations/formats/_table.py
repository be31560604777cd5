"""Lists of boxes, clicks and stroke files, as spreadsheets save them."""

import difflib
import math
import re
from dataclasses import replace
from pathlib import Path

from gpucore.io._open import read_text
from gpucore.io.annotations._parsing import Collector, box_prompt, click_prompt, rectangle_prompt
from gpucore.io.annotations._paths import is_file, locate, locate_images
from gpucore.io.annotations._prompts import DEFAULT_LABEL, Prompt, PromptedImage, PromptList, numbered_classes
from gpucore.io.tables._header import Table, read_table
from gpucore.io.tables._spreadsheet import DecimalMark, Numbers, Row, looks_numeric
from gpucore.runtime import InputError

IMAGE_HEADINGS = ("image", "imagepath", "imagefile", "path", "filepath", "file", "filename", "imagename")
_LABEL_HEADINGS = (
    "label",
    "class",
    "category",
    "classname",
    "categoryname",
    "labelname",
    "classid",
    "categoryid",
)
_FILE_HEADINGS = ("foreground", "background", "prior")
_FOUR_CORNERS = tuple(tuple(f"{axis}{first + k}" for k in range(4) for axis in "xy") for first in (0, 1))
_CORNERS = (
    ("x0", "y0", "x1", "y1"),
    ("xmin", "ymin", "xmax", "ymax"),
    ("x1", "y1", "x2", "y2"),
    ("left", "top", "right", "bottom"),
)
_CORNER_AND_SIZE = (("x", "y", "w", "h"), ("x", "y", "width", "height"), ("left", "top", "width", "height"))
_SLICES = (("z0", "z1"), ("zmin", "zmax"), ("z1", "z2"))
_SIZES = ("w", "h", "width", "height")


def read_table_list(
    path: Path, folder: Path | None, decimal: DecimalMark | None, encoding: str | None
) -> PromptList:
    table = read_table(read_text(path, encoding), path.name, _names_an_image_column)
    columns = _Columns(path.name, table, decimal)
    names = [columns.cell(row, *IMAGE_HEADINGS) or f"(line {row.line})" for row in columns.rows]
    folder, paths = locate_images(path, dict.fromkeys(names), folder)

    def layer(name: str) -> Path | None:
        """Stroke files and priors are looked for beside the list, and then with the images."""
        places = [locate(place, name) for place in (path.parent, folder) if name]
        return next(filter(is_file, places), places[0]) if places else None

    rows_of: dict[Path, list[tuple[Row, Prompt]]] = {}
    for name, row in zip(names, columns.rows, strict=True):
        foreground, background, prior = (layer(columns.cell(row, heading)) for heading in _FILE_HEADINGS)
        label = columns.cell(row, *_LABEL_HEADINGS) or DEFAULT_LABEL
        unboxed = Prompt(f"{path.name}, line {row.line}", None, False, foreground, background, prior, label)
        rows_of.setdefault(paths[name], []).append((row, unboxed))
    images = tuple(_image(image, rows, columns) for image, rows in rows_of.items())
    # A caller must know the files of rows that are left out as inputs too.
    named = {file for rows in rows_of.values() for _, prompt in rows for file in _layers(prompt)}
    used = {file for image in images for prompt in image.prompts or () for file in _layers(prompt)}
    return PromptList(images, folder, numbered_classes(images, {}), (path, *sorted(named - used)))


def _image(path: Path, rows: list[tuple[Row, Prompt]], columns: "_Columns") -> PromptedImage:
    found = Collector()
    for row, unboxed in rows:
        with found.annotation("a box", unboxed.origin):
            found.prompts.append(columns.with_box(row, unboxed))
    image = found.image(path)
    shared = ({prompt.foreground for _, prompt in rows}, {prompt.prior for _, prompt in rows})
    if image.notes and image.prompts and any(len(files) == 1 and None not in files for files in shared):
        problem = f"{image.notes[0]} A file that all rows share numbers the objects by row, so mend that row."
        return replace(image, problem=problem, notes=())
    return image


def _layers(prompt: Prompt) -> list[Path]:
    return [file for file in (prompt.foreground, prompt.background, prompt.prior) if file]


def plain_headings(cells: list[str]) -> list[str]:
    return [re.sub(r"[\s_#\ufeff-]", "", cell.casefold()) for cell in cells]


def _names_an_image_column(cells: list[str]) -> bool:
    return not set(plain_headings(cells)).isdisjoint(IMAGE_HEADINGS)


class _Columns:
    """What a list's columns mean. Without a header they are image,x0,y0,x1,y1."""

    def __init__(self, name: str, table: Table, decimal: DecimalMark | None) -> None:
        if table.header and _names_an_image_column(table.header.cells):
            self._headings = plain_headings(table.header.cells)
        elif not table.header and table.rows and len(table.rows[0].cells) == 5:
            self._headings = ["image", *_CORNERS[0]]
        else:
            raise InputError(f"{name} has no column called image. Start it with the line image,x0,y0,x1,y1.")
        # Lists that were joined end to end repeat the header.
        self.rows = [row for row in table.rows if plain_headings(row.cells) != self._headings]
        self._box = self._first_present(_FOUR_CORNERS + _CORNERS + _CORNER_AND_SIZE)
        self._slices = self._first_present(_SLICES)
        # Beside a width or a height, x and y are a box's corner.
        is_corner = self._box not in _FOUR_CORNERS + _CORNERS and not set(_SIZES).isdisjoint(self._headings)
        self._point = () if is_corner else self._first_present((("x", "y", "z"), ("x", "y")))
        self._numbers, numeric = (
            Numbers(name, table.separator, decimal),
            self._box + self._slices + self._point,
        )
        self._numbers.learn(self.cell(row, name) for row in self.rows for name in numeric)
        self._check(name)

    def cell(self, row: Row, *synonyms: str) -> str:
        return next((row.cell(self._headings.index(name)) for name in synonyms if name in self._headings), "")

    def with_box(self, row: Row, prompt: Prompt) -> Prompt:
        """`prompt` with the row's box and slices, or else its click, if it has any."""
        origin = prompt.origin
        if any(row.cells[len(self._headings) :]):
            raise InputError(
                f"{origin} has {len(row.cells)} cells, and the header has {len(self._headings)}. "
                "Put quotes round a name or a number that holds the separator."
            )
        if not self.cell(row, *IMAGE_HEADINGS):
            raise InputError(f"{origin} names no image. Repeat the name on each of an image's rows.")
        if values := self._values(row, self._box):
            boxed = self._box_prompt(prompt, values, *self._values(row, ("rotation",)))
            prompt = replace(prompt, box=boxed.box, corners=boxed.corners)
        # Beside other marks, x and y are more often a centroid, which need not lie on the object.
        elif not (prompt.foreground or prompt.prior) and any(self.cell(row, axis) for axis in self._point):
            point = self._values(row, self._point[:2]) + self._values(row, self._point[2:])
            prompt = replace(prompt, points=click_prompt(origin, prompt.label, [point]).points)
        if not (slices := self._values(row, self._slices)):
            return prompt
        if prompt.box is None:
            raise InputError(f"{origin} has slices and no box. Give x0,y0,x1,y1 too.")
        first, last = slices
        if not -math.inf < first < last < math.inf:
            raise InputError(
                f"{origin}: the box from slice {first:g} to {last:g} is empty. The far end is excluded."
            )
        return replace(prompt, slices=(math.floor(first), math.ceil(last)))

    def _box_prompt(self, prompt: Prompt, values: list[float], degrees: float = 0) -> Prompt:
        origin, label = prompt.origin, prompt.label
        if max(values) <= 1 and any(value % 1 for value in values):
            raise InputError(f"{origin}: the box looks like fractions of the image. Give pixels.")
        if self._box in _FOUR_CORNERS:
            return box_prompt(
                origin, label, list(zip(values[::2], values[1::2], strict=True)), is_rotated=True
            )
        x0, y0, x1, y1 = values
        if self._box in _CORNER_AND_SIZE:
            x1, y1 = x0 + x1, y0 + y1
        if x1 < x0 or y1 < y0:  # In a typed list this is more often a width and a height than two corners.
            raise InputError(
                f"{origin}: the box from {x0:g},{y0:g} to {x1:g},{y1:g} is empty. "
                "Its second corner must lie right of and below its first."
            )
        return rectangle_prompt(origin, label, (x0, y0, x1, y1), degrees)

    def _values(self, row: Row, headings: tuple[str, ...]) -> list[float]:
        """The numbers in these columns, or none if they are all blank."""
        cells = {heading: self.cell(row, heading) for heading in headings}
        if not any(cells.values()):
            return []
        return [self._numbers.parse(cell, row.line, heading) for heading, cell in cells.items()]

    def _first_present(self, choices: tuple[tuple[str, ...], ...]) -> tuple[str, ...]:
        return next((names for names in choices if set(names) <= set(self._headings)), ())

    def _check(self, name: str) -> None:
        known = {*IMAGE_HEADINGS, *_LABEL_HEADINGS, *_FILE_HEADINGS, *self._box, *self._slices, "rotation"}
        known.update(() if self._box else self._point)
        for heading in self._headings:
            if heading in known and self._headings.count(heading) > 1:
                raise InputError(f"{name} has two columns called {heading}. Remove or rename one.")
            if not self._box and any(heading in names for names in _CORNERS):
                raise InputError(f"{name} has a column {heading}, and a box needs all of x0,y0,x1,y1.")
            if not self._slices and any(heading in names for names in _SLICES):
                raise InputError(f"{name} has a column {heading}, and a box's slices need both z0 and z1.")
            if heading not in known and (near := difflib.get_close_matches(heading, _FILE_HEADINGS, 1, 0.8)):
                raise InputError(
                    f"{name} has a column {heading}. Call it {near[0]} if it names such files. "
                    "A name less like that has it ignored."
                )
        angles = (self.cell(row, "angle", "theta") for row in self.rows)
        if len(self._box) == 4 and any(looks_numeric(cell) and cell.strip("0.,-") for cell in angles):
            raise InputError(
                f"{name} has a column of angles, whose unit and direction differ between tools. "
                "Call it rotation if it turns the boxes clockwise about their centres, in degrees. "
                "Any other name has it ignored."
            )
