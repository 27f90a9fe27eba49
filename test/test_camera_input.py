"""What drivers send, through the input that the live node and a bag's replay share."""

import gzip
import re
import struct

import cv2
import numpy as np
import pytest
from field_cases import K, info, infos
from hypothesis import given, settings
from hypothesis import strategies as st
from recordings import START, compressed, picture
from scenes import texture

from cortex_vision_ros import Pipeline, StereoRig, segregate
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.camera.retina import Retina
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.messages.camera_input import CameraInput
from cortex_vision_ros.messages.images import depth_of, picture_of
from cortex_vision_ros.messages.types import COMPRESSED, INFO, deserialise, header, serialise

MS = 10**6
PERIOD = 33 * MS
DEPTH = {"left": "/colour/image", "depth": "/range/image"}
seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def message(kind_and_fields, stamp=START, frame_id="eye"):
    kind, fields = kind_and_fields
    return deserialise(kind, serialise(kind, fields | {"header": header(stamp, frame_id)}))


def numbered(number, shape=(120, 160)):
    """An image that says which moment it is of."""
    return picture(np.full(shape, number, np.uint8))


def numbered_depth(number):
    return picture(np.full((120, 160), 1000 + number, np.uint16))


def calibrated(pair=None, **parameters):
    camera = CameraInput(RetinaSettings(**parameters))
    for names, fields in zip(camera.info_topics, pair or infos(), strict=True):
        if fields:
            camera.add(names[0], message((INFO, fields)), START)
    return camera


def fed(camera, events):
    """The frames of (arrival, side, message), taken in their order of arrival."""
    frames = []
    for arrival, side, image in sorted(events, key=lambda event: event[:2]):
        if exposure := camera.add(camera.image_topics[side], image, arrival):
            frames.append(camera.decoded(exposure))
    return frames


def stream(count, stamp=lambda time, k, side: time, lost=(), late=0, second=numbered, period=PERIOD):
    events = []
    for k in range(count):
        time = START + k * period
        for side, (make, delay) in enumerate([(numbered, 0), (second, late)]):
            if (k, side) not in lost:
                events.append((time + delay, side, message(make(k), stamp(time, k, side))))
    return events


def moments(frames):
    """Which moment each frame's two images are of."""
    return [
        (frame.left[0, 0], frame.right[0, 0] if frame.depth is None else round(frame.depth[0, 0] * 1000) - 1000)
        for frame in frames
    ]


def same(numbers):
    return [(k, k) for k in numbers]


# Time


BAD_STAMPS = {
    "zero": lambda time, k, side: 0,
    "stuck": lambda time, k, side: 5 * 10**9,
    "stuck on the right": lambda time, k, side: START if side else time,
    "zero on the left": lambda time, k, side: time if side else 0,
    "stuck from the fourth": lambda time, k, side: min(time, START + 3 * PERIOD),
    "one zero": lambda time, k, side: 0 if (k, side) == (2, 0) else time,
    "coarse": lambda time, k, side: START + k // 3 * 3 * PERIOD,
}


@pytest.mark.parametrize("kind", BAD_STAMPS)
def test_new_images_under_bad_stamps_take_their_time_of_arrival(kind):
    frames = fed(calibrated(), stream(9, BAD_STAMPS[kind], late=2 * MS))
    assert moments(frames) == same(range(9))
    assert [frame.stamp for frame in frames[1:]] == [START + k * PERIOD for k in range(1, 9)]
    assert {frame.skew for frame in frames} == {0}


@seeded
@given(
    st.sampled_from(["sound", *BAD_STAMPS]),
    st.sets(st.tuples(st.integers(1, 11), st.integers(0, 1)), max_size=5),
    st.integers(0, 4 * MS),
)
def test_whatever_is_lost_two_moments_never_pair(kind, lost, late):
    if kind not in ("sound", "zero", "stuck", "zero on the left", "one zero"):
        lost = {(k, side) for k, side in lost if k != 3 and kind != "coarse"}  # a stamp's first use cannot be doubted
    frames = fed(calibrated(), stream(12, BAD_STAMPS.get(kind, lambda time, *_: time), lost, late))
    assert moments(frames) == same(k for k in range(12) if not {(k, 0), (k, 1)} & lost)
    assert len({frame.stamp for frame in frames}) == len(frames)


def test_the_first_image_under_a_stuck_stamp_does_not_wait_for_a_later_one():
    assert moments(fed(calibrated(), stream(4, BAD_STAMPS["stuck"], lost=[(0, 1)]))) == same([1, 2, 3])


def test_stamps_differ_though_the_clock_of_arrival_stands_still():
    camera = calibrated()
    exposures = [camera.add(camera.image_topics[side], image, 0) for _, side, image in stream(4, BAD_STAMPS["zero"])]
    seconds = [exposure.stamp / 1e9 for exposure in exposures if exposure]
    assert len(seconds) == 4 and seconds == sorted(set(seconds))


@pytest.mark.parametrize("stamp", [0, START])
def test_a_repeated_frame_is_not_fresh_but_a_simulators_is(stamp):
    camera = calibrated()
    repeats = [(START + k * PERIOD, side, message(numbered(7), stamp)) for k in range(5) for side in (0, 1)]
    assert len(fed(camera, repeats)) == 1
    assert "repeats one image and its stamp" in camera.why_silent and camera.dropped == 4
    restamped = [(time + 10**9, side, message(numbered(7), time + 10**9)) for time, side, _ in repeats]
    assert len(fed(camera, restamped)) == 5 and camera.why_silent == ""


@pytest.mark.parametrize("late", [700 * MS, 2000 * MS, -700 * MS])
def test_depth_that_comes_late_or_early_meets_its_own_image(late):
    camera = calibrated(**DEPTH)
    assert moments(fed(camera, stream(70, late=late, second=numbered_depth))) == same(range(70))
    assert camera.dropped == 0


@pytest.mark.parametrize(("apart", "period", "first"), [(15, 33, 0), (-15, 33, 0), (40, 200, 1), (10**8, 33, 1)])
def test_depth_stamped_apart_or_by_its_own_clock_goes_with_the_nearest_image(apart, period, first):
    events = stream(6, lambda time, k, side: time + side * apart * MS, second=numbered_depth, period=period * MS)
    frames = fed(calibrated(**DEPTH), events)
    assert moments(frames) == same(range(first, 6)) and frames[-1].stamp == START + 5 * period * MS


@pytest.mark.parametrize(("apart", "said"), [(15, "15 ms apart.*max_skew"), (10**8, "another clock")])
def test_a_stereo_pair_stamped_apart_gives_the_cause(apart, said):
    camera = calibrated()
    assert fed(camera, stream(6, lambda time, k, side: time + side * apart * MS)) == []
    assert re.search(said, camera.why_silent)


def test_images_do_not_pile_up_while_the_other_eye_is_silent():
    camera = calibrated()
    fed(camera, [event for event in stream(200) if event[1] == 0])
    assert camera.dropped == 200 - 91  # three seconds' worth wait


def two_cameras(kind, k, side):
    time = START + k * PERIOD
    is_other = k % 2 == 1
    shape = (60, 80) if is_other and kind == "size" else (120, 160)
    return message(numbered(k, shape), time, "rear" if is_other and kind == "frame_id" else "eye")


@pytest.mark.parametrize("kind", ["frame_id", "size", "calibration"])
def test_two_cameras_on_one_topic_give_the_cause_until_one_stops(kind):
    camera = calibrated()
    given_out = []
    for k in range(12):
        time = START + k * PERIOD
        if kind == "calibration":
            camera.add(camera.info_topics[1][0], message((INFO, info(-20 - k % 2))), time)
        given_out += fed(camera, [(time, side, two_cameras(kind, k, side)) for side in (0, 1)])
    assert len(given_out) <= (1 if kind == "frame_id" else 3)
    named = {"frame_id": "eye 160x120 and rear 160x120", "size": "eye 160x120 and eye 80x60"}.get(kind, "")
    assert re.search(f"two cameras publish on .*{kind}.*{named}", camera.why_silent)
    alone = [(START + k * PERIOD, side, two_cameras(kind, k, side)) for k in range(12, 112, 2) for side in (0, 1)]
    assert fed(camera, alone)[-1].left[0, 0] == 110 and camera.why_silent == ""


def test_a_camera_whose_projector_alternates_is_not_two_cameras():
    events = []
    for k in range(12):
        time = START + k * PERIOD
        view = texture(120, 160, seed=k % 2) // 2 + texture(120, 160, seed=2 + k) // 30
        events += [(time, side, message(picture(view), time)) for side in (0, 1)]
    assert len(fed(calibrated(), events)) == 12


def test_a_calibration_that_keeps_changing_is_not_two_cameras():
    camera = calibrated()
    for k in range(12):
        time = START + k * PERIOD
        camera.add(camera.info_topics[1][0], message((INFO, info(-21 - k))), time)
        (frame,) = fed(camera, [(time, side, message(numbered(k), time)) for side in (0, 1)])
        assert frame.rig.baseline == pytest.approx((21 + k) / 200)


def test_a_driver_that_sends_another_size_now_and_then_is_not_two_cameras():
    camera = calibrated()
    times = [START + k * 10 * PERIOD for k in range(30)]
    shapes = [(60, 80) if k % 12 in (2, 3) else (120, 160) for k in range(30)]
    events = [
        (time, side, message(numbered(1, shape), time))
        for time, shape in zip(times, shapes, strict=True)
        for side in (0, 1)
    ]
    assert len(fed(camera, events)) == 30


def test_a_short_bag_that_loops_is_not_two_cameras():
    assert len(fed(calibrated(), stream(20, lambda time, k, side: START + k % 4 * PERIOD))) == 20


def test_an_empty_topic_is_refused():
    for name in ("left", "right"):
        with pytest.raises(InputError, match=f"{name} is empty"):
            CameraInput(RetinaSettings(**{name: ""}))


# Calibration


def frame_of(camera, first=None, second=None, second_frame_id="eye"):
    images = message(first or numbered(1)), message(second or numbered(1), frame_id=second_frame_id)
    (frame,) = fed(camera, [(START, side, image) for side, image in enumerate(images)])
    return frame


def shifted(x=0.0, y=0.0, focal=0.0):
    return K + np.array([[focal, 0, x], [0, focal, y], [0, 0, 0]])


@pytest.mark.parametrize(
    ("pair", "said"),
    [
        (infos(k=shifted(-40, -30)), "principal point.*`off_centre`"),
        (infos(k=shifted(80, 60)), "principal point"),
        (infos(width=320, height=240, binning_x=2, binning_y=2), "binned twice"),
        (infos(-0.4, k=shifted(focal=-196)), "in pixels"),
        (infos(roi={"x_offset": 100, "y_offset": 30, "width": 160, "height": 120}), "ROI.*outside"),
        ((info(), info(-20, shifted(focal=2))), "not a rectified pair"),
        ((info(), info(-20, shifted(y=2))), "not a rectified pair"),
        ((info(), info(p=np.c_[K, [0, -20, 0]])), "vertical"),
        ((info(-20), info()), "swapped.*`driver`"),
        (infos(k=shifted(x=np.nan)), "finite"),
    ],
)
def test_a_calibration_that_cannot_be_true_gives_no_rig(pair, said):
    frame = frame_of(calibrated(pair, rectified=True))
    assert frame.rig is None and re.search(said, frame.fault)


@pytest.mark.parametrize(
    ("pair", "parameters"),
    [
        (infos(binning_x=2, binning_y=2), {}),
        (infos(k=shifted(-50)), {"off_centre": True}),
        ((info(-20), info()), {"driver": "oak", "rectified": True}),
        (infos(), {"driver": "oak", "rectified": True}),
        ((info(), info(-20.2, shifted(y=2, focal=2))), {}),
    ],
)
def test_odd_calibrations_that_hold_the_truth(pair, parameters):
    rig = frame_of(calibrated(pair, **parameters)).rig
    assert rig.size == (160, 120) and (rig.focal, rig.baseline) == pytest.approx((200, 0.1))


@pytest.mark.parametrize("order", [(0, 1, 0, 1, 0, 1), (1, 0, 1, 0, 1, 0)])
def test_both_eyes_camera_info_on_one_topic(order):
    camera = CameraInput(RetinaSettings(left="/left", right="/right"))
    for eye in order:
        camera.add("/camera_info", message((INFO, infos()[eye])), START)
    assert frame_of(camera).rig.baseline == pytest.approx(0.1)


def test_the_camera_info_beside_an_image_outranks_the_one_above():
    camera = calibrated(left="/left/mono/image", right="/right/mono/image")
    camera.add("/right/camera_info", message((INFO, info(-40))), START)
    assert camera.rig.baseline == pytest.approx(0.1)


def test_a_fisheye_that_its_driver_calls_plumb_bob():
    wide = shifted(focal=-145)
    assert calibrated(infos(-5, k=wide, d=[-0.003, 0.04, -0.038, 0.006, 0])).rig.left.fisheye
    assert not calibrated(infos(-5, k=wide, d=[-0.2, 0.04, -0.002, 0.001, 0])).rig.left.fisheye


# A camera's own depth


def slope(k=K, size=(160, 120)):
    """The float32 metres of a slanted plane, as a camera with this matrix sees it."""
    y, x = np.indices(size[::-1])
    return (1 / (1 + 0.5 * (x - k[0, 2]) / k[0, 0] + 0.3 * (y - k[1, 2]) / k[1, 1])).astype(np.float32)


def steps(metres, a_metre=1000):
    return np.round(metres * a_metre).astype(np.uint16)


def own_depth(depth, depth_info=None, frame_id="eye", colour_info=None, **parameters):
    camera = calibrated((colour_info or info(), depth_info), **DEPTH | parameters)
    return frame_of(camera, second=depth if isinstance(depth, tuple) else picture(depth), second_frame_id=frame_id)


HALF_K = np.array([[100, 0, 39.5], [0, 100, 29.5], [0, 0, 1]])
HALF = {"k": HALF_K, "width": 80, "height": 60}


@pytest.mark.parametrize(
    "how",
    [
        {"depth": steps(slope())},
        {"depth": slope(), "depth_info": info()},
        {"depth": slope(), "depth_info": info(k=np.zeros((3, 3)))},
        {"depth": slope() * 1000, "depth_unit": 0.001},
        {"depth": steps(slope(), 10_000), "depth_unit": 0.0001},
        {"depth": slope(HALF_K, (80, 60)), "depth_info": info(**HALF)},
        {"depth": slope(HALF_K, (80, 60)), "depth_info": info()},
        {"depth": slope(HALF_K, (80, 60)), "depth_info": info(binning_x=2, binning_y=2)},
        {"depth": slope(HALF_K, (80, 60))},
        {"depth": slope(), "frame_id": "other", "depth_info": info(k=shifted(focal=-50)), "aligned": True},
    ],
)
def test_depth_of_another_size_or_unit_becomes_metres_on_the_images_pixels(how):
    frame = own_depth(**how)
    assert frame.depth.dtype == np.float32 and np.allclose(frame.depth, slope(), atol=0.005)
    assert frame.fault == frame.warning == ""


def test_depth_that_covers_part_of_the_image():
    cut = shifted(y=-20)
    depth = own_depth(slope(cut, (160, 80)), info(k=cut, height=80)).depth
    assert np.array_equal(depth[20:100], slope()[20:100]) and np.isnan(depth[:20]).all() and np.isnan(depth[100:]).all()


def test_undistorted_depth_beside_a_distorted_image_is_not_undistorted_again():
    raw = own_depth(slope(), info(), colour_info=info(d=[-0.3, 0, 0, 0, 0]))
    depth = Retina(RetinaSettings(**DEPTH)).update(raw).depth
    assert np.isfinite(depth).mean() > 0.95 and np.nanmax(np.abs(depth - slope())) < 0.01


@pytest.mark.parametrize(
    ("how", "said"),
    [
        ({"depth": slope(), "frame_id": "infrared"}, "not aligned.*infrared.*`aligned`"),
        ({"depth": slope(), "depth_info": info(k=shifted(focal=-60))}, "not aligned.*focal length of 140"),
        ({"depth": slope(), "depth_info": info(k=shifted(x=6))}, "not aligned"),
        ({"depth": slope(size=(212, 120))}, "212x120, which is not aligned"),
        ({"depth": slope() * 1000}, "millimetres.*`depth_unit`"),
    ],
)
def test_depth_that_cannot_be_trusted_is_withheld_and_the_image_goes_on(how, said):
    frame = own_depth(**how)
    assert frame.depth is None and frame.left.shape == (120, 160) and re.search(said, frame.fault)


def test_a_plausible_but_odd_unit_names_its_parameter():
    assert "`depth_unit`" in own_depth(steps(slope(), 5000)).warning
    assert own_depth(steps(slope(), 5000), depth_unit=0.001).warning == ""


def test_0_and_65535_are_unknown():
    millimetres = steps(slope())
    millimetres[:, :10] = 65535
    millimetres[:, 10:20] = 0
    depth = own_depth(millimetres).depth
    assert np.isnan(depth[:, :20]).all() and np.isfinite(depth[:, 20:]).all()


def test_the_python_calls_refuse_float_millimetres():
    rig = StereoRig.pinhole(160, 120, 200, 0.075)
    image = texture(120, 160)
    with pytest.raises(InputError, match="millimetres"):
        Pipeline(rig).process(image, depth=slope() * 1000)
    with pytest.raises(InputError, match="millimetres"):
        segregate(image=image, depth=slope() * 1000, rig=rig)


# Encodings


def rvl(pixels):
    numbers = []
    previous = 0
    rest = pixels.ravel().tolist()
    while rest:
        unknown = next((k for k, value in enumerate(rest) if value), len(rest))
        rest = rest[unknown:]
        known = next((k for k, value in enumerate(rest) if not value), len(rest))
        numbers += [unknown, known]
        for value in rest[:known]:
            numbers.append(2 * (value - previous) if value >= previous else 2 * (previous - value) - 1)
            previous = value
        rest = rest[known:]
    digits = ""
    for number in numbers:
        *leading, last = f"{number:o}"[::-1]
        digits += "".join(f"{int(digit) + 8:x}" for digit in leading) + last
    words = [int(digits[start : start + 8].ljust(8, "0"), 16) for start in range(0, len(digits), 8)]
    return struct.pack(f"<II{len(words)}I", *pixels.shape[::-1], *words)


def packed(format, data):
    return message((COMPRESSED, {"format": format, "data": np.frombuffer(data, np.uint8)}))


@seeded
@given(st.lists(st.just(0) | st.integers(0, 65535), min_size=24, max_size=24), st.integers(1, 40))
def test_rvl_gives_back_its_pixels_or_says_that_it_is_cut_short(values, missing):
    pixels = np.array(values, np.uint16).reshape(4, 6)
    data = bytes(12) + rvl(pixels)
    assert np.array_equal(depth_of(packed("16UC1; compressedDepth rvl", data)), pixels)
    with pytest.raises(InputError, match="cut short"):
        depth_of(packed("16UC1; compressedDepth rvl", data[:-missing]))


def test_rvl_of_float_depth():
    data = struct.pack("<iff", 0, 10100, -1009) + rvl(np.array([[0, 9091, 4041]], np.uint16))
    assert np.allclose(depth_of(packed("32FC1; compressedDepth rvl", data)), [[np.nan, 1, 2]], equal_nan=True)


def test_the_zstd_transport():
    rgb = np.arange(72, dtype=np.uint8).reshape(4, 6, 3)
    data = struct.pack("<II?II", 4, 6, False, 18, 4) + b"rgb8" + gzip.compress(rgb.tobytes())
    assert np.array_equal(picture_of(packed("zstd", data)), rgb[..., ::-1])
    for length in (5, 30):
        with pytest.raises(InputError):
            picture_of(packed("zstd", data[:length]))


@pytest.mark.parametrize(
    ("encoding", "step", "padding"), [("nv12", 8, 0), ("nv21", 8, 0), ("nv12", 12, 0), ("nv12", 16, 8)]
)
def test_semi_planar_red_is_red(encoding, step, padding):
    colour = (90, 240) if encoding == "nv12" else (240, 90)
    planes = np.r_[np.full((4, 8), 81), np.tile(colour, (2, 4))].astype(np.uint8)
    image = picture(np.pad(planes, ((0, 0), (0, padding))), width=8, height=4, step=step, encoding=encoding)
    assert np.allclose(picture_of(message(image)), np.broadcast_to((0, 0, 255), (4, 8, 3)), atol=2)


@seeded
@given(
    st.sampled_from(["mono8", "bgr8", "nv12", "yuyv", "bayer_rggb16", "16UC1", "32FC1", "64FC1", "8UC0", "8UC2", ""]),
    st.tuples(*[st.integers(0, 6)] * 2),
    st.sampled_from([0, 1, 6, 48]),
    st.binary(max_size=300),
)
def test_any_image_message_is_read_at_its_size_or_refused(encoding, shape, step, data):
    changes = {"height": shape[0], "width": shape[1], "step": step, "data": np.frombuffer(data, np.uint8)}
    image = message(picture(np.zeros((1, 1), np.uint8), encoding=encoding, **changes))
    for read in (picture_of, depth_of):
        try:
            assert read(image).shape[:2] == shape
        except InputError as error:
            assert ":" in str(error)  # a cure follows the cause


def brightnesses(lamps, **parameters):
    """Of a steady wall before a 16-bit camera, beside a lamp of each of these values."""
    events = []
    for k, lamp in enumerate(lamps):
        image = np.full((120, 160), 400, np.uint16)
        image[:40, :40] = lamp
        events += [(START + k * PERIOD, side, message(compressed(image), START + k * PERIOD)) for side in (0, 1)]
    return np.array([frame.left[-1, -1] for frame in fed(calibrated(**parameters), events)], float)


def test_a_16_bit_cameras_brightness_does_not_jump():
    assert brightnesses([4000, 900, 4000, 200]).tolist() == [25] * 4
    assert brightnesses([900, 4000, 900], bit_depth=12).tolist() == [25] * 3
    gliding = brightnesses([900, *[4095] * 30])
    assert (gliding[0], gliding[-1]) == (100, 25) and (gliding[1:] / gliding[:-1]).min() > 0.92


def test_a_16_bit_camera_that_starts_in_the_dark_is_not_left_white():
    scene = texture(120, 160).astype(np.uint16) << 8
    events = [
        (START + k * PERIOD, side, message(picture(image), START + k * PERIOD))
        for k, image in enumerate([scene >> 12, scene])
        for side in (0, 1)
    ]
    assert cv2.inRange(fed(calibrated(), events)[1].left, 50, 250).mean() > 230


def test_images_with_no_frame_id_get_one_and_name_the_parameter():
    (frame,) = fed(calibrated(), [(START, side, message(numbered(1), frame_id="")) for side in (0, 1)])
    assert frame.frame_id == "left_optical_frame" and "`frame_id`" in frame.warning


@pytest.mark.parametrize("read", [picture_of, depth_of])
@pytest.mark.parametrize(
    ("format", "start"),
    [
        ("h264", b"\0\0\0\1\x67"),
        ("H.265", b"\0\0\0\x19\x40"),
        ("hevc", b""),
        ("", b"\0\0\1\x41"),
        ("jpeg", b"\0\0\0\1"),
    ],
)
def test_video_in_a_compressed_image_is_called_video(read, format, start):
    packet = message((COMPRESSED, {"format": format, "data": np.frombuffer(start + bytes(range(99)), np.uint8)}))
    with pytest.raises(InputError, match=r"is video.*decode it"):
        read(packet)
