"""What a sample of a camera's messages says about it, live or from a bag."""

from collections import defaultdict, deque
from dataclasses import dataclass, field

import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.camera.retina import Frame, Retina, row_error
from cortex_vision_ros.messages.camera_input import CameraInput, Exposure
from cortex_vision_ros.messages.types import Message, stamp_of
from cortex_vision_ros.stereo.depth import Depth, DepthSettings, depth_of

EXPOSURES_KEPT = 3  # the last is described; those before show whether the camera is still
# Shares of the image that have depth.
SPARSE_DEPTH_SHARE = 0.3  # less gives advice
MIN_DEPTH_SHARE = 0.03  # less is a fault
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

    def add(self, topic: str, message: Message, arrival_ns: int) -> Exposure | None:
        """The exposure that the message completes, if any."""
        if topic in self.camera.image_topics:
            self._stamps[topic].append(stamp_of(message))
            self._formats[topic] = _format_of(message)
        exposure = self.camera.add(topic, message, arrival_ns)
        if exposure:
            self._exposures.append(exposure)
            self._skews_ns.append(abs(exposure.skew))
        return exposure

    def conclude(self, settings: DepthSettings, workspace_nearest: float) -> Findings:
        """`workspace_nearest` is in metres."""
        findings = Findings()
        for topic in self.camera.image_topics:
            self._describe_topic(findings, topic)
        if findings.faults:
            return findings
        if not self._exposures or self.camera.two_cameras or self.camera.is_frozen:
            findings.faults.append(self.camera.why_silent)
            return findings
        findings.facts.append(("stamp skew", f"{np.median(self._skews_ns) / 1e6:.1f} ms"))
        try:
            self._describe_frame(findings, settings, workspace_nearest)
        except InputError as error:
            findings.faults.append(str(error))
        return findings

    def _describe_topic(self, findings: Findings, topic: str) -> None:
        stamps = self._stamps[topic]
        if not stamps:
            findings.facts.append((topic, "silent"))
            findings.faults.append(
                f"no images come on {topic}: start its driver, with config/fastdds.xml if it is best effort"
            )
            return
        gaps_s = np.diff(stamps) / 1e9
        gaps_s = gaps_s[gaps_s >= 0]  # time jumps back where a bag loops
        rate = f"{1 / gaps_s.mean():.1f} Hz" if gaps_s.any() else "no rate"
        findings.facts.append((topic, f"{self._formats[topic]}, {rate}"))
        if len(stamps) > 1 and (0 in stamps or not gaps_s.all()):
            findings.advice.append(f"the stamps on {topic} are zero or stuck, so new images take their time of arrival")

    def _describe_frame(self, findings: Findings, settings: DepthSettings, workspace_nearest: float) -> None:
        retina = Retina(self.camera.settings)
        frames = [retina.update(self.camera.decoded(exposure)) for exposure in self._exposures]
        frame = frames[-1]
        findings.facts.append(("frame", frame.frame_id))
        if frame.warning:
            findings.advice.append(frame.warning)
        if frame.fault:
            findings.faults.append(frame.fault)
        if frame.rig is None:
            return
        if not self.camera.settings.depth:
            findings.facts.append(("baseline", f"{frame.rig.baseline:.4f} m, focal length {frame.rig.focal:.1f} px"))
            findings.facts.append(("rows", _describe_rows(frame)))
        depth = depth_of(frame, settings, workspace_nearest)
        if depth is None:
            return
        if frame.right is not None:
            findings.facts.append(
                ("nearest", f"{depth.nearest:.2f} m can be measured; the parameter `nearest` sets it")
            )
        _describe_depth(findings, depth)


def _format_of(message: Message) -> str:
    if hasattr(message, "format"):
        return str(message.format) or "compressed"
    return f"{getattr(message, 'encoding', 'cloud')} {message.width}x{message.height}"


def _describe_rows(frame: Frame) -> str:
    rows = row_error(frame)
    if rows is None:
        return "could not be measured"
    return f"line up to {rows.median_px:.2f} px, over {rows.matches} patches"


def _describe_depth(findings: Findings, depth: Depth) -> None:
    valid = depth.metres[np.isfinite(depth.metres)]
    share = len(valid) / depth.metres.size
    median = f", median {np.median(valid):.2f} m" if len(valid) else ""
    findings.facts.append(("depth", f"{share:.0%} of the image{median}"))
    if share < MIN_DEPTH_SHARE:
        findings.faults.append(SPARSE_ADVICE)
    elif share < SPARSE_DEPTH_SHARE:
        findings.advice.append(SPARSE_ADVICE)
