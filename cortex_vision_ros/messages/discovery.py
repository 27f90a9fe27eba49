"""Which topics are a camera's, among those of a bag or of the live system."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.camera.own_depth import ALIGNED_NAME
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.messages.drivers import LAYOUTS, Layout
from cortex_vision_ros.messages.types import CLOUD, COMPRESSED, IMAGE
from cortex_vision_ros.parameters.nodes import NAMESPACE

# image_transport's endings, best first. Depth under /compressed is whole only if it is a PNG.
IMAGE_TRANSPORTS = ("", "/compressed", "/zstd")
DEPTH_TRANSPORTS = ("", "/compressedDepth", "/zstd", "/compressed")
VIDEO_TRANSPORTS = ("/ffmpeg", "/theora", "/foxglove", "/h264", "/h265")  # not read

LEFT_RIGHT_WORDS = (
    ("left", "right"),
    ("Left", "Right"),
    ("cam0", "cam1"),
    ("infra1", "infra2"),
    ("Infrared_1", "Infrared_2"),
    ("fisheye1", "fisheye2"),
    ("image_0", "image_1"),
)
# The words that say what a topic carries. Its other words say which camera it is.
_KIND_WORDS = re.compile(
    "left|right|cam0|infra1|infrared|fisheye1|ir|rgb|colou?r|gr[ae]y|mono|depth|stereo"
    "|image|raw|rect|rectified|data|aligned|registered|to"
)
_GREY = re.compile(r"infra|fisheye|gr[ae]y|mono|(?<![a-z])ir(?![a-z])", re.I)
_DEPTH = re.compile(r"(?<!to_)depth|/stereo/image_raw$", re.I)  # the second is an OAK's
_NO_LEFT_IMAGE = re.compile(r"depth|right|/stereo(_raw)?/image|disparity|confidence|mask", re.I)


class _Rank(NamedTuple):
    """The drawbacks of one way to use a camera, worst first. The least rank is the best."""

    maybe_unaligned: bool
    is_grey: bool
    uses_own_depth: bool
    is_raw: bool


@dataclass(frozen=True)
class _Candidate:
    layout: Layout
    camera: tuple[str, ...]
    rank: _Rank


def image_topics_of(settings: RetinaSettings) -> list[str]:
    """The left images' topic, and the right images' or the depth's unless one topic carries both."""
    if settings.side_by_side:
        if settings.depth:
            raise InputError(f"depth is {settings.depth}, but a side-by-side camera has none: clear one of the two")
        return [settings.left]
    if settings.takes_cloud:
        return [settings.left]
    second = settings.depth or settings.right
    if not second.strip():
        raise InputError("right is empty: give the right image's topic, or `depth`, or set `side_by_side`")
    if second == settings.left:
        raise InputError(f"both images are {settings.left}: give two topics, or set `side_by_side`")
    return [settings.left, second]


def image_kinds(settings: RetinaSettings) -> tuple[str, ...]:
    """The message types that those topics may have. An image in a cloud's place is received, so as to be named."""
    return (CLOUD, IMAGE, COMPRESSED) if settings.takes_cloud else (IMAGE, COMPRESSED)


def info_topics(image_topics: Sequence[str]) -> list[list[str]]:
    """For each image, the names that its camera_info may have, best first."""
    bases = [_without_transport(topic) for topic in image_topics]
    above = [f"{_parent(_parent(base))}/camera_info" for base in bases]
    names = []
    for base, one_level_up in zip(bases, above, strict=True):
        own = [f"{_parent(base)}/camera_info", f"{base}/camera_info"]  # as ROS has it, and as ZED's wrapper also does
        if base.endswith("/image/data"):  # recorded by RealSense's viewer
            own.append(f"{base.removesuffix('/image/data')}/info/camera_info")
        elif re.search("left|right", _parent(one_level_up)) and above.count(one_level_up) == 1:
            own.append(one_level_up)  # as in /left/mono/image
        names.append(own)
    return names


def with_spellings(settings: RetinaSettings, topics: Collection[str]) -> RetinaSettings:
    """The settings with their camera's topics as they are named among `topics`, or unchanged if they are not there.

    A topic may have a transport's ending, or lack its first slash. A preset's may be its driver's other ones.
    """
    for layout in _layouts_of(settings):
        resolved = {role: _find_topic(role, name, topics) for role, name in layout.topics().items()}
        if all(resolved.values()):
            return settings.changed(layout.parameters() | resolved)
    return settings


def with_topics_of(
    topics: Collection[str], settings: RetinaSettings, others: Collection[str] = (), clouds: Collection[str] = ()
) -> RetinaSettings:
    """The camera that the settings name or, if they name none, the one that there is. Else an InputError.

    `topics` carry images that can be read. One of the `clouds` is taken if it is named, or if the images make no
    camera. The `others` only serve to say what is wrong.
    """
    for name in (settings.left, settings.depth):
        if name and (cloud := _find_topic("left", name, clouds)):
            return settings.changed(Layout(cloud, depth=cloud).parameters())
    try:
        if _layout_of(settings) == _layout_of(RetinaSettings()):
            return with_spellings(settings.changed(_only_camera(topics, clouds).parameters()), topics)
        settings = with_spellings(settings, topics)
        for role, name in zip(_layout_of(settings).topics(), image_topics_of(settings), strict=False):
            if name not in topics:
                present = ", ".join(sorted(topics)) or "none, since there are none"
                raise InputError(f"there is no image topic {name}: give --{role} one of {present}")
        return settings
    except InputError as error:
        videos = [topic for topic in sorted(others) if topic.endswith(VIDEO_TRANSPORTS)]
        videos = [topic for topic in videos if not _find_topic("left", _parent(topic), topics)]
        if not videos:
            raise
        raise InputError(
            f"{error}. Video streams such as {videos[0]} are not read: decode them with image_transport's republish"
        ) from None


def _layout_of(settings: RetinaSettings) -> Layout:
    if settings.side_by_side:
        return Layout(settings.left)
    if settings.depth:
        return Layout(settings.left, depth=settings.depth)
    return Layout(settings.left, right=settings.right)


def _layouts_of(settings: RetinaSettings) -> Sequence[Layout]:
    """The driver's others are tried only while the topics are its preset's, and not the user's."""
    own = _layout_of(settings)
    known = LAYOUTS.get(settings.driver, ())
    if known and own.topics() == known[0].topics():
        return [own, *known[1:]]
    return [own]


def _find_topic(role: str, name: str, topics: Collection[str]) -> str:
    for base in (name, "/" + name.lstrip("/"), name.lstrip("/")):
        for ending in DEPTH_TRANSPORTS if role == "depth" else IMAGE_TRANSPORTS:
            if base + ending in topics:
                return base + ending
    return ""


def _only_camera(topics: Collection[str], clouds: Collection[str]) -> Layout:
    foreign = [topic for topic in topics if not _is_ours(topic) and not topic.endswith(VIDEO_TRANSPORTS)]
    bases = sorted({_without_transport(topic) for topic in foreign})
    images = [base for base in bases if _find_topic("left", base, foreign)]
    best: dict[tuple[str, ...], Layout] = {}
    candidates = [*_stereo_pairs(images), *_with_own_depth(images, bases)]
    for candidate in sorted(candidates, key=lambda candidate: candidate.rank):
        best.setdefault(candidate.camera, candidate.layout)
    if not best:
        best = {(cloud,): Layout(cloud, depth=cloud) for cloud in sorted(clouds) if not _is_ours(cloud)}
    if len(best) > 1:
        choices = [_as_options(layout) for layout in best.values()]
        raise InputError(f"there are several cameras, so choose one: {'; or '.join(choices)}")
    if not best:
        raise InputError(
            f"there is no stereo pair among the image topics ({', '.join(sorted(topics)) or 'none'}): "
            "give --left, and --right or --depth"
        )
    return next(iter(best.values()))


def _as_options(layout: Layout) -> str:
    return " ".join(f"--{role} {name}" for role, name in layout.topics().items())


def _is_ours(topic: str) -> bool:
    return topic.startswith(f"{NAMESPACE}/")


def _stereo_pairs(images: list[str]) -> Iterator[_Candidate]:
    for left in images:
        for left_word, right_word in LEFT_RIGHT_WORDS:
            right = left.replace(left_word, right_word)
            if right != left and right in images and not _DEPTH.search(_last_two_names(left)):
                is_grey = bool(_GREY.search(left))
                is_raw = not RetinaSettings(left=left).takes_rectified
                rank = _Rank(maybe_unaligned=False, is_grey=is_grey, uses_own_depth=False, is_raw=is_raw)
                yield _Candidate(Layout(left, right=right), _camera_of(left), rank)


def _with_own_depth(images: list[str], bases: list[str]) -> Iterator[_Candidate]:
    """Aligned depth is better than a grey pair, which a projector may dot. Depth that may not be aligned is last."""
    for depth in bases:
        if not _DEPTH.search(_last_two_names(depth)):
            continue
        for left in images:
            if _camera_of(left) != _camera_of(depth) or _NO_LEFT_IMAGE.search(_last_two_names(left)):
                continue
            if "/right/" in left and "/right/" not in depth:
                continue
            rank = _Rank(
                maybe_unaligned=not ALIGNED_NAME.search(depth),
                is_grey=bool(_GREY.search(left)),
                uses_own_depth=True,
                is_raw=not RetinaSettings(left=left).takes_rectified,
            )
            yield _Candidate(Layout(left, depth=depth), _camera_of(left), rank)


def _camera_of(topic: str) -> tuple[str, ...]:
    topic = re.sub(r"/sensor_\d+/[A-Za-z]+_\d+/", "/", topic)  # RealSense's viewer numbers a device's parts
    return tuple(word for word in re.split("[/_]", topic.lower()) if word and not _KIND_WORDS.fullmatch(word))


def _last_two_names(topic: str) -> str:
    """What the topic carries, without a namespace such as /depth_camera. Gazebo's has only two names."""
    names = topic.removesuffix("/data").split("/")[-2:]
    return "/" + "/".join(name for name in names if not re.search("cam(era)?$", name))


def _without_transport(topic: str) -> str:
    return _parent(topic) if topic.endswith(DEPTH_TRANSPORTS[1:]) else topic


def _parent(topic: str) -> str:
    return topic.rpartition("/")[0]
