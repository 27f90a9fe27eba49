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
from cortex_vision_ros.attention.channels import PLACES, Channels, blur, image_channels
from cortex_vision_ros.attention.saliency import SPREAD
from cortex_vision_ros.attention.scene_channels import nearness
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array, read_image, size_of

COLUMNS = ("file", "x", "y")
SCENE_SHARE = 0.3  # beside a photograph's 1
POPOUT_SHARE = 0.15
POPOUTS_A_FEATURE = 20
WEIGHT_DECAY = 0.01


class Example(NamedTuple):
    channels: Channels
    looks: Array  # how much each place was looked at, at any size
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

    looks = defaultdict(list)
    for line, row in rows:
        try:
            file, x, y = (row[header.index(column)] for column in COLUMNS)
            looks[file].append((int(float(x)), int(float(y))))
        except (ValueError, IndexError, OverflowError):
            raise InputError(
                f"{table} line {line} is {row}: give a file, and x and y in pixels, such as 312.5"
            ) from None
    return {name: np.array(points) for name, points in looks.items()}


def _rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """The number and the cells of each line that has any."""
    delimiter = max(",;\t", key=text.count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield reader.line_num, cells


def look_map(points: Array, image: Array) -> Array:
    """How many of Nx2 points fall on each pixel, as float32. Those outside count at the border."""
    looks = np.zeros(image.shape[:2], np.float32)
    x, y = np.clip(points, 0, np.array(size_of(image)) - 1).T
    np.add.at(looks, (y, x), 1)
    return looks


def fit_weights(examples: list[Example]) -> dict[str, float]:
    """The weights under which the looks are most likely, when saliency is their probability."""
    names = list(dict.fromkeys(name for channels, _, _ in examples for name in channels))
    data = [
        (*_features(channels, looks, names), share) for channels, looks, share in examples if channels and looks.any()
    ]
    if not data:
        raise InputError("no picture has both contrast and a fixation: check the table")

    def loss(weights: Array) -> tuple[float, Array]:
        value = WEIGHT_DECAY * weights @ weights
        gradient = 2 * WEIGHT_DECAY * weights
        for features, looked_at, share in data:
            drive = weights.astype(np.float32) @ features
            value += share * (special.logsumexp(drive) - weights @ looked_at)
            gradient += share * (features @ special.softmax(drive) - looked_at)
        return float(value), gradient

    fitted = optimize.minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    return {name: round(float(weight), 2) for name, weight in zip(names, fitted, strict=True)}


def _features(channels: Channels, looks: Array, names: list[str]) -> tuple[Array, Array]:
    """Channels x cells, and each channel's mean where the looks fell."""
    nothing = np.zeros_like(channels["colour"])
    features = np.array([blur(channels.get(name, nothing), SPREAD).ravel() for name in names])
    looks = cv2.resize(looks.astype(np.float32), size_of(nothing), interpolation=cv2.INTER_AREA).ravel()
    return features, features @ looks / looks.sum()


def without_places(channels: Channels) -> Channels:
    return {name: channel for name, channel in channels.items() if name not in PLACES}


def picture_examples(table: Path, first: int | None = None) -> Iterator[Example]:
    """From a table of fixations, with its pictures beside it."""
    for name, points in list(read_fixations(table).items())[:first]:
        image = read_image(table.parent / name)
        yield Example(image_channels(image), look_map(points, image), 1.0)


def scene_example(left: Array, depth: Array, objects: Array) -> Example:
    """A stereo scene in which the HxW bool `objects` are what should be looked at."""
    channels = without_places(image_channels(left))
    if channels:
        channels["nearness"] = nearness(depth, size_of(channels["colour"]))
    return Example(channels, objects, SCENE_SHARE)


def popout_examples() -> Iterator[Example]:
    """Photographs hold too few odd ones out to give that channel its due."""
    random = np.random.default_rng(0)
    for feature in popout.FEATURES * POPOUTS_A_FEATURE:
        image, odd = popout.display(feature, random)
        yield Example(without_places(image_channels(image)), odd, POPOUT_SHARE)
