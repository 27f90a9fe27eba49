"""An organised, coloured cloud as the only input."""

import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from live import running_graph
from recordings import PERIOD, START, floats, table_entries, write_bag
from scenes import RIG, THINGS, in_camera, table
from test_camera_input import message
from test_replay_safety import command

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.cli.main import main
from cortex_vision_ros.messages.camera_input import CameraInput
from cortex_vision_ros.messages.clouds import organised_cloud
from cortex_vision_ros.messages.types import CLOUD, header, serialise
from cortex_vision_ros.replay.opening import opened

TOPIC = "/camera/depth_registered/points"
K = np.array([[70.5, 0, 41.25], [0, 69.5, 28.5], [0, 0, 1]])
HEIGHT, WIDTH = 60, 80
PICTURE = np.random.default_rng(1).integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)
DEPTH = np.random.default_rng(2).uniform(0.5, 2, (HEIGHT, WIDTH))


def points_of(k=K, distortion=None):
    pixels = np.dstack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))).astype(float)
    slopes = cv2.undistortPoints(pixels.reshape(-1, 1, 2), k, distortion).reshape(HEIGHT, WIDTH, 2)
    return np.dstack([slopes, np.ones_like(DEPTH)]) * DEPTH[..., None]


def cloud(points, names=("x", "y", "z", "rgb"), gap=0, row_padding=0, order="<", size=4):
    """Each field takes `size` bytes, and `gap` more before it."""
    offsets = {name: gap + place * (size + gap) for place, name in enumerate(names)}
    point_step = len(names) * (size + gap)
    blue, green, red = np.moveaxis(PICTURE.astype(np.uint32), 2, 0)
    data = np.full((HEIGHT, WIDTH, point_step), 0xAB, np.uint8)
    for name, offset in offsets.items():
        if name in "xyz":
            values = points[..., "xyz".index(name)].astype(f"{order}f{size}")
        else:
            values = (0xFF000000 | red << 16 | green << 8 | blue).astype(f"{order}u4")
        data[..., offset : offset + values.itemsize] = values[..., None].view(np.uint8)
    kinds = {name: 8 if size == 8 and name in "xyz" else 7 for name in names}
    return {
        "height": HEIGHT,
        "width": WIDTH,
        "fields": [{"name": name, "offset": offsets[name], "datatype": kinds[name], "count": 1} for name in names],
        "is_bigendian": order == ">",
        "point_step": point_step,
        "row_step": WIDTH * point_step + row_padding,
        "data": np.pad(data.reshape(HEIGHT, -1), ((0, 0), (0, row_padding))),
    }


def frames_of(*clouds, **parameters):
    camera = CameraInput(RetinaSettings(left=TOPIC, depth=TOPIC, **parameters))
    stamped = [message((CLOUD, fields), START + k * PERIOD) for k, fields in enumerate(clouds)]
    return [camera.decoded(camera.add(TOPIC, each, START + k * PERIOD)) for k, each in enumerate(stamped)]


@pytest.mark.slow
@given(
    names=st.sampled_from(["rgb", "rgba"]).flatmap(lambda colour: st.permutations(["x", "y", "z", colour])),
    gap=st.integers(0, 5),
    row_padding=st.integers(0, 9),
    order=st.sampled_from("<>"),
    size=st.sampled_from([4, 8]),
    unknown=st.sampled_from([np.nan, 0.0]),
)
def test_any_layout_gives_the_picture_the_depth_and_the_camera(names, gap, row_padding, order, size, unknown):
    is_known = DEPTH < 1.5
    points = np.where(is_known[..., None], points_of(), unknown)
    (frame,) = frames_of(cloud(points, names, gap, row_padding, order, size))
    assert np.array_equal(frame.left, PICTURE)
    assert frame.depth == pytest.approx(np.where(is_known, DEPTH, np.nan), nan_ok=True)
    assert frame.rig.left.k == pytest.approx(K, abs=1e-3)
    assert not frame.rig.left.is_distorted
    assert (frame.frame_id, frame.fault, frame.warning) == ("eye", "", "")


def test_a_distorting_lens_is_fitted_too():
    distortion = np.array([-0.15, 0.05, 0.002, -0.001, 0])
    (frame,) = frames_of(cloud(points_of(distortion=distortion)))
    assert frame.rig.left.k == pytest.approx(K, abs=0.01)
    assert frame.rig.left.d == pytest.approx(distortion, abs=0.002)


def test_a_cloud_with_x_ahead_does_not_lend_its_frame_to_optical_results():
    right, down, ahead = np.moveaxis(points_of(), 2, 0)
    fields = cloud(np.dstack([ahead, -right, -down]))
    (frame,) = frames_of(fields)
    assert frame.depth == pytest.approx(DEPTH)
    assert frame.rig.left.k == pytest.approx(K, abs=1e-3)
    assert frame.frame_id != "eye" and "`frame_id`" in frame.warning
    (frame,) = frames_of(fields, frame_id="eye_optical")
    assert (frame.frame_id, frame.warning) == ("eye_optical", "")


def test_the_rig_outlasts_an_empty_cloud_and_follows_a_zoom():
    zoomed = K * [[1.2, 1, 1], [1, 1.2, 1], [1, 1, 1]]
    first, empty, last = frames_of(cloud(points_of()), cloud(points_of() * np.nan), cloud(points_of(zoomed)))
    assert empty.rig is first.rig and np.isnan(empty.depth).all()
    assert last.rig.left.k == pytest.approx(zoomed, abs=1e-3)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        (cloud(points_of(), "xyz"), "rgb or rgba"),
        (cloud(points_of()) | {"data": np.zeros(100)}, "100 bytes"),
        (cloud(points_of()) | {"point_step": 12}, "point_step of 12"),
        (cloud(points_of() * np.nan), "too few points"),
        (cloud(points_of() + np.array([0.1, 0, 0.3])), "camera's own frame"),
    ],
)
def test_a_cloud_that_is_no_picture_names_its_cause(fields, said):
    with pytest.raises(InputError, match=said):
        frames_of(fields)


def entries(fields, topic=TOPIC):
    stamps = [START + k * PERIOD for k in range(3)]
    return [(topic, CLOUD, stamp, serialise(CLOUD, fields | {"header": header(stamp, "eye")})) for stamp in stamps]


UNORGANISED = cloud(points_of()) | {"height": 1, "width": HEIGHT * WIDTH, "row_step": 16 * HEIGHT * WIDTH}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bag", "ros1.bag"])
def test_a_bag_of_clouds_is_replayed_and_examined(tmp_path, capsys, name):
    left, _, depth, _ = table()
    bag = write_bag(tmp_path / name, entries(organised_cloud(left, depth, RIG)) + entries(UNORGANISED, "/lidar"))
    assert command("replay", bag, tmp_path / "out", "--no-video") == 0
    last = json.loads((tmp_path / "out/detections.jsonl").read_text().splitlines()[-1])
    centres = np.array([found["center"] for found in last["objects"]])
    assert len(centres) == len(THINGS)
    for thing in THINGS:
        assert np.linalg.norm(centres - in_camera(thing.center), axis=1).min() < 0.03
    assert main(["doctor", str(bag)]) == 0
    assert f"--left {TOPIC} --depth {TOPIC}" in capsys.readouterr().out


def test_the_live_retina_takes_a_cloud(ros):
    def exposure(stamp):
        return [("/points", CLOUD, stamp, serialise(CLOUD, cloud(points_of()) | {"header": header(stamp, "eye")}))]

    topic = "camera/points"
    with running_graph(ros, ["retina", "disparity"], retina={"left": topic, "depth": topic}) as robot:
        robot.listen("depth/image", "depth/camera_info")
        heard = robot.fresh(exposure, "depth/image", "depth/camera_info")
    assert floats(heard["depth/image"]) == pytest.approx(DEPTH)
    assert heard["depth/camera_info"].k == pytest.approx(K.ravel(), abs=1e-3)


def test_a_bag_of_unorganised_clouds_says_so(tmp_path, capsys):
    assert command("replay", write_bag(tmp_path / "bag", entries(UNORGANISED)), tmp_path / "out") == 2
    assert "the cloud is unorganised (4800x1)" in capsys.readouterr().err


def test_images_outrank_a_cloud_unless_it_is_named(tmp_path):
    bag = write_bag(tmp_path / "bag", table_entries(1) + entries(cloud(points_of())))
    for given_settings, is_cloud in (({}, False), ({"left": TOPIC}, True), ({"depth": TOPIC}, True)):
        with opened(bag, RetinaSettings(**given_settings)) as recording:
            assert recording.settings.takes_cloud == is_cloud
