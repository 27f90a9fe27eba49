"""Fit the channels' weights to where people looked, or to where the objects are."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy import optimize, special

from cortex_vision_ros.attention import popout
from cortex_vision_ros.attention.channels import POSITION_PRIORS, Channels, blur, image_channels
from cortex_vision_ros.attention.saliency import SPREAD
from cortex_vision_ros.attention.scene_channels import nearness
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array, read_image, size_of

COLUMNS = ("file", "x", "y")
SCENE_WEIGHT = 0.3  # of an example in the fit, where a photograph's is 1
POPOUT_WEIGHT = 0.15
POPOUTS_PER_FEATURE = 20
WEIGHT_DECAY = 0.01  # the L2 penalty on the channels' weights


class Example(NamedTuple):
    channels: Channels
    fixations: Array  # how much each place was looked at, at any size
    share: float  # its weight in the fit


def read_fixations(table: Path) -> dict[str, Array]:
    """Nx2 integer x and y by picture, from a table with the columns file, x and y."""
    try:
        text = table.read_text("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"cannot read {table} as UTF-8 text: {error}") from None
    rows = _rows(text)
    for _, row in rows:
        header = [cell.lower() for cell in row]
        if set(COLUMNS) <= set(header):
            break
    else:
        raise InputError(f"{table} has no header with the columns file, x and y")

    fixations = defaultdict(list)
    for line, row in rows:
        try:
            file, x, y = (row[header.index(column)] for column in COLUMNS)
            fixations[file].append((int(float(x)), int(float(y))))
        except (ValueError, IndexError, OverflowError):
            raise InputError(
                f"{table} line {line} is {row}: give a file, and x and y in pixels, such as 312.5"
            ) from None
    return {name: np.array(points) for name, points in fixations.items()}


def _rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """The number and the cells of each line that has any."""
    delimiter = max(",;\t", key=text.count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield reader.line_num, cells


def fixation_map(points: Array, image: Array) -> Array:
    """How many of Nx2 points fall on each pixel, as float32. Those outside count at the border."""
    fixations = np.zeros(image.shape[:2], np.float32)
    x, y = np.clip(points, 0, np.array(size_of(image)) - 1).T
    np.add.at(fixations, (y, x), 1)
    return fixations


def fit_weights(examples: list[Example]) -> dict[str, float]:
    """The weights under which the fixations are most likely, when saliency is their probability."""
    names = list(dict.fromkeys(name for channels, _, _ in examples for name in channels))
    data = []
    for channels, fixations, share in examples:
        if channels and fixations.any():
            features, fixated_means = _features(channels, fixations, names)
            data.append((features, fixated_means, share))
    if not data:
        raise InputError("no picture has both contrast and a fixation: check the table")

    def loss(weights: Array) -> tuple[float, Array]:
        value = WEIGHT_DECAY * weights @ weights
        gradient = 2 * WEIGHT_DECAY * weights
        for features, fixated_means, share in data:
            logits = weights.astype(np.float32) @ features
            value += share * (special.logsumexp(logits) - weights @ fixated_means)
            gradient += share * (features @ special.softmax(logits) - fixated_means)
        return float(value), gradient

    fitted = optimize.minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    return {name: round(float(weight), 2) for name, weight in zip(names, fitted, strict=True)}


def _features(channels: Channels, fixations: Array, names: list[str]) -> tuple[Array, Array]:
    """Channels x cells, and each channel's mean where the fixations fell."""
    nothing = np.zeros_like(channels["colour"])
    features = np.array([blur(channels.get(name, nothing), SPREAD).ravel() for name in names])
    fixations = cv2.resize(fixations.astype(np.float32), size_of(nothing), interpolation=cv2.INTER_AREA).ravel()
    return features, features @ fixations / fixations.sum()


def without_position_priors(channels: Channels) -> Channels:
    return {name: channel for name, channel in channels.items() if name not in POSITION_PRIORS}


def picture_examples(table: Path, first: int | None = None) -> Iterator[Example]:
    """From a table of fixations, with its pictures beside it."""
    for name, points in list(read_fixations(table).items())[:first]:
        image = read_image(table.parent / name)
        yield Example(image_channels(image), fixation_map(points, image), 1.0)


def scene_example(left: Array, depth: Array, objects: Array) -> Example:
    """A stereo scene in which the HxW bool `objects` are what should be looked at."""
    channels = without_position_priors(image_channels(left))
    if channels:
        channels["nearness"] = nearness(depth, size_of(channels["colour"]))
    return Example(channels, objects, SCENE_WEIGHT)


def popout_examples() -> Iterator[Example]:
    """Photographs hold too few odd ones out to fit the weight of `rarity`."""
    random = np.random.default_rng(0)
    for feature in popout.FEATURES * POPOUTS_PER_FEATURE:
        image, odd = popout.display(feature, random)
        yield Example(without_position_priors(image_channels(image)), odd, POPOUT_WEIGHT)
