"""The spike-coded Disparity Energy Model, behind the `fast` and `fine` models."""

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
    stride: int  # pixels between binocular cells
    scales: tuple[tuple[float, float], ...]  # sigma and wavelength of each plane of codes
    fields: tuple[tuple[int, int, int], ...]  # the four codes that a cell pools: plane, dy, dx
    slant: int  # the price, in bits, of a change of one disparity
    jump: int  # of a larger change, in flat colour
    least_jump: int  # and at the strongest edge
    edge: float  # the colour step that halves the price of a jump
    evidence: int  # that a connected surface needs: see `islands`
    ballots: tuple[Ballot, ...]  # the last is held at full resolution


STRIP_ROWS = 60
WARM_UP_ROWS = 5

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
    """Searches `count` values from `lowest` up; NaN where unsure. The eyes are grey; `image` is the left in BGR."""
    colours = _cell_colours(image, tuning.stride)
    voters = colour_planes(colours)
    disparity, mismatch = _search(left, right, voters, lowest, count, tuning)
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


def _cell_colours(image: Array, stride: int) -> Array:
    if stride == 1:
        return image
    extra_y, extra_x = (-side % stride for side in image.shape[:2])
    if extra_x or extra_y:
        image = cv2.copyMakeBorder(image, 0, extra_y, 0, extra_x, cv2.BORDER_REPLICATE)
    return cv2.resize(image, None, fx=1 / stride, fy=1 / stride, interpolation=cv2.INTER_AREA)


def _search(
    left: Array, right: Array, voters: tuple[Array, ...], lowest: int, count: int, tuning: Tuning
) -> tuple[Array, Array]:
    """Each cell's fixed-point disparity and Hamming distance. Strips depend on the height alone, not on threads."""
    fields, stride, width = np.array(tuning.fields), tuning.stride, left.shape[1]
    rows, columns = len(voters[0]), -(-width // stride)
    disparity = guttered(rows, columns, volume.UNKNOWN)[0]
    mismatch = np.zeros(disparity.shape, np.uint8)

    def search_strip(strip: tuple[int, int]) -> None:
        top, bottom = strip
        first, last = max(top - WARM_UP_ROWS, 0), min(bottom + WARM_UP_ROWS, rows)
        codes = [_codes(eye, first * stride, (last - first) * stride + 1, tuning) for eye in (left, right)]
        cost, total = _volumes(last - first, columns, count)
        volume.match(codes[0], codes[1], fields, stride, width, lowest, count, cost)
        jumps = volume.jump_prices(voters, first, last, columns, tuning.jump, tuning.least_jump, tuning.edge)
        volume.support(cost, *jumps, tuning.slant, top - first, bottom - first, total)
        volume.choose(total, top - first, stride, disparity[top:bottom])
        volume.interpolate(
            cost, codes[0][0], top - first, stride, width, lowest, count, disparity[top:bottom], mismatch[top:bottom]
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
    shape = (2, rows, columns + 1, -(-count // volume.LANES) * volume.LANES)
    size = int(np.prod(shape))
    if len(getattr(_kept, "memory", ())) < size + 64:
        _kept.memory = np.empty(size + 64, np.uint8)
    start = -_kept.memory.ctypes.data % 64
    cost, total = _kept.memory[start : start + size].reshape(shape)
    return cost, total
