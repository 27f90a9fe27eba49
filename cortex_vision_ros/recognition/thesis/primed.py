"""Shapes prime categories, and outlines narrow them down (Martins 2013, 7.2)."""

import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.gist.priming import ShapeOdds, kinds_among
from cortex_vision_ros.gist.shapes import find_shapes
from cortex_vision_ros.recognition.model import Model, PerView
from cortex_vision_ros.teaching.views import ObjectView

SIDE = 128  # pixels, at which an object's shapes are sought


def _kinds(view: ObjectView) -> Array:
    return kinds_among(find_shapes(view.alone(SIDE), model="thesis"))


class Primed:
    """A `Model` whose answers favour the classes that were taught with the shapes now seen."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._kinds = PerView(_kinds)

    def fit(self, views: list[ObjectView], classes: Array) -> None:
        self._model.fit(views, classes)
        kinds = np.array([self._kinds(view) for view in views])
        self._odds = ShapeOdds([list(kinds[classes == index]) for index in range(classes.max() + 1)])

    def probabilities(self, view: ObjectView) -> Array:
        return self._odds.primed(self._model.probabilities(view), _kinds(view))


class Shortlisted:
    """A `Model` that answers only with the classes which a proto-shape classifier ranks first."""

    def __init__(self, by_outline: Model, model: Model, length: int) -> None:
        if not isinstance(length, int) or length < 1:
            raise InputError(f"shortlist is {length!r}: give a number of classes, or 0 for all")
        self._by_outline = by_outline
        self._model = model
        self._length = length

    def fit(self, views: list[ObjectView], classes: Array) -> None:
        self._model.fit(views, classes)
        self._narrows = classes.max() >= self._length and all(view.is_outlined for view in views)
        if self._narrows:
            self._by_outline.fit(views, classes)

    def probabilities(self, view: ObjectView) -> Array:
        probabilities = self._model.probabilities(view)
        if self._narrows and view.is_outlined:
            probabilities[np.argsort(-self._by_outline.probabilities(view))[self._length :]] = 0
        return probabilities
