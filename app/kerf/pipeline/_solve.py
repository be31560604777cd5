"""Cuts an image's objects, given their merged prompts."""

import operator
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import gpucore
from kerf.pipeline._prompts import MergedPrompts
from kerf.pipeline._result import Result


def solve(
    image: gpucore.io.Image,
    image_path: Path,
    prompts: MergedPrompts,
    settings: gpucore.SegmentSettings,
    call: Callable[..., gpucore.Segmentation] = operator.call,
    **options: Any,
) -> Result:
    """`call(gpucore.segment, ...)` may run it in another process. `options` are `backend` and `progress`."""
    cut = call(
        gpucore.segment,
        image.cut_colors,
        prompts.boxes,
        prompts.foreground,
        prompts.background,
        prompts.prior,
        spacing=image.grid_spacing,
        channel_axis=-1,
        **asdict(settings),
        **options,
    )
    return Result(
        image,
        image_path,
        cut.labels,
        prompts.classes * max(prompts.boxes) if len(prompts.classes) == 1 else prompts.classes,
        marked=prompts.boxes.keys(),
        foreground=prompts.foreground,
        background=prompts.background,
        colors=prompts.colors,
        scores=cut.scores,
        backend=cut.backend,
    )


def solve_subject(
    image: gpucore.io.Image, image_path: Path, settings: gpucore.SegmentSettings, **options: Any
) -> Result:
    """A picture's main object, with no prompt. `settings` must name a model. `options` are as for `solve`."""
    assert settings.model
    grid: dict[str, Any] = {"spacing": image.grid_spacing, "channel_axis": -1}
    encoding = gpucore.ImageEncoding(image.cut_colors, settings.model, **grid, **options)
    # Unlike `segment`, a live segmentation can be given the encoding.
    live = gpucore.LiveSegmentation(image.cut_colors, **grid, backend=options.get("backend", "auto"))
    live.configure(settings)
    live.set_encoding(encoding)
    live.set_box(encoding.subject())
    live.refit()
    return Result(image, image_path, live.labels(), ["object"], marked=[1], backend=live.backend)
