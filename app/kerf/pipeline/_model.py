"""Decides whether a pretrained model runs, and which: what `--model auto|none|NAME` means everywhere."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event
from typing import Literal

import gpucore

Mark = Literal["box", "click", "strokes"]
Use = tuple[Literal["picture", "volume"], Mark]  # a kind of image, and a kind of prompt on it

AUTO_MODEL = "sam2.1-tiny"
# Where the benchmarks show the model to be better than colours. Only there does auto use it.
AUTO_USES: tuple[Use, ...] = (
    ("picture", "box"),
    ("picture", "click"),
    ("picture", "strokes"),
    ("volume", "box"),
    ("volume", "click"),
    ("volume", "strokes"),
)


@dataclass(frozen=True)
class Model:
    """A model that can be had.

    Attributes:
        name: What `gpucore.SegmentSettings.model` takes.
        uses: Those that it was asked about and is for.
        device: Where it runs, once it is loaded.
    """

    name: str
    revision: str
    uses: tuple[Use, ...]
    device: Literal["cuda", "cpu"] | None = None

    def narrowed(self, uses: Iterable[Use]) -> Model | None:
        """For one image of many. None if it is for none of that image's `uses`."""
        shared = tuple(sorted({*self.uses} & {*uses}))
        return replace(self, uses=shared) if shared else None


def asked_model(asked: str | None = None) -> str:
    """What the user wants: "auto", "none" or a model's name. KERF_MODEL gives the default."""
    name = asked or os.environ.get("KERF_MODEL") or "auto"
    return name.lower() if name.lower() in ("auto", "none", *gpucore.MODEL_NAMES) else name


def uses_of(is_stack: bool, marks: Iterable[Mark] = ("box", "click", "strokes")) -> set[Use]:
    return {("volume" if is_stack else "picture", mark) for mark in marks}


def choose_model(
    asked: str | None,
    uses: Iterable[Use],
    note: Callable[[str], object],
    *,
    backend: gpucore.BackendName | None = None,
    progress: Callable[[gpucore.Progress], object] | None = None,
    cancel: Event | None = None,
) -> Model | None:
    """The model for these `uses`, downloaded if need be, or None for colours. With a `backend` it is loaded.

    If auto's model cannot be had, `note` is told why. For one that was named, that is a `ModelError`.
    """
    name, wanted = asked_model(asked), set(uses)
    is_auto = name == "auto"
    if is_auto:
        name, wanted = AUTO_MODEL, wanted.intersection(AUTO_USES)
    # A name that was typed is checked even where it has no use.
    if name == "none" or not (wanted or (asked and not is_auto)):
        return None
    if name not in gpucore.MODEL_NAMES and (folder := Path(name).expanduser()).is_dir():
        name = str(folder.absolute())  # A cluster's workers, and a project opened later, start elsewhere.
    try:
        revision = gpucore.fetch_model(name, progress=progress, cancel=cancel)
        model = Model(name, revision, tuple(sorted(wanted)))
        if wanted and backend:
            loaded = gpucore.load_model(name, backend=backend, progress=progress, cancel=cancel)
            model = replace(model, device=loaded.device)
    except gpucore.ModelError as error:
        if not is_auto:
            raise
        note(without_model(error))
        return None
    return model if wanted else None


def ran_on(name: str, device: str | None) -> str:
    """For people: "sam2.1-tiny on the GPU"."""
    return f"{name} on the {'GPU' if device == 'cuda' else 'CPU'}"


def without_model(error: gpucore.ModelError) -> str:
    """The one line that says why auto does without the model."""
    return f"{' '.join(str(error).split()).rstrip('.')}. Colours are used instead."
