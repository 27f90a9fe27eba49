"""L-DEM and LCV-DEM: colour channels, three viewpoints and background correction (Martins 2013, 4.3 and 4.4)."""

import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array, colour, grey
from cortex_vision_ros.stereo.thesis.population import decode

MIXTURES = np.array([(0.25, 0.25, 1), (0.25, 1, 0.25), (1, 0.25, 0.25)], np.float32)  # r, g and b, from BGR
VIEWPOINTS = (0.0, 0.5, 1.0)  # left, centre, right
BACKGROUND_SHARE = 0.02


def channels(image: Array) -> list[Array]:
    """Luminance, then the three luminance-colour channels, each HxW float32."""
    return [grey(image).astype(np.float32), *(colour(image).astype(np.float32) @ mixture for mixture in MIXTURES)]


def luminance_model(left: Array, right: Array, lowest: int, count: int) -> Array:
    """`l`: energy cells on luminance alone, with a parabola fitted for the fraction, which the thesis does not do.

    The eyes are uint8, HxWx3 BGR or HxW. The answer is HxW float32 pixels, of `count` values from `lowest` up.
    """
    correlation = decode(grey(left).astype(np.float32), grey(right).astype(np.float32), lowest, count)
    return _seen_from(correlation, lowest, 0.0)


def colour_viewpoint_model(left: Array, right: Array, lowest: int, count: int) -> Array:
    """`lcv`: as `luminance_model`, but NaN where no two viewpoints agree, which is mostly where one eye cannot see."""
    if left.ndim == 2 or right.ndim == 2:
        left = grey(left)
        right = grey(right)
    pairs = list(zip(channels(left), channels(right), strict=True))
    correlation = decode(*pairs[0], lowest, count)
    if left.ndim == 3:
        for pair in pairs[1:]:
            np.maximum(correlation, decode(*pair, lowest, count), out=correlation)
    least, middle, greatest = np.sort([_seen_from(correlation, lowest, viewpoint) for viewpoint in VIEWPOINTS], axis=0)
    agreed = np.fmin(middle - least, greatest - middle) <= 1
    return _raise_to_background(np.where(agreed & np.isfinite(greatest), middle, np.float32("nan")))


@kernel
def _seen_from(correlation: Array, lowest: int, viewpoint: float) -> Array:
    """The winners of an eye between left (0) and right (1), warped forward to the left one's pixels (eq. 4.12)."""
    count, height, width = correlation.shape
    disparity = np.full((height, width), np.nan, np.float32)
    best = np.empty(width, np.float32)
    winner = np.empty(width, np.int32)
    for y in range(height):
        best[:] = 0
        for index in range(count):
            shift = int(np.rint(viewpoint * (lowest + index)))
            for x in range(max(0, -shift), min(width, width - shift)):
                if correlation[index, y, x + shift] > best[x]:
                    best[x] = correlation[index, y, x + shift]
                    winner[x] = index
        for x in range(width):
            if not best[x]:
                continue
            index = winner[x]
            offset = 0.0
            target = x + int(np.rint(viewpoint * (lowest + index)))
            if 0 < index < count - 1:
                below = correlation[index - 1, y, target]
                above = correlation[index + 1, y, target]
                offset = min(max((above - below) / max(2 * (2 * best[x] - above - below), 1e-6), -0.5), 0.5)
            disparity[y, target] = np.fmax(disparity[y, target], lowest + index + offset)
    return disparity


def _raise_to_background(disparity: Array) -> Array:
    """4.4.2.2: nothing lies behind the background. Only a few strays may be moved, or a far wall would be."""
    values, cells = np.unique(np.rint(disparity[disparity > 0.5]), return_counts=True)
    if not len(values):
        return disparity
    background = values[np.argmax(cells / values**2)]
    behind = disparity < background - 1
    if behind.mean() < BACKGROUND_SHARE:
        disparity[behind] = np.nan
    return disparity
