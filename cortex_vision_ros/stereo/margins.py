"""Rectification's black margins. The edge of one would match the other eye's, at a depth where nothing is."""

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array, grey

RIM = np.ones((7, 7), np.uint8)  # pixels: as far as a margin affects the matches beside it
FOUR_NEIGHBOURS = 4


def invalidate_margins(shift: Array, left: Array, right: Array) -> None:
    """Set to NaN each HxW float32 shift, x_left - x_right, that ends on either eye's margin."""
    for eye, is_right in ((left, False), (right, True)):
        margin = _margin(eye)
        if margin is not None:
            _invalidate(shift, margin, is_right)


def _margin(image: Array) -> Array | None:
    """Non-zero on the pure black that is joined to a corner or to the middle of a side. None if there is none."""
    height, width = image.shape[:2]
    seeds = [(x, y) for x in (0, width - 1) for y in (0, height // 2, height - 1)]
    seeds += [(width // 2, 0), (width // 2, height - 1)]
    black_seeds = [(x, y) for x, y in seeds if not image[y, x].any()]
    if not black_seeds:
        return None
    light = grey(image)
    margin = np.zeros((height + 2, width + 2), np.uint8)
    for seed in black_seeds:
        cv2.floodFill(light, margin, seed, 0, 0, 0, cv2.FLOODFILL_MASK_ONLY | FOUR_NEIGHBOURS)
    return cv2.dilate(margin[1:-1, 1:-1], RIM)


@kernel
def _invalidate(shift: Array, margin: Array, is_right: bool) -> None:
    height, width = shift.shape
    for y in range(height):
        for x in range(width):
            if np.isnan(shift[y, x]):
                continue
            column = x - int(shift[y, x]) if is_right else x
            if margin[y, min(max(column, 0), width - 1)]:
                shift[y, x] = np.nan
