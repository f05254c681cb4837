"""Each table that a new task type, job, tool or operation must join has a row for every one."""

import re
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest

from windag_desktop import api
from windag_desktop.agents.worker import work
from windag_desktop.app import wording
from windag_desktop.app.operations import INSTRUCTIONS, OPERATIONS
from windag_desktop.engine import rules
from windag_desktop.engine.enums import Job
from windag_desktop.plan.formats import mermaid
from windag_desktop.plan.formats.imports import names
from windag_desktop.plan.model import Task
from windag_desktop.plan.task_types import TASK_TYPES, Doer, TaskType
from windag_desktop.runtime import jobs
from windag_desktop.runtime.options import Options
from windag_desktop.tools.builtin.registry import BUILT_IN
from windag_desktop.ui.canvas import card_content
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.window.commands import TASK_MENU

BY_TYPE = (TASK_TYPES, rules.FIRST_STEPS, mermaid.SHAPES, card_content.SUBTITLES, theme.TASK_TYPE)


@pytest.mark.parametrize(
    ("table", "keys"),
    [
        *((table, TaskType) for table in BY_TYPE),
        (work.DOERS, [doer for doer in Doer if doer.works]),
        (jobs.JOBS, Job),
        (wording.JOBS, Job),
        (names.OTHER_NAMES, BUILT_IN),
        (api.Instructions.__annotations__, [name.replace("-", "_") for name in INSTRUCTIONS]),
        (
            api.RunOptions.__annotations__,
            [*Options.model_fields, "input", "worker", "tools", "on_progress"],
        ),
    ],
)
def test_a_table_is_complete(table, keys):
    assert set(table) == set(keys)


def test_types_name_only_fields_that_tasks_have():
    assert {name for facts in TASK_TYPES.values() for name in facts.fields} <= {*Task.model_fields}


def test_the_task_menu_has_every_operation_that_has_no_field_of_its_own():
    assert set(OPERATIONS) - set(TASK_MENU) == {"message"}


@pytest.mark.parametrize("name", ["litellm", "httpx", "httpx2", "mcp", "qasync"])
def test_a_library_that_we_patch_is_held_to_the_minor_version_that_is_tested(name):
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    major, minor = map(int, re.findall(r"\d+", version(name))[:2])
    assert f"{name}>={major}.{minor},<{major}.{minor + 1}" in project["dependencies"]
