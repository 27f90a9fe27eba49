import json
import os
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import BALL, BOX, CAN, RIG, THINGS, nearest, table, wall
from skimage import data

from cortex_vision_ros import Pipeline, Recogniser, StereoRig
from cortex_vision_ros.cli.main import main
from cortex_vision_ros.gist.scene import Context
from cortex_vision_ros.recognition.recogniser import ranked
from cortex_vision_ros.recognition.thesis.cortical import shape_vector
from cortex_vision_ros.recognition.thesis.evaluation import Scores
from cortex_vision_ros.recognition.thesis.sfhlib import select_patches
from cortex_vision_ros.teaching.gallery import Gallery
from cortex_vision_ros.teaching.lessons import Lesson
from cortex_vision_ros.teaching.views import ObjectView

pytestmark = pytest.mark.slow

NAMES = {"crate": BOX, "ball": BALL, "tin": CAN}


def look(thing, turn):
    left, _, depth, labels = table((replace(thing, center=(0.6, turn / 8 - 0.05, thing.center[2]), turn=(0, 0, turn)),))
    return left, labels == 1, depth


def taught(model="deep", names=NAMES, **options):
    recogniser = Recogniser(model, **options)
    for name in names:
        recogniser.teach(
            name, *map(list, zip(*(look(NAMES[name], turn) for turn in (0.0, 0.3, 0.6, 0.9)), strict=True))
        )
    return recogniser


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("deep", {}),
        ("cortical", {}),
        ("cortical", {"tuned": False, "copies": False}),
        ("cortical", {"cues": ["shape"]}),
        ("cortical", {"cues": ["disparity"]}),
        ("sfhlib", {"patches": 300}),
        ("sfhlib", {"design": "paper", "patches": 200, "keep": 0.6}),
        ("sfhlib", {"design": "baseline", "patches": 200}),
    ],
)
def test_taught_things_are_recognised_from_a_new_side(model, options):
    recogniser = taught(model, **options)
    for name, thing in NAMES.items():
        answer = recogniser.recognise(*look(thing, 0.45))
        scores = [score for _, score in answer.ranking]
        assert answer.name == name and scores == sorted(scores, reverse=True) and sum(scores) <= 1 + 1e-6


@pytest.mark.parametrize("known", [["crate"], ["crate", "ball"]])
@pytest.mark.parametrize("model", ["deep", "cortical", "sfhlib"])
def test_what_fits_nothing_is_unknown_even_with_few_things_taught(model, known):
    recogniser = taught(model, known)
    assert recogniser.recognise(data.astronaut()).name == "unknown"
    assert recogniser.verify("crate", *look(BOX, 0.3)) and not recogniser.verify("crate", data.rocket())


def test_a_new_recogniser_knows_nothing_and_the_vocabulary_knows_a_cup():
    cup = data.coffee()[:320, 130:450, ::-1]
    assert (Recogniser().recognise(cup).name, Recogniser().recognise(cup).ranking) == ("unknown", [])
    assert Recogniser(vocabulary=True).recognise(cup, length=0.1).name == "cup"
    assert Recogniser(vocabulary=True).recognise(cup, length=0.5).name in ("unknown", "spoon")  # it has one
    assert Recogniser(vocabulary=True).recognise(data.rocket()).name == "unknown"


def test_with_no_network_and_no_weights_the_rest_runs_and_says_how_to_get_them(tmp_path):
    code = (
        "import scenes, cortex_vision_ros as c; print([o.category for o in "
        "c.Pipeline(scenes.RIG).process(*scenes.table()[:2]).objects])"
    )
    offline = {
        "HF_HOME": str(tmp_path),
        "HF_HUB_CACHE": str(tmp_path),
        "HF_HUB_OFFLINE": "1",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    result = subprocess.run([sys.executable, "-c", code], env=os.environ | offline, capture_output=True, text=True)
    assert result.stdout.strip() == str(["unknown"] * 3) and "cortex-vision prepare" in result.stderr


def test_one_object_is_looked_at_a_frame_and_its_name_stays_on_its_track():
    pipeline = Pipeline(RIG, taught())
    percepts = [pipeline.process(*table()[:2]) for _ in range(4)]
    assert [sum(o.category != "unknown" for o in percept.objects) for percept in percepts] == [1, 2, 3, 3]
    assert [nearest(percepts[-1].objects, thing).category for thing in THINGS] == list(NAMES)
    pipeline.look_for("tin")
    assert [target.category for target in pipeline.process(*table()[:2]).targets] == ["tin"]


def test_a_known_scene_sets_the_reach_and_raises_what_it_expects(tmp_path):
    gallery = Gallery(tmp_path / "gallery.db")
    gallery.teach("bench", [ObjectView.checked(table()[0])], "scene", Context(0.82, ("ball",)))
    pipeline = Pipeline(RIG, Recogniser("cortical"), gallery=gallery)
    assert [len(pipeline.process(*table()[:2]).objects) for _ in range(2)] == [3, 2]
    assert dict(ranked({"cup": 0.4, "ball": 0.2}, ["ball"])) == pytest.approx({"ball": 0.6 / 1.4, "cup": 0.4 / 1.4})


def test_the_shape_vector_has_the_outer_and_inner_profile_and_ignores_size():
    def frame(side):
        mask = np.zeros((6 * side,) * 2, bool)
        mask[side:-side, side:-side], mask[2 * side : -2 * side, 2 * side : -2 * side] = True, False
        return shape_vector(mask)

    assert frame(60).shape == (718,) and frame(60)[:359].min() > frame(60)[359:].max()
    assert np.allclose(frame(60), frame(110), atol=0.1)


def test_s3_drops_twins_and_keeps_each_classs_commonest_patches():
    answers = np.array([[0.9, 0.9, 0.2, 0.1, 0.8], [0.1, 0.1, 0.3, 0.9, 0.2]])
    assert select_patches(answers, np.array([0, 0, 0, 1, 1]), np.array([0, 1]), 0.5).tolist() == [0, 3]


def portrait(face, seed):
    random = np.random.default_rng(seed)
    moved = cv2.warpAffine(
        cv2.resize(face, (100, 100)),
        np.c_[np.eye(2), random.uniform(-2, 2, 2)],
        (100, 100),
        borderMode=cv2.BORDER_REPLICATE,
    )
    return np.clip(moved * random.uniform(150, 255) + random.normal(0, 5, moved.shape), 0, 255).astype(np.uint8)


@pytest.mark.parametrize("classifier", ["tuned", "network", "lda", "pca"])
def test_faces_are_enrolled_identified_and_verified(classifier):
    faces, recogniser = data.lfw_subset(), Recogniser("face", classifier=classifier)
    for person in range(6):
        recogniser.teach(f"person {person}", [portrait(faces[person], seed) for seed in range(3)])
    assert [recogniser.recognise(portrait(faces[person], 9)).name for person in range(6)] == [
        f"person {k}" for k in range(6)
    ]
    assert recogniser.verify("person 2", portrait(faces[2], 9)) and not recogniser.verify(
        "person 3", portrait(faces[2], 9)
    )
    assert sum(recogniser.recognise(portrait(face, 9)).name == "unknown" for face in faces[6:26]) >= 18


def test_faces_are_named_in_the_pipeline_only_once_someone_is_enrolled(tmp_path):
    poster = cv2.addWeighted(
        data.astronaut()[:300, 60:460, ::-1], 0.9, cv2.cvtColor(wall(0, 400, 300)[0], cv2.COLOR_GRAY2BGR), 0.1, 0
    )
    gallery, rig, lesson = Gallery(tmp_path / "gallery.db"), StereoRig.pinhole(400, 300, 400, 0.1), Lesson("face")
    depth = np.full((300, 400), 1.0, np.float32)
    assert Pipeline(rig, gallery=gallery).process(poster, depth=depth).objects == []
    lesson.see_picture(ObjectView.checked(data.astronaut()[..., ::-1]))
    gallery.teach("Eileen", lesson.views, "face")
    (person,) = Pipeline(rig, gallery=gallery).process(poster, depth=depth).objects
    assert person.category == "Eileen" and np.allclose(rig.pixel_of(person.center)[:2], (163, 116), atol=12)
    assert [name for name, _ in person.ranking] == ["Eileen", "person"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("", [table()[0]]), "the name is ''"),
        (("unknown", [table()[0]]), "kept for"),
        (("a", []), "images is empty"),
        (("a", table()[0]), "give a list"),
        (("a", [table()[0]], [np.zeros((240, 320))]), "mask is empty"),
        (("a", [table()[0]], []), "0 masks"),
    ],
)
def test_a_bad_lesson_is_named_and_changes_nothing(arguments, said):
    recogniser = Recogniser()
    with pytest.raises(ValueError, match=said):
        recogniser.teach(*arguments)
    assert recogniser.names == []


def test_the_measures_of_a_known_table():
    scores = Scores(["a", "b"], np.array([0, 0, 1, 1]), np.array([[0.9, 0.1], [0.4, 0.6], [0.2, 0.8], [0.3, 0.7]]))
    assert (scores.cmc.tolist(), scores.confusions.tolist(), scores.equal_error_rate) == (
        [0.75, 1],
        [[1, 1], [0, 2]],
        0.25,
    )
    # Of the 16 pairs of a true and a false claim, only 0.4 against 0.6 is the wrong way round.
    assert (scores.area_under_roc, scores.least_half_total_error) == (15 / 16, 0.125)
    assert (scores.verification_rate(0.01), scores.verification_rate(0.25)) == (0.75, 1)


def test_evaluate_scores_a_folder_for_each_class(tmp_path, capsys):
    for name, thing in {"$x^$ 杯": BOX, "ball": BALL}.items():
        (tmp_path / name).mkdir()
        for k, turn in enumerate((0.0, 0.6, 0.3, 0.45)):
            image, mask, _ = look(thing, turn)
            cv2.imwrite(str(tmp_path / name / f"{k}.png"), image)
            cv2.imwrite(str(tmp_path / name / f"{k}.mask.png"), 255 * mask.view(np.uint8))
    assert (
        main(
            [
                "evaluate",
                str(tmp_path),
                "--model",
                "cortical",
                "--option",
                "cues=[shape, colour]",
                "--out",
                str(tmp_path / "out"),
            ]
        )
        == 0
    )
    assert "rank-1 100.00%" in capsys.readouterr().out
    assert json.loads((tmp_path / "out/evaluation.json").read_text())["confusions"] == [[2, 0], [0, 2]]
    assert cv2.imread(str(tmp_path / "out/evaluation.png")).std() > 10


@pytest.mark.parametrize(("classifier", "people"), [("tuned", 2), ("tuned", 40), ("network", 40)])
def test_faces_are_told_apart_under_a_light_that_moves(classifier, people):
    def lit(face, seed):
        slope = np.random.default_rng(seed).uniform(-0.7, 0.7)
        picture = portrait(face, seed)
        return (picture * (1 + slope * np.linspace(-1, 1, picture.shape[1])) / 1.7).astype(np.uint8)

    faces, recogniser = data.lfw_subset()[:people], Recogniser("face", classifier=classifier, copies=False)
    for person, face in enumerate(faces):
        recogniser.teach(str(person), [lit(face, 10 * person + seed) for seed in range(4)])
    answers = [recogniser.recognise(lit(face, 10 * person + 9)).ranking[0][0] for person, face in enumerate(faces)]
    assert np.mean(np.array(answers, int) == np.arange(people)) > 0.9
