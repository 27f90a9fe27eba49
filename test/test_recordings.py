"""Folders, videos and bags as frames."""

import os

import cv2
import numpy as np
import pytest
from field_cases import Case, infos
from recordings import PERIOD, START, exposure, picture, table_exposure, write_bag

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.cli.main import main
from cortex_vision_ros.replay.opening import opened
from cortex_vision_ros.segregation.stage import SegregatorSettings

LENS = "Camera.fx: 200\nCamera.fy: 200\nCamera.cx: 79.5\nCamera.cy: 59.5\nCamera.width: 160\nCamera.height: 120\n"
RIG = LENS + "Camera.bf: 20\n"


def read(path, **parameters):
    """The frames, and what the recording remarked."""
    with opened(path, RetinaSettings(**parameters)) as recording:
        frames = [moment.load() for moment in recording.moments(SegregatorSettings())]
        return frames, "; ".join(recording.remarks())


def flat(value, dtype=np.uint8):
    return np.full((120, 160), value, dtype)


def save_images(folder, images):
    folder.mkdir()
    for name, image in images.items():
        cv2.imwrite(str(folder / f"{name}.png"), image)


@pytest.mark.parametrize(
    ("files", "parameters"),
    [
        ({"slam.yaml": RIG + "DepthMapFactor: 5000.0\n"}, {}),
        ({"slam.yaml": LENS, "rgb.txt": "# color images\n", "depth.txt": "# depth maps\n"}, {}),
        ({"slam.yaml": RIG + "DepthMapFactor: 1000\n"}, {"depth_unit": 0.0002}),
    ],
)
def test_a_tum_folder_pairs_by_time_and_knows_its_unit(tmp_path, files, parameters):
    times = [1341847980.722988 + k / 30 for k in range(5)]
    save_images(tmp_path / "rgb", {f"{time:.6f}": flat(k) for k, time in enumerate(times)})
    save_images(tmp_path / "depth", {f"{times[k] - 0.012:.6f}": flat(5000 + 50 * k, np.uint16) for k in (0, 2, 3, 4)})
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    frames, remarks = read(tmp_path, **parameters)
    assert [frame.left[0, 0] for frame in frames] == [0, 2, 3, 4] and "1 images had no partner" in remarks
    assert [frame.depth[0, 0] for frame in frames] == pytest.approx([1, 1.02, 1.03, 1.04])
    assert frames[0].stamp == 1341847980_722988_000


@pytest.fixture
def three_pairs(tmp_path):
    for side in ("left", "right"):
        save_images(tmp_path / side, {k: flat(k) for k in range(3)})
    (tmp_path / "rig.yaml").write_text(RIG)
    return tmp_path


@pytest.mark.parametrize(
    "text",
    [
        "1.5\n1.6\n1.75\n",
        "\ufeff# seconds\r\n1.500000e+00 \r\n\r\n1.6\r\n1.75",
        "1970-01-01 00:00:01.5\n1970-01-01 00:00:01.6\n1970-01-01T00:00:01.75Z\n",
    ],
)
def test_a_listing_gives_the_times(three_pairs, text):
    (three_pairs / "times.txt").write_text(text, "utf-8")
    assert [frame.stamp for frame in read(three_pairs)[0]] == [1_500_000_000, 1_600_000_000, 1_750_000_000]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("1.5\n1.6\n", "2 times for 3 images"),
        ("1.5\n1,6\n1.7\n", "line 2 is '1,6'"),
        ("1.5\nnan\n1.7\n", "line 2"),
        ("1.5\n1.6\n1700000000000\n", "line 3.*in seconds"),
        ("1.7E+09\n1.7E+09\n1.7E+09\n", "more digits"),
    ],
)
def test_a_bad_listing_is_never_passed_over(three_pairs, text, said):
    (three_pairs / "times.txt").write_text(text)
    with pytest.raises(InputError, match=said):
        read(three_pairs)


def test_part_of_a_sequence_takes_its_own_lines_of_the_listing(three_pairs):
    (three_pairs / "times.txt").write_text("1\n2\n3\n4\n")
    (three_pairs / "left/1.png").unlink()
    assert [frame.seconds for frame in read(three_pairs)[0]] == [1, 3]


def save_video(path, images):
    video = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 25, images[0].shape[::-1], False)
    for image in images:
        video.write(image)
    video.release()


@pytest.mark.parametrize("side_by_side", [True, False])
def test_videos(tmp_path, side_by_side):
    (tmp_path / "rig.yaml").write_text(RIG)
    lefts = [flat(40 + 10 * k) for k in range(4)]
    rights = [flat(140 + 10 * k) for k in range(4)]
    if side_by_side:
        save_video(tmp_path / "both.avi", [np.hstack(pair) for pair in zip(lefts, rights, strict=True)])
    else:
        save_video(tmp_path / "left.avi", lefts)
        save_video(tmp_path / "right.avi", rights)
    frames, remarks = read(tmp_path / "both.avi" if side_by_side else tmp_path, side_by_side=side_by_side)
    levels = [(frame.left.mean(), frame.right.mean()) for frame in frames]
    assert np.allclose(levels, [(40 + 10 * k, 140 + 10 * k) for k in range(4)], atol=3) and remarks == ""
    assert np.diff([frame.stamp for frame in frames]).tolist() == [40 * 10**6] * 3
    assert frames[0].rig.baseline == pytest.approx(0.1)


def test_videos_that_cannot_be_trusted(tmp_path):
    (tmp_path / "rig.yaml").write_text(RIG)
    noise = list(np.random.default_rng(0).integers(0, 256, (10, 120, 320), np.uint8))
    save_video(tmp_path / "left.avi", noise)
    save_video(tmp_path / "right.avi", noise[:9])
    (tmp_path / "text.mp4").write_text("no video")
    with pytest.raises(InputError, match=r"10 frames.*9"):
        read(tmp_path)
    with pytest.raises(InputError, match="--camera usb"):
        read(tmp_path / "left.avi")
    with pytest.raises(InputError, match="not a video"):
        read(tmp_path / "text.mp4", side_by_side=True)
    os.truncate(tmp_path / "left.avi", (tmp_path / "left.avi").stat().st_size // 2)
    frames, remarks = read(tmp_path / "left.avi", side_by_side=True)
    assert 0 < len(frames) < 10 and "cut short" in remarks


@pytest.mark.parametrize("other", ["size", "calibration"])
def test_a_bag_of_two_cameras_on_one_topic_gives_no_frame_of_either(tmp_path, capsys, other):
    entries = []
    for k in range(8):
        is_other = k % 2 == 1
        image = picture(flat(k)[:60] if is_other and other == "size" else flat(k))
        pair = infos(-30) if is_other and other == "calibration" else infos()
        entries += exposure(START + k * PERIOD, image, image, pair)
    frames, remarks = read(write_bag(tmp_path / "bag", entries))
    assert frames == [] and "two cameras publish on" in remarks
    assert main(["doctor", str(tmp_path / "bag")]) == 1 and "Mend: two cameras" in capsys.readouterr().out


@pytest.mark.parametrize(("periods", "is_stuck"), [((0, 1, 2, 0, 1, 2), False), ((0, 1, 2, 2, 2, 2), True)])
def test_the_doctor_tells_stuck_stamps_from_those_of_a_bag_that_loops(tmp_path, capsys, periods, is_stuck):
    entries = [entry for k, n in enumerate(periods) for entry in table_exposure(START + n * PERIOD, pan=0.01 * k)]
    main(["doctor", str(write_bag(tmp_path / "bag", entries))])
    said = capsys.readouterr().out
    assert ("zero or stuck" in said) == is_stuck
    assert (f"{1e9 / PERIOD:.1f} Hz" in said) != is_stuck


def test_a_bag_of_a_frozen_camera_gives_its_frame_once(tmp_path):
    frames, remarks = read(write_bag(tmp_path / "bag", Case().exposure(START) * 5))
    assert len(frames) == 1 and "frozen" in remarks
