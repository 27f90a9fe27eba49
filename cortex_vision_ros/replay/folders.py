"""A folder of images as a recording: left and right, EuRoC or KITTI."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from cortex_vision_ros.base import images
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.files import read_text
from cortex_vision_ros.camera.calibration.formats import kitti
from cortex_vision_ros.camera.calibration.syntax import parse
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.messages.camera_input import rig_from_files
from cortex_vision_ros.replay.bags import natural_order
from cortex_vision_ros.replay.recording import Moment
from cortex_vision_ros.segregation.stage import SegregatorSettings

FRAME_ID = "left_optical_frame"
LAYOUTS = (
    ("left", "right"),
    ("left", "depth"),
    ("mav0/cam0/data", "mav0/cam1/data"),
    ("cam0/data", "cam1/data"),
    ("image_02/data", "image_03/data"),
    ("image_2", "image_3"),
    ("image_00/data", "image_01/data"),
    ("image_0", "image_1"),
)
KITTI_GREY = ("image_00/data", "image_0")
FLAGS = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH


def pictures_in(folder: Path) -> list[Path]:
    return sorted(
        (p for p in folder.iterdir() if p.suffix.lower() in images.PICTURE_SUFFIXES and p.name[0] != "."),
        key=natural_order,
    )


def _key(path: Path) -> str:
    """What the two eyes' files have in common."""
    return path.stem.lower().replace("left", "").replace("right", "").replace("depth", "")


class FolderRecording:
    def __init__(self, folder: Path, settings: RetinaSettings, rate: float) -> None:
        layout = next((pair for pair in LAYOUTS if all((folder / name).is_dir() for name in pair)), None)
        if not layout and not settings.side_by_side:
            raise InputError(
                f"{folder} is no bag, and has no left/ and right/ folders of images, nor EuRoC's "
                "or KITTI's: check the path"
            )
        self.settings = settings.changed({"depth": "depth" if layout and layout[1] == "depth" else ""})
        lefts = pictures_in(folder / layout[0] if layout else folder)
        rights = {_key(path): path for path in (pictures_in(folder / layout[1]) if layout else lefts)}
        stamps = _stamps(folder, lefts, rate)
        self._pairs = [
            (stamp, left, rights[_key(left)]) for stamp, left in zip(stamps, lefts, strict=True) if _key(left) in rights
        ]
        self.count, self._unpaired = len(self._pairs), len(lefts) + len(rights) - 2 * len(self._pairs)
        if not self._pairs:
            raise InputError(f"{folder} has no left and right images of the same name: name each pair alike")
        rig = rig_from_files(settings) or _own_rig(folder, layout[0] if layout else "", settings.baseline)
        self._rig = StereoRig.of_depth_camera(rig.left) if self.settings.depth else rig

    def moments(self, robot: SegregatorSettings) -> Iterator[Moment]:
        if robot.exclude or robot.mask_topic:
            raise InputError("a folder of images has no /tf and no mask of the robot: clear `exclude` and `mask_topic`")
        return (Moment(pair[0], partial(self._load, *pair)) for pair in self._pairs)

    def _load(self, stamp: int, first: Path, second: Path) -> Frame:
        pictures = [images.read_image(path, FLAGS) for path in dict.fromkeys((first, second))]
        depth = pictures.pop() if self.settings.depth else None
        if depth is not None:
            depth = images.metres_from(depth) if depth.dtype == np.uint16 else images.checked_depth(depth, pictures[0])
        eyes = [images.checked(picture, str(first)) for picture in images.to_bytes(pictures)]
        left, right = images.halves(eyes[0]) if first == second else [*eyes, None][:2]
        return Frame(stamp, np.asarray(left), right, depth, self._rig, self.settings.frame_id or FRAME_ID)

    def stamps_on(self, topic: str) -> set[int]:
        raise InputError(f"a folder of images has no topic {topic}: leave out --only-live")

    def remarks(self) -> list[str]:
        return [f"{self._unpaired} images had no partner of the same name"] * bool(self._unpaired)


def _own_rig(folder: Path, left: str, baseline: float) -> StereoRig:
    beside = [
        path
        for path in (folder / "calib.txt", folder / "calib_cam_to_cam.txt", folder.parent / "calib_cam_to_cam.txt")
        if path.is_file()
    ]
    if not (left.startswith("image_") and beside):
        try:
            return StereoRig.load(folder, baseline=baseline)
        except InputError as error:
            raise InputError(f"{error}. --calibration names files that are elsewhere") from None
    rig = StereoRig.load(beside[0], baseline=baseline)
    if left in KITTI_GREY:
        pair, sized = kitti(parse(beside[0])[0], (0, 1))
        return StereoRig.of(*pair, baseline, sized)
    return rig


def _stamps(folder: Path, lefts: list[Path], rate: float) -> list[int]:
    """EuRoC's file names, KITTI's lists of times, or a steady rate from one second on."""
    if lefts and all(path.stem.isdecimal() and len(path.stem) == 19 for path in lefts):
        return [int(path.stem) for path in lefts]
    for listing in (folder / "times.txt", *(path.parent.parent / "timestamps.txt" for path in lefts[:1])):
        lines = [line.strip() for line in read_text(listing).splitlines() if line.strip()] if listing.is_file() else []
        if lines and len(lines) == len(lefts):
            try:
                return [
                    int(np.datetime64(line, "ns").astype(int)) if ":" in line else round(float(line) * 1e9)
                    for line in lines
                ]
            except (ValueError, OverflowError):
                raise InputError(
                    f"{listing} should have one time a line, in seconds or as 2011-09-26 13:02:25.96"
                ) from None
    return [10**9 + round(k * 1e9 / rate) for k in range(len(lefts))]
