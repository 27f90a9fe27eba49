"""What every recogniser does."""

from collections.abc import Callable
from typing import Generic, Protocol, TypeVar
from weakref import WeakKeyDictionary

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.teaching.views import ObjectView

Value = TypeVar("Value")

# Named here, so that a parameter can list them unloaded. Each has its threshold for the thesis's eq. 6.1: the cosine
# that 0.1% of false claims reach on ORL.
FACE_CLASSIFIERS = {"tuned": 0.79, "lda": 0.57, "pca": 0.51, "network": 0.74}


class Model(Protocol):
    def fit(self, views: list[ObjectView], classes: Array) -> None:
        """Learn afresh. Classes count from 0, and none is missing."""

    def probabilities(self, view: ObjectView) -> Array:
        """Of each class. What they leave of 1 is the chance that it is none of them."""


class PerView(Generic[Value]):
    """A function of a view, remembered for as long as the view lives, so that teaching one more is quick."""

    def __init__(self, function: Callable[[ObjectView], Value]) -> None:
        self._function = function
        self._values: WeakKeyDictionary[ObjectView, Value] = WeakKeyDictionary()

    def __call__(self, view: ObjectView) -> Value:
        if view not in self._values:
            self._values[view] = self._function(view)
        return self._values[view]
