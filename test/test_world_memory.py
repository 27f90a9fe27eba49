"""What the world remembers across moves, drift and restarts."""

import errno
import json
import os
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import camera_at
from work_cell import BLUE, GREEN, HEAD, RED, YELLOW, Cell, standing

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.geometry import moved, pose_of, turn_about_z
from cortex_vision_ros.simulation import Solid, head_pose
from cortex_vision_ros.world.names import Name
from cortex_vision_ros.world.storage import StoredWorld, WorldFile

CUBE = standing("box", 0.55, 0.12, (0.06, 0.06, 0.06), RED)
CAN = standing("cylinder", 0.6, -0.1, (0.06, 0.06, 0.12), BLUE)
AWAY = head_pose(0.5, 0.7, -1.2)
BOX_FIELDS = {"center": [0.6, 0, 0.05], "axes": [[1, 0, 0], [0, 1, 0], [0, 0, 1]]}
MUG = {"id": 7, "size": [0.08, 0.1, 0.1], "last_seen_ns": 5 * 10**9, "ranking": [["my mug", 0.9]], "uncertainty": 0.01}
VERSION_1 = {
    "format": "cortex_vision_ros world",
    "version": 1,
    "fixed_frame": "map",
    "objects": [BOX_FIELDS | MUG | {"colour": [140, 5, -3], "appearance": "ADwAwA=="}],
    "supports": [BOX_FIELDS | {"id": 2, "size": [1, 2]}],
}


@pytest.mark.slow
def test_a_thing_moved_unseen_keeps_its_id_and_another_in_its_stead_does_not():
    cell = Cell()
    cell.look([CUBE, CAN])
    cube, can = (cell.known(solid).track_id for solid in (CUBE, CAN))
    cell.look([CUBE, CAN], AWAY, 3)
    shifted = replace(CUBE, center=(0.75, -0.25, 0.03))
    other = replace(CAN, center=(0.75, 0.2, 0.06), colour=YELLOW)
    percept = cell.look([shifted, other], frames=10)
    assert len(percept.world) == 2 and cell.known(shifted).track_id == cube and cell.known(other).track_id != can
    assert cell.pipeline.grasps(cube)


@pytest.mark.slow
def test_a_twin_is_a_second_thing_until_the_firsts_place_is_seen_empty():
    twin = replace(CUBE, center=(*(turn_about_z(-1.2) @ (0.6, 0, 0))[:2], 0.03))
    cell = Cell()
    cell.look([CUBE])
    first = cell.known(CUBE).track_id
    assert len(cell.look([twin], AWAY).world) == 2 and cell.known(twin).track_id != first
    assert len(cell.look([twin]).world) == 1 and cell.known(twin).track_id == first


@pytest.mark.slow
def test_a_base_that_visits_three_tables_with_drifting_odometry_has_each_thing_once(tmp_path):
    floor = Solid("box", (1, 2, -0.72), (12, 12, 0.04), (90, 100, 110))
    tables = [Solid("box", (0.65, y, -0.02), (0.7, 1.0, 0.04), (120, 150, 170)) for y in (0, 2, 4)]
    things = [
        replace(solid, center=(solid.center[0] + y / 40, solid.center[1] + y, solid.center[2]), colour=colour)
        for y, colours in ((0, (RED, BLUE)), (2, (GREEN, YELLOW)), (4, (BLUE, RED)))
        for solid, colour in zip((CUBE, CAN), colours, strict=True)
    ]
    parameters = {"vocabulary": True, "world_file": str(tmp_path / "world.json")}
    cell = Cell(room=(floor, *tables), **parameters)
    ids = {}
    for step, y in enumerate(4 - np.abs(np.arange(-4, 4.1, 0.25))):
        drift = pose_of(np.array([0.002, -0.0025, 0]) * step, turn_about_z(0.0005 * step))
        pose = camera_at(0, y, 0.5, 0.7)
        percept = cell.look(things, pose, 1 if y % 2 else 14, told=drift @ pose)
        for solid in [] if y % 2 else things[int(y) : int(y) + 2]:
            known = cell.known(replace(solid, center=moved(drift, np.array(solid.center))), 0.02)
            assert ids.setdefault(solid, known.track_id) == known.track_id
    assert len(percept.world) == len(set(ids.values())) == 6

    (green,) = cell.pipeline.find("Where did you last see the green thing?")
    assert green.track_id == ids[things[2]] and 1 < cell.seconds - green.last_seen < 2.5
    rebooted = Cell(room=(floor, *tables), **parameters)
    rebooted.look([], frames=1)
    assert [thing.track_id for thing in rebooted.pipeline.find("the yellow thing")] == [ids[things[3]]]


def name(category, view_px):
    return Name(((category, 0.9),), np.ones(1), view_px)


@given(st.lists(st.floats(1, 45), max_size=10))
def test_no_run_of_poor_views_renames_a_thing_but_a_good_one_or_a_person_does(sides):
    kept = name("cup", 60)
    for side in sides:
        kept = kept.updated(name("cup", side)).updated(name("can", side))
    assert kept.category == "cup"
    assert kept.updated(name("can", 55)).category == "can" and kept.updated(name("hand", 5)).category == "hand"


@pytest.mark.slow
def test_the_world_outlasts_a_restart_and_new_things_get_new_ids(tmp_path):
    path = str(tmp_path / "new folder/world.json")
    first = Cell(world_file=path)
    first.seconds = 1000
    before = first.look([CUBE, CAN])

    ball = standing("ball", 0.25, -0.55, (0.07, 0.07, 0.07), GREEN)
    second = Cell(world_file=path)  # whose clock starts again
    second.look([CUBE, CAN, ball], AWAY)
    for thing in before.world:
        again = second.known(thing, 0.005)
        assert again.track_id == thing.track_id and again.last_seen < second.seconds
        assert second.pipeline.why_no_grasp(again.track_id).code == "not_seen"
    assert second.known(ball).track_id > max(thing.track_id for thing in before.world)

    percept = second.look([CAN, ball], HEAD, 10)
    assert len(percept.world) == 2 and second.known(CAN).track_id == first.known(CAN).track_id
    assert len(WorldFile(tmp_path / "new folder/world.json", "").stored.objects) == 2


def test_version_1_opens_whole_and_is_written_back_the_same(tmp_path):
    path = tmp_path / "world.json"
    path.write_text("\ufeff" + json.dumps(VERSION_1, indent=2), newline="\r\n")
    file = WorldFile(path, "map")
    (mug,) = file.stored.objects
    assert (mug.track_id, mug.category, mug.last_seen, mug.appearance.tolist()) == (7, "my mug", 5, [1, -2])
    file.save(file.stored)
    assert json.loads(path.read_text()) == VERSION_1


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (json.dumps(VERSION_1 | {"fixed_frame": "odom"}), "fixed frame 'odom'"),
        (json.dumps(VERSION_1 | {"version": 2}), "version 2"),
        (json.dumps(VERSION_1)[:-30], "not a saved world"),
        (json.dumps(VERSION_1).replace('"size"', '"sides"'), "lacks 'size'"),
        (json.dumps(VERSION_1).replace("0.6", "NaN"), "finite"),
        ("fixed_frame: map", "not a saved world"),
        ("[1]", "not a saved world"),
    ],
)
def test_any_other_file_is_refused_and_left_alone(tmp_path, text, said):
    path = tmp_path / "world.json"
    path.write_text(text)
    with pytest.raises(InputError, match=said):
        Cell(world_file=str(path), fixed_frame="map")
    assert path.read_text() == text


def test_a_full_disk_or_a_second_writer_loses_nothing(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "world.json"
    path.write_text(json.dumps(VERSION_1))
    file, rival = WorldFile(path, "map"), WorldFile(path, "map")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        file.save(StoredWorld([], []))
    assert (
        "No space" in file.failure and json.loads(path.read_text()) == VERSION_1 and list(tmp_path.iterdir()) == [path]
    )

    file.save(file.stored)
    rival.save(StoredWorld([], []))
    assert not file.failure and "another program" in rival.failure and json.loads(path.read_text()) == VERSION_1
