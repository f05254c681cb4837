"""Settles what kind of work a task is: by code where that can tell, else by a small choice."""

from enum import StrEnum

from windag_desktop.agents.context import AttemptContext
from windag_desktop.agents.worker.claims import is_file_name
from windag_desktop.agents.worker.guided.asking import Asker
from windag_desktop.agents.worker.guided.looking import Survey, survey
from windag_desktop.documents.kinds import suffix_of
from windag_desktop.documents.tables import DELIMITED, JSON_LINES
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Origin
from windag_desktop.tools.grants import Grant


class Kind(StrEnum):
    QUESTION = "question"
    COMPARE = "compare"
    WRITE = "write"
    TABLE = "table"
    EDIT = "edit"
    CREATE = "create"
    TOOLS = "tools"


async def kind_of(asker: Asker, task: str, found: Survey, *, changes_files: bool = False) -> Kind:
    """A goal that the planner has already classed is not asked about again."""
    context = asker.context
    call = context.next_call("kind")

    async def decide() -> ev.CallFinished:
        if changes_files or task not in context.services.kinds:
            context.services.kinds[task] = await _decide(asker, task, found, changes_files)
        return context.result(call, context.services.kinds[task])

    if call in context.returned:  # Its replies are passed over, and must not answer a later choice.
        steps = context.attempt.steps[: context.attempt.steps.index(context.returned[call])]
        context.replies_used["route"] = sum(
            isinstance(s, ev.Replied) and s.role == "route" for s in steps
        )
    return Kind((await context.once(call, decide)).output)


async def _decide(asker: Asker, task: str, found: Survey, changes_files: bool) -> Kind:
    new = [suffix_of(name) for name in found.missing if is_file_name(name)]
    if not changes_files and (
        _only_reads(asker.context) or await asker.sort("wants", task) == "answer"
    ):
        if found.excerpts and await asker.sort("offers", task) == "yes":
            return Kind.COMPARE
        return Kind(await asker.sort("form", task))
    if not found.excerpts:
        return Kind.CREATE
    if len(new) == 1 and new[0] in (*DELIMITED, *JSON_LINES, ".xlsx"):
        return Kind.TABLE
    if new and not (len(new) == 1 and new[0] in (".json", ".md", ".txt", ".docx", ".pdf")):
        return Kind.CREATE
    if new:
        return Kind(await asker.sort("product", task))
    names_a_table = any(suffix_of(path) in (*DELIMITED, *JSON_LINES) for path in found.named)
    if names_a_table and await asker.sort("product", task) == Kind.TABLE:
        return Kind.TABLE
    if await asker.sort("means", task) == "tools":
        return Kind.TOOLS
    if await asker.sort("files", task) == "existing":
        return Kind.EDIT
    return Kind(await asker.sort("product", task))


def _only_reads(context: AttemptContext) -> bool:
    """A planner's own tasks need no grant that the run lacks."""
    is_a_part = context.node.origin is Origin.PLANNED and context.task.brief != context.state.goal
    return is_a_part and context.services.obtainable.isdisjoint((Grant.WRITE, Grant.SHELL))


async def is_one_task(context: AttemptContext) -> bool:
    """Whether a small planner should leave the goal whole. Work on files unfolds by itself."""
    model = await context.services.coordinator_model()
    traits = await context.services.models.traits(model)
    if not traits.small or context.services.plan_was_asked_for:
        return False
    found = await survey(context, goal := context.state.goal)
    kind = await kind_of(Asker(context, model, traits, None), goal, found)
    return kind is not Kind.WRITE or bool(found.named)
