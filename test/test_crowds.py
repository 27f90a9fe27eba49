"""However many things are in view, a list of them is whole or is withheld."""

import itertools
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scenes import RIG, table

from cortex_vision_ros import Pipeline, Recogniser, StereoRig, segregate
from cortex_vision_ros.messages.topics import encode
from cortex_vision_ros.segregation import regions, tracking
from cortex_vision_ros.segregation.network import FIGURE
from cortex_vision_ros.segregation.objects import ProtoObject
from cortex_vision_ros.segregation.pieces import CrowdedError, find_pieces
from cortex_vision_ros.simulation import TABLE, Solid, head_pose, photograph
from cortex_vision_ros.world import stage as world

pytestmark = pytest.mark.slow

NARROW_RIG = StereoRig.pinhole(640, 480, 700, 0.08)
FROM_ABOVE = head_pose(height=1.2, tilt=np.pi / 2)
FROM_ABOVE[0, 3] = 0.8


@cache
def balls():
    """The image, depth and true labels of a grid of 130 that fills the view."""
    colours = np.random.default_rng(0).uniform(20, 230, (130, 3)).round()
    places = itertools.product(np.linspace(0.45, 1.15, 10), np.linspace(-0.48, 0.48, 13))
    things = [
        Solid("ball", (x, y, 0.0225), (0.045, 0.045, 0.045), tuple(colour))
        for (x, y), colour in zip(places, colours, strict=True)
    ]
    left, _, depth, labels = photograph([TABLE, *things], NARROW_RIG, FROM_ABOVE)
    return left, depth, np.maximum(labels.astype(int) - 1, 0)


def watched(pipeline, left, depth):
    return [pipeline.process(left, depth=depth) for _ in range(8)][-1]


def test_each_of_130_things_is_an_object_and_reaches_the_world():
    left, depth, truth = balls()
    percept = watched(Pipeline(NARROW_RIG, Recogniser("cortical")), left, depth)
    assert len(percept.objects) == len(percept.world) == 130
    assert len({np.bincount(truth[percept.segmentation.mask(seen)]).argmax() for seen in percept.objects} - {0}) == 130


def test_a_frame_past_the_limit_says_so_and_gives_no_array(monkeypatch):
    monkeypatch.setattr(regions, "MAX_OBJECTS", 129)
    left, depth, _ = balls()
    assert "130 parts, and the limit is 129" in segregate(left, depth, NARROW_RIG).blind
    percept = watched(Pipeline(NARROW_RIG, Recogniser("cortical")), left, depth)
    assert "130 parts, and the limit is 129" in percept.blind
    assert [encode(topic, percept) for topic in ("labels", "proto_objects", "objects", "world")] == [None] * 4


def test_no_piece_is_left_out():
    def specks(rows):
        evidence = np.zeros((3 * rows, 150, 5), np.float32)
        evidence[..., FIGURE] = np.tile([[1, 1, 0], [1, 1, 0], [0, 0, 0]], (rows, 50))
        return evidence

    assert find_pieces(specks(20)).max() == 1000
    with pytest.raises(CrowdedError, match="1050 parts, and the limit is 1000"):
        find_pieces(specks(21))


def test_a_thing_in_view_keeps_its_id_however_many_others_have_come_and_gone():
    tracker = tracking.Tracker(itertools.count(1))
    staying = ProtoObject(1, np.array([0, 0, 1.0]), np.full(3, 0.03), np.eye(3), 1.0, (0, 0, 9, 9))
    for frame in range(8):
        passing = [replace(staying, center=np.array([1.0 + k, frame, 1])) for k in range(200)]
        assert tracker.update([staying, *passing], frame / 30, None, RIG, 2.0)[0].track_id == 1


def test_a_world_that_had_no_room_says_so_and_is_withheld_until_it_is_reset(monkeypatch):
    left, _, depth, _ = table()
    pipeline = Pipeline(RIG, Recogniser("cortical"))
    with monkeypatch.context() as patch:
        patch.setattr(world, "MAX_THINGS", 2)
        percept = watched(pipeline, left, depth)
    assert "more than 2 objects" in percept.warning
    assert encode("world", percept) is None
    pipeline.reset()
    percept = watched(pipeline, left, depth)
    assert len(percept.world) == 3 and encode("world", percept) and not percept.warning
