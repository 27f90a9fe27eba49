"""What a real pair of cameras makes of a rendered pair. No two showings of a pair are alike."""

import cv2
import numpy as np
from numpy.random import Generator
from rendering import sensors
from rendering.paints import log_uniform, smooth_noise

from cortex_vision_ros.base.images import Array, colour, grey
from stereo_fitting.pairs import HEIGHT, WIDTH

CROP = 224, 448  # rows and columns


def _with_dots(random: Generator, images: Array, disparities: Array) -> list[Array]:
    """In infrared, under a projector that lies between the eyes."""
    dots = (random.random((CROP[0], CROP[1] + 256), np.float32) < log_uniform(random, 0.015, 0.1)).astype(np.float32)
    dots = cv2.GaussianBlur(dots, (0, 0), random.uniform(0.6, 1.1)) * np.float32(log_uniform(random, 0.5, 10))
    rows, columns = np.indices(CROP, np.float32)
    nearest = disparities.max() + 1
    lit = []
    for image, disparity, side in zip(images, disparities, (-0.5, 0.5), strict=True):
        light = cv2.remap(dots, columns + 128 + side * disparity, rows, cv2.INTER_LINEAR) * disparity / nearest
        lit.append(colour(grey(image)) * cv2.merge([1 + light] * 3))
    return lit


def _unlike(random: Generator, image: Array) -> Array:
    """The second camera's own gain, shading, focus and row offset."""
    strength = random.random() ** 2
    shading = np.exp(strength * (random.normal(0, 0.12) + 0.04 * smooth_noise(random, CROP, 200))).astype(np.float32)
    tints = random.normal(1, 0.02 * strength, 3).astype(np.float32)
    image = image * cv2.merge([shading * tint for tint in tints])
    if random.random() < 0.5:
        warp = np.array([[1, 0, 0], [random.normal(0, 0.0004), 1, random.normal(-0.05, 0.2)]])
        image = cv2.warpAffine(image, warp, CROP[::-1], borderMode=cv2.BORDER_REPLICATE)
    if random.random() < 0.15:
        image = cv2.GaussianBlur(image, (0, 0), random.uniform(0.3, 0.8))
    return image


def shown(random: Generator, pair: Array) -> tuple[Array, Array, Array]:
    """Of a PAIR: the uint8 left and right images, and the left's float32 disparity, all of the size CROP."""
    top = random.integers(HEIGHT - CROP[0] + 1)
    start = random.integers(WIDTH - CROP[1] + 1)
    images, disparities = (pair[name][:, top : top + CROP[0], start : start + CROP[1]] for name in pair.dtype.names)
    if random.random() < 0.5:  # in a mirror, the eyes change places
        images, disparities = images[::-1, :, ::-1], disparities[::-1, :, ::-1]
    if random.random() < 0.1:
        images, disparities = images[:, ::-1], disparities[:, ::-1]
    images = np.ascontiguousarray(images)
    disparities = disparities.astype(np.float32)
    has_dots = random.random() < 0.15
    left, right = _with_dots(random, images, disparities) if has_dots else images.astype(np.float32)
    contrast = np.float32(random.uniform(0.4, 1) if random.random() < 0.2 else 1)
    left, right = sensors.exposed(random, [128 + contrast * (eye - 128) for eye in (left, _unlike(random, right))])
    if has_dots or random.random() < 0.1:
        return grey(left), grey(right), disparities[0]
    saturation = random.uniform(0.25, 1)  # the paints are more vivid than the world
    left, right = (cv2.addWeighted(eye, saturation, colour(grey(eye)), 1 - saturation, 0) for eye in (left, right))
    return left, right, disparities[0]
