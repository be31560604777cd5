"""Reads an image file as the picture or the volume that is to be cut."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import gpucore

# Of the stacks that can be written.
STACK_SUFFIXES = (".tif", ".tiff", ".npy", ".nii", ".nii.gz", ".nrrd", ".seg.nrrd", ".zarr", ".ome.zarr")


@dataclass(frozen=True)
class ImageOptions:
    """What the user has said about a file. None leaves it to the file."""

    axes: str | None = None
    time: int | None = None
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    series: str | None = None
    channels: tuple[str | int, ...] | None = None


def load_image(
    path: Path,
    options: ImageOptions,
    note: Callable[[str], object],
    *,
    among_many: bool = False,
    lazy: bool = False,
) -> gpucore.io.Image:
    """Read `path`, and choose its time point, spacing and channels. `note` is told of a choice made for you.

    Options for an image `among_many` apply only where they can: `axes` to stacks, `time` to series in time,
    `series` to files that name their images, and `channels` to images that have several. `lazy` is as in
    `gpucore.read_image`.
    """
    takes_axes = not among_many or gpucore.io.may_be_stack(path)
    whole = gpucore.read_image(
        path, axes=options.axes if takes_axes else None, series=options.series, lazy=lazy
    )
    if options.series is not None and whole.series is None and not among_many:
        raise gpucore.InputError(f"{path.name} holds one image, and no series to choose. Leave out --series.")
    if not among_many and not whole.is_stack and gpucore.io.enclosing_series(path):
        note("it is one slice of a series. For the whole volume, name its folder.")
    time = None if among_many and "T" not in whole.axes else options.time
    image = one_volume(whole, path.name, time)
    if time is None and image.time_point:
        note(f"only the first time point of {image.time_point[1]} is used: choose with --time.")
    if not among_many or image.channel_count > 1:
        image = with_channels(image, path.name, options.channels)
    return with_spacing(image, path.name, options.spacing, options.unit)


def with_channels(
    image: gpucore.io.Image, name: str, channels: tuple[str | int, ...] | None
) -> gpucore.io.Image:
    try:
        return image.with_channels(channels)
    except gpucore.InputError as error:
        raise gpucore.InputError(f"{name}: {error}") from None


def one_volume(image: gpucore.io.Image, name: str, time: int | None) -> gpucore.io.Image:
    """The time point `time`. Without one, a film counts as a volume, and a series gives its first volume."""
    if time is not None or len(image.shape) > 3:
        try:
            image = image.at_time(time or 0)
        except gpucore.InputError as error:
            raise gpucore.InputError(f"{name}: {error}") from None
    if len(image.shape) > 3:
        problem = f"{name} has the axes {image.axes}, and a volume has three besides its channels."
        advice = "Rename them ({}), or save a part of it."
        raise gpucore.InputError(gpucore.io.Message(problem, advice, axes=...))
    return image


def with_spacing(
    image: gpucore.io.Image, name: str, spacing: tuple[float, ...] | None, unit: str | None
) -> gpucore.io.Image:
    """The image with `spacing` in place of its own. One number stands for every axis."""
    if spacing is None:
        return image
    spatial = [letter for letter in image.axes if letter in "ZYX"]
    if len(spacing) not in (1, len(spatial)):
        raise gpucore.InputError(
            f"{name} has the axes {image.axes}, so --spacing needs a number each for {','.join(spatial)}."
        )
    return replace(image, spacing=spacing * len(spatial) if len(spacing) == 1 else spacing, unit=unit)
