"""Input that repeats itself is frozen only when other evidence contradicts it."""

import itertools
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import BALL, BOX, CAN, RIG, table

from cortex_vision_ros import Pipeline, Recogniser
from cortex_vision_ros.camera.retina import Frame, Retina
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.simulation import head_pose

MOVED = (BOX, replace(BALL, center=(0.5, -0.02, 0.04)), CAN)


def noisy(image, seed):
    noise = np.random.default_rng(seed).normal(size=image.shape)
    if image.dtype == np.uint8:
        return np.clip(image + 2 * noise, 0, 255).astype(np.uint8)
    return (image + 0.001 * noise).astype(np.float32)


def faults(frames):
    retina = Retina(RetinaSettings())
    second = "right" if frames[0][1].dtype == np.uint8 else "depth"
    return [
        retina.update(Frame(k * 10**8, left, rig=RIG, **{second: other})).fault
        for k, (left, other) in enumerate(frames)
    ]


@pytest.mark.parametrize("fresh_noise", [False, True])
def test_depth_that_stays_while_the_colour_shows_a_move_is_frozen_until_it_thaws(fresh_noise):
    left, _, depth, _ = table()
    moved_left, _, moved_depth, _ = table(MOVED)
    frames = [(noisy(left, k), noisy(depth, k)) for k in range(3)]
    stuck = noisy(depth, 9) if fresh_noise else frames[-1][1]
    frames += [(noisy(moved_left, k), stuck) for k in range(3, 7)]
    frames += [(noisy(moved_left, k), noisy(moved_depth, k)) for k in range(7, 9)]
    said = faults(frames)
    assert not any(said[:3] + said[7:]) and all("depth image is frozen" in fault for fault in said[4:7])


def test_colour_that_stays_while_the_depth_shows_a_move_is_frozen():
    left, _, depth, _ = table()
    assert "colour image is frozen" in faults([(left, depth), (left, table(MOVED)[2])])[1]


@pytest.mark.slow
def test_a_simulator_with_exact_depth_may_rest_move_and_rest_again():
    views = [table(pan=pan) for pan in (0, 0, 0.004, 0.008, 0.008, 0.008)] + [table(MOVED, 0.008)] * 3
    assert not any(faults([(noisy(view[0], k), view[2]) for k, view in enumerate(views)]))
    assert not any(faults([(view[0], view[2]) for view in views]))
    assert not any(faults([view[:2] for view in views]))


@pytest.mark.parametrize("late", [1, 4])
@pytest.mark.parametrize("change", ["gain", "gamma", "scene"])
def test_an_eye_that_follows_a_change_late_is_not_frozen_afterwards(change, late):
    before = table()[:2]
    after = {
        "gain": [(0.7 * eye).astype(np.uint8) for eye in before],
        "gamma": [(255 * (eye / 255) ** 0.6).astype(np.uint8) for eye in before],
        "scene": table(MOVED)[:2],
    }[change]
    said = faults([before] * 2 + [(after[0], before[1])] * late + [after] * 3)
    assert not any(said[-3:])


@pytest.mark.slow
def test_vp9_video_of_a_still_scene_is_not_frozen(tmp_path):
    eyes = []
    for side, image in enumerate(table()[:2]):
        path = str(tmp_path / f"{side}.webm")
        writer = cv2.VideoWriter(path, cv2.VideoWriter_fourcc(*"VP90"), 30, RIG.size)
        for _ in range(30):
            writer.write(image)
        writer.release()
        video = cv2.VideoCapture(path)
        eyes.append([video.read()[1] for _ in range(30)])
    repeats = [[np.array_equal(*pair) for pair in itertools.pairwise(eye)] for eye in eyes]
    assert repeats[0] != repeats[1]  # one eye does repeat while the other changes
    assert not any(faults(list(zip(*eyes, strict=True))))


def driven(metres):
    pose = head_pose()
    pose[0, 3] = metres
    return pose


def test_images_that_stay_while_the_robot_drives_give_no_objects_and_do_not_move_the_world():
    pipeline = Pipeline(RIG, Recogniser("cortical"))
    for k in range(6):
        pair = [noisy(eye, [k, side]) for side, eye in enumerate(table()[:2])]
        before = pipeline.process(*pair, pose=driven(0))
    for metres in (0.02, 0.04, 0.06, 0.06, 0.06):
        percept = pipeline.process(*pair, pose=driven(metres))
        assert "frozen while the robot's pose moves" in percept.blind
        assert not any(pipeline.grasps(thing.track_id) for thing in before.world)
    assert np.allclose([thing.center for thing in percept.world], [thing.center for thing in before.world])
    assert not pipeline.process(*table()[:2], pose=driven(0)).blind


def test_one_correction_of_a_still_simulators_pose_is_no_freeze():
    pipeline = Pipeline(RIG, Recogniser("cortical"))
    percepts = [pipeline.process(*table()[:2], pose=driven(metres)) for metres in (0, 0, 0, 0.08, 0.08, 0.08)]
    assert not any("frozen" in percept.blind for percept in percepts)
