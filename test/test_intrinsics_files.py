"""A depth camera's matrix, as data sets ship it: a bare 3x3, or BOP's JSON."""

import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_calibration import FORMATS, save

from cortex_vision_ros import StereoRig
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.camera.frames import Optics
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.replay.opening import opened
from cortex_vision_ros.segregation.stage import SegregatorSettings

K = np.array([[572.5, 0, 325.25], [0, 573.75, 242.5], [0, 0, 1]])
SIZE = (640, 480)
BARE = "572.5 0 325.25\n0 573.75 242.5\n0 0 1\n"
FRAME = {"cam_K": K.ravel().tolist(), "depth_scale": 0.1, "cam_t_w2c": [1, 2, 3]}
CAMERA = {"cx": 325.25, "cy": 242.5, "depth_scale": 0.1, "fx": 572.5, "fy": 573.75, "height": 480, "width": 640}


def matrix_in(path):
    return Optics.from_files(RetinaSettings(depth="depth"), path).rig.at_size(SIZE).left.k


@given(
    number=st.sampled_from(["{:g}", "{:.18e}", "{:+.5E}", "{:10.3f}", '"{:g}"']),
    marks=st.sampled_from([*((".", gap) for gap in (" ", "\t", ",", ", ", ";", " | ")), (",", ";"), (",", "\t")]),
    row=st.sampled_from(["{}\n", "[{}]\r\n", "{}; "]),
    title=st.sampled_from(["", "# fx: 0, cx: 0\n", "Camera 2 matrix\n\n"]),
)
def test_a_bare_matrix_however_it_is_written(tmp_path_factory, number, marks, row, title):
    decimal, gap = marks
    rows = [row.format(gap.join(number.format(value).replace(".", decimal) for value in values)) for values in K]
    (file,) = save(tmp_path_factory.mktemp("matrix"), {"K.txt": (title + "".join(rows)).rstrip()})
    assert matrix_in(file) == pytest.approx(K)


@pytest.mark.parametrize("text", [str(K), json.dumps(K.tolist(), indent=1), json.dumps(K.ravel().tolist())])
def test_a_matrix_as_python_prints_it(tmp_path, text):
    assert matrix_in(*save(tmp_path, {"K.json": text})) == pytest.approx(K)


@pytest.mark.parametrize(
    ("files", "metres"),
    [
        ({"cam_K.txt": BARE, "pose.txt": "1 0 0\n0 1 0\n0 0 1\n", "list.txt": "1 2 3 4 5 6 7 8 9"}, 2.0),
        ({"scene_camera.json": json.dumps({"0": FRAME, "1": FRAME}), "scene_gt.json": "{}"}, 0.2),
        ({"scene_camera.json": json.dumps(dict.fromkeys(range(6000), FRAME), indent=2)}, 0.2),
        ({"scene_camera.json": json.dumps(FRAME), "camera.json": json.dumps(CAMERA | {"fx": 500})}, 0.2),
        ({"camera.json": json.dumps(CAMERA)}, 0.2),
    ],
)
def test_the_file_beside_the_images_gives_their_rays_and_unit(tmp_path, files, metres):
    save(tmp_path, files)
    for name, image in (("rgb", np.zeros((480, 640, 3), np.uint8)), ("depth", np.full((480, 640), 2000, np.uint16))):
        (tmp_path / name).mkdir()
        cv2.imwrite(str(tmp_path / name / "000000.png"), image)
    with opened(tmp_path, RetinaSettings()) as recording:
        frame = next(recording.moments(SegregatorSettings())).load()
    assert frame.rig.at_size(SIZE).left.k == pytest.approx(K)
    assert frame.depth[0, 0] == pytest.approx(metres)


def test_a_whole_calibration_outranks_a_bare_matrix_beside_it(tmp_path):
    save(tmp_path, FORMATS["ros"] | {"K.txt": BARE})
    assert StereoRig.load(tmp_path).baseline == pytest.approx(0.12)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (BARE[:-3], "8 numbers"),
        (BARE + "0.1 -0.2 0 0 0\n", "14 numbers"),
        (BARE.replace("572.5", "n/a"), "n/a.*give 9 numbers"),
        (str(K.T), "transposed"),
        ("1 0 0\n0 1 0\n0 0 1", "no camera matrix"),
        (BARE.replace("325.25", "960").replace("242.5", "540"), "principal point"),
        (json.dumps({"0": FRAME, "1": FRAME | {"cam_K": (K + 3 * np.eye(3, k=2)).tolist()}}), "frame to frame"),
        (json.dumps({"0": FRAME})[:-9], "not valid JSON"),
        (json.dumps(CAMERA | {"depth_scale": 0.001}), "depth_scale is 0.001.*millimetres"),
        (json.dumps(CAMERA | {"k1": -0.2}), "none found"),
    ],
)
def test_a_bad_file_names_its_cause(tmp_path, text, said):
    with pytest.raises(InputError, match=said):
        matrix_in(*save(tmp_path, {"camera.txt": text}))
