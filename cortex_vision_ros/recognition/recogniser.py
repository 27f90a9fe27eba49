"""Things taught by showing, behind one interface for every model."""

import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cortex_vision_ros.base.compiled import single_threaded_libraries
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.base.settings import check_name
from cortex_vision_ros.recognition import deep, vocabulary
from cortex_vision_ros.recognition.cortical import cortical
from cortex_vision_ros.recognition.face import face
from cortex_vision_ros.recognition.model import Model
from cortex_vision_ros.recognition.networks import load_networks
from cortex_vision_ros.recognition.sfhlib import Sfhlib
from cortex_vision_ros.recognition.views import View
from cortex_vision_ros.segregation.objects import UNKNOWN, Ranking

MODELS: dict[str, Callable[..., Model]] = {"deep": deep.Deep, "cortical": cortical, "sfhlib": Sfhlib, "face": face}
THRESHOLD = 0.5
MOST_VIEWS = 4000
LONGEST_NAME = 200
EXPECTED_ODDS = 3.0


@dataclass(frozen=True)
class Recognition:
    name: str  # "unknown" when rejected
    ranking: list[tuple[str, float]]  # probabilities, best first; what they leave of 1 is the chance of none


def checked_name(name: Any) -> str:
    clean = unicodedata.normalize("NFC", name).strip() if isinstance(name, str) else ""
    if not clean or len(clean) > LONGEST_NAME or any(unicodedata.category(c) in ("Cc", "Cs") for c in clean):
        raise InputError(f"the name is {name!r:.80}: give 1 to {LONGEST_NAME} characters of text on one line")
    if clean.casefold() == UNKNOWN:
        raise InputError(f"the name {name!r} is kept for things that are not recognised: choose another")
    return clean


def ranked(probabilities: Mapping[str, float], expected: Collection[str] = ()) -> Ranking:
    """Best first, with the odds of what the scene leads one to expect raised."""
    odds = {name: p * (EXPECTED_ODDS if name in expected else 1) for name, p in probabilities.items()}
    total = 1 + sum(odds.values()) - sum(probabilities.values())
    return tuple(sorted(((name, float(value / total)) for name, value in odds.items()), key=lambda pair: -pair[1]))


class Recogniser:
    """Knows what it is taught and, with `vocabulary`, everyday words too. `options` go to the model."""

    def __init__(
        self, model: str = "deep", *, vocabulary: bool = False, threshold: float = THRESHOLD, **options: Any
    ) -> None:
        check_name(model, list(MODELS), "model")
        try:
            self._model = MODELS[model](**options)
        except TypeError:
            raise InputError(
                f"model {model!r} does not take {options}: see docs/recognition.md for its options"
            ) from None
        self.model, self.vocabulary, self.threshold = model, vocabulary, threshold
        self._views: dict[str, list[View]] = {}
        self._fitted = True

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self._views, *(vocabulary.WORDS if self.vocabulary else ())]))

    def teach(
        self,
        name: str,
        images: Sequence[Array],
        masks: Sequence[Array | None] | None = None,
        depths: Sequence[Array | None] | None = None,
    ) -> None:
        """Add views of a thing. Masks are non-zero on it, and depths are metres."""
        name = checked_name(name)
        if not isinstance(images, list | tuple):
            raise InputError(f"images is {type(images).__name__}: give a list of one or more")
        if not images:
            raise InputError("images is empty: give a list of one or more")
        extras = [[None] * len(images) if given is None else given for given in (masks, depths)]
        if any(len(extra) != len(images) for extra in extras):
            raise InputError(
                f"there are {len(images)} images, {len(extras[0])} masks and {len(extras[1])} depths: give one for each"
            )
        views = [View.checked(*parts) for parts in zip(images, *extras, strict=True)]
        self.know(self._views | {name: self._views.get(name, []) + views})

    def know(self, views: Mapping[str, list[View]]) -> None:
        """Replace all that was taught."""
        if (count := sum(map(len, views.values()))) > MOST_VIEWS:
            raise InputError(f"that makes {count} views, and the limit is {MOST_VIEWS}: teach fewer, or forget some")
        self._views, self._fitted = dict(views), not views

    def prepare(self) -> None:
        """Load and learn now what the next answer would otherwise wait for."""
        if self.vocabulary or self.model == "deep":
            load_networks()
        if not self._fitted:
            classes = np.repeat(np.arange(len(self._views)), [len(views) for views in self._views.values()])
            self._model.fit([view for views in self._views.values() for view in views], classes)
            self._fitted = True

    def recognise(
        self, image: Array, mask: Array | None = None, depth: Array | None = None, *, length: float | None = None
    ) -> Recognition:
        """`length`, the thing's longest side in metres, helps the everyday words."""
        ranking = list(ranked(self.probabilities(View.checked(image, mask, depth, length))))
        return Recognition(ranking[0][0] if ranking and ranking[0][1] >= self.threshold else UNKNOWN, ranking)

    def verify(self, name: str, image: Array, mask: Array | None = None, depth: Array | None = None) -> bool:
        """Whether the view is of the thing or person claimed."""
        check_name(name, self.names, "taught name")
        return self.probabilities(View.checked(image, mask, depth))[name] >= self.threshold

    def probabilities(self, view: View) -> dict[str, float]:
        """What was taught comes first; the everyday words share the chance that it is none of those."""
        self.prepare()
        with single_threaded_libraries():
            return self._probabilities(view)

    def _probabilities(self, view: View) -> dict[str, float]:
        answer = dict(zip(self._views, self._model.probabilities(view).tolist(), strict=True)) if self._views else {}
        if self.vocabulary:
            rest = max(1 - sum(answer.values()), 0)
            for word, p in vocabulary.word_probabilities(deep.describe(view).logits, view.length).items():
                answer[word] = answer.get(word, 0) + rest * p
        return answer
