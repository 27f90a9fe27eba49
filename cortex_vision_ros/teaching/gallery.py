"""What users have taught, in one SQLite file.

Each change is one transaction, so it survives a kill, a full disk and a second writer. It stores views as PNG rather
than their features, so it outlasts a change of model.
"""

import hashlib
import json
import os
import sqlite3
import stat
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.files import data_folder
from cortex_vision_ros.base.images import Array, decode, metres_from
from cortex_vision_ros.base.settings import check_name
from cortex_vision_ros.gist.scene import Context
from cortex_vision_ros.segregation.objects import UNKNOWN
from cortex_vision_ros.teaching.views import ObjectView, StoredView

APPLICATION_ID = 0x43565247  # "CVRG"
FORMAT = 1
KINDS = ("object", "face", "scene")
MAX_VIEWS = 4000  # the `deep` recogniser's kernel matrix then takes 256 MB
LONGEST_NAME = 200  # characters
LOCK_TIMEOUT_S = 60  # to wait for another writer
MAX_DEPTH_M = 65  # to fit in 16 bits of millimetres

_SCHEMA = (
    "CREATE TABLE things (name TEXT PRIMARY KEY, kind TEXT NOT NULL, reach REAL NOT NULL, expected TEXT NOT NULL)",
    """CREATE TABLE views (id INTEGER PRIMARY KEY AUTOINCREMENT, image BLOB NOT NULL, mask BLOB, depth BLOB,
        name TEXT NOT NULL REFERENCES things ON UPDATE CASCADE ON DELETE CASCADE)""",
    "CREATE TABLE revision AS SELECT 0 AS number",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)


@dataclass(frozen=True)
class GalleryEntry:
    kind: str  # one of KINDS
    view_count: int
    context: Context


@dataclass(frozen=True)
class Catalogue:
    """What a gallery holds, without the pictures."""

    revision: int = 0  # counts the changes
    entries: dict[str, GalleryEntry] = field(default_factory=dict)


class Gallery:
    """A file that does not exist yet is an empty gallery. Whatever else is wrong with it is an InputError.

    `path` is absolute, so it names the same file in every process and after a change of directory.
    """

    def __init__(self, path: str | Path = "", patience: float = LOCK_TIMEOUT_S) -> None:
        try:
            given = Path(path).expanduser() if path else data_folder() / "gallery.db"
            self.path = given.absolute()
        except (RuntimeError, OSError) as error:  # no home, or no working directory
            raise InputError(f"cannot find the gallery {str(path)!r} ({error}): give its full path") from None
        self._patience = patience
        self._decoded: dict[bytes, ObjectView] = {}
        self._last_signature: tuple[int, ...] | None = None

    def require_file(self) -> None:
        """For a gallery that the user named in order to read it, where a slip must not pass for an empty one."""
        if self._status() is None:
            raise InputError(f"there is no gallery {self.path}: {self._hint()}")

    def warn_if_missing(self) -> None:
        """For a run that may come before the first lesson. A path that is plainly a slip is refused."""
        if self._status() is not None:
            return
        if not self.path.parent.is_dir() or self._neighbours():
            self.require_file()
        warnings.warn(f"there is no gallery {self.path}, so nothing taught is known: check --gallery", stacklevel=2)

    def changed(self) -> bool:
        """Whether the file has changed since this was last asked. The first answer is yes."""
        status = self._status()
        signature = () if status is None else (status.st_mtime_ns, status.st_size, status.st_ino)
        has_changed = signature != self._last_signature
        self._last_signature = signature
        return has_changed

    def catalogue(self) -> Catalogue:
        query = "SELECT name, kind, count(id), reach, expected FROM things JOIN views USING (name) GROUP BY name"
        entries = {}
        with self._transaction() as database:
            for name, kind, view_count, reach, expected in database.execute(query):
                entries[name] = GalleryEntry(kind, view_count, Context(reach, tuple(json.loads(expected))))
            (revision,) = database.execute("SELECT number FROM revision").fetchone()
        return Catalogue(revision, entries)

    def views(self, kind: str) -> dict[str, list[ObjectView]]:
        """By name. A view that was read before is the same object, so its features need not be worked out again."""
        query = "SELECT name, image, mask, depth FROM views JOIN things USING (name) WHERE kind = ? ORDER BY id"
        found: dict[str, list[ObjectView]] = {}
        with self._transaction() as database:
            for name, image, mask, depth in database.execute(query, (kind,)):
                key = hashlib.sha256(image + (mask or b"") + (depth or b"")).digest()
                if key not in self._decoded:
                    self._decoded[key] = _decoded_view(image, mask, depth)
                found.setdefault(name, []).append(self._decoded[key])
        return found

    def stored(self, kind: str) -> dict[str, list[StoredView]]:
        """The same, with no picture decoded or held in memory."""
        query = "SELECT name, id, image, mask FROM views JOIN things USING (name) WHERE kind = ? ORDER BY id"
        found: dict[str, list[StoredView]] = {}
        with self._transaction() as database:
            for name, number, image, mask in database.execute(query, (kind,)):
                digest = hashlib.sha256(image + (mask or b"")).hexdigest()
                view = StoredView(str(self.path), number, digest, mask is not None, partial(self._view, number))
                found.setdefault(name, []).append(view)
        return found

    def numbered_views(self, name: str) -> dict[int, ObjectView]:
        """One name's views, by the numbers that `forget_view` takes. A number is never given out twice."""
        query = "SELECT id, image, mask, depth FROM views WHERE name = ? ORDER BY id"
        with self._transaction() as database:
            rows = database.execute(query, (_taught_name(database, name),))
            return {number: _decoded_view(*planes) for number, *planes in rows}

    def scenes(self) -> dict[str, list[Array]]:
        """The BGR pictures of each taught scene."""
        return {name: [view.image for view in views] for name, views in self.views("scene").items()}

    def teach(self, name: str, views: list[ObjectView], kind: str = "object", context: Context | None = None) -> None:
        """Add views to a name, which may be new."""
        name = checked_name(name)
        check_name(kind, list(KINDS), "kind")
        if not views:
            raise InputError(f"there are no views of {name!r} to learn from")
        rows = [(*_encoded_view(view), name) for view in views]

        with self._transaction(write=True) as database:
            database.execute("INSERT OR IGNORE INTO things VALUES (?, ?, 0, '[]')", (name, kind))
            (known_kind,) = database.execute("SELECT kind FROM things WHERE name = ?", (name,)).fetchone()
            if known_kind != kind:
                raise InputError(
                    f"{name!r} is already taught as kind {known_kind}, not {kind}: choose another name, or forget it"
                )
            if context:
                database.execute(
                    "UPDATE things SET reach = ?, expected = ? WHERE name = ?",
                    (context.reach, json.dumps(context.expected), name),
                )
            database.executemany("INSERT INTO views (image, mask, depth, name) VALUES (?, ?, ?, ?)", rows)
            (count,) = database.execute("SELECT count(*) FROM views").fetchone()
            if count > MAX_VIEWS:
                raise InputError(
                    f"that would make {count} views, and the limit is {MAX_VIEWS}: teach fewer, or forget some"
                )

    def rename(self, old: str, new: str) -> None:
        new = checked_name(new)
        self.require_file()
        with self._transaction(write=True) as database:
            if database.execute("SELECT 1 FROM things WHERE name = ?", (new,)).fetchone():
                raise InputError(f"{new!r} is taught already: forget it first, or choose another name")
            database.execute("UPDATE things SET name = ? WHERE name = ?", (new, _taught_name(database, old)))

    def forget(self, name: str) -> None:
        self.require_file()
        with self._transaction(write=True) as database:
            database.execute("DELETE FROM things WHERE name = ?", (_taught_name(database, name),))

    def forget_view(self, name: str, number: int) -> None:
        """The name goes with its last view."""
        self.require_file()
        with self._transaction(write=True) as database:
            name = _taught_name(database, name)
            numbers = [own for (own,) in database.execute("SELECT id FROM views WHERE name = ?", (name,))]
            if number not in numbers:
                raise InputError(f"{name!r} has no view {number}: `cortex-vision gallery views` lists its numbers")
            database.execute("DELETE FROM views WHERE id = ?", (number,))
            if len(numbers) == 1:
                database.execute("DELETE FROM things WHERE name = ?", (name,))

    def _view(self, number: int) -> ObjectView:
        with self._transaction() as database:
            planes = database.execute("SELECT image, mask, depth FROM views WHERE id = ?", (number,)).fetchone()
        if planes is None:
            raise InputError(f"view {number} left the gallery {self.path} while it was being read: try again")
        return _decoded_view(*planes)

    def _status(self) -> os.stat_result | None:
        """None if there is no such file yet."""
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return None
        except (OSError, ValueError) as error:  # ValueError: a null character in the path
            raise self._unusable(error) from None
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"the gallery {self.path} is not a file: give one, such as {self.path / 'gallery.db'}")
        return status

    def _unusable(self, error: Exception) -> InputError:
        cause = error.strerror if isinstance(error, OSError) else error
        return InputError(
            f"cannot use the gallery {self.path!s:.300}, which is unchanged: {cause}. "
            "Check the disk, or give another path as `gallery`"
        )

    def _neighbours(self) -> list[str]:
        """The names of the galleries in the same folder."""
        return sorted(path.name for path in self.path.parent.glob("*") if is_gallery(path))

    def _hint(self) -> str:
        neighbours = self._neighbours()
        if neighbours:
            return f"did you mean {' or '.join(neighbours[:3])}?"
        return "check the path, or teach something first"

    @contextmanager
    def _transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        """Reading a gallery that does not exist yet reads an empty one, and leaves no file."""
        status = self._status()
        is_empty = status is None or status.st_size == 0
        place = ":memory:" if is_empty and not write else self.path
        try:
            if write and status is None:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.path.touch(0o600)  # it may hold faces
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
            raise self._unusable(error) from None

    def _check_format(self, database: sqlite3.Connection) -> None:
        is_new = database.execute("SELECT 1 FROM sqlite_master").fetchone() is None
        if is_new:
            for statement in _SCHEMA:
                database.execute(statement)
        (application,) = database.execute("PRAGMA application_id").fetchone()
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if application != APPLICATION_ID:
            raise InputError(f"{self.path} is another program's database: give a gallery, or a path for a new one")
        if version > FORMAT:
            raise InputError(
                f"{self.path} is a gallery of format {version}, newer than {FORMAT}: upgrade cortex_vision_ros"
            )


def checked_name(name: object) -> str:
    """The name as it is stored: composed, and with no space at its ends."""
    clean = unicodedata.normalize("NFC", name).strip() if isinstance(name, str) else ""
    unprintable = any(unicodedata.category(character) in ("Cc", "Cs") for character in clean)
    if not clean or len(clean) > LONGEST_NAME or unprintable:
        raise InputError(f"the name is {name!r:.80}: give 1 to {LONGEST_NAME} characters of text on one line")
    if clean.casefold() == UNKNOWN:
        raise InputError(f"the name {name!r} is kept for things that are not recognised: choose another")
    return clean


def is_gallery(path: Path) -> bool:
    """By the application id, which is bytes 68 to 71 of SQLite's header."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(72)[68:] == APPLICATION_ID.to_bytes(4, "big")
    except OSError:
        return False


def _taught_name(database: sqlite3.Connection, name: str) -> str:
    names = [taught for (taught,) in database.execute("SELECT name FROM things")]
    if not names:
        raise InputError(f"there is no taught name {name!r}: the gallery is empty")
    name = checked_name(name)
    check_name(name, names, "taught name")
    return name


def _png(plane: Array) -> bytes:
    return cv2.imencode(".png", plane)[1].tobytes()


def _encoded_view(view: ObjectView) -> tuple[bytes, bytes | None, bytes | None]:
    """PNG files of the image, the mask and the depth in millimetres."""
    mask = None if view.mask is None else _png(view.mask.view(np.uint8))
    depth = None
    if view.depth is not None:
        millimetres = np.where(view.depth < MAX_DEPTH_M, np.rint(view.depth * 1000), 0)
        depth = _png(millimetres.astype(np.uint16))
    return _png(view.image), mask, depth


def _decoded_view(image: bytes, mask: bytes | None, depth: bytes | None) -> ObjectView:
    name = "a view in the gallery"
    return ObjectView(
        decode(image, name),
        None if mask is None else decode(mask, name) > 0,
        None if depth is None else metres_from(decode(depth, name)),
    )
