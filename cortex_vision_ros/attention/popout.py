"""The classic search displays: many like bars and one odd one (Treisman and Gelade, 1980)."""

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array

FEATURES = ("colour", "orientation", "size")
PAINTS = np.array([(0, 0, 220), (0, 170, 0), (230, 60, 0), (0, 200, 220)])


def display(feature: str, random: np.random.Generator) -> tuple[Array, Array]:
    """A 640x480 display whose odd bar differs in one of FEATURES, and that bar's mask."""
    columns, rows = ((5, 4), (6, 5), (8, 6))[random.integers(3)]
    ground, (paint, odd_paint) = int(random.choice([0, 128, 255])), random.permutation(PAINTS)[:2]
    if feature != "colour" and random.random() < 0.6:
        paint = np.full(3, 0 if ground == 255 else 255)
    image, mask = np.full((480, 640, 3), ground, np.uint8), np.zeros((480, 640), np.uint8)
    pitch, angle, odd = np.array([640 / columns, 480 / rows]), 45 * random.integers(4), random.integers(columns * rows)
    sides = pitch.min() * (
        np.array([0.5, 0.12]) if feature == "orientation" or random.random() < 0.4 else np.array([0.3, 0.3])
    )
    for k in range(columns * rows):
        differs = feature if k == odd else ""
        middle = (np.array([k % columns, k // columns]) + 0.5 + random.uniform(-0.08, 0.08, 2)) * pitch
        box = (
            tuple(middle),
            tuple(sides * (1.9 if differs == "size" else 1)),
            float(angle + 90 * (differs == "orientation")),
        )
        corners = np.rint(cv2.boxPoints(box)).astype(np.int32)
        cv2.fillConvexPoly(image, corners, (odd_paint if differs == "colour" else paint).tolist(), cv2.LINE_AA)
        if differs:
            cv2.fillConvexPoly(mask, corners, 1)
    return image, mask > 0
