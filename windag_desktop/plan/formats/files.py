"""Reads and writes plan and team files, our own and other tools'."""

import json
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from windag_desktop.errors import Refusal
from windag_desktop.plan.faults import Fault, Trail, build, check_limits
from windag_desktop.plan.formats.credentials import without_credentials
from windag_desktop.plan.formats.imports import claude, crewai, mcp, oma
from windag_desktop.plan.formats.imports.names import Notes
from windag_desktop.plan.formats.subplans import Subplans, by_reference
from windag_desktop.plan.formats.syntax import YAML_SUFFIXES, Document, to_yaml
from windag_desktop.plan.inputs import check_length
from windag_desktop.plan.model import Agent, Plan, Task, walk
from windag_desktop.plan.references import Ambiguity, resolve
from windag_desktop.plan.validation import PROBLEMS_SHOWN, problems, validate
from windag_desktop.records.spelling import fold, quote, value_of
from windag_desktop.storage import read_text, write_whole

VERSION = 1

_log = logging.getLogger(__name__)


def load_plan(path: str | os.PathLike[str]) -> Plan:
    """The validated plan in a JSON or YAML file. Warnings go to the log."""
    if Path(path).is_dir():
        validate(plan := _logged(*read_plan(Path(path))))
        return plan
    document = Document.read(Path(path))
    plan = with_used_tasks(_logged(*_interpret(document)), Path(path))
    if found := list(islice(problems(plan), PROBLEMS_SHOWN)):
        trails = (_trail_to(problem.task, plan.tasks) for problem in found)
        raise Refusal("\n".join(map(document.locate, found, trails)))
    return plan


def read_team(path: Path) -> tuple[tuple[Agent, ...], list[str]]:
    """The agents in a file, or in a folder of Claude Code agent files, and warnings."""
    plan, warnings = read_team_file(path)
    if not plan.agents:
        raise Refusal(f"{path} has MCP servers, and no agents.")
    return plan.agents, warnings


def read_team_file(path: Path) -> tuple[Plan, list[str]]:
    """A team together with the settings, inputs and MCP servers that its file holds."""
    plan, warnings = read_plan(path)
    if not (plan.agents or plan.mcp_servers):
        raise Refusal(f'{path} has no agents. A team file looks like {{"agents": [...]}}.')
    return plan, warnings


def read_plan(path: Path) -> tuple[Plan, list[str]]:
    """Whatever a file or folder holds (tasks, agents or MCP servers) as a plan, and warnings.

    The plan is resolved, but not validated.
    """
    plan, warnings = read_one_plan(path)
    return with_used_tasks(plan, path), warnings


def with_used_tasks(plan: Plan, path: Path | None = None) -> Plan:
    """The plan, whose file is `path`, with the tasks of each plan that it uses."""
    return Subplans(lambda used: _unmixed(read_one_plan(used)[0])).include(_unmixed(plan), path)


def _unmixed(plan: Plan) -> Plan:
    if mixed := next((task for task in walk(plan.tasks) if task.use and task.tasks), None):
        raise Refusal(f'Task "{mixed.title}": give "use" or "tasks", and not both.')
    return plan


def read_one_plan(path: Path) -> tuple[Plan, list[str]]:
    """As `read_plan`, but the plans that it uses are not read."""
    notes = Notes()
    if path.is_dir():
        if found := crewai.file_in(path):
            return read_one_plan(found)
        return Plan(agents=claude.read_folder(path, notes)), notes.warnings()
    if path.suffix.lower() == ".md":
        return Plan(agents=(claude.read_agent(path, notes),)), notes.warnings()
    if path.name.lower().endswith("mcp.json"):
        document = Document(mcp.without_comments(read_text(path)), path)
        document.data = mcp.in_usual_form(document.data, path)
        return _interpret(document)
    return _interpret(Document.read(path))


def parse_text(text: str) -> Plan:
    """The plan in some JSON or YAML, such as the clipboard's, resolved but not validated."""
    plan = _logged(*_interpret(Document(text.removeprefix("\ufeff"))))
    with suppress(Refusal):  # The rest is still of use, and validation names the missing plan.
        return with_used_tasks(plan)
    return plan


def plan_from(data: Any) -> Plan:
    """The validated plan that plain data describes."""
    plan = with_used_tasks(parse_plan(data))
    validate(plan)
    return plan


def parse_plan(data: Any) -> Plan:
    """The plan that plain data describes, resolved but not validated. Warnings go to the log."""
    notes = Notes()
    return _logged(*_finish(_parse(data, notes, {}), notes))


def parse_unresolved(data: Any) -> Plan:
    """The plan that plain data describes, with its ids and references as written."""
    plan, _ = without_credentials(_parse(data, Notes(), {}))
    return plan


def dump_plan(plan: Plan, folder: Path | None = None) -> str:
    """The plan as JSON, without its defaults, and with no key that an edit may have put in."""
    return json.dumps(_data(plan, folder), indent=2, ensure_ascii=False) + "\n"


def save_plan(plan: Plan, path: Path) -> None:
    """Write the plan as JSON, or as YAML if that is the file's extension."""
    as_yaml = path.suffix.lower() in YAML_SUFFIXES
    folder = path.resolve().parent
    write_whole(path, to_yaml(_data(plan, folder)) if as_yaml else dump_plan(plan, folder))


def save_team(agents: Iterable[Agent], path: Path) -> None:
    save_plan(Plan(agents=tuple(agents)), path)


def _interpret(document: Document) -> tuple[Plan, list[str]]:
    notes = Notes()
    with document.blamed():
        if crewai.holds_agents(document.data):
            plan = Plan(agents=crewai.read_agents(document, notes))
        elif crewai.holds_tasks(document.data):
            plan = crewai.read_crew(document, notes)
        else:
            plan = _parse(document.data, notes, document.moved)
        return _finish(plan, notes)


def _parse(data: Any, notes: Notes, moved: dict[Trail, Trail]) -> Plan:
    if isinstance(data, list):
        is_team = data and value_of(data[0], "systemPrompt") and not value_of(data[0], "title")
        key = "agents" if is_team else "tasks"
        data, moved[key,] = {key: data}, ()
    if data is None:
        raise Fault("There is no plan here: it is empty.")
    if not isinstance(data, dict):
        raise Fault('This is not a plan. A plan is a list of tasks, or an object with "tasks".')
    _check_version(value_of(data, "version"))
    check_limits(data)
    data = {key: v for key, v in data.items() if fold(str(key)) not in ("$schema", "version")}
    return build(Plan, oma.adapt(mcp.adapt(data, notes), notes, moved))


def _check_version(version: Any) -> None:
    major = str(version).removesuffix(".0")
    if version is None or major == str(VERSION):
        return
    if major.isascii() and major.isdigit() and major[0] != "0":
        message = f"This plan is of version {major}, and this WinDAG reads version {VERSION}."
        raise Fault(f"{message} Open it in a newer WinDAG.", ("version",))
    raise Fault(f'"version" must be {VERSION}, not {quote(version)}.', ("version",))


def _finish(plan: Plan, notes: Notes) -> tuple[Plan, list[str]]:
    try:
        plan = plan.replace(tasks=resolve(plan.tasks))
    except Ambiguity as ambiguity:
        raise Fault(str(ambiguity), _trail_to(ambiguity.task, plan.tasks)) from None
    check_length(plan)
    plan, removed = without_credentials(plan)
    return plan, notes.warnings() + removed


def _logged(plan: Plan, warnings: list[str]) -> Plan:
    for warning in warnings:
        _log.warning("%s", warning)
    return plan


def _trail_to(wanted: Task | None, tasks: Sequence[Task]) -> Trail:
    return next((trail for trail, task in _trails(tasks, ()) if task is wanted), ())


def _trails(tasks: Sequence[Task], parent: Trail) -> Iterator[tuple[Trail, Task]]:
    for number, task in enumerate(tasks):
        yield (trail := (*parent, "tasks", number)), task
        yield from _trails(task.tasks, trail)


def _data(plan: Plan, folder: Path | None) -> dict[str, Any]:
    tasks, layout = by_reference(plan.tasks, folder), dict(sorted(plan.layout.items()))
    plan, _ = without_credentials(plan.replace(tasks=tasks, layout=layout))
    data = plan.model_dump(mode="json", exclude_defaults=True)
    _keep_types(data.get("tasks", []))
    return {"version": VERSION} | data


def _keep_types(tasks: list[dict[str, Any]]) -> None:
    """Write out a default type where reading would infer another from a half-edited task."""
    for task in tasks:
        if "type" not in task and "type" in Task.complete(dict(task)):
            task["type"] = "atomic"
        _keep_types(task.get("tasks", []))
