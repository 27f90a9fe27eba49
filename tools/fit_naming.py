"""Fit the constants in recognition/matching.py to labelled views, and print how reliable the present names' scores are.

    python tools/fit_naming.py FOLDER

FOLDER/views.json has a list of views. Each has
    image, mask     files in FOLDER; the mask is non-zero on the object
    length          the object's longest side in metres
    object          any id that the views of one object share
    words           the built-in words that are right for it
and, if phrases and colours are to be fitted too,
    phrases         that describe it; every other view's are taken not to
    colours         that it has; with any of these, it is taken to lack the rest
    doubtful        phrases and colours that are not scored for it
    absent          phrases that describe no view
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.optimize import minimize, minimize_scalar

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.language.grammar import parse
from cortex_vision_ros.recognition.colours import COLOURS
from cortex_vision_ros.recognition.everyday import WORDS, word_of
from cortex_vision_ros.recognition.lexicon import Lexicon
from cortex_vision_ros.recognition.matching import Judged, load_matcher
from cortex_vision_ros.teaching.views import ObjectView

PHRASE_ODDS = 1 / 9  # before looking, that an object in view is the one asked for
COLOUR_ODDS = 1 / 2  # and that a thing of the right kind has the colour asked for
SCORE_BINS = (0, 0.3, 0.5, 0.7, 0.9, 0.97, 1)

View = dict[str, Any]
Examples = list[tuple[Array, bool, float]]  # features, the right answer, and a weight


def appearances_of(folder: Path, views: list[View]) -> Array:
    lexicon = Lexicon()
    appearances = []
    for view in views:
        image = cv2.imread(str(folder / view["image"]))
        mask = cv2.imread(str(folder / view["mask"]), cv2.IMREAD_GRAYSCALE)
        appearances.append(lexicon.name(ObjectView(image, mask > 0, None, view["length"])).appearance)
    return np.array(appearances)


def print_reliability(judged: Judged, is_right: Array) -> None:
    scores = judged.words.max(axis=1)
    hits = is_right[np.arange(len(scores)), judged.words.argmax(axis=1)]
    bins = np.digitize(scores, SCORE_BINS[1:-1])
    for index in np.unique(bins):
        inside = bins == index
        print(
            f"scores {SCORE_BINS[index]} to {SCORE_BINS[index + 1]}: {inside.sum()} views, "
            f"mean {scores[inside].mean():.2f}, right {hits[inside].mean():.2f}"
        )


def print_logistic_fit(name: str, examples: Examples, prior_odds: float) -> None:
    if not examples:
        return
    features, is_so, weights = map(np.array, zip(*examples, strict=True))
    weights[is_so] *= prior_odds * weights[~is_so].sum() / weights[is_so].sum()
    scales = np.r_[1, features.std(axis=0)]
    design = np.c_[np.ones(len(features)), features] / scales
    signs = np.where(is_so, 1, -1)

    def loss(fitted: Array) -> float:
        return weights @ np.logaddexp(0, -signs * (design @ fitted)) + 0.01 * fitted[1:] @ fitted[1:]

    fitted = minimize(loss, np.zeros(len(scales))).x / scales
    print(f"{name} = Weights({', '.join(f'{value:.3g}' for value in fitted)})")


def labelled(features: Array, text: str, key: str, views: list[View], weights: Array) -> Examples:
    return [
        (row, text in view[key], weight)
        for row, view, weight in zip(features, views, weights, strict=True)
        if key in view and text not in view.get("doubtful", ())
    ]


def main(folder: Path) -> None:
    views = json.loads((folder / "views.json").read_text("utf-8"))
    appearances = appearances_of(folder, views)
    counts = Counter(view["object"] for view in views)
    weights = np.array([counts[view["object"]] ** -0.5 for view in views])  # views of one object are not independent
    is_right = np.array([[word in view["words"] for word in WORDS] for view in views])
    matcher = load_matcher()
    judged = matcher.judge(appearances)
    print_reliability(judged, is_right)

    def name_loss(log_odds_per_cosine: float) -> float:
        chances = (matcher.judge(appearances, log_odds_per_cosine).words * is_right).sum(axis=1)
        return -weights @ np.log(chances + 1e-4)

    print(f"NAME_LOG_ODDS_PER_COSINE = {minimize_scalar(name_loss, bounds=(60, 250), method='bounded').x:.0f}")

    phrases = sorted({phrase for view in views for phrase in [*view.get("phrases", ()), *view.get("absent", ())]})
    alone: Examples = []
    with_a_word: Examples = []
    for phrase, vector in matcher.vectors_of(phrases).items():
        alone += labelled(judged.phrase_features(vector, None), phrase, "phrases", views, weights)
        if word := word_of(parse(phrase).looks[0].noun):
            with_a_word += labelled(judged.phrase_features(vector, word), phrase, "phrases", views, weights)
    print_logistic_fit("PHRASE", alone, PHRASE_ODDS)
    print_logistic_fit("PHRASE_WITH_A_WORD", with_a_word, PHRASE_ODDS)
    colours = [labelled(judged.colour_features(colour), colour, "colours", views, weights) for colour in COLOURS]
    print_logistic_fit("COLOUR", [example for examples in colours for example in examples], COLOUR_ODDS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    main(parser.parse_args().folder)
