"""A robot with a wrist camera fetches what it is told to from a heap, puts it on a tray, and then clears the rest.

    python examples/pick_and_place.py ["the red box"] [OUT.gif]

It starts the nodes and a simulated robot, talks to the nodes only through their services, and saves an animation.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from cortex_vision_interfaces.msg import Outcome
from cortex_vision_interfaces.srv import Attach, Find, GetGrasps, GetPlaces, Release
from geometry_msgs.msg import Vector3
from scipy.spatial.transform import Rotation
from simulated_robot import FIXED_FRAME, HAND_FRAME, HOME, OVER_TRAY, SimulatedRobot, is_over_tray
from vision_msgs.msg import Detection3D

from cortex_vision_ros.base.geometry import pose_of
from cortex_vision_ros.nodes.client import Client, client
from cortex_vision_ros.nodes.processes import processes
from cortex_vision_ros.nodes.supervisor import in_background

NAMESPACE = "/cortex_cell"
APPROACH = 0.08  # metres. The way in must have been seen empty, and a wrist camera sees little of what is high up
PARAMETERS = {
    "retina": {"left": "camera/left/image_raw", "right": "camera/right/image_raw"},
    "segregation": {"fixed_frame": FIXED_FRAME, "exclude": f"{HAND_FRAME}:0.08"},  # the fingers, and what they hold
    "world": {"approach": APPROACH},
    "viewer": {"scan_path": 0, "shapes": False},
}
SIMULATED = ["-p", "use_sim_time:=true", "-r", f"/clock:={NAMESPACE}/clock", "-r", f"/tf:={NAMESPACE}/tf"]
SERVICES = {"find": Find, "get_grasps": GetGrasps, "attach": Attach, "get_places": GetPlaces, "release": Release}
TIMEOUT = 60.0  # seconds; the first call waits for the models to load
FROM_ABOVE = {"approach": Vector3(z=-1.0), "max_angle": 0.6}  # what this arm can reach
TRAY = "the biggest thing"


class TaskError(Exception):
    """The robot cannot go on."""


def pose_in(detection: Detection3D) -> np.ndarray:
    place = detection.bbox.center.position
    turn = detection.bbox.center.orientation
    axes = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix()
    return pose_of(np.array([place.x, place.y, place.z]), axes)


def backed_off(pose: np.ndarray) -> np.ndarray:
    return pose_of(pose[:3, 3] - APPROACH * pose[:3, 2], pose[:3, :3])


class Task:
    def __init__(self, ros: Client, robot: SimulatedRobot) -> None:
        self._robot = robot
        self._clients = {name: ros.node.create_client(kind, name) for name, kind in SERVICES.items()}
        self._tray = ""

    def find_tray(self) -> None:
        self._say("Looking for the tray.")
        self._tray = self._require("find", text=TRAY).objects.detections[0].id

    def fetch(self, text: str) -> None:
        self._say(f"Asked for {text}.")
        found = self._call("find", text=text)
        if found.outcome.status != Outcome.OK:
            self._say(f"Not found: {found.outcome.sentence}.")
            return
        wanted = found.objects.detections[0].id
        self._say(f"{found.reading} That is object {wanted}.")
        offered = self._call("get_grasps", id=wanted, **FROM_ABOVE)
        if offered.outcome.status != Outcome.OK:
            self._say(f"It has no grasp: {offered.outcome.sentence}.")
            return
        self._move_to_tray(offered.grasps.detections[0])

    def clear(self) -> None:
        """Scores compare across objects, so the first grasp that is not on the tray is the one to take."""
        while True:
            offered = self._call("get_grasps", **FROM_ABOVE)
            if offered.outcome.status not in (Outcome.OK, Outcome.NONE):
                raise TaskError(offered.outcome.sentence)
            in_heap = [grasp for grasp in offered.grasps.detections if not is_over_tray(pose_in(grasp)[:3, 3])]
            if not in_heap:
                break
            self._move_to_tray(in_heap[0])
        for refusal in offered.refusals:
            print(f"Object {refusal.id} has no grasp: {refusal.sentence}.")
        self._say("There is nothing more to take.")
        self._robot.tick()

    def _move_to_tray(self, grasp: Detection3D) -> None:
        robot = self._robot
        self._say(f"Picking up object {grasp.id}.")
        robot.open(grasp.bbox.size.x)
        robot.move(backed_off(pose_in(grasp)))
        robot.move(pose_in(grasp))
        if not robot.close():
            raise TaskError("the fingers closed on nothing")
        self._require("attach", id=grasp.id, hand_frame=HAND_FRAME)
        robot.move(backed_off(pose_in(grasp)))
        robot.move(OVER_TRAY)

        self._say(f"Putting object {grasp.id} on the tray.")
        place = self._require("get_places", object_id=self._tray).places.detections[0]
        robot.move(backed_off(pose_in(place)))
        robot.move(pose_in(place))
        robot.open(place.bbox.size.x)
        self._require("release")
        robot.move(backed_off(pose_in(place)))
        robot.move(HOME)

    def _call(self, name: str, **fields: object) -> Any:
        """The camera goes on meanwhile, since a reply is worked out from frames that come after the request."""
        service = self._clients[name]
        self._run_until(service.service_is_ready, name)
        reply = service.call_async(SERVICES[name].Request(timeout=TIMEOUT, **fields))
        self._run_until(reply.done, name)
        return reply.result()

    def _run_until(self, is_done: Callable[[], bool], name: str) -> None:
        deadline = time.monotonic() + 2 * TIMEOUT
        while not is_done():
            if time.monotonic() > deadline:
                raise TaskError(f"{name} does not answer: see the nodes' messages above")
            self._robot.tick()

    def _require(self, name: str, **fields: object) -> Any:
        response = self._call(name, **fields)
        if response.outcome.status != Outcome.OK:
            raise TaskError(f"{name}: {response.outcome.sentence}")
        return response

    def _say(self, text: str) -> None:
        print(text, flush=True)
        self._robot.caption = text


def main(text: str = "the red box", out: str = "pick_and_place.gif") -> None:
    (nodes,) = processes(PARAMETERS, NAMESPACE, composed=True)
    with client("cell", NAMESPACE) as ros, in_background([replace(nodes, arguments=nodes.arguments + SIMULATED)]):
        robot = SimulatedRobot(ros)
        task = Task(ros, robot)
        try:
            task.find_tray()
            task.fetch(text)
            task.clear()
        except TaskError as error:
            print(f"Stopped: {error}.")
    on_tray = [name for name, solid in robot.things.items() if is_over_tray(np.array(solid.center))]
    print(f"{len(on_tray)} of {len(robot.things)} things are on the tray: {', '.join(on_tray)}.")
    robot.save_animation(out)
    print(f"Saved {out}")


if __name__ == "__main__":
    main(*sys.argv[1:3])
