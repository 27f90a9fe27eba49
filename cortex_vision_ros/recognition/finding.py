"""Answering a request from all that the world remembers."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

from cortex_vision_ros.attention.search import parse_query
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.recognition.appearance import is_appearance
from cortex_vision_ros.recognition.lexicon import Lexicon
from cortex_vision_ros.recognition.recogniser import THRESHOLD
from cortex_vision_ros.world.objects import WorldObject
from cortex_vision_ros.world.stage import World


@dataclass(frozen=True, eq=False)
class Found:
    objects: list[WorldObject]  # best first
    probabilities: list[float]  # that each answers the request
    reading: str  # how the request was read, in one sentence
    not_looked_at: int  # objects that could not be judged yet, so that none found does not mean that none is there


@cache
def _lexicon() -> Lexicon:
    return Lexicon(has_eyes=False)


def find(request: str, world: World | None, categories: Collection[str] = (), threshold: float = THRESHOLD) -> Found:
    """The objects that answer a request with a probability of at least `threshold`.

    `categories` are the names that objects can be given. Any thread may call it, and it needs no image tower.
    Raises an InputError if the request is not understood.
    """
    query = parse_query(request, categories)
    if query is None:
        raise InputError("the request is empty: say what to find, such as 'the red cup'")
    scored = []
    not_looked_at = 0
    for thing in world.objects if world else []:
        if thing.category == query.name:
            scored.append((thing.ranking[0][1], thing))
        elif is_appearance(thing.appearance):
            scored.append((_lexicon().phrase(query.name).probability(_lexicon().result_of(thing.appearance)), thing))
        else:
            not_looked_at += 1
    scored = sorted((pair for pair in scored if pair[0] >= threshold), key=lambda pair: -pair[0])
    return Found([thing for _, thing in scored], [score for score, _ in scored], query.reading, not_looked_at)
