"""What every source of coarse answers, and every method, works from."""

from gpucore.segmentation.energy._cuda import CudaTerms
from gpucore.segmentation.features._image import FeatureImage
from gpucore.segmentation.prompts._prompts import Prompts


class Scene:
    """An image, its prompts, and the backend's operations that compute energy terms from them."""

    def __init__(self, image: FeatureImage) -> None:
        self.image, self.prompts = image, Prompts(image)
        if image.backend.device is None:
            from gpucore.segmentation.energy._cpu import CpuTerms

            self.terms: CpuTerms | CudaTerms = CpuTerms(image.features)
        else:
            self.terms = CudaTerms(image.backend.device, image.features)
