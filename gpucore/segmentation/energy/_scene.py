"""What every source of coarse answers, and every method, works from."""

from functools import cached_property
from typing import TYPE_CHECKING

from gpucore.runtime import Array, Backend
from gpucore.segmentation.energy._cuda import CudaTerms
from gpucore.segmentation.features._image import FeatureImage
from gpucore.segmentation.prompts._prompts import Prompts

if TYPE_CHECKING:
    from gpucore.segmentation.energy._cpu import CpuTerms


class Scene:
    """An image, its prompts, and the backend's operations that compute energy terms from them."""

    def __init__(self, image: FeatureImage, prompts: Prompts | None = None) -> None:
        self.image, self.prompts = image, prompts or Prompts(image)

    @cached_property
    def terms(self) -> "CpuTerms | CudaTerms":
        return terms_of(self.image.backend, self.image.features)


def terms_of(backend: Backend, features: Array, has_beta: bool = True) -> "CpuTerms | CudaTerms":
    """Without `has_beta`, the features' own contrast is not measured, and `least_betas` alone count."""
    if backend.device is None:
        from gpucore.segmentation.energy._cpu import CpuTerms

        return CpuTerms(features, has_beta)
    return CudaTerms(backend.device, features, has_beta)
