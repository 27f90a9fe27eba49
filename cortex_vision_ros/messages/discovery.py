"""Which of the image topics are a stereo pair."""

import re
from collections.abc import Collection

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.parameter_files import NAMESPACE

TWINS = (
    ("left", "right"),
    ("Left", "Right"),
    ("cam0", "cam1"),
    ("infra1", "infra2"),
    ("fisheye1", "fisheye2"),
    ("image_0", "image_1"),
)

Candidate = dict[str, str]  # the retina's parameters: left, and right or depth


def camera_candidates(topics: Collection[str]) -> list[Candidate]:
    """Stereo pairs first, then colour images with aligned depth. A compressed copy of a raw topic is left out."""
    topics = [
        t
        for t in sorted(topics)
        if not t.startswith(f"{NAMESPACE}/") and re.sub("/compressed(Depth)?$", "", t) not in set(topics) - {t}
    ]
    pairs = [
        {"left": t, "right": t.replace(a, b)} for t in topics for a, b in TWINS if a in t and t.replace(a, b) in topics
    ]
    for depth in topics:
        if match := re.match(r"(.*)/(aligned_depth_to_color|depth_registered|depth/depth_registered)", depth):
            pairs += [{"left": t, "depth": depth} for t in topics if re.match(re.escape(match[1]) + "/(color|rgb)/", t)]
    return pairs


def as_options(candidate: Candidate) -> str:
    return " ".join(f"--{name} {topic}" for name, topic in candidate.items())


def choose_camera(topics: Collection[str]) -> Candidate:
    candidates = camera_candidates(topics)
    if len(candidates) > 1:
        raise InputError(f"there are several cameras, so choose one: {'; or '.join(map(as_options, candidates))}")
    if not candidates:
        raise InputError(
            "there is no stereo pair among the image topics "
            f"({', '.join(sorted(topics)) or 'none'}): give --left and --right"
        )
    return candidates[0]
