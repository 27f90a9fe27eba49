"""16-bit images as 8-bit ones. Sensors fill 10, 12, 14 or 16 of the bits, and do not say which."""

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array

SAMPLE_STEP_PX = 4  # between the pixels that are sampled
BRIGHT_PERCENTILE = 98  # the brightest 2% of the image, such as lamps, may saturate
MAX_RISE_PER_FRAME = 1.05  # the white level's factor


class BitDepth:
    """One camera's white level, which is kept from frame to frame.

    The first frame's brightest value sets it. It never falls, so a dark frame stays dark. It rises only as far as
    later frames need, and slowly, as a camera's exposure does, unless most of the image would be white.
    """

    def __init__(self, bits: int = 0) -> None:
        """With `bits` other than 0 nothing is guessed."""
        self._is_given = bits > 0
        self._white_level = 1 << bits if bits else 0

    def to_bytes(self, images: list[Array]) -> list[Array]:
        """One moment's uint8 or uint16 images, HxW or HxWx3, as uint8. All are scaled alike."""
        sixteen_bit = [image for image in images if image.dtype == np.uint16]
        if not sixteen_bit:
            return images
        if not self._is_given:
            self._white_level = self._next_white_level(sixteen_bit)
        return [
            cv2.convertScaleAbs(image, alpha=256 / self._white_level) if image.dtype == np.uint16 else image
            for image in images
        ]

    def _next_white_level(self, images: list[Array]) -> int:
        if self._white_level == 0:
            bits = max(int(image.max()) for image in images).bit_length()
            return 1 << max(8, bits + bits % 2)
        samples = [image[::SAMPLE_STEP_PX, ::SAMPLE_STEP_PX] for image in images]
        if all(sample.max() < self._white_level for sample in samples):
            return self._white_level
        median, bright = np.max([np.percentile(sample, (50, BRIGHT_PERCENTILE)) for sample in samples], axis=0)
        needed = max(self._white_level, int(bright) + 1)
        if median >= self._white_level:
            return needed
        return min(needed, round(self._white_level * MAX_RISE_PER_FRAME))
