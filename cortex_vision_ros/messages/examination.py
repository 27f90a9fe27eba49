"""What a sample of a camera's messages says about it, live or from a bag."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.camera.retina import Frame, Retina, row_offset
from cortex_vision_ros.messages.camera_input import CameraInput, Exposure
from cortex_vision_ros.messages.types import Message, stamp_of
from cortex_vision_ros.segregation.segregate import SegregationSettings
from cortex_vision_ros.stereo.depth import DepthSettings, depth_of

EXPOSURES_KEPT = 3
SPARSE = 0.3


@dataclass
class Findings:
    facts: list[tuple[str, str]] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


class Examination:
    def __init__(self, camera: CameraInput) -> None:
        self.camera = camera
        self._stamps: dict[str, list[int]] = defaultdict(list)
        self._formats: dict[str, str] = {}
        self._exposures: list[Exposure] = []
        self._skews: list[int] = []

    def add(self, topic: str, message: Message) -> None:
        if topic in self.camera.image_topics:
            self._stamps[topic].append(stamp_of(message))
            self._formats[topic] = getattr(message, "format", None) or (
                f"{getattr(message, 'encoding', 'compressed')} "
                f"{getattr(message, 'width', '')}x{getattr(message, 'height', '')}"
            )
        if exposure := self.camera.add(topic, message):
            self._exposures = [*self._exposures, exposure][-EXPOSURES_KEPT:]
            self._skews.append(abs(stamp_of(exposure.second or exposure.first) - exposure.stamp))

    def conclude(self, depth: DepthSettings) -> Findings:
        found = Findings()
        for topic in self.camera.image_topics:
            stamps = self._stamps[topic]
            rate = f"{(len(stamps) - 1) * 1e9 / np.ptp(stamps):.1f} Hz" if len(set(stamps)) > 1 else "no rate"
            found.facts.append((topic, f"{self._formats[topic]}, {rate}" if stamps else "silent"))
            found.faults += [
                f"no images come on {topic}: start its driver, with config/fastdds.xml if it is best effort"
            ] * (not stamps)
        if not self._exposures:
            found.faults = found.faults or [self.camera.pairer.why_unpaired]
            return found
        found.facts.append(("stamp skew", f"{np.median(self._skews) / 1e6:.1f} ms"))
        try:
            self._look(found, depth)
        except InputError as error:
            found.faults.append(str(error))
        return found

    def _look(self, found: Findings, settings: DepthSettings) -> None:
        retina = Retina(self.camera.settings)
        frame = [
            retina.update(replace(e, rig=self.camera.rig, fault=self.camera.fault).decoded()) for e in self._exposures
        ][-1]
        found.facts.append(("frame", frame.frame_id or "none"))
        found.advice += [frame.warning] * bool(frame.warning) + [
            "the images have no frame_id: set the parameter `frame_id`"
        ] * (not frame.frame_id)
        found.faults += [frame.fault] * bool(frame.fault)
        if frame.rig and not self.camera.settings.depth:
            found.facts.append(("baseline", f"{frame.rig.baseline:.4f} m, focal length {frame.rig.focal:.1f} px"))
            found.facts.append(("rows", _rows(frame)))
        if frame.rig and (depth := depth_of(frame, settings, SegregationSettings.nearest)):
            known = depth.metres[np.isfinite(depth.metres)]
            if frame.right is not None:
                found.facts.append(
                    (
                        "nearest",
                        (
                            f"{frame.rig.focal * frame.rig.baseline / depth.search[1]:.2f} m can be "
                            "measured; the parameter `nearest` sets it"
                        ),
                    )
                )
            share = len(known) / depth.metres.size
            found.facts.append(
                ("depth", f"{share:.0%} of the image" + (f", median {np.median(known):.2f} m" if len(known) else ""))
            )
            sparse = (
                "little of the image has depth: check the lenses, the light, that left is left, and that "
                "the view has texture beyond `nearest`"
            )
            (found.faults if share < SPARSE / 10 else found.advice).extend([sparse] * (share < SPARSE))


def _rows(frame: Frame) -> str:
    rows = row_offset(frame, frame.rig) if frame.rig else None
    return f"line up to {rows.typical:.2f} px, over {rows.matches} patches" if rows else "could not be measured"
