"""Pieces of the figure that are surely of one thing each."""

import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.base.union_find import root_of
from cortex_vision_ros.segregation.network import BORDER_BELOW, BORDER_RIGHT, FIGURE

MIN_FIGURE = 0.5  # the model's probability from which a site is on an object
FAINTEST_BORDER = 0.05  # and that of a border, under which two sites are surely of one object
CRUMB = 10  # sites
MAX_PIECES = 1000  # in a frame; joining them takes time as their number squared
SMALLEST_PIECE = 3  # sites


class CrowdedError(InputError):
    """There is more in view than can be labelled, and a part of it must not pass for the whole."""


def find_pieces(evidence: Array) -> Array:
    """Sites labelled from 1 as uint16, largest piece first."""
    return largest_first(_pieces(evidence), MAX_PIECES, SMALLEST_PIECE)


def largest_first(labels: Array, most: int, fewest_sites: int) -> Array:
    """The labels renumbered from 1 as uint16, with none that is small. Over `most` of them is a CrowdedError."""
    sizes = np.bincount(labels.ravel())
    sizes[0] = 0
    present = np.flatnonzero(sizes >= fewest_sites)
    if len(present) > most:
        raise CrowdedError(
            f"too much is in view: it falls into {len(present)} parts, and the limit is {most}. Move nearer"
        )
    order = present[np.argsort(-sizes[present], kind="stable")]
    renumbered = np.zeros(len(sizes), np.uint16)
    renumbered[order] = np.arange(1, len(order) + 1)
    return renumbered[labels]


@kernel
def _unite(parents: Array, sizes: Array, first: int, second: int) -> None:
    """Both are roots."""
    if first != second:
        parents[max(first, second)] = min(first, second)
        sizes[min(first, second)] = sizes[first] + sizes[second]


@kernel
def _pieces(evidence: Array) -> Array:
    """Figure sites with no sign of a border between them share a label, and crumbs join across their weakest border."""
    rows, columns, _ = evidence.shape
    parents = np.arange(rows * columns)
    sizes = np.ones(rows * columns, np.int64)
    doubtful = []
    for row in range(rows):
        for column in range(columns):
            if evidence[row, column, FIGURE] < MIN_FIGURE:
                continue
            for v, u, channel in ((row, column + 1, BORDER_RIGHT), (row + 1, column, BORDER_BELOW)):
                if v == rows or u == columns or evidence[v, u, FIGURE] < MIN_FIGURE:
                    continue
                border = evidence[row, column, channel]
                if border < FAINTEST_BORDER:
                    _unite(parents, sizes, root_of(parents, row * columns + column), root_of(parents, v * columns + u))
                else:
                    doubtful.append((border, row * columns + column, v * columns + u))
    for index in np.argsort(np.array([link[0] for link in doubtful]), kind="mergesort"):
        _, here, there = doubtful[index]
        first = root_of(parents, here)
        second = root_of(parents, there)
        if min(sizes[first], sizes[second]) < CRUMB:
            _unite(parents, sizes, first, second)
    pieces = np.zeros((rows, columns), np.int64)
    for row in range(rows):
        for column in range(columns):
            if evidence[row, column, FIGURE] >= MIN_FIGURE:
                pieces[row, column] = 1 + root_of(parents, row * columns + column)
    return pieces
