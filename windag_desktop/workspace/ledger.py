"""The record of one workspace: its changes, checkpoints, file stamps and unfinished work."""

import hashlib
import json
import os
import re
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from windag_desktop.errors import WindagError
from windag_desktop.records import databases
from windag_desktop.workspace.changes import Change, Damaged, Edit, Version

_FORMAT_1 = """
CREATE TABLE changes (
    id TEXT PRIMARY KEY, key TEXT, edits TEXT, effects TEXT, standing INT, aside INT);
CREATE TABLE checkpoints (id TEXT PRIMARY KEY, key TEXT, edits TEXT, reads TEXT, asides TEXT);
CREATE TABLE intent (key TEXT, edits TEXT, unwatched TEXT);
CREATE TABLE stamps (
    place TEXT, path BLOB, stamp INT, mode INT, blob TEXT, PRIMARY KEY (place, path)) WITHOUT ROWID
"""
# Format 1 stamped ignored files without storing them.
_FORMAT_2 = "DELETE FROM stamps; ALTER TABLE checkpoints ADD COLUMN appended TEXT DEFAULT '[]'"
_UPGRADES = [databases.statements(script) for script in (_FORMAT_1, _FORMAT_2)]
FORMAT = len(_UPGRADES)
_STARTS = "substr(key, 1, length(?1)) = ?1"

Stamps = dict[str, tuple[int, Version]]
"""What each path held when it had a given stamp."""


class Checkpoint(NamedTuple):
    edits: list[Edit]
    reads: dict[str, str]
    appended: list[str]


class Ledger:
    """The database of one workspace's changes, checkpoints and file stamps."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._turn = threading.RLock()
        self._cached: dict[str, tuple[int, Stamps]] = {}
        self._db = databases.connect(path, _UPGRADES)

    def __del__(self) -> None:
        if hasattr(self, "_db"):
            self._db.close()

    def intent(self) -> list[Edit] | None:
        """Edits that may be on disk in part, and are to be rolled back unless they get recorded."""
        for (edits,) in self._rows("SELECT edits FROM intent"):
            try:
                return self._edits(edits)
            except Damaged as damage:
                databases.announce(f"{damage} A change may have been left half made.")
                self.intend(None)
        return None

    def intend(self, edits: Sequence[Edit] | None) -> None:
        with self._writing() as db:
            db.execute("DELETE FROM intent")
            if edits is not None:
                db.execute("INSERT INTO intent (edits) VALUES (?)", (json.dumps(edits),))

    def record(self, key: str, edits: Sequence[Edit], effects: Mapping[str, bool]) -> Change:
        """Turn the intent into a change. `effects` says which earlier changes now stand."""
        with self._writing() as db:
            db.execute("DELETE FROM intent")
            db.executemany("UPDATE changes SET standing = ?2 WHERE id = ?1", effects.items())
            row = _id(key), key, json.dumps(edits), json.dumps(effects)
            db.execute("INSERT INTO changes VALUES (?, ?, ?, ?, 1, 0)", row)
        return Change(_id(key), key, tuple(edits))

    def asides(self, prefix: str) -> list[Change]:
        """Only format 1 made these."""
        return self._changes(f"aside AND NOT standing AND {_STARTS} ORDER BY rowid", prefix)

    def by_key(self, key: str) -> Change | None:
        return next(iter(self._changes("id = ?", _id(key))), None)

    def has_landed(self, path: str, version: Version) -> bool:
        """Whether a change put this content here."""
        changes = self._changes("instr(edits, ?) ORDER BY rowid DESC LIMIT 3", version.blob)
        return any((e.path, e.after) == (path, version) for c in changes for e in c.edits)

    def in_order(self, ids: Iterable[str]) -> list[Change]:
        """These changes, in the order in which they landed."""
        wanted = sorted(set(ids))
        found = self._changes(
            "id IN (SELECT value FROM json_each(?)) ORDER BY rowid", json.dumps(wanted)
        )
        if len(found) < len(wanted):
            raise WindagError(
                "These file changes are no longer stored: their run was deleted, or "
                f"{self._path} was damaged."
            )
        return found

    def effects(self, id: str) -> dict[str, bool]:
        [(effects,)] = self._rows("SELECT effects FROM changes WHERE id = ?", id)
        return dict(json.loads(effects))

    def stands(self, id: str) -> bool:
        """Whether a change is in force, as far as WinDAG knows."""
        return bool(self._rows("SELECT 1 FROM changes WHERE id = ? AND standing", id))

    def save_checkpoint(self, key: str, state: Checkpoint) -> str:
        row = key, *map(json.dumps, state)
        id = _id("\n".join(row))
        with self._writing() as db:
            db.execute("INSERT OR IGNORE INTO checkpoints VALUES (?, ?, ?, ?, '[]', ?)", (id, *row))
        return id

    def checkpoint(self, id: str) -> Checkpoint:
        query = "SELECT edits, reads, appended FROM checkpoints WHERE id = ?"
        for edits, reads, appended in self._rows(query, id):
            return Checkpoint(self._edits(edits), json.loads(reads), json.loads(appended))
        raise WindagError("The attempt's unfinished files are no longer stored. Retry the task.")

    def stamps(self, place: str) -> Stamps:
        with self._turn:
            [(version,)] = self._rows("PRAGMA data_version")  # It moves when others write.
            if self._cached.get(place, (None,))[0] != version:
                rows = self._rows("SELECT * FROM stamps WHERE place = ?", place)
                stamps = {os.fsdecode(row[1]): (row[2], Version(*row[3:])) for row in rows}
                self._cached[place] = version, stamps
            return self._cached[place][1]

    def save_stamps(self, place: str, new: Stamps) -> None:
        if (old := self.stamps(place)) == new:
            return
        gone = [(place, os.fsencode(path)) for path in old.keys() - new.keys()]
        fresh = [
            (place, os.fsencode(path), seen[0], *seen[1])
            for path, seen in new.items()
            if old.get(path) != seen
        ]
        if gone or fresh:
            with self._writing() as db:
                db.executemany("DELETE FROM stamps WHERE place = ? AND path = ?", gone)
                db.executemany("INSERT OR REPLACE INTO stamps VALUES (?, ?, ?, ?, ?)", fresh)
        self._cached[place] = self._cached[place][0], new

    def forget(self, prefix: str) -> None:
        with self._writing() as db:
            for table in ("changes", "checkpoints"):
                db.execute(f"DELETE FROM {table} WHERE {_STARTS}", (prefix,))

    def compact(self) -> set[str]:
        """Drop the stamps, which only save time, and name the blobs that are still needed."""
        with self._writing() as db:
            db.execute("DELETE FROM stamps")
            self._cached.clear()
        self._rows("VACUUM")
        self._rows("PRAGMA wal_checkpoint(TRUNCATE)")
        rows = self._rows("SELECT edits FROM changes UNION ALL SELECT edits FROM checkpoints")
        return {blob for (edits,) in rows for blob in re.findall("[0-9a-f]{40}", str(edits))}

    def _changes(self, condition: str, value: str) -> list[Change]:
        rows = self._rows(f"SELECT id, key, edits FROM changes WHERE {condition}", value)
        return [Change(id, key, tuple(self._edits(edits))) for id, key, edits in rows]

    def _edits(self, text: str) -> list[Edit]:
        try:
            return [Edit.from_json(fields) for fields in json.loads(text)]
        except (ValueError, TypeError):
            raise Damaged(f"The record of a change is damaged, in {self._path}.") from None

    def _rows(self, query: str, *values: str) -> list[Any]:
        with self._using() as db:
            return db.execute(query, values).fetchall()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._using() as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    @contextmanager
    def _using(self) -> Iterator[sqlite3.Connection]:
        with self._turn:
            try:
                yield self._db
            except sqlite3.DatabaseError as error:
                if not databases.note_damage(self._path, error):
                    raise
                self._db.close()
                self._db, self._cached = databases.connect(self._path, _UPGRADES), {}
                raise Damaged(
                    f"{self._path} was damaged, and has been mended. Try again."
                ) from None


def blobs_of(edits: Iterable[Edit]) -> set[str]:
    return {side.blob for _, *sides in edits for side in sides if side and side.blob}


def _id(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:24]
