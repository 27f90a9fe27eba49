"""The world model, on simulated tables whose truth is known."""

import itertools
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import BALL, BOX, CAN, RIG, THINGS, camera_at, in_camera, table

from cortex_vision_ros import Pipeline, Recogniser
from cortex_vision_ros.base.geometry import Box
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.graph import WRITERS
from cortex_vision_ros.messages.conversion import from_bytes, to_bytes
from cortex_vision_ros.messages.topics import TOPICS, encode
from cortex_vision_ros.messages.types import deserialise
from cortex_vision_ros.motion.body import Body
from cortex_vision_ros.motion.egomotion import Motion
from cortex_vision_ros.recognition.finding import find
from cortex_vision_ros.segregation.objects import ProtoObject, Segregation
from cortex_vision_ros.simulation import TABLE, WALL, Solid, head_pose, photograph
from cortex_vision_ros.stereo.depth import Depth
from cortex_vision_ros.world.occupancy import FREE, NOT_SEEN, OCCUPIED
from cortex_vision_ros.world.settings import WorldSettings
from cortex_vision_ros.world.stage import World, WorldInputs, WorldStage
from cortex_vision_ros.world.velocity import Shift, Velocity


def cortex(**parameters):
    return Pipeline(RIG, Recogniser("cortical"), parameters=parameters)


def watch(pipeline, things=THINGS, pan=0.0, frames=5, with_pose=True, **options):
    """The last of so many frames, a thirtieth of a second apart."""
    left, _, depth, _ = table(things, pan)
    pose = head_pose(pan=pan) if with_pose else None
    return [pipeline.process(left, depth=depth, pose=pose, **options) for _ in range(frames)][-1]


def at(percept, place, within=0.015):
    return next((thing for thing in percept.world if np.linalg.norm(thing.center - place) < within), None)


def published(percept):
    data = encode("world", percept)
    return data and deserialise(TOPICS["world"].kind, data)


@pytest.mark.slow
def test_things_stay_out_of_view_and_while_blind_and_go_when_their_place_is_empty():
    pipeline = cortex()
    first = watch(pipeline)
    ids = [at(first, thing.center).track_id for thing in THINGS]
    assert len(first.world) == 3 and not any(thing.velocity.any() for thing in first.world)
    away = watch(pipeline, (), pan=1.5, frames=40)
    assert away.objects == [] and [at(away, thing.center).track_id for thing in THINGS] == ids
    assert {thing.last_seen for thing in away.world} == {first.frame.seconds}
    blind = [pipeline.process(table()[0], depth=table()[2] * np.nan, pose=head_pose()) for _ in range(60)][-1]
    assert blind.blind and len(published(blind).detections) == 3
    back = watch(pipeline, (BOX, BALL), frames=10)
    assert sorted(thing.track_id for thing in back.world) == sorted(ids[:2])


def test_a_thing_keeps_its_id_after_its_track_has_ended():
    pipeline = cortex(memory=0.01)
    before = at(watch(pipeline), BALL.center)
    watch(pipeline, (), pan=1.5, frames=20)
    percept = watch(pipeline)
    after = at(percept, BALL.center)
    assert len(percept.world) == 3 and after.track_id == before.track_id != after.current_track_id
    (told,) = [found for found in published(percept).detections if found.id == str(before.track_id)]
    assert told.results[-1].hypothesis.class_id == f"track:{after.current_track_id}"


@pytest.mark.slow
def test_a_hidden_thing_stays():
    screen = Solid("box", (0.42, -0.09, 0.09), (0.02, 0.16, 0.18), (200, 200, 60))
    pipeline = cortex()
    watch(pipeline)
    assert not (table((*THINGS, screen))[3] == 2).any()
    assert at(watch(pipeline, (*THINGS, screen), frames=60), BALL.center)
    assert at(watch(pipeline, (BOX, CAN), frames=60, body=Body(mask=table()[3] == 2)), BALL.center)


def test_an_empty_world_is_published_only_for_a_table_that_was_seen_empty():
    pipeline = cortex()
    assert published(pipeline.process(table()[0], depth=table()[2] * np.nan)) is None
    assert published(watch(pipeline, frames=1)) is None
    assert published(watch(cortex(), ())).detections == []


@pytest.mark.slow
def test_with_no_pose_the_world_is_in_the_present_optical_frame():
    pipeline = cortex()
    watch(pipeline, with_pose=False)
    for pan in np.arange(0.05, 0.61, 0.05).round(2):
        percept = watch(pipeline, pan=pan, frames=1, with_pose=False)
    assert not (table(pan=0.6)[3] == 2).any() and at(percept, in_camera(BALL.center, 0.6), within=0.03)


@pytest.mark.slow
def test_a_sliding_thing_has_its_velocity_is_marked_moving_and_gets_no_grasp():
    ball = replace(BALL, size=(0.06,) * 3, center=(0.55, -0.12, 0.03))
    pipeline = cortex()
    resting = at(watch(pipeline, (BOX, ball)), ball.center)
    assert pipeline.grasps(resting.track_id)
    for step in range(1, 21):
        percept = watch(pipeline, (BOX, replace(ball, center=(0.55 + 0.005 * step, -0.12, 0.03))), frames=1)
    sliding = at(percept, (0.65, -0.12, 0.03))
    assert sliding.track_id == resting.track_id and np.allclose(sliding.velocity, (0.15, 0, 0), atol=0.02)
    last_names = {found.id: found.results[-1].hypothesis.class_id for found in published(percept).detections}
    assert [track for track, name in last_names.items() if name == "moving"] == [str(sliding.track_id)]
    assert pipeline.grasps(sliding.track_id) == []


def test_a_moving_thing_that_is_back_in_its_place_after_a_pause_is_not_taken_for_still():
    sliding, resting = Velocity(), Velocity()
    for _ in range(5):
        sliding.add(Shift(np.array([0.02, 0, 0]), 0.01, 0.2))
        resting.add(Shift(np.zeros(3), 0.001, 0.2))
    for velocity in (sliding, resting):
        velocity.add(Shift(np.zeros(3), 0.001, 0.7))
    assert sliding.deviation == np.inf and resting.is_settled
    for _ in range(2):  # however slowly the frames now come
        sliding.add(Shift(np.zeros(3), 0.001, 1.0))
    assert sliding.is_settled and not sliding.is_moving


@pytest.mark.slow
def test_find_does_not_say_that_there_is_none_while_a_newcomer_is_being_confirmed():
    pipeline = Pipeline(RIG)
    assert find("a ball", watch(pipeline, (BOX,)).world_model).not_looked_at == 0
    worlds = [watch(pipeline, (BOX, BALL), frames=1).world_model for _ in range(8)]
    answers = [find("a ball", world) for world in worlds]
    assert not answers[0].objects and answers[-1].objects
    assert all(answer.objects or answer.not_looked_at for answer in answers)


@pytest.mark.slow
def test_looking_from_another_side_improves_the_box():
    plank = Solid("box", (0.7, 0, 0.05), (0.24, 0.06, 0.1), (40, 40, 210))
    pipeline = cortex()
    errors = []
    for bearing in np.radians([0, 45, 90, 135]):
        pose = head_pose(height=0.095, tilt=0.1, pan=bearing)  # too low to see its top
        pose[:2, 3] = plank.center[:2] - 0.6 * np.array([np.cos(bearing), np.sin(bearing)])
        left, _, depth, _ = photograph([TABLE, plank], RIG, pose)
        for _ in range(40):
            percept = pipeline.process(left, depth=depth, pose=pose)
        (thing,) = percept.world
        errors.append(np.abs(np.sort(thing.size) - np.sort(plank.size)).max())
    assert errors[0] > 0.1 and errors[-1] < 0.015 and np.linalg.norm(thing.center - plank.center) < 0.01


@pytest.mark.parametrize("hidden", [0, 1, 2])
@pytest.mark.slow
def test_attention_goes_first_to_what_has_not_been_seen_for_long(hidden):
    pipeline = cortex(memory=60.0, inhibition=0.01, dwell=0.0)
    watch(pipeline, frames=16)
    left, _, depth, labels = table()
    for second in range(1, 7):
        pipeline.process(left, depth=depth, stamp=second, pose=head_pose(), body=Body(mask=labels == hidden + 1))
    focus = pipeline.process(left, depth=depth, stamp=7, pose=head_pose()).fixations[0]
    assert labels[int(focus.y), int(focus.x)] == hidden + 1


def test_free_space_is_free_occupied_or_not_seen():
    pipeline = cortex()
    pipeline.process(*table()[:2], pose=head_pose())
    grid = pipeline.free_space()
    centres = grid.centres()

    def cell(x, y):
        return grid.cells.ravel()[np.linalg.norm(centres - (x, y, 0), axis=2).argmin()]

    assert np.abs(centres[grid.cells == FREE][:, 2]).max() < 0.01
    assert [cell(0.45, 0.02), cell(0.7, -0.3)] == [FREE] * 2
    assert [cell(1.0, -0.06), cell(0.1, 0.0), cell(0.5, 0.8)] == [NOT_SEEN] * 3  # behind the can, and out of view
    watch(pipeline)
    grid = pipeline.free_space()
    assert [cell(*thing.center[:2]) for thing in THINGS] == [OCCUPIED] * 3
    pipeline.process(table()[0], depth=table()[2] * np.nan)
    assert pipeline.free_space() is None


def test_the_message_is_in_the_named_frame():
    left, _, depth, _ = photograph([TABLE, WALL, BALL], RIG, head_pose())
    pipeline = cortex()
    for _ in range(3):
        percept = pipeline.process(left, depth=depth, body=Body(head_pose(), fixed_frame="odom"))
    message = published(percept)
    place = message.detections[0].bbox.center.position
    assert message.header.frame_id == "odom" and np.allclose((place.x, place.y, place.z), BALL.center, atol=0.015)


@pytest.mark.slow
def test_backing_away_beyond_the_workspace_keeps_the_world():
    pipeline = cortex()
    for back in (0, 0.6, 1.3):
        pose = camera_at(-back, 0, 0.45, tilt=np.arctan2(0.45, 0.65 + back))
        left, _, depth, _ = photograph([TABLE, WALL, *THINGS], RIG, pose)
        percept = [pipeline.process(left, depth=depth, pose=pose) for _ in range(45 if back > 1 else 4)][-1]
    assert percept.objects == [] and all(at(percept, thing.center, 0.025) for thing in THINGS)


def test_a_thing_goes_when_the_image_no_longer_shows_it_though_its_place_has_no_depth():
    pipeline = cortex()
    watch(pipeline)
    left, _, depth, _ = table((BOX, CAN))
    holed = np.where(cv2.dilate((table()[3] == 2).astype(np.uint8), np.ones((9, 9))), np.float32("nan"), depth)
    percept = [pipeline.process(left, depth=holed, pose=head_pose()) for _ in range(40)][-1]
    assert not at(percept, BALL.center, 0.04) and len(percept.world) == 2
    assert pipeline.occupancy([BALL.center, (0.55, -0.12, 0.08)]).tolist() == [NOT_SEEN] * 2


@pytest.mark.slow
def test_what_is_put_where_a_thing_was_has_another_id():
    pipeline = cortex()
    ball = at(watch(pipeline), BALL.center)
    watch(pipeline, (BOX, CAN), frames=25)
    cube = at(watch(pipeline, (BOX, replace(BALL, kind="box"), CAN)), BALL.center)
    assert ball.track_id not in (cube.track_id, cube.current_track_id)


@pytest.mark.slow
def test_a_returning_track_is_looked_at_before_it_has_a_name():
    cube = replace(BALL, kind="box", size=(0.07, 0.07, 0.08))
    recogniser = Recogniser()
    for name, solid in (("ball", BALL), ("cube", cube)):
        recogniser.teach(name, [table((solid,))[0]], [table((solid,))[3] == 1])
    pipeline = Pipeline(RIG, recogniser)
    (before,) = watch(pipeline, (BALL,)).objects
    watch(
        pipeline, (BALL,), frames=20, body=Body(mask=cv2.dilate(table((BALL,))[3].astype(np.uint8), np.ones((19, 19))))
    )
    after = [thing for _ in range(5) for thing in watch(pipeline, (cube,), frames=1).objects]
    assert before.category == "ball" and after[-1].track_id == before.track_id
    assert after[-1].category == "cube" and "ball" not in {thing.category for thing in after}


def test_a_speed_is_unknown_out_of_sight_and_known_in_it():
    pipeline = cortex()
    assert all(thing.velocity_deviation < 0.015 for thing in watch(pipeline).world)
    away = watch(pipeline, (), pan=1.5, frames=30)
    assert [thing.velocity_deviation for thing in away.world] == [np.inf] * 3
    assert {found.results[-1].hypothesis.class_id for found in published(away).detections} == {"speed_unknown"}
    back = watch(pipeline, frames=1)
    assert back.objects and not any(pipeline.grasps(thing.track_id) for thing in back.objects)


def test_a_thing_that_starts_to_move_loses_its_grasps_at_once():
    ball = replace(BALL, size=(0.06,) * 3, center=(0.55, -0.12, 0.03))
    pipeline = cortex()
    track = at(watch(pipeline, (ball,), frames=20), ball.center).track_id
    assert pipeline.grasps(track)
    watch(pipeline, (replace(ball, center=(0.55, -0.112, 0.03)),), frames=1)
    assert not pipeline.grasps(track)


@pytest.mark.slow
def test_a_projectors_dots_do_not_hide_the_cameras_motion():
    slide = np.zeros((350, 450), np.float32)
    slide[tuple(np.random.default_rng(0).integers((350, 450), size=(3000, 2)).T)] = 600
    slide = cv2.GaussianBlur(slide, (0, 0), 0.9)
    pipeline = cortex()
    for frame in range(10):
        left, _, depth, _ = table(pan=0.015 * frame)
        y, x = np.indices(depth.shape, np.float32)
        light = cv2.remap(slide, x + 65 - RIG.focal * 0.03 / depth, y + 55, cv2.INTER_LINEAR)
        percept = pipeline.process(np.minimum(0.6 * left.mean(axis=2) + light, 255).astype(np.uint8), depth=depth)
    turn = percept.motion.rigid_step_since(0)[:3, :3]
    assert np.linalg.norm(cv2.Rodrigues(turn)[0]) == pytest.approx(0.135, abs=0.015)
    assert percept.world and max(thing.speed for thing in percept.world) < 0.03


def test_a_new_stage_takes_up_the_world_from_what_the_last_one_published():
    pipeline = cortex()
    ids = {at(watch(pipeline), thing.center).track_id for thing in THINGS}
    away = watch(pipeline, (), pan=1.5)
    stage = WorldStage()
    stage.configure(WorldSettings(), 1.5)
    stage.resume(from_bytes(World, to_bytes(away.world_model)))

    def step(things, pan):
        return stage.step(WRITERS["world_model"].inputs_from(watch(pipeline, things, pan, frames=1)))

    assert {thing.track_id for thing in step((), 1.5).objects} == ids
    world = [step((BOX, BALL), 0.0) for _ in range(12)][-1]
    assert len(world.objects) == 2 and {thing.track_id for thing in world.objects} < ids
    assert all(thing.rests_on.support_id == away.supports[0].support_id for thing in world.objects)


def test_when_time_jumps_back_all_is_forgotten_and_no_id_is_used_again():
    pipeline = cortex()
    before = watch(pipeline, frames=30)
    watch(pipeline, (BOX,), frames=1, stamp=0)
    after = watch(pipeline, (BOX,))
    assert len(after.world) == 1 and after.world[0].track_id not in {thing.track_id for thing in before.world}


def test_a_lid_that_is_seen_apart_stays_a_part_until_it_is_taken_off_and_no_id_is_there_twice():
    jar = Solid("cylinder", (0.65, 0, 0.05), (0.08, 0.08, 0.1), (40, 40, 210))
    lid = replace(jar, center=(0.65, 0, 0.115), size=(0.08, 0.08, 0.03))
    whole = replace(jar, center=(0.65, 0, 0.065), size=(0.08, 0.08, 0.13))
    stage = WorldStage()
    stage.configure(WorldSettings(), 1.5)
    stamps = itertools.count(0, 10**8)

    def show(bearing, tracks):
        """`tracks` gives each solid's id. The masks and boxes are the true ones."""
        pose = camera_at(0.65 - 0.6 * np.cos(bearing), -0.6 * np.sin(bearing), 0.4, tilt=0.55, pan=bearing)
        left, _, depth, labels = photograph([TABLE, *tracks], RIG, pose)
        labels = np.maximum(labels, 1) - 1
        objects = []
        for label, (solid, track) in enumerate(tracks.items(), 1):
            box = Box(np.array(solid.center), np.array(solid.size), np.eye(3)).moved(np.linalg.inv(pose))
            window = cv2.boundingRect((labels == label).astype(np.uint8))
            objects.append(ProtoObject(label, box.center, box.size, box.axes, 1.0, window, track_id=track))
        for stamp in itertools.islice(stamps, 4):
            motion = replace(Motion.starting_at(stamp, left), pose=pose)
            frame = Frame(stamp, left, rig=RIG)
            world = stage.step(WorldInputs(frame, Depth(depth), motion, Segregation(labels, objects), objects))
        return world

    for bearing in (0, 0.4, 0.8):
        show(bearing, {whole: 1})
    show(0.8, {jar: 2})
    (thing,) = show(0.8, {jar: 2, lid: 1}).objects
    assert thing.size[2] == pytest.approx(0.13, abs=0.01) and thing.part_track_ids == (1,)
    parted = show(0.8, {jar: 2, replace(lid, center=(0.72, -0.12, 0.015)): 1})
    assert sorted(thing.track_id for thing in parted.objects) == [1, 2]
