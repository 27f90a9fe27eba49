"""The retina's checks of a pair: frozen and swapped eyes, and rows that do not line up."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import RIG, table, texture, wall

from cortex_vision_ros import StereoRig
from cortex_vision_ros.base.faults import Fault, FaultCode
from cortex_vision_ros.camera.model import Camera
from cortex_vision_ros.camera.retina import Frame, Retina
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.stereo.depth import DepthSettings, depth_of

Y, X = np.indices((240, 320), np.float32)
ACROSS = X / 160 - 1
DOWN = Y / 120 - 1


def watch(pairs, rig=RIG, period=1 / 30):
    retina = Retina(RetinaSettings())
    return [retina.update(Frame(round(k * period * 1e9), *pair, rig=rig)) for k, pair in enumerate(pairs)]


def faults(pairs, **how):
    return [frame.fault for frame in watch(pairs, **how)]


def noisy(image, seed):
    return np.clip(image + np.random.default_rng(seed).normal(0, 2, image.shape), 0, 255).astype(np.uint8)


def with_patch(image, x, width=30):
    changed = image.copy()
    changed[100:140, x : x + width] = texture(40, width, seed=5)[..., None]
    return changed


def lowered(image, rows, columns=0):
    return cv2.remap(image, X - np.float32(columns), Y - np.float32(rows), cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT)


def share_right(frame, shift):
    return np.mean(np.abs(depth_of(frame, DepthSettings(), 0.15).disparity[12:-12, 50:-12] - shift) < 0.5)


@pytest.mark.parametrize(("eye", "name"), [(0, "left"), (1, "right")])
def test_a_frozen_eye_gives_no_depth_from_its_first_frame_until_it_thaws(eye, name):
    pairs = [[noisy(image, [k, side]) for side, image in enumerate(table()[:2])] for k in range(5)]
    pairs[2][eye] = pairs[3][eye] = pairs[1][eye]
    frames = watch(pairs)
    assert [frame.right is None for frame in frames] == [False, False, True, True, False]
    assert f"the {name} image is frozen" in frames[2].fault


def test_a_frozen_eye_is_told_without_noise_and_in_a_reused_buffer():
    left, right = (image.copy() for image in table()[:2])
    retina = Retina(RetinaSettings())
    assert retina.update(Frame(0, left, right, rig=RIG)).fault == ""
    left[:] = with_patch(left, 150)
    assert "right image is frozen" in retina.update(Frame(1, left, right, rig=RIG)).fault
    assert "right image is frozen" in retina.update(Frame(2, left, right, rig=RIG)).fault


def test_a_simulator_may_repeat_both_images_or_show_one_eye_something_entering():
    left, right = table()[:2]
    entering_left = [(with_patch(left, 0, width), right) for width in (10, 40, 80)]
    entering_right = [(left, with_patch(right, 320 - width, width)) for width in (10, 40, 80)]
    assert not any(faults([(left, right), (left, right), *entering_left]))
    assert not any(faults([(left, right), *entering_right]))


def test_one_picture_on_both_topics():
    assert "same picture" in faults([(table()[0], table()[0])])[0]


def test_one_lens_half_covered_is_named():
    left, right = wall(10, 320, 240)
    right[:, :180] = 20
    assert "right image is largely blank" in faults([(left, right)])[0]


def test_swapped_or_turned_images_give_no_depth_from_their_first_frame():
    left, right = table()[:2]
    assert "swapped" in faults([(right, left)])[0]
    assert "upside down" in faults([(left[::-1, ::-1], right[::-1, ::-1])])[0]
    assert ["swapped" in fault for fault in faults([(left, right), (right, left), (left, right)])] == [
        False,
        True,
        False,
    ]


def test_a_swap_is_named_where_each_eye_has_its_own_rectification():
    ideal = RIG.left.k
    raised = ideal - [[0, 0, 0], [0, 0, 20], [0, 0, 0]]
    rig = StereoRig.of(Camera.checked((320, 240), ideal, []), Camera.checked((320, 240), raised, [], p=RIG.right.p))
    left, right = wall(10, 320, 240)
    right = lowered(right, -20)
    assert faults([(left, right)], rig=rig) == [""]
    assert "swapped" in faults([(right, left)], rig=rig)[0]


@given(st.floats(-4, 4), st.floats(-1.5, 1.5))
@pytest.mark.slow
def test_an_offset_and_a_roll_are_corrected(rows, degrees):
    left, right = wall(30, 320, 240)
    roll = np.radians(degrees)
    (frame,) = watch([(left, lowered(right, rows + roll * (X - 160), -roll * (Y - 120)))])
    assert frame.fault == "" and share_right(frame, 30) > 0.85


@pytest.mark.parametrize("rows", [1 + 4 * ACROSS * DOWN + ACROSS**2, 3 * ACROSS**2], ids=["twist", "bow"])
def test_a_smooth_warp_is_corrected(rows):
    left, right = wall(30, 320, 240)
    (frame,) = watch([(left, lowered(right, rows))])
    assert frame.fault == "" and share_right(frame, 30) > 0.97


@pytest.mark.parametrize(
    ("rows", "shift", "said"),
    [
        (9, 30, "9.0 px apart"),
        (24, 30, "24.0 px apart"),
        (3 * np.sin(X / 25), 30, "unevenly"),
        (4 * ACROSS * DOWN, 6, "fisheye"),
    ],
    ids=["far", "very far", "wavy", "bent as much as the disparity"],
)
def test_what_no_warp_can_mend_is_withheld_from_the_first_frame(rows, shift, said):
    left, right = wall(shift, 320, 240)
    (frame,) = watch([(left, lowered(right, rows))])
    assert said in frame.fault and frame.right is None


def test_a_knocked_camera_is_noticed_at_once_and_so_is_its_mending():
    left, right = table()[:2]
    pairs = [(noisy(left, k), noisy(lowered(right, rows), 9 + k)) for k, rows in enumerate((0, 9, 0))]
    assert [bool(fault) for fault in faults(pairs)] == [False, True, False]


def chessboard(shift, square, degrees):
    turn = np.radians(degrees)
    x = X + shift - 170
    y = Y - 120
    u = x * np.cos(turn) + y * np.sin(turn)
    v = y * np.cos(turn) - x * np.sin(turn)
    board = np.where((abs(u) < 110) & (abs(v) < 80), 30 + 180 * ((u // square + v // square) % 2), 120)
    return noisy(cv2.GaussianBlur(board.astype(np.float32), (0, 0), 1), shift)


@given(st.integers(8, 30), st.integers(0, 45), st.integers(5, 45))
def test_a_chessboard_does_not_blind_a_good_rig(square, degrees, shift):
    (frame,) = watch([(chessboard(0, square, degrees), chessboard(shift, square, degrees))])
    assert (frame.fault, frame.warning) == ("", "")


def test_one_ambiguous_view_does_not_overturn_a_good_rig():
    left, right = np.full((2, 240, 320), 120, np.uint8)
    left[60:140, 120:220] = right[68:148, 100:200] = texture(80, 100)  # a thing that fell between two exposures
    assert "8.0 px apart" in faults([(left, right)])[0]
    frames = watch([wall(10, 320, 240), (left, right), (left, right)], period=2)
    assert [(frame.fault, frame.warning) for frame in frames] == [("", "")] * 3


def test_the_cameras_own_warning_is_kept():
    left, right = wall(10, 320, 240)
    frame = Retina(RetinaSettings()).update(
        Frame(0, left, lowered(right, 2), rig=RIG, warning=Fault(FaultCode.FRAME_ID, "no frame_id"))
    )
    assert frame.warning.startswith("no frame_id; the calibration has drifted by 2.0 rows")
