"""The world's objects and supports in a file, so that they outlast a restart. docs/world.md gives the format."""

import base64
import json
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.faults import NO_FAULT, Fault, FaultCode
from cortex_vision_ros.base.files import read_text, write_atomically
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.model import check_rotation, numbers
from cortex_vision_ros.motion.egomotion import Motion
from cortex_vision_ros.segregation.objects import Support
from cortex_vision_ros.world.objects import WorldObject
from cortex_vision_ros.world.velocity import WINDOW

FORMAT = "cortex_vision_ros world"
VERSION = 1  # raise it, and migrate, if the naming model or the layout of an appearance changes too
MAX_BYTES = 32 << 20  # several times what the most objects take
MOVED = 0.01  # metres, from which an object's new place is saved within MOVED_PERIOD_S
MOVED_PERIOD_S = 1.0
PERIOD_S = 10.0  # at which all else is saved, such as when each was last seen


@dataclass(frozen=True)
class StoredWorld:
    objects: list[WorldObject]
    supports: list[Support]


class WorldFile:
    """Raises an InputError, and leaves the file alone, unless it is missing or is a world in this fixed frame."""

    def __init__(self, path: Path, fixed_frame: str, background: Executor | None = None) -> None:
        self.path = path
        self.fixed_frame = fixed_frame
        self.failure = ""  # of the last attempt to save
        self._background = background
        self._job: Future[None] | None = None
        self._identity = _identity_of(path)
        self.stored = _read(path, fixed_frame) if self._identity else StoredWorld([], [])
        self._saved = self.stored.objects
        self._saved_at = -np.inf
        self._is_in_its_frame = True
        self._is_taken_up = False

    @property
    def fault(self) -> Fault:
        if not self._is_in_its_frame:
            return Fault(FaultCode.NOT_SAVED, "`world_file` is not used without the camera's pose in `fixed_frame`")
        return Fault(FaultCode.NOT_SAVED, self.failure) if self.failure else NO_FAULT

    def begin_frame(self, motion: Motion) -> StoredWorld | None:
        """Gives what was stored, once: in the first frame that has a pose. One in no named frame is taken for ours."""
        self._is_in_its_frame = motion.pose is not None and motion.fixed_frame in ("", self.fixed_frame)
        if self._is_taken_up or not self._is_in_its_frame:
            return None
        self._is_taken_up = True
        latest = motion.stamp - round(WINDOW * 1e9)  # a simulator's clock starts again, and none may be in its future
        objects = [replace(thing, last_seen_stamp=min(thing.last_seen_stamp, latest)) for thing in self.stored.objects]
        return replace(self.stored, objects=objects)

    def save_if_due(self, objects: list[WorldObject], supports: list[Support], now_s: float) -> None:
        """At once if an object has come, gone or been renamed."""
        if not self._is_in_its_frame or (self._job and not self._job.done()):
            return
        world = StoredWorld(
            [thing for thing in objects if not thing.is_a_person and not thing.is_held],
            [support for support in supports if not support.track_id],
        )
        waited = now_s - self._saved_at
        if _names(world.objects) == _names(self._saved) and waited < PERIOD_S:
            shifts = [now.center - then.center for now, then in zip(world.objects, self._saved, strict=True)]
            if waited < MOVED_PERIOD_S or not (self.failure or (np.abs(shifts) > MOVED).any()):
                return
        self._saved_at = now_s
        self.save(world)

    def save(self, world: StoredWorld) -> None:
        self._saved = world.objects
        if self._background:
            self._job = self._background.submit(self._write, world)
        else:
            self._write(world)

    def wait(self) -> None:
        """Until what was to be saved has been."""
        if self._job:
            self._job.result()

    def _write(self, world: StoredWorld) -> None:
        content = {
            "format": FORMAT,
            "version": VERSION,
            "fixed_frame": self.fixed_frame,
            "objects": [_object_fields(thing) for thing in world.objects],
            "supports": [_box_fields(support) | {"id": support.support_id} for support in world.supports],
        }
        try:
            if _identity_of(self.path) not in (self._identity, None):
                raise InputError("another program has written it: give each its own `world_file`")
            self.path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self.path.resolve(), json.dumps(content).encode())
            self._identity = _identity_of(self.path)
            self.failure = ""
        except (OSError, InputError) as error:
            self.failure = f"the world is not being saved, and {self.path} is left as it was: {error}"


def _identity_of(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}): check `world_file`") from None
    return status.st_ino, status.st_mtime_ns


def _names(objects: list[WorldObject]) -> list[tuple[int, str]]:
    return [(thing.track_id, thing.category) for thing in objects]


def _box_fields(box: WorldObject | Support) -> dict[str, Any]:
    return {"center": box.center.tolist(), "size": box.size.tolist(), "axes": box.axes.tolist()}


def _object_fields(thing: WorldObject) -> dict[str, Any]:
    return _box_fields(thing) | {
        "id": thing.track_id,
        "last_seen_ns": thing.last_seen_stamp,
        "ranking": [[name, float(score)] for name, score in thing.ranking],
        "uncertainty": thing.uncertainty,
        "colour": thing.colour.tolist(),
        "appearance": base64.b64encode(thing.appearance.astype("<f2").tobytes()).decode(),
    }


def _read(path: Path, fixed_frame: str) -> StoredWorld:
    text = read_text(path, MAX_BYTES)
    if not text.strip():
        return StoredWorld([], [])
    try:
        content = json.loads(text)
        if content["format"] != FORMAT:
            raise ValueError(f"its format is {content['format']!r:.40}")
        version = int(content["version"])
        stored_frame = content["fixed_frame"] if version == VERSION else None
        if stored_frame == fixed_frame:
            return StoredWorld(list(map(_object_of, content["objects"])), list(map(_support_of, content["supports"])))
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not a saved world ({cause}): give `world_file` another path") from None
    if version != VERSION:
        raise InputError(f"{path} has format version {version}, and this release reads {VERSION}: upgrade")
    raise InputError(
        f"{path} is in the fixed frame {stored_frame!r:.60}, and `fixed_frame` is {fixed_frame!r}: "
        "set that frame, or give `world_file` another path"
    )


def _box_of(fields: dict[str, Any], sides: int) -> tuple[Array, Array, Array]:
    axes = numbers(fields["axes"], "axes", 3, 3)
    check_rotation(axes, "axes")
    size = numbers(fields["size"], "size", sides)
    if size.min() < 0:
        raise ValueError(f"size is {size.tolist()}")
    return numbers(fields["center"], "center", 3), size, axes


def _support_of(fields: dict[str, Any]) -> Support:
    center, size, axes = _box_of(fields, 2)
    return Support(center, axes, size, int(fields["id"]), is_in_view=False)


def _object_of(fields: dict[str, Any]) -> WorldObject:
    center, size, axes = _box_of(fields, 3)
    stamp = int(fields["last_seen_ns"])
    best, *others = ((str(name), float(score)) for name, score in fields["ranking"])
    return WorldObject(
        track_id=int(fields["id"]),
        current_track_id=int(fields["id"]),
        center=center,
        size=size,
        axes=axes,
        velocity=np.zeros(3),
        velocity_deviation=np.inf,
        last_seen=stamp / 1e9,
        last_seen_stamp=stamp,
        ranking=(best, *others),
        uncertainty=float(fields["uncertainty"]),
        curiosity=1.0,
        is_a_face=False,
        awaits_name=False,
        colour=numbers(fields["colour"], "colour", 3),
        appearance=np.frombuffer(base64.b64decode(fields["appearance"], validate=True), "<f2"),
    )
