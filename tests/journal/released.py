"""Puts back what 0.2.0 stored for a paused run: its journal, workspace store and files."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from windag_desktop import storage
from windag_desktop.workspace.store import Store

STORED = Path(__file__).parent / "stored"


def restore_paused_run(workspace):
    """Edit has landed, Fail has left a discarded change, and Write has an unfinished file."""
    text = (STORED / "paused-1.json").read_text(encoding="utf-8")
    stored = json.loads(text.replace("WORKSPACE", workspace.resolve().as_posix()))
    for name, content in stored["files"].items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_text(content)
        (workspace / name).chmod(0o644)
    store = Store(workspace.resolve(), print)
    store.folder.mkdir()
    for content in stored["objects"]:
        store.objects.put(content.encode())
    fill(storage.folder("data") / "journal.sqlite3", stored["journal"])
    fill(store.folder / "ledger.sqlite", stored["ledger"])


def fill(path, tables):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        for name, table in tables.items():
            database.execute(table["sql"])
            for row in table["rows"]:
                values = [v["bytes"].encode() if isinstance(v, dict) else v for v in row]
                database.execute(f"INSERT INTO {name} VALUES ({','.join('?' * len(row))})", values)
        database.executescript("PRAGMA user_version = 1; PRAGMA journal_mode = WAL;")
