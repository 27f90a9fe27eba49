"""The features of pieces and regions. A site's vote is the place that it takes for its object's middle."""

from typing import NamedTuple

import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation.features import (
    HAS_DEPTH,
    HEIGHT,
    LEVEL,
    LUMA,
    RED_GREEN,
    RELIEF,
    SCALE,
    SLOPE_X,
    SLOPE_Y,
    TEXTURE,
    YELLOW_BLUE,
)
from cortex_vision_ros.segregation.network import BORDER_BELOW, BORDER_RIGHT, FIGURE, TO_MIDDLE_X, TO_MIDDLE_Y

PAIR_FEATURES = (
    "smaller_size",
    "larger_size",
    "contact",
    "contact_share",
    "border",
    "votes_apart",
    "places_apart",
    "disagreement",
    "smaller_lopsidedness",
    "larger_lopsidedness",
    "joint_lopsidedness",
    "smaller_sureness",
    "larger_sureness",
    "smaller_exposure",
    "luma_gap",
    "hue_gap",
    "depth_gap",
    "height_gap",
    "slope_gap",
    "common_occluder",
    "smaller_height",
    "larger_height",
    "smaller_level",
    "larger_level",
    "smaller_relief",
    "larger_relief",
    "smaller_behind",
    "smaller_above",
    "smaller_has_depth",
    "smaller_raggedness",
    "larger_raggedness",
    "texture_gap",
    "scale",
)
REGION_FEATURES = (
    "size",
    "sureness",
    "scatter",
    "lopsidedness",
    "border",
    "exposure",
    "raggedness",
    "open_border",
    "inner_border",
    "cut_off",
    "has_depth",
    "height",
    "relief",
    "level",
    "scale",
)
# What is summed over each label's sites.
SITES, SURENESS, PLACE_X, PLACE_Y, VOTE_X, VOTE_Y, VOTE_SQUARED, INNER_BORDER, AT_EDGE, RIM = range(10)


class Tallies(NamedTuple):
    """By label, in which 0 is the ground. Those of two pieces add up to those of their union."""

    sums: Array  # labels x the sums above
    features: Array  # labels x FEATURES, summed
    contacts: Array  # labels x labels: the length of their common border
    borders: Array  # labels x labels: the evidence for a border, summed along it
    history: Array  # labels x the last frame's labels: the sites that they share


@kernel
def tally(labels: Array, evidence: Array, features: Array, earlier: Array) -> Tallies:
    rows, columns = labels.shape
    count = np.int64(labels.max()) + 1
    sums = np.zeros((count, RIM + 1))
    feature_sums = np.zeros((count, features.shape[2]))
    contacts = np.zeros((count, count))
    borders = np.zeros((count, count))
    history = np.zeros((count, np.int64(earlier.max()) + 1))
    for row in range(rows):
        for column in range(columns):
            label = labels[row, column]
            for v, u, channel in ((row, column + 1, BORDER_RIGHT), (row + 1, column, BORDER_BELOW)):
                if v == rows or u == columns:
                    continue
                other = labels[v, u]
                if other != label:
                    for ours, theirs in ((label, other), (other, label)):
                        contacts[ours, theirs] += 1
                        borders[ours, theirs] += evidence[row, column, channel]
                        sums[ours, RIM] += 1
                elif label:
                    sums[label, INNER_BORDER] += evidence[row, column, channel]
            if label == 0:
                continue
            vote_x = column + evidence[row, column, TO_MIDDLE_X]
            vote_y = row + evidence[row, column, TO_MIDDLE_Y]
            sums[label, SITES] += 1
            sums[label, SURENESS] += evidence[row, column, FIGURE]
            sums[label, PLACE_X] += column
            sums[label, PLACE_Y] += row
            sums[label, VOTE_X] += vote_x
            sums[label, VOTE_Y] += vote_y
            sums[label, VOTE_SQUARED] += vote_x**2 + vote_y**2
            if row == 0 or column == 0 or row == rows - 1 or column == columns - 1:
                sums[label, AT_EDGE] += 1
            for feature in range(features.shape[2]):
                feature_sums[label, feature] += features[row, column, feature]
            history[label, earlier[row, column]] += 1
    return Tallies(sums, feature_sums, contacts, borders, history)


@kernel
def absorb(tallies: Tallies, kept: int, gone: int) -> None:
    """Add one piece's tallies to another's."""
    for table in (tallies.sums, tallies.features, tallies.history):
        for column in range(table.shape[1]):
            table[kept, column] += table[gone, column]
    tallies.sums[kept, RIM] -= 2 * tallies.contacts[kept, gone]
    for table in (tallies.contacts, tallies.borders):
        for other in range(len(table)):
            table[kept, other] += table[gone, other]
            table[other, kept] = table[kept, other]
            table[other, gone] = 0


@kernel
def may_be_one(tallies: Tallies, a: int, b: int) -> bool:
    """Whether two pieces touch, or an occluder may have parted them."""
    sums = tallies.sums
    if tallies.contacts[a, b] > 0:
        return True
    if continues_behind(tallies, a, b):
        return True
    votes_apart = _apart(sums, a, b, VOTE_X, VOTE_Y)
    if votes_apart > 1.5 * np.sqrt(sums[a, SITES] + sums[b, SITES]):
        return False
    return votes_apart < 0.8 * _apart(sums, a, b, PLACE_X, PLACE_Y) or _common_occluder(tallies, a, b) > 0.1


@kernel
def pair_features(tallies: Tallies, a: int, b: int) -> Array:
    """PAIR_FEATURES, in their order."""
    sums = tallies.sums
    small, large = (a, b) if sums[a, SITES] < sums[b, SITES] else (b, a)
    contact = tallies.contacts[a, b]
    border = (tallies.borders[a, b] + 0.5) / (contact + 1)
    extent = np.sqrt(sums[a, SITES] + sums[b, SITES])
    votes_apart = _apart(sums, a, b, VOTE_X, VOTE_Y)
    places_apart = _apart(sums, a, b, PLACE_X, PLACE_Y)
    return np.array(
        (
            np.log(sums[small, SITES]),
            np.log(sums[large, SITES]),
            np.log1p(contact),
            contact / (sums[small, RIM] + 1),
            np.log(border / (1 - border)),
            np.log(votes_apart / extent + 0.05),
            np.log(places_apart / extent + 0.05),
            min(votes_apart / (places_apart + 1), 1.5),
            _lopsidedness(sums, small, small),
            _lopsidedness(sums, large, large),
            _lopsidedness(sums, small, large),
            _sureness(sums, small),
            _sureness(sums, large),
            tallies.contacts[small, 0] / (sums[small, RIM] + 1),
            np.sqrt(_gap(tallies, a, b, LUMA)),
            np.sqrt(_gap(tallies, a, b, RED_GREEN) + _gap(tallies, a, b, YELLOW_BLUE)),
            np.log(min(_gap(tallies, a, b, SCALE), 0.5) + 0.005),
            np.sqrt(_gap(tallies, a, b, HEIGHT)),
            np.sqrt(_gap(tallies, a, b, SLOPE_X) + _gap(tallies, a, b, SLOPE_Y)),
            _common_occluder(tallies, a, b),
            _mean(tallies, small, HEIGHT),
            _mean(tallies, large, HEIGHT),
            _mean(tallies, small, LEVEL),
            _mean(tallies, large, LEVEL),
            _mean(tallies, small, RELIEF),
            _mean(tallies, large, RELIEF),
            np.tanh(10 * (_mean(tallies, small, SCALE) - _mean(tallies, large, SCALE))),
            (sums[large, PLACE_Y] / sums[large, SITES] - sums[small, PLACE_Y] / sums[small, SITES])
            / (places_apart + 1),
            _mean(tallies, small, HAS_DEPTH),
            _raggedness(sums, small),
            _raggedness(sums, large),
            np.sqrt(_gap(tallies, a, b, TEXTURE)),
            _mean(tallies, large, SCALE),
        )
    )


@kernel
def continues_behind(tallies: Tallies, a: int, b: int) -> bool:
    """Whether two pieces that do not touch pass behind one occluder, and are alike in colour, depth and slant."""
    return (
        tallies.contacts[a, b] == 0
        and _gap(tallies, a, b, LUMA) < 0.6
        and _gap(tallies, a, b, RED_GREEN) + _gap(tallies, a, b, YELLOW_BLUE) < 0.35
        and _gap(tallies, a, b, SCALE) < 0.06
        and _gap(tallies, a, b, LEVEL) < 0.2
        and _common_occluder(tallies, a, b) > 0.12
    )


@kernel
def region_features(tallies: Tallies, label: int) -> Array:
    """REGION_FEATURES, in their order."""
    sums = tallies.sums[label]
    extent = np.sqrt(sums[SITES])
    rim = sums[RIM] + 1
    spread = (sums[VOTE_SQUARED] - (sums[VOTE_X] ** 2 + sums[VOTE_Y] ** 2) / sums[SITES]) / sums[SITES]
    unbordered = tallies.contacts[label, 1:].sum() - tallies.borders[label, 1:].sum()
    return np.array(
        (
            np.log(sums[SITES]),
            _sureness(tallies.sums, label),
            np.log(np.sqrt(max(spread, 0)) / extent + 0.03),
            _lopsidedness(tallies.sums, label, label),
            tallies.borders[label].sum() / rim,
            tallies.contacts[label, 0] / rim,
            _raggedness(tallies.sums, label),
            unbordered / rim,
            np.log(sums[INNER_BORDER] / extent + 0.1),
            min(sums[AT_EDGE] / extent, 2.0),
            _mean(tallies, label, HAS_DEPTH),
            _mean(tallies, label, HEIGHT),
            _mean(tallies, label, RELIEF),
            _mean(tallies, label, LEVEL),
            _mean(tallies, label, SCALE),
        )
    )


@kernel
def _common_occluder(tallies: Tallies, a: int, b: int) -> float:
    """The longest share of its rim along which each of two pieces passes behind one and the same other."""
    depth = min(_mean(tallies, a, SCALE), _mean(tallies, b, SCALE))
    longest = 0.0
    for other in range(1, len(tallies.sums)):
        contact = min(tallies.contacts[a, other], tallies.contacts[b, other])
        if contact > longest and other != a and other != b and _mean(tallies, other, SCALE) < depth:
            longest = contact
    return longest / (min(tallies.sums[a, RIM], tallies.sums[b, RIM]) + 1)


@kernel
def _apart(sums: Array, a: int, b: int, x: int, y: int) -> float:
    """The distance between two pieces' means of the sums x and y."""
    across = sums[a, x] / sums[a, SITES] - sums[b, x] / sums[b, SITES]
    down = sums[a, y] / sums[a, SITES] - sums[b, y] / sums[b, SITES]
    return np.sqrt(across**2 + down**2)


@kernel
def _lopsidedness(sums: Array, a: int, b: int) -> float:
    """How far the votes of the union of two pieces, or of one given twice, lie from its true middle."""
    across = sums[a, VOTE_X] + sums[b, VOTE_X] - sums[a, PLACE_X] - sums[b, PLACE_X]
    down = sums[a, VOTE_Y] + sums[b, VOTE_Y] - sums[a, PLACE_Y] - sums[b, PLACE_Y]
    return np.log(np.sqrt(across**2 + down**2) / (sums[a, SITES] + sums[b, SITES]) ** 1.5 + 0.02)


@kernel
def _raggedness(sums: Array, label: int) -> float:
    return np.log((sums[label, RIM] + 1) / np.sqrt(sums[label, SITES]))


@kernel
def _sureness(sums: Array, label: int) -> float:
    return -np.log(1.01 - sums[label, SURENESS] / sums[label, SITES])


@kernel
def _mean(tallies: Tallies, label: int, feature: int) -> float:
    """A feature of shape is averaged over the sites that have depth."""
    sites = tallies.sums[label, SITES] if feature <= HAS_DEPTH else tallies.features[label, HAS_DEPTH]
    return tallies.features[label, feature] / max(sites, 1.0)


@kernel
def _gap(tallies: Tallies, a: int, b: int, feature: int) -> float:
    return abs(_mean(tallies, a, feature) - _mean(tallies, b, feature))
