"""What the report keeps of a recording, however long; and the output bag's clock."""

import copy
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader
from recordings import FRAME_ID, PERIOD, START, table_entries, table_exposure, write_bag
from test_replay_safety import PARAMETERS

from cortex_vision_ros.attention.stage import Attention
from cortex_vision_ros.base.faults import Fault, FaultCode
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.grasping.grasps import GraspPlan, Refusal
from cortex_vision_ros.messages.types import TF, header, serialise
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.pipeline import Pipeline
from cortex_vision_ros.replay import job, presence
from cortex_vision_ros.replay.job import Job, replay
from cortex_vision_ros.replay.presence import Presence
from cortex_vision_ros.replay.recording import Place, Selection
from cortex_vision_ros.replay.report.report import About, Report
from cortex_vision_ros.replay.troubles import Troubles
from cortex_vision_ros.segregation.objects import ProtoObject
from cortex_vision_ros.viewer.drawing import overlay

IMAGE = np.zeros((24, 32), np.uint8)


def seen(track_id, name="unknown", score=0.9, window=(2, 2, 8, 8)):
    return ProtoObject(0, np.ones(3), np.ones(3), np.eye(3), 1.0, window, track_id=track_id, ranking=((name, score),))


def percept(objects=(), fault="", warning="", code=None):
    """Unless a code is given, the fault is the name of its own."""
    fault = Fault(code or FaultCode(fault), fault)
    warning = Fault(FaultCode.ROWS_DRIFTED, warning)
    return Percept(Frame(0, IMAGE, fault=fault, warning=warning), detections=None if fault else list(objects))


def searching(objects, *matches):
    """Each match is an id and its probability."""
    by_id = {each.track_id: each for each in objects}
    targets = [replace(by_id[track_id], answer=("fruit", probability)) for track_id, probability in matches]
    return replace(percept(objects), attention=Attention([], None, targets, np.zeros((6, 8), np.float32)))


def place(index):
    return Place(index, index + 1, index / 10, START + index * PERIOD)


def report_of(percepts, expected):
    report = Report(expected, PARAMETERS, Troubles())
    for index, each in enumerate(percepts):
        if snapshot := report.add(place(index), each):
            snapshot.fill(each, PARAMETERS)
    if snapshot := report.keep_last():
        snapshot.fill(each, PARAMETERS)
    return report, About("test", Selection(), report.count, True, [], True)


def fields_of(percepts, expected):
    report, about = report_of(percepts, expected)
    return report.fields(about)


def test_the_overlay_gives_the_target_s_reason_in_full():
    target = seen(1)
    sentence = "it is 120 mm wide at its narrowest, and the hand opens to 85 mm"
    plain = Percept(Frame(0, np.zeros((240, 320), np.uint8)), attention=Attention([], None, [target]))

    def drawn(*refusals):
        return overlay(replace(plain, grasp_plan=GraspPlan([], list(refusals))), PARAMETERS.viewer)

    assert np.array_equal(drawn(Refusal(2, "too_wide", sentence)), drawn())
    last_word = drawn(Refusal(1, "too_wide", sentence)) != drawn(Refusal(1, "too_wide", sentence[:-2] + "cm"))
    assert last_word.any()


@given(st.sets(st.integers(0, 5000)), st.sampled_from([1, 1, 7, 100]))
def test_spans_claim_no_frame_too_many_or_too_few(indices, shrinking):
    indices = {index // shrinking for index in indices}
    length = max(indices, default=0) + 3
    held = Presence()
    for index in indices:
        held.add(index)
    spans = held.spans(length)
    assert len(spans) <= presence.MAX_BINS
    assert sum((stop - start) * share for start, stop, share in spans) == pytest.approx(len(indices))
    for start, stop, share in spans:
        assert len(indices & set(range(start, stop))) == pytest.approx((stop - start) * share)
        assert share == 1 or length > presence.MAX_BINS


def test_faults_of_one_code_are_one_cause_whatever_they_say():
    troubles = Troubles()
    little = FaultCode.LITTLE_DEPTH
    for index, share in enumerate([9, 12, 3]):
        troubles.note(place(index), percept(fault=f"only {share}% has depth", warning="drifted", code=little))
    troubles.note(place(7), percept(fault="next to none has depth", code=little))
    troubles.note(place(8), percept(fault="only 9% has depth", code=FaultCode.COVERED))
    assert troubles.lines() == ["4 frames: only 9% has depth", "3 frames: drifted", "1 frame: only 9% has depth"]
    assert [(each.first.index, each.last.index) for each in troubles.causes[0].episodes] == [(0, 2), (7, 7)]


def test_a_fault_keeps_its_code_when_it_is_copied():
    copied = copy.deepcopy(Fault(FaultCode.FROZEN, "the left image is frozen"))
    assert (copied, copied.code) == ("the left image is frozen", FaultCode.FROZEN)


@pytest.mark.parametrize("frames", [2, 3, 50])
def test_compiling_does_not_name_the_wrong_stage(frames):
    def timed(index):
        compiles = index == 0 or (index == 1 and frames > 2)
        return replace(percept(), milliseconds={"gist": 9000.0 if compiles else 2.0, "disparity": 20.0})

    medians = {stage["name"]: stage["median"] for stage in fields_of(map(timed, range(frames)), frames)["stages"]}
    assert list(medians) == ["disparity", "gist"]
    assert medians == pytest.approx({"disparity": 20, "gist": 2}, rel=0.006)


def test_a_stall_shows_in_the_mean_and_the_worst_and_its_frame_is_kept():
    times = {0: 9000.0, 7: 501.0, 613: 3001.0}
    percepts = (replace(percept(), milliseconds={"naming": times.get(index, 1.0)}) for index in range(1001))
    fields = fields_of(percepts, 1001)
    assert fields["stages"] == [{"name": "naming", "median": 1, "mean": 4.5, "worst": 3001, "worst_at": 613}]
    assert {frame["index"] for frame in fields["frames"]} == {*range(0, 1001, 9), 613, 1000}


def test_the_clock_does_not_decide_where_grasps_are_planned(tmp_path, monkeypatch):
    def planned_when_slowest_at(slow_step):
        def perceive(*arguments):
            result = real_perceive(*arguments)
            is_slow = result.frame.stamp == START + slow_step * PERIOD
            return replace(result, milliseconds={"world": 99.0 if is_slow else 1.0})

        def with_grasps(result, _):
            planned.append((result.frame.stamp - START) // PERIOD)
            return result

        planned = []
        monkeypatch.setattr(Pipeline, "perceive", perceive)
        monkeypatch.setattr(job, "_with_grasps", with_grasps)
        replay(Job(bag, tmp_path / f"out{slow_step}", PARAMETERS, video=False))
        return planned

    real_perceive = Pipeline.perceive
    bag = write_bag(tmp_path / "in", table_entries(6))
    monkeypatch.setattr("cortex_vision_ros.replay.report.report.MAX_FRAMES", 2)
    monkeypatch.setattr("cortex_vision_ros.replay.report.report.SPREAD_FRAMES", 1)
    assert planned_when_slowest_at(3) == planned_when_slowest_at(5) == [0, 2, 5]  # the things enter the world at 2


def test_a_track_has_its_best_name_and_only_its_true_sightings():
    names = ["unknown", "tin", "box", "box", None, None, "box", "unknown"]
    percepts = [percept([seen(1, name)] if name else []) for name in names]
    percepts.append(percept([seen(1, window=(0, 0, 0, 0))]))  # out of view
    (track,) = fields_of(percepts, len(percepts))["tracks"]
    assert track["name"] == "box"
    assert track["spans"] == [(0, 4, 1), (6, 8, 1)]
    assert names[track["shown_at"]] == "box"


def test_an_event_has_the_name_of_its_own_time():
    names = ["unknown", "tin", *["box"] * 9, "tin", None]
    fields = fields_of([percept([seen(1, name)] if name else []) for name in names], len(names))
    assert fields["tracks"][0]["name"] == "box"
    assert [(event["index"], event["text"], *event["tracks"]) for event in fields["events"]] == [
        (0, "Appeared", (1, "unknown")),
        (1, "Given a name", (1, "tin")),
        (2, "Given a name", (1, "box")),
        (12, "No longer seen", (1, "tin")),
    ]


def test_every_frame_at_which_something_happened_is_kept():
    def story(index):
        if 1001 <= index < 1004:
            return percept(fault="covered")
        objects = [seen(1, "box" if index >= 1507 else "unknown")] if 703 <= index < 2011 else []
        return percept([*objects, seen(2)] if index == 2503 else objects, warning="drifted" if index == 2777 else "")

    fields = fields_of(map(story, range(3000)), 3000)
    kept = {frame["index"] for frame in fields["frames"]}
    assert kept == {*range(0, 3000, 25), 703, 1001, 1004, 1507, 2011, 2503, 2777, 2778, 2999}
    assert len(fields["events"]) == fields["event_count"] == 8


@pytest.mark.slow
@pytest.mark.parametrize("expected", [1, 20_000])
def test_endless_events_leave_it_bounded_and_the_rare_ones_in_it(expected):
    def story(index):
        if index == 15_001:
            return percept(fault="frozen")
        if index % 50 == 7:
            return percept(fault="covered")
        return percept([seen(1), seen(2 + index // 4)])

    report, about = report_of(map(story, range(20_000)), expected)
    fields = report.fields(about)
    frames = {frame["index"]: frame for frame in fields["frames"]}
    assert len(frames) <= 750
    assert len(report._tracks._tracks) < 400
    assert frames[15_001]["troubles"][0]["text"] == "frozen"
    assert [cause["count"] for cause in fields["causes"]] == [400, 1]
    assert len(fields["events"]) <= 250 < fields["event_count"]
    assert (fields["track_count"], len(fields["tracks"]), fields["tracks"][0]["count"]) == (5001, 200, 20_000 - 401)
    for track in fields["tracks"]:
        assert track["id"] in [thing["id"] for thing in frames[track["shown_at"]]["objects"]]


def test_gaps_and_jumps_of_the_stamps_are_told():
    report = Report(6, PARAMETERS, Troubles())
    for index, elapsed in enumerate([0, 0.1, 0.2, 2.2, 2.3, 0.0]):
        report.add(Place(index, index + 1, elapsed, 0), percept())
    fields = report.fields(About("test", Selection(), 6, True, [], True))
    assert [(event["index"], event["text"]) for event in fields["events"]] == [
        (3, "A gap of 2.00 s in the recording ends here"),
        (5, "Time jumped back by 2.30 s"),
    ]


@pytest.mark.parametrize("transforms_start", [5 * 10**9, START], ids=["simulated", "on another clock"])
def test_a_simulators_bag_comes_out_as_long_as_its_stamps(tmp_path, transforms_start):
    def link(topic, stamp):
        fields = {"header": header(stamp, "odom"), "child_frame_id": FRAME_ID, "transform": {"rotation": {"w": 1.0}}}
        return topic, TF, stamp, serialise(TF, {"transforms": [fields]})

    first = 5 * 10**9
    entries = [link("/tf_static", 0), ("/tf", TF, 0, serialise(TF, {}))]
    for step in range(3):
        entries += [link("/tf", transforms_start + step * PERIOD - PERIOD // 2), *table_exposure(first + step * PERIOD)]
    recorded = [(topic, kind, START + 10**7 * order, data) for order, (topic, kind, _, data) in enumerate(entries)]
    replay(Job(write_bag(tmp_path / "in", recorded), tmp_path / "out", PARAMETERS, video=False))
    with (tmp_path / "out/bag/bag.mcap").open("rb") as file:
        messages = [(channel.topic, message.log_time) for _, channel, message in make_reader(file).iter_messages()]
    assert (messages[0][1], messages[-1][1]) == (first, first + 2 * PERIOD)
    steps = [(time - first) / PERIOD for topic, time in messages if topic == "/tf"]
    assert steps == ([0, 0, 0.5, 1.5] if transforms_start == first else [0, 0, 1, 2])
    assert ("/tf_static", first) in messages
