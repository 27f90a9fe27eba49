"""Simple cells: Gabor receptive fields in quadrature (Martins 2013, eq. 4.1)."""

from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array


@dataclass(frozen=True)
class Gabor:
    """A round Gaussian field under a complex carrier, which makes it separable. Lengths are in pixels."""

    sigma: float
    wavelength: float
    orientation: float  # of the carrier, in radians from the x axis
    radius: int

    def taps(self) -> tuple[Array, Array, Array]:
        """The complex taps along x and along y, and the Gaussian taps, which sum to 1."""
        offsets = np.arange(-self.radius, self.radius + 1)
        envelope = np.exp(-0.5 * (offsets / self.sigma) ** 2)
        envelope /= envelope.sum()
        phase = 2j * np.pi * offsets / self.wavelength
        along_x = envelope * np.exp(phase * np.cos(self.orientation))
        along_y = envelope * np.exp(phase * np.sin(self.orientation))
        return along_x, along_y, envelope

    def field(self) -> Array:
        """The even cell as the real part and the odd cell as the imaginary. Neither responds to flat light."""
        along_x, along_y, envelope = self.taps()
        carrier = np.outer(along_y, along_x)
        return np.asarray(carrier - carrier.sum() * np.outer(envelope, envelope))

    def respond(self, image: Array) -> Array:
        """Even + i odd responses to one HxW channel, as complex64. Their modulus is the complex cell's."""
        along_x, along_y, envelope = self.taps()

        def separable(x_taps: Array, y_taps: Array) -> Array:
            return cv2.sepFilter2D(image, cv2.CV_32F, x_taps.astype(np.float32), y_taps.astype(np.float32))

        even = separable(along_x.real, along_y.real) - separable(along_x.imag, along_y.imag)
        even -= separable(envelope * (along_x.sum() * along_y.sum()).real, envelope)
        odd = separable(along_x.imag, along_y.real) + separable(along_x.real, along_y.imag)
        return np.asarray(cv2.merge([even, odd])).view(np.complex64)[..., 0]


def bank(sigma: float, wavelength: float, orientations: int) -> list[Gabor]:
    """Cells of one scale, evenly turned."""
    radius = int(np.ceil(2.5 * sigma))
    return [Gabor(sigma, wavelength, np.pi * k / orientations, radius) for k in range(orientations)]
