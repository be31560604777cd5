"""`read_cities`, which tells the formats apart."""

from gpucore.io._open import FilePath, read_text
from gpucore.io.images._read_image import image_suffix
from gpucore.io.masks._labels import read_labels
from gpucore.io.tables._spreadsheet import DecimalMark
from gpucore.io.tours._cities import Cities
from gpucore.io.tours._table import read_table_of_cities
from gpucore.io.tours._tsplib import is_tsplib, read_tsplib
from gpucore.runtime import InputError


def read_cities(
    path: FilePath,
    *,
    axes: str | None = None,
    decimal: DecimalMark | None = None,
    include_zero: bool = False,
    encoding: str | None = None,
) -> Cities:
    r"""Read a TSPLIB file, a CSV table of distances or of points, or the objects of a label image.

    `decimal` is a table's decimal mark, for the few whose numbers do not show it. With `include_zero`,
    label 0 is an object too, as in superpixels. `axes` is a label image's, as in `read_image`.
    docs/search.md lists the layouts.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "wells.csv").write_text("well;x;y\nA1;0;0\nB2;1,5;2\n")
    ...     cities = read_cities(f"{folder}/wells.csv")
    >>> cities.names, cities.distances.tolist()
    (['A1', 'B2'], [[0.0, 2.5], [2.5, 0.0]])
    """
    if image_suffix(path):
        image = read_labels(path, axes=axes)
        if "T" in image.axes:
            raise InputError(f"{path} is a time series. Save the one frame whose objects are to be visited.")
        cities = Cities.of_objects(image.pixels, spacing=image.grid_spacing, include_zero=include_zero)
        if not cities.names:
            raise InputError(f"{path} has no objects: every pixel is 0, the background.")
        return cities
    text = read_text(path, encoding)
    return read_tsplib(text, str(path)) if is_tsplib(text) else read_table_of_cities(text, str(path), decimal)
