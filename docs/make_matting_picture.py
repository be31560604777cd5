"""Draws the picture of docs/matting.md. It needs the model, and `large/photos` of the outside data.

python -m docs.make_matting_picture
"""

from pathlib import Path

import numpy as np
import PIL.Image

import gpucore
from tests.benchmarks.matting import box_of, path_of

PICTURE = Path(__file__).parent / "images" / "dandelion.webp"
# Each row's part of the photo (x0, y0, x1, y1), and the colour behind its cut-outs.
ROWS = ((620, 170, 2500, 1780), (24, 58, 148)), ((620, 800, 1140, 1190), (255, 255, 255))
COLUMN_WIDTH = 320


def tile(colors, alpha, part, backdrop):
    x0, y0, x1, y1 = part
    opacity = alpha[y0:y1, x0:x1, None]
    blended = opacity * colors[y0:y1, x0:x1] + (1 - opacity) * backdrop
    size = COLUMN_WIDTH, round(COLUMN_WIDTH * (y1 - y0) / (x1 - x0))
    return PIL.Image.fromarray(blended.round().astype(np.uint8)).resize(size, PIL.Image.Resampling.LANCZOS)


def main():
    photo = gpucore.read_image(path_of("dandelion")).pixels
    mask = gpucore.segment(photo, box_of("dandelion"), model="sam2.1-tiny").labels > 0
    soft = gpucore.matte(photo, mask)
    columns = (photo, np.ones_like(mask)), (photo, mask), (soft.foreground, soft.alpha)
    rows = [np.hstack([tile(*column, *row) for column in columns]) for row in ROWS]
    PIL.Image.fromarray(np.vstack(rows)).save(PICTURE, quality=85)


if __name__ == "__main__":
    main()
