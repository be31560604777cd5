"""Finds a patient's name or number in the path of a DICOM image, and gives such parts neutral names."""

import hashlib
import os
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from glob import escape
from pathlib import Path, PurePosixPath
from typing import Any

from gpucore.io._open import FilePath
from gpucore.io.images._folders import first_dicom_file
from gpucore.io.images._registry import DICOM, image_suffix

HEADER_KEYS = ("PatientName", "PatientID", "PatientBirthDate", "AccessionNumber", "StudyInstanceUID")

_NEUTRAL = re.compile(r"patient-([0-9a-f]{10})")
_SHORTEST = 3  # letters; initials would match any name
_SHORTEST_INSIDE = 5  # A shorter one counts only as a word: Ann is not in "annotations".
_CACHED_FILES = 20_000
_PLAIN_LETTERS = str.maketrans(dict(zip("øłđðı", "olddi", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th"})
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})


@dataclass(frozen=True)
class Patient:
    """`details` are the parts of the name, the numbers and the birth date. `study` is a UID."""

    details: tuple[str, ...]
    study: str

    @classmethod
    def in_header(cls, dataset: Any) -> "Patient":
        name, number, born, accession, study = (str(dataset.get(key) or "") for key in HEADER_KEYS)
        family, given, *_ = *re.split(r"[\^=,]" if "^" in name else r"[\s=,]+", name), ""
        # Each half of Garcia-Lopez is a name, but the parts of LIDC-0001 are not.
        parts = re.split(r"[\s^=,]+" if re.search(r"\d", name) else r"[\s^=,-]+", name)
        # Doe^Jo may be filed as jodoe or jdoe, though neither part is long enough to count inside a word.
        joined = [family, family + given, given + family, given[:1] + family, family + given[:1]]
        # MRN00771204 may be filed as 00771204 or 771204.
        digits = [*re.findall(r"\d{5,}", number), *re.findall(r"[1-9]\d{4,}", number)]
        dates = born, born[6:] + born[4:6] + born[:4], born[4:] + born[:4]
        return cls((*parts, *joined, number, *digits, *dates, accession), study)

    def is_named_in(self, text: str) -> bool:
        """Whatever its case, accents and punctuation."""
        for words in _spellings(text):
            whole, short = "".join(words), {*words, *map(str.__add__, words, words[1:])}
            if any(key in short or (is_long and key in whole) for key, is_long in self._keys):
                return True
        return False

    def neutral(self, way: str) -> str:
        """A path in which each part that names the patient is a code, the same in every run.

        The code depends on the study's UID too, so it cannot be had by trying names.
        """
        return "/".join(
            self._code(part) if self.is_named_in(part) and not self._is_code(part) else part
            for part in way.split("/")
        )

    def _is_code(self, part: str) -> bool:
        """A patient's own number may have ten digits too."""
        found = _NEUTRAL.match(part)
        return bool(found and found[1] not in self.details and not self.is_named_in(part[found.end() :]))

    def _code(self, part: str) -> str:
        suffix = image_suffix(part) or PurePosixPath(part).suffix
        suffix = (
            suffix
            if re.fullmatch(r"(\.[a-z0-9]{1,4})+", suffix, re.I) and not self.is_named_in(suffix)
            else ""
        )
        stem = unicodedata.normalize("NFC", part[: len(part) - len(suffix)])
        return f"patient-{hashlib.sha256(ascii((self.study, stem)).encode()).hexdigest()[:10]}{suffix}"

    @cached_property
    def _keys(self) -> list[tuple[str, bool]]:
        """Two letters make a whole name in Chinese, and it has no blanks to part the words."""
        keys = {"".join(words) for detail in self.details for words in _spellings(detail)}
        return [
            (key, len(key) >= _SHORTEST_INSIDE or not key.isascii())
            for key in keys
            if len(key) >= _SHORTEST - (not key.isascii())
        ]


def patient_of(image: FilePath) -> Patient | None:
    """From the header of a DICOM file, or of a folder's first. None for any other image."""
    with suppress(ImportError, OSError, ValueError):
        if file := first_dicom_file(Path(image)):
            return _read(file.absolute(), file.stat().st_mtime_ns)
    return None


def without_patient(way: str, image: FilePath) -> str:
    """The name of `image`, or a path to it, with a code for each part that names its patient.

    >>> without_patient("photos/cat.jpg", "photos/cat.jpg")
    'photos/cat.jpg'
    """
    patient = patient_of(image)
    return patient.neutral(way) if patient else way


def original_path(path: FilePath) -> Path:
    """The image that a path from `without_patient` stands for. Any other path is returned as it is."""
    path = Path(path)
    first = next((at for at, part in enumerate(path.parts) if _NEUTRAL.match(part)), None)
    if first is None or os.path.lexists(path):
        return path
    folder, rest = Path(*path.parts[:first]), path.parts[first:]
    pattern = "/".join("*" if _NEUTRAL.match(part) else escape(part) for part in rest)
    known, way = _originals(folder.absolute(), pattern), "/".join(rest)
    if way not in known or not (folder / known[way]).exists():
        ways = (found.relative_to(folder).as_posix() for found in folder.glob(pattern))
        known |= {without_patient(one, folder / one): one for one in ways}
    return folder / known.get(way, way)


@lru_cache(_CACHED_FILES)
def _originals(folder: Path, pattern: str) -> dict[str, str]:
    """What `original_path` has found so far. Most images of a batch share a folder and a pattern."""
    return {}


@lru_cache(_CACHED_FILES)
def _read(file: Path, version: int) -> Patient | None:
    dataset = DICOM.module.patient_header(file)
    return None if dataset is None else Patient.in_header(dataset)


def _spellings(text: str) -> list[list[str]]:
    """Its words in plain letters. JoséMüller_07 has jose, muller and 07, and also jose, mueller and 07."""
    parted = re.sub(r"(?<=[a-zß-ÿ])(?=[A-ZÀ-Þ])", " ", unicodedata.normalize("NFC", text)).casefold()
    spellings = []
    for spelled in {parted, parted.translate(_SPELLED_OUT)}:
        letters = unicodedata.normalize("NFKD", spelled.translate(_PLAIN_LETTERS))
        plain = "".join(one for one in letters if not unicodedata.combining(one))
        spellings.append(re.findall(r"\d+|[^\W\d_]+", plain))
    return spellings
