"""Two small fitted judges: whether two pieces are of one thing, and whether a region is a whole thing."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array

JUDGES_FILE = Path(__file__).with_name("judges.json")
JUDGES_VERSION = 1  # goes up whenever a clue's meaning changes


class Judge(NamedTuple):
    """A perceptron with one rectified hidden layer."""

    weights: Array  # hidden units x clues
    biases: Array
    votes: Array  # of each hidden unit
    leaning: float


@cache
def load_judge(name: str, clues: tuple[str, ...]) -> Judge:
    saved = json.loads(JUDGES_FILE.read_text())
    judge = saved[name]
    if saved["version"] != JUDGES_VERSION or tuple(judge["clues"]) != clues:
        raise RuntimeError(f"{JUDGES_FILE} was fitted for other clues than these: run tools/fit_segregation.py again")
    return Judge(np.array(judge["weights"]), np.array(judge["biases"]), np.array(judge["votes"]), judge["leaning"])


@kernel
def log_odds(judge: Judge, clues: Array) -> float:
    total = judge.leaning
    for unit in range(len(judge.biases)):
        drive = judge.biases[unit]
        for index in range(len(clues)):
            drive += judge.weights[unit, index] * clues[index]
        total += judge.votes[unit] * max(drive, 0.0)
    return total
