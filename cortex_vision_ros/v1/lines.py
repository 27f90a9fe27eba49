"""Lines, edges and keypoints at one scale, from simple, complex and end-stopped cells (Martins 2013, 4.5.1)."""

from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import inlined, kernel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.v1.conspicuity import AXES
from cortex_vision_ros.v1.gabor import bank

NONE = 0
BRIGHT_LINE = 1
DARK_LINE = 2
RISING_EDGE = 3
FALLING_EDGE = 4

ORIENTATIONS = 8
NOISE_SHARE = 0.05  # of the strongest complex cell


@dataclass(frozen=True)
class Events:
    """HxW maps."""

    kinds: Array  # uint8: NONE, or the kind of line or edge
    amplitude: Array  # float32: the strongest complex cell
    keypoints: Array  # bool


def find_events(luminance: Array, wavelength: float) -> Events:
    """In HxW float32 grey levels, with cells whose carrier has this wavelength in pixels."""
    responses = np.array([cell.respond(luminance) for cell in bank(0.4 * wavelength, wavelength, ORIENTATIONS)])
    complex_cells = np.abs(responses)
    amplitude = complex_cells.max(axis=0)
    floor = max(NOISE_SHARE * float(amplitude.max()), 1e-2)
    kinds = _classify(responses, complex_cells, amplitude, floor)
    return Events(kinds, amplitude, _keypoints(complex_cells, amplitude, wavelength, floor))


@kernel
def _classify(responses: Array, complex_cells: Array, amplitude: Array, floor: float) -> Array:
    """A line is where the winning odd cell crosses zero, an edge where the even one does.

    Only the strongest orientation speaks (cross-orientation inhibition), and only near its complex cell's own peak
    (lateral inhibition), which silences the side lobes.
    """
    _, height, width = responses.shape
    kinds = np.zeros((height, width), np.uint8)
    for y in range(2, height - 2):
        for x in range(2, width - 2):
            if amplitude[y, x] < floor:
                continue
            best = 0
            while complex_cells[best, y, x] < amplitude[y, x]:
                best += 1
            dx, dy = AXES[(best + 1) // 2 % 4]
            ahead = complex_cells[best, y + 2 * dy, x + 2 * dx]
            behind = complex_cells[best, y - 2 * dy, x - 2 * dx]
            if max(ahead, behind) > 1.1 * amplitude[y, x]:
                continue
            here = responses[best, y, x]
            for beside in (responses[best, y + dy, x + dx], responses[best, y - dy, x - dx]):
                if abs(here.real) > abs(here.imag):
                    if _crosses_zero(here.imag, beside.imag):
                        kinds[y, x] = BRIGHT_LINE if here.real > 0 else DARK_LINE
                elif _crosses_zero(here.real, beside.real):
                    kinds[y, x] = RISING_EDGE if here.imag > 0 else FALLING_EDGE
    return kinds


@inlined
def _crosses_zero(here: float, beside: float) -> bool:
    """Between the two, and nearer to here."""
    return here * beside <= 0 and abs(here) <= abs(beside)


def _keypoints(complex_cells: Array, amplitude: Array, wavelength: float, floor: float) -> Array:
    """Peaks of the double end-stopped cells, which answer where a complex cell's ridge ends or bends."""
    reach = int(np.ceil(0.6 * wavelength))
    orientations, height, width = complex_cells.shape
    stopped = np.zeros((height, width), np.float32)
    for index, cells in enumerate(complex_cells):
        angle = np.pi * index / orientations
        dx = round(-reach * np.sin(angle))
        dy = round(reach * np.cos(angle))
        padded = cv2.copyMakeBorder(cells, reach, reach, reach, reach, cv2.BORDER_REPLICATE)
        ahead = padded[reach + dy :, reach + dx :][:height, :width]
        behind = padded[reach - dy :, reach - dx :][:height, :width]
        excess = np.maximum(cells - cv2.addWeighted(ahead, 0.5, behind, 0.5, 0), 0)
        is_dominant = cells > 0.7 * amplitude
        stopped += excess * is_dominant
    is_peak = stopped == cv2.dilate(stopped, np.ones((3, 3), np.uint8))
    return np.asarray(is_peak & (stopped > floor))
