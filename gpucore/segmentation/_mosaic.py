"""Lays pictures side by side in one image, so that their boxes share the GPU's launches.

Each picture keeps its own normalisation and beta, and its objects see nothing beyond it. So its labels are
those that it would get alone.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gpucore.pixels import Region, regions
from gpucore.runtime import Array, Monitor
from gpucore.segmentation._segmenter import Segmenter
from gpucore.segmentation._settings import SegmentSettings
from gpucore.segmentation.energy._cuda import CudaTerms
from gpucore.segmentation.energy._zones import Zone
from gpucore.segmentation.features._atlas import Atlas
from gpucore.segmentation.features._image import FeatureImage
from gpucore.segmentation.features._planes import Patch
from gpucore.segmentation.prompts._numbers import label_dtype

# The label between pictures. A move pays nothing for a border with a third label, as at an image's edge.
_GAP = -1


class Picture(NamedTuple):
    image: FeatureImage
    boxes: dict[int, Region]

    @property
    def highest(self) -> int:
        return max(self.boxes)


def cut_mosaic(
    pictures: Sequence[Picture], settings: SegmentSettings, monitor: Monitor
) -> Iterator[tuple[Array, list[int]]]:
    """Each picture's labels, and its empty objects. The pictures must be of one `kind`, and on a GPU."""
    places, shape = _laid_out(pictures)
    # An object's number has its picture's position in the high bits, and its own number in the low ones.
    stride = 1 << max(picture.highest for picture in pictures).bit_length()
    offsets = range(0, stride * len(pictures), stride)
    mosaic = pictures[0].image.blank(shape)
    segmenter = Segmenter(mosaic, is_live=False)
    segmenter.labels.fill(_GAP)
    boxes: dict[int, Region] = {}
    for (image, own), place, offset in zip(pictures, places, offsets, strict=True):
        mosaic.features[:, *place.slices] = image.features
        mosaic.planes.paste(Patch(None, place), segmenter.labels, place)
        for number, box in own.items():
            boxes[offset + number] = Region.of_shape(box.shape, place.x0 + box.x0, place.y0 + box.y0)
            segmenter.prompts.pictures[offset + number] = place
    segmenter.prompts.set_boxes(boxes)
    assert mosaic.backend.device is not None
    terms = segmenter.scene.terms = CudaTerms(mosaic.backend.device, mosaic.features, has_beta=False)
    for picture, offset, beta in zip(pictures, offsets, terms.betas_within(places), strict=True):
        segmenter.pictures.append(Zone([offset + number for number in picture.boxes], beta))

    segmenter.solve(settings, monitor)

    labels = mosaic.planes.crop(segmenter.labels, mosaic.grid.frame, label_dtype(stride - 1))
    empty, labels = {*segmenter.empty()}, mosaic.backend.deliver(labels.reshape(shape))
    for picture, place, offset in zip(pictures, places, offsets, strict=True):
        own_labels = place.of(labels) & (stride - 1)
        own_empty = sorted(number for number in picture.boxes if offset + number in empty)
        yield own_labels.astype(label_dtype(picture.highest), copy=False), own_empty


def _laid_out(pictures: Sequence[Picture]) -> tuple[list[Region], tuple[int, ...]]:
    """Each picture's place, with a gap of a pixel after it, and the shape that holds them all."""
    frames = [picture.image.grid.frame for picture in pictures]
    spaced = regions.table_of(frame._replace(x1=frame.x1 + 1, y1=frame.y1 + 1) for frame in frames)
    atlas = Atlas.of(np.arange(len(frames)), spaced, is_volume=False)
    corners = atlas.pieces[:, -3:].tolist()
    places = [Region.of_shape(frame.shape, *corner) for frame, corner in zip(frames, corners, strict=True)]
    return places, atlas.region.shape[1:]
