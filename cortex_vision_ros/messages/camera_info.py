"""Cameras to and from CameraInfo."""

from dataclasses import replace

import numpy as np

from cortex_vision_ros.camera.model import Camera
from cortex_vision_ros.camera.rig import DEPTH_CAMERA_BASELINE, StereoRig
from cortex_vision_ros.messages.types import Fields, Message


def info_fields(camera: Camera) -> Fields:
    model = "equidistant" if camera.fisheye else "plumb_bob" if len(camera.d) <= 5 else "rational_polynomial"
    return {
        "width": camera.size[0],
        "height": camera.size[1],
        "distortion_model": model,
        "d": camera.d,
        "k": camera.k,
        "r": camera.r,
        "p": camera.p,
    }


def values_of(info: Message) -> tuple[object, ...]:
    """Everything but the header, to tell when it has changed. ROS 1 writes the matrices' names in capitals."""
    matrices = (tuple(getattr(info, name if hasattr(info, name) else name.upper())) for name in "kdrp")
    roi = info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height
    return (info.width, info.height), *matrices, info.distortion_model, roi, (info.binning_x or 1, info.binning_y or 1)


def camera_of(info: Message) -> Camera:
    """The camera of the images as they are published, after any ROI and binning."""
    size, k, d, r, p, model, roi, binning = values_of(info)
    if not np.any(k) and not np.any(p):  # type: ignore[call-overload]
        size = (1, 1)  # so that the error is about the missing calibration
    camera = Camera.checked(size, k, d, r, p, str(model))
    (x, y, width, height), (across, down) = np.array(roi).tolist(), np.array(binning).tolist()
    return camera.seen_through(
        (x, y), ((width or camera.size[0]) // across, (height or camera.size[1]) // down), (1 / across, 1 / down)
    )


def rectified_rig(left: Message, right: Message | None = None) -> StereoRig:
    """From the retina's own camera_info. With the left one alone, the baseline is nominal."""
    cameras = [replace(camera_of(info), rectified=True) for info in (left, right or left)]
    return StereoRig.of(cameras[0], cameras[1], 0 if right else DEPTH_CAMERA_BASELINE)
