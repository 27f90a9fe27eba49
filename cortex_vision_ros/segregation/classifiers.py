"""Two small fitted classifiers: whether two pieces are of one thing, and whether a region is a whole thing."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array

CLASSIFIERS_FILE = Path(__file__).with_name("classifiers.json")
CLASSIFIERS_VERSION = 1  # goes up whenever a feature's meaning changes


class Classifier(NamedTuple):
    """A perceptron with one rectified hidden layer."""

    weights: Array  # hidden units x features
    biases: Array
    votes: Array  # of each hidden unit
    leaning: float


@cache
def load_classifier(name: str, features: tuple[str, ...]) -> Classifier:
    saved = json.loads(CLASSIFIERS_FILE.read_text())
    classifier = saved[name]
    if saved["version"] != CLASSIFIERS_VERSION or tuple(classifier["features"]) != features:
        raise RuntimeError(
            f"{CLASSIFIERS_FILE} was fitted for other features than these: run tools/fit_segregation.py again"
        )
    return Classifier(
        np.array(classifier["weights"]),
        np.array(classifier["biases"]),
        np.array(classifier["votes"]),
        classifier["leaning"],
    )


@kernel
def log_odds(classifier: Classifier, features: Array) -> float:
    total = classifier.leaning
    for unit in range(len(classifier.biases)):
        drive = classifier.biases[unit]
        for index in range(len(features)):
            drive += classifier.weights[unit, index] * features[index]
        total += classifier.votes[unit] * max(drive, 0.0)
    return total
