"""What each tool's keys mean."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.calibration.syntax import Document
from cortex_vision_ros.camera.model import Camera, Size, numbers
from cortex_vision_ros.camera.stereo_pair import Pair, ideal_pair, pair_from_transform, rectified_pair, with_baseline

Calibration = tuple[Pair, Callable[[Size], Pair] | None]  # the second makes the pair for a size that the file left open

ZED_MODES = {
    (2208, 1242): "2K",
    (1920, 1080): "FHD",
    (1280, 720): "HD",
    (672, 376): "VGA",
    (1920, 1200): "FHD1200",
    (960, 600): "SVGA",
}
OPENCV_KEYS = {
    "k1": ("M1", "K1", "cameraMatrix1", "left_camera_matrix"),
    "d1": ("D1", "distCoeffs1", "left_distortion_coefficients"),
    "k2": ("M2", "K2", "cameraMatrix2", "right_camera_matrix"),
    "d2": ("D2", "distCoeffs2", "right_distortion_coefficients"),
    "r": ("R", "rotation_matrix"),
    "t": ("T", "translation_vector"),
}


def _number(document: Document, key: str, default: float | None = None) -> float:
    return float(numbers(document[key] if default is None else document.get(key, default), key, 1)[0])


def _matrix(fx: float, fy: float, cx: float, cy: float) -> Array:
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])


def _open_size(make: Callable[[Size], Pair], k: Any) -> Calibration:
    centre = numbers(k, "the camera matrix", 3, 3)[:2, 2]
    return make((round(2 * centre[0]), round(2 * centre[1]))), make


def ros_camera(document: Document) -> Camera:
    size = _number(document, "image_width"), _number(document, "image_height")
    matrices = [
        document[key]
        for key in ("camera_matrix", "distortion_coefficients", "rectification_matrix", "projection_matrix")
    ]
    return Camera.checked(size, *matrices, model=document.get("distortion_model", ""))  # type: ignore[misc]


def _kalibr_camera(document: Document) -> Camera:
    if document.get("camera_model", "pinhole") != "pinhole":
        raise InputError(f"camera_model is {document['camera_model']!r}: calibrate as pinhole-radtan or pinhole-equi")
    distortion = document.get("distortion_coeffs", document.get("distortion_coefficients"))
    k = _matrix(*numbers(document["intrinsics"], "intrinsics", 4))
    return Camera.checked(document["resolution"], k, distortion, model=document["distortion_model"])


def euroc(left: Document, right: Document) -> Pair:
    to_body = [numbers(document["T_BS"], "T_BS", 4, 4) for document in (left, right)]
    return pair_from_transform(_kalibr_camera(left), _kalibr_camera(right), np.linalg.pinv(to_body[1]) @ to_body[0])


def kalibr(document: Document) -> Calibration:
    left, right = document["cam0"], document["cam1"]
    if "T_cn_cnm1" not in right and "T_cam_imu" in right:
        from_imu = [numbers(camera["T_cam_imu"], "T_cam_imu", 4, 4) for camera in (left, right)]
        transform = from_imu[1] @ np.linalg.pinv(from_imu[0])
    else:
        transform = numbers(right["T_cn_cnm1"], "T_cn_cnm1", 4, 4)
    return pair_from_transform(_kalibr_camera(left), _kalibr_camera(right), transform), None


def orb_slam(document: Document) -> Calibration:
    if "LEFT.K" in document:
        left, right = (
            Camera.checked(
                [document[f"{side}.{key}"] for key in ("width", "height")],
                *[document[f"{side}.{key}"] for key in "KDRP"],
            )
            for side in ("LEFT", "RIGHT")
        )
        return (left, right), None
    if "Camera2.fx" in document and "Stereo.T_c1_c2" in document:
        transform = np.linalg.pinv(numbers(document["Stereo.T_c1_c2"], "Stereo.T_c1_c2", 4, 4))
        return pair_from_transform(_orb_camera(document, "Camera1"), _orb_camera(document, "Camera2"), transform), None
    left = _orb_camera(document, "Camera1" if "Camera1.fx" in document else "Camera")
    baseline = (
        _number(document, "Stereo.b") if "Stereo.b" in document else _number(document, "Camera.bf") / left.k[0, 0]
    )
    return (left, with_baseline(left, baseline)), None


def _orb_camera(document: Document, name: str) -> Camera:
    fisheye = document.get("Camera.type") == "KannalaBrandt8"
    k = _matrix(*(_number(document, f"{name}.{key}") for key in ("fx", "fy", "cx", "cy")))
    keys = ("k1", "k2", "k3", "k4") if fisheye else ("k1", "k2", "p1", "p2", "k3")
    distortion = [_number(document, f"{name}.{key}", 0) for key in keys]
    size = document["Camera.width"], document["Camera.height"]
    return Camera.checked(size, k, distortion, model="fisheye" if fisheye else "")


def opencv(document: Document) -> Calibration:
    values = {}
    for name, keys in OPENCV_KEYS.items():
        present = [key for key in keys if key in document]
        if not present:
            raise KeyError(" or ".join(keys))
        values[name] = numbers(document[present[0]], present[0])
    rotation = cv2.Rodrigues(values["r"])[0] if len(values["r"]) == 3 else numbers(values["r"], "R", 3, 3)

    def make(size: Size) -> Pair:
        left, right = (Camera.checked(size, values[f"k{n}"], values[f"d{n}"]) for n in (1, 2))
        return rectified_pair(left, right, rotation, numbers(values["t"], "T", 3))

    for keys in (("image_width", "image_height"), ("width", "height"), ("imageSize",), ("image_size",)):
        if all(key in document for key in keys):
            width, height = numbers([document[key] for key in keys], "the image size", 2)
            return make((int(width), int(height))), None
    return _open_size(make, values["k1"])


def kitti(document: Document, cameras: tuple[int, int] = (2, 3)) -> Calibration:
    """The colour pair, as KITTI ships its images: rectified."""
    projections = [numbers(document[f"P{n}" if "P0" in document else f"P_rect_0{n}"], "P", 3, 4) for n in cameras]

    def make(size: Size) -> Pair:
        left, right = (Camera.checked(size, p[:, :3], [], p=p) for p in projections)
        return left, right

    if "P0" in document:
        return _open_size(make, projections[0][:, :3])
    width, height = numbers(document[f"S_rect_0{cameras[0]}"], "S_rect", 2)
    return make((int(width), int(height))), None


def middlebury(document: Document) -> Calibration:
    size = int(_number(document, "width")), int(_number(document, "height"))
    left, right = (ideal_pair(size, document[key], _number(document, "baseline") / 1000) for key in ("cam0", "cam1"))
    return (left[0], right[1]), None


def zed(document: Document) -> Calibration:
    modes = {size: mode for size, mode in ZED_MODES.items() if f"LEFT_CAM_{mode}" in document}

    def make(size: Size) -> Pair:
        if size not in modes:
            raise InputError(
                f"the images are {size[0]}x{size[1]}, but the ZED file has only {list(modes)}: use one of those"
            )
        mode, stereo = modes[size].lower(), document["STEREO"]
        left, right = (_zed_camera(document[f"{side}_CAM_{mode.upper()}"], size) for side in ("LEFT", "RIGHT"))
        rotation = cv2.Rodrigues(np.array([_number(stereo, f"{axis}_{mode}", 0) for axis in ("rx", "cv", "rz")]))[0]
        millimetres = -_number(stereo, "baseline"), _number(stereo, "ty", 0), _number(stereo, "tz", 0)
        return rectified_pair(left, right, rotation, np.array(millimetres) / 1000)

    return make(next(iter(modes), (0, 0))), make


def _zed_camera(section: Document, size: Size) -> Camera:
    k = _matrix(*(_number(section, key) for key in ("fx", "fy", "cx", "cy")))
    return Camera.checked(size, k, [_number(section, key, 0) for key in ("k1", "k2", "p1", "p2", "k3")])
