"""Reads and writes plan and team files."""

import json
import os
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from windag_desktop.errors import Refusal
from windag_desktop.plan.model import Agent, Plan
from windag_desktop.plan.references import resolve
from windag_desktop.plan.validation import validate
from windag_desktop.storage import read_text, write_whole


def load_plan(path: str | os.PathLike[str]) -> Plan:
    """The validated plan in a JSON or YAML file."""
    plan, _ = read_plan(Path(path))
    validate(plan)
    return plan


def read_plan(path: Path) -> tuple[Plan, list[str]]:
    """The plan in a file, resolved but not validated, and warnings about what had no effect."""
    return parse_plan(_read(path)), []


def read_team(path: Path) -> tuple[tuple[Agent, ...], list[str]]:
    return parse_plan(_read(path)).agents, []


def plan_from(data: Any) -> Plan:
    """The validated plan that plain data describes."""
    plan = parse_plan(data)
    validate(plan)
    return plan


def parse_plan(data: Any) -> Plan:
    """The plan that plain data describes, resolved but not validated."""
    plan = parse_unresolved(data)
    return plan.replace(tasks=resolve(plan.tasks))


def parse_unresolved(data: Any) -> Plan:
    """The plan that plain data describes, with its ids and references as written."""
    try:
        return Plan.model_validate({"tasks": data} if isinstance(data, list) else data)
    except ValidationError as error:
        raise Refusal(str(error)) from None


def dump_plan(plan: Plan) -> str:
    data = {"version": plan.version} | plan.model_dump(mode="json", exclude_defaults=True)
    return json.dumps(data, indent=2, ensure_ascii=False) + "\n"


def save_plan(plan: Plan, path: Path) -> None:
    write_whole(path, dump_plan(plan))


def _read(path: Path) -> Any:
    text = read_text(path)
    return json.loads(text) if path.suffix == ".json" else yaml.safe_load(text)
