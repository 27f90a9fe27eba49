import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

import cv2
import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import PICTURE_SUFFIXES
from cortex_vision_ros.cli.options import add_parameters, add_settings, parameters_of, settings_of
from cortex_vision_ros.gist.scene import Context
from cortex_vision_ros.messages import detections
from cortex_vision_ros.messages.images import array_of
from cortex_vision_ros.nodes import graph
from cortex_vision_ros.nodes.client import Client, client
from cortex_vision_ros.parameter_files import NAMESPACE
from cortex_vision_ros.parameters import Parameters
from cortex_vision_ros.pipeline import Pipeline
from cortex_vision_ros.recognition.gallery import KINDS, Gallery
from cortex_vision_ros.recognition.lessons import Lesson
from cortex_vision_ros.recognition.recogniser import checked_name
from cortex_vision_ros.replay.folders import pictures_in
from cortex_vision_ros.replay.job import readable_frames
from cortex_vision_ros.replay.opening import opened
from cortex_vision_ros.replay.pictures import views_in
from cortex_vision_ros.replay.recording import Selection, selected

INTERVAL, PATIENCE = 0.4, 10.0  # seconds between views, and for the next one to come
MOST_VIEWS = 200


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name")
    parser.add_argument(
        "--from", dest="source", type=Path, metavar="PATH", help="pictures or a recording; by default the running graph"
    )
    parser.add_argument("--kind", default="object", choices=KINDS)
    parser.add_argument("--views", type=int, default=8, help="how many to take from the graph or a recording")
    parser.add_argument("--track", type=int, default=0, help="the object's id; by default the fixated one")
    parser.add_argument("--reach", type=float, default=0, metavar="M", help="for a scene: how far its foreground goes")
    parser.add_argument("--expect", nargs="+", default=[], metavar="CATEGORY", help="for a scene: what is likely in it")
    parser.add_argument("--preview", type=Path, metavar="PNG", help="save the views that were learnt, to check them")
    parser.add_argument("--namespace", default=NAMESPACE)
    add_settings(parser, Selection)
    add_parameters(parser)


def run(options: Namespace) -> None:
    name = checked_name(options.name)
    lesson = Lesson(options.kind, options.track)
    (parameters, shared) = parameters_of(options)
    if not (0 < options.views <= MOST_VIEWS and 0 <= options.reach <= 100):
        raise InputError(
            f"--views is {options.views} and --reach {options.reach}: give 1 to {MOST_VIEWS}, and 0 to 100 m"
        )
    gallery, source = Gallery(shared.gallery), options.source
    if source is None:
        with client("teacher", graph.checked_namespace(options.namespace)) as ros:
            gallery = Gallery(shared.gallery or _graph_gallery(ros))
            _from_graph(ros, lesson, options.views)
    elif source.suffix.lower() in PICTURE_SUFFIXES or (source.is_dir() and pictures_in(source)):
        for view in views_in(source):
            lesson.see_picture(view)
    else:
        _from_recording(source, parameters, settings_of(options, Selection), lesson, options.views)
    if not lesson.views:
        raise InputError(
            f"no {options.kind} was seen{f' with id {options.track}' * bool(options.track)}: show it to "
            "the camera, within the workspace"
        )
    gallery.teach(
        name,
        lesson.views,
        options.kind,
        Context(options.reach, tuple(options.expect)) if options.reach or options.expect else None,
    )
    print(
        f"Learnt {name} from {len(lesson.views)} "
        f"views{f' of object {lesson.track_id}' * bool(lesson.track_id)}, in {gallery.path}"
    )
    if options.preview:
        options.preview.write_bytes(
            cv2.imencode(".png", np.hstack([view.alone(128) for view in lesson.views]))[1].tobytes()
        )


def _graph_gallery(ros: Client) -> str:
    """The file that the running graph watches."""
    from rcl_interfaces.srv import GetParameters

    service = ros.node.create_client(GetParameters, "categorisation/get_parameters")
    answer = (
        service.call_async(GetParameters.Request(names=["gallery"])) if service.wait_for_service(PATIENCE) else None
    )
    if not answer or not ros.spin(PATIENCE, answer.done):
        raise InputError(
            f"no graph is running in {ros.node.get_namespace()}: start it, or give --namespace, "
            "or --from a folder or a bag"
        )
    return str(answer.result().values[0].string_value)


def _from_graph(ros: Client, lesson: Lesson, count: int) -> None:
    from cortex_vision_ros.nodes.inbox import DEPTH, IMAGE, Inbox

    inbox, needed = Inbox(ros.node), [DEPTH, IMAGE] + ["labels", "proto_objects"] * (lesson.kind == "object")
    inbox.listen([*needed, "fixations"])
    print("Turn it slowly, or move round it.", flush=True)
    last = time.monotonic()
    while len(lesson.views) < count and time.monotonic() - last < PATIENCE:
        ros.spin(INTERVAL)
        messages, fixations = inbox.take(needed), inbox.latest("fixations")
        if messages and fixations:
            found = (
                detections.segregation_of(array_of(messages["labels"]).copy(), messages["proto_objects"])
                if "labels" in messages
                else None
            )
            if lesson.see(array_of(messages[IMAGE]), array_of(messages[DEPTH]), found, detections.track_ids(fixations)):
                last = time.monotonic()


def _from_recording(source: Path, parameters: Parameters, selection: Selection, lesson: Lesson, count: int) -> None:
    """Views spread over all the time that the thing is seen."""
    with opened(source, parameters.retina, selection.rate) as recording:
        pipeline = Pipeline(
            None, parameters=parameters.changed({"retina": vars(recording.settings), "categorisation": {"looks": 0}})
        )
        stride, seen = 1, 0
        for moment, frame in readable_frames(selected(recording, selection, parameters.segregation), print):
            percept = pipeline.perceive(frame, moment.body(frame))
            if seen % stride or lesson.see(
                percept.frame.left, percept.depth, percept.found, [f.track_id for f in percept.fixations]
            ):
                seen += 1
            if len(lesson.views) >= 4 * count:
                lesson.views, stride = lesson.views[::2], 2 * stride
    lesson.views = [
        lesson.views[k]
        for k in np.unique(np.linspace(0, len(lesson.views) - 1, count).round().astype(int))
        if lesson.views
    ]
