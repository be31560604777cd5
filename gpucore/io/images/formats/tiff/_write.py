"""Writes TIFF in the dialect in which other programs will find its axes and spacing."""

from typing import IO, Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from gpucore.io.images._decoding import SOFTWARE, StatedKind
from gpucore.io.images._image import Image, as_samples
from gpucore.io.images.formats._units import METRES

_BIG_TIFF_BYTES = 2**31  # plain TIFF ends at 4 GiB; this leaves room for data that will not compress
_IMAGEJ_TYPES = ("uint8", "uint16", "float32")
_TYPES_BEYOND_OME = ("float16", "int64", "uint64")
_USUAL_AXES = ("YX", "ZYX", "TYX", "TZYX")


def write(file: IO[bytes], image: Image, suffix: str, kind: StatedKind | None) -> None:
    samples = as_samples(image)
    has_channels = samples.ndim > len(image.shape)
    channels, is_big = image.colors.shape[-1], samples.nbytes > _BIG_TIFF_BYTES
    extras = ["unspecified"] * (0 if channels == 3 else channels - 1) + ["unassalpha"] * image.has_alpha
    tifffile.imwrite(
        file,
        samples,
        bigtiff=is_big,
        photometric="rgb" if channels == 3 else "minisblack",
        planarconfig="contig" if has_channels else None,
        extrasamples=extras or None,
        compression="zlib",
        iccprofile=image.icc_profile,
        software=SOFTWARE[kind] if kind else None,
        **_dialect(image, samples, ome=suffix.startswith(".ome"), is_big=is_big),
    )


def _dialect(image: Image, samples: NDArray[Any], *, ome: bool, is_big: bool) -> dict[str, Any]:
    """A stack or a measured image is ImageJ's kind if that can hold it, and else OME."""
    axes = image.axes[: len(image.shape)].ljust(samples.ndim, "S")
    needs_one = ome or image.is_stack or image.spacing is not None
    if not needs_one or axes.rstrip("S") not in _USUAL_AXES or samples.dtype.name in _TYPES_BEYOND_OME:
        return {"metadata": {"axes": axes}}
    is_rgb = samples.shape[-1] == 3 and samples.dtype == np.uint8 and not image.has_alpha
    suits_imagej = is_rgb if axes.endswith("S") else samples.dtype.name in _IMAGEJ_TYPES
    return (_imagej_settings if suits_imagej and not ome and not is_big else _ome_settings)(image, axes)


def _imagej_settings(image: Image, axes: str) -> dict[str, Any]:
    metadata: dict[str, Any] = {"axes": axes}
    if image.spacing is None:
        return {"imagej": True, "metadata": metadata}
    *depth, height, width = image.spacing
    unit = {"µm": "um", "in": "inch", None: "pixel"}.get(image.unit, image.unit)
    metadata["unit"] = "".join(c if c.isascii() else f"\\u{ord(c):04X}" for c in str(unit))  # as ImageJ does
    if depth:
        metadata["spacing"] = float(depth[0])
    return {"imagej": True, "metadata": metadata, "resolution": (1 / width, 1 / height)}


def _ome_settings(image: Image, axes: str) -> dict[str, Any]:
    # Without an identifier of its own the file would get a random one, and differ each time it is written.
    metadata: dict[str, Any] = {"axes": axes, "UUID": "urn:uuid:00000000-0000-0000-0000-000000000000"}
    for axis, size in zip("XYZ", reversed(image.spacing or ()), strict=False):
        metadata[f"PhysicalSize{axis}"] = float(size)
        metadata[f"PhysicalSize{axis}Unit"] = image.unit if image.unit in METRES else "pixel"
    return {"ome": True, "metadata": metadata}
