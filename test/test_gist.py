import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import table, texture
from skimage import data

from cortex_vision_ros import find_shapes
from cortex_vision_ros.gist.faces import find_faces
from cortex_vision_ros.gist.scene import SceneMemory
from cortex_vision_ros.v1.colour import adaptive_filter, normalised
from cortex_vision_ros.v1.conspicuity import conspicuity

RING = np.exp(2j * np.pi * np.arange(90) / 90)
OUTLINES = {
    "square": np.array([-40 - 40j, 40 - 40j, 40 + 40j, -40 + 40j]),
    "rectangle": np.array([-50 - 25j, 50 - 25j, 50 + 25j, -50 + 25j]),
    "trapezium": np.array([-25 - 33.3j, 25 - 33.3j, 50 + 26.7j, -50 + 26.7j]),
    "triangle": 55 * RING[::30],
    "circle": 45 * RING,
    "ellipse": 55 * RING.real + 30j * RING.imag,
}


def paint(image, outline, colour, middle=160 + 120j):
    points = outline + middle
    return cv2.fillPoly(image, [np.rint(16 * np.c_[points.real, points.imag]).astype(np.int32)], colour, cv2.LINE_AA, 4)


def clutter():
    image = cv2.cvtColor(texture(240, 320, sigma=5) // 2 + 70, cv2.COLOR_GRAY2BGR)
    for line in np.random.default_rng(1).integers(0, 320, (5, 2, 2)).tolist():
        cv2.line(image, *map(tuple, line), (20, 160, 20), 1, cv2.LINE_AA)
    return image


@given(st.sampled_from(list(OUTLINES)), st.floats(0, 6.28), st.booleans())
def test_each_shape_at_any_turn_even_with_a_corner_hidden(kind, angle, hidden):
    outline = OUTLINES[kind] * np.exp(1j * angle)
    image = paint(clutter(), outline, (30, 40, 220))
    if hidden:
        paint(image, 13 * RING[::9] * np.tile([1, 0.6], 5) + outline[0], (230, 220, 40))
    (shape,) = [shape for shape in find_shapes(image) if np.hypot(shape.center[0] - 160, shape.center[1] - 120) < 2]
    assert shape.kind == kind
    if kind in ("rectangle", "ellipse"):
        assert np.allclose(shape.size, (np.ptp(OUTLINES[kind].real), np.ptp(OUTLINES[kind].imag)), atol=3.5)
        assert abs(np.sin(shape.angle - angle)) < 0.05


def test_nested_shapes_in_a_large_grey_image():
    image = paint(paint(np.full((240, 320), 200, np.uint8), 2 * OUTLINES["square"], 40), OUTLINES["circle"], 230)
    shapes = find_shapes(cv2.resize(image, None, fx=4, fy=4))
    assert sorted(shape.kind for shape in shapes) == ["circle", "square"]
    assert all(np.allclose(shape.center, (641.5, 481.5), atol=3) for shape in shapes)


@given(st.integers(1, 40), st.integers(1, 40))
def test_a_blank_image_has_no_shapes(width, height):
    assert find_shapes(np.full((height, width, 3), 90, np.uint8)) == []


def test_a_tinted_light_is_divided_out():
    image = data.astronaut()[..., ::-1] // 2
    tinted = (image * np.array([1.3, 1.0, 0.8])).astype(np.uint8)
    assert np.abs(normalised(image) - normalised(tinted)).mean() < 1.5


def test_the_adaptive_filter_smooths_noise_and_keeps_borders():
    planes = np.random.default_rng(0).normal(0, 4, (3, 40, 60)).astype(np.float32)
    planes[:, :, 30:] += 100
    smooth = adaptive_filter(planes)
    assert smooth[:, :, :24].std() < 1.6
    assert (smooth[:, :, 31] - smooth[:, :, 28]).mean() > 90


def test_conspicuity_is_the_distance_between_opposite_colours():
    planes = np.zeros((2, 9, 9), np.float32)
    planes[0, :, 5:], planes[1, :, 5:] = 30, 40
    assert conspicuity(planes)[0][4].tolist() == [0, 0, 0, 0, 50, 50, 0, 0, 0]


def test_a_face_is_found_and_a_cup_is_not():
    ((x, y, side, _),) = find_faces(data.astronaut()[..., ::-1].copy())
    assert (x + side / 2, y + side / 2) == pytest.approx((223, 116), abs=10)
    assert find_faces(data.coffee()) == []


def test_scenes_are_named_by_example_and_a_change_is_noticed():
    memory = SceneMemory()
    memory.know({"bench": [table()[0]], "cafe": [data.coffee()]})
    images = table(pan=0.06)[0], table(pan=0.12)[0], data.coffee()[20:, 30:], data.rocket()
    scenes = [memory.update(image, k / 10) for k, image in enumerate(images)]
    assert [(scene.name, scene.changed) for scene in scenes] == [
        ("bench", False),
        ("bench", False),
        ("cafe", True),
        ("unknown", True),
    ]
