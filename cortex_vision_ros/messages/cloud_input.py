"""An organised, coloured PointCloud2 as a picture, its depth and its camera."""

from dataclasses import replace

import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.faults import Fault, FaultCode
from cortex_vision_ros.base.images import Array, check_size
from cortex_vision_ros.camera.frames import DEFAULT_FRAME_ID, DecodedImages, FrameMaker, Optics
from cortex_vision_ros.camera.point_grid import OPTICAL_AXES, GridCamera
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.messages.types import Message

FLOATS = {7: "f4", 8: "f8"}  # by PointField's datatypes
COLOUR_FIELDS = ("rgb", "rgba")
CURE = "record the camera's organised, coloured cloud, or its colour and depth images with camera_info"


class CloudInput:
    """Makes one cloud topic's frames, in their order. The rig is a new object only when the camera has changed."""

    def __init__(self, settings: RetinaSettings) -> None:
        self._settings = settings
        self._maker = FrameMaker(settings)
        self._fit: GridCamera | None = None
        self.optics = Optics(fault=Fault(FaultCode.NO_CALIBRATION, f"no cloud has been read on {settings.left}"))

    def frame(self, cloud: Message, stamp_ns: int) -> Frame:
        if not hasattr(cloud, "fields"):
            raise InputError(f"left and depth are both {self._settings.left}, which is no cloud: give two topics")
        picture, points = arrays_of(cloud)
        if self._fit is None or not self._fit.explains(points):
            self._fit = GridCamera.fitted(points)
            self.optics = Optics(StereoRig.of_depth_camera(self._fit.camera))
        is_optical = self._fit.axes is OPTICAL_AXES
        frame_id = cloud.header.frame_id if is_optical else DEFAULT_FRAME_ID
        frame = self._maker.frame(DecodedImages(stamp_ns, [picture], self._fit.depth_of(points), frame_id), self.optics)
        if is_optical or self._settings.frame_id:
            return frame
        warning = (
            f"the cloud's frame {cloud.header.frame_id!r} has x ahead, so results are in {DEFAULT_FRAME_ID}: "
            "set the parameter `frame_id` to the camera's optical frame"
        )
        return replace(frame, warning=Fault(FaultCode.FRAME_ID, warning))


def arrays_of(cloud: Message) -> tuple[Array, Array]:
    """HxWx3 uint8 BGR, and HxWx3 float points."""
    if min(cloud.width, cloud.height) <= 1:
        raise InputError(
            f"the cloud is unorganised ({cloud.width}x{cloud.height}), so it is no picture: {CURE}. "
            "RealSense's driver needs pointcloud.ordered_pc"
        )
    check_size(cloud.width, cloud.height, "the cloud")
    fields = {field.name: field for field in cloud.fields}
    colour = next((fields[name] for name in COLOUR_FIELDS if name in fields), None)
    if colour is None or not all(axis in fields and fields[axis].datatype in FLOATS for axis in "xyz"):
        raise InputError(f"the cloud has the fields {list(fields)}, not float x, y and z with rgb or rgba: {CURE}")
    points = np.dstack([_values(cloud, fields[axis].offset, FLOATS[fields[axis].datatype]) for axis in "xyz"])
    # The colour is one 32-bit word, 0xAARRGGBB, even where its field is called a float.
    words = _values(cloud, colour.offset, "u4").astype("<u4", order="C")
    return np.ascontiguousarray(words[..., None].view(np.uint8)[..., :3]), points


def _values(cloud: Message, offset: int, kind: str) -> Array:
    """HxW of one field."""
    dtype = np.dtype((">" if cloud.is_bigendian else "<") + kind)
    row_bytes = cloud.width * cloud.point_step
    row_step = cloud.row_step or row_bytes
    needed = (cloud.height - 1) * row_step + row_bytes
    if offset + dtype.itemsize > cloud.point_step or row_step < row_bytes or len(cloud.data) < needed:
        raise InputError(
            f"the cloud has {len(cloud.data)} bytes, a point_step of {cloud.point_step} and a row_step of "
            f"{cloud.row_step}, too few for its {cloud.width}x{cloud.height} points and their fields: check the driver"
        )
    return np.ndarray((cloud.height, cloud.width), dtype, cloud.data, offset, (row_step, cloud.point_step))
