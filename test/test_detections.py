"""Poses in messages."""

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from cortex_vision_ros.messages.detections import quaternion_of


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
