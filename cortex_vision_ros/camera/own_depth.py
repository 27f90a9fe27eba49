"""A camera's own depth image, made metres on the left image's pixels."""

import re
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.faults import NO_FAULT, Fault, FaultCode
from cortex_vision_ros.base.images import Array, check_in_metres, metres_from, nearest_surface, size_of
from cortex_vision_ros.camera.model import Camera, Size, size_in_words
from cortex_vision_ros.camera.settings import RetinaSettings

MILLIMETRE = 0.001  # metres
UNIT_WARNING_M = 2.5  # a table, measured in quarters or tenths of a millimetre, is beyond this
# How far aligned depth's camera may differ from the image's, as by a driver's rounding.
FOCAL_TOLERANCE = 0.01  # as a share of the focal length
CENTRE_TOLERANCE = 0.005  # as a share of the image's width
ASPECT_TOLERANCE = 0.02  # of width over height
ALIGNED_NAME = re.compile(r"aligned|registered|depth_to_(rgb|color)")
ALIGNMENT_CURE = (
    "turn on the driver's alignment or run depth_image_proc's register, and give that topic as `depth`. "
    "If it is aligned already, set the parameter `aligned`"
)


@dataclass(frozen=True)
class Metres:
    values: Array  # HxW float32, NaN where unknown and +inf where too far
    warning: Fault = NO_FAULT


def in_metres(depth: Array, unit: float = 0, unit_on_file: float = 0) -> Metres:
    """Of HxW uint16 or float depth. The units are metres a step, or 0 where not known; a file's is for uint16 only."""
    is_integer = depth.dtype == np.uint16
    if is_integer:
        unit = unit or unit_on_file
    default_unit = MILLIMETRE if is_integer else 1.0
    metres = metres_from(depth, unit or default_unit, too_far=np.inf)
    nearest = nearest_surface(metres)
    check_in_metres(nearest, "set the parameter `depth_unit`, to 0.001 for millimetres")
    if is_integer and not unit and nearest > UNIT_WARNING_M:
        return Metres(
            metres,
            Fault(
                FaultCode.DEPTH_UNIT,
                f"the depth has nothing within {UNIT_WARNING_M} m, if its unit is the millimetre: "
                "set the parameter `depth_unit`, to 0.001 if it is",
            ),
        )
    return Metres(metres)


def check_same_frame(image_frame: str, depth_frame: str, settings: RetinaSettings) -> None:
    """Depth in another frame is seen from another place, unless its topic or the user says that it is aligned."""
    if settings.aligned or ALIGNED_NAME.search(settings.depth) or not image_frame or not depth_frame:
        return
    if image_frame.lstrip("/") != depth_frame.lstrip("/"):
        raise InputError(
            f"the depth is not aligned, since it is in {depth_frame} and the image {image_frame}: {ALIGNMENT_CURE}"
        )


def on_image(metres: Array, depth_camera: Camera | None, image_camera: Camera) -> Array:
    """Float32 depth from the image's own viewpoint, resampled to the raw image's pixels. NaN where it has none.

    With no `depth_camera`, the two are taken to show the same view.
    """
    if depth_camera is None and size_of(metres) == image_camera.size:
        return metres
    maps = _maps(depth_camera, size_of(metres), image_camera)
    if maps is None:
        return metres
    return cv2.remap(metres, *maps, cv2.INTER_NEAREST, borderValue=np.nan)


@lru_cache(maxsize=2)
def _maps(depth_camera: Camera | None, depth_size: Size, image_camera: Camera) -> tuple[Array, Array] | None:
    """x and y in the depth image of each of the image's pixels, or None if they are the same."""
    depth_camera = _at_size(depth_camera or image_camera, depth_size)
    _check_same_lens(depth_camera, image_camera)
    # A driver that gives its depth no distortion has aligned it with the undistorted image.
    undistorts = image_camera.is_distorted and not depth_camera.is_distorted
    if not undistorts and depth_size == image_camera.size and np.allclose(depth_camera.k, image_camera.k, atol=0.5):
        return None
    width, height = image_camera.size
    y, x = np.indices((height, width), np.float32)
    pixels = np.dstack([x, y]).reshape(-1, 1, 2)
    if undistorts:
        undistort = cv2.fisheye.undistortPoints if image_camera.fisheye else cv2.undistortPoints
        sources = undistort(pixels, image_camera.k, image_camera.d, R=np.eye(3), P=depth_camera.k)
    else:
        sources = cv2.transform(pixels, (depth_camera.k @ np.linalg.inv(image_camera.k))[:2])
    across, down = cv2.split(sources.reshape(height, width, 2))
    return across, down


def _at_size(camera: Camera, size: Size) -> Camera:
    """Drivers decimate depth and leave its camera_info as it was."""
    if camera.size == size:
        return camera
    if not np.isclose(size[0] / size[1], camera.size[0] / camera.size[1], rtol=ASPECT_TOLERANCE):
        raise InputError(
            f"the depth is {size_in_words(size)}, which is not aligned with a {size_in_words(camera.size)} view: "
            "turn on the driver's alignment, or publish the depth's own camera_info"
        )
    return camera.scaled_to(size)


def _check_same_lens(depth_camera: Camera, image_camera: Camera) -> None:
    """Aligned depth is the image's view, scaled, cropped about its centre, or both. Any other is another sensor's."""
    depth_focal = depth_camera.k[0, 0]
    image_focal = image_camera.k[0, 0]
    scale = depth_focal / image_focal
    scales_that_fit = [1, *np.divide(depth_camera.size, image_camera.size)]
    centres = [camera.k[:2, 2] - (np.array(camera.size) - 1) / 2 for camera in (depth_camera, image_camera)]
    centre_error_px = np.abs(centres[0] - scale * centres[1]).max()
    is_scaled = np.isclose(scale, scales_that_fit, rtol=FOCAL_TOLERANCE).any()
    is_cropped = np.isclose(scale, 1, rtol=FOCAL_TOLERANCE) and depth_camera.size != image_camera.size
    is_centred = centre_error_px <= max(1, CENTRE_TOLERANCE * depth_camera.size[0])
    if not is_cropped and not (is_scaled and is_centred):
        raise InputError(
            f"the depth is not aligned, since its camera_info has {_describe_lens(depth_camera)} "
            f"and the image's {_describe_lens(image_camera)}: {ALIGNMENT_CURE}"
        )


def _describe_lens(camera: Camera) -> str:
    x, y = camera.k[:2, 2]
    return f"a focal length of {camera.k[0, 0]:.0f} about ({x:.0f}, {y:.0f}) at {size_in_words(camera.size)}"
