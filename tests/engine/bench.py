"""Drives the state machine by hand, checking its invariants after every event."""

from collections import Counter

from windag_desktop.engine import events as ev
from windag_desktop.engine import revisions
from windag_desktop.engine.enums import (
    BROKEN,
    DONE,
    SETTLED,
    Cause,
    Job,
    Mode,
    RunStatus,
    Status,
    Verdict,
)
from windag_desktop.engine.fold import fold
from windag_desktop.engine.machine import Machine
from windag_desktop.engine.state import RunState
from windag_desktop.plan.conflicts import overlap, run_together
from windag_desktop.plan.formats.files import parse_plan, parse_unresolved
from windag_desktop.plan.model import Logic


class Bench:
    def __init__(self, tasks=(), *, agents=(), mode=Mode.PLAN, attended=False, fit=None, **more):
        budget = more.pop("budget", ev.Budget())
        plan = parse_plan({"tasks": list(tasks), "agents": list(agents), "settings": more})
        self.fit = fit or (lambda task: [0.0] * len(agents))
        self.machine = Machine(RunState(), self.fit)
        self.journal = []
        self.started = []
        self.send(ev.RunStarted(plan, mode, budget, attended))

    @property
    def state(self):
        return self.machine.state

    def __getitem__(self, title):
        return [node for node in self.state.nodes.values() if node.title == title][-1]

    @property
    def running(self):
        return [attempt.node.title for attempt in self.state.active.values()]

    def statuses(self):
        return {node.title: node.status for node in self.state.root.descendants()}

    def send(self, event):
        at = float(len(self.journal))
        turn = self.machine.handle(event, at)
        self.journal += [(at, each) for each in turn.events]
        for attempt in turn.start:
            self.started.append(attempt.node.title)
            check_start(attempt)
        if ending := self.machine.ending():
            assert ending.status is not RunStatus.PAUSED or self.state.halt or self.state.requests
            self.send(ending)
        check(self.state)
        return turn

    def finish(self, title, output=None, **result):
        attempt = self[title].active.id
        return self.send(
            ev.AttemptSucceeded(attempt, ev.Result(output or f"{title} done", **result))
        )

    def fail(self, title, cause=Cause.TASK):
        return self.send(ev.AttemptFailed(self[title].active.id, ev.Failure("it broke", cause)))

    def plan(self, title, tasks, logic=Logic.AND):
        return self.answer(self[title].active, tasks, logic)

    def answer(self, attempt, tasks, logic=Logic.AND):
        answer = parse_unresolved(tasks).tasks
        edit = revisions.revise(self.state, attempt.node, attempt.order, answer, logic)
        return self.send(ev.Planned(attempt.id, edit, logic))

    def decide(self, title, verdict=Verdict.APPROVE, text=None, tasks=()):
        return self.send(ev.Decided(self[title].request.request, verdict, text, tasks))

    def drain(self):
        while self.state.active:
            self.finish(self.running[0])

    def resume(self, keep=None, **options):
        """Go on in a new process, from the journal's first `keep` events."""
        self.journal = self.journal[:keep]
        self.machine = Machine(fold(self.journal), self.fit)
        state = self.state
        if state.status is RunStatus.RUNNING:
            at = float(len(self.journal))
            crash = self.machine.handle(ev.Paused("crash", after_crash=True), at)
            self.journal += [(at, each) for each in crash.events]
        budget = options.pop("budget", state.budget)
        return self.send(ev.RunResumed(state.plan.settings, budget, state.attended, **options))


def check_start(attempt):
    for node in attempt.node.lineage():
        assert all(need.status in DONE for need in node.dependencies), f"{node} started too early"


def check(state):
    active = list(state.active.values())
    assert len(active) <= state.plan.settings.max_concurrency
    work = [attempt for attempt in active if attempt.job is Job.WORK]
    for attempt in work:
        task = attempt.node.task
        assert not (task.runs_alone or attempt.order.alone) or len(active) == 1
        for other in (a.node.task for a in work if a is not attempt):
            clash = any(overlap(a, b) for a in task.writes for b in other.writes)
            assert not clash or run_together(task, other)
    live = list(state.root.descendants())
    assert +state.counts == Counter(node.status for node in live)
    for node in [state.root, *live]:
        assert node.unmet_dependencies == sum(need.status not in DONE for need in node.dependencies)
        assert node.broken_dependencies == sum(need.status in BROKEN for need in node.dependencies)
        assert (node.result is not None) == (node.status is Status.COMPLETED)
        assert not node.active or node.status is Status.RUNNING
        if node.family:
            assert node.family.unsettled == sum(c.status not in SETTLED for c in node.children)
    if state.status is RunStatus.RUNNING:
        assert active or (state.attended and state.requests), "the run is stuck"
    else:
        assert not active


def snapshot(state):
    nodes = {
        node.id: (
            node.task,
            node.status,
            node.agent,
            node.result,
            node.failure,
            node.request,
            node.queued,
            node.notes,
            node.replaced,
            node.passed_over,
            [(a.id, a.outcome) for a in node.attempts],
        )
        for node in state.nodes.values()
    }
    return nodes, state.status, state.graph(), list(state.warnings), state.spend, state.changes


def task(title, *needs, **fields):
    return {"title": title, "dependsOn": list(needs), **fields}
