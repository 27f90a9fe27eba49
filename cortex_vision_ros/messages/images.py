"""Arrays to and from Image, CompressedImage and DisparityImage."""

import re
import struct
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
from rosbags.image import ImageError, image_to_cvimage
from rosbags.image.image import convert_color, to_cvtype

from cortex_vision_ros.base import images
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.messages.rvl import decode_rvl
from cortex_vision_ros.messages.types import Fields, Message
from cortex_vision_ros.stereo.depth import Depth

_ENCODINGS = {
    ("uint8", 2): "mono8",
    ("uint8", 3): "bgr8",
    ("uint16", 2): "16UC1",
    ("float32", 2): "32FC1",
    ("float32", 3): "32FC3",
}
_OPENCV_ENCODINGS = {"8UC1": "mono8", "8UC3": "bgr8", "8UC4": "bgra8", "16UC1": "mono16", "16UC3": "bgr16"}
_SEMI_PLANAR = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21}
_DEPTH_HEADER = struct.Struct("<iff")  # compressedDepth's: a format, and the two terms of its inverse depth
_ZSTD_HEADER = struct.Struct("<II?II")  # height, width, is_bigendian, step, and the length of the encoding's name
_MAX_BYTES_PER_PIXEL = 8  # four channels of 16 bits
_VIDEO_FORMAT = re.compile(r"[hx]\.?26[45]|hevc|avc|vp[89]|av1", re.I)
_VIDEO_START_CODES = (b"\0\0\1", b"\0\0\0\1")  # of H.264's and H.265's byte streams
_ENCODING_CURE = "publish mono, RGB, Bayer, YUV 4:2:2 or NV12 images"


def image_fields(array: Array) -> Fields:
    """Of HxW bool, uint8, uint16 or float32, or HxWx3 uint8 BGR or float32."""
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
    min_disparity, max_disparity = depth.search
    height, width = depth.disparity.shape
    disparity = np.where(np.isnan(depth.disparity), np.float32(min_disparity - 1), depth.disparity)
    return {
        "image": {"header": header, **image_fields(disparity)},
        "f": rig.focal,
        "t": rig.baseline,
        "valid_window": {"width": width, "height": height},
        "min_disparity": min_disparity,
        "max_disparity": max_disparity,
        "delta_d": 1 / 32,
    }


def array_of(message: Message) -> Array:
    """An Image's values as they are, HxW or HxWxC, in this machine's byte order and without row padding."""
    images.check_size(message.width, message.height)
    try:
        bits, _, _, channels = to_cvtype(message.encoding)
    except ImageError:
        raise InputError(f"the encoding {message.encoding!r} is unknown: {_ENCODING_CURE}") from None
    row_bytes = message.width * channels * bits // 8
    if row_bytes == 0:
        raise InputError(f"the encoding {message.encoding!r} has no channels: {_ENCODING_CURE}")
    tight: Message = SimpleNamespace(
        height=message.height,
        width=message.width,
        encoding=message.encoding,
        is_bigendian=bool(message.is_bigendian),
        data=_rows(message, message.height, row_bytes, message.step or row_bytes),
    )
    return image_to_cvimage(tight)


def _rows(message: Message, count: int, row_bytes: int, step: int) -> Array:
    data = np.frombuffer(message.data, np.uint8)
    if step < row_bytes or len(data) < step * count:
        raise InputError(
            f"the image has {len(data)} bytes and a step of {step}, too few for {message.width}x{message.height} "
            f"{message.encoding}: check the driver"
        )
    return np.ascontiguousarray(data[: step * count].reshape(count, step)[:, :row_bytes])


def picture_of(message: Message) -> Array:
    """HxW grey or HxWx3 BGR, uint8 or uint16, from an Image or a CompressedImage."""
    message = _without_zstd(message)
    if hasattr(message, "format"):
        return _decompressed(message)
    if message.encoding.lower() in _SEMI_PLANAR:
        return _from_semi_planar(message)
    return _as_grey_or_bgr(array_of(message), _OPENCV_ENCODINGS.get(message.encoding, message.encoding))


def _from_semi_planar(message: Message) -> Array:
    """The rows of brightness are followed by half as many of colour."""
    width = message.width
    height = message.height
    images.check_size(width, height)
    if width % 2 or height % 2:
        raise InputError(f"an {message.encoding} image cannot be {width}x{height}: give even sides")
    rows = height * 3 // 2
    step = message.step or width
    if len(message.data) == width * rows:
        step = width  # there is no padding, and some drivers count both planes in their step
    planes = _rows(message, rows, width, step)
    return cv2.cvtColor(planes, _SEMI_PLANAR[message.encoding.lower()])


def _as_grey_or_bgr(array: Array, encoding: str) -> Array:
    if array.dtype not in (np.uint8, np.uint16) or encoding[0].isdigit():
        raise InputError(f"the encoding {encoding!r} is not a picture that can be read: {_ENCODING_CURE}")
    if encoding.startswith("mono"):
        return array
    try:
        return convert_color(array, encoding, f"bgr{8 * array.itemsize}")
    except (ImageError, cv2.error):
        raise InputError(f"a {encoding} image cannot be {array.shape[1]}x{array.shape[0]}: check the driver") from None


def _decompressed(message: Message) -> Array:
    """The format is 'jpeg', or 'rgb8; jpeg compressed bgr8' where what follows says how the file's channels lie."""
    _check_not_video(message)
    array = images.decode(
        np.frombuffer(message.data, np.uint8),
        f"the compressed image ({message.format!r})",
        cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION,
    )
    source = message.format.partition(";")[0].strip()
    if array.ndim == 2 and source.startswith("bayer"):
        return _as_grey_or_bgr(array, source)
    if array.ndim == 3 and re.search(r"compressed\s+rgb", message.format):
        return cv2.cvtColor(array, cv2.COLOR_RGB2BGR)
    return array


def _check_not_video(message: Message) -> None:
    """Some encoders put a video's packets in CompressedImage, and not all of them say so in its format."""
    if _VIDEO_FORMAT.search(message.format) or bytes(message.data[:4]).startswith(_VIDEO_START_CODES):
        raise InputError(
            f"the compressed image ({message.format!r}) is video, such as H.264 or H.265, which is not read: decode it "
            "to an Image topic with the encoder's own decoder node, or have the driver publish raw, JPEG or PNG images"
        )


def _without_zstd(message: Message) -> Message:
    """The Image within a message of zstd_image_transport, which despite its name is gzip. Any other as it is."""
    if getattr(message, "format", "") != "zstd":
        return message
    data = memoryview(message.data)
    try:
        height, width, is_bigendian, step, name_length = _ZSTD_HEADER.unpack_from(data)
        images.check_size(width, height)
        start = _ZSTD_HEADER.size + name_length
        encoding = bytes(data[_ZSTD_HEADER.size : start]).decode("ascii")
        pixels = zlib.decompressobj(wbits=32 + zlib.MAX_WBITS).decompress(
            data[start:], _MAX_BYTES_PER_PIXEL * width * height
        )
    except (struct.error, UnicodeDecodeError, zlib.error):
        raise InputError("the zstd image is broken, or of another layout: publish it raw or compressed") from None
    return SimpleNamespace(
        height=height, width=width, encoding=encoding, is_bigendian=is_bigendian, step=step, data=pixels
    )


def depth_of(message: Message) -> Array:
    """HxW uint16 or float depth in the camera's own unit, from an Image or a CompressedImage."""
    message = _without_zstd(message)
    if hasattr(message, "format"):
        return _decompressed_depth(message)
    array = array_of(message)
    if array.ndim != 2 or (array.dtype != np.uint16 and array.dtype.kind != "f"):
        raise InputError(f"the depth's encoding is {message.encoding!r}: publish 16UC1 millimetres or 32FC1 metres")
    return array


def _decompressed_depth(message: Message) -> Array:
    data = np.frombuffer(message.data, np.uint8)
    name = f"the compressed depth ({message.format!r})"
    has_header = "compressedDepth" in message.format
    if not has_header:  # whose bytes may be anything
        _check_not_video(message)
    body = data[_DEPTH_HEADER.size :] if has_header else data
    array = decode_rvl(body) if "compressedDepth rvl" in message.format else images.decode(body, name)
    if array.dtype != np.uint16 or array.ndim != 2:
        raise InputError(f"{name} is not a 16-bit PNG: publish it raw, or as compressedDepth")
    if not (has_header and message.format.startswith("32FC1")):
        return array
    _, numerator, offset = _DEPTH_HEADER.unpack(data[: _DEPTH_HEADER.size].tobytes())
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(array > 0, np.float32(numerator) / (array - np.float32(offset)), np.float32("nan"))
