"""RVL, one of compressedDepth's codecs (Wilson, "Fast Lossless Depth Image Compression", 2017).

After the width and height come numbers of three bits a nibble, least first, eight nibbles to a word: how many pixels
are unknown, how many are known, the known ones' differences from one to the next, and so on.
"""

import struct

import numpy as np

from cortex_vision_ros.base.compiled import inlined, kernel
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array, check_size

SIZE = struct.Struct("<II")
BROKEN = -1
MAX_BITS = 30


def decode_rvl(data: Array) -> Array:
    """HxW uint16 from flat bytes."""
    if len(data) >= SIZE.size:
        width, height = SIZE.unpack(data[: SIZE.size].tobytes())
        check_size(width, height, "the RVL depth")
        words = np.frombuffer(data, "<u4", (len(data) - SIZE.size) // 4, SIZE.size).astype(np.uint32)
        pixels = np.zeros(width * height, np.uint16)
        if _fill(words, pixels):
            return pixels.reshape(height, width)
    raise InputError("the RVL depth is broken or cut short: check the driver")


@inlined
def _read_number(words: Array, place: int) -> tuple[int, int]:
    """The number that starts at this nibble, or BROKEN, and the place of the next."""
    number = 0
    bits = 0
    goes_on = True
    while goes_on and place < 8 * len(words) and bits < MAX_BITS:
        nibble = np.int64(words[place >> 3]) >> (28 - 4 * (place & 7))
        number |= (nibble & 7) << bits  # type: ignore[assignment]
        goes_on = bool(nibble & 8)
        place += 1
        bits += 3
    return (BROKEN if goes_on else number), place


@kernel
def _fill(words: Array, pixels: Array) -> bool:
    """Whether the words held just these pixels."""
    place = 0
    filled = 0
    value = 0
    while filled < len(pixels):
        unknown, place = _read_number(words, place)
        known, place = _read_number(words, place)
        if unknown == BROKEN or known == BROKEN or filled + unknown + known > len(pixels):
            return False
        filled += unknown
        for _ in range(known):
            zigzag, place = _read_number(words, place)
            if zigzag == BROKEN:
                return False
            value += (zigzag >> 1) ^ -(zigzag & 1)
            pixels[filled] = value & 0xFFFF
            filled += 1
    return True
