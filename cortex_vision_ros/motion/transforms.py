"""A tree of moving frames, as /tf and /tf_static describe it."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array

SECOND = 10**9  # nanoseconds
HISTORY = 10 * SECOND  # as in tf2
HELD = SECOND // 50  # a sample stands in for a moment this much after the newest or before the oldest
MAX_SAMPLES = 10_000  # of one link: its history at 1 kHz
DEEPEST = 100  # links in a chain, so that a loop in the tree ends
MAX_FRAMES_NAMED = 12  # in an error

Sample = Sequence[float]  # a translation in metres, then a quaternion x, y, z, w


@dataclass
class _Link:
    parent: str
    stamps: list[int]  # empty for a static link
    samples: list[Sample]


class TransformTree:
    """Stamps are nanoseconds."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}

    def add(self, parent: str, child: str, sample: Sample, stamp: int | None) -> None:
        """A stamp of None means a static link."""
        parent = parent.lstrip("/")
        child = child.lstrip("/")
        if not np.isfinite(sample).all() or not any(sample[3:]):
            return
        if stamp is None:
            self._links[child] = _Link(parent, [], [sample])
            return
        link = self._links.get(child)
        if link is None or not link.stamps or link.parent != parent or stamp < link.stamps[-1] - SECOND:
            self._links[child] = _Link(parent, [stamp], [sample])
            return
        place = bisect.bisect(link.stamps, stamp)
        link.stamps.insert(place, stamp)
        link.samples.insert(place, sample)
        old = max(bisect.bisect(link.stamps, stamp - HISTORY) - 1, len(link.stamps) - MAX_SAMPLES, 0)
        del link.stamps[:old], link.samples[:old]

    def lookup(self, target: str, source: str, stamp: int) -> Array:
        """The 4x4 that takes points from `source` to `target`. Raises an InputError that names what is missing."""
        up, down = self._chains(target, source)
        return np.linalg.inv(self._compose(down, stamp)) @ self._compose(up, stamp)

    def has_reached(self, target: str, source: str, stamp: int) -> bool:
        """Whether all the links between two frames are known up to the stamp, so that waiting would change nothing."""
        try:
            up, down = self._chains(target, source)
        except InputError:
            return False
        links = [self._links[child] for child in up + down]
        return all(link.stamps[-1] >= stamp for link in links if link.stamps)

    def _chains(self, target: str, source: str) -> tuple[list[str], list[str]]:
        """The frames from the source, and from the target, up to but without the first that they share."""
        ours = self._ancestry(source.lstrip("/"))
        theirs = self._ancestry(target.lstrip("/"))
        for frame in ours:
            if frame in theirs:
                return ours[: ours.index(frame)], theirs[: theirs.index(frame)]
        frames = sorted({*self._links, *(link.parent for link in self._links.values())})
        known = ", ".join(frames[:MAX_FRAMES_NAMED]) or "none"
        raise InputError(f"no transform joins {source!r} to {target!r}; /tf has these frames: {known}")

    def _ancestry(self, frame: str) -> list[str]:
        chain = [frame]
        while chain[-1] in self._links and len(chain) < DEEPEST:
            chain.append(self._links[chain[-1]].parent)
        return chain

    def _compose(self, chain: list[str], stamp: int) -> Array:
        transform = np.eye(4)
        for child in chain:
            transform = _matrix(self._sample(child, stamp)) @ transform
        return transform

    def _sample(self, child: str, stamp: int) -> Array:
        stamps = self._links[child].stamps
        samples = self._links[child].samples
        if stamps and not stamps[0] - HELD <= stamp <= stamps[-1] + HELD:
            nearest = stamps[-1] if stamp > stamps[-1] else stamps[0]
            raise InputError(
                f"the image is {(stamp - nearest) / SECOND:+.2f} s from the nearest transform of {child!r}: "
                "check the clocks and /tf's rate"
            )
        place = bisect.bisect(stamps, stamp)
        if place in (0, len(stamps)):
            return np.array(samples[max(place - 1, 0)], float)
        before = np.array(samples[place - 1], float)
        after = np.array(samples[place], float)
        after[3:] *= np.copysign(1, before[3:] @ after[3:])  # the shorter way round
        return before + (after - before) * (stamp - stamps[place - 1]) / (stamps[place] - stamps[place - 1])


def _matrix(sample: Array) -> Array:
    x, y, z, w = sample[3:] / np.linalg.norm(sample[3:])
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4)
    matrix[:3, :3] += 2 * (w * cross + cross @ cross)
    matrix[:3, 3] = sample[:3]
    return matrix
