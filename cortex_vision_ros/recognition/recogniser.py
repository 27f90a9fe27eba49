"""Things taught by showing, behind one interface for every model."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from cortex_vision_ros.base.compiled import single_threaded_libraries
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.base.settings import check_name
from cortex_vision_ros.networks.features import load_networks
from cortex_vision_ros.recognition import deep
from cortex_vision_ros.recognition.lexicon import Lexicon, names_for
from cortex_vision_ros.recognition.model import Model
from cortex_vision_ros.segregation.objects import PEOPLE, UNKNOWN, Ranking
from cortex_vision_ros.teaching.gallery import MAX_VIEWS, checked_name
from cortex_vision_ros.teaching.views import ObjectView, StoredView

# Each model's module in this package, and what makes it. They are imported on first use.
MODELS = {
    "deep": ("deep", "Deep"),
    "cortical": ("thesis.cortical", "cortical"),
    "sfhlib": ("thesis.sfhlib", "Sfhlib"),
    "face": ("thesis.face", "face"),
    "thesis": ("thesis.cortical", "thesis_categoriser"),
}
THRESHOLD = 0.5  # the probability below which an object is `unknown`
MAX_WORDS = 200  # of the user's own; each takes the text tower's time once
EXPECTED_ODDS = 3.0  # the factor on the odds of what the scene leads one to expect


@dataclass(frozen=True)
class Recognition:
    name: str  # "unknown" when rejected
    ranking: list[tuple[str, float]]  # probabilities, best first; what they leave of 1 is the chance of none


def listed_words(words: str | Sequence[str]) -> tuple[str, ...]:
    """The user's own categories, from a list or from text with commas between them."""
    if isinstance(words, str):
        words = [word for word in words.split(",") if word.strip()]
    if not isinstance(words, list | tuple):
        raise InputError(f"words is {words!r:.80}: give a list of names")
    if len(words) > MAX_WORDS:
        raise InputError(f"words has {len(words)} names: give at most {MAX_WORDS}")
    distinct = {word: word for word in PEOPLE}
    listed = []
    for word in map(checked_name, words):
        listed.append(distinct.setdefault(word.lower(), word))
    return tuple(dict.fromkeys(listed))


def with_words(taught: Mapping[str, float], words: Mapping[str, float]) -> dict[str, float]:
    """What was taught comes first; the words share the chance that it is none of those."""
    untaught = max(1 - sum(taught.values()), 0)
    return dict(taught) | {word: taught.get(word, 0) + untaught * chance for word, chance in words.items()}


def ranked(probabilities: Mapping[str, float], expected: Collection[str] = ()) -> Ranking:
    """Best first, with the odds of what the scene leads one to expect raised."""
    odds = dict(probabilities)
    for name in odds:
        if name in expected:
            odds[name] *= EXPECTED_ODDS
    total = 1 + sum(odds.values()) - sum(probabilities.values())
    best_first = sorted(odds, key=lambda name: -odds[name])
    return tuple((name, float(odds[name] / total)) for name in best_first)


class Recogniser:
    """Knows what it is taught and, with `vocabulary`, everyday words too, or your own `words` in their place.

    `options` go to the model.
    """

    def __init__(
        self,
        model: str = "deep",
        *,
        vocabulary: bool = False,
        words: Sequence[str] = (),
        threshold: float = THRESHOLD,
        **options: object,
    ) -> None:
        check_name(model, list(MODELS), "model")
        module, maker = MODELS[model]
        make: Callable[..., Model] = getattr(import_module(f"{__package__}.{module}"), maker)
        try:
            self._model = make(**options)
        except TypeError:
            raise InputError(
                f"model {model!r} does not take {options}: see docs/recognition.md for its options"
            ) from None
        self.model = model
        self.words = listed_words(words)
        self.vocabulary = vocabulary or bool(self.words)
        self.threshold = threshold
        self._views: dict[str, Sequence[ObjectView | StoredView]] = {}
        self._lexicon: Lexicon | None = None
        self._fitted = True

    @property
    def taught_names(self) -> list[str]:
        return list(self._views)

    @property
    def names(self) -> list[str]:
        """The taught names, then the everyday words."""
        words = names_for(self.words) if self.vocabulary else []
        return list(dict.fromkeys([*self._views, *words]))

    def teach(
        self,
        name: str,
        images: Sequence[Array],
        masks: Sequence[Array | None] | None = None,
        depths: Sequence[Array | None] | None = None,
    ) -> None:
        """Add views of a thing. Images are uint8 grey or BGR, masks non-zero on it, and depths float metres."""
        name = checked_name(name)
        if not isinstance(images, list | tuple):
            raise InputError(f"images is {type(images).__name__}: give a list of one or more")
        if not images:
            raise InputError("images is empty: give a list of one or more")
        if masks is None:
            masks = [None] * len(images)
        if depths is None:
            depths = [None] * len(images)
        if not len(images) == len(masks) == len(depths):
            raise InputError(
                f"there are {len(images)} images, {len(masks)} masks and {len(depths)} depths: give one for each"
            )
        views = [
            ObjectView.checked(image, mask, depth) for image, mask, depth in zip(images, masks, depths, strict=True)
        ]
        self.know(self._views | {name: [*self._views.get(name, []), *views]})

    def know(self, views: Mapping[str, Sequence[ObjectView | StoredView]]) -> None:
        """Replace all that was taught."""
        count = sum(len(own) for own in views.values())
        if count > MAX_VIEWS:
            raise InputError(f"that makes {count} views, and the limit is {MAX_VIEWS}: teach fewer, or forget some")
        self._views = dict(views)
        self._fitted = not views

    def prepare(self) -> None:
        """Load and learn now what the next answer would otherwise wait for."""
        self.learn()
        if self.vocabulary and self._lexicon is None:
            self._lexicon = Lexicon(self.words)

    def learn(self) -> None:
        """The same, for what was taught alone."""
        if self._fitted:
            return
        views = [view for own in self._views.values() for view in own]
        classes = np.repeat(np.arange(len(self._views)), [len(own) for own in self._views.values()])
        if isinstance(self._model, deep.Deep):
            load_networks()
            self._model.fit(views, classes)
        else:
            self._model.fit([view.load() if isinstance(view, StoredView) else view for view in views], classes)
        self._fitted = True

    def recognise(
        self, image: Array, mask: Array | None = None, depth: Array | None = None, *, length: float | None = None
    ) -> Recognition:
        """The arrays are as for `teach`. `length`, the thing's longest side in metres, helps the everyday words."""
        ranking = list(ranked(self.probabilities(ObjectView.checked(image, mask, depth, length))))
        if ranking:
            name, probability = ranking[0]
            if probability >= self.threshold:
                return Recognition(name, ranking)
        return Recognition(UNKNOWN, ranking)

    def verify(self, name: str, image: Array, mask: Array | None = None, depth: Array | None = None) -> bool:
        """Whether the view is of the thing or person claimed."""
        check_name(name, self.names, "taught name")
        return self.probabilities(ObjectView.checked(image, mask, depth))[name] >= self.threshold

    def probabilities(self, view: ObjectView) -> dict[str, float]:
        """Of every name."""
        self.prepare()
        taught = self.taught_probabilities(view)
        if not self.vocabulary or self._lexicon is None:
            return taught
        with single_threaded_libraries():
            return with_words(taught, self._lexicon.name(view).words)

    def taught_probabilities(self, view: ObjectView) -> dict[str, float]:
        if not self._views:
            return {}
        self.learn()
        with single_threaded_libraries():
            return dict(zip(self._views, self._model.probabilities(view).tolist(), strict=True))
