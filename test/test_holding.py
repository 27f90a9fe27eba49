"""An object in the hand, and places to put it down."""

from dataclasses import replace

import numpy as np
import pytest
from scenes import camera_at
from test_grasps import filled, touches
from work_cell import BLUE, GREEN, HEAD, RED, RIG, YELLOW, Cell, standing

from cortex_vision_ros import Pipeline
from cortex_vision_ros.base.geometry import inverse, moved, pose_of
from cortex_vision_ros.motion.body import Body
from cortex_vision_ros.simulation import TABLE, WALL, Solid, photograph

pytestmark = pytest.mark.slow

CUBE = standing("box", 0.55, 0.15, (0.04, 0.04, 0.05), RED)
CARTON = standing("box", 0.6, -0.15, (0.14, 0.14, 0.06), BLUE)
UP = pose_of(np.array([0, 0, 0.15]), np.eye(3))
ASIDE = pose_of(np.array([0, 1, 0.3]), np.eye(3))  # out of view


def picked(others):
    """A cell with CUBE attached and carried out of view, and the grasp."""
    cell = Cell()
    cell.look([CUBE, *others])
    grasp = cell.pipeline.grasps(cell.track(CUBE))[0]
    cell.pipeline.attach(grasp.track_id, grasp.pose)
    cell.look(others, frames=3, hand_pose=ASIDE @ grasp.pose)
    return cell, grasp


def landed(place, grasp):
    return moved(place.pose @ inverse(grasp.pose), np.array(CUBE.center))


def test_a_held_thing_moves_with_the_hand_and_stays_where_it_is_released():
    cell = Cell()
    cell.look([CUBE, CARTON])
    track = cell.track(CUBE)
    hand = cell.pipeline.grasps(track)[0].pose
    with pytest.raises(ValueError, match="m from object"):
        cell.pipeline.attach(track, UP @ hand)
    with pytest.raises(ValueError, match="nothing is attached"):
        cell.pipeline.release()
    assert cell.pipeline.why_no_place().code == "nothing_held"

    top = np.array([[0.55, 0.15, 0.05]])
    assert cell.pipeline.occupancy(top) == 100
    cell.pipeline.attach(track, hand)
    assert cell.pipeline.occupancy(top) == -1
    with pytest.raises(ValueError, match="already attached"):
        cell.pipeline.attach(cell.track(CARTON), hand)
    lifted = replace(CUBE, center=tuple(moved(UP, np.array(CUBE.center))))
    percept = cell.look([lifted, CARTON], hand_pose=UP @ hand)
    assert len(percept.world) == 2 and cell.known(lifted, 0.01).track_id == track and cell.known(lifted).is_held
    assert cell.pipeline.occupancy(top) == 0 and cell.pipeline.why_no_grasp(track).code == "held"

    put = replace(CUBE, center=(0.7, 0.15, 0.025))
    cell.pipeline.release(pose_of(np.array([0.15, 0, 0]), np.eye(3)) @ hand)
    percept = cell.look([put, CARTON], frames=10)
    assert len(percept.world) == 2 and cell.known(put, 0.01).track_id == track
    assert not cell.known(put).is_held and cell.pipeline.grasps(track)


def test_places_on_the_table_keep_clear_of_what_stands_there():
    cell, grasp = picked([CARTON])
    places = cell.pipeline.places()
    assert len(places) == 8 and [place.score for place in places] == sorted((p.score for p in places), reverse=True)
    for place in places:
        x, y, z = landed(place, grasp)
        assert 0.025 < z < 0.035 and max(abs(x - 0.6), abs(y + 0.15)) > 0.095
        hand = filled(place, (-place.opening / 2 - 0.01, -0.01, -0.2), (place.opening / 2 + 0.01, 0.01, 0))
        assert not touches(hand, CARTON) and not touches(hand, TABLE) and place.opening > 0.045


def test_it_is_put_on_a_carton_but_not_on_a_ball():
    ball = standing("ball", 0.75, 0.05, (0.09, 0.09, 0.09), GREEN)
    cell, grasp = picked([CARTON, ball])
    x, y, z = landed(cell.pipeline.places(cell.track(CARTON))[0], grasp)
    assert abs(x - 0.6) < 0.05 and abs(y + 0.15) < 0.05 and 0.085 < z < 0.095
    assert cell.pipeline.places(cell.track(ball)) == [] and cell.pipeline.why_no_place(cell.track(ball))
    with pytest.raises(ValueError, match="on is 999"):
        cell.pipeline.places(999)


def test_it_is_put_in_a_tray():
    tray = [standing("box", 0.6, -0.15, (0.18, 0.18, 0.006), YELLOW)]
    tray += [standing("box", 0.6 + side, -0.15, (0.006, 0.186, 0.035), YELLOW) for side in (-0.09, 0.09)]
    tray += [standing("box", 0.6, -0.15 + side, (0.186, 0.006, 0.035), YELLOW) for side in (-0.09, 0.09)]
    cell, grasp = picked(tray)
    x, y, z = landed(cell.pipeline.places(cell.known(tray[0], 0.04))[0], grasp)
    assert abs(x - 0.6) < 0.065 and abs(y + 0.15) < 0.065 and 0.031 < z < 0.042


@pytest.mark.parametrize(("held_at", "is_blind"), [(0, False), (-0.095, True)])
def test_a_near_thing_blinds_a_wrist_camera_unless_it_is_between_the_fingers(held_at, is_blind):
    pose = camera_at(0.55, 0.1, 0.35, np.pi / 2)
    tips = [np.array([side * 0.025, 0.04, 0.12]) for side in (-1, 1)]
    ball = Solid("ball", tuple(moved(pose, np.array([0, 0.04 + held_at * 0.8, 0.12]))), (0.04,) * 3, YELLOW)
    fingers = [Solid("ball", tuple(moved(pose, tip)), (0.012,) * 3, (70, 70, 70)) for tip in tips]
    left, _, depth, _ = photograph([TABLE, WALL, replace(CUBE, center=(0.6, 0.2, 0.025)), ball, *fingers], RIG, pose)
    body = Body(pose, capsules=tuple((tip, tip, 0.01) for tip in tips))
    pipeline = Pipeline(RIG, parameters={"vocabulary": False})
    percept = [pipeline.process(left, depth=depth, body=body) for _ in range(7)][-1]
    assert bool(percept.blind) == is_blind and len(percept.world) == (not is_blind)
    with pytest.raises(ValueError, match="hand_pose"):
        pipeline.process(left, depth=depth, pose=HEAD, hand_pose=np.zeros((4, 4)))


def test_an_attached_thing_blinds_nothing_though_the_robots_parts_are_not_given():
    cell, grasp = picked([CARTON])
    before_the_lens = moved(HEAD, np.array([0.03, 0.03, 0.11]))
    carried = replace(CUBE, center=tuple(before_the_lens))
    hand = pose_of(before_the_lens - CUBE.center, np.eye(3)) @ grasp.pose
    percept = cell.look([carried, CARTON], frames=3, hand_pose=hand)
    assert not percept.blind and len(percept.objects) == 1 and cell.pipeline.places()
    cell.pipeline.release()
    assert "too near" in cell.look([carried, CARTON], frames=1).blind
