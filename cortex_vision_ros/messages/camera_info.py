"""Cameras to and from CameraInfo."""

from dataclasses import dataclass, replace

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.camera.model import Camera, Size, size_in_words
from cortex_vision_ros.camera.rig import DEPTH_CAMERA_BASELINE, StereoRig
from cortex_vision_ros.messages.types import Fields, Message

TX = 3  # the index of Tx in a flat P


@dataclass(frozen=True)
class InfoValues:
    """All of a CameraInfo but its header, unchecked. The matrices are flat."""

    size: Size
    k: tuple[float, ...]
    d: tuple[float, ...]
    r: tuple[float, ...]
    p: tuple[float, ...]
    model: str
    roi_offset: Size
    roi_size: Size  # 0 for the whole side
    binning: tuple[int, int]

    def sensor(self) -> Camera:
        """The camera as it was calibrated."""
        is_blank = not any(self.k) and not any(self.p)
        size = (1, 1) if is_blank else self.size  # so that the error is about the missing calibration
        return Camera.checked(size, self.k, self.d, self.r, self.p, self.model)

    def published(self) -> Camera:
        """The camera of the images as they are published, after any ROI and binning."""
        sensor = self.sensor()
        width = self.roi_size[0] or self.size[0]
        height = self.roi_size[1] or self.size[1]
        if self.roi_offset[0] + width > self.size[0] or self.roi_offset[1] + height > self.size[1]:
            raise InputError(
                f"camera_info's ROI, {width}x{height} from {self.roi_offset}, lies outside its "
                f"{size_in_words(self.size)} image: give the whole sensor's size and matrices beside an ROI"
            )
        across, down = self.binning
        return sensor.seen_through(self.roi_offset, (width // across, height // down), (1 / across, 1 / down))


def info_fields(camera: Camera) -> Fields:
    pinhole_model = "plumb_bob" if len(camera.d) <= 5 else "rational_polynomial"
    return {
        "width": camera.size[0],
        "height": camera.size[1],
        "distortion_model": "equidistant" if camera.fisheye else pinhole_model,
        "d": camera.d,
        "k": camera.k,
        "r": camera.r,
        "p": camera.p,
    }


def values_of(info: Message) -> InfoValues:
    def matrix(name: str) -> tuple[float, ...]:
        """ROS 1 writes the names in capitals."""
        return tuple(map(float, getattr(info, name if hasattr(info, name) else name.upper())))

    return InfoValues(
        size=(int(info.width), int(info.height)),
        k=matrix("k"),
        d=matrix("d"),
        r=matrix("r"),
        p=matrix("p"),
        model=info.distortion_model,
        roi_offset=(int(info.roi.x_offset), int(info.roi.y_offset)),
        roi_size=(int(info.roi.width), int(info.roi.height)),
        binning=(int(info.binning_x) or 1, int(info.binning_y) or 1),
    )


def rectified_rig(left: Message, right: Message | None = None) -> StereoRig:
    """From the retina's own camera_info. With the left one alone, the baseline is nominal."""
    left_camera = replace(values_of(left).published(), rectified=True)
    if right is None:
        return StereoRig.of(left_camera, left_camera, DEPTH_CAMERA_BASELINE)
    right_camera = replace(values_of(right).published(), rectified=True)
    return StereoRig.of(left_camera, right_camera)
