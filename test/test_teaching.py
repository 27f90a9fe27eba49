"""A lesson learns what was meant, and a gallery's features are worked out once."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from recordings import START, exposure, picture, write_bag
from scenes import BALL, BOX, CAN, RIG, nearest, table

from cortex_vision_ros import Pipeline, Recogniser
from cortex_vision_ros.attention.regions import Fixation
from cortex_vision_ros.cli.main import main
from cortex_vision_ros.messages.camera_info import info_fields
from cortex_vision_ros.motion.egomotion import Motion
from cortex_vision_ros.recognition import descriptions
from cortex_vision_ros.recognition.colours import colour_shares
from cortex_vision_ros.segregation.objects import ProtoObject, Segregation
from cortex_vision_ros.teaching.gallery import Gallery
from cortex_vision_ros.teaching.lessons import COVERED, CUT, Lesson, Reason
from cortex_vision_ros.teaching.views import ObjectView

SIDE = 30  # pixels, of a square thing one metre away


def watched(frames, track_id=0, hand=0, covered=()):
    """Each frame gives each track's left edge in pixels. A thing's grey level is its id, and the first is fixated."""
    lesson = Lesson("object", track_id, 4)
    motion = None
    for number, places in enumerate(frames):
        image = np.zeros((100, 400, 3), np.uint8)
        depth = np.full((100, 400), 1.2, np.float32)
        labels = np.zeros((100, 400), np.uint16)
        objects = []
        for track, x in places.items():
            center = np.array([x / 300, 0, 1])
            ranking = (("hand" if track == hand else "box", 0.9),)
            window = (x, 30, SIDE, SIDE)
            thing = ProtoObject(track, center, np.full(3, 0.1), np.eye(3), 1, window, track_id=track, ranking=ranking)
            if number in covered:
                depth[20:70, x - 10 : x + SIDE // 2] = 0.8
            image[thing.region] = track
            labels[thing.region] = track
            depth[thing.region] = 1
            objects.append(thing)
        fixations = [Fixation(0, 0, thing.window, 1, proto_object=thing) for thing in objects]
        still = Motion.starting_at(number * 10**8, image)
        motion = motion.followed_by(still, np.eye(3), np.eye(4)) if motion else still
        lesson.see(image, depth, Segregation(labels, objects), fixations, motion)
    return lesson


def learnt(lesson):
    return [int(view.image[view.mask].max()) for view in lesson.views]


@pytest.mark.parametrize(
    ("frames", "track", "reason"),
    [
        ([{1: 10 + k % 3, 2: 100} for k in range(20)], 1, Reason.FIXATED),
        ([{1: 10, 2: 100 + 3 * k} for k in range(20)], 2, Reason.MOVED),
        ([{1: 10}] * 8 + [{1: 10, 2: 100}] * 12, 2, Reason.SHOWN),
        ([{1: 10}] * 8 + [{1: 10, 2: 100}] * 4 + [{1: 10}] * 8, 1, Reason.FIXATED),
    ],
)
def test_what_is_moved_or_shown_comes_before_what_is_fixated(frames, track, reason):
    lesson = watched(frames)
    assert (learnt(lesson), lesson.reason) == ([track] * 4, reason)


def test_the_hand_that_moves_it_is_learnt_only_by_its_id():
    frames = [{1: 10 + 4 * k, 2: 100 + 4 * k} for k in range(20)]
    assert learnt(watched(frames, hand=1)) == [2] * 4
    assert learnt(watched(frames, hand=1, track_id=1)) == [1] * 4


def test_cut_and_covered_views_are_passed_over_and_counted():
    lesson = watched([{1: 0}] * 3 + [{1: 20}] * 4, covered=(3, 4))
    assert (len(lesson.views), lesson.skipped) == (2, {CUT: 3, COVERED: 2})


@pytest.mark.slow
def test_an_id_from_a_whole_replay_serves_a_part_and_too_few_views_are_told(tmp_path, capsys):
    pairs = [table((BOX, CAN))[:2]] * 4 + [table((BALL, CAN))[:2]] * 8
    infos = (info_fields(RIG.left), info_fields(RIG.right))
    moments = [exposure(START + k * 10**8, *map(picture, pair), infos) for k, pair in enumerate(pairs)]
    bag = write_bag(tmp_path / "bag", [entry for moment in moments for entry in moment])
    pipeline = Pipeline(RIG, Recogniser("cortical"))
    percept = [pipeline.process(*pair, k / 10) for k, pair in enumerate(pairs)][-1]
    track = nearest(percept.objects, BALL).track_id
    assert track > 2  # which a run from 0.9 s never gives out
    gallery = Gallery(tmp_path / "gallery.db")
    options = ["--start", "0.9", "--track", str(track), "--gallery", str(gallery.path)]
    assert main(["teach", "ball", "--from", str(bag), *options]) == 0
    assert "only 3 of 8 views" in capsys.readouterr().out
    assert [colour_shares(view)["green"] > 0.8 for view in gallery.views("object")["ball"]] == [True] * 3


def view_of(thing, turn=0.0):
    left, _, depth, labels = table((replace(thing, turn=(0, 0, turn)),))
    return ObjectView.checked(left, labels == 1, depth)


@pytest.fixture
def gallery(tmp_path):
    gallery = Gallery(tmp_path / "gallery.db")
    gallery.teach("crate", [view_of(BOX), view_of(BOX, 0.5)])
    gallery.teach("ball", [view_of(BALL)])
    return gallery


def test_one_view_is_listed_and_forgotten(gallery, tmp_path, capsys):
    def run(*words):
        return main(["gallery", *words, "--gallery", str(gallery.path)])

    assert run("views", "crate", "--preview", str(tmp_path / "views.png")) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["1", "2"]
    assert cv2.imread(str(tmp_path / "views.png")).shape == (128, 256, 3)
    assert run("forget", "crate", "--view", "3") == run("views", "crate", "--preview", str(tmp_path)) == 2
    assert run("forget", "crate", "--view", "1") == run("forget", "ball", "--view", "3") == 0
    assert (list(gallery.catalogue().entries), list(gallery.numbered_views("crate"))) == (["crate"], [2])


@pytest.fixture
def answer_and_cost(gallery, tmp_path, monkeypatch):
    """Starts afresh on the gallery, and gives its answer and how many of its pictures the networks saw."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    runs = []
    run_networks = descriptions.run_networks
    monkeypatch.setattr(descriptions, "run_networks", lambda crops: runs.append(1) or run_networks(crops))

    def start():
        runs.clear()
        recogniser = Recogniser()
        recogniser.know(Gallery(gallery.path).stored("object"))
        recogniser.prepare()
        cost = len(runs)
        return recogniser.probabilities(view_of(BOX, 0.3)), cost

    return start


def test_features_are_worked_out_once_and_follow_the_gallery(gallery, answer_and_cost):
    first, cost = answer_and_cost()
    assert (first["crate"] > 0.9, cost) == (True, 6)
    assert answer_and_cost() == (first, 0)
    gallery.teach("tin", [view_of(CAN)])
    assert answer_and_cost()[1] == 2
    gallery.forget("tin")
    assert answer_and_cost() == (first, 0)


@pytest.mark.parametrize("harm", ["emptied", "cut short", "a byte changed", "not a folder"])
@pytest.mark.slow
def test_a_damaged_cache_costs_only_time(tmp_path, answer_and_cost, harm):
    first, _ = answer_and_cost()
    folder = tmp_path / "cache/cortex_vision_ros/recognition"
    for path in folder.iterdir():
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes({"emptied": b"", "cut short": content[:-50]}.get(harm, content))
    if harm == "not a folder":
        folder.rename(tmp_path / "gone")
        folder.touch()
    assert answer_and_cost() == (first, 6)
