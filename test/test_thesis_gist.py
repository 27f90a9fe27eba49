"""Chapters 2 and 3."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cortex_vision_ros import find_shapes, saliency_map
from cortex_vision_ros.gist.thesis import cells, rules
from cortex_vision_ros.v1.thesis import saliency as maps
from cortex_vision_ros.v1.thesis.colour import adaptive_filter, normalised_lab

RING = [(40 * np.cos(turn), 40 * np.sin(turn)) for turn in np.linspace(0, 2 * np.pi, 64, endpoint=False)]
OUTLINES = {
    "square": [(-30, -30), (30, -30), (30, 30), (-30, 30)],
    "rectangle": [(-40, -20), (40, -20), (40, 20), (-40, 20)],
    "trapezium": [(-24, -25), (24, -25), (40, 25), (-40, 25)],
    "triangle": [(0, -40), (35, 20), (-35, 20)],
    "circle": RING,
    "ellipse": [(x, 0.6 * y) for x, y in RING],
}


def drawn(outline, turn=0.0):
    points = np.array(outline) @ np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]) + (80, 64)
    image = np.full((128, 160, 3), (120, 130, 125), np.uint8)
    return cv2.fillPoly(image, [np.rint(16 * points).astype(np.int32)], (40, 60, 210), cv2.LINE_AA, 4)


def test_normalisation_removes_a_tint_and_keeps_the_lightness():
    image = np.random.default_rng(0).integers(60, 160, (20, 30, 3), np.uint8)
    tinted = (image * (1.5, 1.04, 0.88)).astype(np.uint8)  # the thesis's own blue tint
    assert normalised_lab(tinted)[1:] == pytest.approx(normalised_lab(image)[1:], abs=3)
    lightness, a, b = normalised_lab(np.full((4, 4, 3), 119, np.uint8))[:, 0, 0]
    assert (lightness, a, b) == pytest.approx((50, 0, 0), abs=0.3)


def test_the_filter_smooths_a_region_and_keeps_a_strong_step():
    step = np.where(np.indices((40, 80))[1] < 40, 0, 100).astype(np.float32)
    assert adaptive_filter(step)[20, 39:41] == pytest.approx([0, 100], abs=1)
    noise = np.random.default_rng(0).normal(50, 5, (40, 80)).astype(np.float32)
    assert adaptive_filter(noise).std() < 1


def test_cells_give_a_corner_and_a_bar_their_aperture_and_orientation():
    borders = np.zeros((40, 40), bool)
    borders[10, 10:35] = True
    borders[10:35, 10] = True
    borders[6, 18:26] = True  # on the bar cell's ring, but not connected to it
    orientation, aperture, curvature = cells.local_features(borders)
    assert np.degrees([orientation[10, 10], aperture[10, 10]]) == pytest.approx([45, 90], abs=0.1)
    assert np.degrees([orientation[10, 22] % np.pi, aperture[10, 22]]) == pytest.approx([90, 180], abs=0.1)
    assert (curvature[10, 10], curvature[10, 22]) == (2, np.inf)


def test_perpendiculars_meet_at_the_centre():
    assert rules.centre_of(np.array([complex(*point) for point in RING]) + 3 + 7j) == pytest.approx(3 + 7j)


@pytest.mark.parametrize("turn", [0, 0.4, 1.0])
@pytest.mark.parametrize("kind", OUTLINES)
def test_the_rules_name_each_shape(kind, turn):
    [shape] = find_shapes(drawn(OUTLINES[kind], turn), model="thesis")
    assert shape.kind == kind
    assert shape.center == pytest.approx((80, 64), abs=3)


@pytest.mark.parametrize("model", ["fast", "thesis"])
@pytest.mark.parametrize(
    ("outline", "kind"),
    [
        ([(-30, -25), (45, -25), (30, 25), (-45, 25)], "rectangle"),
        ([(-38, -20), (35, -34), (42, 36), (-30, 22)], "trapezium"),
        ([(-30, -20), (30, -32), (42, 34), (-40, 24)], "trapezium"),
    ],
)
def test_a_face_seen_in_perspective_is_a_shape(model, outline, kind):
    [shape] = find_shapes(drawn(outline), model=model)
    assert shape.kind == kind
    assert np.abs(np.array(shape.corners)[:, None] - outline - (80, 64)).max(axis=2).min(axis=0).max() < 4


def test_saliency_fills_a_region_wherever_it_is_and_leaves_the_rim_silent():
    peaks = []
    for left in (40, 110, 185):
        image = np.full((160, 256, 3), 128, np.uint8)
        image[68:92, left : left + 24] = np.random.default_rng(0).integers(0, 256, (24, 24, 3))
        saliency = saliency_map(image, model="thesis")
        assert (saliency[70:90, left + 2 : left + 22] > 0.3).mean() > 0.9
        assert not saliency[:25].any()
        peaks.append(saliency[68:92, left : left + 24].mean())
    assert np.ptp(peaks) < 0.03


def test_texture_marks_a_border_that_colour_misses():
    y, x = np.indices((96, 128))
    stripes = (128 + 60 * np.sin(2 * np.pi * np.where(x < 64, x, y) / 5)).astype(np.uint8)
    found = maps.saliency_maps(stripes)
    assert abs(found.texture[48, 24:104].argmax() + 24 - 64) <= 3
    assert not found.colour[30:66, 30:98].any()
    assert len({tuple(row) for row in maps.CONFIGURATIONS.tolist()}) == 22


@given(st.integers(1, 50), st.integers(1, 50), st.integers(0, 255))
def test_a_blank_picture_of_any_size_has_no_shape_and_no_saliency(width, height, level):
    image = np.full((height, width), level, np.uint8)
    assert find_shapes(image, model="thesis") == []
    assert np.array_equal(saliency_map(image, model="thesis"), np.zeros((height, width)))


@pytest.mark.parametrize("call", [find_shapes, saliency_map])
def test_an_unknown_model_is_named(call):
    with pytest.raises(ValueError, match="theses"):
        call(np.zeros((8, 8), np.uint8), model="theses")
