"""An infrared projector's dots, which travel with the camera and so hide its motion from the image."""

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, grey, shrunk

JUDGED_AT = 640  # pixels along the longer side
TILES = (8, 8)  # across and down
# Bright specks over dark ones, in energy: what three tiles in four, and one in two, show under a projector.
MIN_RATIOS = (1.25, 1.8)
ERODED_AT = 320  # pixels along the longer side
BETWEEN_DOTS = np.ones((9, 9), np.uint8)  # pixels at that size, of which some are always unlit


def has_dots(image: Array) -> bool:
    """Whether a uint8 image has no colour, and small bright spots all over."""
    sample = image[::8, ::8]
    if image.ndim == 3 and not (sample == sample[..., :1]).all():
        return False
    light = shrunk(grey(image), JUDGED_AT)
    specks = light.astype(np.float32) - cv2.medianBlur(light, 7)
    bright, dark = (
        cv2.resize(np.maximum(side, 0) ** 2, TILES, interpolation=cv2.INTER_AREA) for side in (specks, -specks)
    )
    return bool((np.quantile((bright + 1) / (dark + 1), (0.25, 0.5)) >= MIN_RATIOS).all())


def without_dots(image: Array) -> Array:
    """Grey, and at most ERODED_AT across: the darkest of each neighbourhood, which is the scene's own light."""
    return cv2.erode(shrunk(grey(image), ERODED_AT), BETWEEN_DOTS)
