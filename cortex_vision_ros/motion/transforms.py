"""A tree of moving frames, as /tf and /tf_static describe it."""

import bisect
from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array

HISTORY = 10 * 10**9  # nanoseconds
MOST_SAMPLES = 10_000
HELD = 20 * 10**6  # a sample stands in for a moment this much after the newest or before the oldest
DEEPEST = 100


class TransformTree:
    """Stamps are nanoseconds. A sample is a translation and a quaternion x, y, z, w."""

    def __init__(self) -> None:
        self._links: dict[str, tuple[str, list[int], list[Sequence[float]]]] = {}

    def add(self, parent: str, child: str, sample: Sequence[float], stamp: int | None) -> None:
        """A stamp of None means a static link."""
        parent, child = parent.lstrip("/"), child.lstrip("/")
        if not (np.isfinite(sample).all() and any(sample[3:])):
            return
        known_parent, stamps, samples = self._links.get(child, ("", [], []))
        if stamp is None or not stamps or known_parent != parent or stamp < stamps[-1] - 10**9:
            self._links[child] = (parent, [] if stamp is None else [stamp], [sample])
            return
        at = bisect.bisect(stamps, stamp)
        stamps.insert(at, stamp)
        samples.insert(at, sample)
        old = max(bisect.bisect(stamps, stamp - HISTORY) - 1, len(stamps) - MOST_SAMPLES, 0)
        del stamps[:old], samples[:old]

    def lookup(self, target: str, source: str, stamp: int) -> Array:
        """The 4x4 that takes points from `source` to `target`. Raises an InputError that names what is missing."""
        ours, theirs = self._ancestry(source.lstrip("/")), self._ancestry(target.lstrip("/"))
        shared = next((frame for frame in ours if frame in theirs), None)
        if shared is None:
            known = ", ".join(sorted({*self._links, *(link[0] for link in self._links.values())})[:12]) or "none"
            raise InputError(f"no transform joins {source!r} to {target!r}; /tf has these frames: {known}")
        up, down = (self._compose(chain[: chain.index(shared)], stamp) for chain in (ours, theirs))
        return np.linalg.inv(down) @ up

    def _ancestry(self, frame: str) -> list[str]:
        chain = [frame]
        while chain[-1] in self._links and len(chain) < DEEPEST:
            chain.append(self._links[chain[-1]][0])
        return chain

    def _compose(self, chain: list[str], stamp: int) -> Array:
        transform = np.eye(4)
        for child in chain:
            sample, link = self._sample(child, stamp), np.eye(4)
            link[:3, :3], link[:3, 3] = Rotation.from_quat(sample[3:]).as_matrix(), sample[:3]
            transform = link @ transform
        return transform

    def _sample(self, child: str, stamp: int) -> Array:
        _, stamps, samples = self._links[child]
        if stamps and not stamps[0] - HELD <= stamp <= stamps[-1] + HELD:
            gap = (stamp - stamps[-1 if stamp > stamps[-1] else 0]) / 1e9
            raise InputError(
                f"the image is {gap:+.2f} s from the nearest transform of {child!r}: check the clocks and /tf's rate"
            )
        at = bisect.bisect(stamps, stamp)
        if at in (0, len(stamps)):
            return np.array(samples[max(at - 1, 0)])
        before, after = np.array(samples[at - 1], float), np.array(samples[at], float)
        after[3:] *= np.copysign(1, before[3:] @ after[3:])
        return before + (after - before) * (stamp - stamps[at - 1]) / (stamps[at] - stamps[at - 1])
