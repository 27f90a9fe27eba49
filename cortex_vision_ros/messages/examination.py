"""What a sample of a camera's messages says about it, live or from a bag."""

from collections import defaultdict, deque
from dataclasses import dataclass, field

import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.camera.retina import Frame, Retina, row_offset
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.messages.camera_input import CameraInput, Exposure
from cortex_vision_ros.messages.types import Message, stamp_of
from cortex_vision_ros.stereo.depth import Depth, DepthSettings, depth_of

EXPOSURES_KEPT = 3
# Shares of the image that have depth.
SPARSE = 0.3
NEXT_TO_NONE = 0.03
SPARSE_ADVICE = (
    "little of the image has depth: check the lenses, the light, that left is left, and that "
    "the view has texture beyond `nearest`"
)

Fact = tuple[str, str]  # a name and a value


@dataclass
class Findings:
    facts: list[Fact] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


class Examination:
    def __init__(self, camera: CameraInput) -> None:
        self.camera = camera
        self._stamps: dict[str, list[int]] = defaultdict(list)
        self._formats: dict[str, str] = {}
        self._exposures: deque[Exposure] = deque(maxlen=EXPOSURES_KEPT)
        self._skews_ns: list[int] = []

    def add(self, topic: str, message: Message, arrival_ns: int) -> None:
        if topic in self.camera.image_topics:
            self._stamps[topic].append(stamp_of(message))
            self._formats[topic] = _format_of(message)
        exposure = self.camera.add(topic, message, arrival_ns)
        if exposure:
            self._exposures.append(exposure)
            self._skews_ns.append(abs(exposure.skew))

    def conclude(self, settings: DepthSettings, workspace_nearest: float) -> Findings:
        """`workspace_nearest` is in metres."""
        found = Findings()
        for topic in self.camera.image_topics:
            self._describe_topic(found, topic)
        if found.faults:
            return found
        if not self._exposures or self.camera.two_cameras or self.camera.is_frozen:
            found.faults.append(self.camera.why_silent)
            return found
        found.facts.append(("stamp skew", f"{np.median(self._skews_ns) / 1e6:.1f} ms"))
        try:
            self._look(found, settings, workspace_nearest)
        except InputError as error:
            found.faults.append(str(error))
        return found

    def _describe_topic(self, found: Findings, topic: str) -> None:
        stamps = self._stamps[topic]
        if not stamps:
            found.facts.append((topic, "silent"))
            found.faults.append(
                f"no images come on {topic}: start its driver, with config/fastdds.xml if it is best effort"
            )
            return
        seconds = (max(stamps) - min(stamps)) / 1e9
        rate = f"{(len(stamps) - 1) / seconds:.1f} Hz" if seconds else "no rate"
        found.facts.append((topic, f"{self._formats[topic]}, {rate}"))
        if len(stamps) > 1 and (0 in stamps or len(set(stamps)) < len(stamps)):
            found.advice.append(f"the stamps on {topic} are zero or stuck, so new images take their time of arrival")

    def _look(self, found: Findings, settings: DepthSettings, workspace_nearest: float) -> None:
        retina = Retina(self.camera.settings)
        frames = [retina.update(self.camera.decoded(exposure)) for exposure in self._exposures]
        frame = frames[-1]  # the earlier ones let the retina see whether the head is still
        found.facts.append(("frame", frame.frame_id))
        if frame.warning:
            found.advice.append(frame.warning)
        if frame.fault:
            found.faults.append(frame.fault)
        if frame.rig is None:
            return
        if not self.camera.settings.depth:
            found.facts.append(("baseline", f"{frame.rig.baseline:.4f} m, focal length {frame.rig.focal:.1f} px"))
            found.facts.append(("rows", _rows(frame, frame.rig)))
        depth = depth_of(frame, settings, workspace_nearest)
        if depth is None:
            return
        if frame.right is not None:
            found.facts.append(("nearest", f"{depth.nearest:.2f} m can be measured; the parameter `nearest` sets it"))
        _describe_depth(found, depth)


def _format_of(message: Message) -> str:
    if hasattr(message, "format"):
        return str(message.format) or "compressed"
    return f"{getattr(message, 'encoding', 'cloud')} {message.width}x{message.height}"


def _rows(frame: Frame, rig: StereoRig) -> str:
    rows = row_offset(frame, rig)
    return f"line up to {rows.typical:.2f} px, over {rows.matches} patches" if rows else "could not be measured"


def _describe_depth(found: Findings, depth: Depth) -> None:
    known = depth.metres[np.isfinite(depth.metres)]
    share = len(known) / depth.metres.size
    median = f", median {np.median(known):.2f} m" if len(known) else ""
    found.facts.append(("depth", f"{share:.0%} of the image{median}"))
    if share < NEXT_TO_NONE:
        found.faults.append(SPARSE_ADVICE)
    elif share < SPARSE:
        found.advice.append(SPARSE_ADVICE)
