"""A pipeline over a simulated table, with no naming."""

from functools import cache

import numpy as np

from cortex_vision_ros import Pipeline, StereoRig
from cortex_vision_ros.simulation import TABLE, WALL, Solid, head_pose, photograph

RIG = StereoRig.pinhole(320, 240, 260, 0.06)
HEAD = head_pose(0.5, 0.7)
RED, GREEN, BLUE, YELLOW = (30, 30, 210), (40, 170, 40), (200, 80, 30), (30, 200, 220)


def standing(kind, x, y, size, colour, z=0.0):
    return Solid(kind, (x, y, z + size[2] / 2), size, colour)


@cache
def _seen(solids, pose):
    return photograph(list(solids), RIG, np.reshape(pose, (4, 4)))


class Cell:
    def __init__(self, room=(TABLE, WALL), **parameters):
        self.pipeline = Pipeline(RIG, parameters={"vocabulary": False} | parameters)
        self.room = room
        self.seconds = 0.0

    def look(self, things, pose=HEAD, frames=7, told=None, **more):
        """`told` is the pose that the robot believes."""
        left, _, depth, _ = _seen((*self.room, *things), tuple(pose.ravel()))
        for _ in range(frames):
            self.seconds += 0.1
            given = pose if told is None else told
            self.percept = self.pipeline.process(left, stamp=self.seconds, depth=depth, pose=given, **more)
        return self.percept

    def known(self, solid, within=0.03):
        (thing,) = [thing for thing in self.percept.world if np.linalg.norm(thing.center - solid.center) < within]
        return thing

    def track(self, solid):
        return self.known(solid).current_track_id
