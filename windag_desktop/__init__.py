"""WinDAG turns a goal, or a drawn graph, into tasks for LLM agents and runs them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from windag_desktop.api import (
        LiveRun,
        amend,
        commit,
        evaluate,
        fork,
        pin,
        plan_goal,
        redo,
        resume,
        run_goal,
        run_plan,
        undo,
    )
    from windag_desktop.app.progress import Update
    from windag_desktop.errors import Refusal, WindagError
    from windag_desktop.plan.builder import dag
    from windag_desktop.plan.formats.files import load_plan, save_plan
    from windag_desktop.plan.model import Agent, Plan, Task
    from windag_desktop.runtime.result import RunResult
    from windag_desktop.tools.functions import function_tool

__all__ = [
    "Agent",
    "LiveRun",
    "Plan",
    "Refusal",
    "RunResult",
    "Task",
    "Update",
    "WindagError",
    "amend",
    "commit",
    "dag",
    "evaluate",
    "fork",
    "function_tool",
    "load_plan",
    "pin",
    "plan_goal",
    "redo",
    "resume",
    "run_goal",
    "run_plan",
    "save_plan",
    "undo",
]

_HOMES = ("errors", "plan.model", "plan.formats.files", "plan.builder", "runtime.result", "api")


def __getattr__(name: str) -> Any:
    """Import on first use: every command and child process passes through this module."""
    for home in _HOMES if name in __all__ else ():
        if found := getattr(import_module(f"{__name__}.{home}"), name, None):
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
