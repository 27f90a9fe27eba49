"""A feature hierarchy whose patches come from salient places (Tsitiridis and others, SFHLIB)."""

from dataclasses import dataclass, replace

import numpy as np

from cortex_vision_ros.attention.graph_based import graph_based_saliency
from cortex_vision_ros.base.compiled import in_parallel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.base.settings import check_name
from cortex_vision_ros.recognition.model import PerView
from cortex_vision_ros.recognition.thesis import hmax
from cortex_vision_ros.teaching.views import ObjectView, unit

TEMPERATURE = 0.08  # the SVM margin that multiplies the odds between two classes by e
LEEWAY = 1.2  # how much farther than its own views from each other a class reaches
MIN_SPREAD = 0.04  # the distance between a class's views that is assumed where they lie closer
SALIENT_AREAS = 3  # in each image, from which patches are taken
AREA_RADIUS = 0.15  # as a share of the image's short side


@dataclass(frozen=True)
class Design:
    short_side: int = 200  # of the image, in pixels
    sides: tuple[int, ...] = (4, 8, 12, 16, 20, 24)  # of the patches, in C1 cells
    patches: int = 6000
    circular: bool = False  # Gabor filters, or oriented ones
    salient: bool = True  # places for the smaller half of the sides, or random ones for all
    keep: float | None = 1.0  # S3/C3: the share of each class's distinct patches that is kept; None skips them
    inhibition: float = 0.5  # between orientations
    roam: float = 1.0  # the share of the image across which a patch is sought; 1 is every place and scale


# Mutch and Lowe's, which seeks a patch near where it was learnt.
FHLIB = Design(short_side=140, sides=(4, 8, 12, 16), salient=False, keep=None, roam=0.06)
BASELINE = replace(FHLIB, patches=10_000, inhibition=0, roam=1.0)
PAPER = Design(short_side=240, patches=10_000, circular=True, keep=0.6, inhibition=0)
DESIGNS = {"best": Design(), "fhlib": FHLIB, "paper": PAPER, "baseline": BASELINE}


@dataclass(frozen=True, eq=False)
class _Featurebook:
    """The patches, laid out as `hmax.c2` takes them."""

    places: Array
    starts: Array
    orientations: Array
    values: Array

    def only(self, kept: Array) -> "_Featurebook":
        return replace(self, places=self.places[kept], starts=self.starts[kept])

    def answers(self, pyramid: hmax.Pyramid, roam: float) -> Array:
        return hmax.c2(
            pyramid.cells, pyramid.layout, self.places, self.starts, self.orientations, self.values, float(roam)
        )


class Sfhlib:
    """A `Model`: one of DESIGNS, with any of its fields changed."""

    def __init__(self, design: str = "best", **changes: object) -> None:
        check_name(design, list(DESIGNS), "design")
        self.design = replace(DESIGNS[design], **changes)  # type: ignore[arg-type]
        self._c1 = PerView(lambda view: hmax.c1(self._light(view), self.design.circular, self.design.inhibition))

    def fit(self, views: list[ObjectView], classes: Array) -> None:
        from sklearn.svm import SVC

        in_parallel(self._c1, views)
        self._featurebook, sources = self._sample_patches(views)
        answers = np.empty((len(views), len(sources)), np.float32)

        def answer(index: int) -> None:
            answers[index] = self._c2(views[index])

        in_parallel(answer, range(len(views)))
        if self.design.keep is not None:
            kept = select_patches(answers, classes[sources], classes, self.design.keep)
            self._featurebook = self._featurebook.only(kept)
            answers = answers[:, kept]

        self._answers = answers
        self._classes = classes
        self._class_count = classes.max() + 1
        # One view less its own mean would be nothing.
        self._mean = answers.mean(axis=0) if len(views) > 1 else np.zeros_like(answers[0])
        self._deviation = answers.std(axis=0) + 1e-4
        self._examples = self._sphered(answers)
        spreads = [_spread(answers[classes == index]) for index in range(self._class_count)]
        self._reaches = [LEEWAY * max(spread, MIN_SPREAD) for spread in spreads]
        self._machine = SVC(C=10, kernel="precomputed", decision_function_shape="ovo")
        if self._class_count > 1:
            self._machine.fit(self._examples @ self._examples.T, classes)

    def probabilities(self, view: ObjectView) -> Array:
        from scipy import special

        answer = self._c2(view)
        losses = np.logaddexp(0, -self._margins(answer) / TEMPERATURE).sum(axis=1)
        choice = special.softmax(-losses)
        best = choice.argmax()
        nearest = np.sqrt(((self._answers[self._classes == best] - answer) ** 2).mean(axis=1).min())
        return choice * special.expit(10 * (1 - float(nearest) / self._reaches[best]))

    def _margins(self, answer: Array) -> Array:
        """Classes x classes: by how much the row's class beats the column's, one against one."""
        count = self._class_count
        duels = np.zeros((count, count))
        if count > 1:
            likeness = self._examples @ self._sphered(answer)
            duels[np.triu_indices(count, 1)] = self._machine.decision_function(likeness[None])[0]
        if count == 2:  # scikit-learn then turns the sign round
            duels = -duels
        return duels - duels.T

    def _light(self, view: ObjectView) -> Array:
        image = view.image if view.mask is None else view.alone(self.design.short_side)
        return hmax.scaled_light(image, self.design.short_side)

    def _sphered(self, answers: Array) -> Array:
        return unit((answers - self._mean) / self._deviation)

    def _c2(self, view: ObjectView) -> Array:
        return self._featurebook.answers(self._c1(view), self.design.roam)

    def _sample_patches(self, views: list[ObjectView]) -> tuple[_Featurebook, Array]:
        """Evenly from all views. Also gives the index of the view that each patch came from."""
        random = np.random.default_rng(0)
        turns = np.arange(max(self.design.patches, len(views))) % len(views)
        sources = np.sort(random.permutation(turns)[: self.design.patches])
        places = []
        patches = []  # each is orientations x cells
        for source, count in zip(*np.unique(sources, return_counts=True), strict=True):
            pyramid = self._c1(views[source])
            sides = random.choice(self.design.sides, count)
            for side, (y, x) in zip(sides, self._sample_places(views[source], sides, random), strict=True):
                scale = random.choice(pyramid.scales_that_hold(side))
                level = pyramid.level(scale)
                orientations, rows, columns = level.shape
                top = _first_cell(y, rows, side)
                left = _first_cell(x, columns, side)
                places.append((scale, side, (top + side / 2) / rows, (left + side / 2) / columns))
                patches.append(level[:, top : top + side, left : left + side].reshape(orientations, -1))
        cells = np.concatenate(patches, axis=1)
        starts = np.cumsum([0] + [patch.shape[1] for patch in patches[:-1]])
        return _Featurebook(np.array(places), starts, cells.argmax(axis=0).astype(np.uint8), cells.max(axis=0)), sources

    def _sample_places(self, view: ObjectView, sides: Array, random: np.random.Generator) -> Array:
        """Rows of y and x, as shares of the image. Local patches come from salient areas, larger ones from anywhere."""
        places = random.random((len(sides), 2))
        if self.design.salient:
            is_local = sides <= np.median(self.design.sides)
            chance = salient_areas(self._light(view))
            chosen = random.choice(chance.size, is_local.sum(), p=chance.ravel())
            places[is_local] = (np.transpose(np.unravel_index(chosen, chance.shape)) + 0.5) / chance.shape
        return places


def salient_areas(light: Array) -> Array:
    """Discs round the highest values of graph-based saliency on orientation alone, each weighted by its peak.

    `light` is HxW float32 grey levels. The result is as large, and sums to 1.
    """
    unclaimed = graph_based_saliency(hmax.filtered(light)).astype(float)
    height, width = unclaimed.shape
    rows, columns = np.ogrid[:height, :width]
    chance = np.zeros_like(unclaimed)
    for _ in range(SALIENT_AREAS):
        y, x = np.unravel_index(unclaimed.argmax(), unclaimed.shape)
        disc = np.hypot(rows - y, columns - x) <= AREA_RADIUS * min(height, width)
        chance[disc & (chance == 0)] = unclaimed[y, x]
        unclaimed[disc] = 0
    return chance / chance.sum()


def _first_cell(middle: float, size: int, side: int) -> int:
    """Where a patch begins whose middle is as near to this share of the map as will fit."""
    return int(np.clip(round(middle * size - side / 2), 0, size - side))


def _spread(answers: Array) -> float:
    """The typical distance of a view from its nearest fellow."""
    from scipy.spatial.distance import pdist, squareform

    if len(answers) == 1:
        return 0.0
    distances = np.sort(squareform(pdist(answers)), axis=1) / np.sqrt(answers.shape[1])
    to_nearest_other = distances[:, 1]
    return float(np.median(to_nearest_other))


def select_patches(answers: Array, owners: Array, classes: Array, keep: float) -> Array:
    """S3 and C3: drop patches that answer identically, and keep those that their own class answers most.

    `answers` is views x patches, `owners` each patch's class and `classes` each view's. Gives the patches' indices.
    """
    _, distinct = np.unique(answers, axis=1, return_index=True)
    kept = []
    for owner in np.unique(owners):
        own = distinct[owners[distinct] == owner]
        totals = answers[classes == owner][:, own].sum(axis=0)
        count = int(np.ceil(keep * len(own)))
        kept.extend(own[np.argsort(-totals)[:count]].tolist())
    return np.sort(kept)
