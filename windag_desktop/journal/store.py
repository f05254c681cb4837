"""The journal's database: runs, their events, and how long tasks have taken."""

import os
import secrets
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import astuple, dataclass
from typing import Self

from filelock import BaseFileLock, FileLock, Timeout

from windag_desktop import storage
from windag_desktop.engine.events import Event
from windag_desktop.engine.terms import RunStatus
from windag_desktop.errors import Refusal, WindagError
from windag_desktop.journal.encoding import decode, encode

FORMAT = 1

# A turn is an event and all that followed from it. As one row, it is there whole or not at all.
_SCHEMA = f"""
PRAGMA auto_vacuum = INCREMENTAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs (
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
CREATE TABLE IF NOT EXISTS turns (key INTEGER PRIMARY KEY, at REAL NOT NULL, events BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS usual (
    task TEXT PRIMARY KEY, seconds REAL NOT NULL, tokens INTEGER NOT NULL, cost REAL
) WITHOUT ROWID;
PRAGMA user_version = {FORMAT};
COMMIT;
"""
# A turn's key is its run's number, then its own. One table and no index keeps a commit to a page.
_TURN_BITS = 32
_MOST_LOGGED_PAGES = 10_000
"""Past this, a commit itself waits for the disk. `checkpoint` normally comes first."""


class JournalError(WindagError):
    """The journal cannot be read or written, as when the disk is full."""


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
    interrupted: bool = False
    """Its process ended without a word. It counts as paused."""


@dataclass(frozen=True, slots=True)
class Usual:
    """What a task took the last time that it ran."""

    seconds: float
    tokens: int
    cost: float | None


def new_run_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"


class Journal:
    """One connection, for one thread at a time."""

    def __init__(self) -> None:
        self.path = storage.folder("data") / "journal.sqlite3"
        self._locks = storage.folder("data", "locks")
        self._next_key: dict[str, int] = {}
        with self._trouble():
            if not self.path.exists():
                self.path.touch(mode=0o600)
            self._db = sqlite3.connect(
                self.path, timeout=30, isolation_level=None, check_same_thread=False
            )
            self._db.execute("PRAGMA synchronous = NORMAL")
            self._db.execute(f"PRAGMA wal_autocheckpoint = {_MOST_LOGGED_PAGES}")
            if not self._format():
                # Switching to WAL does not wait for other connections, so they must keep out.
                with FileLock(self._locks / "journal"):
                    self._db.executescript(f"{_SCHEMA} PRAGMA journal_mode = WAL;")
        if self._format() > FORMAT:
            raise Refusal(f"A newer WinDAG wrote {self.path}. Upgrade WinDAG to open it.")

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
        with self._trouble():
            self._db.execute(
                "INSERT INTO runs (id, title, status, started, seconds, tasks, tokens, cost, words)"
                " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT (id) DO UPDATE"
                " SET status = ?3, seconds = ?5, tasks = ?6, tokens = ?7, cost = ?8, words = ?9",
                (*astuple(summary)[:-1], words.casefold().encode(errors="replace").decode()),
            )

    def mark_running(self, run_id: str) -> None:
        with self._trouble():
            self._db.execute("UPDATE runs SET status = ? WHERE id = ?", (RunStatus.RUNNING, run_id))

    def append(self, run_id: str, at: float, events: Sequence[Event]) -> None:
        try:
            key = self._next_key.get(run_id) or self._first_free_key(run_id)
            self._db.execute("INSERT INTO turns VALUES (?, ?, ?)", (key, at, encode(events)))
        except sqlite3.Error as error:
            raise self._error(error) from None
        self._next_key[run_id] = key + 1

    def sync(self) -> None:
        """Make what is committed survive a power cut too. Any thread may call this."""
        with suppress(FileNotFoundError), open(f"{self.path}-wal", "rb+") as log:  # noqa: PTH123
            os.fsync(log.fileno())

    def turns(self, run_id: str, start: int = 0) -> Iterator[tuple[float, list[Event]]]:
        with self._trouble():
            first, last = self._keys(run_id)
            query = "SELECT at, events FROM turns WHERE key BETWEEN ? AND ? ORDER BY key"
            for at, data in self._db.execute(query, (first + start, last)):
                yield at, decode(data)

    def events(self, run_id: str) -> Iterator[tuple[float, Event]]:
        return ((at, event) for at, events in self.turns(run_id) for event in events)

    def runs(self, search: str = "", limit: int = -1) -> list[Summary]:
        """Newest first; those that have every word of the search."""
        words = search.casefold().split()
        where = " AND ".join(["1", *["instr(words, ?)"] * len(words)])
        return self._summaries(f"{where} ORDER BY number DESC LIMIT ?", *words, limit)

    def find(self, reference: str) -> Summary:
        """The run with this id, or the `last` one."""
        found = self.runs(limit=1) if reference == "last" else self._summaries("id = ?", reference)
        if not found:
            what = (
                "There are no runs yet."
                if reference == "last"
                else f'There is no run "{reference}".'
            )
            raise Refusal(f"{what} `windag runs` lists them.")
        return found[0]

    def delete(self, run_id: str) -> None:
        with self.lock(run_id), self._trouble():
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                self._db.execute("DELETE FROM turns WHERE key BETWEEN ? AND ?", self._keys(run_id))
                self._db.execute("DELETE FROM runs WHERE id = ?", (run_id,))
                if not self._db.execute("SELECT 1 FROM runs").fetchone():
                    self._db.execute("DELETE FROM usual")
            self._db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")
        (self._locks / run_id).unlink(missing_ok=True)

    def usual(self, keys: Iterable[str]) -> dict[str, Usual]:
        with self._trouble():
            if not self._db.execute("SELECT 1 FROM usual").fetchone():
                return {}
            query = "SELECT * FROM usual WHERE task = ?"
            rows = (self._db.execute(query, (key,)).fetchone() for key in keys)
            return {row[0]: Usual(*row[1:]) for row in rows if row}

    def remember_usual(self, usual: dict[str, Usual]) -> None:
        rows = [(key, each.seconds, each.tokens, each.cost) for key, each in usual.items()]
        with self._trouble(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            self._db.executemany("INSERT OR REPLACE INTO usual VALUES (?, ?, ?, ?)", rows)

    def _summaries(self, where: str, *values: object) -> list[Summary]:
        columns = "id, title, status, started, seconds, tasks, tokens, cost"
        with self._trouble():
            rows = self._db.execute(f"SELECT {columns} FROM runs WHERE {where}", values).fetchall()
        return [self._summary(*row) for row in rows]

    def _summary(
        self,
        run_id: str,
        title: str,
        status: str,
        started: float,
        seconds: float,
        tasks: int,
        tokens: int,
        cost: float | None,
    ) -> Summary:
        interrupted = status == RunStatus.RUNNING and not self.is_driven(run_id)
        shown = RunStatus.PAUSED if interrupted else RunStatus(status)
        return Summary(run_id, title, shown, started, seconds, tasks, tokens, cost, interrupted)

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

    def _format(self) -> int:
        return int(self._db.execute("PRAGMA user_version").fetchone()[0])

    @contextmanager
    def _trouble(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise self._error(error) from None

    def _error(self, error: Exception) -> JournalError:
        return JournalError(f"Cannot use the journal {self.path}: {error}.")


def checkpoint() -> None:
    """Move what is committed from SQLite's log to its database, while other connections go on."""
    # If the disk is full, the next commit says so.
    with suppress(JournalError, sqlite3.Error), Journal() as journal:
        journal._db.execute("PRAGMA wal_checkpoint(PASSIVE)")
