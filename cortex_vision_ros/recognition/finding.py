"""Answering a request from all that the world remembers."""

from collections.abc import Collection
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

from cortex_vision_ros.attention.search import Query, parse_query
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.geometry import inverse
from cortex_vision_ros.recognition.appearance import is_appearance
from cortex_vision_ros.recognition.everyday import WORDS
from cortex_vision_ros.recognition.jobs import Loader
from cortex_vision_ros.recognition.recogniser import THRESHOLD
from cortex_vision_ros.recognition.searching import Search, needs_appearance
from cortex_vision_ros.world.objects import WorldObject
from cortex_vision_ros.world.stage import World


@dataclass(frozen=True, eq=False)
class Found:
    objects: list[WorldObject]  # best first
    probabilities: list[float]  # that each answers the request
    reading: str  # how the request was read, in one sentence
    not_looked_at: int  # objects that could not be judged yet, so that none found does not mean that none is there


def find(request: str, world: World | None, categories: Collection[str] = (), threshold: float = THRESHOLD) -> Found:
    """The objects that answer a request with a probability of at least `threshold`.

    `categories` are the names that objects can be given. Left, near and the like are as seen from where the camera
    is now. Any thread may call it, and it needs no image tower. Raises an InputError if the request is not understood.
    """
    if not isinstance(request, str):
        raise InputError(f"the request is {request!r:.60}: give text, such as 'the red cup'")
    query = parse_query(request, categories)
    if query is None:
        raise InputError("the request is empty: say what to find, such as 'the red cup'")
    if query.kind == "shape":
        raise InputError(f"the world keeps no shapes, so it has no {query.name!r}: use `look_for`, or name the thing")
    if world is None or not world.objects:
        return Found([], [], query.reading, 0)
    return _found(Search(query.description, _named_only(categories)), query, world, threshold)


class WorldSearcher:
    """`find` for a stage. With a `background`, a new request's words are encoded there, and no frame waits."""

    def __init__(self, background: Executor | None) -> None:
        self._search: Loader[Search] = Loader(background)

    def configure(self, categories: Collection[str], threshold: float) -> None:
        self._taught = _named_only(categories)
        self._threshold = threshold

    def __call__(self, query: Query, world: World) -> list[WorldObject] | None:
        """None until the words are encoded. If they cannot be, the categorisation stage says why."""
        unseen = [thing for thing in world.objects if thing.last_seen_stamp < world.stamp]
        if needs_appearance(query.description, self._taught):
            unseen = [thing for thing in unseen if is_appearance(thing.appearance)]
        if not unseen:
            return []  # and no words need be loaded
        self._search.request((query, self._taught), partial(Search, query.description, self._taught))
        self._search.poll()
        if self._search.value is None or not self._search.is_current:
            return None
        return _found(self._search.value, query, world, self._threshold).objects


def _named_only(categories: Collection[str]) -> set[str]:
    """A name that is not built in was taught, or is the user's own word. Either is answered by the objects' names."""
    return set(categories) - set(WORDS)


def _found(search: Search, query: Query, world: World, threshold: float) -> Found:
    to_camera = inverse(world.pose)
    things = world.objects
    probabilities = search.probabilities(things, [thing.box.moved(to_camera) for thing in things]).tolist()
    likely = [pair for pair in zip(things, probabilities, strict=True) if pair[1] >= threshold and pair[1] > 0]
    likely.sort(key=lambda pair: -pair[1])
    not_looked_at = len(world.unconfirmed)
    not_looked_at += sum(not (thing.is_a_face or search.can_judge(thing)) for thing in things)
    return Found([thing for thing, _ in likely], [chance for _, chance in likely], query.reading, not_looked_at)
