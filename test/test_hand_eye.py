"""The calibration, checked against the map."""

from functools import cache

import cv2
import numpy as np
import pytest
from scenes import BALL, BOX, RIG, THINGS, camera_at

from cortex_vision_ros import Pipeline, Recogniser
from cortex_vision_ros.base.geometry import pose_of
from cortex_vision_ros.simulation import TABLE, WALL, photograph

POSES = (
    camera_at(0, 0, 0.45, tilt=0.6),
    camera_at(0.05, 0.2, 0.45, tilt=0.62, pan=-0.35),
    camera_at(0.2, 0, 0.55, tilt=0.9),
)


@cache
def picture(view, things=THINGS):
    return photograph([TABLE, WALL, *things], RIG, POSES[view])


def tour(degrees=(0, 0, 0), right_shift_px=None, things=(THINGS,) * 3):
    mistake = pose_of(np.zeros(3), cv2.Rodrigues(np.radians(degrees))[0])
    pipeline = Pipeline(RIG, Recogniser("cortical"))
    for frame in range(15):
        left, right, depth, _ = picture(frame // 5, things[frame // 5])
        if right_shift_px is not None:
            right = np.roll(right, right_shift_px, axis=1)
            depth = None
        percept = pipeline.process(left, right, frame / 3, depth=depth, pose=POSES[frame // 5] @ mistake)
    return percept, [grasp for thing in percept.objects for grasp in pipeline.grasps(thing.track_id)]


@pytest.mark.slow
@pytest.mark.parametrize("right_shift_px", [None, 0])
def test_a_true_calibration_draws_no_warning(right_shift_px):
    percept, grasps = tour(right_shift_px=right_shift_px)
    assert percept.warning == "" and grasps


@pytest.mark.slow
def test_poses_that_come_late_during_a_quick_move_draw_no_warning():
    pipeline = Pipeline(RIG, Recogniser("cortical"))
    for frame, view in enumerate((0, 0, 0, 1, 2, 2, 2)):
        left, _, depth, _ = picture(view)
        late = pose_of(np.zeros(3), cv2.Rodrigues(np.radians([2.0 * (view == 1), 0, 0]))[0])
        percept = pipeline.process(left, depth=depth, stamp=frame / 10, pose=POSES[view] @ late)
    assert percept.warning == ""


@pytest.mark.slow
def test_things_that_are_really_moved_draw_no_warning():
    assert tour(things=(THINGS, (BOX, BALL), (BALL,)))[0].warning == ""


@pytest.mark.slow
@pytest.mark.parametrize("degrees", [(2, 0, 0), (0, -2, 0), (0, 0, 4)])
def test_a_turned_hand_eye_transform_is_told_and_measured(degrees):
    percept, _ = tour(degrees)
    said = float(percept.warning.partition("transform is about ")[2].split()[0])
    assert said == pytest.approx(np.linalg.norm(degrees), rel=0.3)


def test_grasps_are_withheld_once_the_error_is_more_than_their_clearance():
    percept, grasps = tour((2, 0, 0))
    assert percept.world_model.misplaced_by == pytest.approx(0.022, abs=0.006) and percept.objects and not grasps


@pytest.mark.slow
def test_a_turned_eye_is_told_from_a_turned_camera():
    said = tour(right_shift_px=2)[0].warning.partition("one eye has turned by about ")[2]
    assert float(said.split()[0]) == pytest.approx(np.degrees(2 / RIG.focal), abs=0.05)
