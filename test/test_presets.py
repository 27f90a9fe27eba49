"""A preset gives true depth from raw and from rectified images, with camera_info as its driver writes it."""

import cv2
import numpy as np
import pytest
from recordings import START, exposure, picture, write_bag
from scenes import texture
from test_discovery import preset

from cortex_vision_ros.camera.retina import Retina
from cortex_vision_ros.nodes.player import played_camera
from cortex_vision_ros.replay.opening import opened
from cortex_vision_ros.segregation.stage import SegregatorSettings
from cortex_vision_ros.stereo.depth import DepthSettings, depth_of

SIZE = (320, 240)
BASELINE = 0.075
DISPARITY = 20
# Each eye's own lens and turn. An OAK rectifies both to the right eye's matrix.
KS = (np.array([[305.0, 0, 163], [0, 305, 118], [0, 0, 1]]), np.array([[300.0, 0, 158], [0, 300, 121], [0, 0, 1]]))
DS = (np.array([-0.12, 0.03, 0, 0, 0, 0, 0, 0]), np.array([-0.1, 0.02, 0, 0, 0, 0, 0, 0]))
RS = (cv2.Rodrigues(np.array([0.002, 0.012, 0.001]))[0], cv2.Rodrigues(np.array([-0.002, -0.006, 0.002]))[0])
TRUE_DEPTH = 300 * BASELINE / DISPARITY


def wall(eye, is_rectified):
    """One eye's image of a wall at TRUE_DEPTH."""
    pixels = np.dstack(np.meshgrid(*map(np.arange, SIZE))).astype(np.float32)
    if not is_rectified:
        pixels = cv2.undistortPoints(pixels.reshape(-1, 1, 2), KS[eye], DS[eye], R=RS[eye], P=KS[1])
    places = pixels.reshape(*SIZE[::-1], 2) + np.float32([40 + eye * DISPARITY, 40])
    return cv2.remap(texture(320, 440), places, None, cv2.INTER_LINEAR)


def camera_info(eye, is_rectified, tx_eye):
    rotation = RS[eye].copy()
    if is_rectified:
        np.fill_diagonal(rotation, 1)  # as depthai-ros does, which leaves the rest of R
    return {
        "width": SIZE[0],
        "height": SIZE[1],
        "distortion_model": "rational_polynomial",
        "k": KS[eye],
        "d": np.zeros(8) if is_rectified else DS[eye],
        "r": rotation,
        "p": np.c_[KS[1], [-300 * BASELINE if eye == tx_eye else 0, 0, 0]],
    }


def check_depth(folder, settings, topics, are_rectified, tx_eye):
    images = [picture(wall(eye, are_rectified[eye])) for eye in (0, 1)]
    infos = [camera_info(eye, are_rectified[eye], tx_eye) for eye in (0, 1)]
    with opened(write_bag(folder / "bag", exposure(START, *images, infos, topics)), settings) as recording:
        frame = Retina(recording.settings).update(next(recording.moments(SegregatorSettings())).load())
    assert (frame.fault, frame.warning) == ("", "")
    assert np.nanmedian(depth_of(frame, DepthSettings(), 0.5).metres) == pytest.approx(TRUE_DEPTH, rel=0.01)
    assert played_camera(recording.settings)["rectified"] == all(are_rectified)


@pytest.mark.parametrize("are_rectified", [(False, False), (True, True), (True, False), (False, True)])
def test_an_oaks_image_raw_may_be_raw_or_rectified(tmp_path, are_rectified):
    check_depth(tmp_path, preset("oak"), ("/oak/left/image_raw", "/oak/right/image_raw"), are_rectified, tx_eye=0)


@pytest.mark.parametrize("name", ["oak", "zed", "realsense_infra", "gazebo"])
def test_no_preset_takes_raw_images_for_rectified(tmp_path, name):
    topics = ("/head/left/image_raw", "/head/right/image_raw")
    check_depth(tmp_path, preset(name).changed({"left": topics[0], "right": topics[1]}), topics, (False, False), 1)
