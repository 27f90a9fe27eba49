import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

import cv2
import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import PICTURE_SUFFIXES
from cortex_vision_ros.cli.options import (
    add_parameters,
    add_settings,
    configuration_of,
    live_namespace,
    settings_of,
)
from cortex_vision_ros.drawing import shown_id
from cortex_vision_ros.gist.scene import Context
from cortex_vision_ros.graph import Read
from cortex_vision_ros.nodes.client import Client, client
from cortex_vision_ros.parameters import Parameters
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.pipeline import Pipeline
from cortex_vision_ros.recognition.gallery import KINDS, Gallery
from cortex_vision_ros.recognition.lessons import Lesson
from cortex_vision_ros.recognition.recogniser import checked_name
from cortex_vision_ros.replay.folders import pictures_in
from cortex_vision_ros.replay.job import readable_frames
from cortex_vision_ros.replay.opening import opened
from cortex_vision_ros.replay.pictures import views_in
from cortex_vision_ros.replay.recording import Selection, selected

INTERVAL = 0.4  # seconds between views
PATIENCE = 10.0  # for the next one to come
MOST_VIEWS = 200
FARTHEST_REACH = 100.0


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
    add_settings(parser, Selection)
    add_parameters(parser)


def run(options: Namespace) -> None:
    name = checked_name(options.name)
    if not 0 < options.views <= MOST_VIEWS:
        raise InputError(f"--views is {options.views}: give 1 to {MOST_VIEWS}")
    if not 0 <= options.reach <= FARTHEST_REACH:
        raise InputError(f"--reach is {options.reach}: give 0 to {FARTHEST_REACH:g} m")
    lesson = Lesson(options.kind, options.track)
    gallery = _gather(options, lesson)
    if not lesson.views:
        wanted = f"{options.kind} with id {options.track}" if options.track else options.kind
        raise InputError(f"no {wanted} was seen: show it to the camera, within the workspace")
    context = Context(options.reach, tuple(options.expect)) if options.reach or options.expect else None
    gallery.teach(name, lesson.views, options.kind, context)
    subject = f" of object {lesson.track_id}" if lesson.track_id else ""
    print(f"Learnt {name} from {len(lesson.views)} views{subject}, in {gallery.path}")
    if options.preview:
        strip = np.hstack([view.alone(128) for view in lesson.views])
        options.preview.write_bytes(cv2.imencode(".png", strip)[1].tobytes())


def _gather(options: Namespace, lesson: Lesson) -> Gallery:
    """Fills the lesson, and gives the gallery that it is for."""
    source = options.source
    configuration = configuration_of(options, live=source is None)
    parameters = configuration.parameters()
    path = configuration.shared().gallery
    if source is None:
        with client("teacher", live_namespace(options)) as ros:
            path = path or _graph_gallery(ros)
            _from_graph(ros, lesson, options.views)
    elif source.suffix.lower() in PICTURE_SUFFIXES or (source.is_dir() and pictures_in(source)):
        for view in views_in(source):
            lesson.see_picture(view)
    else:
        _from_recording(source, parameters, settings_of(options, Selection), lesson, options.views)
    return Gallery(path)


def _graph_gallery(ros: Client) -> str:
    """The file that the running graph watches."""
    from rcl_interfaces.srv import GetParameters

    service = ros.node.create_client(GetParameters, "categorisation/get_parameters")
    if service.wait_for_service(PATIENCE):
        for _ in range(3):  # a reply is lost if the node has not yet found this client
            answer = service.call_async(GetParameters.Request(names=["gallery"]))
            if ros.spin(PATIENCE / 2, answer.done):
                return str(answer.result().values[0].string_value)
    raise InputError(
        f"no graph is running in {ros.node.get_namespace()}: start it, or give --namespace, or --from a folder or a bag"
    )


def _show(lesson: Lesson, percept: Percept) -> bool:
    """Whether the frame gave a view."""
    for thing in percept.found.objects if percept.found else []:
        if lesson.track_id == shown_id(thing.track_id):  # as it was read off the overlay
            lesson.track_id = thing.track_id
    attended = [fixation.track_id for fixation in percept.fixations]
    return lesson.see(percept.frame.left, percept.depth, percept.found, attended)


def _from_graph(ros: Client, lesson: Lesson, count: int) -> None:
    from cortex_vision_ros.nodes.inbox import Ears, Inbox

    products = ["frame", "measured", "found", "attended"] if lesson.kind == "object" else ["frame", "measured"]
    inbox = Inbox(ros.node, Ears())
    print("Turn it slowly, or move round it.", flush=True)
    last_view_at = time.monotonic()
    while len(lesson.views) < count and time.monotonic() - last_view_at < PATIENCE:
        inbox.listen([Read(product) for product in products])
        ros.spin(INTERVAL)
        inputs = inbox.take()
        if inputs and _show(lesson, Percept(**inputs)):
            last_view_at = time.monotonic()


def _from_recording(source: Path, parameters: Parameters, selection: Selection, lesson: Lesson, count: int) -> None:
    """Views spread over all the time that the thing is seen."""
    with opened(source, parameters.retina, selection.rate) as recording:
        changes = {"retina": vars(recording.settings), "categorisation": {"looks": 0}}
        pipeline = Pipeline(None, parameters=parameters.changed(changes))
        stride = 1
        frames_to_skip = 0
        for moment, frame in readable_frames(selected(recording, selection, parameters.segregation), print):
            percept = pipeline.perceive(frame, moment.body(frame))
            if frames_to_skip:
                frames_to_skip -= 1
            elif _show(lesson, percept):
                if len(lesson.views) >= 4 * count:
                    lesson.views = lesson.views[::2]
                    stride *= 2
                frames_to_skip = stride - 1
    if lesson.views:
        chosen = np.unique(np.linspace(0, len(lesson.views) - 1, count).round().astype(int))
        lesson.views = [lesson.views[index] for index in chosen]
