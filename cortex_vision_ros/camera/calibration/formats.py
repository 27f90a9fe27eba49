"""What each tool's keys mean."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.calibration.syntax import BARE_NUMBERS, UNFINISHED, Document
from cortex_vision_ros.camera.model import FISHEYE_MODELS, Camera, Size, numbers, size_in_words
from cortex_vision_ros.camera.stereo_pair import (
    Pair,
    camera_matrix,
    is_swapped,
    pair_from_transform,
    rectified_pair,
    with_baseline,
)

ZED_MODES = {
    (2208, 1242): "2K",
    (1920, 1080): "FHD",
    (1280, 720): "HD",
    (672, 376): "VGA",
    (1920, 1200): "FHD1200",
    (960, 600): "SVGA",
}
ZED_AXES = ("rx", "cv", "rz")  # the keys of the rotation about x, y and z
OPENCV_KEYS = {
    "k1": ("M1", "K1", "cameraMatrix1", "left_camera_matrix"),
    "d1": ("D1", "distCoeffs1", "left_distortion_coefficients"),
    "k2": ("M2", "K2", "cameraMatrix2", "right_camera_matrix"),
    "d2": ("D2", "distCoeffs2", "right_distortion_coefficients"),
    "r": ("R", "rotation_matrix"),
    "t": ("T", "translation_vector"),
}
OPENCV_SIZE_KEYS = (("image_width", "image_height"), ("width", "height"), ("imageSize",), ("image_size",))
PINHOLE_COEFFICIENTS = ("k1", "k2", "p1", "p2", "k3")
FISHEYE_COEFFICIENTS = ("k1", "k2", "k3", "k4")
BOP_DEPTH_SCALES = (0.01, 10.0)  # millimetres a step. Other tools write metres a step, or steps a metre, under that key


@dataclass(frozen=True)
class Calibration:
    cameras: Sequence[Camera]  # left and right, or one alone
    cameras_at: Callable[[Size], Sequence[Camera]] | None = None  # for a size that the file left open
    depth_unit: float = 0.0  # metres a step of 16-bit depth, or 0 if the file does not say


class MissingKeyError(InputError):
    def __init__(self, key: str) -> None:
        super().__init__(f"the key {key} is missing: give the whole file, as its tool wrote it")


def _value(document: object, key: str) -> object:
    if not isinstance(document, dict) or key not in document:
        raise MissingKeyError(key)
    return document[key]


def _section(document: Document, key: str) -> Document:
    section = _value(document, key)
    if not isinstance(section, dict):
        raise InputError(f"{key} is {section!r:.60}, with no keys below it: give the whole file, as its tool wrote it")
    return section


def _numbers(document: Document, key: str, *shape: int) -> Array:
    value = _value(document, key)
    if UNFINISHED in str(value):
        raise InputError(
            f"the file ends within {key}, so it may be cut short: copy it again or, if it is whole, "
            "end it with a line break"
        )
    return numbers(value, key, *shape)


def _harmless_if_cut(document: Document, key: str, *shape: int) -> Array:
    """For a size, which the images must match, and for P, whose last number is not used."""
    value = _value(document, key)
    if isinstance(value, str):
        value = value.removesuffix(UNFINISHED)
    elif isinstance(value, list) and value and isinstance(value[-1], str):
        value = [*value[:-1], value[-1].removesuffix(UNFINISHED)]
    return numbers(value, key, *shape)


def _number(document: Document, key: str, default: float | None = None) -> float:
    if default is not None and key not in document:
        return default
    return float(_numbers(document, key, 1)[0])


def _size(document: Document, *keys: str) -> Size:
    """From one key or two."""
    sides = np.concatenate([_harmless_if_cut(document, key) for key in keys])
    width, height = numbers(sides, "the image size", 2)
    return int(width), int(height)


def _matrix(document: Document, prefix: str = "") -> Array:
    return camera_matrix(*(_number(document, prefix + key) for key in ("fx", "fy", "cx", "cy")))


def _of_open_size(cameras_at: Callable[[Size], Sequence[Camera]], k: Array) -> Calibration:
    """Until the images come, their size is guessed from the principal point."""
    x, y = k[:2, 2]
    if min(x, y) < 1:
        x, y = 320, 240  # so that the error is about the matrix
    return Calibration(cameras_at((round(2 * x), round(2 * y))), cameras_at)


def _pinhole(k: Array) -> Calibration:
    """One camera with no distortion, for images of any size that its principal point allows."""
    if not _is_camera_matrix(k):
        raise InputError(f"{k.ravel().tolist()} is no camera matrix: give fx 0 cx, 0 fy cy, 0 0 1, in pixels")
    return _of_open_size(lambda size: [Camera.checked(size, k, [])], k)


def _is_camera_matrix(k: Array) -> bool:
    """A transposed one counts, so that its error can say so."""
    return bool(min(k[0, 0], k[1, 1]) > 1 and k[2, 2] == 1 and 0 in (k[0, 1], k[1, 0]))


def holds_bare_matrix(document: Document) -> bool:
    """Whether a file's bare numbers are a camera matrix, rather than times or a pose."""
    try:
        return _is_camera_matrix(numbers(document.get(BARE_NUMBERS), BARE_NUMBERS, 3, 3))
    except InputError:
        return False


def bare_matrix(document: Document) -> Calibration:
    words = document[BARE_NUMBERS]
    if len(words) != 9:
        raise InputError(
            f"it has {len(words)} numbers and no keys, {' '.join(words):.100}: give the 9 of a camera matrix"
        )
    return _pinhole(numbers(words, "the camera matrix", 3, 3))


def bop_frames(document: Document) -> list[Document]:
    """The entries of BOP's scene_camera.json, one a frame, or the file itself if it is one such entry."""
    return [entry for entry in (document, *document.values()) if isinstance(entry, dict) and "cam_K" in entry]


def bop_scene(document: Document) -> Calibration:
    frames = bop_frames(document)
    k = _numbers(frames[0], "cam_K", 3, 3)
    depth_unit = _bop_depth_unit(frames[0])
    for frame in frames[1:]:
        if not np.allclose(_numbers(frame, "cam_K", 3, 3), k, atol=0.05) or _bop_depth_unit(frame) != depth_unit:
            raise InputError("cam_K or depth_scale changes from frame to frame: give frames that share one camera")
    return replace(_pinhole(k), depth_unit=depth_unit)


def bop_camera(document: Document) -> Calibration:
    """BOP's camera.json."""
    camera = Camera.checked(_size(document, "width", "height"), _matrix(document), [])
    return Calibration([camera], depth_unit=_bop_depth_unit(document))


def _bop_depth_unit(document: Document) -> float:
    """Metres a step, or 0 if the file does not say."""
    scale = _number(document, "depth_scale", 0)
    if scale and not BOP_DEPTH_SCALES[0] <= scale <= BOP_DEPTH_SCALES[1]:
        raise InputError(f"depth_scale is {scale:g}: give the millimetres in one step of depth, as BOP does")
    return scale / 1000


def ros_camera(document: Document) -> Camera:
    return Camera.checked(
        _size(document, "image_width", "image_height"),
        _numbers(document, "camera_matrix", 3, 3),
        _numbers(document, "distortion_coefficients"),
        _numbers(document, "rectification_matrix", 3, 3),
        _harmless_if_cut(document, "projection_matrix", 3, 4),
        document.get("distortion_model", ""),
    )


def kalibr_camera(document: Document) -> Camera:
    """EuRoC's sensor.yaml has the same keys, but for one."""
    if str(document.get("camera_model", "pinhole")).lower() != "pinhole":
        raise InputError(f"camera_model is {document['camera_model']!r}: calibrate as pinhole-radtan or pinhole-equi")
    key = "distortion_coefficients" if "distortion_coefficients" in document else "distortion_coeffs"
    distortion = _numbers(document, key)
    if 0 < len(distortion) < 4:
        raise InputError(f"{key} is {distortion.tolist()}: give 4 numbers")
    if not document.get("distortion_model"):
        raise MissingKeyError("distortion_model")
    k = camera_matrix(*_numbers(document, "intrinsics", 4))
    return Camera.checked(_size(document, "resolution"), k, distortion, model=document["distortion_model"])


def euroc(left: Document, right: Document) -> Calibration:
    left_to_right = np.linalg.pinv(_numbers(right, "T_BS", 4, 4)) @ _numbers(left, "T_BS", 4, 4)
    return Calibration(pair_from_transform(kalibr_camera(left), kalibr_camera(right), left_to_right))


def kalibr(document: Document, topics: Sequence[str] = ()) -> Calibration:
    """The cameras whose rostopic the left and right `topics` are, or else cam0 and cam1. OpenVINS's files too."""
    chain: list[Document] = []
    while f"cam{len(chain)}" in document:
        chain.append(_section(document, f"cam{len(chain)}"))
    if len(chain) == 1:
        return Calibration([kalibr_camera(chain[0])])
    named = [index for topic in topics for index, camera in enumerate(chain) if _is_on(camera, topic)]
    are_named = len(named) == len(set(named)) == 2
    left, right = named if are_named else (0, 1)
    cameras = pair_from_transform(kalibr_camera(chain[left]), kalibr_camera(chain[right]), _between(chain, left, right))
    if are_named and is_swapped(cameras):
        raise InputError(
            f"in the file cam{left} is to the right of cam{right}, so the cameras are swapped: "
            f"give cam{right}'s rostopic as `left` and cam{left}'s as `right`"
        )
    return Calibration(cameras)


def _is_on(camera: Document, topic: str) -> bool:
    """The topic may be a compressed copy of the camera's."""
    own = str(camera.get("rostopic", "")).strip("/")
    return bool(own) and own in (topic.strip("/"), topic.strip("/").rpartition("/")[0])


def _between(chain: list[Document], source: int, target: int) -> Array:
    """The 4x4 that takes a point from one camera's frame to another's."""
    if source > target:
        return np.linalg.pinv(_between(chain, target, source))
    if "T_cn_cnm1" not in chain[target]:
        if "T_cam_imu" in chain[target]:
            from_imu = _numbers(chain[source], "T_cam_imu", 4, 4)
            return _numbers(chain[target], "T_cam_imu", 4, 4) @ np.linalg.pinv(from_imu)
        if "T_imu_cam" in chain[target]:
            to_imu = _numbers(chain[source], "T_imu_cam", 4, 4)
            return np.linalg.pinv(_numbers(chain[target], "T_imu_cam", 4, 4)) @ to_imu
    transform = np.eye(4)
    for camera in chain[source + 1 : target + 1]:
        transform = _numbers(camera, "T_cn_cnm1", 4, 4) @ transform
    return transform


def orb_slam(document: Document) -> Calibration:
    if any(key.startswith("LEFT.") for key in document):
        return Calibration([_orb_rectifying_camera(document, side) for side in ("LEFT", "RIGHT")])
    left = _orb_camera(document, "Camera1" if "Camera1.fx" in document else "Camera")
    if "Camera2.fx" in document and ("Stereo.T_c1_c2" in document or "Stereo.b" not in document):
        left_to_right = np.linalg.pinv(_numbers(document, "Stereo.T_c1_c2", 4, 4))
        return Calibration(pair_from_transform(left, _orb_camera(document, "Camera2"), left_to_right))
    steps_a_metre = _number(document, "RGBD.DepthMapFactor" if "Camera1.fx" in document else "DepthMapFactor", 0)
    depth_unit = 1 / steps_a_metre if steps_a_metre > 1 else 0.0  # 1 is what people write for float metres
    if "Stereo.b" in document:
        baseline = _number(document, "Stereo.b")
    elif "Camera.bf" in document:
        baseline = _number(document, "Camera.bf") / left.k[0, 0]
    else:
        return Calibration([left], depth_unit=depth_unit)
    return Calibration([left, with_baseline(left, baseline)], depth_unit=depth_unit)


def _orb_rectifying_camera(document: Document, side: str) -> Camera:
    k, d, r, p = (_numbers(document, f"{side}.{key}") for key in "KDRP")
    return Camera.checked(_size(document, f"{side}.width", f"{side}.height"), k, d, r, p, "plumb_bob")


def _orb_camera(document: Document, name: str) -> Camera:
    is_fisheye = str(document.get("Camera.type")).lower() in FISHEYE_MODELS
    keys = FISHEYE_COEFFICIENTS if is_fisheye else PINHOLE_COEFFICIENTS
    return Camera.checked(
        _size(document, "Camera.width", "Camera.height"),
        _matrix(document, f"{name}."),
        _coefficients(document, [f"{name}.{key}" for key in keys]),
        model="fisheye" if is_fisheye else "plumb_bob",
    )


def _coefficients(document: Document, keys: Sequence[str]) -> list[float]:
    return [_number(document, key, 0) for key in keys]


def opencv(document: Document) -> Calibration:
    """cv2.stereoCalibrate's results, or cv2.fisheye's."""
    values = {name: _first_present(document, keys) for name, keys in OPENCV_KEYS.items()}
    rotation = cv2.Rodrigues(values["r"])[0] if len(values["r"]) == 3 else numbers(values["r"], "R", 3, 3)
    translation = numbers(values["t"], "T", 3)
    stated_model = "".join(np.ravel(document.get("distortion_model", ""))).strip('"')

    def cameras_at(size: Size) -> Pair:
        def lenses(model: str) -> list[Camera]:
            return [Camera.checked(size, values[f"k{eye}"], values[f"d{eye}"], model=model) for eye in (1, 2)]

        left, right = lenses(stated_model)
        if left.fisheye != right.fisheye:  # one tool calibrated both, and only one's coefficients show which
            left, right = lenses("fisheye")
        return rectified_pair(left, right, rotation, translation)

    for keys in OPENCV_SIZE_KEYS:
        if all(key in document for key in keys):
            return Calibration(cameras_at(_size(document, *keys)))
    return _of_open_size(cameras_at, numbers(values["k1"], "the camera matrix", 3, 3))


def _first_present(document: Document, keys: Sequence[str]) -> Array:
    for key in keys:
        if key in document:
            return _numbers(document, key)
    raise MissingKeyError(" or ".join(keys))


def kitti(document: Document, grey: bool = False) -> Calibration:
    """The colour pair or the grey one, as KITTI ships its images: rectified."""
    eyes = (0, 1) if grey else (2, 3)
    is_odometry = "P0" in document
    projections = [_harmless_if_cut(document, f"P{eye}" if is_odometry else f"P_rect_0{eye}", 3, 4) for eye in eyes]

    def cameras_at(size: Size) -> Pair:
        left, right = (Camera.checked(size, p[:, :3], [], p=p) for p in projections)
        return left, right

    if is_odometry:
        return _of_open_size(cameras_at, projections[0])
    return Calibration(cameras_at(_size(document, f"S_rect_0{eyes[0]}")))


def middlebury(document: Document) -> Calibration:
    size = _size(document, "width", "height")
    left, right = (Camera.checked(size, _numbers(document, key, 3, 3), []) for key in ("cam0", "cam1"))
    return Calibration([left, with_baseline(right, _number(document, "baseline") / 1000)])


def zed(document: Document) -> Calibration:
    modes = {size: mode for size, mode in ZED_MODES.items() if f"LEFT_CAM_{mode}" in document}
    if not modes:
        raise MissingKeyError("LEFT_CAM_HD")
    stereo = _section(document, "STEREO")
    millimetres = np.array([-_number(stereo, "baseline"), _number(stereo, "ty", 0), _number(stereo, "tz", 0)])

    def cameras_at(size: Size) -> Pair:
        if size not in modes:
            known = ", ".join(map(size_in_words, modes))
            raise InputError(f"the images are {size_in_words(size)}, but the ZED file has only {known}: use one")
        mode = modes[size]
        left, right = (_zed_camera(_section(document, f"{side}_CAM_{mode}"), size) for side in ("LEFT", "RIGHT"))
        # The angles come last, and a real camera's file has them: without them it was cut short.
        default = None if left.is_distorted else 0.0
        angles = np.array([_number(stereo, f"{axis}_{mode.lower()}", default) for axis in ZED_AXES])
        return rectified_pair(left, right, cv2.Rodrigues(angles)[0], millimetres / 1000)

    return Calibration(cameras_at(next(iter(modes))), cameras_at)


def _zed_camera(section: Document, size: Size) -> Camera:
    return Camera.checked(size, _matrix(section), _coefficients(section, PINHOLE_COEFFICIENTS), model="plumb_bob")
