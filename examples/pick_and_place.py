"""From a phrase to a pick and a place, in a simulated cell. It needs no ROS, and saves what it saw as an animation.

    python examples/pick_and_place.py [PHRASE] [OUT.gif]

The hand is moved, not driven: whatever lies between the closed fingers goes with it.
"""

import sys
from dataclasses import replace

import cv2
import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from cortex_vision_ros import Pipeline, StereoRig
from cortex_vision_ros.motion.body import Body
from cortex_vision_ros.simulation import TABLE, WALL, Solid, head_pose, photograph

RIG = StereoRig.pinhole(480, 360, 390, 0.07)
HEAD = head_pose(height=0.42, tilt=0.5)
THINGS = (
    Solid("box", (0.6, 0.12, 0.035), (0.08, 0.045, 0.07), (40, 40, 210), (0, 0, 0.3)),
    Solid("cylinder", (0.72, -0.04, 0.05), (0.06, 0.06, 0.1), (200, 100, 30)),
    Solid("ball", (0.55, -0.07, 0.03), (0.06, 0.06, 0.06), (50, 190, 50)),
)
DROP_ZONE = np.array([0.62, -0.22, 0])  # it is put down in the nearest free place to this
APPROACH = 0.15  # metres
LIFT = np.array([0, 0, 0.16])
ROOM = 0.035  # round the thing, for the fingers
RATE = 10  # Hz
STEEL = (150, 150, 150)


class Cell:
    """The table, a fixed camera and a hand."""

    def __init__(self) -> None:
        self.things = list(THINGS)
        self.cortex = Pipeline(RIG)
        self.pictures: list[np.ndarray] = []
        self._hand: np.ndarray | None = None
        self._opening = 0.0
        self._held: int | None = None

    def look(self, frames: int = 1) -> None:
        scene = [TABLE, WALL, *self.things]
        left, right, _, labels = photograph([*scene, *self._hand_solids()], RIG, HEAD)
        for _ in range(frames):
            stamp = len(self.pictures) / RATE
            self.percept = self.cortex.process(left, right, stamp, pose=HEAD, body=Body(mask=labels > len(scene)))
            self.pictures.append(self.cortex.drawn(self.percept).picture)

    def move(self, pose: np.ndarray, opening: float, steps: int = 4) -> None:
        """In a straight line, with no turn."""
        start = pose if self._hand is None else self._hand
        step = (pose[:3, 3] - start[:3, 3]) / steps
        self._hand = start.copy()
        self._opening = opening
        for _ in range(steps):
            self._hand[:3, 3] += step
            if self._held is not None:
                thing = self.things[self._held]
                self.things[self._held] = replace(thing, center=tuple(thing.center + step))
            self.look()

    def close(self) -> None:
        assert self._hand is not None
        between = self._hand[:3, 3] - 0.015 * self._hand[:3, 2]
        for number, thing in enumerate(self.things):
            axes = Rotation.from_rotvec(thing.turn).as_matrix()
            if (np.abs((between - thing.center) @ axes) < np.array(thing.size) / 2).all():
                self._held = number

    def release(self) -> None:
        self._held = None

    def withdraw(self) -> None:
        self._hand = None

    def _hand_solids(self) -> list[Solid]:
        if self._hand is None:
            return []
        turn = tuple(Rotation.from_matrix(self._hand[:3, :3]).as_rotvec())
        aside = self._opening / 2 + 0.005
        finger = (0.01, 0.02, 0.06)
        parts = [((-aside, 0, -0.03), finger), ((aside, 0, -0.03), finger), ((0, 0, -0.08), (0.11, 0.06, 0.04))]
        return [Solid("box", tuple((self._hand @ [*place, 1])[:3]), size, STEEL, turn) for place, size in parts]


def shifted(pose: np.ndarray, by: np.ndarray) -> np.ndarray:
    result = pose.copy()
    result[:3, 3] += by
    return result


def place_for(cortex: Pipeline, radius: float) -> np.ndarray | None:
    """The free point nearest to the drop zone that has this many metres free all round."""
    grid = cortex.free_space()
    if grid is None:
        return None
    room = cv2.distanceTransform((grid.cells == 0).astype(np.uint8), cv2.DIST_L2, 5) * grid.cell
    places = grid.centres()[room > radius]
    return min(places, key=lambda place: np.linalg.norm(place - DROP_ZONE), default=None)


def pick_and_place(cell: Cell, phrase: str) -> str:
    """What came of it."""
    cell.cortex.look_for(phrase)
    cell.look(8)
    if not cell.percept.targets:
        return f"There is no {phrase} here."
    thing = cell.percept.world_model.find(cell.percept.targets[0].track_id)
    grasps = cell.cortex.grasps(thing.track_id) if thing else []
    if not grasps:
        return f"There is no safe grasp on the {phrase}."
    place = place_for(cell.cortex, np.linalg.norm(thing.size[:2]) / 2 + ROOM)
    if place is None:
        return "There is no room to put it down."

    grasp = grasps[0]
    back = -APPROACH * grasp.pose[:3, 2]
    across = (place - thing.center) * (1, 1, 0)
    cell.move(shifted(grasp.pose, back), grasp.opening, 1)
    cell.move(grasp.pose, grasp.opening)
    cell.close()
    for offset in (LIFT, LIFT + across, across):
        cell.move(shifted(grasp.pose, offset), grasp.opening)
    cell.release()
    cell.move(shifted(grasp.pose, across + back), grasp.opening)
    cell.withdraw()
    cell.look(15)
    return f"Took object {thing.track_id} from {thing.center.round(2)} to {(thing.center + across).round(2)} m."


if __name__ == "__main__":
    cell = Cell()
    print(pick_and_place(cell, sys.argv[1] if len(sys.argv) > 1 else "red"))
    out = sys.argv[2] if len(sys.argv) > 2 else "pick_and_place.gif"
    first, *rest = (Image.fromarray(picture[..., ::-1]) for picture in cell.pictures)
    first.save(out, save_all=True, append_images=rest, duration=2000 // RATE, loop=0)
    print(f"Saved {out}")
