"""Doing what the error about swapped eyes says gives the true rig, whatever the input."""

import cv2
import numpy as np
import pytest
from recordings import START, picture
from scenes import RIG, table
from test_calibration import EXTRINSICS, INTRINSICS, LEFT_P, LENS, K, moved, ost, ros_yaml, save, storage
from test_calibration_files import camchain
from test_camera_input import calibrated, message

from cortex_vision_ros import StereoRig
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.camera.retina import Retina
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.messages.camera_info import info_fields
from cortex_vision_ros.replay.opening import opened
from cortex_vision_ros.segregation.stage import SegregatorSettings

# Of the camera that was called right, and lies to the left. Its principal point tells it from the other.
TRUE_LEFT_P = np.c_[K + 8 * np.eye(3, k=2), [84, 0, 0]]
PINHOLE = LENS | {"distortion_coeffs": [0] * 4}
SWAPPED_FILES = {
    "ros": {"left.yaml": ros_yaml("left", LEFT_P), "right.yaml": ros_yaml("right", TRUE_LEFT_P)},
    "ost": {"ost.txt": ost("left", LEFT_P) + ost("right", TRUE_LEFT_P)},
    "opencv": {"rig.yml": storage(".yml", **INTRINSICS, R=np.eye(3), T=-EXTRINSICS["T"])},
    "kalibr": {
        "chain.yaml": camchain(PINHOLE).replace("cam0", "cam1") + f"  T_cn_cnm1: {moved(0.12)}\n" + camchain(PINHOLE)
    },
}


@pytest.mark.parametrize("tool", SWAPPED_FILES)
def test_the_parameter_mends_a_swapped_calibration(tmp_path, tool):
    save(tmp_path, SWAPPED_FILES[tool])
    with pytest.raises(InputError, match=r"exchange left and right.*`swapped`"):
        StereoRig.load(tmp_path)
    assert StereoRig.load(tmp_path, swapped=True).baseline == pytest.approx(0.12)


def test_exchanging_two_files_outranks_their_names(tmp_path):
    left, right = save(tmp_path, SWAPPED_FILES["ros"])
    with pytest.raises(InputError, match="exchange left and right"):
        StereoRig.load(left, right)
    for rig in (StereoRig.load(right, left), StereoRig.load(left, right, swapped=True)):
        assert (rig.baseline, rig.shift_at_infinity) == pytest.approx((0.12, 8))


@pytest.mark.parametrize("cameras", [(RIG.left, RIG.right), (RIG.right, RIG.left)], ids=["images", "camera_info too"])
def test_the_parameter_mends_swapped_topics(cameras):
    left, right = table()[:2]

    def seen(swapped):
        camera = calibrated([info_fields(eye) for eye in cameras], swapped=swapped)
        camera.add("/left/image_raw", message(picture(right), frame_id="true_right"), START)
        exposure = camera.add("/right/image_raw", message(picture(left), frame_id="true_left"), START)
        return Retina(camera.settings).update(camera.decoded(exposure))

    assert "`swapped`" in seen(False).fault
    frame = seen(True)
    assert (frame.fault, frame.frame_id) == ("", "true_left")
    assert np.array_equal(frame.left, left)
    assert frame.rig.baseline == pytest.approx(RIG.baseline)


def test_the_parameter_exchanges_the_halves_of_one_image(tmp_path):
    save(tmp_path, SWAPPED_FILES["ost"])
    cv2.imwrite(str(tmp_path / "0.png"), np.hstack([np.full((720, 1280), shade, np.uint8) for shade in (10, 200)]))
    with opened(tmp_path, RetinaSettings(side_by_side=True, swapped=True)) as recording:
        frame = next(recording.moments(SegregatorSettings())).load()
    assert (frame.left[0, 0], frame.right[0, 0], frame.rig.shift_at_infinity) == (200, 10, 8)
