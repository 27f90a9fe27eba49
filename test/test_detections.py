"""Messages say what their definitions mean."""

import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scenes import RIG, table
from scipy.spatial.transform import Rotation

from cortex_vision_ros import Pipeline
from cortex_vision_ros.messages.detections import quaternion_of
from cortex_vision_ros.messages.markers import TEXT, marker_fields
from cortex_vision_ros.messages.topics import LATCHED, TOPICS, encode, latched_messages
from cortex_vision_ros.messages.types import typestore
from cortex_vision_ros.recognition.stage import CategorySettings


@given(st.tuples(*[st.floats(-4, 4)] * 3))
@example((0, 0, 0))
@example((np.pi, 0, 0))
@example(np.pi * np.array([0.6, -0.8, 0]))
@example((np.pi - 1e-6) * np.array([1, -2, 2]) / 3)
def test_a_quaternion_turns_as_its_matrix_does(turn):
    axes = Rotation.from_rotvec(turn).as_matrix()
    quaternion = quaternion_of(axes)
    assert np.isclose(np.linalg.norm(quaternion), 1)
    assert np.allclose(Rotation.from_quat(quaternion).as_matrix(), axes, atol=1e-4)


def test_a_shape_that_rises_to_the_right_has_a_positive_theta():
    image = np.full((240, 320, 3), 200, np.uint8)
    cv2.fillPoly(image, [np.array([(90, 140), (210, 71), (230, 106), (110, 175)])], (40, 40, 200), cv2.LINE_AA)
    percept = Pipeline(RIG).process(image, np.roll(image, -10, axis=1))
    [shape] = typestore().deserialize_cdr(encode("shapes", percept), TOPICS["shapes"].kind).detections
    assert (shape.bbox.size_x, shape.bbox.size_y) == pytest.approx((138, 40), abs=5)
    assert shape.bbox.center.theta == pytest.approx(np.radians(30), abs=0.03)


@pytest.mark.parametrize(("count", "unknown_id"), [(0, 255), (254, 255), (255, 65535)])
def test_unknown_has_the_id_that_is_reserved_for_the_unlabelled(count, unknown_id):
    names = [f"part {number}" for number in range(count)]
    data = latched_messages(0, names, CategorySettings(), "", 0)["label_info"]
    classes = typestore().deserialize_cdr(data, LATCHED["label_info"]).class_map
    by_id = {entry.class_id: entry.class_name for entry in classes}
    assert by_id.pop(unknown_id) == "unknown"
    assert by_id == dict(enumerate(names, start=1))


def test_a_space_in_a_text_marker_is_narrower_than_a_letter_is_high():
    markers = marker_fields(Pipeline(RIG).process(*table()[:2]), {})["markers"]
    scales = [marker["scale"] for marker in markers if marker.get("type") == TEXT]
    assert len(scales) == 3
    assert all(0 < scale["x"] < scale["z"] for scale in scales)
