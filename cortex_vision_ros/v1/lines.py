"""Lines, edges and keypoints at one scale, from simple, complex and end-stopped cells (Martins 2013, 4.5.1)."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cortex_vision_ros.base import simd
from cortex_vision_ros.base.compiled import inlined, kernel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.v1.conspicuity import AXES, DX, DY
from cortex_vision_ros.v1.keypoints import find_keypoints
from cortex_vision_ros.v1.simple_cells import EVEN, ODD, ORIENTATIONS, bank_responses, energies

NONE = 0
BRIGHT_LINE = 1
DARK_LINE = 2
RISING_EDGE = 3
FALLING_EDGE = 4

LANES = 16
NOISE_SHARE = 0.05  # of the strongest complex cell
SIGMA = 0.4  # of a simple cell's envelope, in wavelengths
PEAK_TOLERANCE = 1.1  # the factor by which a complex cell two pixels away may be stronger


@dataclass(frozen=True)
class Events:
    """HxW maps."""

    kinds: Array  # uint8: NONE, or the kind of line or edge
    amplitude: Array  # float32: the strongest complex cell
    keypoints: Array  # bool


def events_over_scales(luminance: Array, wavelengths: Iterable[float]) -> list[Events]:
    """As `find_events`, at each. Fresh memory for every scale would cost as much as its cells do."""
    responses = np.empty((ORIENTATIONS, 2, *luminance.shape), np.float32)
    return [find_events(luminance, wavelength, responses) for wavelength in wavelengths]


def find_events(luminance: Array, wavelength: float, scratch: Array | None = None) -> Events:
    """In HxW float32 grey levels, with cells whose carrier has this wavelength in pixels."""
    responses = bank_responses(luminance, SIGMA * wavelength, wavelength, scratch)
    complex_cells = energies(responses)
    np.sqrt(complex_cells, out=complex_cells)
    amplitude, orientation = _strongest(complex_cells)
    floor = max(NOISE_SHARE * float(amplitude.max()), 1e-2)
    kinds = _classify(responses, complex_cells, orientation, floor)
    return Events(continued(kinds, orientation), amplitude, find_keypoints(complex_cells, wavelength, floor))


@kernel
def _strongest(complex_cells: Array) -> tuple[Array, Array]:
    amplitude = np.zeros(complex_cells.shape[1:], np.float32)
    orientation = np.zeros(complex_cells.shape[1:], np.int32)
    amplitudes = amplitude.ravel()
    winners = orientation.ravel()
    for index in range(ORIENTATIONS):
        candidates = complex_cells[index].ravel()
        for at in range(len(amplitudes)):
            winners[at] = np.int32(index) if candidates[at] > amplitudes[at] else winners[at]
            amplitudes[at] = max(amplitudes[at], candidates[at])
    return amplitude, orientation


@kernel
def _classify(responses: Array, complex_cells: Array, orientation: Array, floor: float) -> Array:
    """A line is where the winning odd cell crosses zero, an edge where the even one does.

    Only the strongest orientation counts (cross-orientation inhibition), and only near its complex cell's own peak
    (lateral inhibition), which silences the side lobes. An edge rises if it is brighter to the right, or below where
    it is level: polarity must wrap somewhere, and level edges carry no disparity.
    """
    height, width = orientation.shape
    kinds = np.zeros((height, width), np.uint8)
    if width < LANES + 4:
        return kinds
    simple = responses.ravel()
    amplitudes = complex_cells.ravel()
    size = height * width
    for index in range(ORIENTATIONS):  # rows of selects, which are vectorised; branches would be mispredicted
        axis = (index + 1) // 2 % 4
        step = AXES[axis, DY] * width + AXES[axis, DX]
        points_right = index <= ORIENTATIONS // 2
        for y in range(2, height - 2):
            for start in range(2, width - 2, LANES):
                at = y * width + min(start, width - 2 - LANES)
                even, even_crosses = _with_zero_crossings(simple, (2 * index + EVEN) * size + at, step)
                odd, odd_crosses = _with_zero_crossings(simple, (2 * index + ODD) * size + at, step)
                line = simd.where(even > 0, BRIGHT_LINE, simd.full(DARK_LINE, np.uint8, LANES))
                rightwards = odd if points_right else odd * -1
                edge = simd.where(rightwards > 0, RISING_EDGE, simd.full(FALLING_EDGE, np.uint8, LANES))
                kind = simd.where(
                    even * even > odd * odd, simd.where(odd_crosses, line, NONE), simd.where(even_crosses, edge, NONE)
                )
                here = simd.load(amplitudes, index * size + at, LANES)
                ahead = simd.load(amplitudes, index * size + at + 2 * step, LANES)
                behind = simd.load(amplitudes, index * size + at - 2 * step, LANES)
                kind = simd.where(here >= simd.maximum(simd.maximum(ahead, behind) / PEAK_TOLERANCE, floor), kind, NONE)
                is_strongest = simd.load(orientation, at, LANES) == index
                simd.store(kinds, at, simd.where(is_strongest, kind, simd.load(kinds, at, LANES)))
    return kinds


@inlined
def _with_zero_crossings(cells: Array, at: int, step: int) -> tuple[simd.Lanes, simd.Lanes]:
    """Responses, and whether each is the nearer of two that have a zero between them."""
    here = simd.load(cells, at, LANES)
    ahead = simd.load(cells, at + step, LANES)
    behind = simd.load(cells, at - step, LANES)
    return here, simd.minimum(here * (here + ahead), here * (here + behind)) <= 0


@kernel
def continued(kinds: Array, orientation: Array) -> Array:
    """Grouping cells: a cell between two events of one kind, along their line or curve, takes that kind.

    That closes a gap of one cell, and mends a lone cell of the wrong kind. No line grows thicker by it.
    `kinds` is HxW uint8, and `orientation` the HxW int32 index of the strongest complex cell.
    """
    height, width = kinds.shape
    result = kinds.copy()
    if width < LANES + 2:
        return result
    for y in range(1, height - 1):
        for start in range(1, width - 1, LANES):
            at = y * width + min(start, width - 1 - LANES)
            axes = simd.load(orientation, at, LANES)
            kind = simd.load(kinds, at, LANES)
            for axis in range(len(AXES)):
                across = AXES[axis, DY] * width + AXES[axis, DX]
                along = AXES[axis, DX] * width - AXES[axis, DY]
                ahead = simd.load(kinds, at + along, LANES)
                bridge = simd.where(ahead == simd.load(kinds, at - along, LANES), ahead, NONE)
                for side in (1, -1):
                    bridge = simd.where(simd.load(kinds, at + side * across, LANES) == bridge, NONE, bridge)
                bridge = simd.where(((axes + 1) >> 1) & 3 == axis, bridge, NONE)
                kind = simd.where(bridge > NONE, bridge, kind)
            simd.store(result, at, kind)
    return result
