"""The record of one workspace: its changes, checkpoints, file stamps and unfinished work."""

import hashlib
import json
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from windag_desktop.errors import WindagError
from windag_desktop.workspace.changes import Change, Edit, Version

FORMAT = 1
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS changes (
    id TEXT PRIMARY KEY, key TEXT, edits TEXT, effects TEXT, standing INT, aside INT);
CREATE TABLE IF NOT EXISTS checkpoints (
    id TEXT PRIMARY KEY, key TEXT, edits TEXT, reads TEXT, asides TEXT);
CREATE TABLE IF NOT EXISTS intent (key TEXT, edits TEXT, unwatched TEXT);
CREATE TABLE IF NOT EXISTS stamps (
    place TEXT, path BLOB, stamp INT, mode INT, blob TEXT, PRIMARY KEY (place, path)) WITHOUT ROWID;
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_STARTS = "substr(key, 1, length(?1)) = ?1"

Stamps = dict[str, tuple[int, Version]]
"""What each path held when it had a given stamp."""


class Intent(NamedTuple):
    """Edits that may be on disk in part, and are to be rolled back unless they get recorded."""

    key: str
    edits: list[Edit]
    unwatched: list[str] | None = None
    """Set while a command runs in the workspace: the paths that its snapshots leave out."""


class Checkpoint(NamedTuple):
    edits: list[Edit]
    reads: dict[str, str]
    asides: list[str]


class Ledger:
    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path, timeout=30, check_same_thread=False)
        self._turn = threading.RLock()
        self._cached: dict[str, tuple[int, Stamps]] = {}
        [(found,)] = self._rows("PRAGMA user_version")
        if found > FORMAT:
            raise WindagError(f"{path} was written by a newer WinDAG. Update WinDAG to use it.")
        if found < FORMAT:
            self._db.executescript(_SCHEMA)

    def __del__(self) -> None:
        self._db.close()

    def intent(self) -> Intent | None:
        for key, edits, unwatched in self._rows("SELECT * FROM intent"):
            return Intent(key, _edits(edits), json.loads(unwatched))
        return None

    def intend(self, intent: Intent | None) -> None:
        with self._writing() as db:
            db.execute("DELETE FROM intent")
            if intent:
                row = intent.key, json.dumps(intent.edits), json.dumps(intent.unwatched)
                db.execute("INSERT INTO intent VALUES (?, ?, ?)", row)

    def record(self, key: str, edits: Sequence[Edit], effects: Mapping[str, bool]) -> Change:
        """Turn the intent into a change. `effects` says which earlier changes now stand."""
        with self._writing() as db:
            db.execute("DELETE FROM intent")
            db.executemany("UPDATE changes SET standing = ?2 WHERE id = ?1", effects.items())
            return self._insert(key, edits, effects, aside=False)

    def set_aside(self, key: str, edits: Sequence[Edit]) -> Change:
        """Keep edits that are about to be taken off the disk."""
        with self._writing():
            return self._insert(key, edits, {}, aside=True)

    def asides(self, prefix: str) -> list[Change]:
        return self._changes(f"aside AND NOT standing AND {_STARTS} ORDER BY rowid", prefix)

    def drop(self, ids: Iterable[str]) -> None:
        with self._writing() as db:
            db.executemany("DELETE FROM changes WHERE id = ?", [(id,) for id in ids])

    def by_key(self, key: str) -> Change | None:
        return next(iter(self._changes("id = ?", _id(key))), None)

    def in_order(self, ids: Iterable[str]) -> list[Change]:
        """These changes, in the order in which they landed."""
        wanted = sorted(set(ids))
        found = self._changes(
            "id IN (SELECT value FROM json_each(?)) ORDER BY rowid", json.dumps(wanted)
        )
        if len(found) < len(wanted):
            raise WindagError("These file changes are no longer stored: their run was deleted.")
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
            db.execute("INSERT OR IGNORE INTO checkpoints VALUES (?, ?, ?, ?, ?)", (id, *row))
        return id

    def checkpoint(self, id: str) -> Checkpoint:
        for _, _, edits, reads, asides in self._rows("SELECT * FROM checkpoints WHERE id = ?", id):
            return Checkpoint(_edits(edits), json.loads(reads), json.loads(asides))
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
        old = self.stamps(place)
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
        return blobs_of(edit for (edits,) in rows for edit in _edits(edits))

    def _insert(
        self, key: str, edits: Sequence[Edit], effects: Mapping[str, bool], *, aside: bool
    ) -> Change:
        row = _id(key), key, json.dumps(edits), json.dumps(effects), not aside, aside
        self._db.execute("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?)", row)
        return Change(_id(key), key, tuple(edits))

    def _changes(self, condition: str, value: str) -> list[Change]:
        rows = self._rows(f"SELECT id, key, edits FROM changes WHERE {condition}", value)
        return [Change(id, key, tuple(_edits(edits))) for id, key, edits in rows]

    def _rows(self, query: str, *values: str) -> list[Any]:
        with self._turn:
            return self._db.execute(query, values).fetchall()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._turn, self._db:
            yield self._db


def blobs_of(edits: Iterable[Edit]) -> set[str]:
    return {side.blob for _, *sides in edits for side in sides if side and side.blob}


def _edits(text: str) -> list[Edit]:
    return [Edit.from_json(fields) for fields in json.loads(text)]


def _id(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:24]
