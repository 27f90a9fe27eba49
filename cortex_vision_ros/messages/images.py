"""Arrays to and from Image, CompressedImage and DisparityImage."""

import re
from types import SimpleNamespace

import cv2
import numpy as np
from rosbags.image import ImageError, image_to_cvimage
from rosbags.image.image import convert_color, to_cvtype

from cortex_vision_ros.base import images
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.messages.types import Fields, Message
from cortex_vision_ros.stereo.depth import Depth

_ENCODINGS = {("uint8", 2): "mono8", ("uint8", 3): "bgr8", ("uint16", 2): "16UC1", ("float32", 2): "32FC1"}
_UNNAMED = {"8UC1": "mono8", "8UC3": "bgr8", "8UC4": "bgra8", "16UC1": "mono16", "16UC3": "bgr16"}
_DEPTH_HEADER = 12  # bytes of compressedDepth's own, before the PNG


def image_fields(array: Array) -> Fields:
    array = array.view(np.uint8) if array.dtype == bool else np.ascontiguousarray(array)
    height, width = array.shape[:2]
    return {
        "height": height,
        "width": width,
        "encoding": _ENCODINGS[array.dtype.name, array.ndim],
        "step": array[0].nbytes,
        "data": array.view(np.uint8),
    }


def disparity_fields(depth: Depth, rig: StereoRig, header: Fields) -> Fields:
    """As stereo_image_proc has it: invalid pixels are one under the least disparity."""
    least, greatest = depth.search
    height, width = depth.disparity.shape
    return {
        "image": {"header": header, **image_fields(np.where(np.isnan(depth.disparity), np.float32(least - 1),
        depth.disparity))},
        "f": rig.focal, "t": rig.baseline, "valid_window": {"width": width, "height": height},
        "min_disparity": least, "max_disparity": greatest, "delta_d": 1 / 32,
    }  # fmt: skip


def array_of(message: Message) -> Array:
    """An Image's values as they are, in this machine's byte order and without row padding."""
    width, height, data = int(message.width), int(message.height), np.frombuffer(message.data, np.uint8)
    images.check_size(width, height)
    try:
        bits, _, _, channels = to_cvtype(message.encoding)
    except ImageError:
        raise InputError(
            f"the encoding {message.encoding!r} is unknown: publish mono, RGB, Bayer or YUV 4:2:2 images"
        ) from None
    row = width * channels * bits // 8
    step = int(message.step) or row
    if step < row or len(data) < step * height:
        raise InputError(
            f"the image has {len(data)} bytes and a step of {step}, too few for {width}x{height} "
            f"{message.encoding}: check the driver"
        )
    packed = np.ascontiguousarray(data[: step * height].reshape(height, step)[:, :row])
    tight: Message = SimpleNamespace(
        height=height, width=width, encoding=message.encoding, is_bigendian=bool(message.is_bigendian), data=packed
    )
    return image_to_cvimage(tight)


def picture_of(message: Message) -> Array:
    """Grey or BGR, of 8 or 16 bits, from an Image or a CompressedImage."""
    if hasattr(message, "format"):
        return _decompressed(message)
    return _as_picture(array_of(message), _UNNAMED.get(message.encoding, message.encoding))


def _as_picture(array: Array, encoding: str) -> Array:
    if array.dtype not in (np.uint8, np.uint16) or encoding[0].isdigit() or encoding.startswith("nv"):
        raise InputError(
            f"the encoding {encoding!r} is not a picture that can be read: publish mono, RGB, Bayer or YUV 4:2:2"
        )
    try:
        return array if encoding.startswith("mono") else convert_color(array, encoding, f"bgr{8 * array.itemsize}")
    except (ImageError, cv2.error):
        raise InputError(f"a {encoding} image cannot be {array.shape[1]}x{array.shape[0]}: check the driver") from None


def _decompressed(message: Message) -> Array:
    """The format is 'jpeg', or 'rgb8; jpeg compressed bgr8' where what follows says how the file's channels lie."""
    array = images.decode(
        message.data,
        f"the compressed image ({message.format!r})",
        cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION,
    )
    source = message.format.partition(";")[0].strip()
    if array.ndim == 2 and source.startswith("bayer"):
        return _as_picture(array, source)
    return (
        cv2.cvtColor(array, cv2.COLOR_RGB2BGR)
        if array.ndim == 3 and re.search(r"compressed\s+rgb", message.format)
        else array
    )


def depth_of(message: Message) -> Array:
    """Metres, from 16-bit millimetres or float metres, compressed or not."""
    if hasattr(message, "format"):
        return _decompressed_depth(message)
    array = array_of(message)
    if array.ndim != 2 or array.dtype not in (np.uint16, np.float32):
        raise InputError(f"the depth's encoding is {message.encoding!r}: publish 16UC1 millimetres or 32FC1 metres")
    return images.metres_from(array) if array.dtype == np.uint16 else images.checked_depth(array, array)


def _decompressed_depth(message: Message) -> Array:
    data = np.frombuffer(message.data, np.uint8)
    array = images.decode(
        data[_DEPTH_HEADER * ("compressedDepth" in message.format) :], f"the compressed depth ({message.format!r})"
    )
    if array.dtype != np.uint16 or array.ndim != 2:
        raise InputError(f"the compressed depth ({message.format!r}) is not a 16-bit PNG: publish it raw")
    if not message.format.startswith("32FC1"):
        return images.metres_from(array)
    numerator, offset = np.frombuffer(data[4:_DEPTH_HEADER].tobytes(), "<f4")
    with np.errstate(divide="ignore"):
        return images.checked_depth(np.where(array > 0, numerator / (array - offset), 0), array)
