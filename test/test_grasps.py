"""Grasps, checked against the simulated solids themselves."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from cortex_vision_ros import Pipeline, Recogniser, StereoRig
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.grasping.planner import plan_grasps
from cortex_vision_ros.segregation.objects import Support
from cortex_vision_ros.simulation import TABLE, WALL, Solid, head_pose, photograph
from cortex_vision_ros.stereo.depth import Depth
from cortex_vision_ros.world.depth_view import DepthView
from cortex_vision_ros.world.objects import WorldObject
from cortex_vision_ros.world.occupancy import KeyFrame, OccupancyMap
from cortex_vision_ros.world.settings import WorldSettings
from cortex_vision_ros.world.stage import World

RIG = StereoRig.pinhole(400, 300, 320, 0.08)
HEAD = head_pose(0.5, 0.6)
BRICK = Solid("box", (0.6, 0, 0.03), (0.1, 0.04, 0.06), (40, 40, 210))


def plan(parts, others=(), box=None, cone=None, known=(), **gripper):
    """From true depth and a true mask, for a target made of these parts."""
    box = box or parts[0]
    left, _, depth, labels = photograph([TABLE, WALL, *others, *parts], RIG, HEAD)
    own = labels > 2 + len(others)
    view = DepthView.of(left, Depth(depth), RIG, None, 1.5)
    frame = KeyFrame(view, HEAD, 0.0, labels=view.in_cells(own.view(np.uint8)), track_ids=np.array([0, 7]))
    place = np.array(box.center), np.array(box.size), Rotation.from_rotvec(box.turn).as_matrix()
    target = WorldObject(
        7, 7, *place, np.zeros(3), 0, 0, 0, (("brick", 1),), 0, 0, False, False, last_speed_deviation=0
    )
    space = replace(OccupancyMap().with_frame(frame), empty_since=0)
    world = World(
        "map",
        HEAD,
        [target, *(replace(target, **fields) for fields in known)],
        True,
        supports=[Support(np.zeros(3), np.eye(3), np.full(2, 3))],
        map=space,
    )
    return plan_grasps(world, WorldSettings(**gripper), [7], cone)


def planned(*scene, **options):
    return plan(*scene, **options).grasps


def filled(grasp, low, high):
    """Points 2 mm apart in a box of the hand's frame, in the world."""
    grid = np.meshgrid(*(np.arange(start, end + 1e-6, 0.002) for start, end in zip(low, high, strict=True)))
    return np.stack(grid, -1).reshape(-1, 3) @ grasp.pose[:3, :3].T + grasp.pose[:3, 3]


def touches(points, solid):
    local = (points - solid.center) @ Rotation.from_rotvec(solid.turn).as_matrix() / (np.array(solid.size) / 2)
    round_axes = {"box": 0, "cylinder": 2, "ball": 3}[solid.kind]
    return (((local[:, :round_axes] ** 2).sum(axis=1) < 1) & (np.abs(local) < 1).all(axis=1)).any()


def assert_sound(grasp, parts, others=()):
    """The hand touches nothing on its whole way in, and part of the target ends between the fingers."""
    half = grasp.opening / 2
    way_in = np.concatenate(
        [
            filled(grasp, (half, -0.01, -0.21), (half + 0.01, 0.01, 0)),
            filled(grasp, (-half - 0.01, -0.01, -0.21), (-half, 0.01, 0)),
            filled(grasp, (-0.055, -0.03, -0.25), (0.055, 0.03, -0.06))[::7],
        ]
    )
    assert not any(touches(way_in, solid) for solid in (TABLE, *parts, *others))
    assert any(touches(filled(grasp, (-half, -0.01, -0.06), (half, 0.01, -0.008)), part) for part in parts)


@pytest.mark.slow
@settings(max_examples=10)
@given(st.floats(0, 3.1), st.floats(0, 6.2))
def test_a_brick_is_taken_across_its_short_side_clear_of_its_neighbour(turn, bearing):
    brick = replace(BRICK, turn=(0, 0, turn))
    post = Solid(
        "cylinder", (0.6 + 0.11 * np.cos(bearing), 0.11 * np.sin(bearing), 0.03), (0.05, 0.05, 0.06), (9, 9, 9)
    )
    grasps = planned([brick], [post])
    assert grasps and [grasp.score for grasp in grasps] == sorted((grasp.score for grasp in grasps), reverse=True)
    for grasp in grasps:
        assert_sound(grasp, [brick], [post])
    assert abs(grasps[0].pose[:3, 0] @ (-np.sin(turn), np.cos(turn), 0)) > 0.95


@pytest.mark.slow
def test_what_is_too_wide_or_hemmed_in_gets_none():
    assert planned([Solid("ball", (0.6, 0, 0.065), (0.13,) * 3, BRICK.colour)]) == []
    assert planned([BRICK], gripper_opening=0.04) == []
    assert planned([BRICK], [replace(BRICK, center=(0.6, side * 0.045, 0.03)) for side in (-1, 1)]) == []


@pytest.mark.slow
def test_under_a_shelf_the_grasp_is_tilted():
    shelf = Solid("box", (0.75, 0, 0.17), (0.3, 0.5, 0.01), (90, 90, 90))
    grasps = planned([BRICK], [shelf])
    assert planned([BRICK])[0].pose[2, 2] < -0.99 and grasps[0].pose[2, 2] > -0.95
    for grasp in grasps:
        assert_sound(grasp, [BRICK], [shelf])


@pytest.mark.slow
def test_no_finger_goes_where_a_neighbour_hides_the_space():
    screen = Solid("box", (0.45, 0.063, 0.11), (0.01, 0.09, 0.22), (90, 90, 90))
    unseen = Solid("box", (0.6, 0.045, 0.02), (0.06, 0.02, 0.04), (9, 9, 9))
    assert not (photograph([TABLE, screen, unseen], RIG, HEAD)[3] == 3).any()
    for grasp in planned([BRICK], [screen]):
        assert_sound(grasp, [BRICK], [screen, unseen])
    with pytest.raises(AssertionError):  # with nothing in the way, a finger does go there
        assert_sound(planned([BRICK])[0], [BRICK], [unseen])


def test_a_bowl_that_is_too_wide_is_taken_by_its_rim():
    turns = np.linspace(0, 2 * np.pi, 20, endpoint=False)
    staves = [
        Solid("box", (0.6 + 0.06 * np.cos(t), 0.06 * np.sin(t), 0.03), (0.006, 0.021, 0.06), BRICK.colour, (0, 0, t))
        for t in turns
    ]
    grasp = planned(staves, box=replace(BRICK, size=(0.126, 0.126, 0.06)))[0]
    assert_sound(grasp, staves)
    assert grasp.opening < 0.06 and np.linalg.norm(grasp.pose[:2, 3] - (0.6, 0)) > 0.04


@pytest.mark.slow
@pytest.mark.parametrize(("name", "is_offered"), [("brick", True), ("Hand", False), ("person", False)])
def test_none_is_offered_on_a_person(name, is_offered):
    left, _, depth, labels = photograph([TABLE, WALL, BRICK], RIG, HEAD)
    recogniser = Recogniser()
    recogniser.teach(name, [left], [labels == 3])
    pipeline = Pipeline(RIG, recogniser)
    percept = [pipeline.process(left, depth=depth, pose=HEAD) for _ in range(4)][-1]
    (thing,) = percept.world
    assert thing.category == name and bool(pipeline.grasps(thing.track_id)) == is_offered
    assert (
        bool(pipeline.perceive(replace(percept.frame, stamp=10**9), percept.body, ["grasp_plan"]).grasps) == is_offered
    )


@pytest.mark.slow
@pytest.mark.parametrize("looks", [0, 1])
def test_none_is_offered_until_the_thing_has_been_looked_at(looks):
    left, _, depth, _ = photograph([TABLE, WALL, BRICK], RIG, HEAD)
    pipeline = Pipeline(RIG, parameters={"looks": looks})
    percept = [pipeline.process(left, depth=depth, pose=HEAD) for _ in range(4)][-1]
    assert bool(pipeline.grasps(percept.world[0].track_id)) == bool(looks)
    published = pipeline.perceive(replace(percept.frame, stamp=10**9), percept.body, ["grasp_plan"]).grasps
    assert published if looks else published is None


@pytest.mark.slow
def test_every_thing_has_its_turn_under_a_turning_head_with_no_fixed_frame():
    crate = Solid("box", (0.75, 0.2, 0.07), (0.14, 0.14, 0.14), (200, 90, 30))  # the largest, and too wide
    other = replace(BRICK, center=(0.6, -0.15, 0.03), colour=(40, 190, 40))
    pipeline = Pipeline(RIG, Recogniser("cortical"))
    grasped = set()
    for frame in range(12):
        left, _, depth, _ = photograph([TABLE, WALL, crate, BRICK, other], RIG, head_pose(0.5, 0.6, 0.012 * frame))
        percept = pipeline.perceive(Frame(frame * 10**8, left, None, depth, RIG), also=["grasp_plan"])
        grasped |= {grasp.track_id for grasp in percept.grasps or []}
    assert len(percept.world) == 3 and len(grasped) == 2


def offered(views, no_depth_on=None):
    """The grasps on BRICK, after a few frames of each list of solids."""
    pipeline = Pipeline(RIG, Recogniser("cortical"))
    for solids in views:
        left, _, depth, labels = photograph([TABLE, WALL, *solids], RIG, HEAD)
        if no_depth_on in solids:
            depth[labels == 3 + solids.index(no_depth_on)] = np.nan
        percept = [pipeline.process(left, depth=depth, pose=HEAD) for _ in range(8)][-1]
    return pipeline.grasps(
        min(percept.world, key=lambda thing: np.linalg.norm(thing.center - solids[0].center)).track_id
    )


@pytest.mark.slow
@pytest.mark.parametrize(("width", "has_depth"), [(0.04, False), (0.006, True)])
def test_no_finger_goes_through_a_dark_bottle_or_a_thin_rod(width, has_depth):
    post = Solid("cylinder", (0.6, 0.034 + width / 2, 0.1), (width, width, 0.2), (15, 15, 15), grain=0)
    with pytest.raises(AssertionError):  # with nothing in the way, a finger does go there
        assert_sound(offered([[BRICK]])[0], [BRICK], [post])
    for grasp in offered([[BRICK, post]], None if has_depth else post):
        assert_sound(grasp, [BRICK], [post])


@pytest.mark.slow
def test_no_finger_goes_through_a_thing_that_was_seen_before_the_target_hid_it():
    slab = Solid("box", (0.6, 0, 0.06), (0.045, 0.12, 0.12), (40, 40, 210))
    hidden = Solid("box", (0.6485, 0, 0.04), (0.04, 0.07, 0.08), (40, 170, 40))
    with pytest.raises(AssertionError):
        for grasp in offered([[slab, hidden]]):
            assert_sound(grasp, [slab], [hidden])
    for grasp in offered([[hidden], [slab, hidden]]):
        assert_sound(grasp, [slab], [hidden])
