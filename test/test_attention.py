import itertools
import runpy
from pathlib import Path

import cv2
import numpy as np
import pytest
from scenes import BALL, BOX, CAN, RIG, in_camera, nearest, table, texture, wall
from skimage import data

from cortex_vision_ros import Pipeline, Recogniser, saliency_map
from cortex_vision_ros.attention import fitting, popout
from cortex_vision_ros.attention.channels import image_channels
from cortex_vision_ros.attention.focus import MOTION_ONSET
from cortex_vision_ros.attention.graph_based import graph_based_saliency
from cortex_vision_ros.attention.saliency import CHANNELS
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.parameters.schema import Parameters
from cortex_vision_ros.v1 import grouping_cells


def cortex(rig=RIG, **attention):
    return Pipeline(rig, Recogniser("cortical"), parameters=Parameters().changed({"attention": attention}))


def looked_at(percept, truth):
    return truth[int(percept.fixations[0].y), int(percept.fixations[0].x)]


@pytest.mark.parametrize("feature", popout.FEATURES)
def test_the_odd_one_out_is_fixated_first(feature):
    random, hits = np.random.default_rng(77), 0
    for image, odd in (popout.display(feature, random) for _ in range(10)):
        hits += looked_at(
            cortex(None).process(image, image), cv2.dilate(odd.view(np.uint8), np.ones((25, 25), np.uint8))
        )
    assert hits >= 9


DISC = np.hypot(*np.ogrid[-13:14, -13:14]) <= 13


def discs(shift_of_odd, ground, shift=0):
    image = cv2.cvtColor(ground, cv2.COLOR_GRAY2BGR)
    for x, y in itertools.product((70, 130, 190, 250), (50, 120, 190)):
        x -= shift + shift_of_odd * ((x, y) == (250, 190))
        image[y - 13 : y + 14, x - 13 : x + 14][DISC] = (texture(27, 27, y)[..., None] * [0.2, 0.2, 0.7] + [0, 0, 110])[
            DISC
        ]
    return image


@pytest.mark.parametrize("panning", [0, 6])
def test_the_moving_one_is_fixated_even_while_the_head_turns(panning):
    pipeline, ground = cortex(None), texture(240, 400, sigma=2.5) // 2 + 60
    for frame in range(3):
        image = discs(5 * frame, ground[:, panning * frame :][:, :320].copy(), panning * frame)
        first = pipeline.process(image, image, frame / 10).fixations[0]
    assert np.hypot(first.x - (240 - 2 * panning), first.y - 190) < 20


def test_the_nearer_one_is_fixated_first():
    left, right = (eye // 2 + 60 for eye in wall(8, 320, 240))
    first = cortex().process(discs(0, left), discs(8, right, 8)).fixations[0]
    assert np.hypot(first.x - 250, first.y - 190) < 15


def test_a_turning_head_sees_no_motion():
    pipeline = cortex()
    for frame, pan in enumerate((0.0, 0.06)):
        motion = pipeline.process(*table(pan=pan)[:2], frame / 10).saliency_maps.channels["motion"]
    assert motion.max() < MOTION_ONSET and motion.mean() < 0.02


@pytest.mark.parametrize("noise", [0, 2])
def test_a_blank_image_is_flat_and_has_no_fixation(noise):
    image = np.random.default_rng(0).normal(120, noise, (240, 320, 3)).astype(np.uint8)
    assert not saliency_map(image).any()
    assert cortex().process(image, image).fixations == []


def test_a_face_draws_the_eye():
    saliency = saliency_map(data.astronaut()[..., ::-1])
    assert (
        saliency.dtype == np.float32
        and saliency.shape == (512, 512)
        and 0 <= saliency.min() < 0.9 < saliency.max() <= 1
    )
    assert np.allclose(np.unravel_index(saliency.argmax(), saliency.shape), (116, 223), atol=35)


def test_each_channel_can_be_seen_and_weighted():
    left, right, _, truth = table()
    assert set(cortex().process(left, right).saliency_maps.channels) == set(CHANNELS)
    for shown in ({"show": "nearness"}, dict.fromkeys(CHANNELS, 0) | {"nearness": 8}):
        saliency = cortex(**shown).process(left, right).saliency
        assert saliency[truth > 0].mean() > 5 * saliency[truth == 0].mean()


@pytest.mark.slow
def test_the_focus_rests_visits_every_object_and_returns():
    left, right, _, truth = table()
    pipeline = cortex()
    looks = [looked_at(pipeline.process(left, right, frame / 10), truth) for frame in range(60)]
    rests = [(label, len(list(run))) for label, run in itertools.groupby(looks)]
    assert sorted(label for label, _ in rests[:3]) == [1, 2, 3]
    assert min(length for _, length in rests[:-1]) >= 5
    assert all([label for label, _ in rests].count(label) >= 2 for label in (1, 2, 3))


def test_a_fixation_has_its_point_on_the_surface():
    left, right, depth, _ = table()
    for fixation in cortex().process(left, right).fixations[:3]:
        assert np.allclose(
            fixation.point, RIG.point_at(fixation.x, fixation.y, depth[int(fixation.y), int(fixation.x)]), atol=0.01
        )


def test_inhibition_stays_on_a_region_when_the_head_turns():
    world = cv2.cvtColor(texture(240, 500, sigma=3) // 3 + 90, cv2.COLOR_GRAY2BGR)
    for x, colour in ((200, (0, 0, 255)), (290, (255, 60, 0))):
        cv2.circle(world, (x, 120), 14, colour, -1)
    pipeline, looks = cortex(None, dwell=0.25), []
    for frame in range(6):
        image = world[:, 12 * frame :][:, :320]
        looks.append(pipeline.process(image, image, frame / 10).fixations[0].x + 12 * frame)
    assert np.allclose(looks, [290] * 3 + [200] * 3, atol=15)


def test_the_focus_jumps_to_something_new():
    pipeline = cortex(dwell=1.0)
    for frame in range(4):
        pipeline.process(*table((BOX, CAN))[:2], frame / 10)
    assert looked_at(pipeline.process(*table()[:2], 0.4), table()[3]) == 2


@pytest.mark.parametrize(("name", "thing"), [("blue", CAN), ("circle", BALL), ("colour:red", BOX)])
def test_a_match_holds_the_focus_and_is_the_target(name, thing):
    pipeline = cortex(look_for=name)
    for frame in range(8):
        percept = pipeline.process(*table()[:2], frame / 2)
        assert percept.fixations[0].track_id == nearest(percept.objects, thing).track_id
    assert np.linalg.norm(percept.targets[0].center - in_camera(thing.center)) < 0.02


def test_a_name_that_nothing_could_match_is_refused():
    with pytest.raises(ValueError, match="'cirlce': did you mean 'circle'"):
        cortex().look_for("shape:cirlce")


@pytest.mark.slow
def test_a_head_finds_what_was_out_of_view(capsys):
    example = runpy.run_path(Path(__file__).parents[1] / "examples/search_with_head.py")
    assert np.allclose(example["search"]("red"), example["BALL"].center, atol=0.02)
    assert "searching" in capsys.readouterr().out


def test_with_no_depth_the_focus_is_on_the_ray():
    image, odd = popout.display("colour", np.random.default_rng(1))
    rig = StereoRig.pinhole(640, 480, 500, 0.1)
    attended = cortex(rig).process(image, depth=np.full(odd.shape, np.nan, np.float32)).attention
    assert np.linalg.norm(attended.focus) == pytest.approx(2) and attended.targets is None
    assert np.allclose(rig.pixel_of(attended.focus)[:2], np.argwhere(odd).mean(axis=0)[::-1], atol=15)


def test_grouping_cells_answer_to_a_line_and_not_to_a_field():
    line = np.zeros((30, 30), np.float32)
    line[15] = 1
    assert len(np.unique(grouping_cells.CONFIGURATIONS, axis=0)) == 22
    assert grouping_cells.grouping_response(line)[15, 15] == 0.5
    assert not grouping_cells.grouping_response(np.ones((30, 30), np.float32))[6:-6, 6:-6].any()


def test_graph_based_saliency_is_the_equilibrium_of_its_two_chains():
    feature = np.random.default_rng(0).integers(0, 8, (24, 32)).astype(np.float32)
    feature[8:12, 20:24] = 0
    places = np.indices(feature.shape).reshape(2, -1).T
    squares = ((places[:, None] - places) ** 2).sum(axis=2)
    near = [np.exp(-squares / (2 * (reach * 32) ** 2)) for reach in (0.15, 0.06)]

    def equilibrium(edges):
        return np.linalg.matrix_power(edges / edges.sum(axis=1, keepdims=True), 1024)[0]

    activation = equilibrium(np.abs(feature.reshape(-1, 1) - feature.ravel()) * near[0]) / near[0].sum(axis=1)
    expected = equilibrium(activation * near[1]) / near[1].sum(axis=1)
    assert np.allclose(graph_based_saliency([feature]).ravel(), expected / expected.mean(), rtol=0.02)


def test_fitting_recovers_the_weights_that_made_the_looks():
    examples = []
    for image in (data.astronaut(), data.coffee(), data.rocket()):
        channels = {name: plane for name, plane in image_channels(image).items() if name in ("colour", "skin")}
        examples.append(
            (channels, np.exp(fitting.blur(1.5 * channels["colour"] - channels["skin"], fitting.SPREAD)), 30)
        )
    assert fitting.fit_weights(examples) == pytest.approx({"colour": 1.5, "skin": -1}, abs=0.05)
