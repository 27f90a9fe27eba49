"""cortex-vision teach: learn an object, a face or a scene from the running graph, a recording or pictures."""

import time
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import PICTURE_SUFFIXES
from cortex_vision_ros.cli.gallery import save_preview
from cortex_vision_ros.cli.options import (
    add_parameters,
    add_settings,
    configuration_of,
    live_namespace,
    settings_of,
)
from cortex_vision_ros.cli.outputs import check_output
from cortex_vision_ros.gist.scene import Context
from cortex_vision_ros.graph import Read, Setup, sources_of
from cortex_vision_ros.nodes.client import Client, client
from cortex_vision_ros.parameters.files import files_for
from cortex_vision_ros.parameters.schema import Parameters
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.pipeline import Pipeline
from cortex_vision_ros.replay.fingerprint import named_calibration_files, recording_files
from cortex_vision_ros.replay.folders import pictures_in
from cortex_vision_ros.replay.job import readable_frames
from cortex_vision_ros.replay.opening import opened
from cortex_vision_ros.replay.pictures import picture_files, views_in
from cortex_vision_ros.replay.recording import Selection, selected
from cortex_vision_ros.teaching.gallery import KINDS, Gallery, checked_name
from cortex_vision_ros.teaching.lessons import Lesson, Reason
from cortex_vision_ros.viewer.drawing import shown_id

VIEW_PERIOD_S = 0.4  # between views from the running graph
TIMEOUT_S = 10.0  # for the next view, or for the graph's answer
MAX_VIEWS = 200  # in one call
MAX_REACH_M = 100.0
REASON_TEXTS = {
    Reason.SOUGHT: "which matches look_for",
    Reason.MOVED: "which moved",
    Reason.SHOWN: "which came into view",
    Reason.FIXATED: "which was fixated; nothing moved",
    Reason.PRESENT: "which was seen longest; nothing moved",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name")
    parser.add_argument(
        "--from", dest="source", type=Path, metavar="PATH", help="pictures or a recording; by default the running graph"
    )
    parser.add_argument("--kind", default="object", choices=KINDS)
    parser.add_argument("--views", type=int, default=8, help="how many to take from the graph or a recording")
    parser.add_argument("--track", type=int, default=0, help="the object's id; by default the one moved or shown")
    parser.add_argument("--reach", type=float, default=0, metavar="M", help="for a scene: how far its foreground goes")
    parser.add_argument("--expect", nargs="+", default=[], metavar="CATEGORY", help="for a scene: what is likely in it")
    parser.add_argument("--preview", type=Path, metavar="PNG", help="save the views that were learnt, to check them")
    add_settings(parser, Selection)
    add_parameters(parser)


def run(options: Namespace) -> None:
    name = checked_name(options.name)
    if not 0 < options.views <= MAX_VIEWS:
        raise InputError(f"--views is {options.views}: give 1 to {MAX_VIEWS}")
    if not 0 <= options.reach <= MAX_REACH_M:
        raise InputError(f"--reach is {options.reach}: give 0 to {MAX_REACH_M:g} m")
    if options.track < 0:
        raise InputError(f"--track is {options.track}: give an id from the overlay")
    lesson, gallery = _gather(options)
    views = lesson.views
    if not views:
        raise InputError(_why_none(lesson, options.track))
    if options.preview:
        save_preview(options.preview, views)
    context = Context(options.reach, tuple(options.expect)) if options.reach or options.expect else None
    gallery.teach(name, views, options.kind, context)
    print(f"Learnt {name} from {len(views)} views{_of_what(lesson)}, in {gallery.path}")
    if len(views) < options.views and not _is_pictures(options.source):
        print(
            f"Too few: only {len(views)} of {options.views} views were usable{_skipped(lesson)}. "
            "Teach the name again, with the whole object in view for longer."
        )


def _of_what(lesson: Lesson) -> str:
    if not lesson.subject:
        return ""
    if lesson.track_id:
        return f" of object {shown_id(lesson.subject)}"
    return f" of object {shown_id(lesson.subject)} ({REASON_TEXTS[lesson.reason]})"


def _skipped(lesson: Lesson) -> str:
    return "".join(f"; {count} were {reason}" for reason, count in lesson.skipped.items())


def _why_none(lesson: Lesson, track: int) -> str:
    if lesson.subject:
        return f"there was no good view{_of_what(lesson)}{_skipped(lesson)}: show it whole, or give --track"
    wanted = f"{lesson.kind} with id {track}" if track else lesson.kind
    return f"no {wanted} was seen: show it to the camera, within the workspace"


def _is_pictures(source: Path | None) -> bool:
    if source is None:
        return False
    return source.suffix.lower() in PICTURE_SUFFIXES or (source.is_dir() and bool(pictures_in(source)))


def _gather(options: Namespace) -> tuple[Lesson, Gallery]:
    """The lesson, and the gallery that it is for."""
    source = options.source
    configuration = configuration_of(options, live=source is None)
    parameters = configuration.parameters()
    path = configuration.shared().gallery
    lesson = Lesson(options.kind, options.track, options.views)
    if source is None:
        with client("teacher", live_namespace(options)) as ros:
            gallery = Gallery(path or _graph_gallery(ros))
            _check_preview(options, parameters, gallery)
            _from_graph(ros, lesson)
        return lesson, gallery
    gallery = Gallery(path)
    _check_preview(options, parameters, gallery)
    if _is_pictures(source):
        for view in views_in(source):
            lesson.see_picture(view)
    else:
        lesson = _from_recording(source, parameters, gallery, settings_of(options, Selection), lesson)
    return lesson, gallery


def _check_preview(options: Namespace, parameters: Parameters, gallery: Gallery) -> None:
    if not options.preview:
        return
    inputs = files_for(options.camera, options.params, options.preset) + named_calibration_files(parameters.retina)
    if options.source:
        inputs += picture_files(options.source) if _is_pictures(options.source) else recording_files(options.source)
    check_output("--preview", options.preview, inputs, gallery)


def _graph_gallery(ros: Client) -> str:
    """The file that the running graph watches."""
    from rcl_interfaces.srv import GetParameters

    service = ros.node.create_client(GetParameters, "categorisation/get_parameters")
    if service.wait_for_service(TIMEOUT_S):
        for _ in range(3):  # a reply is lost if the node has not yet found this client
            answer = service.call_async(GetParameters.Request(names=["gallery"]))
            if ros.spin(TIMEOUT_S / 2, answer.done):
                return str(answer.result().values[0].string_value)
    raise InputError(
        f"no graph is running in {ros.node.get_namespace()}: start it, or give --namespace, or --from a folder or a bag"
    )


def _show(lesson: Lesson, percept: Percept) -> None:
    segmentation = percept.segmentation
    if segmentation and percept.detections is not None:
        segmentation = replace(segmentation, objects=[thing for thing in percept.detections if thing.label])
    for thing in segmentation.objects if segmentation else []:
        if not lesson.subject and lesson.track_id == shown_id(thing.track_id):  # as it was read off the overlay
            lesson.track_id = thing.track_id
    lesson.see(percept.frame.left, percept.depth, segmentation, percept.fixations, percept.motion)


def _from_graph(ros: Client, lesson: Lesson) -> None:
    from cortex_vision_ros.nodes.demand import Requests
    from cortex_vision_ros.nodes.inbox import Inbox, MessageCounter

    products = ["frame", "depth_map"]
    if lesson.kind == "object":
        products += ["motion", "segmentation", "detections", "attention"]
    Requests(ros.node).ask_for({*products, *sources_of(products, Setup(Parameters()))})
    inbox = Inbox(ros.node, MessageCounter())
    print("Turn it slowly, or move round it.", flush=True)
    most_views = 0
    last_view_at = time.monotonic()
    while most_views < lesson.count and time.monotonic() - last_view_at < TIMEOUT_S:
        inbox.listen([Read(product) for product in products])
        ros.spin(VIEW_PERIOD_S)
        if percept := inbox.take():
            _show(lesson, percept)
        if len(lesson.views) > most_views:
            most_views = len(lesson.views)
            last_view_at = time.monotonic()


def _from_recording(
    source: Path, parameters: Parameters, gallery: Gallery, selection: Selection, lesson: Lesson
) -> Lesson:
    """A replay's ids count from where it starts, so an id may be the whole recording's or this part's."""
    if lesson.track_id or lesson.kind != "object":  # then no hand needs telling from what it holds
        parameters = parameters.changed({"categorisation": {"looks": 0, "vocabulary": False}})
    by_whole = Lesson(lesson.kind, lesson.track_id, lesson.count)
    _replay(source, parameters, gallery, selection, 0, lesson)
    if not (lesson.track_id and selection.start):
        return lesson
    _replay(source, parameters, gallery, replace(selection, start=0), selection.start, by_whole)
    if lesson.subject and (not by_whole.subject or lesson.reason > by_whole.reason):
        print(f"The id is taken as that of a replay with --start {selection.start:g}.")
        return lesson
    print("The id is taken as that of a replay from the recording's start.")
    return by_whole


def _replay(
    source: Path, parameters: Parameters, gallery: Gallery, selection: Selection, lead_in_s: float, lesson: Lesson
) -> None:
    """The frames of the lead-in are only tracked."""
    with opened(source, parameters.retina, selection.rate) as recording:
        pipeline = Pipeline(
            None, parameters=replace(parameters.for_a_recording(), retina=recording.settings), gallery=gallery
        )
        first_stamp = None
        moments = selected(recording, selection, parameters.segregation)
        for moment, frame in readable_frames(moments, lambda _, trouble: print(trouble)):
            percept = pipeline.perceive(frame, moment.body(frame))
            if first_stamp is None:
                first_stamp = moment.stamp
            if max(moment.stamp - first_stamp, 0) / 1e9 >= lead_in_s:
                _show(lesson, percept)
