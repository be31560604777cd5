"""Lists of boxes and stroke files, as spreadsheets save them."""

import difflib
import logging
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gpucore.io._message import Message
from gpucore.io._open import read_text
from gpucore.io.annotations._paths import image_folder, is_file, locate
from gpucore.io.annotations._prompts import (
    DEFAULT_LABEL,
    Box,
    Prompt,
    PromptedImage,
    PromptList,
    checked_box,
    numbered_classes,
)
from gpucore.io.tables._spreadsheet import DecimalMark, Numbers, Row, looks_numeric, split_rows
from gpucore.runtime import InputError

_SEPARATORS = ("\t", ";", ",", "|", None)
_HEADER_WITHIN = 100  # lines
_IMAGE_HEADINGS = ("image", "imagepath", "imagefile", "path", "filepath", "file", "filename", "imagename")
_LABEL_HEADINGS = ("label", "class", "category", "classname")
_FILE_HEADINGS = ("foreground", "background", "prior")
_CORNERS = (
    ("x0", "y0", "x1", "y1"),
    ("xmin", "ymin", "xmax", "ymax"),
    ("x1", "y1", "x2", "y2"),
    ("left", "top", "right", "bottom"),
)
_SLICES = (("z0", "z1"), ("zmin", "zmax"), ("z1", "z2"))
_CORNER_AND_SIZE = (("x", "y", "w", "h"), ("x", "y", "width", "height"), ("left", "top", "width", "height"))


@dataclass(frozen=True)
class _Header:
    """`headings` are in lower case, without blanks. The rows start at index `end` of the file's lines."""

    headings: list[str]
    separator: str | None
    end: int

    @property
    def box(self) -> tuple[str, ...]:
        return next((names for names in _CORNERS + _CORNER_AND_SIZE if set(names) <= set(self.headings)), ())

    @property
    def slices(self) -> tuple[str, ...]:
        return next((names for names in _SLICES if set(names) <= set(self.headings)), ())

    def cell(self, row: Row, *synonyms: str) -> str:
        column = next((self.headings.index(name) for name in synonyms if name in self.headings), None)
        return row.cells[column] if column is not None and column < len(row.cells) else ""


def read_table_list(path: Path, folder: Path | None, decimal: DecimalMark | None) -> PromptList:
    lines = read_text(path).split("\n")
    header = _find_header(lines, path.name)
    _check_headings(header, path.name)
    rows = split_rows(lines[header.end :], header.separator, path.name, header.end + 1)
    rows_with_data = [row for row in rows if _headings(row) != header.headings]  # lists joined end to end
    numbers = Numbers(path.name, header.separator, decimal)
    numbers.learn(header.cell(row, name) for row in rows_with_data for name in header.box + header.slices)

    names = [header.cell(row, *_IMAGE_HEADINGS) for row in rows_with_data]
    folder = folder or image_folder(path, names)
    rows_of: dict[Path, list[Row]] = {}
    for name, row in zip(names, rows_with_data, strict=True):
        rows_of.setdefault(locate(folder, name or f"(line {row.line})"), []).append(row)
    reader = _RowReader(path, folder, header, numbers)
    images = tuple(reader.image(image, its_rows) for image, its_rows in rows_of.items())
    return PromptList(images, folder, numbered_classes(images, {}), (path,))


def _headings(row: Row) -> list[str]:
    return [re.sub(r"[\s_#\ufeff-]", "", cell.casefold()) for cell in row.cells]


def _find_header(lines: list[str], name: str) -> _Header:
    """The first line that names the columns. Without one, the columns are image,x0,y0,x1,y1."""
    candidates: list[_Header] = []
    for index, line in enumerate(lines[:_HEADER_WITHIN]):
        for separator in _SEPARATORS:
            with suppress(InputError):  # The line's quotes belong to another separator.
                for row in split_rows([line], separator, name):
                    candidates.append(_Header(_headings(row), separator, index + 1))
    named = [header for header in candidates if set(header.headings) & set(_IMAGE_HEADINGS)]
    for header in named:
        if header.box or set(header.headings) & set(_FILE_HEADINGS):
            return header
    if named:  # A list of images alone. A title such as "Image list" is no header.
        return min(named, key=lambda header: (header.separator is None, header.end))
    for header in candidates:
        cells = header.headings
        if header.end == candidates[0].end and len(cells) == 5 and all(map(looks_numeric, cells[1:])):
            return _Header(["image", *_CORNERS[0]], header.separator, header.end - 1)
    raise InputError(f"{name} has no column called image. Start it with the line image,x0,y0,x1,y1.")


def _check_headings(header: _Header, name: str) -> None:
    known = {*_IMAGE_HEADINGS, *_LABEL_HEADINGS, *_FILE_HEADINGS, *header.box, *header.slices}
    for heading in header.headings:
        if heading in known and header.headings.count(heading) > 1:
            raise InputError(f"{name} has two columns called {heading}. Remove or rename one.")
        if not header.box and any(heading in names for names in _CORNERS):
            raise InputError(f"{name} has a column {heading}, and a box needs all of x0,y0,x1,y1.")
        if not header.slices and any(heading in names for names in _SLICES):
            raise InputError(f"{name} has a column {heading}, and a box's slices need both z0 and z1.")
        if heading not in known and (near := difflib.get_close_matches(heading, _FILE_HEADINGS, 1, 0.8)):
            logging.getLogger("gpucore").warning(f"{name}: the column {heading} is ignored. Is it {near[0]}?")


@dataclass(frozen=True)
class _RowReader:
    path: Path
    folder: Path
    header: _Header
    numbers: Numbers

    def image(self, image: Path, rows: list[Row]) -> PromptedImage:
        """A bad row's files are kept, since a caller must know them as inputs."""
        prompts, problem = [], None
        for row in rows:
            origin, box, slices = f"{self.path.name}, line {row.line}", None, None
            try:
                box = self._box(row, origin)
                slices = self._slices(row, origin, box)
            except InputError as error:
                problem = problem or Message.of(error)
            files = (self._file(self.header.cell(row, heading)) for heading in _FILE_HEADINGS)
            foreground, background, prior = files
            label = self.header.cell(row, *_LABEL_HEADINGS) or DEFAULT_LABEL
            prompts.append(Prompt(origin, box, False, foreground, background, prior, label, slices))
        return PromptedImage(image, tuple(prompts), problem=problem)

    def _box(self, row: Row, origin: str) -> Box | None:
        header = self.header
        if any(row.cells[len(header.headings) :]):
            raise InputError(
                f"{origin} has {len(row.cells)} cells, and the header has {len(header.headings)}. "
                "Put quotes round a name or a number that holds the separator."
            )
        if not header.cell(row, *_IMAGE_HEADINGS):
            raise InputError(f"{origin} names no image. Repeat the name on each of an image's rows.")
        if not any(header.cell(row, name) for name in header.box):
            return None
        x0, y0, x1, y1 = (self.numbers.parse(header.cell(row, name), row.line, name) for name in header.box)
        if max(x0, y0, x1, y1) <= 1 and any(edge % 1 for edge in (x0, y0, x1, y1)):
            raise InputError(f"{origin}: the box looks like fractions of the image. Give pixels.")
        return checked_box((x0, y0, x1, y1) if header.box in _CORNERS else (x0, y0, x0 + x1, y0 + y1), origin)

    def _slices(self, row: Row, origin: str, box: Box | None) -> tuple[int, int] | None:
        cells = {name: self.header.cell(row, name) for name in self.header.slices}
        if not any(cells.values()):
            return None
        if box is None:
            raise InputError(f"{origin} has slices and no box. Give x0,y0,x1,y1 too.")
        first, last = (self.numbers.parse(cell, row.line, name) for name, cell in cells.items())
        if not -math.inf < first < last < math.inf:
            raise InputError(
                f"{origin}: the box from slice {first:g} to {last:g} is empty. The far end is excluded."
            )
        return math.floor(first), math.ceil(last)

    def _file(self, name: str) -> Path | None:
        """Stroke files are looked for beside the list, and then with the images."""
        if not name:
            return None
        places = [locate(folder, name) for folder in (self.path.parent, self.folder)]
        return next(filter(is_file, places), places[0])
