"""16-bit pictures as 8-bit ones. Sensors fill 10, 12, 14 or 16 of the bits, and do not say which."""

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array

SAMPLE_STEP = 4  # pixels
BRIGHT_PERCENTILE = 98
FASTEST_RISE = 1.05  # of the white level, from one frame to the next


class BitDepth:
    """One camera's white level, which is kept from frame to frame.

    The first frame's brightest value sets it. It never falls, so a dark frame stays dark. It rises only as far as
    later frames need, and slowly, as a camera's exposure does, unless most of the picture would be white.
    """

    def __init__(self, bits: int = 0) -> None:
        """With `bits` other than 0 nothing is guessed."""
        self._is_given = bits > 0
        self._levels = 1 << bits if bits else 0

    def to_bytes(self, pictures: list[Array]) -> list[Array]:
        """One moment's uint8 or uint16 pictures, HxW or HxWx3, as uint8. All are scaled alike."""
        deep = [picture for picture in pictures if picture.dtype == np.uint16]
        if not deep:
            return pictures
        if not self._is_given:
            self._levels = self._levels_for(deep)
        return [
            cv2.convertScaleAbs(picture, alpha=256 / self._levels) if picture.dtype == np.uint16 else picture
            for picture in pictures
        ]

    def _levels_for(self, pictures: list[Array]) -> int:
        if self._levels == 0:
            bits = max(int(picture.max()) for picture in pictures).bit_length()
            return 1 << max(8, bits + bits % 2)
        samples = [picture[::SAMPLE_STEP, ::SAMPLE_STEP] for picture in pictures]
        if all(sample.max() < self._levels for sample in samples):
            return self._levels
        middle, bright = np.max([np.percentile(sample, (50, BRIGHT_PERCENTILE)) for sample in samples], axis=0)
        needed = max(self._levels, int(bright) + 1)
        if middle >= self._levels:
            return needed
        return min(needed, round(self._levels * FASTEST_RISE))
