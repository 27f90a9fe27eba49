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
from cortex_vision_ros.base.files import check_file, reading

Array: TypeAlias = NDArray[Any]

LONGEST_SIDE = 8192  # pixels
MAX_PIXELS = 4096 * 3200
LARGEST_FILE = 128 << 20  # bytes
IMPLAUSIBLY_FAR = 100.0  # metres; no camera measures under 100 mm, so a view with nothing nearer is in millimetres
NO_READING = 65535  # what some 16-bit depth cameras write for unknown, beside REP 118's 0
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".ppm", ".tif", ".tiff", ".webp")


def check_size(width: int, height: int, name: str = "image") -> None:
    if not (0 < width <= LONGEST_SIDE and 0 < height <= LONGEST_SIDE and width * height <= MAX_PIXELS):
        raise InputError(
            f"{name} is {width}x{height}: give one of at most {LONGEST_SIDE} a side and {MAX_PIXELS} pixels, "
            "and not empty"
        )


def checked(image: object, name: str = "image") -> Array:
    """The image as contiguous grey or BGR bytes, or an InputError that says what is wrong with it."""
    if not isinstance(image, np.ndarray):
        raise InputError(f"{name} is {type(image).__name__}: give a uint8 array (cv2.imread gives None for a bad path)")
    if image.dtype != np.uint8:
        raise InputError(f"{name} has dtype {image.dtype}: give uint8, 0 to 255")
    if image.ndim != 2 and image.shape[2:] not in ((1,), (3,), (4,)):
        raise InputError(f"{name} has shape {image.shape}: give HxW grey or HxWx3 BGR")
    check_size(*size_of(image), name)
    if image.shape[2:] == (1,):
        return owned(image[..., 0])
    if image.shape[2:] == (4,):
        return cv2.cvtColor(image, cv2.COLOR_BGRA2BGR)
    return owned(image)


def owned(array: Array) -> Array:
    """Contiguous, aligned and writable, copied only if need be: for any other, the kernels compile again."""
    return np.require(array, requirements=["C", "A", "W"])


def checked_pair(left: object, right: object) -> tuple[Array, Array]:
    left_image = checked(left, "left image")
    right_image = checked(right, "right image")
    check_same_size(left_image, right_image, "right image")
    return left_image, right_image


def checked_depth(depth: object, image: Array, too_far: float = np.nan) -> Array:
    """A copy as HxW float32 metres, with `too_far` for +inf and NaN for all else that is not a distance."""
    if not isinstance(depth, np.ndarray) or depth.ndim != 2 or depth.dtype.kind != "f":
        found = f"{depth.dtype} of shape {depth.shape}" if isinstance(depth, np.ndarray) else type(depth).__name__
        raise InputError(f"depth is {found}: give an HxW float array of metres, NaN where unknown")
    check_same_size(image, depth, "depth")
    metres = metres_from(depth, 1.0, too_far)
    check_in_metres(nearest_surface(metres), "give it in metres")
    return metres


def metres_from(depth: Array, unit: float = 0.001, too_far: float = np.nan) -> Array:
    """HxW uint16 or float depth, in steps of `unit` metres, as new float32 metres with NaN for the unknown."""
    metres = np.array(depth, np.float32, order="C")
    metres[metres <= 0] = np.nan
    if depth.dtype == np.uint16:
        metres[depth == NO_READING] = np.nan
    else:
        metres[metres == np.inf] = too_far
    if unit != 1:
        metres *= np.float32(unit)
    return metres


def nearest_surface(metres: Array) -> float:
    """The depth that a fiftieth of the known pixels are within, so that speckle does not count. NaN if none is."""
    step = max(1, min(metres.shape) // 32)
    sample = metres[::step, ::step]
    known = sample[np.isfinite(sample)]
    return _ranked(known, len(known) // 50) if len(known) else float("nan")


def check_in_metres(nearest: float, cure: str) -> None:
    if nearest > IMPLAUSIBLY_FAR:
        raise InputError(f"the nearest depth is {nearest:.0f} m, so its unit is wrong, perhaps millimetres: {cure}")


def check_same_size(image: Array, other: Array, name: str) -> None:
    if size_of(other) != size_of(image):
        sizes = [f"{width}x{height}" for width, height in map(size_of, (other, image))]
        raise InputError(f"{name} is {sizes[0]} but the left image is {sizes[1]}: give them at one size")


def decode(data: bytes | Array, name: str, flags: int = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH) -> Array:
    """A PNG, JPEG or other image file's bytes as an array. Its header is checked before any memory is spent."""
    stream = io.BytesIO(data if isinstance(data, bytes) else data.tobytes())
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            header = Image.open(stream)
        check_size(*header.size, name)
        # Older OpenCV paints the rest of a JPEG that has no end marker grey, and calls it whole.
        cut_short = header.format == "JPEG" and stream.getvalue().rfind(b"\xff\xd9") < stream.tell()
        image = None if cut_short else cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except Image.DecompressionBombError:
        raise InputError(f"{name} has far more than {MAX_PIXELS} pixels: give a smaller image") from None
    except InputError:
        raise
    except (OSError, SyntaxError, ValueError, cv2.error):
        image = None
    if image is None:
        raise InputError(f"{name} is broken, or not an image: give a whole PNG or JPEG")
    return image


def read_image(path: Path, flags: int = cv2.IMREAD_ANYCOLOR) -> Array:
    with reading(path):
        check_file(path, LARGEST_FILE, "give a smaller image")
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


def resampled_mask(mask: Array, size: tuple[int, int]) -> Array:
    """Bool at this width and height: where a 2D array is non-zero. No thin part is lost when it shrinks."""
    marked = (mask > 0).view(np.uint8)
    side = max(1, -(-mask.shape[1] // size[0]))
    return (
        cv2.resize(cv2.dilate(marked, np.ones((side, side), np.uint8)), size, interpolation=cv2.INTER_NEAREST_EXACT) > 0
    )


def halves(both: Array) -> tuple[Array, Array]:
    """The eyes of a uint8 side-by-side image."""
    width = both.shape[1]
    return checked(both[:, : width // 2]), checked(both[:, (width + 1) // 2 :])


def median(values: Array) -> float:
    """Of a flat array with no NaN, the upper one if there are two. NumPy's own takes ten times as long on a few."""
    return _ranked(values, len(values) // 2)


def _ranked(values: Array, rank: int) -> float:
    return float(np.partition(values, rank)[rank])
