"""Lines, edges and keypoints at one scale, from simple, complex and end-stopped cells (Martins 2013, 4.5.1)."""

from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.v1.conspicuity import AXES
from cortex_vision_ros.v1.gabor import bank

NONE, BRIGHT_LINE, DARK_LINE, RISING_EDGE, FALLING_EDGE = range(5)
ORIENTATIONS = 8
NOISE_SHARE = 0.05  # of the strongest complex cell


@dataclass(frozen=True)
class Events:
    kinds: Array  # NONE, or the kind of line or edge
    amplitude: Array  # the strongest complex cell
    keypoints: Array


def find_events(luminance: Array, wavelength: float) -> Events:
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
            if (
                max(complex_cells[best, y + 2 * dy, x + 2 * dx], complex_cells[best, y - 2 * dy, x - 2 * dx])
                > 1.1 * amplitude[y, x]
            ):
                continue
            here = responses[best, y, x]
            is_line = abs(here.real) > abs(here.imag)
            for other in (responses[best, y + dy, x + dx], responses[best, y - dy, x - dx]):
                ours, theirs = (here.imag, other.imag) if is_line else (here.real, other.real)
                if ours * theirs <= 0 and abs(ours) <= abs(theirs):
                    if is_line:
                        kinds[y, x] = BRIGHT_LINE if here.real > 0 else DARK_LINE
                    else:
                        kinds[y, x] = RISING_EDGE if here.imag > 0 else FALLING_EDGE
    return kinds


def _keypoints(complex_cells: Array, amplitude: Array, wavelength: float, floor: float) -> Array:
    """Peaks of the double end-stopped cells, which answer where a complex cell's ridge ends or bends."""
    reach = int(np.ceil(0.6 * wavelength))
    height, width = complex_cells.shape[1:]
    stopped = np.zeros((height, width), np.float32)
    for k, cells in enumerate(complex_cells):
        angle = np.pi * k / len(complex_cells)
        dx, dy = round(-reach * np.sin(angle)), round(reach * np.cos(angle))
        padded = cv2.copyMakeBorder(cells, reach, reach, reach, reach, cv2.BORDER_REPLICATE)
        ahead, behind = (padded[reach + s * dy :, reach + s * dx :][:height, :width] for s in (1, -1))
        stopped += np.maximum(cells - cv2.addWeighted(ahead, 0.5, behind, 0.5, 0), 0) * (cells > 0.7 * amplitude)
    return np.asarray((stopped > floor) & (stopped == cv2.dilate(stopped, np.ones((3, 3), np.uint8))))
