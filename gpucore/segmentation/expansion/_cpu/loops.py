"""The loops of kernels/segmentation/expansion. The planes `held` and `prior` may be empty."""

from typing import Any

from gpucore.runtime import Array
from gpucore.segmentation.energy._unary import HARD
from gpucore.segmentation.features._coarse_image import Mark
from gpucore.segmentation.features._cpu.rows import grid_at, include, kernel, piece_at, pointer, shared

_OWN = Mark.OWN


@kernel
def outbid(
    pieces: Array,
    atlas: tuple[int, ...],
    area: tuple[int, ...],
    labels: Array,
    held: Array,
    unary: Array,
    out: Array,
) -> None:
    """Take what other objects hold from the terminals `out`, which cover `area`."""
    _, height, width = labels.shape
    for row in range(len(pieces)):
        p, own = piece_at(pointer(pieces), row, area, area), piece_at(pointer(pieces), row, atlas, area)
        for z in range(p.z0, p.z1):
            for y in range(p.y0, p.y1):
                cells, terms = (z * height + y) * width, own.origin + (z * own.rows + y) * own.columns
                here = p.origin + (z * p.rows + y) * p.columns
                for x in range(p.x0, p.x1):
                    label, bid = pointer(labels)[cells + x], pointer(held)[cells + x]
                    is_open = (abs(pointer(unary)[terms + x]) < HARD) & (bid > -HARD)
                    # A tie leaves a pixel with the object that has it, or two could trade it for ever.
                    pointer(out)[here + x] -= bid + 1 if is_open & (label != 0) & (label != p.number) else 0


@kernel
def apply_cut(
    pieces: Array,
    atlas: tuple[int, ...],
    unary: Array,
    mask: Array,
    plane: Array,
    held: Array,
    changed: Array,
    took: Array,
) -> None:
    labels, (_, height, width) = pointer(plane), plane.shape
    for row in range(len(pieces)):
        p = piece_at(pointer(pieces), row, atlas, atlas)
        for z in range(p.z0, p.z1):
            for y in range(p.y0, p.y1):
                cells, here, first, end = (
                    (z * height + y) * width,
                    p.origin + (z * p.rows + y) * p.columns,
                    p.x1,
                    0,
                )
                for x in range(p.x0, p.x1):
                    is_won, label = pointer(mask)[here + x] != 0, labels[cells + x]
                    if is_won == (label == p.number):
                        continue
                    if is_won and label:
                        took[row] = True
                    labels[cells + x], first, end = p.number * is_won, min(first, x), x + 1
                    if len(held):
                        pointer(held)[cells + x] = pointer(unary)[here + x]
                if end:
                    include(pointer(changed), row, first, end, y, z)


@kernel
def reduce_objects(
    table: Array, labels: Array, strokes: Array, prior: Array, mask: Array, marks: Array
) -> None:
    """Set `mask` on the cells with a pixel of their object, and OWN if a stroke or the prior has it too."""
    _, height, width = labels.shape
    for row in range(len(table)):
        g = grid_at(pointer(table), row)
        for z in range(g.z0, g.z1):
            for y in range(g.y0, g.y1):
                cell, left = g.start + ((z - g.z0) // g.fz * g.rows + (y - g.y0) // g.fy) * g.columns, g.fx
                line = (z * height + y) * width
                for pixel in range(line + g.x0, line + g.x1):
                    if pointer(labels)[pixel] == g.number:
                        pointer(mask)[cell] = 1
                        if pointer(strokes)[pixel] == g.number or (
                            len(prior) and pointer(prior)[pixel] == g.number
                        ):
                            pointer(marks)[cell] = _OWN
                    cell, left = (cell + 1, g.fx) if left == 1 else (cell, left - 1)


@shared
def _is_own(labels: Any, height: int, width: int, p: Any, x: int, y: int, z: int) -> bool:
    is_inside = p.x0 <= x < p.x1 and p.y0 <= y < p.y1 and p.z0 <= z < p.z1
    return bool(is_inside and labels[(z * height + y) * width + x] == p.number)


@shared
def _is_solid(labels: Any, height: int, width: int, p: Any, x: int, y: int, z: int) -> bool:
    for k in range(6):
        step, axis = k % 2 * 2 - 1, k // 2
        if _is_own(
            labels, height, width, p, x + step * (axis == 0), y + step * (axis == 1), z + step * (axis == 2)
        ):
            return True
    return False


@kernel
def drop_specks(pieces: Array, atlas: tuple[int, ...], strokes: Array, prior: Array, plane: Array) -> None:
    labels, (_, height, width) = pointer(plane), plane.shape
    for row in range(len(pieces)):
        p = piece_at(pointer(pieces), row, atlas, atlas)
        for line in range((p.z1 - p.z0) * (p.y1 - p.y0)):
            z, y = p.z0 + line // (p.y1 - p.y0), p.y0 + line % (p.y1 - p.y0)
            for x in range(p.x0, p.x1):
                cell = (z * height + y) * width + x
                if labels[cell] != p.number or (x > p.x0 and labels[cell - 1] == p.number):
                    continue
                is_marked = pointer(strokes)[cell] != 0 or (
                    len(prior) > 0 and pointer(prior)[cell] == p.number
                )
                if is_marked or _is_solid(labels, height, width, p, x, y, z):
                    continue
                touched = solid = 0  # `touched` counts the pixel too.
                for k in range(27):
                    u, v, w = x + k % 3 - 1, y + k // 3 % 3 - 1, z + k // 9 - 1
                    if _is_own(labels, height, width, p, u, v, w):
                        touched, solid = touched + 1, solid + _is_solid(labels, height, width, p, u, v, w)
                if touched <= 2 and touched == solid + 1:
                    labels[cell] = 0
