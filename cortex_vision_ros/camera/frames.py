"""Decoded images and their calibration as a frame, whether they came from topics, a folder or a video."""

from dataclasses import dataclass, field, replace
from os import PathLike

from cortex_vision_ros.base import images
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.faults import NO_FAULT, Fault, FaultCode
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera import own_depth
from cortex_vision_ros.camera.bit_depth import BitDepth
from cortex_vision_ros.camera.calibration.reader import naming, read_calibration
from cortex_vision_ros.camera.model import Camera, Size
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.camera.settings import RetinaSettings

DEFAULT_FRAME_ID = "left_optical_frame"


@dataclass(frozen=True, eq=False)
class Optics:
    """What is known of a camera's geometry: a rig, or why there is none."""

    rig: StereoRig | None = None
    fault: Fault = NO_FAULT
    depth_camera: Camera | None = None  # by the depth's own camera_info
    depth_unit: float = 0.0  # metres a step of 16-bit depth, where a file gives it
    unbinned: "Optics | None" = None  # to use if camera_info's numbers turn out to be binned already
    _image_cameras: dict[Size, Camera] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def from_files(cls, settings: RetinaSettings, *paths: str | PathLike[str], kitti_grey: bool = False) -> "Optics":
        """From the paths, or else the parameter `calibration`. Raises an InputError if they give no rig."""
        paths = paths or tuple(path.strip() for path in settings.calibration.split(",") if path.strip())
        with naming(paths):
            calibration = read_calibration(paths, (settings.left, settings.right), kitti_grey)
            return cls(StereoRig.of_calibration(calibration, settings), depth_unit=calibration.depth_unit)

    def for_images_of(self, size: Size) -> "Optics":
        """Some drivers bin the size and the matrices, and state the binning too. The images' size shows it."""
        if self.unbinned and self.unbinned.rig and self.unbinned.rig.size == size:
            return self.unbinned
        return self

    def image_camera(self, size: Size, resized: str) -> Camera:
        """The left camera at this size. It is the same object each time, so that maps made for it are kept."""
        if self.rig is None:
            raise InputError(self.fault)
        if size not in self._image_cameras:
            self._image_cameras.clear()
            self._image_cameras[size] = self.rig.at_size(size, resized).left
        return self._image_cameras[size]


@dataclass(frozen=True)
class DecodedImages:
    """One moment, decoded."""

    stamp: int  # nanoseconds
    eyes: list[Array]  # uint8 or uint16, grey or BGR: left and right, the left alone with depth, or both in one
    depth: Array | None = None  # HxW, uint16 or float, in the camera's own unit
    frame_id: str = DEFAULT_FRAME_ID
    depth_frame_id: str = ""
    skew: int = 0  # nanoseconds


class FrameMaker:
    """Makes one camera's frames, in their order."""

    def __init__(self, settings: RetinaSettings) -> None:
        self._settings = settings
        self._bit_depth = BitDepth(settings.bit_depth)

    def frame(self, decoded: DecodedImages, optics: Optics) -> Frame:
        """Depth that cannot be trusted leaves a frame with no rig, and a fault. Bad images raise an InputError."""
        eyes = [images.checked(eye) for eye in self._bit_depth.to_bytes(decoded.eyes)]
        if decoded.depth is None and len(eyes) == 1:
            eyes = list(images.halves(eyes[0]))
        if self._settings.swapped:
            eyes.reverse()
        optics = optics.for_images_of(images.size_of(eyes[0]))
        frame_id = self._settings.frame_id or decoded.frame_id
        frame = Frame(
            decoded.stamp,
            left=eyes[0],
            right=eyes[1] if decoded.depth is None else None,
            rig=optics.rig,
            frame_id=frame_id or DEFAULT_FRAME_ID,
            skew=decoded.skew,
            fault=optics.fault,
            warning=NO_FAULT
            if frame_id
            else Fault(FaultCode.FRAME_ID, "the images have no frame_id: set the parameter `frame_id`"),
        )
        if decoded.depth is None:
            return frame
        try:
            own_depth.check_same_frame(decoded.frame_id, decoded.depth_frame_id, self._settings)
            return self._with_depth(frame, decoded.depth, optics)
        except InputError as error:
            return replace(frame, rig=None, fault=Fault(FaultCode.BAD_DEPTH, error))

    def _with_depth(self, frame: Frame, depth: Array, optics: Optics) -> Frame:
        size = images.size_of(frame.left)
        image_camera = optics.image_camera(size, self._settings.resized)
        depth_camera = optics.depth_camera
        if depth_camera and optics.rig:
            calibrated_alike = depth_camera.size == optics.rig.size
            resized_alike = size != optics.rig.size and size == images.size_of(depth)
            if calibrated_alike and resized_alike:
                depth_camera = None  # its camera_info was written before the resizing
        metres = own_depth.in_metres(depth, self._settings.depth_unit, optics.depth_unit)
        aligned = own_depth.on_image(metres.values, depth_camera, image_camera)
        return replace(frame, depth=aligned, warning=metres.warning or frame.warning)
