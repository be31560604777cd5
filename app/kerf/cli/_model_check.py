"""What `kerf doctor` finds out about the model. Nothing is downloaded."""

from __future__ import annotations

from dataclasses import dataclass, field
from importlib import metadata

import gpucore
from kerf import pipeline

_PACKAGES = ("huggingface-hub", "torch", "transformers")


@dataclass
class ModelCheck:
    """`name` is None if the model is turned off, and `revision` if its weights are not here."""

    name: str | None
    packages: dict[str, str | None] = field(default_factory=dict)
    revision: str | None = None
    device: str | None = None
    problem: str | None = None

    @property
    def missing(self) -> list[str]:
        return [name for name, version in self.packages.items() if version is None]

    def rows(self) -> list[tuple[str, str]]:
        if self.name is None:
            return [("Model", "none")]
        state = f"downloaded ({self.revision})" if self.revision else "not downloaded"
        place = {"cuda": ", runs on the GPU", "cpu": ", runs on the CPU", None: ""}[self.device]
        versions = [(name, version or "not installed") for name, version in self.packages.items()]
        return [*versions, ("Model", f"{self.name}, {'not installed' if self.missing else state}{place}")]

    def advice(self, cuts_on_gpu: bool, driver: tuple[int, int] | None) -> list[str]:
        is_cuda12 = driver is not None and driver[0] == 12
        install = (
            "Install Kerf with the extra model-cuda12, and then with cuda12. In a clone: "
            'pip install ".[model-cuda12]" and then pip install ".[cuda12]"'
            if is_cuda12
            else 'Install Kerf with the extra model. In a clone: pip install ".[model]"'
        )
        if self.missing:
            return [f"Masks are better with the model, which needs {' and '.join(self.missing)}. {install}"]
        if self.problem:
            return [self.problem]
        lines = [f"{self.name} will be downloaded on first use."] if self.name and not self.revision else []
        if cuts_on_gpu and self.device == "cpu":
            lines.append(
                "This PyTorch cannot use the GPU, so the model takes seconds an image on the CPU, beside the "
                "cut on the GPU. On Windows, PyPI's PyTorch has no CUDA: pytorch.org has one that does."
            )
            lines += [f"Elsewhere it may be too new for the driver. {install}"] * is_cuda12
        return lines


def check_model(asked: str | None, backend: gpucore.BackendName) -> ModelCheck:
    """A model that is here is loaded. Its absence is a `problem` only if it was named and cannot be had."""
    name = pipeline.asked_model(asked)
    if name == "none":
        return ModelCheck(None)
    versions = {package: next(iter(metadata.distributions(name=package)), None) for package in _PACKAGES}
    packages = {package: found.version if found else None for package, found in versions.items()}
    check = ModelCheck(pipeline.AUTO_MODEL if name == "auto" else name, packages)
    if check.missing and name == "auto":
        return check
    try:
        check.revision = _revision(str(check.name))
        check.device = gpucore.model_device(backend=backend)
        if check.revision:
            gpucore.load_model(str(check.name), backend=backend)
    except (gpucore.ModelError, gpucore.DeviceError) as error:
        check.problem = " ".join(str(error).split())
    return check


def _revision(name: str) -> str | None:
    try:
        return gpucore.fetch_model(name, download=False)
    except gpucore.ModelError as error:
        if "not been downloaded" in str(error):
            return None
        raise
