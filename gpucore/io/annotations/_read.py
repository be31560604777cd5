"""Reads a file of prompts, whatever its format."""

from dataclasses import replace
from pathlib import Path

from gpucore.io._open import FilePath, content_suffix, open_input
from gpucore.io.annotations._parsing import read_json
from gpucore.io.annotations._paths import locate_images
from gpucore.io.annotations._prompts import PromptedImage, PromptList, numbered_classes
from gpucore.io.annotations.formats._coco import read_coco
from gpucore.io.annotations.formats._labelme import read_labelme
from gpucore.io.annotations.formats._table import read_table_list
from gpucore.io.annotations.formats._voc import read_voc
from gpucore.io.images._registry import image_suffix
from gpucore.io.tables._spreadsheet import DecimalMark
from gpucore.runtime import InputError

_WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers")


def read_prompts(
    path: FilePath,
    images: FilePath | None = None,
    *,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
) -> PromptList:
    """Read the boxes and stroke files in a CSV list, or the boxes in a COCO, LabelMe or Pascal VOC file.

    `images` is the folder that the file's names start from. Without it they start from the file's own, or
    from a usual place near it such as images/. `decimal` settles numbers that can be read in two ways.
    `encoding` is that of a file that is not UTF-8.

    An odd row or annotation is left out, and named in its image's `notes`. If none of an image's can be
    read, that is its `problem`. A file that cannot be read at all is an `InputError`.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "list.csv").write_text("Image;X0;Y0;X1;Y1\\ncat.jpg;1,5;2;30;40\\n")
    ...     read_prompts(f"{folder}/list.csv").images[0].prompts[0].box
    (1.5, 2.0, 30.0, 40.0)
    """
    path = Path(path).parent.resolve() / Path(path).name
    folder = None if images is None else Path(images).resolve()
    suffix = content_suffix(path)
    if suffix in _WORKBOOK_SUFFIXES or image_suffix(path):
        with open_input(path):  # If it is missing, that is the thing to say.
            raise InputError(
                f"{path} is not a text file. Give a list saved as CSV, or a file of annotations."
            )
    if suffix == ".xml":
        return _single(path, read_voc(path, encoding), folder)
    if suffix != ".json":
        return read_table_list(path, folder, decimal, encoding)
    content = read_json(path, encoding)
    if isinstance(content, dict) and "shapes" in content:
        return _single(path, read_labelme(path, content), folder)
    if not isinstance(content, dict) or "images" not in content:
        raise InputError(f"{path} is neither COCO, which lists images, nor LabelMe, which lists shapes.")
    return read_coco(path, content, folder)


def _single(path: Path, image: PromptedImage, folder: Path | None) -> PromptList:
    if not image.path.name:
        raise InputError(f"{path} names no image. Put it beside its image, and give their folder.")
    folder, paths = locate_images(path, [str(image.path)], folder)
    images = (replace(image, path=paths[str(image.path)]),)
    return PromptList(images, folder, numbered_classes(images, {}), (path,))
