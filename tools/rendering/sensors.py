"""What real cameras make of a rendered scene."""

import cv2
import numpy as np
from numpy.random import Generator

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.stereo.depth import DepthSettings, measure_depth
from rendering.paints import log_uniform, smooth_noise
from rendering.photograph import Picture


def exposed(random: Generator, images: list[Array]) -> list[Array]:
    """Float images through one camera's exposure, uneven light, blur, noise, sharpening and JPEG, as uint8."""
    shape = images[0].shape
    gain = (log_uniform(random, 85, 200) / (images[0][::8, ::8].mean() + 5)) ** 0.7
    light = gain * np.exp(random.uniform(0, 0.2) * smooth_noise(random, shape, shape[1] / 3))
    blur = random.uniform(0.3, 0.8)
    noise = log_uniform(random, 0.3, 3)
    sharpening = random.uniform(0, 1.2) * (random.random() < 0.4)
    quality = int(random.integers(80, 100)) if random.random() < 0.5 else 0
    results = []
    for image in images:
        grain = noise * random.standard_normal(shape[:2], np.float32)
        soft = cv2.GaussianBlur(image, (3, 3), blur) * cv2.merge([light] * 3) + cv2.merge([grain] * 3)
        sharp = cv2.addWeighted(soft, 1 + sharpening, cv2.blur(soft, (3, 3)), -sharpening, 0)
        result = sharp.clip(1, 255).astype(np.uint8)
        if quality:
            result = cv2.imdecode(
                cv2.imencode(".jpg", result, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_COLOR
            )
        results.append(result)
    return results


def stereo_depth(left: Array, right: Array, rig: StereoRig) -> Array:
    return measure_depth(left, right, rig, DepthSettings(nearest=0.3), workspace_nearest=0.3).metres


def _projector_shadows(disparity: Array) -> Array:
    """What a projector to the right of the camera does not reach."""
    seen_at = np.arange(disparity.shape[1], dtype=np.float32) - disparity
    return seen_at > np.minimum.accumulate(seen_at[:, ::-1], axis=1)[:, ::-1] + 0.5


def _holes(random: Generator, picture: Picture, nearness: Array, focal: float) -> Array:
    shape = nearness.shape
    ragged = smooth_noise(random, shape, random.uniform(2, 6))
    holes = picture.facing + 0.06 * ragged < random.uniform(-0.1, 0.35)
    if random.random() < 0.7:
        side = random.choice([-1, 1])
        holes |= _projector_shadows(nearness[:, ::side] * focal * random.uniform(0.02, 0.08))[:, ::side]
    if random.random() < 0.5:
        steps = cv2.morphologyEx(nearness, cv2.MORPH_GRADIENT, np.ones((random.integers(2, 5),) * 2, np.uint8))
        holes |= steps > nearness * log_uniform(random, 0.03, 0.15) * np.exp(0.6 * ragged)
    # Dark, shiny and clear parts lose some or all of their depth.
    parts = picture.part.max() + 2
    loss = np.where(random.random(parts) < random.choice([0, 0.06, 0.25]), random.uniform(-1.5, 1.2, parts), -9)
    patches = smooth_noise(random, shape, random.uniform(6, 30)) + 0.3 * ragged
    holes |= patches < np.where(picture.is_clear, random.uniform(-1, 2), loss[picture.part])
    if random.random() < 0.12:
        holes |= random.random(shape) < random.uniform(0.05, 0.5)
    if random.random() < 0.08:  # the mesh that registration leaves
        kept = random.uniform(0.6, 0.9)
        holes |= (random.random((shape[0], 1)) + 0.1 * ragged > kept) | (random.random(shape[1]) + 0.1 * ragged > kept)
    if random.random() < 0.5:
        holes |= nearness * (1 + 0.05 * ragged) < 1 / random.uniform(1.3, 4)
    if random.random() < 0.4:
        left, right, top, bottom = random.integers(0, 22, 4) * (random.random(4) < 0.6)
        holes[:top] = holes[shape[0] - bottom :] = holes[:, :left] = holes[:, shape[1] - right :] = True
    return holes


def camera_depth(random: Generator, picture: Picture, focal: float) -> Array:
    """As a structured-light, active stereo or time-of-flight camera gives it: metres, NaN in its holes."""
    nearness = 1 / np.minimum(picture.depth, 12)
    if random.random() < 0.06:
        return picture.depth
    shape = nearness.shape
    holes = _holes(random, picture, nearness, focal)
    if random.random() < 0.5:
        nearness = cv2.dilate(nearness, np.ones((random.choice([2, 3, 3, 4]),) * 2, np.uint8))
    if random.random() < 0.5:
        nearness = cv2.medianBlur(nearness, 5)
    if random.random() < 0.45:
        nearness = cv2.GaussianBlur(nearness, (0, 0), log_uniform(random, 0.5, 2.2))
    roughness = random.choice([0.4, 1, 3.5], p=(0.3, 0.55, 0.15))
    for wavelength, most in ((1.5, 0.002), (random.uniform(3, 9), 0.004), (random.uniform(15, 70), 0.004)):
        nearness += roughness * log_uniform(random, most / 12, most) * smooth_noise(random, shape, wavelength)
    if random.random() < 0.15:  # false matches and reflections
        wrong = smooth_noise(random, shape, random.uniform(4, 16)) > random.uniform(1.6, 2.6)
        nearness += wrong * smooth_noise(random, shape, 20) * log_uniform(random, 0.02, 0.3)
    if random.random() < 0.4:
        quantum = random.uniform(0.001, 0.004)
        nearness = np.rint(nearness / quantum) * quantum
    depth = np.where(holes | (nearness < 0.1), np.nan, np.rint(1000 / np.maximum(nearness, 0.1)) / 1000)
    # The depth's outlines wander about the colour image's.
    shift = random.normal(0, random.choice([0.4, 1, 2], p=(0.4, 0.4, 0.2)), 2)
    wander = random.uniform(0.2, 1.1)
    y, x = (
        np.float32(offset) + grid + wander * smooth_noise(random, shape, 5)
        for grid, offset in zip(np.indices(shape, np.float32), shift, strict=True)
    )
    return cv2.remap(depth.astype(np.float32), x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)


def imagined_right_eye(image: Array, depth: Array, rig: StereoRig) -> Array:
    """What a second camera would have seen, so that real textures meet stereo's own errors."""
    disparity = cv2.dilate(np.nan_to_num(rig.focal * rig.baseline / depth).astype(np.float32), None)
    y, x = np.indices(depth.shape, np.float32)
    seen = np.zeros_like(disparity)
    np.maximum.at(seen, (y.astype(int), np.clip(np.rint(x - disparity), 0, None).astype(int)), disparity)
    return cv2.remap(image, x + cv2.medianBlur(seen, 5), y, cv2.INTER_LINEAR)
