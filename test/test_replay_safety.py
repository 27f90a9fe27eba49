"""A replay deletes only what a replay wrote, and a batch says truly what is done."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from recordings import START, read_results, table_entries, write_bag
from scenes import table

import cortex_vision_ros
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.cli.main import main
from cortex_vision_ros.messages.types import header, serialise
from cortex_vision_ros.parameters.schema import Parameters
from cortex_vision_ros.pipeline import Pipeline
from cortex_vision_ros.replay.batch import done_before, jobs_for, replay_all
from cortex_vision_ros.replay.destination import FILES, NAMES, lock
from cortex_vision_ros.replay.fingerprint import fingerprint
from cortex_vision_ros.replay.job import Job, replay
from cortex_vision_ros.replay.recording import Selection
from cortex_vision_ros.teaching.gallery import Gallery
from cortex_vision_ros.teaching.views import ObjectView

pytestmark = pytest.mark.slow

COMMAND = [sys.executable, "-m", "cortex_vision_ros.cli"]
NO_NETWORKS = ["-p", "vocabulary=false", "-p", "recogniser=cortical"]
PARAMETERS = Parameters().changed({"categorisation": {"vocabulary": False, "recogniser": "cortical"}})
MESSAGES_A_FRAME = 4


def command(name, source, out, *options):
    return main([name, str(source), "--out", str(out), *NO_NETWORKS, *map(str, options)])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def summary_in(folder):
    return json.loads((folder / "summary.json").read_text())


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("source") / "run", table_entries(3))


@pytest.fixture(scope="module")
def long_bag(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("source") / "long", table_entries(400), compression="STORAGE")


@pytest.fixture(scope="module")
def finished(bag, tmp_path_factory):
    out = tmp_path_factory.mktemp("finished")
    replay(Job(bag, out, PARAMETERS))
    return out


@pytest.fixture(params=["finished", "killed at the very end"])
def earlier(request, finished, tmp_path):
    """An earlier replay's folder. The two differ in their summaries alone."""
    out = shutil.copytree(finished, tmp_path / "out")
    if request.param != "finished":
        summary = {"written_by": "cortex_vision_ros", "complete": False, "source": summary_in(out)["source"]}
        (out / "summary.json").write_text(json.dumps(summary))
    return out


def test_an_earlier_replay_is_replaced_and_the_users_files_beside_it_stay(bag, earlier):
    (earlier / "notes.txt").write_text("mine")
    assert command("replay", bag, earlier, "--overwrite", "--end", 0.15, "--no-video") == 0
    assert len(read_results(earlier)["objects"]) == 2
    assert not (earlier / "overlay.mp4").exists()
    assert (earlier / "notes.txt").read_text() == "mine"


def own_camera_bag(out):
    shutil.rmtree(out / "bag")
    write_bag(out / "bag", table_entries(1))


def own_bag_of_a_live_run(out):
    kind = "vision_msgs/msg/Detection3DArray"
    shutil.rmtree(out / "bag")
    write_bag(out / "bag", [("/cortex/objects", kind, START - 1, serialise(kind, {"header": header(START - 1, "")}))])


def own_video(out):
    video = cv2.VideoWriter(str(out / "overlay.mp4"), cv2.VideoWriter_fourcc(*"mp4v"), 10, (32, 32))
    for _ in range(5):
        video.write(np.zeros((32, 32, 3), np.uint8))
    video.release()


def appended(name, text):
    def change(out):
        with (out / name).open("a") as file:
            file.write(text)

    return change


def linked(name):
    def change(out):
        (out / name).rename(out.parent / "kept")
        (out / name).symlink_to(out.parent / "kept")

    return change


# What the user may do to the content of a replay's files, and to the folder around them.
EDITS = {
    "a camera's bag": own_camera_bag,
    "a live run's bag": own_bag_of_a_live_run,
    "a video": own_video,
    "a line of detections": appended("detections.jsonl", '{"label": "mine"}\n'),
    "an unended line": appended("detections.jsonl", "mine"),
    "a note in the report": appended("report.html", "<p>mine"),
}
CHANGES = EDITS | {
    "a file in the bag": appended("bag/notes.txt", "mine"),
    "another summary": lambda out: (out / "summary.json").write_text('{"complete": true, "operator": "me"}'),
    "a link to the bag": linked("bag"),
    "a link to its data": linked("bag/bag.mcap"),
    "a link to the summary": linked("summary.json"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_nothing_is_deleted_where_the_user_has_added_or_changed_anything(bag, earlier, capsys, change):
    was_killed = "files" not in summary_in(earlier)
    CHANGES[change](earlier)
    before = contents(earlier.parent)
    status = command("replay", bag, earlier, "--overwrite")
    said = capsys.readouterr().err
    if was_killed and change in EDITS:
        backup = earlier / "unfinished-1"
        assert status == 0 and f"moved to {backup}" in said
        assert contents(backup) == {backup / name: before[earlier / name] for name in FILES}
    else:
        assert status == 2 and "was not written by a replay" in said
        assert contents(earlier.parent) == before


def test_only_a_killed_replay_leaves_a_backup_and_never_in_the_users_folder(bag, earlier):
    was_killed = "files" not in summary_in(earlier)
    (earlier / "unfinished-1").mkdir()
    assert command("replay", bag, earlier, "--overwrite") == 0
    assert contents(earlier / "unfinished-1") == {}
    assert (earlier / "unfinished-2").exists() == was_killed


def wait_for_detections(child, out):
    detections = out / "detections.jsonl"
    while child.poll() is None and not (detections.exists() and detections.stat().st_size):
        time.sleep(0.01)


def test_a_replay_that_was_killed_is_replaced(bag, long_bag, tmp_path):
    child = subprocess.Popen([*COMMAND, "replay", long_bag, "--out", tmp_path, *NO_NETWORKS])
    wait_for_detections(child, tmp_path)
    child.kill()
    assert child.wait() == -signal.SIGKILL
    assert not summary_in(tmp_path)["complete"]
    assert command("replay", bag, tmp_path, "--overwrite") == 0
    assert len(read_results(tmp_path)["objects"]) == 3


def test_a_folder_that_is_being_written_admits_no_second_replay_or_batch(bag, long_bag, tmp_path, capsys):
    out = tmp_path / long_bag.name
    first = subprocess.Popen([*COMMAND, "replay", long_bag, "--out", out, "--end", "3", *NO_NETWORKS])
    try:
        wait_for_detections(first, out)
        first.send_signal(signal.SIGSTOP)  # so that the overlap is certain
        assert command("replay", bag, out, "--overwrite") == 2
        assert "another replay is writing" in capsys.readouterr().err
        words = [*COMMAND, "batch", long_bag, "--out", tmp_path, "--workers", "1", *NO_NETWORKS]
        assert "failed: another replay is writing" in subprocess.run(words, capture_output=True, text=True).stdout
        first.send_signal(signal.SIGCONT)
        assert first.wait() == 0
    finally:
        first.kill()
    assert summary_in(out)["frames"] == len((out / "detections.jsonl").read_text().splitlines()) == 31
    assert {path.name for path in out.iterdir()} == set(NAMES)


def test_of_many_who_ask_at_once_one_holds_the_folder(tmp_path):
    holders = []

    def ask(_):
        with suppress(InputError), lock(tmp_path / "new/out"):
            holders.append(1)
            time.sleep(0.001)
            together = len(holders)
            holders.pop()
            return together
        return 0

    with ThreadPoolExecutor(8) as pool:
        assert max(pool.map(ask, range(2000))) == 1


def test_a_batch_spares_what_another_wrote_after_the_folders_were_chosen(bag, finished, tmp_path):
    namesake = shutil.copytree(bag, tmp_path / "tuesday" / bag.name)
    (job,) = jobs_for([namesake], Job(namesake, tmp_path / "out", PARAMETERS))
    before = contents(shutil.copytree(finished, job.out))
    ((_, outcome),) = replay_all([job], workers=1)
    assert "another recording" in outcome.error
    assert contents(job.out) == before


def split_bag(folder, parts, listed):
    """A frame in each of the files that are in `parts`. The metadata, if any, has the first `listed`."""
    entries = table_entries(4)
    whole = write_bag(folder.with_name("whole"), entries[: MESSAGES_A_FRAME * max(listed, 1)])
    folder.mkdir()
    for part in parts:
        name = f"run_{part}"
        write_bag(folder.with_name(name), entries[MESSAGES_A_FRAME * part :][:MESSAGES_A_FRAME])
        (folder.with_name(name) / f"{name}.mcap").rename(folder / f"{name}.mcap")
    if listed:
        metadata = yaml.safe_load((whole / "metadata.yaml").read_text())
        metadata["rosbag2_bagfile_information"]["relative_file_paths"] = [f"run_{k}.mcap" for k in range(listed)]
        (folder / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    return folder


@pytest.mark.parametrize(
    ("parts", "listed", "missing"),
    [
        ([0, 1, 2], 3, None),
        ([0, 1, 2], 0, None),
        ([0, 1, 2], 2, None),
        ([0, 2], 3, "run_1"),
        ([0, 1], 3, "run_2"),
        ([0, 2], 0, "run_1"),
        ([1, 2], 0, "run_0"),
    ],
)
def test_a_split_bag_is_complete_only_with_all_its_files(tmp_path, parts, listed, missing):
    summary = replay(Job(split_bag(tmp_path / "run", parts, listed), tmp_path / "out", PARAMETERS, video=False))
    assert summary["frames"] == len(parts)
    assert summary["complete"] == (missing is None)
    if missing:
        assert missing in summary["remarks"][0]


def test_the_files_after_a_damaged_one_are_read(tmp_path):
    source = split_bag(tmp_path / "run", [0, 1, 2], 3)
    os.truncate(source / "run_1.mcap", 100)
    summary = replay(Job(source, tmp_path / "out", PARAMETERS, video=False))
    assert (summary["frames"], summary["complete"]) == (2, False)


@pytest.mark.parametrize(("name", "storage"), [("a", "mcap"), ("a", "sqlite3"), ("a.bag", "")])
def test_a_truncated_bag_is_not_complete_and_is_tried_again(tmp_path, name, storage):
    source = write_bag(tmp_path / name, table_entries(12), storage)
    file = source if source.is_file() else next(source.glob("a.*"))
    os.truncate(file, file.stat().st_size // 2)
    job = Job(source, tmp_path / "out", PARAMETERS, video=False)
    assert not replay(job)["complete"]
    assert done_before(job) is None


@pytest.mark.parametrize(
    ("selection", "complete"),
    [({"start": 0.05}, False), ({"end": 0.15}, False), ({"stride": 2}, False), ({"end": 9}, True)],
)
def test_a_part_is_not_complete_and_does_not_stand_for_the_whole(bag, tmp_path, selection, complete):
    job = Job(bag, tmp_path, PARAMETERS, Selection(**selection), video=False)
    assert replay(job)["complete"] == complete
    assert done_before(job) is not None
    assert done_before(replace(job, selection=Selection())) is None


@pytest.mark.parametrize("name", FILES)
def test_a_result_that_has_lost_a_file_is_not_done(bag, finished, tmp_path, name):
    job = Job(bag, shutil.copytree(finished, tmp_path / "out"), PARAMETERS)
    assert done_before(job)["frames"] == 3
    (job.out / name).unlink()
    assert done_before(job) is None


def test_all_that_a_result_depends_on_changes_its_fingerprint(tmp_path, monkeypatch):
    source = tmp_path / "day/drive"
    for folder in (source, tmp_path / "pictures", tmp_path / "rig"):
        folder.mkdir(parents=True)
    (source / "left").symlink_to(tmp_path / "pictures")
    (source / "loop").symlink_to(source)
    parameters = PARAMETERS.changed({"retina": {"calibration": str(tmp_path / "rig")}})
    job = Job(source, source / "out", parameters, gallery=str(tmp_path / "gallery.db"))
    seen = [fingerprint(job)]

    job.out.mkdir()
    (job.out / "summary.json").write_text("{}")
    assert fingerprint(replace(job, overwrite=True)) == seen[0]

    for changes in (
        {"parameters": parameters.changed({"segregation": {"farthest": 0.9}})},
        {"selection": Selection(rate=5)},
        {"topics": ["objects"]},
        {"video": False},
        {"gallery": ""},
    ):
        seen.append(fingerprint(replace(job, **changes)))
    for file in ("pictures/0.png", "rig/left.yaml", "day/calib_cam_to_cam.txt"):
        for text in ("new", "changed"):
            (tmp_path / file).write_text(text)
            seen.append(fingerprint(job))
    Gallery(job.gallery).teach("mug", [ObjectView.checked(table()[0])])
    seen.append(fingerprint(job))
    monkeypatch.setattr(cortex_vision_ros, "__version__", "99")
    seen.append(fingerprint(job))
    assert len(set(seen)) == len(seen)


def test_namesakes_keep_their_own_folders_from_one_batch_to_the_next(tmp_path):
    like = Job(tmp_path, tmp_path / "out")
    first, second = jobs_for([tmp_path / "monday/run", tmp_path / "tuesday/run"], like)
    assert first.out != second.out
    second.out.mkdir(parents=True)
    assert jobs_for([second.source], like)[0].out == second.out


def test_a_batch_says_what_is_whole_and_spares_the_users_bag(bag, tmp_path):
    cut = write_bag(tmp_path / "cut", table_entries(12))
    os.truncate(cut / "cut.mcap", (cut / "cut.mcap").stat().st_size // 2)
    occupied = shutil.copytree(bag, tmp_path / "occupied")
    users = shutil.copytree(bag, tmp_path / "out/occupied/bag").parent
    (users / "summary.json").write_text('{"complete": false}')
    before = contents(users)
    words = [*COMMAND, "batch", bag, cut, occupied, "--out", tmp_path / "out", "--workers", "1", *NO_NETWORKS]
    result = subprocess.run(words, capture_output=True, text=True)
    assert result.returncode == 1
    for said in ("run: 3 frames", "cut: partial", "occupied: failed", "1 of 3 are complete"):
        assert said in result.stdout
    assert contents(users) == before


def test_ctrl_c_at_a_batchs_terminal_leaves_readable_results(long_bag, tmp_path):
    twin = shutil.copytree(long_bag, tmp_path / "twin")
    out = tmp_path / "out"
    words = [*COMMAND, "batch", long_bag, twin, "--out", out, "--workers", "1", *NO_NETWORKS]
    child = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True)
    while child.poll() is None and not any(out.glob("*")):
        time.sleep(0.01)
    (begun,) = out.iterdir()
    wait_for_detections(child, begun)
    os.killpg(child.pid, signal.SIGINT)
    said, complaints = child.communicate()

    assert child.returncode == 130
    assert "Traceback" not in complaints
    assert "interrupted" in said
    assert "not begun" in said
    summary = summary_in(begun)
    assert not summary["complete"]
    assert 0 < summary["frames"] < 400
    assert len(read_results(begun)["objects"]) == summary["frames"]
    assert cv2.VideoCapture(str(begun / "overlay.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == summary["frames"]
    assert (begun / "report.html").is_file()


def test_a_replay_that_drops_every_frame_fails_with_the_cause(bag, tmp_path, capsys, monkeypatch):
    def refuse(*_):
        raise InputError("this rig cannot do that")

    monkeypatch.setattr(Pipeline, "perceive", refuse)
    assert command("replay", bag, tmp_path) == 2
    assert "could be replayed: 3 frames: dropped, since this rig cannot do that" in capsys.readouterr().err
    assert not summary_in(tmp_path)["complete"]
    assert done_before(Job(bag, tmp_path, PARAMETERS)) is None


@pytest.mark.parametrize("name", ["replay", "batch"])
@pytest.mark.parametrize(("slip", "said"), [("galery.db", "did you mean gallery.db?"), ("tuaght/gallery.db", "check")])
def test_a_mistyped_gallery_is_refused(bag, tmp_path, capsys, name, slip, said):
    Gallery(tmp_path / "gallery.db").teach("mug", [ObjectView.checked(table()[0])])
    assert command(name, bag, tmp_path / "out", "--gallery", tmp_path / slip) == 2
    assert f"there is no gallery {tmp_path / slip}: {said}" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_gallery_that_is_yet_to_be_taught_is_named(bag, tmp_path):
    with pytest.warns(UserWarning, match="there is no gallery .*first.db, so nothing taught is known"):
        assert command("replay", bag, tmp_path / "out", "--gallery", tmp_path / "first.db") == 0
