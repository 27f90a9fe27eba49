"""A folder of images as a recording: left and right, colour and depth, EuRoC, KITTI or TUM."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2

from cortex_vision_ros.base import images
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.camera.frames import DecodedImages, FrameMaker, Optics
from cortex_vision_ros.camera.pairing import Pairer, Timed
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.replay.bags import natural_order
from cortex_vision_ros.replay.listings import stamps_in_names, stamps_of
from cortex_vision_ros.replay.recording import Moment
from cortex_vision_ros.segregation.stage import SegregatorSettings

DEPTH = "depth"
# The folders of the left images, and of the right ones or the depth.
LAYOUTS = (
    ("left", "right"),
    ("left", DEPTH),
    ("rgb", DEPTH),
    ("color", DEPTH),
    ("mav0/cam0/data", "mav0/cam1/data"),
    ("cam0/data", "cam1/data"),
    ("image_02/data", "image_03/data"),
    ("image_2", "image_3"),
    ("image_00/data", "image_01/data"),
    ("image_0", "image_1"),
)
KITTI_GREY = ("image_00/data", "image_0")
TUM_LISTINGS = ("rgb.txt", "depth.txt")
TUM_DEPTH_UNIT_M = 1 / 5000  # one step of its 16-bit depth
IMREAD_FLAGS = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH


@dataclass(frozen=True)
class _Files:
    """One moment's."""

    stamp: int
    first: Path
    second: Path | None = None  # None if the first holds both eyes
    skew: int = 0


class FileRecording:
    """What folders and videos have in common: they hold images, and nothing else."""

    def check_needs_no_topics(self, robot: SegregatorSettings) -> None:
        if robot.exclude or robot.mask_topic:
            raise InputError("images and videos have no /tf and no mask of the robot: clear `exclude` and `mask_topic`")

    def stamps_on(self, topic: str) -> set[int]:
        raise InputError(f"images and videos have no topic {topic}: leave out --only-live")


class FolderRecording(FileRecording):
    def __init__(self, folder: Path, settings: RetinaSettings, rate: float) -> None:
        layout = layout_of(folder)
        if layout is None and not settings.side_by_side:
            raise InputError(
                f"{folder} is no bag, and has no left/ and right/ folders of images, nor EuRoC's, "
                "KITTI's or TUM's: check the path"
            )
        has_depth = layout is not None and layout[1] == DEPTH
        self.settings = settings.changed({"depth": DEPTH if has_depth else ""})
        lefts = pictures_in(folder / layout[0] if layout else folder)
        stamps = stamps_of(folder, lefts, rate)
        if layout is None:
            self._files = [_Files(stamp, file) for stamp, file in zip(stamps, lefts, strict=True)]
            self._unpaired = 0
        else:
            second_files = pictures_in(folder / layout[1])
            self._files = _paired(lefts, stamps, second_files, self.settings)
            self._unpaired = len(lefts) + len(second_files) - 2 * len(self._files)
        self.count = len(self._files)
        if not self._files:
            raise InputError(f"{folder} has no left and right images of the same name: name each pair alike")
        self._optics = optics_for(folder, self.settings, layout[0] if layout else "")
        if not self._optics.depth_unit and all((folder / name).is_file() for name in TUM_LISTINGS):
            self._optics = replace(self._optics, depth_unit=TUM_DEPTH_UNIT_M)

    def moments(self, robot: SegregatorSettings) -> Iterator[Moment]:
        self.check_needs_no_topics(robot)
        maker = FrameMaker(self.settings)
        return (Moment(files.stamp, partial(self._load, files, maker)) for files in self._files)

    def losses(self) -> list[str]:
        return []

    def remarks(self) -> list[str]:
        return [f"{self._unpaired} images had no partner of the same name or time"] if self._unpaired else []

    def _load(self, files: _Files, maker: FrameMaker) -> Frame:
        eyes = [images.read_image(path, IMREAD_FLAGS) for path in (files.first, files.second) if path]
        depth = eyes.pop() if self.settings.depth else None
        if depth is not None and (depth.ndim != 2 or (depth.dtype != "uint16" and depth.dtype.kind != "f")):
            raise InputError(f"{files.second} is {depth.dtype} of shape {depth.shape}: give depth as a 16-bit PNG")
        try:
            return maker.frame(DecodedImages(files.stamp, eyes, depth, skew=files.skew), self._optics)
        except InputError as error:
            raise InputError(f"{files.first}: {error}") from None


def layout_of(folder: Path) -> tuple[str, str] | None:
    return next((pair for pair in LAYOUTS if all((folder / name).is_dir() for name in pair)), None)


def pictures_in(folder: Path) -> list[Path]:
    files = [file for file in folder.iterdir() if file.suffix.lower() in images.PICTURE_SUFFIXES]
    return sorted((file for file in files if not file.name.startswith(".")), key=natural_order)


def optics_for(folder: Path, settings: RetinaSettings, left_folder: str = "") -> Optics:
    """By the parameter `calibration`, or else by the files that lie with the images."""
    kitti_grey = left_folder in KITTI_GREY
    if settings.calibration:
        return Optics.from_files(settings, kitti_grey=kitti_grey)
    if left_folder.startswith("image_"):
        for file in (folder / "calib.txt", folder / "calib_cam_to_cam.txt", folder.parent / "calib_cam_to_cam.txt"):
            if file.is_file():
                return Optics.from_files(settings, file, kitti_grey=kitti_grey)
    try:
        return Optics.from_files(settings, folder)
    except InputError as error:
        raise InputError(f"{error}. --calibration names files that are elsewhere") from None


def _paired(lefts: list[Path], stamps: list[int], second_files: list[Path], settings: RetinaSettings) -> list[_Files]:
    """By time where the names are times, and otherwise by name."""
    second_stamps = stamps_in_names(second_files)
    if second_stamps is None or stamps_in_names(lefts) is None:
        partners = {_shared_name(path): path for path in second_files}
        return [
            _Files(stamp, left, partners[_shared_name(left)])
            for stamp, left in zip(stamps, lefts, strict=True)
            if _shared_name(left) in partners
        ]
    pairer: Pairer[Path] = Pairer(round(settings.max_skew * 1e9), second_is_depth=bool(settings.depth))
    entries = [(stamp, 0, path) for stamp, path in zip(stamps, lefts, strict=True)]
    entries += [(stamp, 1, path) for stamp, path in zip(second_stamps, second_files, strict=True)]
    pairs = (pairer.add(side, Timed(path, stamp, stamp)) for stamp, side, path in sorted(entries))
    return [_Files(pair.stamp_ns, pair.first, pair.second, pair.skew_ns) for pair in pairs if pair]


def _shared_name(path: Path) -> str:
    """What the two files of a pair have in common."""
    name = path.stem.lower()
    for word in ("left", "right", "depth", "rgb", "color"):
        name = name.replace(word, "")
    return name
