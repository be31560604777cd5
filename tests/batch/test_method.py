"""A batch keeps results that its own method made, so the method's name must change when the masks do."""

import hashlib

import numpy as np

import gpucore
from kerf.batch.store._record import METHOD


def scene(shape):
    """Two noisy blobs, so that the masks depend on every weight. Integers alone: no platform rounds them."""
    places = np.indices(shape)
    y, x = places[-2:]
    blobs = [
        (x - middle) ** 2 + 2 * (y - 24) ** 2 + 9 * (places[:-2] ** 2).sum(0) < 250 for middle in (22, 50)
    ]
    noise = np.frombuffer(hashlib.shake_128(b"noise").digest(3 * x.size), np.uint8).reshape(*shape, 3)
    colors = 60 + blobs[0][..., None] * [45, 10, 0] + blobs[1][..., None] * [0, 35, 30] + noise // 3
    return colors.astype(np.uint8), *blobs


def reference_masks():
    photo, left, _ = scene((48, 72))
    volume, _, _ = scene((6, 48, 72))
    inside, outside = np.zeros((2, 48, 72), bool)
    inside[24, 15:28], outside[2, 5:60] = True, True
    boxes = {1: (3, 8, 41, 40), 2: (31, 8, 69, 40)}
    clicks, ring = np.zeros((48, 72), np.uint32), np.zeros((6, 48, 72), bool)
    clicks[[24, 24, 4, 44, 44], [22, 50, 36, 8, 64]] = 1, 2, 3, 4, 5
    ring[0, 8:41, 2:42], ring[0, 10:39, 4:40] = True, False
    dab = inside & (np.arange(6) == 0)[:, None, None]
    calls = [
        (photo, None, {"foreground": clicks}),
        (volume, None, {"foreground": dab, "background": ring, "spacing": (2, 1, 1)}),
        (photo, boxes[1], {}),
        (photo, boxes, {}),
        (photo[..., :1].astype(np.uint16) * 9, boxes[1], {}),
        (photo, None, {"foreground": inside, "background": outside}),
        (photo, None, {"foreground": inside, "background": outside, "method": "watershed"}),
        (photo, None, {"prior": np.roll(left, 3, axis=1)}),
        (photo, None, {"prior": np.where(left, 0.75, 0.25)[::4, ::4]}),
        (volume, (3, 8, 0, 41, 40, 6), {"spacing": (2, 1, 1)}),
    ]
    for image, box, options in calls:
        yield gpucore.segment(image, box, **options, channel_axis=-1, backend="cpu").labels
    yield gpucore.superpixels(photo, 20, backend="cpu")


def test_the_methods_name_follows_the_masks():
    masks = list(reference_masks())
    assert all(0 < np.count_nonzero(mask) < mask.size for mask in masks)
    digest = hashlib.sha256(b"".join(mask.astype("<i4").tobytes() for mask in masks)).hexdigest()[:8]
    number, _, known = METHOD.partition("-")
    assert digest == known, (
        f'The masks have changed. If that is meant, set METHOD to "{int(number) + 1}-{digest}".'
    )
