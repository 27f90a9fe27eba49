"""From coarse labels to fine ones, with borders on the image's own edges."""

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array

Window = tuple[int, int, int, int]  # x, y, width and height
NEIGHBOURS = np.ones((3, 3), np.uint8)
SPREAD = 0.9  # of a vote, in coarse labels
ALIKE = 20  # the sum of the differences in blue, green and red at which a vote counts half


def enlarge_labels(labels: Array, colours: Array, image: Array, step: int) -> Array:
    """Uint8 labels at the size of `image`, which has `step` pixels along each label's side.

    `colours` is the BGR image at the labels' size.
    """
    if step == 1:
        return labels
    height, width = image.shape[:2]
    fine = cv2.resize(labels, None, fx=step, fy=step, interpolation=cv2.INTER_NEAREST)[:height, :width]
    fine = cv2.copyMakeBorder(fine, 0, height - fine.shape[0], 0, width - fine.shape[1], cv2.BORDER_REPLICATE)
    _vote(labels, cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, NEIGHBOURS), colours, image, step, fine)
    return fine


@kernel
def _vote(labels: Array, at_border: Array, colours: Array, image: Array, step: int, fine: Array) -> None:
    """Each pixel at a border takes the label that the near and like-coloured coarse ones vote for."""
    rows, columns = labels.shape
    offsets = np.arange(-1, 2).reshape(1, -1) - ((np.arange(step) + 0.5) / step - 0.5).reshape(-1, 1)
    nearness = np.exp(-0.5 * (offsets / SPREAD) ** 2).astype(np.float32)
    likeness = (1 / (1 + (np.arange(3 * 255 + 1) / ALIKE) ** 2)).astype(np.float32)
    votes = np.zeros(256, np.float32)
    for row in range(rows):
        for column in range(columns):
            if not at_border[row, column]:
                continue
            top, bottom = max(row - 1, 0), min(row + 2, rows)
            left, right = max(column - 1, 0), min(column + 2, columns)
            for y in range(row * step, min((row + 1) * step, fine.shape[0])):
                for x in range(column * step, min((column + 1) * step, fine.shape[1])):
                    blue, green, red = np.int32(image[y, x, 0]), np.int32(image[y, x, 1]), np.int32(image[y, x, 2])
                    winner = labels[row, column]
                    for v in range(top, bottom):
                        near_row = nearness[y - row * step, v - row + 1]
                        for u in range(left, right):
                            unlike = abs(blue - colours[v, u, 0]) + abs(green - colours[v, u, 1])
                            unlike += abs(red - colours[v, u, 2])
                            near = near_row * nearness[x - column * step, u - column + 1]
                            votes[labels[v, u]] += near * likeness[unlike]
                            if votes[labels[v, u]] > votes[winner]:
                                winner = labels[v, u]
                    fine[y, x] = winner
                    for v in range(top, bottom):
                        for u in range(left, right):
                            votes[labels[v, u]] = 0


def windows(labels: Array, count: int) -> list[Window]:
    """Those of labels 1 to `count`. An absent one has no width."""
    corners = _corners(labels, count)[1:].tolist()
    return [(left, top, max(right - left + 1, 0), max(bottom - top + 1, 0)) for left, top, right, bottom in corners]


@kernel
def _corners(labels: Array, count: int) -> Array:
    """Each label's left, top, right and bottom."""
    corners = np.full((count + 1, 4), -1)
    corners[:, :2] = max(labels.shape)
    for y in range(labels.shape[0]):
        row = labels[y]
        for x in range(len(row)):
            label = row[x]
            if 0 < label <= count:
                left, top, right, _ = corners[label]
                corners[label] = min(left, x), min(top, y), max(right, x), y
    return corners
