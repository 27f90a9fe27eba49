"""A feature hierarchy whose patches come from salient places (Tsitiridis and others, SFHLIB)."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy import special
from scipy.spatial.distance import pdist, squareform

from cortex_vision_ros.attention.graph_based import graph_based_saliency
from cortex_vision_ros.base.compiled import in_parallel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.base.settings import check_name
from cortex_vision_ros.recognition import hmax
from cortex_vision_ros.recognition.model import PerView
from cortex_vision_ros.recognition.views import View, unit

TEMPERATURE = 0.08
LEEWAY, LEAST_SPREAD = 1.6, 0.04  # how much farther than its own views from each other a class reaches


@dataclass(frozen=True)
class Design:
    short_side: int = 140
    sides: tuple[int, ...] = (4, 8, 12, 16)
    patches: int = 6000
    circular: bool = False
    salient: bool = True
    keep: float | None = 1.0  # S3/C3: the share of each class's distinct patches that is kept; None skips them
    inhibition: float = 0.5
    roam: float = 0.06


BASELINE = Design(patches=10_000, salient=False, keep=None, inhibition=0, roam=1)
PAPER = replace(BASELINE, short_side=240, sides=(4, 8, 12, 16, 20, 24), circular=True, salient=True, keep=1.0)
DESIGNS = {"best": Design(), "paper": PAPER, "baseline": BASELINE}


class Sfhlib:
    _places: Array
    _starts: Array

    def __init__(self, design: str = "best", **changes: object) -> None:
        check_name(design, list(DESIGNS), "design")
        self.design = replace(DESIGNS[design], **changes)  # type: ignore[arg-type]
        self._c1 = PerView(lambda view: hmax.c1(self._light(view), self.design.circular, self.design.inhibition))

    def fit(self, views: list[View], classes: Array) -> None:
        from sklearn.svm import SVC

        in_parallel(self._c1, views)
        owners = self._learn_patches(views, classes)
        answers = np.empty((len(views), len(owners)), np.float32)
        in_parallel(lambda n: answers.__setitem__(n, self._c2(views[n])), range(len(views)))
        if self.design.keep is not None:
            kept = select_patches(answers, owners, classes, self.design.keep)
            self._places, self._starts, answers = self._places[kept], self._starts[kept], answers[:, kept]
        self._mean, self._spread = answers.mean(axis=0) * (len(views) > 1), answers.std(axis=0) + 1e-4
        self._examples, self._classes = self._sphered(answers), classes
        self._answers = answers
        self._reach = [LEEWAY * max(_spread(answers[classes == c]), LEAST_SPREAD) for c in range(classes.max() + 1)]
        self._machine = SVC(C=10, kernel="precomputed", decision_function_shape="ovo")
        if classes.max():
            self._machine.fit(self._examples @ self._examples.T, classes)

    def probabilities(self, view: View) -> Array:
        answer = self._c2(view)
        likeness, count = self._examples @ self._sphered(answer), self._classes.max() + 1
        duels = np.zeros((count, count))
        if count > 1:
            # With two classes scikit-learn turns the sign round.
            duels[np.triu_indices(count, 1)] = self._machine.decision_function(likeness[None])[0] * (
                -1 if count == 2 else 1
            )
        # Each class's losses against all others, one against one.
        choice = special.softmax(-np.logaddexp(0, -(duels - duels.T) / TEMPERATURE).sum(axis=1))
        nearest = np.sqrt(((self._answers[self._classes == choice.argmax()] - answer) ** 2).mean(axis=1).min())
        return choice * special.expit(10 * (1 - float(nearest) / self._reach[choice.argmax()]))

    def _light(self, view: View) -> Array:
        return hmax.scaled_light(
            view.image if view.mask is None else view.alone(self.design.short_side), self.design.short_side
        )

    def _sphered(self, answers: Array) -> Array:
        return unit((answers - self._mean) / self._spread)

    def _c2(self, view: View) -> Array:
        pyramid = self._c1(view)
        return hmax.c2(
            pyramid.cells,
            pyramid.layout,
            self._places,
            self._starts,
            self._orientations,
            self._values,
            float(self.design.roam),
        )

    def _learn_patches(self, views: list[View], classes: Array) -> Array:
        """Sample the featurebook, and return the class that each patch came from."""
        random, places, blocks = np.random.default_rng(0), [], []
        sources = np.sort(
            random.permutation(np.arange(max(self.design.patches, len(views))) % len(views))[: self.design.patches]
        )
        for source, count in zip(*np.unique(sources, return_counts=True), strict=True):
            pyramid = self._c1(views[source])
            for y, x in self._sample_places(views[source], count, random):
                side = random.choice(self.design.sides)
                scale = random.choice(np.flatnonzero(pyramid.layout[:, 1:].min(axis=1) >= side))
                level = pyramid.level(scale)
                top, left = (
                    int(np.clip(round(share * size - side / 2), 0, size - side))
                    for share, size in zip((y, x), level.shape[1:], strict=True)
                )
                places.append((scale, side, (top + side / 2) / level.shape[1], (left + side / 2) / level.shape[2]))
                blocks.append(level[:, top : top + side, left : left + side].reshape(len(level), -1))
        cells = np.concatenate(blocks, axis=1)
        self._places, self._starts = np.array(places), np.cumsum([0] + [block.shape[1] for block in blocks[:-1]])
        self._orientations, self._values = cells.argmax(axis=0).astype(np.uint8), cells.max(axis=0)
        return classes[sources]

    def _sample_places(self, view: View, count: int, random: np.random.Generator) -> Array:
        if not self.design.salient:
            return random.random((count, 2))
        orientations = hmax.s1(cv2.resize(self._light(view), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        chance = graph_based_saliency(orientations).astype(float) ** 2
        cells = np.unravel_index(random.choice(chance.size, count, p=chance.ravel() / chance.sum()), chance.shape)
        return (np.transpose(cells) + 0.5) / chance.shape


def _spread(answers: Array) -> float:
    """The typical distance of a view from its nearest fellow."""
    distances = np.sort(squareform(pdist(answers)), axis=1) / np.sqrt(answers.shape[1])
    return float(np.median(distances[:, min(1, len(answers) - 1)]))


def select_patches(answers: Array, owners: Array, classes: Array, keep: float) -> Array:
    """S3 and C3: drop patches that answer identically, and keep those that their own class answers most."""
    distinct = np.unique(answers, axis=1, return_index=True)[1]
    kept = []
    for c in np.unique(owners):
        own = distinct[owners[distinct] == c]
        kept += own[np.argsort(-answers[classes == c][:, own].sum(axis=0))[: int(np.ceil(keep * len(own)))]].tolist()
    return np.sort(kept)
