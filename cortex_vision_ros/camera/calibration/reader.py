"""Find the calibration among the paths that a user gave, and tell its format."""

import re
from collections.abc import Callable
from pathlib import Path

import cv2

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.camera.calibration import formats
from cortex_vision_ros.camera.calibration.syntax import Document, parse

SUFFIXES = (".yaml", ".yml", ".xml", ".txt", ".conf", ".ini")
KNOWN = "ROS YAML or ost.txt, Kalibr, ORB-SLAM, OpenCV (M1, D1, M2, D2, R, T), EuRoC, KITTI, Middlebury or ZED"

Reader = Callable[[Document], formats.Calibration]
_RIG_KEYS: dict[str, Reader] = {
    "cam0": formats.kalibr, "Camera.fx": formats.orb_slam, "Camera1.fx": formats.orb_slam, "LEFT.K": formats.orb_slam,
    "P_rect_00": formats.kitti, "P_rect_02": formats.kitti, "P0": formats.kitti, "STEREO": formats.zed,
}  # fmt: skip
_OPENCV_KEYS = {key for name in ("k1", "k2", "t") for key in formats.OPENCV_KEYS[name]}


def read_calibration(paths: list[Path]) -> formats.Calibration:
    found = [entry for path in paths for entry in _documents(path)]
    try:
        return _interpret(found)
    except KeyError as key:
        raise InputError(f"the key {key} is missing: give the whole file, as its tool wrote it") from None
    except (TypeError, AttributeError, cv2.error):
        raise InputError(
            "the values are not laid out as their tool writes them: export the calibration again"
        ) from None


def _documents(path: Path) -> list[tuple[Path, Document]]:
    if not path.is_dir():
        return [(path, document) for document in parse(path)]
    files = [file for file in sorted(path.iterdir()) if file.suffix.lower() in SUFFIXES and file.name[0] != "."]
    files += sorted([*path.glob("cam[01]/sensor.yaml"), *path.glob("mav0/cam[01]/sensor.yaml")])
    found, errors = [], []
    for file in files:
        try:
            found += [(file, document) for document in parse(file) if _is_camera(document) or _reader(document)]
        except InputError as error:
            errors.append(error)  # a folder may hold other things too
    if errors and (not found or (len(found) == 1 and _is_camera(found[0][1]))):
        raise errors[0]
    return found


def _is_camera(document: Document) -> bool:
    return "camera_matrix" in document or ("T_BS" in document and "intrinsics" in document)


def _reader(document: Document) -> Reader | None:
    if isinstance(document.get("cam0"), list):
        return formats.middlebury
    readers = [reader for key, reader in _RIG_KEYS.items() if key in document]
    return readers[0] if readers else formats.opencv if _OPENCV_KEYS & set(document) else None


def _interpret(found: list[tuple[Path, Document]]) -> formats.Calibration:
    cameras = [entry for entry in found if _is_camera(entry[1])]
    rigs = [(path, document, reader) for path, document in found if (reader := _reader(document))]
    if len(cameras) > 2:  # camera_calibration saves the same pair as YAML files and as ost.txt
        cameras = [entry for entry in cameras if entry[0].suffix != ".txt"]
    if len(cameras) == 2:
        left, right = _left_then_right(cameras)
        return formats.euroc(left, right) if "T_BS" in left else (
            formats.ros_camera(left),
            formats.ros_camera(right),
        ), None
    if rigs and all(reader is formats.opencv for _, _, reader in rigs) and len(rigs) <= 2:
        first, last = rigs[0][1], rigs[-1][1]
        if all(first[key] == last[key] for key in set(first) & set(last) & _OPENCV_KEYS):
            return formats.opencv(first | last)
    if len(rigs) == 1:
        return rigs[0][2](rigs[0][1])
    names = ", ".join(sorted({path.name for path, _ in cameras} | {path.name for path, _, _ in rigs}))
    if len(cameras) == 1 and not rigs:
        raise InputError(f"{names} describes one camera: give the left and right files, or their folder")
    raise InputError(f"there are several ({names}): name the one to use" if names else f"none found: give {KNOWN}")


def _left_then_right(cameras: list[tuple[Path, Document]]) -> list[Document]:
    """Names decide where they say which is which, and otherwise the order."""
    for label in (
        lambda path, _: path.stem,
        lambda _, document: str(document.get("camera_name")),
        lambda path, _: path.parent.name,
    ):
        sides = [re.findall("left|right|cam0|cam1", label(*camera).lower())[-1:] for camera in cameras]
        if sides in ([["right"], ["left"]], [["cam1"], ["cam0"]]):
            return [cameras[1][1], cameras[0][1]]
        if all(sides) and sides[0] != sides[1]:
            break
    return [cameras[0][1], cameras[1][1]]
