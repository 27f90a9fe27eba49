"""What users have taught, in one SQLite file. Its transactions survive a kill, a full disk and a second teacher."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.files import data_folder
from cortex_vision_ros.base.images import Array, decode, metres_from
from cortex_vision_ros.base.settings import check_name
from cortex_vision_ros.gist.scene import Context
from cortex_vision_ros.recognition import vocabulary
from cortex_vision_ros.recognition.recogniser import MOST_VIEWS, checked_name
from cortex_vision_ros.recognition.views import View

APPLICATION_ID, FORMAT = 0x43565247, 1  # "CVRG"
KINDS = ("object", "face", "scene")
PATIENCE = 60  # seconds to wait for another teacher

_SCHEMA = (
    "CREATE TABLE things (name TEXT PRIMARY KEY, kind TEXT NOT NULL, reach REAL NOT NULL, expected TEXT NOT NULL)",
    """CREATE TABLE views (id INTEGER PRIMARY KEY AUTOINCREMENT, image BLOB NOT NULL, mask BLOB, depth BLOB,
        name TEXT NOT NULL REFERENCES things ON UPDATE CASCADE ON DELETE CASCADE)""",
    "CREATE TABLE revision AS SELECT 0 AS number",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)


@dataclass(frozen=True)
class Thing:
    kind: str
    view_count: int
    context: Context


@dataclass(frozen=True)
class Catalogue:
    revision: int = 0
    things: dict[str, Thing] = field(default_factory=dict)

    @property
    def categories(self) -> list[str]:
        """Every name that an object can be given."""
        return [*(name for name, thing in self.things.items() if thing.kind != "scene"), *vocabulary.WORDS]

    def context_of(self, scene: str) -> Context:
        return self.things[scene].context if scene in self.things else Context()


class Gallery:
    def __init__(self, path: str | Path = "", patience: float = PATIENCE) -> None:
        self.path = Path(path).expanduser() if path else data_folder() / "gallery.db"
        self._patience = patience
        self._decoded: dict[bytes, View] = {}
        self._signature: object = "never read"

    def changed(self) -> bool:
        """Since this was last asked."""
        status = self.path.stat() if self.path.is_file() else None
        last, self._signature = self._signature, status and (status.st_mtime_ns, status.st_size, status.st_ino)
        return last != self._signature

    def catalogue(self) -> Catalogue:
        with self._transaction() as database:
            rows = database.execute(
                "SELECT name, kind, count(id), reach, expected FROM things JOIN views USING (name) GROUP BY name"
            )
            things = {
                name: Thing(kind, count, Context(reach, tuple(json.loads(expected))))
                for name, kind, count, reach, expected in rows
            }
            return Catalogue(database.execute("SELECT number FROM revision").fetchone()[0], things)

    def views(self, kind: str) -> dict[str, list[View]]:
        """A view that was read before is the same object, so its features need not be worked out again."""
        found: dict[str, list[View]] = {}
        with self._transaction() as database:
            query = "SELECT name, image, mask, depth FROM views JOIN things USING (name) WHERE kind = ? ORDER BY id"
            for name, *blobs in database.execute(query, (kind,)):
                key = hashlib.sha256(b"".join(blob or b"" for blob in blobs)).digest()
                if key not in self._decoded:
                    self._decoded[key] = _view(*blobs)
                found.setdefault(name, []).append(self._decoded[key])
        return found

    def scenes(self) -> dict[str, list[Array]]:
        return {name: [view.image for view in views] for name, views in self.views("scene").items()}

    def teach(self, name: str, views: list[View], kind: str = "object", context: Context | None = None) -> None:
        name, rows = checked_name(name), [_blobs(view) for view in views]
        check_name(kind, list(KINDS), "kind")
        if not views:
            raise InputError(f"there are no views of {name!r} to learn from")
        with self._transaction(write=True) as database:
            database.execute("INSERT OR IGNORE INTO things VALUES (?, ?, 0, '[]')", (name, kind))
            if (known := database.execute("SELECT kind FROM things WHERE name = ?", (name,)).fetchone()[0]) != kind:
                raise InputError(
                    f"{name!r} is already taught as kind {known}, not {kind}: choose another name, or forget it"
                )
            if context:
                database.execute(
                    "UPDATE things SET reach = ?, expected = ? WHERE name = ?",
                    (context.reach, json.dumps(context.expected), name),
                )
            database.executemany(
                "INSERT INTO views (image, mask, depth, name) VALUES (?, ?, ?, ?)", [(*row, name) for row in rows]
            )
            if (count := database.execute("SELECT count(*) FROM views").fetchone()[0]) > MOST_VIEWS:
                raise InputError(
                    f"that would make {count} views, and the limit is {MOST_VIEWS}: teach fewer, or forget some"
                )

    def rename(self, old: str, new: str) -> None:
        with self._transaction(write=True) as database:
            if database.execute("SELECT 1 FROM things WHERE name = ?", (checked_name(new),)).fetchone():
                raise InputError(f"{new!r} is taught already: forget it first, or choose another name")
            database.execute("UPDATE things SET name = ? WHERE name = ?", (checked_name(new), _taught(database, old)))

    def forget(self, name: str) -> None:
        with self._transaction(write=True) as database:
            database.execute("DELETE FROM things WHERE name = ?", (_taught(database, name),))

    @contextmanager
    def _transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        """Reading a gallery that does not exist yet reads an empty one, and leaves no file."""
        try:
            if write and not self.path.exists():
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.path.touch(0o600)  # it may hold faces
            place = self.path if write or (self.path.exists() and self.path.stat().st_size) else ":memory:"
            with closing(sqlite3.connect(place, self._patience, isolation_level=None)) as database:
                database.execute("PRAGMA foreign_keys = ON")
                database.execute("PRAGMA secure_delete = ON")
                database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                self._check_format(database)
                yield database
                if write:
                    database.execute("UPDATE revision SET number = number + 1")
                    database.execute("COMMIT")
        except (sqlite3.Error, OSError) as error:
            raise InputError(
                f"cannot use the gallery {self.path}, which is unchanged: {error}. Check the path and the disk"
            ) from None

    def _check_format(self, database: sqlite3.Connection) -> None:
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            for statement in _SCHEMA:
                database.execute(statement)
        application, version = (
            database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")
        )
        if application != APPLICATION_ID:
            raise InputError(f"{self.path} is another program's database: give a gallery, or a path for a new one")
        if version > FORMAT:
            raise InputError(
                f"{self.path} is a gallery of format {version}, newer than {FORMAT}: upgrade cortex_vision_ros"
            )


def _taught(database: sqlite3.Connection, name: str) -> str:
    names = [row[0] for row in database.execute("SELECT name FROM things")]
    if not names:
        raise InputError(f"there is no taught name {name!r}: the gallery is empty")
    check_name(checked_name(name), names, "taught name")
    return checked_name(name)


def _png(plane: Array | None) -> bytes | None:
    return None if plane is None else cv2.imencode(".png", plane)[1].tobytes()


def _blobs(view: View) -> tuple[bytes | None, ...]:
    millimetres = (
        None if view.depth is None else np.where(view.depth < 65, np.rint(view.depth * 1000), 0).astype(np.uint16)
    )
    return _png(view.image), _png(None if view.mask is None else view.mask.view(np.uint8)), _png(millimetres)


def _view(*blobs: bytes | None) -> View:
    image, mask, millimetres = (None if blob is None else decode(blob, "a view in the gallery") for blob in blobs)
    return View(
        np.asarray(image), None if mask is None else mask > 0, None if millimetres is None else metres_from(millimetres)
    )
