"""The classic search displays: many like bars and one odd one (Treisman and Gelade, 1980)."""

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array

FEATURES = ("colour", "orientation", "size")
COLOURS = np.array([(0, 0, 220), (0, 170, 0), (230, 60, 0), (0, 200, 220)])  # BGR
GRIDS = ((5, 4), (6, 5), (8, 6))  # columns and rows
WIDTH = 640  # pixels
HEIGHT = 480


def display(feature: str, random: np.random.Generator) -> tuple[Array, Array]:
    """A uint8 BGR display whose odd bar differs in one of FEATURES, and that bar's bool mask."""
    columns, rows = GRIDS[random.integers(len(GRIDS))]
    background = int(random.choice([0, 128, 255]))
    colour, odd_colour = random.permutation(COLOURS)[:2]
    if feature != "colour" and random.random() < 0.6:
        colour = np.full(3, 0 if background == 255 else 255)
    degrees = 45.0 * random.integers(4)
    odd = random.integers(columns * rows)
    pitch = np.array([WIDTH / columns, HEIGHT / rows])
    is_long = feature == "orientation" or random.random() < 0.4
    sides = pitch.min() * np.array([0.5, 0.12] if is_long else [0.3, 0.3])

    image = np.full((HEIGHT, WIDTH, 3), background, np.uint8)
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    for index in range(columns * rows):
        row, column = divmod(index, columns)
        middle = (np.array([column, row]) + 0.5 + random.uniform(-0.08, 0.08, 2)) * pitch
        difference = feature if index == odd else None
        own_sides = 1.9 * sides if difference == "size" else sides
        own_degrees = degrees + 90 if difference == "orientation" else degrees
        own_colour = odd_colour if difference == "colour" else colour
        corners = np.rint(cv2.boxPoints((tuple(middle), tuple(own_sides), float(own_degrees)))).astype(np.int32)
        cv2.fillConvexPoly(image, corners, own_colour.tolist(), cv2.LINE_AA)
        if index == odd:
            cv2.fillConvexPoly(mask, corners, 1)
    return image, mask > 0
