"""Find the calibration among the paths that a user gave, and tell its format."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.files import reading
from cortex_vision_ros.camera.calibration import formats
from cortex_vision_ros.camera.calibration.formats import Calibration
from cortex_vision_ros.camera.calibration.syntax import BARE_NUMBERS, Document, parse
from cortex_vision_ros.camera.stereo_pair import is_swapped

Paths = Sequence[str | os.PathLike[str]]

SUFFIXES = (".yaml", ".yml", ".xml", ".txt", ".conf", ".ini")
BOP_NAMES = ("scene_camera.json", "camera.json")
KNOWN_FORMATS = (
    "ROS YAML or ost.txt, Kalibr, ORB-SLAM, OpenCV (M1, D1, M2, D2, R, T), EuRoC, KITTI, Middlebury, ZED, "
    "BOP's JSON or a bare 3x3"
)
BOP_CAMERA_KEYS = {"fx", "fy", "cx", "cy", "width", "height", "depth_scale"}

# The keys that give away a whole rig's format, in the order in which they are tried.
_RIG_KEYS = {
    "kalibr": {"cam0"},
    "orb_slam": {"Camera.fx", "Camera1.fx", "LEFT.K"},
    "kitti": {"P_rect_00", "P_rect_02", "P0"},
    "zed": {"STEREO", *(f"LEFT_CAM_{mode}" for mode in formats.ZED_MODES.values())},
    "opencv": {key for name in ("k1", "k2", "t") for key in formats.OPENCV_KEYS[name]},
}


@dataclass(frozen=True)
class _CalibrationFile:
    path: Path
    document: Document

    @property
    def is_camera(self) -> bool:
        return "camera_matrix" in self.document or ("T_BS" in self.document and "intrinsics" in self.document)

    @property
    def rig_format(self) -> str:
        """Empty if it describes no rig."""
        if isinstance(self.document.get("cam0"), list):
            return "middlebury"
        return next((name for name, keys in _RIG_KEYS.items() if keys & set(self.document)), "")

    @property
    def pinhole_reader(self) -> Callable[[Document], Calibration] | None:
        """For the formats that give one camera matrix, and no distortion."""
        if BARE_NUMBERS in self.document:
            return formats.bare_matrix
        if formats.bop_frames(self.document):
            return formats.bop_scene
        # A further key may be a distortion, which must not be passed over.
        if {"fx", "fy"} <= set(self.document) <= BOP_CAMERA_KEYS:
            return formats.bop_camera
        return None


@contextmanager
def naming(paths: Paths) -> Iterator[None]:
    """Say which calibration an InputError is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"calibration {', '.join(map(str, paths))}: {error}") from None


def read_calibration(paths: Paths, topics: Sequence[str] = (), kitti_grey: bool = False) -> Calibration:
    """From files or folders. The left and right `topics` choose among a Kalibr chain's cameras."""
    found: list[_CalibrationFile] = []
    for given in paths:
        path = Path(os.path.expanduser(given))  # noqa: PTH111 - Path's own raises on "~nobody"
        with reading(path):
            found += _documents(path)
    cameras = [entry for entry in found if entry.is_camera]
    rigs = [entry for entry in found if entry.rig_format]
    pinholes = [] if cameras or rigs else [entry for entry in found if entry.pinhole_reader]
    if len(pinholes) == 1 and (read := pinholes[0].pinhole_reader):
        return read(pinholes[0].document)
    if len(cameras) > 2:  # camera_calibration saves the same pair as YAML files and as ost.txt
        cameras = [entry for entry in cameras if entry.path.suffix != ".txt"]
    try:
        if len(cameras) == 2 or (len(cameras) == 1 and not rigs):
            by_names = _of_cameras(_left_then_right(cameras))
            if len(paths) == 2 and is_swapped(by_names.cameras):  # the names are wrong, so the user's order counts
                return _of_cameras([camera.document for camera in cameras])
            return by_names
        if len(rigs) == 1:
            return _of_rig(rigs[0], topics, kitti_grey)
        if _are_halves_of_one(rigs):
            return formats.opencv(rigs[0].document | rigs[1].document)
    except cv2.error:
        raise InputError("OpenCV cannot rectify with these values: export the calibration again") from None
    names = ", ".join(sorted({entry.path.name for entry in cameras + rigs + pinholes}))
    if names:
        raise InputError(f"there are several ({names}): name the one to use")
    raise InputError(f"none found: give {KNOWN_FORMATS}")


def calibration_files(path: Path) -> list[Path]:
    """The file itself, or those of a folder that may hold a calibration."""
    if not path.is_dir():
        return [path]
    files = [file for file in sorted(path.iterdir()) if file.suffix.lower() in SUFFIXES and file.name[0] != "."]
    files += sorted([*path.glob("cam[01]/sensor.yaml"), *path.glob("mav0/cam[01]/sensor.yaml")])
    return files + [path / name for name in BOP_NAMES if (path / name).exists()][:1]


def _documents(path: Path) -> list[_CalibrationFile]:
    if not path.is_dir():
        return [_CalibrationFile(path, document) for document in parse(path)]
    found: list[_CalibrationFile] = []
    errors: list[InputError] = []
    for file in calibration_files(path):
        try:
            found += [_CalibrationFile(file, document) for document in parse(file)]
        except InputError as error:
            errors.append(error)  # a folder may hold other things too
    found = [entry for entry in found if _is_calibration(entry)]
    if errors and (not found or (len(found) == 1 and found[0].is_camera)):
        raise errors[0]
    return found


def _is_calibration(entry: _CalibrationFile) -> bool:
    if BARE_NUMBERS in entry.document:
        return formats.holds_bare_matrix(entry.document)
    return bool(entry.is_camera or entry.rig_format or entry.pinhole_reader)


def _of_cameras(documents: list[Document]) -> Calibration:
    if "T_BS" not in documents[0]:
        return Calibration([formats.ros_camera(document) for document in documents])
    if len(documents) == 1:
        return Calibration([formats.kalibr_camera(documents[0])])
    return formats.euroc(*documents)


def _of_rig(rig: _CalibrationFile, topics: Sequence[str], kitti_grey: bool) -> Calibration:
    if rig.rig_format == "kalibr":
        return formats.kalibr(rig.document, topics)
    if rig.rig_format == "kitti":
        return formats.kitti(rig.document, kitti_grey)
    readers = {
        "middlebury": formats.middlebury,
        "orb_slam": formats.orb_slam,
        "zed": formats.zed,
        "opencv": formats.opencv,
    }
    return readers[rig.rig_format](rig.document)


def _are_halves_of_one(rigs: list[_CalibrationFile]) -> bool:
    """OpenCV's sample saves intrinsics and extrinsics apart."""
    if [rig.rig_format for rig in rigs] != ["opencv", "opencv"]:
        return False
    first, second = (rig.document for rig in rigs)
    return all(first[key] == second[key] for key in set(first) & set(second) & _RIG_KEYS["opencv"])


def _left_then_right(cameras: list[_CalibrationFile]) -> list[Document]:
    """Names decide where they say which is which, and otherwise the order."""
    documents = [camera.document for camera in cameras]
    for labels in (
        [camera.path.stem for camera in cameras],
        [str(document.get("camera_name")) for document in documents],
        [camera.path.parent.name for camera in cameras],
    ):
        sides = [_side_in(label) for label in labels]
        if sides == ["right", "left"]:
            return documents[::-1]
        if sides == ["left", "right"]:
            break
    return documents


def _side_in(label: str) -> str:
    words = re.findall("left|right|cam0|cam1", label.lower())
    if not words:
        return ""
    return "left" if words[-1] in ("left", "cam0") else "right"
