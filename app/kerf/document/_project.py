"""The project file: a ZIP archive of JSON, the image's own file, and arrays. See docs/project-format.md."""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gpucore
from kerf import DISTRIBUTION
from kerf.document._document import Document
from kerf.document._manifest import FORMAT, VERSION, describe, read_layout, read_metadata, read_objects
from kerf.document._objects import MOST_OBJECTS
from kerf.document._prior import Prior, numbers_in
from kerf.document._source import Origin, Source, read_file, suffix_of
from kerf.document._state import Metadata, Snapshot

_MANIFEST = "project.json"
_MODEL_FOLDER = "model/"
# No honest manifest or array header comes near the first, and no object's part of a model near the second,
# so a member that claims more is not unpacked.
_SMALL_BYTES, _OBJECT_BYTES = 2**25, 2**24
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, OverflowError, MemoryError),
    *(KeyError, TypeError, ValueError),
)


class _NewerVersionError(gpucore.InputError):
    pass


def save_project(path: Path, source: Source, work: Snapshot, *, embed_image: bool = True) -> Origin:
    """Write a project whole or not at all. Without its image, it can only be read by `read_snapshot`."""
    image_member = "image" + suffix_of(PurePath(source.name)) if embed_image else None
    model = work.metadata.model.to_arrays() if work.metadata.model else {}
    arrays: dict[str, NDArray[Any]] = {"strokes": work.strokes, "labels": work.labels}
    arrays |= {_MODEL_FOLDER + key: model[key] for key in model}
    if work.metadata.prior:
        arrays["prior"] = work.metadata.prior.values

    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_MANIFEST, json.dumps(describe(source, image_member, work.metadata), indent=2))
        if image_member:
            archive.writestr(image_member, source.content, zipfile.ZIP_STORED)
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    with gpucore.io.atomic_write(path) as file:
        file.write(buffer.getvalue())
    return Origin.of(path, buffer.getvalue())


def load_project(path: Path) -> Document:
    """Read a project. A damaged file, or one from a newer release, is an `InputError`."""
    content = read_file(path)
    with _opened(path, content) as (archive, manifest):
        member = manifest["image"]["member"]
        if member is None or archive.getinfo(member).file_size > max(100 * len(content), _SMALL_BYTES):
            raise ValueError("it does not hold its image")
        source = Source.decode(str(manifest["image"]["name"]), archive.read(member), read_layout(manifest))
        work = _read_snapshot(archive, manifest, source.image)
    return Document(source, Origin.of(path, content), work)


def read_snapshot(path: Path, image: gpucore.io.Image) -> Snapshot:
    """The prompts and mask in a project, for an image that is already at hand."""
    with _opened(path, read_file(path)) as (archive, manifest):
        return _read_snapshot(archive, manifest, image)


def object_names(path: Path) -> list[str]:
    """A project's `metadata.names`, without decoding its image or its arrays."""
    with _opened(path, read_file(path)) as (_, manifest):
        return Metadata(read_objects(manifest, tuple(manifest["image"]["shape"]))).names


@contextmanager
def _opened(path: Path, content: bytes) -> Iterator[tuple[zipfile.ZipFile, Any]]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            manifest = json.loads(_read_member(archive, _MANIFEST, _SMALL_BYTES))
            if (
                manifest["format"] != FORMAT
                or type(manifest["version"]) is not int
                or manifest["version"] < 1
            ):
                raise ValueError("its format or version is unknown")
            if manifest["version"] > VERSION:
                raise _NewerVersionError(
                    f"{path} was saved by a newer Kerf (project format {manifest['version']}; this release "
                    f"reads up to {VERSION}). Upgrade Kerf (the package {DISTRIBUTION}) to open it. "
                    "The file has not been changed."
                )
            yield archive, manifest
    except _NewerVersionError:
        raise
    except _DAMAGE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise gpucore.InputError(
            f"{path} is damaged, or is not a Kerf project ({cause or 'it ends early'}). "
            "Open a copy from a backup. The file has not been changed."
        ) from error


def _read_snapshot(archive: zipfile.ZipFile, manifest: Any, image: gpucore.io.Image) -> Snapshot:
    strokes = _read_plane(archive, "strokes.npy", ("int16",), image.shape)
    labels = _read_plane(archive, "labels.npy", ("uint8", "uint16"), image.shape)
    if strokes.min() < -1:
        raise ValueError("strokes.npy holds values below -1")
    prior = _read_prior(archive, manifest["prior"], labels.ndim)
    in_use = [*numbers_in(strokes), *numbers_in(labels), *(prior.numbers if prior else ())]
    if max(in_use, default=0) > MOST_OBJECTS:
        raise ValueError(f"it has object numbers above {MOST_OBJECTS}")
    metadata = read_metadata(manifest, image).listing(in_use)
    return Snapshot(
        replace(metadata, prior=prior, model=_read_model(archive, len(metadata.objects))), strokes, labels
    )


def _read_prior(archive: zipfile.ZipFile, entry: Any, axis_count: int) -> Prior | None:
    if entry is None:
        return None
    shape = tuple(map(int, entry["shape"]))
    values = _read_plane(archive, "prior.npy", ("uint16", "float32"), shape)
    if values.ndim != axis_count or (values.dtype.kind == "f" and not 0 <= values.min() <= values.max() <= 1):
        raise ValueError("prior.npy holds neither labels nor probabilities of this image")
    return Prior(str(entry["name"]), values)


def _read_model(archive: zipfile.ZipFile, object_count: int) -> gpucore.AppearanceModel | None:
    names = [name for name in archive.namelist() if name.startswith(_MODEL_FOLDER) and name.endswith(".npy")]
    most_bytes = _SMALL_BYTES + object_count * _OBJECT_BYTES
    arrays = {PurePath(name).stem: _read_array(archive, name, most_bytes) for name in names}
    # A model that this release cannot use is no reason to refuse the work: the next edit fits another.
    with suppress(gpucore.InputError):
        return gpucore.AppearanceModel.from_arrays(arrays) if arrays else None
    return None


def _read_plane(
    archive: zipfile.ZipFile, name: str, dtypes: tuple[str, ...], shape: tuple[int, ...]
) -> NDArray[Any]:
    """`dtypes` are those allowed, the widest last."""
    plane = _read_array(archive, name, math.prod(shape) * np.dtype(dtypes[-1]).itemsize + _SMALL_BYTES)
    if plane.shape != shape or plane.dtype.name not in dtypes:
        expected = " or ".join(dtypes)
        raise ValueError(f"{name} is {plane.dtype} of shape {plane.shape}, not {expected} of shape {shape}")
    return np.ascontiguousarray(plane, plane.dtype.name)


def _read_array(archive: zipfile.ZipFile, name: str, most_bytes: int) -> NDArray[Any]:
    return np.lib.format.read_array(io.BytesIO(_read_member(archive, name, most_bytes)), allow_pickle=False)


def _read_member(archive: zipfile.ZipFile, name: str, most_bytes: int) -> bytes:
    if name not in archive.namelist():
        raise KeyError(name)
    if archive.getinfo(name).file_size > most_bytes:
        raise ValueError(f"{name} is larger than it can be")
    return archive.read(name)
