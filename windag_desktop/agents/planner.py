"""The coordinator as planner: it plans a goal, expands a task, and revises a parent's children."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from windag_desktop.agents import briefing
from windag_desktop.agents.answers import TaskStream, parse_tasks, read_tasks
from windag_desktop.agents.conversation import Conversation, Unusable
from windag_desktop.agents.desk import Desk, Shortfall
from windag_desktop.agents.goals import headline
from windag_desktop.agents.prompting import assistant, paragraphs, prompt, sections, system, user
from windag_desktop.engine import events as ev
from windag_desktop.engine import revisions
from windag_desktop.engine.outputs import output
from windag_desktop.engine.state import MAX_PLANNED_TASKS, Node
from windag_desktop.engine.terms import Job, Origin
from windag_desktop.errors import Refusal
from windag_desktop.plan.model import Task, walk
from windag_desktop.plan.references import resolve
from windag_desktop.plan.validation import graph_problems, refuse
from windag_desktop.tools.grants import Grant
from windag_desktop.tools.tool import ends

_SKILLS_SHORTLISTED = 10
_MOST_FOR_A_SMALL_MODEL = 6
_OUTPUT_SHOWN = 4_000


async def plan(desk: Desk) -> ev.Planned:
    state = desk.state

    def read(text: str) -> tuple[Task, ...]:
        tasks = resolve(read_tasks(text)[0], keep_ids=False)
        if not tasks:
            raise Refusal("The plan has no tasks.")
        refuse(graph_problems(tasks))
        drafted = sum(1 for _ in state.root.descendants())
        revisions.check_room(state, sum(1 for _ in walk(tasks)) - drafted)
        return tasks

    talk = await brief(desk, "plan", state.goal, [])
    degraded = False
    try:
        tasks = await talk.until_usable(read, schema_for(talk), _Drafts(desk))
    except Unusable as problem:
        desk.run.warn(
            "The coordinator gave no usable plan, so the fallback plan was used: "
            f"each agent was given the whole goal. {problem}"
        )
        tasks, degraded = _one_task_per_agent(desk), True
    final = {task.id: task for task in tasks}
    outdated = tuple(n.id for n in state.root.children if final.get(n.id) != n.written)
    edit = ev.Edit(ev.ROOT, tasks, outdated, tuple(final))
    return ev.Planned(desk.attempt.id, edit, degraded=degraded)


async def expand(desk: Desk) -> ev.Planned:
    node = desk.node
    failures = [a.outcome.failure for a in node.round if isinstance(a.outcome, ev.FellShort)]
    attempt = (
        paragraphs(failures[-1].error, ends(failures[-1].output, _OUTPUT_SHOWN)) if failures else ""
    )
    situation = [
        ("The task", paragraphs(node.title, node.task.description, *node.notes)),
        ("Why a direct attempt failed", attempt),
        ("What to do", prompt("expand")),
    ]
    return await _replan(desk, await brief(desk, "expand", node.task.brief, situation))


async def revise(desk: Desk) -> ev.Planned:
    node, order = desk.node, desk.attempt.order
    leaving = revisions.replaceable(node, order)
    why = order.why
    if order.job is Job.UNBLOCK:
        why = (
            f'"{desk.state.nodes[order.about].title}" is blocked: {why}\n'
            "If a task could supply that, add it. If only a person can, answer []."
        )
    so_far = [_describe(child, child in leaving) for child in node.children]
    situation = [
        ("The task", node.task.brief if node.parent else ""),
        ("The plan so far", sections(so_far, 2)),
        ("Why it is being revised", why),
        ("What to do", prompt("revise")),
    ]
    finished = briefing.results(node.children)
    return await _replan(desk, await brief(desk, "revise", node.task.brief, situation, finished))


async def _replan(desk: Desk, talk: Conversation) -> ev.Planned:
    order = desk.attempt.order

    def read(text: str) -> ev.Planned:
        tasks, logic = read_tasks(text)
        if not tasks and order.job is Job.EXPAND:
            raise Refusal("There are no tasks in it.")
        edit = revisions.revise(desk.state, desk.node, order, tasks, logic)
        return ev.Planned(desk.attempt.id, edit, logic)

    try:
        return await talk.until_usable(read, schema_for(talk))
    except Unusable as problem:
        if order.job is not Job.EXPAND:
            desk.run.warn(f"The planner could not revise the plan, which was kept. {problem}")
        raise Shortfall(
            paragraphs(order.why, f"The planner could not split it. {problem}")
        ) from None


async def brief(
    desk: Desk,
    role: str,
    subject: str,
    situation: briefing.Titled,
    finished: Sequence[tuple[str, str]] = (),
) -> Conversation:
    """Open a conversation with the planner. A small model gets an example in place of rules."""
    talk = await Conversation.open(desk, role)
    if talk.traits.small:
        talk.temperature = 0.2
        talk.say(system(prompt("planner_small")))
        for example in prompt("planner_examples").split("\n\n"):
            goal, answer = example.splitlines()
            talk.say(user(goal), assistant(answer))
        talk.say(user(f"Goal: {subject}"))
        return talk
    library = await desk.run.library()
    ranked, outline = await asyncio.gather(
        asyncio.to_thread(library.rank, subject, _SKILLS_SHORTLISTED), desk.run.workspace.outline()
    )
    team = (
        f"- {agent.name}: {headline(agent.description or agent.system_prompt, 300)}"
        for agent in desk.state.plan.agents
    )
    skills = (f"- {s.name}: {headline(s.description, 300)}" for s, score in ranked if score > 0)
    context = [
        ("The team", "\n".join(team)),
        ("What agents can do", _abilities(desk.run.obtainable)),
        ("Skills", "\n".join(skills)),
        ("The workspace", outline or "It is empty."),
    ]
    inputs = [*briefing.material(desk), *finished]
    await briefing.compose(
        talk, paragraphs(prompt("planner"), sections(context)), inputs, situation
    )
    return talk


def schema_for(talk: Conversation) -> dict[str, Any] | None:
    """For a small model: a task can name only earlier ones, so every answer is a valid graph."""
    if not talk.traits.small:
        return None

    def task(number: int) -> dict[str, Any]:
        earlier = [f"t{n}" for n in range(1, number)]
        needs = {"type": "array", "items": {"enum": earlier}, "maxItems": len(earlier)}
        return _object(
            id={"const": f"t{number}"},
            title={"type": "string", "minLength": 3, "maxLength": 80},
            description={"type": "string", "minLength": 3, "maxLength": 300},
            dependsOn=needs if earlier else {"const": []},
        )

    lengths = range(2, _MOST_FOR_A_SMALL_MODEL + 1)
    lists = [{"type": "array", "prefixItems": [task(n + 1) for n in range(k)]} for k in lengths]
    return _object(tasks={"anyOf": lists})


def _object(**properties: object) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


class _Drafts:
    """Puts each task on the graph as soon as it has been written."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self.restart()

    def restart(self) -> None:
        self._stream = TaskStream()
        self._written: list[Task] = []

    def hear(self, text: str) -> None:
        state = self._desk.state
        for fields in self._stream.feed(text):
            if len(self._written) >= MAX_PLANNED_TASKS:
                return
            with suppress(Refusal):  # The whole answer is judged when it is complete.
                (written,) = parse_tasks([fields])
                revisions.check_room(state, sum(1 for _ in walk([written])))
                self._written.append(written)
                task = resolve(self._written, keep_ids=False)[-1]
                refuse(graph_problems([*(node.written for node in state.root.children), task]))
                is_new = not any(each.id in state.nodes for each in walk([task]))
                if is_new and self._desk.attempt.outcome is None:
                    self._desk.run.record(ev.Edited(ev.Edit(ev.ROOT, (task,)), Origin.PLANNED))


def _one_task_per_agent(desk: Desk) -> tuple[Task, ...]:
    goal = desk.state.goal
    return resolve(
        [
            Task(title=f"{agent.name}: {headline(goal, 60)}", description=goal, assignee=agent.name)
            for agent in desk.state.plan.agents
        ]
    )


def _describe(node: Node, leaving: bool) -> tuple[str, str]:
    needs = ", ".join(need.title for need in node.needs)
    fate = "to replace" if leaving else "stays"
    lines = (
        f"{node.task.type}, {node.status}, {fate}",
        needs and f"Depends on: {needs}",
        "" if output(node) else node.task.description,
        f"Error: {ends(node.failure.error, _OUTPUT_SHOWN)}" if node.failure else "",
    )
    return node.title, "\n".join(filter(None, lines))


def _abilities(grants: set[Grant]) -> str:
    acts = {Grant.WRITE: "write files", Grant.SHELL: "run commands", Grant.WEB: "use the web"}
    can = ", ".join(["read files", *(act for grant, act in acts.items() if grant in grants)])
    cannot = " or ".join(act for grant, act in acts.items() if grant not in grants)
    return f"They can {can}." + (cannot and f" They cannot {cannot}: plan nothing that needs to.")
