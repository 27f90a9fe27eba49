import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import time

import cv2
import numpy as np
import psutil
import pytest
from recordings import FRAME_ID, PERIOD, START, compressed, floats, read_results, table_entries, write_bag
from scenes import BOX, RIG, in_camera, table
from test_calibration import FORMATS, LEFT_P, RIGHT_P, save, words

from cortex_vision_ros.cli.main import main
from cortex_vision_ros.messages.types import TF, header, serialise, xyz
from cortex_vision_ros.replay import destination
from cortex_vision_ros.replay.summary import read_summary

pytestmark = pytest.mark.slow

COMMAND = [sys.executable, "-m", "cortex_vision_ros.cli"]


def replay(source, out, *options):
    return main(["replay", str(source), "--out", str(out), *map(str, options)])


def lines(out):
    return [json.loads(line) for line in (out / "detections.jsonl").read_text("utf-8").splitlines()]


def steps(out):
    return [(line["stamp"] - START) // PERIOD for line in lines(out)]


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("source") / "bag", table_entries(8))


@pytest.mark.parametrize(
    ("name", "storage", "compression"),
    [
        ("a", "mcap", None),
        ("a", "sqlite3", None),
        ("a", "mcap", "STORAGE"),
        ("a", "sqlite3", "FILE"),
        ("a", "mcap", "MESSAGE"),
        ("a.bag", "", None),
    ],
)
def test_every_kind_of_bag_gives_depth_objects_and_its_transforms(tmp_path, name, storage, compression):
    link = {
        "header": header(START, "odom"),
        "child_frame_id": FRAME_ID,
        "transform": {"translation": xyz((1, 2, 3)), "rotation": {"w": 1.0}},
    }
    transforms = [(topic, TF, START, serialise(TF, {"transforms": [link]})) for topic in ("/tf", "/tf_static")]
    names = "/stereo/left/image/compressed", "/stereo/right/image/compressed"
    entries = table_entries(3, encode=compressed, names=names)
    if name.endswith(".bag"):
        entries = table_entries(3, names=("/cam0/image_raw", "/cam1/image_raw"))
    assert replay(write_bag(tmp_path / name, transforms + entries, storage, compression), tmp_path / "out") == 0
    results = read_results(tmp_path / "out")
    assert [(m.header.stamp.nanosec, m.header.frame_id) for m in results["depth/image"]] == [
        (k * PERIOD, FRAME_ID) for k in range(3)
    ]
    assert np.nanmedian(np.abs(floats(results["depth/image"][2]) / table()[2] - 1)) < 0.01
    assert [len(array.detections) for array in results["objects"]] == [3] * 3
    assert [results[topic][0].transforms[0].transform.translation.z for topic in ("/tf", "/tf_static")] == [3, 3]
    assert (
        min(np.linalg.norm(o["center"] - in_camera(BOX.center)) for o in lines(tmp_path / "out")[0]["objects"]) < 0.015
    )
    assert cv2.VideoCapture(str(tmp_path / "out/overlay.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 3


def test_a_split_bag_is_read_in_order(tmp_path):
    (tmp_path / "split").mkdir()
    for part in range(11):
        write_bag(tmp_path / f"part_{part}", table_entries(11)[4 * part : 4 * part + 4])
        (tmp_path / f"part_{part}/part_{part}.mcap").rename(tmp_path / f"split/part_{part}.mcap")
    assert replay(tmp_path / "split", tmp_path / "out") == 0 and steps(tmp_path / "out") == list(range(11))


@pytest.mark.parametrize(("name", "storage"), [("a", "mcap"), ("a", "sqlite3"), ("a.bag", "")])
def test_a_truncated_bag_gives_what_can_be_read(tmp_path, capsys, name, storage):
    source = write_bag(tmp_path / name, table_entries(12), storage)
    file = source if source.is_file() else next(source.glob("a.*"))
    os.truncate(file, file.stat().st_size * 6 // 10)
    assert replay(source, tmp_path / "out") == 0
    assert 4 <= len(steps(tmp_path / "out")) <= 7 and "cut short or damaged 0." in capsys.readouterr().err


@pytest.mark.parametrize(
    ("eyes", "calibration"),
    [(("left", "right"), "ros"), (("cam0/data", "cam1/data"), "euroc"), (("image_0", "image_1"), "")],
)
def test_folders_of_images(tmp_path, eyes, calibration):
    save(
        tmp_path,
        FORMATS[calibration]
        if calibration
        else {
            "calib.txt": (
                f"P0: {words(LEFT_P)}\nP1: {words(RIGHT_P)}\nP2: {words(LEFT_P)}\nP3: {words(2 * RIGHT_P - LEFT_P)}\n"
            )
        },
    )
    whole = cv2.resize(np.random.default_rng(0).integers(0, 256, (360, 661), np.uint8), None, fx=2, fy=2)
    for folder, image in zip(eyes, (whole[:, :1280], whole[:, 42:]), strict=True):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        for k in range(2):
            cv2.imwrite(str(tmp_path / folder / f"{START + k * PERIOD}.png"), image)
    assert replay(tmp_path, tmp_path / "out", "-p", "disparity.nearest=1", "-p", "scale=0.5") == 0
    assert np.nanmedian(floats(read_results(tmp_path / "out")["depth/image"][1])) == pytest.approx(2, abs=0.02)
    assert steps(tmp_path / "out") == [0, 1]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--start", 0.25, "--end", 0.55], [3, 4, 5]),
        (["--stride", 3], [0, 3, 6]),
        (["--only-live", "/cortex/objects"], [1, 5]),
    ],
)
def test_frames_can_be_chosen(tmp_path, options, expected):
    kind = "vision_msgs/msg/Detection3DArray"
    live = [
        ("/cortex/objects", kind, START, serialise(kind, {"header": header(START + k * PERIOD, "")})) for k in (1, 5)
    ]
    assert replay(write_bag(tmp_path / "in", table_entries(8) + live), tmp_path / "out", *options) == 0
    assert steps(tmp_path / "out") == expected


def test_every_run_gives_the_same_and_never_overwrites_unasked(bag, tmp_path, capsys):
    assert replay(bag, tmp_path, "--topics", "all") == 0
    first = [(tmp_path / name).read_bytes() for name in ("bag/bag.mcap", "detections.jsonl")]
    (tmp_path / "notes.txt").write_text("mine")
    assert replay(bag, tmp_path) == 2 and "--overwrite" in capsys.readouterr().err
    assert replay(bag, tmp_path, "--topics", "all", "--overwrite") == 0
    assert [(tmp_path / name).read_bytes() for name in ("bag/bag.mcap", "detections.jsonl")] == first
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert replay(bag, bag.parent, "--overwrite") == 2 and "would replace the input" in capsys.readouterr().err


def test_the_nodes_parameter_file_is_taken(bag, tmp_path):
    (tmp_path / "mine.yaml").write_text("/cortex:\n  segregation:\n    ros__parameters:\n      farthest: 82e-2\n")
    assert replay(bag, tmp_path / "out", "--params", tmp_path / "mine.yaml", "--end", 0.01) == 0
    assert len(lines(tmp_path / "out")[0]["objects"]) == 2


def test_mistakes_get_one_line_and_write_nothing(bag, tmp_path, capsys, monkeypatch):
    two = write_bag(
        tmp_path / "two", table_entries(1) + table_entries(1, names=("/rear/left/image", "/rear/right/image"))
    )
    bare = write_bag(tmp_path / "bare", table_entries(1)[1::2])
    (tmp_path / "noise.mcap").write_bytes(np.random.default_rng(0).bytes(500))
    (tmp_path / "typo.yaml").write_text("/**:\n  ros__parameters:\n    fartest: 2\n")
    monkeypatch.setattr(destination, "MIN_FREE_BYTES", 10**18)
    for source, options, said in [
        (tmp_path / "absent", [], "does not exist"),
        (tmp_path / "noise.mcap", [], "no message that can be read"),
        (two, [], "several cameras.* --left /rear/left/image --right"),
        (bare, [], "no calibration"),
        (bag, ["--left", "/eye"], "no image topic /eye.*/left/image_raw"),
        (bag, ["--start", 99], "no frame to replay"),
        (bag, ["--params", tmp_path / "typo.yaml"], "did you mean 'farthest'"),
        (bag, ["--topics", "dept/image"], "did you mean 'depth/image'"),
        (bag, [], "GB is free"),
    ]:
        assert replay(source, tmp_path / "out", *options) == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert re.search(said, line) and not (tmp_path / "out").exists()


def test_ctrl_c_leaves_a_readable_result(tmp_path):
    source = write_bag(tmp_path / "in", table_entries(400))
    child = subprocess.Popen([*COMMAND, "replay", source, "--out", tmp_path / "out"], stderr=subprocess.PIPE, text=True)
    while child.poll() is None and not any(file.stat().st_size for file in tmp_path.glob("out/*.jsonl")):
        time.sleep(0.01)
    child.send_signal(signal.SIGINT)
    assert "interrupted" in child.communicate()[1] and child.returncode == 130
    assert 0 < len(read_results(tmp_path / "out")["objects"]) == len(lines(tmp_path / "out")) < 400
    assert (tmp_path / "out/report.html").exists() and not read_summary(tmp_path / "out")["complete"]


def test_teaching_from_a_bag_learns_the_fixated_object(bag, tmp_path):
    gallery = ["--gallery", str(tmp_path / "gallery.db")]
    assert main(["teach", "crate", "--from", str(bag), "--views", "3", "-p", "look_for=red", *gallery]) == 0
    assert replay(bag, tmp_path / "out", *gallery) == 0
    (crate,) = [o for o in lines(tmp_path / "out")[-1]["objects"] if o["category"] == "crate"]
    assert np.linalg.norm(crate["center"] - in_camera(BOX.center)) < 0.015


def test_doctor_gives_the_command_or_what_to_mend(bag, tmp_path, capsys):
    assert main(["doctor", str(bag)]) == 0
    said = capsys.readouterr().out
    assert (
        "10.0 Hz" in said
        and f"{RIG.focal * RIG.baseline / 159:.2f} m can be measured" in said
        and "Run: cortex-vision replay" in said
    )
    assert main(["doctor", str(write_bag(tmp_path / "late", table_entries(4, skew=40 * 10**6)))]) == 1
    assert "Mend: the stamps are 40 ms apart" in capsys.readouterr().out


def test_a_batch_survives_a_bad_bag_and_a_lost_worker_and_skips_what_is_done(bag, tmp_path):
    long, broken = write_bag(tmp_path / "long", table_entries(120)), tmp_path / "broken.mcap"
    broken.write_bytes(b"no bag")
    words = [*COMMAND, "batch", long, broken, bag, "--out", tmp_path / "out", "--workers", "2"]
    child, killed = subprocess.Popen(words, stdout=subprocess.PIPE, text=True), False
    while child.poll() is None and not killed:
        for worker in psutil.Process(child.pid).children():
            with contextlib.suppress(psutil.Error):
                if any("out/long" in file.path for file in worker.open_files()):
                    worker.kill()
                    killed = True
        time.sleep(0.02)
    assert "broken.mcap: failed" in child.communicate()[0] and killed and child.returncode == 1
    assert (len(lines(tmp_path / "out/long")), len(lines(tmp_path / "out/bag"))) == (120, 8)
    assert subprocess.run(words, capture_output=True, text=True).stdout.count("skipped") == 2


def test_a_replay_leaves_the_robots_world_file_alone(bag, tmp_path):
    path = tmp_path / "world.json"
    path.write_text("it would be refused if it were read")
    assert replay(bag, tmp_path / "out", "-p", f"world_file={path}", "-p", "vocabulary=false") == 0
    assert path.read_text() == "it would be refused if it were read"
