"""Chapters 5 to 7, and SFHLIB's search and sampling."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
from skimage import data

from cortex_vision_ros import Pipeline, Recogniser, StereoRig
from cortex_vision_ros.gist.priming import ShapeOdds
from cortex_vision_ros.gist.scene import Context, LocalEvidence, Scene
from cortex_vision_ros.gist.shapes import KINDS, Shape
from cortex_vision_ros.messages.topics import TOPICS, encode
from cortex_vision_ros.parameters.files import files_for
from cortex_vision_ros.recognition.heads import face_on
from cortex_vision_ros.recognition.thesis import hmax
from cortex_vision_ros.recognition.thesis.classifiers import TemplateMatcher
from cortex_vision_ros.recognition.thesis.primed import Primed, Shortlisted
from cortex_vision_ros.recognition.thesis.sfhlib import salient_areas
from cortex_vision_ros.segregation.objects import ProtoObject, Segregation
from cortex_vision_ros.segregation.salient import most_salient_object, queued_objects
from cortex_vision_ros.teaching.faces import find_eyes
from cortex_vision_ros.teaching.views import ObjectView

ASTRONAUTS_EYES = np.array([(203, 101), (247, 103)])


def figure(kind, x=40, y=40, size=(80, 80)):
    image = np.full((*size, 3), 110, np.uint8)
    if kind == "disc":
        return cv2.circle(image, (x, y), 22, (40, 60, 220), -1, cv2.LINE_AA)
    return cv2.rectangle(image, (x - 20, y - 20), (x + 20, y + 20), (40, 60, 220), -1)


def portrait(degrees):
    """The astronaut's head, turned, and where her eyes then are."""
    turn = cv2.getRotationMatrix2D((225, 115), degrees, 1) - [[0, 0, 160], [0, 0, 35]]
    return cv2.warpAffine(data.astronaut()[..., ::-1], turn, (130, 160)), np.c_[ASTRONAUTS_EYES, [1, 1]] @ turn.T


@pytest.mark.parametrize("degrees", [-25, 0, 15])
def test_the_eyes_of_a_tilted_face_are_found(degrees):
    image, eyes = portrait(degrees)
    assert find_eyes(image, (0, 0, 130, 160)) == pytest.approx(eyes, abs=4)


def test_a_tilted_face_is_known_from_an_upright_one_and_strangers_are_not():
    recogniser = Recogniser("face")
    recogniser.teach("Eileen", [portrait(0)[0]])
    assert recogniser.recognise(portrait(20)[0]).name == "Eileen"
    for stranger in data.lfw_subset()[:10]:
        assert not recogniser.verify("Eileen", cv2.resize((255 * stranger).astype(np.uint8), (100, 100)))


def test_the_thesis_rejects_by_the_cosine_alone():
    def view(degrees):
        return ObjectView(np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], np.float32))

    matcher = TemplateMatcher(lambda seen: seen.image, lambda seen: [seen], lambda *_: lambda rows: rows, 0, 0.9)
    matcher.fit([view(0), view(90)], np.array([0, 1]))
    assert (matcher.probabilities(view(25)) >= 0.5).tolist() == [True, False]  # its cosine is 0.906
    assert (matcher.probabilities(view(27)) >= 0.5).tolist() == [False, False]


@pytest.mark.slow
def test_the_thesis_categoriser_tells_two_shapes_apart():
    recogniser = Recogniser("thesis")
    for kind in ("disc", "box"):
        images = [figure(kind, x) for x in (36, 44)]
        recogniser.teach(kind, images, [image[..., 2] > 160 for image in images])
    for kind in ("disc", "box"):
        image = cv2.resize(figure(kind), None, fx=1.3, fy=1.3)
        assert recogniser.recognise(image, image[..., 2] > 160).name == kind


def test_shapes_decide_between_categories_that_are_otherwise_alike():
    class Undecided:
        def fit(self, views, classes):
            self.count = classes.max() + 1

        def probabilities(self, view):
            return np.full(self.count, 0.8 / self.count)

    primed = Primed(Undecided())
    primed.fit([ObjectView(figure(kind)) for kind in ("disc", "box") for _ in range(4)], np.repeat([0, 1], 4))
    # A circle, and no square, is each 0.75 likely of discs and 0.25 of boxes: odds of 9.
    assert primed.probabilities(ObjectView(figure("disc", 38))) == pytest.approx([0.72, 0.08])


def test_a_shape_seen_with_every_class_alike_moves_nothing():
    seen = np.array([kind == "circle" for kind in KINDS])
    assert ShapeOdds([[seen, ~seen], [~seen, seen]]).primed(np.array([0.6, 0.3]), seen) == pytest.approx([0.6, 0.3])


def test_shapes_and_objects_choose_between_scenes():
    circle = Shape("circle", (0, 0), (20, 20), 0, 1)
    examples = {"kitchen": [np.ones(1)] * 4, "office": [np.zeros(1)] * 4}
    contexts = {"office": Context(expected=("pen", "mouse"))}
    evidence = LocalEvidence(examples, contexts, lambda picture: [circle] if picture[0] else [])
    alike = Scene((("office", 0.4), ("kitchen", 0.4), ("unknown", 0.2)))
    assert dict(evidence.weighed(alike, [circle], []).ranking) == pytest.approx(
        {"kitchen": 0.6, "office": 0.2, "unknown": 0.2}
    )
    assert evidence.weighed(alike, [circle], ["pen", "mouse", "cup"]).ranking[0] == ("office", pytest.approx(0.6))


def test_the_salient_object_is_the_near_one_with_its_inside_filled():
    image = np.hstack([figure("disc"), figure("box")])
    image[70:76] = 40  # the rule keeps the edges that are above average, so the wall needs fainter ones
    disparity = np.full((80, 160), 5, np.float32)
    is_disc = (image[..., 2] > 160) & (np.arange(160) < 80)
    disparity[is_disc] = 20
    disparity[18:63, 98:143] = 12
    mask = most_salient_object(image, disparity)
    assert (mask & is_disc).sum() / (mask | is_disc).sum() > 0.9
    assert not most_salient_object(image, np.full((80, 160), np.nan, np.float32)).any()


def test_the_queue_takes_each_near_thing_in_turn():
    image = np.hstack([figure("disc"), figure("box"), figure("box")])
    image[70:76] = 40
    disparity = np.full((80, 240), 5, np.float32)
    things = [(image[..., 2] > 160) & (np.arange(240) // 80 == k) for k in range(3)]
    disparity[things[0]], disparity[things[1]] = 14, 20  # the third is painted on the wall
    labels = queued_objects(image, disparity)
    assert labels.max() == 2
    for label, thing in ((1, things[1]), (2, things[0])):
        assert ((labels == label) & thing).sum() / ((labels == label) | thing).sum() > 0.85


def test_the_outline_s_shortlist_rules_the_other_classes_out():
    class Fixed:
        def __init__(self, *answers):
            self.answers = answers

        def fit(self, views, classes):
            pass

        def probabilities(self, view):
            return np.array(self.answers)

    outlined = ObjectView(figure("box"), np.ones((80, 80), bool))
    model = Shortlisted(Fixed(0.6, 0.1, 0.3), Fixed(0.2, 0.9, 0.7), 2)
    model.fit([outlined] * 3, np.arange(3))
    assert model.probabilities(outlined).tolist() == [0.2, 0, 0.7]
    assert model.probabilities(ObjectView(figure("box"))).tolist() == [0.2, 0.9, 0.7]


def test_an_oval_from_gist_sends_its_own_object_to_the_face_path():
    image = np.full((200, 200, 3), 110, np.uint8)
    head = ProtoObject(1, np.array([0, 0, 1.0]), np.array([0.15, 0.2, 0.15]), np.eye(3), 1.0, (50, 40, 60, 80), 0.01)
    segmentation = Segregation(np.ones((200, 200), np.uint16), [head], [])
    oval = Shape("ellipse", (80, 80), (80, 60), np.pi / 2, 1)
    assert face_on(image, segmentation, head, [oval]) == (50, 53, 60, 60)
    assert face_on(image, segmentation, head, [oval.shifted((130, 80))]) is None


def test_the_circular_filter_answers_to_rings_of_any_phase():
    radius = np.hypot(*np.mgrid[-20:21, -20:21])
    rings = [np.cos(2 * np.pi * radius / hmax.WAVELENGTH + phase) for phase in np.arange(8) * np.pi / 8]
    answers = [hmax.filtered(each.astype(np.float32), circular=True)[0, 20, 20] for each in rings]
    assert min(answers) > 0.6 * max(answers)  # its real part alone would fall to nothing


def test_salient_patches_come_from_a_thing_that_is_off_centre():
    chance = salient_areas(figure("box", 165, 35, (140, 200))[..., 2].astype(np.float32))
    assert chance[:80, 120:].sum() > 0.9


def test_sfhlib_finds_a_thing_wherever_it_is():
    recogniser = Recogniser("sfhlib", patches=300)
    for kind in ("disc", "box"):
        recogniser.teach(kind, [figure(kind, x, 35, (140, 200)) for x in (35, 38, 42)])
    for kind in ("disc", "box"):
        assert recogniser.recognise(figure(kind, 160, 100, (140, 200))).ranking[0][0] == kind


def test_the_preset_runs_every_model_and_gives_the_intermediate_maps():
    random = np.random.default_rng(0)
    wall = cv2.GaussianBlur(random.integers(90, 130, (120, 200, 3), np.uint8), (0, 0), 0.8)
    box = cv2.GaussianBlur(random.integers(-25, 25, (50, 50, 3)) + np.array([40.0, 60, 220]), (0, 0), 0.8)
    left = wall[:, :160].copy()
    right = wall[:, 8:168].copy()
    left[35:85, 70:120] = box
    right[35:85, 50:100] = box
    [preset] = files_for(preset="thesis")
    pipeline = Pipeline(StereoRig.pinhole(160, 120, 200, 0.06), parameters=preset)
    percept = pipeline.process(left, right, stamp=0.0)
    [thing] = percept.segmentation.objects
    assert thing.center[2] == pytest.approx(0.6, abs=0.05)
    assert [shape.kind for shape in percept.shapes] == ["square"]
    assert percept.fixations[0].track_id == thing.track_id
    published = {topic for topic in TOPICS if topic.startswith("thesis/") and encode(topic, percept)}
    assert published == {"thesis/cells", "thesis/viewpoints", "thesis/colour", "thesis/texture"}


def test_the_users_file_follows_the_preset_and_a_wrong_one_is_named():
    assert [path.name for path in files_for("zed", "mine.yaml", "thesis")] == ["zed.yaml", "thesis.yaml", "mine.yaml"]
    with pytest.raises(ValueError, match="thesis"):
        files_for(preset="theses")


def test_the_graph_loads_none_of_the_thesis_until_it_is_used():
    script = "import sys, cortex_vision_ros.graph; print([name for name in sys.modules if '.thesis' in name])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
