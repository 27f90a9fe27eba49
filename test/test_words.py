"""Names with nothing taught, and searches in plain words, on the photographs that scikit-image ships."""

import itertools
import os
import runpy
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from scenes import BALL, RIG, nearest, table
from skimage import data

from cortex_vision_ros import Pipeline, Recogniser, StereoRig
from cortex_vision_ros.attention.recall import Recall
from cortex_vision_ros.attention.search import parse_query
from cortex_vision_ros.attention.stage import AttentionInputs, AttentionSettings, AttentionStage
from cortex_vision_ros.base.environment import ONE_THREAD
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.geometry import moved
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.messages.topics import TOPICS
from cortex_vision_ros.networks import encoder, siglip
from cortex_vision_ros.networks.weights import SIGLIP, weights_file
from cortex_vision_ros.nodes.subscriptions import ros_type
from cortex_vision_ros.recognition.beliefs import Belief, NamingState
from cortex_vision_ros.recognition.colours import colour_shares
from cortex_vision_ros.recognition.lexicon import NamingResult
from cortex_vision_ros.recognition.stage import CategorisationInputs, CategorisationStage, CategorySettings
from cortex_vision_ros.segregation.objects import NOT_LOOKED_AT, ProtoObject, Segregation
from cortex_vision_ros.simulation import TABLE, Solid, head_pose, photograph
from cortex_vision_ros.stereo.depth import Depth
from cortex_vision_ros.teaching.gallery import Catalogue
from cortex_vision_ros.teaching.views import ObjectView
from cortex_vision_ros.world.stage import World

SIDE = 200
PHOTOGRAPHS = {  # each with its length in metres
    "cup": (data.coffee()[:320, 130:450], 0.1),
    "cat": (data.chelsea()[:, 70:370], 0.3),
    "person": (data.astronaut(), 0.8),
    "motorcycle": (data.stereo_motorcycle()[0], 2.0),
}


def picture(name):
    return cv2.resize(PHOTOGRAPHS[name][0][..., ::-1], (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def shelf(names, seconds=0.0):
    """A frame in which each photograph is an object, with track ids from 1."""
    image = np.hstack([picture(name) for name in names])
    labels = np.tile(np.repeat(np.arange(1, len(names) + 1, dtype=np.uint16), SIDE), (SIDE, 1))
    objects = []
    for place, name in enumerate(names):
        size = np.full(3, PHOTOGRAPHS[name][1])
        window = (place * SIDE, 0, SIDE, SIDE)
        box = np.array([place, 0, 1.0]), size, np.eye(3)
        objects.append(ProtoObject(place + 1, *box, 1, window, colour=np.full(3, 20 * place), track_id=place + 1))
    frame = Frame(round(seconds * 1e9), image, None, rig=StereoRig.pinhole(image.shape[1], SIDE, 300, 0.1))
    depth = Depth(metres=np.ones(labels.shape, np.float32))
    return CategorisationInputs(frame, depth, Segregation(labels, objects), None, None)


def categoriser(look_for="", background=None, stage=None, **values):
    stage = stage or CategorisationStage(itertools.count(1), background)
    stage.configure(CategorySettings(looks=4, **values), None, Catalogue(), None, look_for)
    return stage


def names(objects):
    return [thing.category for thing in objects]


@pytest.fixture(scope="module")
def settled():
    """A stage that has looked at every photograph."""
    stage = categoriser()
    stage.step(shelf(PHOTOGRAPHS))
    return stage


@pytest.mark.slow
def test_things_and_people_are_named_with_nothing_taught(settled):
    assert names(settled.step(shelf(PHOTOGRAPHS))) == list(PHOTOGRAPHS)


@pytest.mark.parametrize(
    ("phrase", "found"),
    [
        ("The cup of espresso", ["cup"]),
        ("red motorbike", ["motorcycle"]),
        ("green motorbike", []),
        ("CAT", ["cat"]),
        ("a woman astronaut", ["person"]),
        ("orange space suit", []),  # its wearer is no target unless a person was asked for
        ("can of tomato soup", []),
        ("the animal right of the cup", ["cat"]),
        ("the cat left of the cup", []),
        ("anything that is not a cat", ["cup", "motorcycle"]),
        ("bring me something to drink from", ["cup"]),
        ("eine Katze", ["cat"]),
    ],
)
@pytest.mark.slow
def test_a_phrase_finds_what_it_describes_and_nothing_else(settled, phrase, found):
    objects = categoriser(phrase, stage=settled).step(shelf(PHOTOGRAPHS))
    assert all(thing.answer[0].lower() == phrase.lower() for thing in objects)
    assert names(thing for thing in objects if thing.answer[1]) == found


@pytest.mark.slow
def test_own_words_replace_the_built_in_ones_but_for_people():
    objects = categoriser(words="Espresso, pet cat,spanner, ").step(shelf(PHOTOGRAPHS))
    assert names(objects) == ["Espresso", "pet cat", "person", "unknown"]
    assert Recogniser(words=["Espresso", "pet cat", "spanner"]).names == [
        "Espresso",
        "pet cat",
        "spanner",
        "person",
        "hand",
    ]


@pytest.mark.parametrize(
    ("words", "said"), [("cup, Unknown", "kept for"), ("a," * 201, "at most 200"), ("a\nb", "one line")]
)
def test_bad_words_are_refused(words, said):
    with pytest.raises(InputError, match=said):
        CategorySettings(words=words)


class Counting(ThreadPoolExecutor):
    jobs = 0

    def submit(self, work):
        self.jobs += 1
        return super().submit(work)

    def finish(self):
        super().submit(int).result()


def test_live_a_frame_never_waits_and_a_track_is_looked_at_again_only_when_it_changes():
    with Counting(1) as background:
        stage = categoriser(background=background)
        background.finish()
        busy = threading.Event()
        background.submit(busy.wait)
        before = background.jobs
        try:
            rankings = [stage.step(shelf(["cup"], seconds))[0].ranking for seconds in (0, 1, 2)]
        finally:
            busy.set()
        assert rankings == [NOT_LOOKED_AT] * 3
        background.finish()
        assert [names(stage.step(shelf(["cup"], seconds))) for seconds in range(3, 30)] == [["cup"]] * 27
        assert background.jobs == before + 1
        stage.step(shelf(["motorcycle"], 30))
        background.finish()
        assert names(stage.step(shelf(["motorcycle"], 31))) == ["motorcycle"]


def test_the_target_is_silent_until_all_is_judged_by_this_phrase_and_then_best_first():
    percept = Pipeline(RIG, Recogniser("cortical")).process(*table()[:2])
    attention = AttentionStage()
    attention.configure(AttentionSettings(look_for="toy"), [])

    def targets(*answers):
        judged = [
            ProtoObject(**vars(thing) | {"answer": answer})
            for thing, answer in zip(percept.objects, answers, strict=True)
        ]
        inputs = AttentionInputs(
            percept.frame, percept.saliency_maps, percept.depth_map, None, None, percept.segmentation, judged, None
        )
        found = attention.step(inputs).targets
        return None if found is None else [(target.label, *target.ranking[0]) for target in found]

    assert targets(("cup", 0.9), ("cup", 0), ("cup", 0)) is None
    assert targets(("toy", 0.6), ("toy", 0), ("", 0)) is None
    assert targets(("toy", 0.6), ("toy", 0), ("toy", 0.9)) == [(3, "toy", 0.9), (1, "toy", 0.6)]
    assert targets(("toy", 0), ("toy", 0), ("", 0)) is None
    assert targets(("toy", 0), ("toy", 0), ("toy", 0)) == []


@pytest.mark.slow
def test_a_new_pipeline_answers_a_phrase_by_the_third_frame():
    pipeline = Pipeline(RIG)
    pipeline.look_for("the green ball")
    percept = [pipeline.process(*table()[:2]) for _ in range(3)][-1]
    assert [target.track_id for target in percept.targets] == [nearest(percept.objects, BALL).track_id]
    pipeline.look_for("banana")
    assert pipeline.process(*table()[:2]).attention.targets == []


@pytest.mark.slow
def test_a_request_waits_for_every_object_but_a_new_one_does_not_take_a_match_away(settled):
    def answers(things):
        return [thing.answer[1] > 0 if thing.answer[0] else None for thing in settled.step(shelf(things))]

    settled.configure(CategorySettings(looks=0), None, Catalogue(), None, "the leftmost thing")
    assert answers([*PHOTOGRAPHS, "cup"]) == [None] * 5
    assert answers(PHOTOGRAPHS) == [True, False, False, False]
    assert answers([*PHOTOGRAPHS, "cup"]) == [True, None, None, None, None]


@pytest.mark.slow
def test_what_the_head_has_turned_from_is_found_and_draws_the_focus():
    pipeline = Pipeline(RIG)
    assert pipeline.find("the ball") == []
    left, _, depth, _ = table()
    for _ in range(5):
        percept = pipeline.process(left, depth=depth, pose=head_pose())
    ball = percept.world_model.find(nearest(percept.objects, BALL).track_id)
    for pan in np.linspace(0.15, 1.2, 8):
        left, _, depth, _ = table(pan=pan)
        percept = pipeline.process(left, depth=depth, pose=head_pose(pan=pan))
    assert not any(thing.is_in_view for thing in percept.objects)

    assert [thing.track_id for thing in pipeline.find("Where did you last see my green ball?")] == [ball.track_id]
    assert pipeline.find("a banana") == []
    assert ball.track_id not in [thing.track_id for thing in pipeline.find("anything but the ball")]
    for request, said in [
        ("null", "'null' is not understood"),
        ("", "empty"),
        ("circle", "no shapes"),
        (3, "give text"),
    ]:
        with pytest.raises(InputError, match=said):
            pipeline.find(request)

    pipeline.look_for("fetch the ball")
    percept = pipeline.process(left, depth=depth, pose=head_pose(pan=pan))
    assert percept.targets == [] and percept.attention.reading == 'Looking for "ball".'
    assert moved(head_pose(pan=pan), percept.attention.focus) == pytest.approx(ball.center, abs=0.02)


@pytest.mark.slow
def test_each_piece_of_a_gloved_hand_is_a_hand_and_what_it_touches_is_not():
    blue = (200, 120, 40)

    def lying(x, y, length, width, turn=0.0):
        return Solid("ball", (x, y, 0.02), (length, width, 0.03), blue, (0, 0, turn), 0.1)

    fingers = [lying(0.52, 0.024 * step, 0.11, 0.019, -0.16 * step) for step in (-1.5, -0.5, 0.5, 1.5)]
    palm = [lying(0.6, 0, 0.12, 0.09), lying(0.69, 0, 0.16, 0.06), lying(0.58, -0.06, 0.09, 0.022, 0.9)]
    box = Solid("box", (0.63, 0.075, 0.03), (0.06, 0.06, 0.06), (30, 30, 210))
    left, _, depth, solids = photograph([TABLE, *fingers, *palm, box], RIG, head_pose())
    labels = np.array([0, 0, 1, 1, 1, 1, 2, 2, 2, 3], np.uint16)[solids]
    objects = []
    for label, colour in enumerate([0, 1, 50], 1):
        window = cv2.boundingRect((labels == label).view(np.uint8))
        box = np.array([0, 0, 0.7]), np.full(3, 0.12), np.eye(3)
        objects.append(ProtoObject(label, *box, 1, window, colour=np.full(3, colour), track_id=label))
    inputs = CategorisationInputs(
        Frame(0, left, None, rig=RIG), Depth(metres=depth), Segregation(labels, objects), None, None
    )
    assert [name == "hand" for name in names(categoriser().step(inputs))] == [True, True, False]


def test_a_remembered_target_that_is_not_seen_where_it_should_be_is_given_up():
    class Everything:
        def configure(self, categories, threshold):
            pass

        def __call__(self, query, world):
            return world.objects

    hidden, behind = (
        SimpleNamespace(track_id=track, center=np.array([0, 0, z]), last_seen_stamp=0) for track, z in [(1, 1), (2, -1)]
    )
    recall = Recall(Everything())
    recall.configure(parse_query("cup", []), [], 0.5)
    world = World("map", np.eye(4), [hidden, behind], True, stamp=1)
    frames = [Frame(round(seconds * 1e9), table()[0], None, rig=RIG) for seconds in (1, 2, 3.1, 9)]
    assert [recall.point(world, frame, None)[2] for frame in frames] == [1, 1, -1, -1]


def test_a_recent_phrase_is_encoded_once_for_all_processes(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    encoded = []
    monkeypatch.setattr(encoder, "encode_phrases", lambda texts: encoded.extend(texts) or np.eye(2)[: len(texts)])
    monkeypatch.setattr(encoder, "_recent", {})
    first = encoder.phrase_vectors(["red cup", "tin"])
    encoder._recent.clear()  # as in another process
    assert np.array_equal(encoder.phrase_vectors(["tin", "red cup"]), first[::-1])
    assert encoded == ["red cup", "tin"]


def test_colours_are_counted_on_the_object_alone_and_not_from_a_grey_camera():
    image = np.zeros((40, 80, 3), np.uint8)
    image[:, :40, 2] = 200
    image[:, 40:, 0] = 200
    mask = np.zeros((40, 80), bool)
    mask[:, :30] = True
    shares = colour_shares(ObjectView(image, mask))
    assert (shares["red"], shares["blue"], shares["white"]) == (1, 0, 0)
    assert colour_shares(ObjectView(np.full_like(image, 90), mask)) == {}


@pytest.fixture(scope="module")
def exact_cup():
    return siglip.ImageTower(weights_file(SIGLIP), int8=False)(ObjectView(picture("cup")).alone(siglip.SIDE))


@pytest.mark.slow
def test_eight_bits_see_what_floats_do(exact_cup):
    assert 0.98 < encoder.load_encoder().encode(ObjectView(picture("cup"))) @ exact_cup < 0.99999


def test_the_image_tower_is_converted_once_and_a_damaged_part_again(tmp_path, monkeypatch):
    path = weights_file(SIGLIP)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    cup = ObjectView(picture("cup")).alone(siglip.SIDE)
    first = siglip.ImageTower(path)(cup)
    inodes = {file: file.stat().st_ino for file in tmp_path.rglob("*.npz")}
    assert len(inodes) == siglip.LAYERS + 2

    (damaged,) = tmp_path.rglob("siglip-layer5-*")
    with damaged.open("r+b") as file:
        file.seek(1_000_000)
        file.write(bytes(1000))
    assert np.array_equal(siglip.ImageTower(path)(cup), first)
    assert [file for file, inode in inodes.items() if file.stat().st_ino != inode] == [damaged]


def test_naming_loads_no_torch_and_starts_no_thread():
    """`cortex-vision run` forks after loading it, and ONNX Runtime's telemetry would have a thread."""
    code = """
import os, sys
from cortex_vision_ros.networks import encoder
threads = os.listdir("/proc/self/task")
encoder.load_encoder()
encoder.encode_phrases(["cup"])
print("torch" in sys.modules, os.listdir("/proc/self/task") == threads, os.environ["ORT_DISABLE_TELEMETRY"])
"""
    environment = os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == "False True 1\n"


def test_what_may_well_be_a_hand_is_called_one_whatever_the_threshold():
    def first(like_a_hand=0.0, **words):
        belief = Belief(0, naming=NamingState(result=NamingResult(words, np.zeros(768))))
        return belief.ranking((), 0.9, use_words=True, is_settled=True, like_a_hand=like_a_hand)[0]

    assert first(box=0.6, hand=0.25, person=0.125) == ("hand", 0.25)
    assert first(box=0.75, hand=0.25) == ("unknown", 0.25)
    assert first(like_a_hand=0.75, glove=1.0) == ("hand", 0.75)
    assert first(like_a_hand=0.25, glove=1.0) == ("glove", 1.0)


def test_the_example_offers_no_hand_and_nothing_that_is_still_to_be_looked_at(ros, capsys):
    message = ros_type(TOPICS["objects"].kind)()
    for track, (name, score) in enumerate([("hand", 0.9), ("person", 0.9), ("unknown", 0.0), ("unknown", 0.7)], 1):
        result = ros_type("vision_msgs/msg/ObjectHypothesisWithPose")()
        result.hypothesis.class_id = name
        result.hypothesis.score = score
        found = ros_type("vision_msgs/msg/Detection3D")(id=str(track), results=[result])
        found.bbox.center.position.z = float(track)
        message.detections.append(found)
    runpy.run_path(Path(__file__).parents[1] / "examples/nearest_object.py")["choose"](message)
    assert capsys.readouterr().out == "grasp 4 (unknown) at 4.00 m\n"
