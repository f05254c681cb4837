"""Opens WinDAG's SQLite files: brings an old one up to date, and sets a damaged one aside."""

import secrets
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path

from windag_desktop.errors import Refusal

Upgrade = Callable[[sqlite3.Connection], object]
"""Takes a database from one format to the next. The first starts from an empty one."""

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

_notices: list[str] = []


def connect(path: Path, upgrades: Sequence[Upgrade]) -> sqlite3.Connection:
    """A connection that commits each statement, for one thread at a time."""
    if not _flag(path).exists():
        try:
            return _open(path, upgrades)
        except sqlite3.DatabaseError as error:
            if not note_damage(path, error):
                raise
    with _alone(path):
        aside = _set_aside(path) if _flag(path).exists() else None
    database = _open(path, upgrades)
    if aside:
        _salvage(aside, database)
        announce(f"{path} was damaged, and is now {aside.name}. What could be read has been kept.")
    return database


def note_damage(path: Path, error: Exception) -> bool:
    """Whether an error shows that the file is damaged. If so, the next connection mends that."""
    if is_damage := getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE:
        _flag(path).touch()
    return is_damage


def announce(text: str) -> None:
    _notices.append(text)


def notices() -> list[str]:
    """What has been set aside since this was last asked."""
    return [_notices.pop(0) for _ in range(len(_notices))]


def statements(script: str) -> Upgrade:
    """`executescript` would end the transaction that an upgrade runs in."""
    return lambda database: [database.execute(each) for each in script.split(";")]


def _open(path: Path, upgrades: Sequence[Upgrade]) -> sqlite3.Connection:
    if not path.exists():
        path.touch(mode=0o600)
    database = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
    try:
        if (found := _format(database)) > len(upgrades):
            raise Refusal(f"A newer WinDAG wrote {path}. Upgrade WinDAG to open it.")
        if found < len(upgrades):
            # Switching to WAL does not wait for other connections, so they must keep out.
            with _alone(path):
                _upgrade(database, upgrades)
        for table in _tables(database):  # New rows go to a table's end.
            with suppress(sqlite3.OperationalError):  # It has no row ids.
                database.execute(f"SELECT max(rowid) FROM {table}")
    except BaseException:
        database.close()
        raise
    return database


def _upgrade(database: sqlite3.Connection, upgrades: Sequence[Upgrade]) -> None:
    database.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;")
    with database:
        database.execute("BEGIN IMMEDIATE")
        for upgrade in upgrades[_format(database) :]:
            upgrade(database)
        database.execute(f"PRAGMA user_version = {len(upgrades)}")


def _alone(path: Path) -> AbstractContextManager[object]:
    from filelock import FileLock

    return FileLock(f"{path}.lock")


def _format(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _tables(database: sqlite3.Connection) -> list[str]:
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    return [name for (name,) in database.execute(query).fetchall()]


def _flag(path: Path) -> Path:
    return path.with_name(f"{path.name}.is-damaged")


def _set_aside(path: Path) -> Path:
    aside = path.with_name(f"damaged-{time.strftime('%Y%m%d')}-{secrets.token_hex(2)}-{path.name}")
    for end in ("-wal", "-shm", ""):
        with suppress(FileNotFoundError):
            Path(f"{path}{end}").replace(f"{aside}{end}")
    _flag(path).unlink()
    return aside


def _salvage(aside: Path, database: sqlite3.Connection) -> None:
    """Copy each row that can still be read. Tables without row ids only save time."""
    with closing(sqlite3.connect(f"{aside.as_uri()}?mode=ro", uri=True)) as old, database:
        old.execute("PRAGMA writable_schema = ON")  # Else a file that is cut short gives nothing.
        database.execute("BEGIN IMMEDIATE")
        for table in _tables(database):
            for (number,) in _row_ids(old, table):
                with suppress(sqlite3.DatabaseError, TypeError):
                    found = old.execute(f"SELECT * FROM {table} WHERE rowid = ?", (number,))
                    names = [column[0] for column in found.description]
                    places = ", ".join("?" * len(names))
                    insert = f"INSERT INTO {table} ({', '.join(names)}) VALUES ({places})"
                    database.execute(insert, tuple(found.fetchone()))


def _row_ids(database: sqlite3.Connection, table: str) -> list[tuple[int]]:
    """From both ends of a table, as far as the damage."""
    found: set[tuple[int]] = set()
    for order in ("ASC", "DESC"):
        with suppress(sqlite3.DatabaseError):
            found.update(database.execute(f"SELECT rowid FROM {table} ORDER BY rowid {order}"))
    return sorted(found)
