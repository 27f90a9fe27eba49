"""A rig with distorting lenses and a turn between them, written as each tool writes it, whole and cut short."""

import cv2
import numpy as np
import pytest
import yaml
from test_calibration import save, storage, words

from cortex_vision_ros import StereoRig
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.camera.frames import Optics
from cortex_vision_ros.camera.settings import RetinaSettings

SIZE = (1280, 720)
KS = (
    np.array([[702.5, 0, 631.25], [0, 701.5, 365.5], [0, 0, 1]]),
    np.array([[698.5, 0, 648.75], [0, 699.5, 352.25], [0, 0, 1]]),
)
DS = (np.array([-0.171, 0.027, 0.0011, -0.0007]), np.array([-0.166, 0.022, -0.0009, 0.0013]))
ANGLES = np.array([0.012, -0.021, 0.007])
ROTATION = cv2.Rodrigues(ANGLES)[0]
TRANSLATION = np.array([-0.1205, 0.0021, -0.0034])
LEFT_TO_RIGHT = np.r_[np.c_[ROTATION, TRANSLATION], [[0, 0, 0, 1]]]
LEFT_TO_IMU = np.r_[np.c_[cv2.Rodrigues(np.array([1.2, -1.1, 0.4]))[0], [0.03, -0.06, 0.01]], [[0, 0, 0, 1]]]
TO_IMU = (LEFT_TO_IMU, LEFT_TO_IMU @ np.linalg.inv(LEFT_TO_RIGHT))
RECTIFYING = cv2.stereoRectify(KS[0], DS[0], KS[1], DS[1], SIZE, ROTATION, TRANSLATION.reshape(3, 1), alpha=0)
RS = RECTIFYING[:2]
PS = RECTIFYING[2:4]
POINTS = np.array([[0.45, -0.22, 0.8], [-0.5, 0.3, 1.1], [0.02, 0.01, 0.5]])
EYES = (0, 1)


def seen_at(points, eye, fisheye_distortion=None):
    """The raw pixels of points in the left optical frame."""
    pose = (ANGLES, TRANSLATION) if eye else (np.zeros(3), np.zeros(3))
    if fisheye_distortion is None:
        return cv2.projectPoints(points, *pose, KS[eye], DS[eye])[0]
    return cv2.fisheye.projectPoints(points[:, None], *pose, KS[eye], fisheye_distortion)[0]


def triangulated(rig, fisheye_distortion=None):
    """POINTS as the rig measures them, and the rows' disagreement in pixels."""
    pixels = []
    for eye, camera in enumerate((rig.left, rig.right)):
        undistort = cv2.fisheye.undistortPoints if camera.fisheye else cv2.undistortPoints
        raw = seen_at(POINTS, eye, fisheye_distortion)
        pixels.append(undistort(raw, camera.k, camera.d, R=camera.r, P=camera.p[:, :3].copy()).reshape(-1, 2).T)
    (x, y), (right_x, right_y) = pixels
    depth = rig.focal * rig.baseline / (x - right_x - rig.shift_at_infinity)
    return rig.point_at(x, y, depth), np.abs(y - right_y).max()


def is_true(rig, fisheye_distortion=None):
    points, rows_apart = triangulated(rig, fisheye_distortion)
    return np.abs(points - POINTS).max() < 0.001 and rows_apart < 0.1


def ros_yaml(eye):
    matrices = {
        "camera_matrix": KS[eye],
        "distortion_coefficients": np.r_[DS[eye], 0],
        "rectification_matrix": RS[eye],
        "projection_matrix": PS[eye],
    }
    document = {"image_width": SIZE[0], "image_height": SIZE[1], "distortion_model": "plumb_bob"}
    document |= {key: {"data": matrix.ravel().round(6).tolist()} for key, matrix in matrices.items()}
    return yaml.dump(document, sort_keys=False)


def ost(eye):
    return (
        f"[image]\nwidth\n1280\nheight\n720\n[stereo/{('left', 'right')[eye]}]\ncamera matrix\n{words(KS[eye])}\n"
        f"distortion\n{words(DS[eye])} 0\nrectification\n{words(RS[eye])}\nprojection\n{words(PS[eye])}\n"
    )


def lens(eye, distortion_key="distortion_coeffs"):
    (fx, _, cx), (_, fy, cy), _ = KS[eye].tolist()
    return {
        "camera_model": "pinhole",
        "intrinsics": [fx, fy, cx, cy],
        "resolution": list(SIZE),
        "distortion_model": "radtan",
        "rostopic": f"/eye{eye}/image",
        distortion_key: DS[eye].tolist(),
    }


def camchain(*cameras):
    return yaml.dump({f"cam{index}": camera for index, camera in enumerate(cameras)}, sort_keys=False)


def posed(eye, key, transform):
    return {key: transform.round(7).tolist()} | lens(eye)


def named_values(eye):
    return dict(
        zip(("fx", "fy", "cx", "cy", "k1", "k2", "p1", "p2"), [*lens(eye)["intrinsics"], *DS[eye]], strict=True)
    )


def orb_slam_3():
    lenses = "".join(f"Camera{eye + 1}.{key}: {value}\n" for eye in EYES for key, value in named_values(eye).items())
    pose = np.linalg.inv(LEFT_TO_RIGHT).ravel().round(7).tolist()
    return f"%YAML:1.0\n{lenses}Camera.width: 1280\nCamera.height: 720\nStereo.T_c1_c2:\n  data: {pose}\n"


def orb_slam_2():
    text = "%YAML:1.0\n"
    for eye, side in enumerate(("LEFT", "RIGHT")):
        text += f"{side}.width: 1280\n{side}.height: 720\n"
        for key, matrix in zip("KDRP", (KS, DS, RS, PS), strict=True):
            text += f"{side}.{key}: !!opencv-matrix\n  data:{matrix[eye].ravel().round(6).tolist()}\n"
    return text


def zed():
    text = ""
    for eye, side in enumerate(("LEFT", "RIGHT")):
        text += f"[{side}_CAM_HD]\n" + "".join(f"{key}={value}\n" for key, value in named_values(eye).items())
    return text + "[STEREO]\nBaseline=120.5\nTY=2.1\nTZ=-3.4\nCV_HD=-0.021\nRX_HD=0.012\nRZ_HD=0.007\n"


def opencv(suffix=".yml", distortions=DS, **more):
    return storage(suffix, K1=KS[0], D1=distortions[0], K2=KS[1], D2=distortions[1], R=ROTATION, T=TRANSLATION, **more)


FORMATS = {
    "ros": {"left.yaml": ros_yaml(0), "right.yaml": ros_yaml(1)},
    "ost": {"ost.txt": ost(0) + ost(1)},
    "kalibr": {"chain.yaml": camchain(lens(0), posed(1, "T_cn_cnm1", LEFT_TO_RIGHT))},
    "kalibr with an IMU": {"chain.yaml": camchain(*(posed(e, "T_cam_imu", np.linalg.inv(TO_IMU[e])) for e in EYES))},
    "openvins": {"chain.yaml": "%YAML:1.0\n" + camchain(*(posed(e, "T_imu_cam", TO_IMU[e]) for e in EYES))},
    "euroc": {
        f"cam{eye}/sensor.yaml": yaml.dump(
            {"T_BS": {"data": TO_IMU[eye].ravel().round(7).tolist()}} | lens(eye, "distortion_coefficients"),
            sort_keys=False,
        )
        for eye in EYES
    },
    "orb-slam 2": {"rig.yaml": orb_slam_2()},
    "orb-slam 3": {"rig.yaml": orb_slam_3()},
    "opencv": {"rig.yml": opencv()},
    "opencv xml": {"rig.xml": opencv(".xml")},
    "zed": {"SN1.conf": zed()},
}


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize("tool", FORMATS)
def test_every_format_measures_the_same_points(tmp_path, tool, windows):
    save(tmp_path, FORMATS[tool], windows)
    assert is_true(StereoRig.load(tmp_path).at_size(SIZE))


@pytest.mark.slow
@pytest.mark.parametrize("tool", FORMATS)
def test_a_file_cut_short_is_refused_or_still_true(tmp_path, tool):
    files = save(tmp_path, FORMATS[tool])
    whole = files[-1].read_text()
    refusals = 0
    for length in [*range(0, len(whole) - 90, 17), *range(len(whole) - 90, len(whole))]:
        files[-1].write_text(whole[:length])
        try:
            rig = StereoRig.load(tmp_path).at_size(SIZE)
        except InputError:
            refusals += 1
        else:
            assert is_true(rig), whole[:length][-40:]
    assert refusals > 50


ORB_RECTIFIED = (
    "Camera.fx: 700\nCamera.fy: 700\nCamera.cx: 640\nCamera.cy: 360\nCamera.width: 1280\nCamera.height: 720\n"
)


def test_a_last_number_with_no_line_break_matters_only_if_it_is_read(tmp_path):
    save(tmp_path, {"rig.yaml": ORB_RECTIFIED + "Camera.bf: 8"})
    with pytest.raises(InputError, match=r"ends within Camera\.bf.*line break"):
        StereoRig.load(tmp_path)
    save(tmp_path, {"rig.yaml": ORB_RECTIFIED + "Camera.bf: 84\nViewer.PointSize: 2"})
    assert StereoRig.load(tmp_path).baseline == pytest.approx(0.12)
    save(tmp_path, {"rig.yaml": "", "ost.txt": FORMATS["ost"]["ost.txt"].rstrip()})
    assert is_true(StereoRig.load(tmp_path))


@pytest.mark.parametrize(
    ("distortion", "more"),
    [([-0.003, 0.054, -0.051, 0.011], {}), ([0.02, 0.004, -0.002, 0.0003], {"distortion_model": "equidistant"})],
)
def test_an_opencv_fisheye_file_is_known_by_its_coefficients_or_its_word(tmp_path, distortion, more):
    distortion = np.array(distortion)
    save(tmp_path, {"rig.yml": opencv(distortions=(distortion, distortion), **more)})
    assert is_true(StereoRig.load(tmp_path).at_size(SIZE), distortion)


def test_a_wide_lens_that_may_be_of_either_model_is_refused(tmp_path):
    wide = np.array([[400.0, 0, 640], [0, 400, 360], [0, 0, 1]])
    save(tmp_path, {"rig.yml": storage(".yml", K1=wide, K2=wide, D1=DS[0], D2=DS[1], R=ROTATION, T=TRANSLATION)})
    with pytest.raises(InputError, match="give distortion_model"):
        StereoRig.load(tmp_path)


@pytest.mark.parametrize(
    ("changes", "said"),
    [({"K1": KS[0].T}, "transposed"), ({"R": 2 * ROTATION}, "no rotation"), ({"T": TRANSLATION[[1, 0, 2]]}, "side by")],
)
def test_matrices_that_cannot_be_a_rigs_are_refused(tmp_path, changes, said):
    values = {"K1": KS[0], "D1": DS[0], "K2": KS[1], "D2": DS[1], "R": ROTATION, "T": TRANSLATION}
    save(tmp_path, {"rig.yml": storage(".yml", **values | changes)})
    with pytest.raises(InputError, match=said):
        StereoRig.load(tmp_path)


@pytest.mark.parametrize("size", [(640, 360), (1920, 1080), (2560, 720)])
def test_a_file_with_no_size_is_not_taken_for_images_of_another(tmp_path, size):
    save(tmp_path, FORMATS["opencv"])
    with pytest.raises(InputError, match="principal point"):
        StereoRig.load(tmp_path).at_size(size)
    assert StereoRig.load(tmp_path, off_centre=True).at_size(size).left.size == size


def test_the_topics_choose_among_a_chains_cameras(tmp_path):
    """cam0 is the right eye, cam1 another camera, and cam2 the left eye."""
    right_to_other = LEFT_TO_IMU
    other_to_left = np.linalg.inv(right_to_other @ LEFT_TO_RIGHT)
    other = posed(0, "T_cn_cnm1", right_to_other) | {"rostopic": "/rear/image"}
    save(tmp_path, {"chain.yaml": camchain(lens(1), other, posed(0, "T_cn_cnm1", other_to_left))})
    settings = RetinaSettings(left="/eye0/image/compressed", right="/eye1/image/compressed", calibration=str(tmp_path))
    assert is_true(Optics.from_files(settings).rig)
    with pytest.raises(InputError, match="cam0 is to the right of cam2"):
        Optics.from_files(settings.changed({"left": "/eye1/image", "right": "/eye0/image"}))


@pytest.mark.parametrize(
    "files",
    [{"colour.yaml": ros_yaml(0)}, {"chain.yaml": camchain(lens(0))}, dict([next(iter(FORMATS["euroc"].items()))])],
)
def test_one_cameras_file_serves_a_camera_with_its_own_depth(tmp_path, files):
    save(tmp_path, files)
    camera = Optics.from_files(RetinaSettings(depth="/depth"), tmp_path).rig.left
    assert np.allclose(camera.k, KS[0]) and np.allclose(camera.d[:4], DS[0]) and np.allclose(camera.r, np.eye(3))
    with pytest.raises(InputError, match="one camera"):
        StereoRig.load(tmp_path)
