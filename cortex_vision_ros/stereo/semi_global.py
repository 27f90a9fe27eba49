"""The `fast` model, and the first step of `fine`: semi-global matching on sign-coded V1 responses.

1. Codes (`sign_codes`). A pixel gets a bit for the sign of each of 8 Gabor filters, so a camera's gain does not matter.
2. Cost (`volume.match`). A cell pools four such codes into 32 bits. Its cost at a disparity is the Hamming distance
   between the two images, which takes one vector instruction or a few.
3. Aggregation (`volume.aggregate`). Costs are summed along four directions, with a lower penalty for a jump at a colour
   edge. The image is worked in strips, so there is never a whole cost volume.
4. Selection (`volume.choose`, `volume.interpolate`). The cheapest disparity wins if it passes a left-right check, and a
   V fitted to its neighbours gives the fraction. `ambiguity` then drops repeated patterns and lines along the rows, and
   `islands` small, poorly matched surfaces.
5. Refinement (`voting`). Each pixel takes a weighted median of the nearby cells that are like it in colour.

The kernels are Numba with LLVM vectors, so one source serves AVX2, AVX-512 and NEON. This is not in the thesis, and is
no disparity energy model: it has no energies, no learnt code and no decoding by correlation.
"""

import math
import threading
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import in_parallel, kernel, side_by_side, strips
from cortex_vision_ros.base.images import Array, colour
from cortex_vision_ros.stereo import sign_codes, volume
from cortex_vision_ros.stereo.ambiguity import drop_ambiguous, find_ambiguous
from cortex_vision_ros.stereo.filling import fill
from cortex_vision_ros.stereo.islands import drop_unsupported
from cortex_vision_ros.stereo.runners_up import BLOCK, blank_blocks, find_runners_up
from cortex_vision_ros.stereo.voting import VotingPass, colour_planes, padded_maps, to_pixels, vote


@dataclass(frozen=True)
class Tuning:
    """What sets the full search apart from the coarse one. Penalties and evidence are in differing bits."""

    stride: int  # pixels between binocular cells
    scales: tuple[tuple[float, float], ...]  # sigma and wavelength, in pixels, of each plane of codes
    fields: tuple[tuple[int, int, int], ...]  # the four codes that a cell pools: plane, dy, dx
    step_penalty: int  # semi-global matching's P1, for a change of one disparity
    jump_penalty: int  # its P2, for a larger change, in flat colour
    min_jump_penalty: int  # P2 at the strongest edge
    edge: float  # the colour step, in grey levels, that halves P2
    evidence: int  # that a connected surface needs: see `islands`
    passes: tuple[VotingPass, ...]  # the last is at full resolution


STRIP_ROWS = 60  # of cells
WARM_UP_ROWS = 5  # searched above and below a strip, so that aggregation does not start cold at its edge
CACHE_LINE = 64  # bytes

# Tuned on the Middlebury and KITTI scenes of docs/measurements.md.
FAST = Tuning(
    stride=2,
    scales=((1.2, 4.0),),
    fields=((0, 0, 0), (0, 0, 1), (0, 1, 0), (0, 1, 1)),
    step_penalty=14,
    jump_penalty=120,
    min_jump_penalty=6,
    edge=10,
    evidence=240,
    passes=(
        VotingPass(2, 2, colour_range=30, quorum=0.23, slope_window=5),
        VotingPass(1, 1, colour_range=30, quorum=0.3),
    ),
)

_thread_buffers = threading.local()


@dataclass(frozen=True, eq=False)
class LeftFeatures:
    """All that is taken from the left image alone, so that it can be made while the right one is aligned."""

    image: Array  # HxWx3 uint8 BGR
    colours: Array  # the same by cell
    voters: tuple[Array, ...]  # and as planes: see `voting`
    codes: Array  # planes x rows x columns of uint8, with spare rows and columns
    tuning: Tuning

    @classmethod
    def of(cls, image: Array, grey: Array, tuning: Tuning) -> "LeftFeatures":
        """From the uint8 image, BGR or grey, and its HxW grey."""
        image = colour(image)
        colours = _cell_colours(image, tuning.stride)
        codes = codes_of(grey, 0, len(colours) * tuning.stride + 1, tuning)
        return cls(image, colours, colour_planes(colours), codes, tuning)


def estimate(left: LeftFeatures, right: Array, lowest: int, count: int, dense: bool) -> Array:
    """Disparity as HxW float32 pixels, from a search of `count` values from `lowest` up.

    `right` is HxW uint8. What is unsure is NaN, unless `dense` has it guessed.
    """
    tuning = left.tuning
    image = left.image
    disparity, mismatch, blocks = search(left, right, lowest, count)
    is_ambiguous, _ = side_by_side(
        partial(find_ambiguous, blocks, left.colours, (lowest + count) // tuning.stride),
        partial(drop_unsupported, disparity, mismatch, tuning.evidence),
    )
    if not dense:
        drop_ambiguous(disparity, is_ambiguous)
    for voting_pass in tuning.passes[:-1]:
        disparity = vote(disparity, left.voters, left.colours, voting_pass, count)
    disparity = vote(disparity, left.voters, image, tuning.passes[-1], count, tuning.stride)
    pixels = to_pixels(disparity, image.shape[1], lowest)
    invalidate_out_of_view(pixels, lowest, lowest + count)
    return fill(pixels, image, lowest, count) if dense else pixels


@kernel
def invalidate_out_of_view(disparity: Array, lowest: int, highest: int) -> None:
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


class Matches(NamedTuple):
    """The first two are maps, by cell: see `voting`."""

    disparity: Array  # int16 subpixels above the search's lowest
    mismatch: Array  # uint8: its Hamming distance
    blocks: Array  # see `runners_up`


def search(left: LeftFeatures, right: Array, lowest: int, count: int) -> Matches:
    """`right` is HxW uint8. Strips depend on the height alone, so the answer does not depend on the threads."""
    tuning = left.tuning
    fields = np.array(tuning.fields)
    stride = tuning.stride
    width = right.shape[1]
    rows = len(left.colours)
    columns = math.ceil(width / stride)
    disparity = padded_maps(rows, columns, volume.UNKNOWN)[0]
    mismatch = np.zeros(disparity.shape, np.uint8)
    blocks = blank_blocks(rows, columns)

    def search_strip(strip: tuple[int, int]) -> None:
        top = strip[0] * BLOCK
        bottom = min(strip[1] * BLOCK, rows)
        first = max(top - WARM_UP_ROWS, 0)
        last = min(bottom + WARM_UP_ROWS, rows)
        pixel_rows = (last - first) * stride + 1
        left_codes = np.ascontiguousarray(left.codes[:, first * stride :][:, :pixel_rows])
        right_codes = codes_of(right, first * stride, pixel_rows, tuning)
        cost, total = _volumes(last - first, columns, count)
        volume.match(left_codes, right_codes, fields, stride, width, lowest, count, cost)
        find_runners_up(cost, top - first, bottom - first, count, blocks[strip[0] : strip[1]])
        jump_x, jump_y = volume.jump_penalties(
            left.voters, first, last, columns, tuning.jump_penalty, tuning.min_jump_penalty, tuning.edge
        )
        volume.aggregate(cost, jump_x, jump_y, tuning.step_penalty, top - first, bottom - first, total)
        winners = disparity[top:bottom]
        volume.choose(total, top - first, stride, winners)
        volume.interpolate(
            cost, left_codes[0], top - first, stride, width, lowest, count, winners, mismatch[top:bottom]
        )

    in_parallel(search_strip, strips(len(blocks), STRIP_ROWS // BLOCK))
    return Matches(disparity, mismatch, blocks)


def codes_of(eye: Array, top: int, rows: int, tuning: Tuning) -> Array:
    """Planes x rows x columns of uint8, from row `top` of an HxW uint8 image on."""
    width = (eye.shape[1] // sign_codes.LANES + 1) * sign_codes.LANES
    codes = np.empty((len(tuning.scales), rows, width), np.uint8)
    for plane, (sigma, wavelength) in zip(codes, tuning.scales, strict=True):
        sign_codes.encode(eye, top, sigma, wavelength, plane)
    return codes


def _volumes(rows: int, columns: int, count: int) -> tuple[Array, Array]:
    """Two aligned volumes in this thread's own memory, kept between frames to spare the page faults."""
    shape = (2, rows, columns + 1, volume.whole_vectors(count))
    size = math.prod(shape)
    if len(getattr(_thread_buffers, "memory", ())) < size + CACHE_LINE:
        _thread_buffers.memory = np.empty(size + CACHE_LINE, np.uint8)
    start = -_thread_buffers.memory.ctypes.data % CACHE_LINE
    cost, total = _thread_buffers.memory[start : start + size].reshape(shape)
    return cost, total
