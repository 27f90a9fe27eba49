"""From labelled cells to labelled pixels, with borders on the image's own edges."""

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array, colour
from cortex_vision_ros.segregation.view import View


def enlarge_labels(cells: Array, view: View, image: Array) -> Array:
    if view.step == 1:
        return cells
    labels = cv2.resize(cells, None, fx=view.step, fy=view.step, interpolation=cv2.INTER_NEAREST)
    labels = cv2.copyMakeBorder(
        labels, 0, image.shape[0] % view.step, 0, image.shape[1] % view.step, cv2.BORDER_REPLICATE
    )
    borders = cv2.morphologyEx(cells, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    _enlarge(cells, borders, view.bgr, colour(image), view.step, labels)
    return labels


@kernel
def _enlarge(cells: Array, borders: Array, colours: Array, image: Array, step: int, labels: Array) -> None:
    """A pixel at a border takes the label of the nearby cell that is most like it."""
    rows, columns = cells.shape
    for row in range(rows):
        for column in range(columns):
            if not borders[row, column]:
                continue
            for y in range(row * step, (row + 1) * step):
                for x in range(column * step, (column + 1) * step):
                    least = np.inf
                    for v in range(max(row - 1, 0), min(row + 2, rows)):
                        for u in range(max(column - 1, 0), min(column + 2, columns)):
                            cost = 12 * (((y + 0.5) / step - v - 0.5) ** 2 + ((x + 0.5) / step - u - 0.5) ** 2)
                            for k in range(3):
                                cost += abs(np.int32(image[y, x, k]) - np.int32(colours[v, u, k]))
                            if cost < least:
                                least, labels[y, x] = cost, cells[v, u]


def windows(labels: Array, count: int) -> list[tuple[int, int, int, int]]:
    """x, y, width and height of labels 1 to `count`; an absent one has no width."""
    return [(x, y, max(u - x + 1, 0), max(v - y + 1, 0)) for x, y, u, v in _corners(labels, count)[1:].tolist()]


@kernel
def _corners(labels: Array, count: int) -> Array:
    corners = np.full((count + 1, 4), -1)
    corners[:, :2] = max(labels.shape)
    for y in range(labels.shape[0]):
        row = labels[y]
        for x in range(len(row)):
            k = row[x]
            if 0 < k <= count:
                corners[k, 0], corners[k, 1] = min(corners[k, 0], x), min(corners[k, 1], y)
                corners[k, 2], corners[k, 3] = max(corners[k, 2], x), y
    return corners
