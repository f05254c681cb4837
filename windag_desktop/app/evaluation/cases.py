"""Cases, and the files that hold them: a list in JSON or YAML, or a table."""

import json
from pathlib import Path
from typing import Any, Self

from pydantic import Field, JsonValue, model_validator

from windag_desktop import storage
from windag_desktop.documents.columns import plain_rows
from windag_desktop.documents.kinds import suffix_of
from windag_desktop.documents.reading import table_text
from windag_desktop.documents.tables import Row, read_table
from windag_desktop.errors import Refusal
from windag_desktop.plan.faults import build
from windag_desktop.plan.formats.syntax import YAML_SUFFIXES, Document, to_yaml
from windag_desktop.plan.model import Names
from windag_desktop.records.spelling import Record, fold
from windag_desktop.secrets import masking

MOST_CASES = 2_000
_LISTS = (".json", *YAML_SUFFIXES)
_FIELD_COLUMN = "fields."


class Expect(Record):
    """What makes an answer right. All that is given must hold."""

    equals: str | None = None
    contains: Names = ()
    number: float | None = None
    fields: dict[str, JsonValue] = Field(default_factory=dict)
    check: str | None = None
    judge: str | None = None

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if not self.model_dump(exclude_defaults=True):
            raise ValueError(f"say what is right, with one of {', '.join(Expect.model_fields)}.")
        return self


class Case(Record):
    name: str = ""
    goal: str = ""
    inputs: dict[str, str] = Field(default_factory=dict)
    workspace: Path | None = None
    task: str | None = None
    """The one whose output is the answer. The plan runs only as far as that."""
    item: str | None = None
    """With a `task` that is a map: the one item that it is run for."""
    expect: Expect


def read_cases(path: Path) -> list[Case]:
    """Each has a name, and any workspace is found from the file's folder."""
    if suffix_of(path.name) in _LISTS:
        document = Document.read(path)
        with document.blamed():
            cases = cases_from(document.data, path)
    else:
        table = read_table(path.name, table_text(path.name, storage.read_bytes(path)))
        cases = cases_from(list(map(_from_row, plain_rows(table)[0])), path)
    folder = path.absolute().parent
    return [c.replace(workspace=c.workspace and folder / c.workspace.expanduser()) for c in cases]


def cases_from(data: Any, source: object = "The cases") -> list[Case]:
    if not (isinstance(data, list | tuple) and data):
        raise Refusal(f"{source} must be a list of at least one case.")
    if len(data) > MOST_CASES:
        raise Refusal(f"That is {len(data):,} cases, and at most {MOST_CASES:,} are allowed.")
    cases = [build(Case, each, f"Case {n + 1}", (n,)) for n, each in enumerate(data)]
    return [case.replace(name=case.name or _name(case, n)) for n, case in enumerate(cases, 1)]


def add_case(path: Path, case: Case) -> None:
    """Add to a file, or begin one. What a YAML file has stays as it was typed."""
    if (suffix := suffix_of(path.name)) not in _LISTS:
        raise Refusal(f"Cases can be added to a JSON or YAML file, and {path.name} is neither.")
    text = storage.read_text(path) if path.exists() else ""
    earlier = Document(text, path).data or []
    new = json.loads(masking.mask(case.model_dump_json(exclude_defaults=True)))
    if not isinstance(earlier, list):
        raise Refusal(f"{path} must be a list of cases.")
    if suffix == ".json":
        text = json.dumps([*earlier, new], ensure_ascii=False, indent=2) + "\n"
    else:
        text = f"{text.rstrip()}\n{to_yaml([new])}".lstrip("\n")
        if len(Document(text, path).data) != len(earlier) + 1:
            raise Refusal(f"Write each case in {path.name} after a dash at the start of a line.")
    storage.write_whole(path, text)


def _from_row(row: Row) -> dict[str, Any]:
    """A column is a key of a case, a key of `expect`, `fields.NAME`, or else an input."""
    case: dict[str, Any] = {"inputs": {}, "expect": {}}
    for column, cell in row.items():
        key = fold(column)
        if column.casefold().startswith(_FIELD_COLUMN):
            holder, key = case["expect"].setdefault("fields", {}), column[len(_FIELD_COLUMN) :]
        elif key in Expect.model_fields:
            holder = case["expect"]
        elif key in ("name", "goal", "workspace", "task", "item"):
            holder = case
        else:
            case["inputs"][column] = cell
            continue
        if cell not in ("", None):
            holder[key] = cell
    return case


def _name(case: Case, number: int) -> str:
    words = " ".join((case.item or ", ".join(case.inputs.values()) or case.goal).split())
    return words[:60] or f"Case {number}"
