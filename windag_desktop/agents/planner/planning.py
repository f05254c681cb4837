"""The coordinator as planner: it plans a goal, expands a task, and revises a parent's children."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from windag_desktop.agents import prompt_builder
from windag_desktop.agents.answers import TaskStream, parse_tasks, read_brief, read_tasks
from windag_desktop.agents.context import AttemptContext, TaskFailed
from windag_desktop.agents.conversation import Conversation, Unusable
from windag_desktop.agents.goals import headline
from windag_desktop.agents.prompting import assistant, paragraphs, prompt, sections, system, user
from windag_desktop.agents.schemas import record
from windag_desktop.agents.tool_calls import reading_tools
from windag_desktop.agents.tool_loop import ToolLoop
from windag_desktop.agents.worker.guided import routing
from windag_desktop.engine import events as ev
from windag_desktop.engine import revisions
from windag_desktop.engine.enums import Job, Origin
from windag_desktop.engine.outputs import output
from windag_desktop.engine.parents import changes_under
from windag_desktop.engine.receipt import receipt
from windag_desktop.engine.state import MAX_PLANNED_TASKS, Node
from windag_desktop.errors import Refusal
from windag_desktop.plan.model import Task, walk
from windag_desktop.plan.references import resolve
from windag_desktop.plan.task_types import TaskType
from windag_desktop.plan.validation import graph_problems, refuse
from windag_desktop.tools.tool import ends

T = TypeVar("T")

_MOST_TURNS = 20
_SKILLS_SHORTLISTED = 10
_MOST_FOR_A_SMALL_MODEL = 6
_OUTPUT_SHOWN = 4_000


async def plan(context: AttemptContext) -> ev.Planned:
    state = context.state

    def read(text: str) -> tuple[Task, ...]:
        tasks = resolve(read_tasks(text)[0], keep_ids=False)
        if not tasks:
            raise Refusal("The plan has no tasks.")
        refuse(graph_problems(tasks))
        drafted = sum(1 for _ in state.root.descendants())
        revisions.check_room(state, sum(1 for _ in walk(tasks)) - drafted)
        _share(context, read_brief(text))
        return tasks

    degraded, drafts = False, _Drafts(context)
    try:
        if await routing.is_one_task(context):
            tasks = _whole_goal(context)
        else:
            loop = await brief(context, "plan", state.goal, [])
            tasks = await consult(loop, read, drafts)
    except Unusable as problem:
        context.services.warn(
            "The coordinator gave no usable plan, so the fallback plan was used: "
            f"one agent was given the whole goal. {problem}"
        )
        tasks, degraded = _whole_goal(context), True
    final = {task.id: task for task in tasks}
    outdated = tuple(n.id for n in state.root.children if final.get(n.id) != n.written)
    edit = ev.Edit(ev.ROOT, tasks, outdated, tuple(final))
    return ev.Planned(context.attempt.id, edit, degraded=degraded)


async def expand(context: AttemptContext) -> ev.Planned:
    node = context.node
    failures = [a.outcome.failure for a in node.round if isinstance(a.outcome, ev.AttemptFailed)]
    situation = [
        (
            "The task",
            paragraphs(
                node.title, node.task.description, *node.notes, *prompt_builder.answers(node)
            ),
        ),
        ("Why a direct attempt failed", _account(failures[-1]) if failures else ""),
        ("The receipt so far", _receipt(context)),
        ("What to do", prompt("expand")),
    ]
    return await _replan(context, await brief(context, "expand", node.task.brief, situation))


async def revise(context: AttemptContext) -> ev.Planned:
    node, order = context.node, context.attempt.order
    leaving = revisions.replaceable(node, order)
    why = order.why
    if order.job is Job.UNBLOCK:
        why = (
            f'"{context.state.nodes[order.about].title}" is blocked: {why}\n'
            "If a task could supply that, add it. If only a person can, answer []."
        )
    so_far = [_describe(child, child in leaving) for child in node.children]
    situation = [
        ("The task", node.task.brief if node.parent else ""),
        ("The plan so far", sections(so_far, 2)),
        ("The receipt so far", _receipt(context)),
        ("Why it is being revised", why),
        ("What to do", prompt("revise")),
    ]
    finished = prompt_builder.results(node.children)
    return await _replan(
        context, await brief(context, "revise", node.task.brief, situation, finished)
    )


async def _replan(context: AttemptContext, loop: ToolLoop) -> ev.Planned:
    order = context.attempt.order

    def read(text: str) -> ev.Planned:
        tasks, logic = read_tasks(text)
        if not tasks and order.job is Job.EXPAND:
            raise Refusal("There are no tasks in it.")
        edit = revisions.revise(context.state, context.node, order, tasks, logic)
        return ev.Planned(context.attempt.id, edit, logic)

    try:
        return await consult(loop, read)
    except Unusable as problem:
        if order.job is not Job.EXPAND:
            context.services.warn(
                f"The planner could not revise the plan, which was kept. {problem}"
            )
        raise TaskFailed(
            paragraphs(order.why, f"The planner could not split it. {problem}")
        ) from None


async def brief(
    context: AttemptContext,
    role: str,
    subject: str,
    situation: prompt_builder.Titled,
    finished: Sequence[tuple[str, str]] = (),
) -> ToolLoop:
    """Open a conversation with the planner. A small model gets examples in place of rules."""
    talk = await Conversation.open(context, role)
    inputs = [*prompt_builder.material(context), *finished]
    if talk.traits.small:
        talk.temperature = 0.2
        talk.say(system(prompt("planner_small")))
        for example in prompt("planner_examples").split("\n\n"):
            goal, answer = example.splitlines()
            talk.say(user(goal), assistant(answer))
        told = [*inputs, *(part for part in situation if part[0] not in ("The task", "What to do"))]
        told = await prompt_builder.fit(
            talk, [part for part in told if part[1]], (talk.room or 4096) // 2
        )
        talk.say(
            user(paragraphs(*(f"{title}: {text}" for title, text in told), f"Goal: {subject}"))
        )
        return ToolLoop(talk, reading_tools(context, talk), _MOST_TURNS, _small_plans())
    loop = ToolLoop(talk, reading_tools(context, talk), _MOST_TURNS)
    library = await context.services.library()
    ranked, project = await asyncio.gather(
        asyncio.to_thread(library.rank, subject, _SKILLS_SHORTLISTED), context.services.project()
    )
    team = (
        f"- {agent.name}: {headline(agent.description or agent.system_prompt, 300)}"
        for agent in context.state.plan.agents
    )
    skills = (f"- {s.name}: {headline(s.description, 300)}" for s, score in ranked if score > 0)
    instructions = paragraphs(
        prompt("planner"),
        loop.instructions,
        project.describe(context.services.obtainable, talk.room),
        sections([("The team", "\n".join(team)), ("Skills", "\n".join(skills))]),
    )
    await prompt_builder.compose(talk, instructions, inputs, situation, loop.reserve)
    return loop


async def consult(loop: ToolLoop, read: Callable[[str], T], drafts: "_Drafts | None" = None) -> T:
    """The planner's first usable answer. Raises Unusable."""

    async def ask() -> ev.Replied:
        nonlocal drafts
        listener, drafts = drafts, None  # Only its first answer is drafted as it arrives.
        try:
            return await loop.answer(listener)
        except TaskFailed as failed:
            raise Unusable(failed.failure.error) from None

    return await loop.talk.until_usable(read, ask=ask)


def _small_plans() -> dict[str, Any]:
    """A task can name only earlier ones, so that every answer is a valid graph."""

    def task(number: int) -> dict[str, Any]:
        earlier = [f"t{n}" for n in range(1, number)]
        needs = {"type": "array", "items": {"enum": earlier}, "maxItems": len(earlier)}
        return record(
            id={"const": f"t{number}"},
            title={"type": "string", "minLength": 3, "maxLength": 80},
            description={"type": "string", "minLength": 3, "maxLength": 300},
            dependsOn=needs if earlier else {"const": []},
        )

    lengths = range(2, _MOST_FOR_A_SMALL_MODEL + 1)
    lists = [{"type": "array", "prefixItems": [task(n + 1) for n in range(k)]} for k in lengths]
    return record(tasks={"anyOf": lists})


class _Drafts:
    """Puts each task on the graph as soon as it has been written."""

    def __init__(self, context: AttemptContext) -> None:
        self._context = context
        self.restart()

    def restart(self) -> None:
        self._stream = TaskStream()
        self._written: list[Task] = []

    def hear(self, text: str) -> None:
        state = self._context.state
        for fields in self._stream.feed(text):
            if len(self._written) >= MAX_PLANNED_TASKS:
                return
            _share(self._context, self._stream.brief)
            with suppress(Refusal):  # The whole answer is judged when it is complete.
                (written,) = parse_tasks([fields])
                revisions.check_room(state, sum(1 for _ in walk([written])))
                self._written.append(written)
                task = resolve(self._written, keep_ids=False)[-1]
                refuse(graph_problems([*(node.written for node in state.root.children), task]))
                is_new = not any(each.id in state.nodes for each in walk([task]))
                if is_new and self._context.attempt.outcome is None:
                    self._context.services.record(
                        ev.Edited(ev.Edit(ev.ROOT, (task,)), Origin.PLANNED)
                    )


def _share(context: AttemptContext, brief: str) -> None:
    if brief and brief != context.state.brief:
        context.services.record(ev.Briefed(brief))


def _whole_goal(context: AttemptContext) -> tuple[Task, ...]:
    goal = context.state.goal
    return resolve([Task(title=headline(goal), description=goal, type=TaskType.COMPOSITE)])


def _account(failure: ev.Failure) -> str:
    gone = ", ".join(failure.files)
    return paragraphs(
        ends(failure.error, _OUTPUT_SHOWN),
        ends(failure.output, _OUTPUT_SHOWN),
        failure.replan and f"It says that the plan must change: {failure.replan}",
        gone and f"Its changes to {gone} are gone, whatever it says. They must be made again.",
    )


def _receipt(context: AttemptContext) -> str:
    done = receipt(context.state)
    return done.as_text() if done.files or done.commands else ""


def _describe(node: Node, leaving: bool) -> tuple[str, str]:
    needs = ", ".join(need.title for need in node.dependencies)
    fate = "to replace" if leaving else "stays"
    files = sorted({path for change in changes_under(node) for path in change.files})
    lines = (
        f"{node.task.type}, {node.status}, {fate}",
        needs and f"Depends on: {needs}",
        f"Its changes to these files stand: {', '.join(files)}" if files else "",
        "" if output(node) else node.task.description,
        f"Error: {_account(node.failure)}" if node.failure else "",
    )
    return node.title, "\n".join(filter(None, lines))
