"""Replay one recording through the pipeline, with no ROS."""

import itertools
import math
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import size_of
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.graph import Setup, sources_of
from cortex_vision_ros.messages.topics import TOPICS, latched_messages
from cortex_vision_ros.parameters.schema import Parameters
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.pipeline import Pipeline
from cortex_vision_ros.replay import destination
from cortex_vision_ros.replay.destination import BAG, DETECTIONS, REPORT, VIDEO
from cortex_vision_ros.replay.fingerprint import fingerprint
from cortex_vision_ros.replay.opening import opened
from cortex_vision_ros.replay.recording import Moment, Place, Recording, Selection, Transforms, selected
from cortex_vision_ros.replay.report.report import About, Report
from cortex_vision_ros.replay.summary import Summary
from cortex_vision_ros.replay.troubles import Severity, Troubles
from cortex_vision_ros.replay.writers import DEFAULT_TOPICS, BagWriter, VideoWriter, detections_line
from cortex_vision_ros.teaching.gallery import Gallery
from cortex_vision_ros.viewer.drawing import overlay
from cortex_vision_ros.viewer.plans import plan_for

MAX_PENDING_WRITES = 6  # frames and snapshots that may wait to be written

Item = TypeVar("Item")
Progress = Callable[[int, int], bool]  # takes the frames done and expected; returns whether to continue


@dataclass(frozen=True)
class Job:
    source: Path
    out: Path
    parameters: Parameters = field(default_factory=Parameters)
    selection: Selection = field(default_factory=Selection)
    topics: list[str] = field(default_factory=lambda: list(DEFAULT_TOPICS))
    gallery: str = ""
    video: bool = True
    overwrite: bool = False


class _Outputs:
    """The files of one replay. They are closed with the stack."""

    def __init__(self, job: Job, report: Report, stack: ExitStack) -> None:
        self.report = report
        self.bag = stack.enter_context(closing(BagWriter(job.out / BAG, job.topics)))
        self._detections = stack.enter_context((job.out / DETECTIONS).open("x", encoding="utf-8"))
        self._video = stack.enter_context(closing(VideoWriter(job.out / VIDEO))) if job.video else None
        self._viewer = job.parameters.viewer
        self._draws = job.video or "overlay" in job.topics

    def add(self, percept: Percept, transforms: Transforms) -> None:
        if self._draws:
            percept = replace(percept, picture=overlay(percept, self._viewer))
        self.bag.add(percept, transforms)
        self._detections.write(detections_line(percept))
        if self._video and percept.picture is not None:
            self._video.add(percept.frame.stamp, percept.picture)


def replay(job: Job, progress: Progress = lambda done, expected: True) -> Summary:
    """Returns the summary, which is also saved. Nothing is left unless the input is known to be readable."""
    destination.check_inputs_are_safe([job.out], [job.source])
    with destination.lock(job.out):
        return replay_into_locked_folder(job, progress)


def replay_into_locked_folder(job: Job, progress: Progress) -> Summary:
    old_files = destination.files_to_replace(job.out, job.overwrite)
    input_fingerprint = fingerprint(job)  # before reading, so that a bag which grows meanwhile counts as changed
    troubles = Troubles()
    with opened(job.source, job.parameters.retina, job.selection.rate) as recording, ExitStack() as stack:
        job = replace(job, parameters=replace(job.parameters, retina=recording.settings))
        moments = selected(recording, job.selection, job.parameters.segregation)
        frames = stack.enter_context(closing(readable_frames(moments, troubles.note_dropped)))
        first_two = list(itertools.islice(frames, 2))
        if not first_two:
            causes = "; ".join(recording.remarks() + troubles.lines()) or "check --start, --end and --only-live"
            raise InputError(f"{job.source} has no frame to replay: {causes}")
        first_moment, first_frame = first_two[0]
        _check_rig(first_frame, job.parameters)
        expected = _expected_frames(recording, job.selection, [moment.stamp for moment, _ in first_two])
        destination.check_room(job.out, expected, math.prod(first_frame.left.shape[:2]), job.topics, old_files)
        pipeline, setup_warnings = _pipeline_for(job)

        folder_remarks = destination.begin(job.out, job.source, old_files)
        outputs = _Outputs(job, Report(expected, job.parameters, troubles), stack)
        stamp = first_moment.stamp
        latched = latched_messages(stamp, pipeline.categories, job.parameters.categorisation, job.gallery, 0)
        for topic, data in latched.items():
            outputs.bag.add_latched(topic, stamp, data)
        all_frames = itertools.chain(first_two, frames)
        why_stopped = _process(job, pipeline, all_frames, outputs, troubles, lambda done: progress(done, expected))

        remarks = recording.remarks()
        if why_stopped:
            remarks.insert(0, why_stopped)
        is_damaged = bool(recording.losses()) or troubles.count(Severity.DROPPED) > 0
        is_a_part = _selects_a_part(job.selection) and outputs.report.count < recording.count

    is_complete = not (why_stopped or is_damaged or is_a_part)
    about = About(
        title=job.source.absolute().name,
        selection=job.selection,
        recorded=recording.count,
        complete=is_complete,
        remarks=remarks + setup_warnings,
        has_names=bool(pipeline.categories),
    )
    outputs.report.write(job.out / REPORT, about)
    summary = Summary(
        complete=is_complete,
        source=str(job.source.absolute()),
        frames=outputs.report.count,
        interrupted=bool(why_stopped),
        damaged=is_damaged,
        remarks=remarks + troubles.lines() + folder_remarks,
        fingerprint=input_fingerprint,
    )
    destination.finish(job.out, summary)
    return summary


def readable_frames(
    moments: Iterator[Moment], on_dropped: Callable[[Place, str], None]
) -> Generator[tuple[Moment, Frame], None, None]:
    """Each frame is decoded while the one before it is processed. `on_dropped` is given why one was dropped."""
    with ThreadPoolExecutor(1) as reader:
        loading = ((moment, reader.submit(moment.load)) for moment in moments)
        transforms: Transforms = []
        for moment, loaded in _one_ahead(loading):
            transforms += moment.transforms
            try:
                frame = loaded.result()
            except InputError as error:
                on_dropped(moment.place, f"dropped, since {error}")
                continue
            yield replace(moment, transforms=transforms), frame
            transforms = []


def _one_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, each given only once the next has been asked for."""
    pending = list(itertools.islice(items, 1))
    for item in items:
        yield pending.pop()
        pending.append(item)
    yield from pending


def _pipeline_for(job: Job) -> tuple[Pipeline, list[str]]:
    """With what it warned of, such as missing weights. The user is warned at once too."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        pipeline = Pipeline(None, parameters=job.parameters.for_a_recording(), gallery=Gallery(job.gallery))
    for warning in caught:
        warnings.warn(warning.message, stacklevel=3)
    return pipeline, [str(warning.message) for warning in caught if warning.category is UserWarning]


def _check_rig(frame: Frame, parameters: Parameters) -> None:
    if not frame.rig:
        raise InputError(frame.fault)
    if not frame.rig.sized:
        frame.rig.at_size(size_of(frame.left), parameters.retina.resized)  # raises if it cannot be theirs


def _selects_a_part(selection: Selection) -> bool:
    return selection != Selection(rate=selection.rate)


def _expected_frames(recording: Recording, selection: Selection, first_stamps: list[int]) -> int:
    """An estimate, from the time between the first two frames that were chosen."""
    count = math.ceil(recording.count / selection.stride)
    period = (first_stamps[-1] - first_stamps[0]) / 1e9
    if period > 0 and not selection.only_live:
        if selection.end:
            count = min(count, round(selection.end / period) + 1)
        count -= round(selection.start / period)
    return max(count, len(first_stamps))


def _with_grasps(percept: Percept, pipeline: Pipeline) -> Percept:
    """The pipeline's last percept, with its first target's grasps or the reason for none."""
    if not percept.targets:
        return percept
    track_id = percept.targets[0].track_id
    plan = plan_for(percept, track_id)
    if plan and not plan.is_undecided:
        return percept
    return replace(percept, grasp_plan=pipeline.grasp_plan(track_id))


def _process(
    job: Job,
    pipeline: Pipeline,
    frames: Iterator[tuple[Moment, Frame]],
    outputs: _Outputs,
    troubles: Troubles,
    should_continue: Callable[[int], bool],
) -> str:
    """Why it stopped early, or nothing. Each frame is written while the next is processed."""
    shown = {TOPICS[topic].product for topic in job.topics if topic in TOPICS}
    if job.video:
        shown.add("picture")
    extra_products = (shown | sources_of(shown, Setup(job.parameters))) - {"picture"}  # the writer draws that
    why_stopped = ""
    transforms: Transforms = []
    percept: Percept | None = None
    writes = deque[Future[None]]()
    with ThreadPoolExecutor(1) as writer:
        for done, (moment, frame) in enumerate(frames, 1):
            transforms += moment.transforms
            try:
                percept = pipeline.perceive(frame, moment.body(frame), extra_products)
            except InputError as error:
                troubles.note_dropped(moment.place, f"dropped, since {error}")
            else:
                writes.append(writer.submit(outputs.add, percept, transforms))
                transforms = []
                if snapshot := outputs.report.add(moment.place, percept):
                    if not snapshot.is_only_slow:  # or the grasps would depend on the clock
                        percept = _with_grasps(percept, pipeline)
                    writes.append(writer.submit(snapshot.fill, percept, job.parameters))
                outputs.report.grasps.add(moment.place, percept)
            while len(writes) > MAX_PENDING_WRITES:
                writes.popleft().result()

            if not should_continue(done):
                why_stopped = f"interrupted after {done} frames"
                break
            if destination.free_bytes(job.out) < destination.MIN_FREE_BYTES:
                why_stopped = f"stopped after {done} frames, since the disk is nearly full"
                break
        if percept and (snapshot := outputs.report.keep_last()):
            percept = _with_grasps(percept, pipeline)
            writes.append(writer.submit(snapshot.fill, percept, job.parameters))
            outputs.report.grasps.add(snapshot.place, percept)
        for write in writes:
            write.result()
    return why_stopped
