"""The `fast` and `fine` models: semi-global matching on sign-coded V1 responses. Neither is in the thesis."""

import math
import threading
from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import in_parallel, kernel, strips
from cortex_vision_ros.base.images import Array, colour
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


@dataclass(frozen=True, eq=False)
class LeftEye:
    """All that is taken from the left image alone, so that it can be made while the right one is aligned."""

    image: Array  # HxWx3 uint8 BGR
    colours: Array  # the same by cell
    voters: tuple[Array, ...]  # and as planes: see `boundaries`
    codes: Array  # planes x rows x columns of uint8, with spare rows and columns
    tuning: Tuning

    @classmethod
    def of(cls, image: Array, grey: Array, tuning: Tuning) -> "LeftEye":
        """From the uint8 image, BGR or grey, and its HxW grey."""
        image = colour(image)
        colours = _cell_colours(image, tuning.stride)
        codes = _codes(grey, 0, len(colours) * tuning.stride + 1, tuning)
        return cls(image, colours, colour_planes(colours), codes, tuning)


def estimate(left: LeftEye, right: Array, lowest: int, count: int) -> Array:
    """Disparity as HxW float32 pixels, NaN where unsure, from a search of `count` values from `lowest` up.

    `right` is HxW uint8.
    """
    tuning = left.tuning
    image = left.image
    disparity, mismatch = search(left, right, lowest, count)
    drop_unsupported(disparity, mismatch, tuning.evidence)
    for ballot in tuning.ballots[:-1]:
        disparity = vote(disparity, left.voters, left.colours, ballot, count)
    disparity = vote(disparity, left.voters, image, tuning.ballots[-1], count, tuning.stride)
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
    """The mean colour of each cell of `stride` pixels square."""
    if stride == 1:
        return image
    extra_rows = -image.shape[0] % stride
    extra_columns = -image.shape[1] % stride
    if extra_rows or extra_columns:
        image = cv2.copyMakeBorder(image, 0, extra_rows, 0, extra_columns, cv2.BORDER_REPLICATE)
    return cv2.resize(image, None, fx=1 / stride, fy=1 / stride, interpolation=cv2.INTER_AREA)


def search(left: LeftEye, right: Array, lowest: int, count: int) -> tuple[Array, Array]:
    """Each cell's disparity above `lowest` (int16) and its Hamming distance (uint8), as maps: see `boundaries`.

    `right` is HxW uint8. Strips depend on the height alone, so the answer does not depend on the number of threads.
    """
    tuning = left.tuning
    fields = np.array(tuning.fields)
    stride = tuning.stride
    width = right.shape[1]
    rows = len(left.colours)
    columns = math.ceil(width / stride)
    disparity = guttered(rows, columns, volume.UNKNOWN)[0]
    mismatch = np.zeros(disparity.shape, np.uint8)

    def search_strip(strip: tuple[int, int]) -> None:
        top, bottom = strip
        first = max(top - WARM_UP_ROWS, 0)
        last = min(bottom + WARM_UP_ROWS, rows)
        pixel_rows = (last - first) * stride + 1
        left_codes = np.ascontiguousarray(left.codes[:, first * stride :][:, :pixel_rows])
        right_codes = _codes(right, first * stride, pixel_rows, tuning)
        cost, total = _volumes(last - first, columns, count)
        volume.match(left_codes, right_codes, fields, stride, width, lowest, count, cost)
        jump_x, jump_y = volume.jump_prices(
            left.voters, first, last, columns, tuning.jump, tuning.least_jump, tuning.edge
        )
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
