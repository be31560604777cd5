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

import msgspec
import numpy as np
from numpy.typing import NDArray

import gpucore
from kerf import DISTRIBUTION
from kerf.document._document import Document
from kerf.document._imported import ImportedObject
from kerf.document._manifest import VERSION, Header, ImageEntry, Manifest, PriorEntry
from kerf.document._prior import MOST_OBJECTS, Prior
from kerf.document._source import Origin, ReadOptions, Source, read_file
from kerf.document._state import Metadata, Snapshot
from kerf.pipeline import numbers_in

_MANIFEST = "project.json"
_MODEL_FOLDER = "model/"
# Limits against a small file that unpacks to a huge one: for the manifest or an array's header, and for each
# object's and each pixel's part of the model. Real ones are far smaller.
_SMALL_BYTES, _OBJECT_BYTES, _PIXEL_BYTES = 2**25, 2**24, 16
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, OverflowError, MemoryError),
    *(KeyError, TypeError, ValueError, msgspec.ValidationError),
)


class _NewerVersionError(gpucore.InputError):
    pass


def project_bytes(source: Source, snapshot: Snapshot, *, embed_image: bool = True) -> bytes:
    """The same work always gives the same bytes. Without its image, only `read_snapshot` can read it."""
    metadata = snapshot.metadata
    suffix, image_file = source.embedded() if embed_image else ("", b"")
    image_member = "image" + suffix if embed_image else None
    model = metadata.model.to_arrays() if metadata.model else {}
    arrays: dict[str, NDArray[Any]] = {"strokes": snapshot.strokes, "labels": snapshot.labels}
    arrays |= {_MODEL_FOLDER + key: model[key] for key in model}
    if metadata.prior:
        arrays["prior"] = metadata.prior.values
        if metadata.prior.scores is not None:
            arrays["prior-scores"] = metadata.prior.scores
    if masks := [np.packbits(one.mask) for one in metadata.imported if one.mask is not None]:
        arrays["imported"] = np.concatenate(masks)

    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(_MANIFEST, "w") as member:  # `writestr` with a name would store the time.
            member.write(Manifest.of(source, image_member, metadata).to_json().encode())
        if image_member:
            archive.writestr(zipfile.ZipInfo(image_member), image_file, zipfile.ZIP_STORED)
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return buffer.getvalue()


def save_project(path: Path, source: Source, snapshot: Snapshot, *, embed_image: bool = True) -> Origin:
    """Write a project whole or not at all."""
    content = project_bytes(source, snapshot, embed_image=embed_image)
    with gpucore.io.atomic_write(path) as file:
        file.write(content)
    return Origin.of(path, content)


def load_project(path: Path) -> Document:
    """Read a project. A damaged file, or one from a newer release, is an `InputError`."""
    content = read_file(path)
    with _opened(path, content) as (archive, manifest):
        if manifest.image.member is None:
            raise ValueError("it does not hold its image")
        image_file = _read_member(archive, manifest.image.member, max(100 * len(content), _SMALL_BYTES))
        source = _decode(manifest.image, image_file)
        return Document(source, Origin.of(path, content), _read_snapshot(archive, manifest, source.image))


def read_snapshot(path: Path, image: gpucore.io.Image) -> Snapshot:
    """The prompts and mask in a project or an autosave, for an image that is already at hand."""
    with _opened(path, read_file(path)) as (archive, manifest):
        return _read_snapshot(archive, manifest, image)


def read_manifest(path: Path) -> Manifest:
    """Without decoding the image or the arrays."""
    with _opened(path, read_file(path)) as (_, manifest):
        return manifest


def object_names(path: Path) -> list[str]:
    """A project's `metadata.names`."""
    return Metadata(read_manifest(path).objects).names


@contextmanager
def _opened(path: Path, content: bytes) -> Iterator[tuple[zipfile.ZipFile, Manifest]]:
    """Turns every kind of damage that the block meets into an `InputError`."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            fields = json.loads(_read_member(archive, _MANIFEST, _SMALL_BYTES))
            if (version := msgspec.convert(fields, Header).version) > VERSION:
                raise _NewerVersionError(
                    f"{path} was saved by a newer Kerf (project format {version}; this release "
                    f"reads up to {VERSION}). Upgrade Kerf (the package {DISTRIBUTION}) to open it. "
                    "The file has not been changed."
                )
            yield archive, msgspec.convert(fields, Manifest)
    except _NewerVersionError:
        raise
    except _DAMAGE as error:
        raise gpucore.InputError(
            f"{path} is damaged, or is not a Kerf project ({str(error).rstrip('.') or 'it ends early'}). "
            "Open a copy from a backup. The file has not been changed."
        ) from error


def _decode(entry: ImageEntry, content: bytes) -> Source:
    try:
        return Source.decode(entry.name, content, entry.options)
    except gpucore.io.AmbiguousAxesError as error:
        # The release that saved it chose axes without asking. The shape of the mask tells which.
        readings = (Source.decode(entry.name, content, ReadOptions(axes)) for axes in error.choices)
        for source in (source for source in readings if source.image.shape == entry.shape):
            return source
        raise


def _read_snapshot(archive: zipfile.ZipFile, manifest: Manifest, image: gpucore.io.Image) -> Snapshot:
    size = manifest.pixel_size
    if manifest.image.shape != image.shape:
        raise ValueError(f"its mask has the shape {manifest.image.shape}, and its image {image.shape}")
    if size and len(size.spacing) != sum(map(image.axes.count, "ZYX")):
        raise ValueError(f"the spacing {size.spacing} does not fit the image")
    strokes = _read_plane(archive, "strokes.npy", ("int16",), image.shape)
    labels = _read_plane(archive, "labels.npy", ("uint8", "uint16"), image.shape)
    if strokes.min() < -1:
        raise ValueError("strokes.npy holds values below -1")
    prior = _read_prior(archive, manifest.prior, labels.ndim) if manifest.prior else None
    in_use = [*numbers_in(strokes), *numbers_in(labels), *(prior.numbers if prior else ())]
    if max(in_use, default=0) > MOST_OBJECTS:
        raise ValueError(f"it has object numbers above {MOST_OBJECTS}")
    metadata = Metadata(
        manifest.objects,
        prior,
        size,
        replace(manifest.settings, model=None),
        solved=manifest.solved,
        needs_refit=manifest.needs_refit and not manifest.solved,
        made_by=manifest.made_by,
        channels=image.with_channels(manifest.channels).cut_channels,
        imported=tuple(_read_imported(archive, manifest)),
        edge=manifest.edge,
    ).with_numbers(in_use)
    model = _read_model(archive, len(metadata.objects), labels.size)
    return Snapshot(replace(metadata, model=model), strokes, labels)


def _read_prior(archive: zipfile.ZipFile, entry: PriorEntry, axis_count: int) -> Prior:
    values = _read_plane(archive, "prior.npy", ("uint16", "float32"), entry.shape)
    if values.ndim != axis_count or (values.dtype.kind == "f" and not 0 <= values.min() <= values.max() <= 1):
        raise ValueError("prior.npy holds neither labels nor probabilities of this image")
    if not entry.classes:
        return Prior(entry.name, values)
    scores = _read_plane(archive, "prior-scores.npy", ("float32",), (entry.classes, *entry.shape))
    if values.dtype.kind == "f" or values.max() >= entry.classes or not scores.min() >= 0:
        raise ValueError("prior-scores.npy is not the softmax of prior.npy")
    return Prior(entry.name, values, scores)


def _read_imported(archive: zipfile.ZipFile, manifest: Manifest) -> Iterator[ImportedObject]:
    """Their masks lie one after another, eight pixels to a byte."""
    sizes = [math.ceil(entry.area.cells / 8) if entry.area else 0 for entry in manifest.imported]
    packed = _read_plane(archive, "imported.npy", ("uint8",), (sum(sizes),)) if any(sizes) else np.empty(0)
    for entry, bits in zip(manifest.imported, np.split(packed, np.cumsum(sizes, dtype=int)), strict=False):
        mask, area = None, entry.area
        if area:
            mask = (
                np.unpackbits(bits, count=area.cells)
                .view(bool)
                .reshape(area.shape[-len(manifest.image.shape) :])
            )
        yield ImportedObject(entry.source, entry.name, mask, entry.box, area, number=entry.number)


def _read_model(archive: zipfile.ZipFile, object_count: int, pixels: int) -> gpucore.AppearanceModel | None:
    names = [name for name in archive.namelist() if name.startswith(_MODEL_FOLDER) and name.endswith(".npy")]
    most_bytes = _SMALL_BYTES + object_count * _OBJECT_BYTES + pixels * _PIXEL_BYTES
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
        raise ValueError(f"{name} is missing")
    if archive.getinfo(name).file_size > most_bytes:
        raise ValueError(f"{name} is larger than it can be")
    return archive.read(name)
