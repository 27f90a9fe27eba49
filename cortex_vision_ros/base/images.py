"""What counts as an image, and the limits on its size."""

import io
import warnings
from pathlib import Path
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cortex_vision_ros.base.errors import InputError

Array: TypeAlias = NDArray[Any]

LONGEST_SIDE = 8192
MOST_PIXELS = 4096 * 3200
LARGEST_FILE = 128 << 20
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".ppm", ".tif", ".tiff", ".webp")


def check_size(width: int, height: int, name: str = "image") -> None:
    if not (0 < width <= LONGEST_SIDE and 0 < height <= LONGEST_SIDE and width * height <= MOST_PIXELS):
        raise InputError(
            f"{name} is {width}x{height}: give one of at most {LONGEST_SIDE} a side and {MOST_PIXELS} pixels, "
            "and not empty"
        )


def checked(image: Any, name: str = "image") -> Array:
    """The image as contiguous grey or BGR bytes, or an InputError that says what is wrong with it."""
    if not isinstance(image, np.ndarray):
        raise InputError(f"{name} is {type(image).__name__}: give a uint8 array (cv2.imread gives None for a bad path)")
    if image.dtype != np.uint8:
        raise InputError(f"{name} has dtype {image.dtype}: give uint8, 0 to 255")
    if image.ndim != 2 and image.shape[2:] not in ((1,), (3,), (4,)):
        raise InputError(f"{name} has shape {image.shape}: give HxW grey or HxWx3 BGR")
    check_size(*size_of(image), name)
    if image.ndim == 3 and image.shape[2] != 3:
        image = image[..., 0] if image.shape[2] == 1 else cv2.cvtColor(image, cv2.COLOR_BGRA2BGR)
    return owned(image)


def owned(array: Array) -> Array:
    """Contiguous, aligned and writable, copied only if need be: for any other, the kernels compile again."""
    return np.require(array, requirements=["C", "A", "W"])


def checked_pair(left: Any, right: Any) -> tuple[Array, Array]:
    left, right = checked(left, "left image"), checked(right, "right image")
    check_same_size(left, right, "right image")
    return left, right


def checked_depth(depth: Any, image: Array) -> Array:
    """Depth as float32 metres, with NaN for everything that is not a distance."""
    if not isinstance(depth, np.ndarray) or depth.ndim != 2 or depth.dtype.kind != "f":
        found = f"{depth.dtype} of shape {depth.shape}" if isinstance(depth, np.ndarray) else type(depth).__name__
        raise InputError(f"depth is {found}: give an HxW float array of metres, NaN where unknown")
    check_same_size(image, depth, "depth")
    depth = np.array(depth, np.float32, order="C")
    depth[(depth <= 0) | (depth == np.inf)] = np.nan
    return depth


def check_same_size(image: Array, other: Array, name: str) -> None:
    if size_of(other) != size_of(image):
        sizes = [f"{width}x{height}" for width, height in map(size_of, (other, image))]
        raise InputError(f"{name} is {sizes[0]} but the left image is {sizes[1]}: give them at one size")


def decode(data: Any, name: str, flags: int = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH) -> Array:
    """A PNG, JPEG or other image file's bytes as an array. Its header is checked before any memory is spent."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            header = Image.open(stream := io.BytesIO(data))
        check_size(*header.size, name)
        # Older OpenCV paints the rest of a JPEG that has no end marker grey, and calls it whole.
        cut_short = header.format == "JPEG" and stream.getvalue().rfind(b"\xff\xd9") < stream.tell()
        image = None if cut_short else cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except Image.DecompressionBombError:
        raise InputError(f"{name} has far more than {MOST_PIXELS} pixels: give a smaller image") from None
    except (OSError, SyntaxError, cv2.error):
        image = None
    if image is None:
        raise InputError(f"{name} is broken, or not an image: give a whole PNG or JPEG")
    return image


def read_image(path: Path, flags: int = cv2.IMREAD_ANYCOLOR) -> Array:
    if not path.is_file():
        raise InputError(f"{path} is not a file: check the path")
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path} is over {LARGEST_FILE >> 20} MiB: give a smaller image")
    return decode(path.read_bytes(), str(path), flags)


def size_of(image: Array) -> tuple[int, int]:
    return image.shape[1], image.shape[0]


def grey(image: Array) -> Array:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image


def colour(image: Array) -> Array:
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image


def shrunk(image: Array, longest: int) -> Array:
    """The image with no side over `longest`. Halving first is several times quicker than one area resize."""
    scale = longest / max(image.shape[:2])
    if scale >= 1:
        return image
    width, height = (max(1, round(side * scale)) for side in size_of(image))
    while image.shape[1] > 2 * width and image.shape[0] > 2 * height:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR)


def metres_from(millimetres: Array) -> Array:
    """REP 118's 16-bit depth, in which 0 is unknown."""
    return np.where(millimetres > 0, millimetres * np.float32(0.001), np.float32("nan")).astype(np.float32)


def to_bytes(pictures: list[Array]) -> list[Array]:
    """16-bit pictures scaled together by the bits that they use, since sensors fill 10, 12 or 14 and do not say."""
    brightest = max((int(picture.max()) for picture in pictures if picture.dtype == np.uint16), default=0)
    bits = max(8, brightest.bit_length() + brightest.bit_length() % 2)
    return [(picture >> (bits - 8)).astype(np.uint8) if picture.dtype == np.uint16 else picture for picture in pictures]


def halves(both: Array) -> tuple[Array, Array]:
    """The eyes of a side-by-side image."""
    return checked(both[:, : both.shape[1] // 2]), checked(both[:, (both.shape[1] + 1) // 2 :])


def median(values: Array) -> float:
    """Of a flat array with no NaN, the upper one if there are two. NumPy's own takes ten times as long on a few."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])
