"""The journal's database: runs, their events, and how long tasks have taken."""

import os
import secrets
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import astuple, dataclass, replace
from typing import Self

from filelock import BaseFileLock, FileLock, Timeout

from windag_desktop import storage
from windag_desktop.engine.enums import RunStatus
from windag_desktop.engine.events import Event, Prompted
from windag_desktop.errors import Refusal, WindagError
from windag_desktop.journal import pieces
from windag_desktop.journal.encoding import decode, encode
from windag_desktop.records import databases
from windag_desktop.secrets import masking

# A turn is an event and all that followed from it. As one row, it is there whole or not at all.
_FORMAT_1 = """
CREATE TABLE runs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    title TEXT NOT NULL,
    status TEXT NOT NULL,
    started REAL NOT NULL,
    seconds REAL NOT NULL,
    tasks INTEGER NOT NULL,
    tokens INTEGER NOT NULL,
    cost REAL,
    words TEXT NOT NULL DEFAULT ''
);
CREATE TABLE turns (key INTEGER PRIMARY KEY, at REAL NOT NULL, events BLOB NOT NULL);
CREATE TABLE usual (
    task TEXT PRIMARY KEY, seconds REAL NOT NULL, tokens INTEGER NOT NULL, cost REAL
) WITHOUT ROWID
"""
_FORMAT_2 = """
CREATE TABLE pieces (run INTEGER NOT NULL, name BLOB NOT NULL, data BLOB, UNIQUE (run, name));
ALTER TABLE runs ADD COLUMN workspace TEXT NOT NULL DEFAULT '';
UPDATE runs SET workspace = coalesce((
    SELECT json_extract(CAST(events AS TEXT), '$[0][1].options.workspace') FROM turns
    WHERE key = number << 32 AND json_valid(CAST(events AS TEXT))
), '')
"""
_FORMAT_3 = "ALTER TABLE runs ADD COLUMN note TEXT NOT NULL DEFAULT ''"
_UPGRADES = [databases.statements(script) for script in (_FORMAT_1, _FORMAT_2, _FORMAT_3)]
FORMAT = len(_UPGRADES)

# A turn's key is its run's number, then its own. One table and no index keeps a commit to a page.
_TURN_BITS = 32
_COLUMNS = "id, title, status, started, seconds, tasks, tokens, cost, workspace, note"
_MOST_LOGGED_PAGES = 10_000
"""Past this, a commit itself waits for the disk. `checkpoint` normally comes first."""


class JournalError(WindagError):
    """The journal cannot be read or written, as when the disk is full."""


class DamagedRun(Refusal):
    """A row of one run cannot be read. Going on without it could repeat what has been done."""


@dataclass(frozen=True, slots=True)
class Summary:
    id: str
    title: str
    status: RunStatus
    started: float
    seconds: float = 0.0
    tasks: int = 0
    tokens: int = 0
    cost: float | None = None
    workspace: str = ""
    note: str = ""
    interrupted: bool = False
    """Its process ended without a word. It counts as paused."""


@dataclass(frozen=True, slots=True)
class PastCost:
    """What a task took the last time that it ran."""

    seconds: float
    tokens: int
    cost: float | None


def new_run_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"


class Journal:
    """The database of runs and their events. One connection, for one thread at a time."""

    def __init__(self) -> None:
        self.path = storage.folder("data") / "journal.sqlite3"
        self._locks = storage.folder("data", "locks")
        self._next_key: dict[str, int] = {}
        with self._trouble():
            self._db = databases.connect(self.path, _UPGRADES)
            self._db.execute("PRAGMA synchronous = NORMAL")
            self._db.execute(f"PRAGMA wal_autocheckpoint = {_MOST_LOGGED_PAGES}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def lock(self, run_id: str) -> BaseFileLock:
        """The right to write to a run, held until released or until the process ends."""
        lock = FileLock(self._locks / run_id, thread_local=False)
        try:
            lock.acquire(timeout=0.2)  # Whoever lists runs holds it for an instant.
        except Timeout:
            raise Refusal(
                f"Run {run_id} is being driven by another window or command. Stop it there first."
            ) from None
        self._next_key.pop(run_id, None)
        return lock

    def is_driven(self, run_id: str) -> bool:
        try:
            with FileLock(self._locks / run_id, timeout=0):
                return False
        except Timeout:
            return True

    def describe(self, summary: Summary, words: str) -> None:
        """Add a run to the history, or bring its entry up to date. A search looks in `words`."""
        entry = replace(
            summary, title=_storable(summary.title), workspace=_storable(summary.workspace)
        )
        with self._trouble():
            self._db.execute(
                f"INSERT INTO runs ({_COLUMNS}, words)"
                " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) ON CONFLICT (id) DO UPDATE"
                " SET status = ?3, seconds = ?5, tasks = ?6, tokens = ?7, cost = ?8, words = ?11",
                (*astuple(entry)[:-1], _storable(words).casefold()),
            )

    def rename(self, run_id: str, title: str, note: str) -> None:
        with self._trouble():
            values = _storable(title), _storable(note), run_id
            self._db.execute("UPDATE runs SET title = ?, note = ? WHERE id = ?", values)

    def mark_running(self, run_id: str) -> None:
        with self._trouble():
            self._db.execute("UPDATE runs SET status = ? WHERE id = ?", (RunStatus.RUNNING, run_id))

    def append(self, run_id: str, at: float, events: Sequence[Event]) -> None:
        try:
            key = self._next_key.get(run_id) or self._first_free_key(run_id)
            data = encode(events)
            if len(data) < pieces.SHORTEST_CUT or Prompted not in map(type, events):
                self._db.execute("INSERT INTO turns VALUES (?, ?, ?)", (key, at, data))
            else:  # The prompts of a run repeat its attachments and its tasks' outputs.
                self._append_in_pieces(key, at, data)
        except sqlite3.Error as error:
            raise self._error(error) from None
        self._next_key[run_id] = key + 1

    def sync(self) -> None:
        """Make what is committed survive a power cut too. Any thread may call this."""
        with suppress(FileNotFoundError), open(f"{self.path}-wal", "rb+") as log:  # noqa: PTH123
            os.fsync(log.fileno())

    def turns(self, run_id: str) -> Iterator[tuple[float, list[Event]]]:
        with self._trouble():
            first, last = self._keys(run_id)
            query = "SELECT * FROM turns WHERE key BETWEEN ? AND ? ORDER BY key"
            for number, (key, at, data) in enumerate(self._db.execute(query, (first, last))):
                try:
                    events = decode(self._whole(key, data)) if key == first + number else None
                except (ValueError, TypeError, LookupError, AttributeError):
                    events = None
                if events is None:
                    raise DamagedRun(
                        f"Step {number + 1} of run {run_id} is damaged in {self.path}, so that run "
                        f"cannot be opened. The others can. `windag delete {run_id}` removes it."
                    )
                yield at, events

    def events(self, run_id: str) -> Iterator[tuple[float, Event]]:
        return ((at, event) for at, events in self.turns(run_id) for event in events)

    def runs(self, search: str = "", limit: int = -1) -> list[Summary]:
        """The runs that have every word of the search, newest first."""
        words = search.casefold().split()
        where = " AND ".join(
            ["1", *["instr(words || fold(' ' || title || ' ' || note), ?)"] * len(words)]
        )
        self._db.create_function("fold", 1, str.casefold, deterministic=True)
        return self._summaries(f"{where} ORDER BY number DESC LIMIT ?", *words, limit)

    def find(self, run_id: str) -> Summary:
        if found := self._summaries("id = ?", run_id):
            return found[0]
        raise Refusal(f'There is no run "{run_id}". `windag runs` lists them.')

    def latest_in(self, workspaces: Sequence[str]) -> Summary | None:
        where = f"workspace IN ({', '.join('?' * len(workspaces))}) ORDER BY number DESC LIMIT 1"
        return next(iter(self._summaries(where, *map(_storable, workspaces))), None)

    def delete(self, run_id: str) -> None:
        with self.lock(run_id), self._trouble():
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                first, last = self._keys(run_id)
                self._db.execute("DELETE FROM turns WHERE key BETWEEN ? AND ?", (first, last))
                self._db.execute("DELETE FROM pieces WHERE run = ?", (first >> _TURN_BITS,))
                self._db.execute("DELETE FROM runs WHERE id = ?", (run_id,))
                if not self._db.execute("SELECT 1 FROM runs").fetchone():
                    self._db.execute("DELETE FROM usual")
            self._db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")
        (self._locks / run_id).unlink(missing_ok=True)

    def past_costs(self, keys: Iterable[str]) -> dict[str, PastCost]:
        with self._trouble():
            if not self._db.execute("SELECT 1 FROM usual").fetchone():
                return {}
            query = "SELECT * FROM usual WHERE task = ?"
            rows = (self._db.execute(query, (key,)).fetchone() for key in keys)
            return {row[0]: PastCost(*row[1:]) for row in rows if row}

    def remember_costs(self, usual: dict[str, PastCost]) -> None:
        rows = [(key, each.seconds, each.tokens, each.cost) for key, each in usual.items()]
        with self._trouble(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            self._db.executemany("INSERT OR REPLACE INTO usual VALUES (?, ?, ?, ?)", rows)

    def _append_in_pieces(self, key: int, at: float, data: bytes) -> None:
        row, parts = pieces.cut(data)
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            new = ((key >> _TURN_BITS, name, part) for name, part in parts.items())
            self._db.executemany("INSERT OR IGNORE INTO pieces VALUES (?, ?, ?)", new)
            self._db.execute("INSERT INTO turns VALUES (?, ?, ?)", (key, at, row))

    def _whole(self, key: int, row: bytes) -> bytes:
        if row[:1] != pieces.MARK:
            return row
        query, run = "SELECT data FROM pieces WHERE run = ? AND name = ?", key >> _TURN_BITS
        return b"".join(self._db.execute(query, (run, n)).fetchone()[0] for n in pieces.names(row))

    def _summaries(self, where: str, *values: object) -> list[Summary]:
        with self._trouble():
            rows = self._db.execute(f"SELECT {_COLUMNS} FROM runs WHERE {where}", values).fetchall()
        return [self._as_it_stands(Summary(*row)) for row in rows]

    def _as_it_stands(self, stored: Summary) -> Summary:
        if stored.status == RunStatus.RUNNING and not self.is_driven(stored.id):
            return replace(stored, status=RunStatus.PAUSED, interrupted=True)
        return replace(stored, status=RunStatus(stored.status))

    def _keys(self, run_id: str) -> tuple[int, int]:
        row = self._db.execute("SELECT number FROM runs WHERE id = ?", (run_id,)).fetchone()
        if row is None:
            raise Refusal(f'There is no run "{run_id}". `windag runs` lists them.')
        return row[0] << _TURN_BITS, ((row[0] + 1) << _TURN_BITS) - 1

    def _first_free_key(self, run_id: str) -> int:
        first, last = self._keys(run_id)
        query = "SELECT max(key) FROM turns WHERE key BETWEEN ? AND ?"
        (used,) = self._db.execute(query, (first, last)).fetchone()
        return first if used is None else int(used) + 1

    @contextmanager
    def _trouble(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise self._error(error) from None

    def _error(self, error: Exception) -> JournalError:
        is_damaged = databases.note_damage(self.path, error)
        advice = " Try again: it will be set aside, keeping what can be read." if is_damaged else ""
        return JournalError(f"Cannot use the journal {self.path}: {error}.{advice}")


def _storable(text: str) -> str:
    return masking.mask(text).encode(errors="replace").decode()


def checkpoint() -> None:
    """Move what is committed from SQLite's log to its database, while other connections go on."""
    # If the disk is full, the next commit says so.
    with suppress(JournalError, sqlite3.Error), Journal() as journal:
        journal._db.execute("PRAGMA wal_checkpoint(PASSIVE)")
