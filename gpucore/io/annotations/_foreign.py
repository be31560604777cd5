"""Tells a damaged annotation from another program's file that only shares an image's name."""

import json
import re
from contextlib import suppress
from pathlib import Path

from gpucore.io._open import read_text
from gpucore.runtime import InputError

_LABELME_KEYS = {"shapes", "imagePath", "imageData"}
_XML_COMMENT = re.compile(r"<!--.*?(-->|\Z)", re.DOTALL)
_XML_ELEMENT = re.compile(r"<([^\s<>/?!]+)[\s/>]")
_WORD = re.compile(r"[^\s;,]+")
_YOLO_LINE = re.compile(r"^[ \t]*\d+(\.0*)?([ \t]+[-+.\deE]+){4}", re.MULTILINE)
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


def is_foreign(path: Path) -> bool:
    """Whether it is plainly something else, such as a scanner's record or a caption. In doubt it is not."""
    is_other = {".json": _is_other_json, ".xml": _is_other_xml, ".txt": _is_prose}[path.suffix.lower()]
    try:
        return is_other(read_text(path, "latin-1"))  # Any code page will do to see its structure.
    except InputError:
        return False


def has_yolo_lines(path: Path) -> bool:
    """Whether a line of the text file starts with a class and a box."""
    with suppress(InputError, OSError):
        return bool(_YOLO_LINE.search(read_text(path, "latin-1")))
    return False


def _is_other_json(text: str) -> bool:
    try:
        content, _ = json.JSONDecoder().raw_decode(text.lstrip())  # JSON Lines has more after it.
    except (ValueError, RecursionError):
        return False
    if isinstance(content, dict):
        return not _LABELME_KEYS & content.keys()
    return isinstance(content, list)


def _is_other_xml(text: str) -> bool:
    root = _XML_ELEMENT.search(_XML_COMMENT.sub("", text))
    return root is not None and root[1] != "annotation" and "<bndbox" not in text


def _is_prose(text: str) -> bool:
    """Most of its lines have no more numbers than words, and none has a class and a box."""
    lines = (_WORD.findall(line.partition("#")[0]) for line in text.split("\n"))
    are_numbers = [[bool(_NUMBER.fullmatch(word)) for word in words] for words in lines if words]
    if "\0" in text or any(line[:5] == [True] * 5 for line in are_numbers):
        return False
    return 2 * sum(2 * sum(line) > len(line) for line in are_numbers) < len(are_numbers)
