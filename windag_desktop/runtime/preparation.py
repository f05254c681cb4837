"""Gets a plan or a goal ready to run, and refuses it before anything has been spent."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from windag_desktop import storage
from windag_desktop.agents.goals import headline, is_simple
from windag_desktop.agents.prompting import sections
from windag_desktop.agents.services import RunServices
from windag_desktop.documents import reading, seeing
from windag_desktop.documents.pictures import Picture
from windag_desktop.engine.enums import Mode
from windag_desktop.engine.receipt import receipt
from windag_desktop.errors import Refusal, WindagError
from windag_desktop.plan.formats.credentials import without_credentials
from windag_desktop.plan.graph import waves
from windag_desktop.plan.inputs import fill, keep_literal, supply
from windag_desktop.plan.model import Agent, Logic, Plan, Task, walk
from windag_desktop.plan.references import resolve, title_key
from windag_desktop.plan.task_types import TaskType
from windag_desktop.plan.team import BUILT_IN_TEAM, GENERAL_PURPOSE, with_subplans, with_team
from windag_desktop.plan.validation import validate
from windag_desktop.records.spelling import suggest
from windag_desktop.runtime import history
from windag_desktop.runtime.agent_matcher import AgentMatcher
from windag_desktop.runtime.options import Options
from windag_desktop.runtime.result import final_output
from windag_desktop.secrets import masking
from windag_desktop.secrets.environment import is_provider_key
from windag_desktop.tools import external, mcp
from windag_desktop.tools.builtin.registry import BUILT_IN
from windag_desktop.tools.grants import Grant
from windag_desktop.workspace.paths import is_secret

_EARLIER = "The earlier run"


@dataclass
class Prepared:
    plan: Plan
    mode: Mode
    warnings: list[str] = field(default_factory=list)
    background: dict[str, str] = field(default_factory=dict)
    skip: tuple[str, ...] = ()
    pictures: list[Picture] = field(default_factory=list)


def prepare(subject: Plan | str, options: Options, team: Sequence[Agent] = ()) -> Prepared:
    """Validate a plan or a goal and fill in its inputs. It reads files. `team` is for a goal."""
    learn_keys(options.folder())
    for folder in options.skills:
        if not folder.is_dir():
            raise Refusal(f"The skills folder {folder} does not exist.")
    if isinstance(subject, str) and options.try_rows:
        raise Refusal("Only a plan that has a map can be tried on a few rows.")
    if isinstance(subject, str):
        prepared = _goal(subject, options, team)
    else:
        plan, warnings = with_team(subject, options.team)
        if not all(task.id for task in walk(plan.tasks)):
            plan = plan.replace(tasks=resolve(plan.tasks))
        validate(plan := with_subplans(plan))
        plan = supply(plan, options.inputs).replace(agents=plan.agents or (GENERAL_PURPOSE,))
        prepared = Prepared(plan, Mode.PLAN, warnings)
        if options.until:
            prepared.skip = _not_needed_by(find_task(list(walk(plan.tasks)), options.until), plan)
        if options.try_rows:
            prepared.skip = tuple(dict.fromkeys((*prepared.skip, *_after_maps(plan))))
    # A plan that was made in Python, and not read from a file, has not been cleared of keys yet.
    plan, removed = without_credentials(prepared.plan)
    prepared.plan = plan.replace(settings=options.settings(plan.settings))
    prepared.warnings += removed
    for task in (task for task in walk(plan.tasks) if task.command or task.check):
        if masking.mask(lines := f"{task.command} {task.check}") != lines:
            prepared.warnings.append(
                f'A command of "{task.title}" holds a key. Keys are not stored, so it cannot run '
                "after a restart or from a pinned run. Use an environment variable."
            )
    if options.folder() != (options.workspace or Path.cwd()).resolve():
        prepared.warnings.append(
            f"Agents were not shown {Path.cwd()}. To let them read it, pass --workspace."
        )
    if options.follows:
        earlier = history.load(history.find(options.follows, options.workspace).id)
        told = [
            ("Its goal, which still holds", earlier.goal),
            ("Its result", final_output(earlier)),
            ("Its receipt", receipt(earlier).as_text()),
        ]
        prepared.background = {
            **{k: v for k, v in earlier.background.items() if k.startswith(_EARLIER)},
            f'{_EARLIER} "{headline(earlier.goal)}"': sections(told, 3),
        }
    for path in options.attach:
        _attach(prepared, path)
    return prepared


def learn_keys(workspace: Path) -> None:
    """Learn the keys in the environment and the workspace's `.env` files, to mask them."""
    masking.learn_from_environment(is_provider_key)
    for path in workspace.glob(".env*"):
        if is_secret(path.name) and path.is_file():
            with suppress(Refusal):
                masking.learn_from_file(storage.read_bytes(path).decode(errors="replace"))


def _goal(goal: str, options: Options, team: Sequence[Agent]) -> Prepared:
    goal = masking.mask(goal.strip().encode(errors="replace").decode())
    if not goal:
        raise Refusal("The goal is empty. Say what you want done.")
    plan, warnings = with_team(Plan(goal=goal, agents=tuple(team)), options.team)
    plan = plan.replace(agents=plan.agents or BUILT_IN_TEAM)
    plan = supply(keep_literal(plan), options.inputs)
    planned = not is_simple(goal) if options.planning is None else options.planning
    if planned:
        settings = plan.settings.replace(synthesize=True)
        return Prepared(plan.replace(settings=settings), Mode.GOAL, warnings)
    task = Task(title=headline(goal), description=goal, type=TaskType.COMPOSITE)
    filled = Task(title=fill(goal, options.inputs))
    fit = AgentMatcher(plan.agents, [filled])(filled)
    task = task.replace(assignee=plan.agents[fit.index(max(fit))].name)
    return Prepared(plan.replace(tasks=resolve([task])), Mode.DIRECT, warnings)


def find_task(tasks: Sequence[Task], reference: str) -> Task:
    """The task that a person means by an id or a title."""
    found = [task for task in tasks if task.id == reference] or [
        task for task in tasks if title_key(task.title) == title_key(reference)
    ]
    if not found:
        hint = suggest(reference, (task.title for task in tasks))
        raise Refusal(f'There is no task "{reference}".{hint}')
    if len(found) > 1:
        ids = ", ".join(task.id for task in found[:8])
        raise Refusal(f'Several tasks are called "{reference}". Give one of their ids: {ids}.')
    return found[0]


def _not_needed_by(target: Task, plan: Plan) -> tuple[str, ...]:
    skipped: list[str] = []
    siblings = plan.tasks
    while True:
        by_id = {task.id: task for task in siblings}
        holder = next(task for task in siblings if any(t is target for t in walk([task])))
        for task_id in (todo := [holder.id]):
            if task := by_id.pop(task_id, None):
                todo += task.depends_on
        skipped += by_id
        if holder is target:
            return tuple(skipped)
        if holder.steps:
            raise Refusal(f'"{target.title}" is a step of a map, so a run cannot stop there.')
        siblings = holder.tasks


def _after_maps(plan: Plan) -> list[str]:
    """What a trial leaves out, since it would take a few rows for the whole table."""

    def after(siblings: Sequence[Task]) -> Iterator[str]:
        behind = {task.id for task in siblings if _has_map([task])}
        for task in (task for wave in waves(siblings) for task in wave):
            if not behind.isdisjoint(task.depends_on):
                behind.add(task.id)
                yield task.id
            elif not task.steps:
                yield from after(task.tasks)

    if not _has_map(plan.tasks):
        raise Refusal("Only a plan that has a map can be tried on a few rows.")
    return list(after(plan.tasks))


def _has_map(tasks: Sequence[Task]) -> bool:
    return any(task.type is TaskType.MAP for task in walk(tasks))


def _attach(prepared: Prepared, path: Path) -> None:
    """Its scans go as pictures, which each model that cannot see has put into words."""
    try:
        document = reading.read(path.name, data := storage.read_bytes(path), as_page=True)
        shown = seeing.show(path.name, data, document, sees=True)
    except WindagError as error:
        raise Refusal(str(error)) from None
    if is_secret(path.as_posix()):
        masking.learn_from_file(shown.text)
    title = str(path) if path.name in prepared.background else path.name
    prepared.background[title] = masking.mask(shown.text)
    prepared.pictures += shown.pictures
    prepared.warnings += (f"{path.name}: {gap}" for gap in (*document.gaps, shown.gap) if gap)


def programs(plan: Plan) -> list[str]:
    """What the plan itself would start or connect to, which needs the shell grant."""
    tasks = [task for task in walk(plan.tasks) if task.frozen is None]
    backends = [(agent.name, agent.backend) for agent in plan.agents if agent.backend]
    return [
        *(f'"{task.title}" runs: {task.command}' for task in tasks if task.command),
        *(f'"{task.title}" is checked by: {task.check}' for task in tasks if task.check),
        *(f'The agent "{name}" is: {external.describe(each)}' for name, each in backends),
        *(f'The MCP server "{n}" is: {mcp.describe(s)}' for n, s in plan.mcp_servers.items()),
    ]


def grants_needed(plan: Plan) -> dict[Grant, list[str]]:
    """The grants that a plan is known to need, each with its reasons."""
    writers = (
        task
        for task in walk(plan.tasks)
        if task.save_as or (task.predicted_files and task.needs_agent)
    )
    tools = [(a.name, tool) for a in plan.agents for tool in a.tools or ()]
    needs = {
        Grant.WRITE: [f'"{t.title}" writes {", ".join(t.predicted_files)}' for t in writers],
        Grant.SHELL: programs(plan),
        Grant.WEB: [f'"{name}" uses {tool}' for name, tool in tools if tool.startswith("web_")],
    }
    for task in walk(plan.tasks):
        if (tool := BUILT_IN.get(task.tool or "")) and tool.grant and task.frozen is None:
            needs.setdefault(tool.grant, []).append(f'"{task.title}" calls: {task.call}')
    return {grant: reasons for grant, reasons in needs.items() if reasons}


def check_programs(services: RunServices, plan: Plan) -> None:
    for agent in plan.agents if services.models.local_only else ():
        if agent.backend:
            raise external.not_local(agent.name)
    if Grant.SHELL not in services.obtainable and (needs := programs(plan)):
        raise Refusal(f'{needs[0]}\nThat needs the "shell" grant. Pass --allow shell.')


async def check_models(services: RunServices, tasks: Sequence[Task] | None) -> None:
    """Refuse to start unless every model that these tasks need can be called.

    None stands for tasks that are not planned yet, which could go to any agent.
    """
    if services.worker:
        return
    plan = services.state.plan
    tasks = [Task(title="Any")] if tasks is None else [t for t in tasks if t.frozen is None]
    by_name = {agent.name.casefold(): agent for agent in plan.agents}
    for task in {
        (t.model, t.tier, t.escalate, t.assignee): t for t in tasks if t.needs_agent
    }.values():
        named = by_name.get((task.assignee or "").strip().casefold())
        for agent in [named] if named else plan.agents:
            if not agent.backend:
                await services.model_for(task, agent)
            for model in services.stronger_models(task, agent):
                await services.models.require(model, from_file=True)
    judged = any(t.verify or t.logic is Logic.CHOOSE or t.type is TaskType.PHASE for t in tasks)
    if judged or plan.settings.synthesize or services.planner_model:
        await services.coordinator_model()
