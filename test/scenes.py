"""Scenes whose truth is known."""

from functools import cache

import cv2
import numpy as np

from cortex_vision_ros import StereoRig
from cortex_vision_ros.simulation import TABLE, WALL, Solid, head_pose, photograph

RIG = StereoRig.pinhole(320, 240, 280, 0.08)
BOX = Solid("box", (0.62, 0.14, 0.05), (0.07, 0.13, 0.1), (40, 40, 210), (0, 0, 0.4))
BALL = Solid("ball", (0.55, -0.12, 0.04), (0.08, 0.08, 0.08), (50, 190, 50))
CAN = Solid("cylinder", (0.85, -0.05, 0.07), (0.07, 0.07, 0.14), (210, 100, 30))
THINGS = (BOX, BALL, CAN)


@cache
def table(things=THINGS, pan=0.0):
    """Left, right, depth, and labels in which thing k is k + 1."""
    left, right, depth, labels = photograph([TABLE, WALL, *things], RIG, head_pose(pan=pan))
    return left, right, depth, np.maximum(labels.astype(int) - 2, 0)


def camera_at(x, y, z, tilt, pan=0.0):
    pose = head_pose(z, tilt, pan)
    pose[:2, 3] = x, y
    return pose


def depth_inside(solid, points):
    """About how deep each point lies in a solid; negative outside."""
    half = np.array(solid.size) / 2
    own = np.abs((points - solid.center) @ cv2.Rodrigues(np.array(solid.turn, float))[0])
    round_axes = {"box": 0, "cylinder": 2, "ball": 3}[solid.kind]
    depths = [*(half - own).T[round_axes:]]
    if round_axes:
        depths.append(half[0] - np.linalg.norm(own[:, :round_axes], axis=1))
    return np.min(depths, axis=0)


def in_camera(point, pan=0.0):
    return (np.linalg.inv(head_pose(pan=pan)) @ [*point, 1])[:3]


def nearest(objects, thing, pan=0.0):
    return min(objects, key=lambda found: np.linalg.norm(found.center - in_camera(thing.center, pan)))


def texture(height, width, seed=0, sigma=0.9):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(height, width)), (0, 0), sigma)
    return np.clip(110 + 35 * noise / (noise.std() + 1e-9), 1, 255).astype(np.uint8)


def wall(shift=10, width=160, height=120, seed=0):
    """A grey pair in which everything has one disparity."""
    whole = texture(height, width + abs(shift), seed)
    pair = whole[:, :width].copy(), whole[:, abs(shift) :].copy()
    return pair if shift >= 0 else pair[::-1]


def square_before_wall(near=20, far=6):
    """A red square, from 40 to 100 in y and 70 to 130 in x, before a grey wall; and the true disparity."""
    pair, truth = [cv2.cvtColor(eye, cv2.COLOR_GRAY2BGR) for eye in wall(far, 200, 140)], np.full((140, 200), far)
    square = (texture(60, 60, 1)[..., None] * np.array([0.3, 0.3, 1.4])).clip(0, 255)
    pair[0][40:100, 70:130], pair[1][40:100, 70 - near : 130 - near], truth[40:100, 70:130] = square, square, near
    return *pair, truth


def overlap(a, b):
    return (a & b).sum() / (a | b).sum()
