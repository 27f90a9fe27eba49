"""One rig, written as each tool writes it."""

import cv2
import numpy as np
import pytest
import yaml

from cortex_vision_ros import StereoRig

K = np.array([[700.0, 0, 639.5], [0, 700, 359.5], [0, 0, 1]])
LEFT_P, RIGHT_P = np.c_[K, np.zeros(3)], np.c_[K, [-84, 0, 0]]


def words(values):
    return " ".join(f"{value:g}" for value in np.ravel(values))


def ros_yaml(name, p):
    matrices = {
        "camera_matrix": K,
        "distortion_coefficients": np.zeros((1, 5)),
        "rectification_matrix": np.eye(3),
        "projection_matrix": p,
    }
    fields = {key: {"rows": len(m), "cols": m.shape[1], "data": m.ravel().tolist()} for key, m in matrices.items()}
    return yaml.dump(
        {"image_width": 1280, "image_height": 720, "camera_name": name, "distortion_model": "plumb_bob", **fields}
    )


def ost(name, p):
    return (
        f"# oST version 5.0 parameters\n[image]\nwidth\n1280\nheight\n720\n[stereo/{name}]\ncamera matrix\n"
        f"{words(K)}\ndistortion\n0 0 0 0 0\nrectification\n{words(np.eye(3))}\nprojection\n{words(p)}\n"
    )


def storage(suffix, **values):
    file = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    for key, value in values.items():
        file.write(key, value)
    return file.releaseAndGetString()


def moved(x):
    return (np.eye(4) + x * np.eye(4, k=3)).tolist()


LENS = {
    "camera_model": "pinhole",
    "intrinsics": [700, 700, 639.5, 359.5],
    "resolution": [1280, 720],
    "distortion_model": "radtan",
}
INTRINSICS = {"M1": K, "D1": np.zeros((1, 5)), "M2": K, "D2": np.zeros((1, 5))}
EXTRINSICS = {"R": np.eye(3), "T": np.array([[-0.12], [0], [0]])}
ZED_LENS = "fx=700\nfy=700\ncx=639.5\ncy=359.5\nk1=0\n"
FORMATS = {
    "ros": {"left.yaml": ros_yaml("left", LEFT_P), "right.yaml": ros_yaml("right", RIGHT_P)},
    "ost": {"ost.txt": ost("left", LEFT_P) + ost("right", RIGHT_P)},
    "kalibr": {
        "camchain.yaml": yaml.dump({"cam0": LENS | {"distortion_coeffs": [0] * 4}})
        + yaml.dump({"cam1": LENS | {"distortion_coeffs": [0] * 4, "T_cn_cnm1": moved(-0.12)}})
    },
    "euroc": {
        f"cam{n}/sensor.yaml": "%YAML:1.0\n"
        + yaml.dump(LENS | {"distortion_coefficients": [0] * 4, "T_BS": {"data": np.ravel(moved(0.12 * n)).tolist()}})
        for n in (0, 1)
    },
    "orb-slam": {
        "rig.yaml": (
            "%YAML:1.0\nCamera.fx: 700\nCamera.fy:700\nCamera.cx: 639.5\nCamera.cy: 359.5\nCamera.width: "
            "1280\nCamera.height: 720\nCamera.bf: 84\n"
        )
    },
    "opencv": {"intrinsics.yml": storage(".yml", **INTRINSICS), "extrinsics.yml": storage(".yml", **EXTRINSICS)},
    "opencv xml": {"rig.xml": storage(".xml", **INTRINSICS, **EXTRINSICS)},
    "kitti": {
        "calib_cam_to_cam.txt": (
            f"calib_time: 09-Jan-2012 13:58:50\nS_rect_02: 1280 720\nP_rect_02: {words(LEFT_P)}\n"
            f"P_rect_03: {words(RIGHT_P)}\n"
        )
    },
    "middlebury": {
        "calib.txt": (
            "cam0=[700 0 639.5; 0 700 359.5; 0 0 1]\ncam1=[700 0 639.5; 0 700 359.5; 0 0 1]\n"
            "baseline=120\nwidth=1280\nheight=720\n"
        )
    },
    "zed": {"SN1.conf": f"[LEFT_CAM_HD]\n{ZED_LENS}[RIGHT_CAM_HD]\n{ZED_LENS}[STEREO]\nBaseline=120\n"},
}


def save(folder, files, windows=False):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text.replace("\n", " \r\n").encode("utf-8-sig") if windows else text.encode())
    return [folder / name for name in files]


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize("tool", FORMATS)
def test_every_format_gives_the_same_rig(tmp_path, tool, windows):
    files = save(tmp_path, FORMATS[tool], windows)
    for paths in ([tmp_path], files, files[::-1]):
        rig = StereoRig.load(*paths).at_size((1280, 720))
        assert rig.baseline == pytest.approx(0.12)
        assert np.allclose(rig.right.p, RIGHT_P, atol=1.1)


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({}, "none found"),
        ({"left.yaml": ros_yaml("left", LEFT_P)}, "describes one camera"),
        ({"left.yaml": ros_yaml("", RIGHT_P), "right.yaml": ros_yaml("", LEFT_P)}, "swapped"),
        ({"left.yaml": ros_yaml("", LEFT_P), "right.yaml": ros_yaml("", LEFT_P)}, "no baseline"),
        ({"left.yaml": ros_yaml("", LEFT_P), "right.yaml": ros_yaml("", RIGHT_P)[:-150]}, "missing|give 12 numbers"),
        ({"left.yaml": ros_yaml("", LEFT_P), "right.yaml": "camera_matrix: [1, 2"}, "not valid YAML"),
        ({"rig.yml": storage(".yml", **INTRINSICS, R=np.eye(3), T=np.array([-120.0, 0, 0]))}, "120 m is implausible"),
        ({"rig.yml": storage(".yml", **INTRINSICS)}, "R or rotation_matrix"),
        ({"calib.txt": FORMATS["middlebury"]["calib.txt"].replace("=120", "=120,5")}, "baseline is .*120,5"),
        (FORMATS["zed"] | FORMATS["middlebury"], "several"),
        ({"big.yaml": "#" * (2 << 20)}, "over 1 MiB"),
        ({"bomb.yaml": "a: &a [1]\nb: [*a, *a]"}, "aliases"),
    ],
)
def test_a_bad_calibration_names_its_cause(tmp_path, files, said):
    save(tmp_path, files)
    with pytest.raises(ValueError, match=said):
        StereoRig.load(tmp_path)


def test_points_are_in_the_raw_cameras_frame(tmp_path):
    turn, shift = cv2.Rodrigues(np.array([0.02, -0.03, 0.01]))[0], np.array([-0.12, 0.004, 0.006])
    rig = StereoRig.load(*save(tmp_path, {"rig.yml": storage(".yml", **INTRINSICS, R=turn, T=shift)})).at_size(
        (1280, 720)
    )
    point = np.array([0.2, -0.1, 1.0])
    (x, y, _), (other_x, other_y, _) = (
        seen / seen[2]
        for seen in (rig.left.p[:, :3] @ rig.left.r @ point, rig.right.p[:, :3] @ rig.right.r @ (turn @ point + shift))
    )
    assert y == pytest.approx(other_y)
    assert np.allclose(rig.point_at(x, y, rig.focal * rig.baseline / (x - other_x)), point, atol=1e-6)
    assert np.allclose(rig.pixel_of(point)[:2], (x, y))
