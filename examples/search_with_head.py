"""A simulated pan-tilt head looks for a red ball that starts out of view. It needs no ROS."""

import math

import numpy as np

from cortex_vision_ros import Pipeline, StereoRig
from cortex_vision_ros.simulation import TABLE, WALL, Solid, head_pose, photograph

BALL = Solid("ball", (0.35, 0.6, 0.04), (0.08, 0.08, 0.08), (30, 30, 220))
OTHERS = [
    Solid("box", (0.7, -0.1, 0.05), (0.08, 0.12, 0.1), (200, 90, 30)),
    Solid("cylinder", (0.65, 0.25, 0.06), (0.07, 0.07, 0.12), (40, 190, 40)),
]
SWEEP, GAIN, RATE = 0.08, 0.6, 10  # radians a frame; the share of the error closed each frame; Hz


def search(name: str, frames: int = 30) -> np.ndarray | None:
    """Where the thing is in the world, once the head points at it."""
    rig = StereoRig.pinhole(320, 240, 260, 0.08)
    cortex, pan, tilt = Pipeline(rig), 0.0, 0.5
    cortex.look_for(name)
    for frame in range(frames):
        pose = head_pose(tilt=tilt, pan=pan)
        left, right, _, _ = photograph([TABLE, WALL, BALL, *OTHERS], rig, pose)
        targets = cortex.process(left, right, stamp=frame / RATE).targets
        print(f"pan {math.degrees(pan):3.0f}°: {'found' if targets else 'searching'}")
        if not targets:
            pan += SWEEP
            continue
        x, y, z = targets[0].center
        if math.hypot(x, y) / z < 0.02:
            return pose[:3, :3] @ targets[0].center + pose[:3, 3]
        pan, tilt = pan + GAIN * math.atan2(-x, z), tilt + GAIN * math.atan2(y, z)
    return None


if __name__ == "__main__":
    print(f"The red thing is at {search('red')} m; the ball was put at {BALL.center}.")
