"""Takes results from an earlier run where nothing that they rest on has changed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from windag_desktop.agents import prompt_builder
from windag_desktop.agents.context import AttemptContext
from windag_desktop.agents.tool_calls import answers_the_same
from windag_desktop.agents.worker import work
from windag_desktop.engine import events as ev
from windag_desktop.engine import outputs
from windag_desktop.engine.authorship import as_written
from windag_desktop.engine.enums import SETTLED, Job, Need, Status, Verdict
from windag_desktop.engine.parents import changes_under
from windag_desktop.engine.state import Entry, Node, RunState, is_gate
from windag_desktop.errors import WindagError
from windag_desktop.plan.model import Plan, Task
from windag_desktop.runtime import history
from windag_desktop.runtime.fingerprints import fingerprint
from windag_desktop.runtime.options import Options
from windag_desktop.tools.grants import Grant
from windag_desktop.tools.toolbox import ASKED


@dataclass(slots=True)
class _Twin:
    """A task of an earlier run, with all that its result consists of."""

    state: RunState
    node: Node
    changes: dict[str, ev.Landed] = field(default_factory=dict)
    """Even those that have since been undone."""
    notes: list[Entry] = field(default_factory=list)


def _twins_in(state: RunState) -> list[_Twin]:
    twins = {
        node.id: _Twin(state, node)
        for node in (state.root, *state.root.descendants())
        if node.result and node.task.frozen is None
    }
    for landed in state.landings:
        if twin := twins.get(landed.task):
            twin.changes[landed.change] = landed
    for key, entry in state.memory.items():
        if key != entry.node.id and (twin := twins.get(entry.node.id)):
            twin.notes.append(entry)
    return list(twins.values())


class Reuse:
    """Finds results of an earlier run that still hold for this one."""

    def __init__(self, run_id: str, rerun: Sequence[str] = ()) -> None:
        """Loads the earlier run, so it is not for the event loop."""
        self._rerun = set(rerun)
        self._forced: tuple[int, set[Node]] = (-1, set())
        self._earlier: list[RunState] = [history.load(run_id)]
        # A run that went only part of the way leaves the rest to the run before it.
        while (last := Options.of_run(self._earlier[-1])).reuse and (last.until or last.try_rows):
            try:
                self._earlier.append(history.load(last.reuse))
            except WindagError:
                break
        self._twins: dict[str, _Twin] = {}
        for state in reversed(self._earlier):
            self._twins.update((fingerprint(state, twin.node), twin) for twin in _twins_in(state))

    def keep_agents(self, plan: Plan) -> Plan:
        """Unassigned tasks keep their agents, so that one edit does not reshuffle the rest."""
        names = {agent.name for agent in plan.agents}

        def keep(task: Task) -> Task:
            then = self._earlier[0].nodes.get(task.id)
            agent = (
                then.agent if then and then.agent in names and not then.written.assignee else None
            )
            agent = None if task.steps else agent
            return task.replace(assignee=task.assignee or agent, tasks=tuple(map(keep, task.tasks)))

        return plan.replace(tasks=tuple(map(keep, plan.tasks))) if len(names) > 1 else plan

    async def outcome(self, context: AttemptContext) -> ev.Outcome | None:
        node, attempt = context.node, context.attempt
        if attempt.job is Job.PLAN:
            return self._same_plan(context)
        if node.round_start or node.notes or node.task.call or self._is_forced(context.state, node):
            return None
        if (twin := self._twins.get(fingerprint(context.state, node))) is None:
            return None
        then = twin.node
        assert then.result
        match attempt.job:
            case Job.WORK | Job.EXPAND if then.family:
                return _same_children(context, then)
            case Job.WORK if not node.round[:-1]:
                return await _same_work(context, twin, then.result)
            case Job.CHOOSE if then.family and then.family.chosen:
                return _same_choice(context, then, then.family.chosen)
            case Job.SYNTHESIZE if twin.state.plan.settings.synthesize:
                return ev.AttemptSucceeded(attempt.id, replace(then.result, reused=True))
            case Job.CHECK if not (node.task.check or node.task.save_as) and _is_same_work(
                node, then
            ):
                return ev.AttemptSucceeded(attempt.id, then.result)
        return None

    def approvals(self, state: RunState, asked: Sequence[ev.Asked]) -> Iterator[ev.Decided]:
        """A gate that was approved for exactly this content, files included, is approved again."""
        for request in asked:
            gate = state.nodes[request.task]
            if request.need is not Need.REVIEW or gate.round_start or self._is_forced(state, gate):
                continue
            twin = self._twins.get(fingerprint(state, gate))
            if twin and _same_files(gate, twin.node):
                yield ev.Decided(request.request, Verdict.APPROVE, outputs.output(twin.node))

    def _is_forced(self, state: RunState, node: Node) -> bool:
        if not self._rerun:
            return False
        if self._forced[0] != state.shape:
            named = [n for n in state.nodes.values() if self._rerun & {n.id, n.drawn_id}]
            above = {up for start in named for up in start.lineage()}
            self._forced = state.shape, {*named, *(n for up in above for n in up.downstream())}
        return node.parent is None or not self._forced[1].isdisjoint(node.lineage())

    def _same_plan(self, context: AttemptContext) -> ev.Planned | None:
        now, then = context.state, self._earlier[0]
        asked, asked_then = ((each.goal, each.plan.agents, each.background) for each in (now, then))
        if asked == asked_then and then.root.family and then.root.family.planned:
            return _same_children(context, then.root)
        return None


def _same_children(context: AttemptContext, twin: Node) -> ev.Planned | None:
    assert twin.family
    if twin.id != context.node.id or context.node.children:
        return None
    if any(node.id in context.state.nodes for node in twin.descendants()):
        return None
    return ev.Planned(context.attempt.id, ev.Edit(twin.id, as_written(twin)), twin.family.logic)


def _same_choice(context: AttemptContext, twin: Node, chosen: Node) -> ev.Outcome | None:
    def offered(parent: Node) -> list[tuple[str, str, str]]:
        return [(child.id, child.title, child.task.brief) for child in parent.children]

    if offered(twin) != offered(context.node) or context.state.nodes[chosen.id].status in SETTLED:
        return None
    return ev.AttemptSucceeded(context.attempt.id, ev.Result(chosen.id))


async def _same_work(context: AttemptContext, twin: _Twin, result: ev.Result) -> ev.Outcome | None:
    services, attempts = context.services, twin.node.attempts
    then = next(filter(None, (each.model_choice for each in twin.node.round)), None)
    now = None if services.worker else (await work.choose_model(context))[0]
    if attempts and (then and replace(then, attempt=0)) != (now and replace(now, attempt=0)):
        return None
    is_the_lasts = not result.votes and any(
        isinstance(each.outcome, ev.AttemptSucceeded) for each in attempts[-1:]
    )
    counted = attempts[-1:] if is_the_lasts else twin.node.round
    steps = [s for attempt in counted for s in attempt.steps if isinstance(s, ev.CallFinished)]
    reads = {question: answer for step in steps for question, answer in step.reads.items()}
    # A warning may say that it lacked a grant, which this run has.
    could_do_better = twin.node.warnings and not services.grants <= {
        *Options.of_run(twin.state).allow
    }
    has_unchecked_pages = any(s.urls for s in steps) and not any(q.startswith(ASKED) for q in reads)
    if could_do_better or has_unchecked_pages:
        return None
    if not (await _reads_hold(context, twin, reads) and await _bring_files(context, twin)):
        return None
    if reads:
        services.record(ev.CallFinished(context.attempt.id, "reused", "", reads=reads))
    for warning in twin.node.warnings:
        context.warn(warning)
    for note in twin.notes:
        services.record(ev.Remembered(context.attempt.id, note.key, note.value))
    return ev.AttemptSucceeded(context.attempt.id, replace(result, reused=True, replan=""))


async def _reads_hold(context: AttemptContext, twin: _Twin, reads: dict[str, str]) -> bool:
    recalled = {question for question in reads if question.startswith("memory:")}
    if any(prompt_builder.memory_digest(context.state, each) != reads[each] for each in recalled):
        return False
    asked = {question: answer for question, answer in reads.items() if question.startswith(ASKED)}
    for question, answer in asked.items():
        if not await answers_the_same(context, question, answer):
            return False
    files = {q: answer for q, answer in reads.items() if q not in recalled and q not in asked}
    if not files:
        return True
    # It may or may not have seen what landed while it ran. What landed later does not count.
    attempt = twin.node.attempts[-1]
    for moment in dict.fromkeys((attempt.changes_before, attempt.changes_after)):
        later = {landed.change for landed in twin.state.landings[moment:]}
        if await context.services.workspace.unchanged(files, list(later | twin.changes.keys())):
            return True
    return False


async def _bring_files(context: AttemptContext, twin: _Twin) -> bool:
    """Whether its changes are in the workspace, after applying any that were missing."""
    services = context.services
    may_write = not services.grants.isdisjoint((Grant.WRITE, Grant.SHELL))
    try:
        for number, landed in enumerate(twin.changes.values()):
            key = f"{context.key}/{number}"
            if not await work.land(
                context, services.workspace.reapply(landed.change, key, may_write=may_write)
            ):
                services.record(
                    ev.Landed(context.node.id, landed.change, landed.files, inherited=True)
                )
    except WindagError:
        return False  # They no longer fit these files, so the work must be done afresh.
    return all([await context.files.exists(path) for path in context.task.produces])


def _is_same_work(parent: Node, twin: Node) -> bool:
    same = outputs.gathered(parent).output == outputs.gathered(twin).output
    return same and _all_reused(parent.children)


def _all_reused(nodes: Sequence[Node]) -> bool:
    return all(n.result.reused for n in nodes if n.result and not is_gate(n)) and all(
        node.status is not Status.FAILED for node in nodes
    )


def _same_files(gate: Node, twin: Node) -> bool:
    return all(
        _all_reused([now]) or not (changes_under(now) or changes_under(then))
        for now, then in zip(outputs.reviewed(gate), outputs.reviewed(twin), strict=False)
    )
