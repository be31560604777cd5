"""The metadata of OME-Zarr (Moore et al., "OME-NGFF", Nature Methods, 2021), versions 0.1 to 0.5."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpucore.io.images._axes import UNNAMED
from gpucore.io.images._image import Image
from gpucore.io.images.formats._units import METRES, standard_unit, tidy

_UNIT_NAMES = {
    "Å": "angstrom",
    "nm": "nanometer",
    "µm": "micrometer",
    "mm": "millimeter",
    "cm": "centimeter",
    "in": "inch",
    "m": "meter",
}
_UNITS = {name: unit for unit, name in _UNIT_NAMES.items()}
_LETTERS = {"time": "T", "channel": "C"}
_TYPES = {letter: kind for kind, letter in _LETTERS.items()}
_CHANNEL_COLORS = ("FF0000", "00FF00", "0000FF", "FF00FF", "00FFFF", "FFFF00")


class Geometry(NamedTuple):
    """Along Z (if present), Y and X."""

    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    origin: tuple[float, ...] | None = None


def attributes(node: Any) -> Mapping[str, Any]:
    """Version 0.5 keeps them under a key, and the earlier ones at the top."""
    own = node.attrs.asdict()
    return {**own, **own.get("ome", {})}


def stored(described: Mapping[str, Any], zarr_format: int) -> dict[str, Any]:
    """The reverse of `attributes`: version 0.5 for Zarr 3, and 0.4 for Zarr 2."""
    if zarr_format == 3:
        return {"ome": {"version": "0.5", **described}}
    versioned = {name: value for name, value in described.items() if name in ("omero", "image-label")}
    scales = [{"version": "0.4", **one} for one in described.get("multiscales", ())]
    return {
        **described,
        **{name: {"version": "0.4", **value} for name, value in versioned.items()},
        **({"multiscales": scales} if scales else {}),
    }


def axis_letters(axes: Sequence[Any]) -> str:
    """From NGFF's axes, or from a plain array's names for its dimensions."""
    described = [axis if isinstance(axis, Mapping) else {"name": axis} for axis in axes]
    names = [str(axis.get("name")).upper() for axis in described]
    letters = [
        name if name in [*"TCZYX"] else _LETTERS.get(axis.get("type") or name.lower(), UNNAMED)
        for name, axis in zip(names, described, strict=True)
    ]
    spatial = [place for place, axis in enumerate(described) if axis.get("type") == "space"]
    if len(spatial) > 1 and not {"Y", "X"} <= set(letters):
        for place, letter in zip(reversed(spatial), "XYZ", strict=False):
            letters[place] = letter
    return "".join(letters) if {"Y", "X"} <= set(letters) else UNNAMED * len(letters)


def stated_axes(multiscale: Mapping[str, Any], count: int) -> Sequence[Any]:
    """Before version 0.3 the axes were always the same."""
    return multiscale.get("axes") or "tczyx"[-count:]


def geometry(multiscale: Mapping[str, Any], level: int, count: int, places: Sequence[int]) -> Geometry:
    """Of one level with `count` axes, along those at `places`. Sizes of 1 with no unit say nothing."""
    scale, shift = np.ones(count), np.zeros(count)
    for owner in (multiscale["datasets"][level], multiscale):
        for step in owner.get("coordinateTransformations") or ():
            factors = step.get("scale", 1)
            scale, shift = scale * factors, shift * factors + step.get("translation", 0)
    axes = [stated_axes(multiscale, count)[place] for place in places]
    names = [axis.get("unit") or "" if isinstance(axis, Mapping) else "" for axis in axes]
    units = [_UNITS.get(name) or standard_unit(name) for name in names]
    scale, shift, unit = scale[list(places)], shift[list(places)], units[-1]
    if unit in METRES:
        factors = [METRES.get(own or unit, METRES[unit]) / METRES[unit] for own in units]
        scale, shift = scale * factors, shift * factors
    origin = tuple(float(f"{at:.14g}") for at in shift) if shift.any() else None
    if not (np.isfinite(scale) & (scale > 0)).all() or (unit is None and (scale == 1).all()):
        return Geometry(origin=origin)
    return Geometry(tidy(scale), unit, origin)


def channel_names(described: Mapping[str, Any]) -> list[str | None]:
    return [channel.get("label") for channel in (described.get("omero") or {}).get("channels") or ()]


def multiscale(image: Image, axes: str, factors: Sequence[Sequence[int]], *, is_averaged: bool) -> Any:
    """Describes arrays "0", "1" and so on with these `axes`. `factors` say how much coarser each one is.

    A pixel that `is_averaged` lies in the middle of those that it stands for, and any other on the first.
    """
    spatial = [letter for letter in axes if letter in "ZYX"]
    sizes = dict(zip(reversed(spatial), reversed(image.spacing or ()), strict=False))
    starts = dict(zip(reversed(spatial), reversed(image.origin or ()), strict=False))
    scale, origin = (
        np.array([known.get(a, rest) for a in axes]) for known, rest in ((sizes, 1.0), (starts, 0.0))
    )
    unit = {"unit": _UNIT_NAMES.get(image.unit, image.unit)} if image.unit and sizes else {}
    datasets = []
    for level, coarser in enumerate(map(np.array, factors)):
        shift = origin + is_averaged * scale * (coarser - 1) / 2
        steps = [
            {"type": "scale", "scale": (scale * coarser).tolist()},
            {"type": "translation", "translation": shift.tolist()},
        ]
        datasets.append({"path": str(level), "coordinateTransformations": steps})
    return {
        "axes": [
            {
                "name": letter.lower(),
                "type": _TYPES.get(letter, "space"),
                **(unit if letter in spatial else {}),
            }
            for letter in axes
        ],
        "datasets": datasets,
        "type": "mean" if is_averaged else "nearest",
    }


def omero(names: Sequence[str | None], ranges: Sequence[tuple[float, float]]) -> Any:
    """How viewers show the channels."""
    colors = _CHANNEL_COLORS if len(names) > 1 else ("FFFFFF",)
    channels = [
        {
            **({"label": name} if name else {}),
            "active": True,
            "color": colors[place % len(colors)],
            "window": {"min": low, "max": high, "start": low, "end": high},
        }
        for place, (name, (low, high)) in enumerate(zip(names, ranges, strict=True))
    ]
    return {"channels": channels}
