"""The `fast` and `fine` models: semi-global matching on sign-coded V1 responses. Neither is in the thesis."""

import math
import threading
from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import in_parallel, kernel, strips
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.stereo import spikes, volume
from cortex_vision_ros.stereo.boundaries import Ballot, colour_planes, guttered, to_pixels, vote
from cortex_vision_ros.stereo.islands import drop_unsupported


@dataclass(frozen=True)
class Tuning:
    """What sets one model apart from another. Prices and evidence are in differing bits."""

    stride: int  # pixels between binocular cells
    scales: tuple[tuple[float, float], ...]  # sigma and wavelength of each plane of codes
    fields: tuple[tuple[int, int, int], ...]  # the four codes that a cell pools: plane, dy, dx
    slant: int  # the price of a change of one disparity
    jump: int  # of a larger change, in flat colour
    least_jump: int  # and at the strongest edge
    edge: float  # the colour step that halves the price of a jump
    evidence: int  # that a connected surface needs: see `islands`
    ballots: tuple[Ballot, ...]  # the last is held at full resolution


STRIP_ROWS = 60
WARM_UP_ROWS = 5  # searched above and below a strip, so that support does not start cold at its edge
CACHE_LINE = 64  # bytes

FAST = Tuning(
    stride=2,
    scales=((1.2, 4.0),),
    fields=((0, 0, 0), (0, 0, 1), (0, 1, 0), (0, 1, 1)),
    slant=14,
    jump=120,
    least_jump=6,
    edge=10,
    evidence=240,
    ballots=(Ballot(2, 2, likeness=30, quorum=0.25, slope_window=5), Ballot(1, 1, likeness=30, quorum=0.3)),
)
FINE = Tuning(
    stride=1,
    scales=((0.7, 5.0), (1.4, 5.0)),
    fields=((0, 0, 0), (1, 0, 0), (0, 1, 0), (1, 1, 0)),
    slant=18,
    jump=100,
    least_jump=16,
    edge=15,
    evidence=480,
    ballots=(
        Ballot(3, 3, likeness=45, quorum=0.3, slope_window=7),
        Ballot(3, 1, likeness=45, quorum=0.25, slope_window=5),
    ),
)

_kept = threading.local()


def estimate(image: Array, left: Array, right: Array, lowest: int, count: int, tuning: Tuning) -> Array:
    """Disparity as HxW float32 pixels, NaN where unsure, from a search of `count` values from `lowest` up.

    `left` and `right` are HxW uint8, and `image` is the left eye as HxWx3 BGR.
    """
    colours = cell_colours(image, tuning.stride)
    voters = colour_planes(colours)
    disparity, mismatch = search(left, right, voters, lowest, count, tuning)
    drop_unsupported(disparity, mismatch, tuning.evidence)
    for ballot in tuning.ballots[:-1]:
        disparity = vote(disparity, voters, colours, ballot, count)
    disparity = vote(disparity, voters, image, tuning.ballots[-1], count, tuning.stride)
    pixels = to_pixels(disparity, image.shape[1], lowest)
    _forget_out_of_view(pixels, lowest, lowest + count)
    return pixels


@kernel
def _forget_out_of_view(disparity: Array, lowest: int, highest: int) -> None:
    """Votes spread past the edge of what the right eye sees, and that would be a guess."""
    width = disparity.shape[1]
    for row in disparity:
        for x in range(min(highest, width)):
            row[x] = np.nan if x - row[x] < -1 else row[x]
        for x in range(max(width + lowest, 0), width):
            row[x] = np.nan if x - row[x] > width else row[x]


def cell_colours(image: Array, stride: int) -> Array:
    """The mean colour of each cell of `stride` pixels square."""
    if stride == 1:
        return image
    extra_rows = -image.shape[0] % stride
    extra_columns = -image.shape[1] % stride
    if extra_rows or extra_columns:
        image = cv2.copyMakeBorder(image, 0, extra_rows, 0, extra_columns, cv2.BORDER_REPLICATE)
    return cv2.resize(image, None, fx=1 / stride, fy=1 / stride, interpolation=cv2.INTER_AREA)


def search(
    left: Array, right: Array, colours: tuple[Array, ...], lowest: int, count: int, tuning: Tuning
) -> tuple[Array, Array]:
    """Each cell's disparity above `lowest` (int16) and its Hamming distance (uint8), as maps: see `boundaries`.

    The eyes are HxW uint8, and `colours` the cells' colour planes. Strips depend on the height alone, so the
    answer does not depend on the number of threads.
    """
    fields = np.array(tuning.fields)
    stride = tuning.stride
    width = left.shape[1]
    rows = len(colours[0])
    columns = math.ceil(width / stride)
    disparity = guttered(rows, columns, volume.UNKNOWN)[0]
    mismatch = np.zeros(disparity.shape, np.uint8)

    def search_strip(strip: tuple[int, int]) -> None:
        top, bottom = strip
        first = max(top - WARM_UP_ROWS, 0)
        last = min(bottom + WARM_UP_ROWS, rows)
        pixel_rows = (last - first) * stride + 1
        left_codes = _codes(left, first * stride, pixel_rows, tuning)
        right_codes = _codes(right, first * stride, pixel_rows, tuning)
        cost, total = _volumes(last - first, columns, count)
        volume.match(left_codes, right_codes, fields, stride, width, lowest, count, cost)
        jump_x, jump_y = volume.jump_prices(colours, first, last, columns, tuning.jump, tuning.least_jump, tuning.edge)
        volume.support(cost, jump_x, jump_y, tuning.slant, top - first, bottom - first, total)
        winners = disparity[top:bottom]
        volume.choose(total, top - first, stride, winners)
        volume.interpolate(
            cost, left_codes[0], top - first, stride, width, lowest, count, winners, mismatch[top:bottom]
        )

    in_parallel(search_strip, strips(rows, STRIP_ROWS))
    return disparity, mismatch


def _codes(eye: Array, top: int, rows: int, tuning: Tuning) -> Array:
    width = (eye.shape[1] // spikes.LANES + 1) * spikes.LANES
    codes = np.empty((len(tuning.scales), rows, width), np.uint8)
    for plane, (sigma, wavelength) in zip(codes, tuning.scales, strict=True):
        spikes.encode(eye, top, sigma, wavelength, plane)
    return codes


def _volumes(rows: int, columns: int, count: int) -> tuple[Array, Array]:
    """Two aligned volumes in this thread's own memory, kept between frames to spare the page faults."""
    shape = (2, rows, columns + 1, volume.whole_vectors(count))
    size = math.prod(shape)
    if len(getattr(_kept, "memory", ())) < size + CACHE_LINE:
        _kept.memory = np.empty(size + CACHE_LINE, np.uint8)
    start = -_kept.memory.ctypes.data % CACHE_LINE
    cost, total = _kept.memory[start : start + size].reshape(shape)
    return cost, total
