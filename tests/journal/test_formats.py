"""What a release has stored keeps opening. The files in stored/ are never written again."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import get_args

import pytest
from pydantic import TypeAdapter

from windag_desktop import load_plan, storage
from windag_desktop.engine.events import Event
from windag_desktop.journal.encoding import STORED_NAMES
from windag_desktop.journal.store import FORMAT, Journal
from windag_desktop.plan.formats.files import VERSION
from windag_desktop.runtime import history

STORED = Path(__file__).parent / "stored"
NESTED = ("Edit", "Budget", "Result", "Failure")


def holds(now, then):
    """Whether all that was there is still there. A later release may add keys."""
    if isinstance(then, dict):
        return all(holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def restore(version):
    with closing(sqlite3.connect(storage.folder("data") / "journal.sqlite3")) as database:
        database.executescript((STORED / f"journal-{version}.sql").read_text(encoding="utf-8"))


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_journal_of_each_version_gives_the_result_that_it_gave_then(version):
    restore(version)
    then = json.loads((STORED / f"result-{version}.json").read_text(encoding="utf-8"))
    assert holds(history.result("last").as_json(), then)


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_plan_of_each_version_is_the_plan_that_its_run_began_with(version):
    restore(1)
    assert load_plan(STORED / f"plan-{version}.json") == history.load(history.find("last").id).plan


def test_only_its_owner_can_read_the_journal():
    with Journal() as journal:
        assert journal.path.stat().st_mode & 0o077 == 0


def test_every_event_has_a_stored_name_of_its_own():
    assert set(STORED_NAMES) == set(get_args(Event))
    assert len(set(STORED_NAMES.values())) == len(STORED_NAMES)


def test_no_stored_event_loses_a_field_or_changes_a_default():
    """Either would change what old journals mean. Add new fields to stored/events.json."""
    now = {}
    for kind, name in STORED_NAMES.items():
        schema = TypeAdapter(kind).json_schema()
        parts = {name: schema} | {n: schema.get("$defs", {}).get(n) for n in NESTED}
        for part, found in parts.items():
            fields = (found or {}).get("properties", {})
            now.setdefault(part, {}).update({n: f.get("default") for n, f in fields.items()})
    assert now == json.loads((STORED / "events.json").read_text(encoding="utf-8"))
