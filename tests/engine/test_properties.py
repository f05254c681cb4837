"""Random graphs, outcomes, orders and interference. `bench.check` holds the invariants."""

import itertools
import random
from collections import Counter

import pytest

from tests.engine.bench import Bench, snapshot
from windag_desktop.engine import events as ev
from windag_desktop.engine import live_edits, sampling
from windag_desktop.engine.enums import (
    SETTLED,
    Action,
    Cause,
    Confidence,
    Job,
    Mode,
    Need,
    Origin,
    RunStatus,
    Status,
    Topic,
    Verdict,
)
from windag_desktop.engine.fold import fold
from windag_desktop.engine.state import is_gate
from windag_desktop.errors import Refusal
from windag_desktop.plan.model import Logic, Strategy, Task
from windag_desktop.plan.task_types import TaskType

TYPES = ["atomic"] * 4 + ["composite"] * 3 + ["phase", "group", "group", "map", "gate", "command"]
TYPES += ["map", "tool"]
NEEDED = {"map": {"over": []}, "command": {"command": "true"}, "tool": {"tool": "glob"}}


class World:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.titles = (f"t{number}" for number in itertools.count())
        goal = rng.random() < 0.3
        self.bench = Bench(
            [] if goal else self.tasks(rng.randint(1, 9)),
            agents=[{"name": name} for name in "abc"[: rng.randint(0, 3)]],
            mode=Mode.GOAL if goal else Mode.PLAN,
            attended=rng.random() < 0.5,
            maxConcurrency=rng.choice([1, 1, 2, 5]),
            strategy=rng.choice(list(Strategy)),
            strictWaves=rng.random() < 0.2,
            recalibrate=rng.random() < 0.1,
            synthesize=rng.random() < 0.5,
            maxDepth=rng.randint(1, 3),
            onLowConfidence=rng.choice(["auto", "review", "warn"]),
        )

    def tasks(self, count, level=0, linked=True, known=()):
        rng, tasks = self.rng, []
        for _ in range(count):
            earlier = [*known, *(task["title"] for task in tasks)] if linked else []
            kind = rng.choice(TYPES if level < 2 else ["atomic", "composite", "gate"])
            task = {
                "title": next(self.titles),
                "type": kind,
                "dependsOn": rng.sample(earlier, min(len(earlier), rng.randint(0, 2))),
                "maxRetries": rng.choice([0, 0, 1]),
                "writes": rng.sample(["a.txt", "src", "src/*.py", "b.md"], rng.choice([0, 0, 1])),
                "breakpoint": rng.random() < 0.03,
                "verify": rng.random() < 0.1,
            }
            if kind in ("atomic", "composite"):
                task |= {"samples": rng.choice([1, 1, 3]), "escalate": rng.random() < 0.2}
            if kind == "group":
                task["logic"] = logic = rng.choice(["and", "or", "choose"])
                task["tasks"] = self.tasks(rng.randint(1, 3), level + 1, logic == "and")
                if logic == "and" and rng.random() < 0.5:
                    task["repeat"] = {"until": self.condition(task["tasks"][-1]["title"]), "max": 2}
            if kind == "map" and rng.random() < 0.6:
                task["tasks"] = self.tasks(rng.randint(1, 3), level + 1)
            if earlier and rng.random() < 0.25:
                task["when"] = self.condition(rng.choice(earlier))
            task |= NEEDED.get(kind, {})
            tasks.append(task)
        return tasks

    def condition(self, title):
        tests = [{"is": "ok"}] * 5 + [{"isNot": "ok"}] * 4 + [{"above": 1}]
        return {"task": title} | self.rng.choice(tests)

    def end_an_attempt(self):
        rng, bench = self.rng, self.bench
        attempt = rng.choice(list(bench.state.active.values()))
        node, roll = attempt.node, rng.random()
        if node.task.escalate and attempt.job is Job.WORK and not attempt.model_choice:
            bench.send(ev.ModelChosen(attempt.id, stronger=("a", "b")[sampling.level(node) :]))
        if bench.state.pause:
            bench.send(ev.AttemptInterrupted(attempt.id))
        elif roll < (0.3 if attempt.job is Job.WORK else 0.1):
            cause = rng.choice([Cause.TASK] * 4 + [Cause.SERVICE, Cause.COLLISION])
            bench.send(ev.AttemptFailed(attempt.id, ev.Failure("no", cause)))
        elif attempt.job is Job.WORK and roll < 0.36:
            bench.send(ev.AttemptBlocked(attempt.id, "what?", rng.choice([None, None, *Topic])))
        elif attempt.job is Job.LIST:
            bench.send(ev.Listed(attempt.id, tuple("xyz"[: rng.randint(0, 3)])))
        elif attempt.job is Job.CHOOSE:
            offered = [child.id for child in node.children if child.status not in SETTLED]
            bench.send(ev.AttemptSucceeded(attempt.id, ev.Result(rng.choice(offered or ["none"]))))
        elif attempt.job in (Job.WORK, Job.CHECK, Job.SYNTHESIZE, Job.TAKE_BACK):
            if attempt.job is Job.WORK and roll > 0.8:
                bench.send(ev.Landed(node.id, f"change{attempt.id}", ("a.txt",)))
            rating = rng.choice([None, *Confidence])
            result = ev.Result(
                rng.choice(["ok", "ok", "no"]), rating, replan="news" * (rng.random() < 0.1)
            )
            if attempt.job is Job.WORK and node.task.samples > 1 and roll <= 0.8:
                result = sampling.vote(node, [*sampling.ballots(node), result])
            bench.send(ev.AttemptSucceeded(attempt.id, result))
        else:
            self.plan(attempt)

    def plan(self, attempt):
        rng, node = self.rng, attempt.node
        fresh = attempt.job in (Job.PLAN, Job.EXPAND)
        logic = Logic.OR if attempt.job is Job.EXPAND and rng.random() < 0.3 else Logic.AND
        known = [child.title for child in node.children if child.result]
        tasks = self.tasks(rng.randint(fresh, 3), 1, logic is Logic.AND, known)
        if tasks and not fresh and rng.random() < 0.5:
            tasks[-1]["title"] = rng.choice(node.children).title
        gates = [n for n in node.descendants() if n.task.type is TaskType.GATE and not n.result]
        known = set(self.bench.state.nodes)
        closed = [c for c in node.children if c in gates and c.status is not Status.SKIPPED]
        try:
            self.bench.answer(attempt, tasks, logic)
        except Refusal as refusal:
            self.bench.send(ev.AttemptFailed(attempt.id, ev.Failure(str(refusal))))
        assert not any(gate.replaced for gate in gates), "the planner removed a gate"
        for new in (c for c in node.children if c.id not in known and not is_gate(c)):
            behind = all(new in gate.downstream() for gate in closed)
            assert behind or new.ask_first, "the planner went round a gate"

    def decide(self):
        rng, state = self.rng, self.bench.state
        request, node = rng.choice(list(state.requests.items()))
        verdicts = [Verdict.APPROVE] * 4 + [Verdict.REJECT]
        verdicts += [Verdict.SEND_BACK] * (node.request.need is Need.REVIEW)
        self.bench.send(ev.Decided(request, rng.choice(verdicts), "a note"))

    def interfere(self):
        rng, bench = self.rng, self.bench
        nodes = list(bench.state.root.descendants())
        match rng.randrange(7) if nodes else 0:
            case 0:
                bench.resume(rng.randint(max(1, len(bench.journal) - 5), len(bench.journal)))
            case 1:
                bench.send(ev.Stopped())
                assert all(node.status in SETTLED for node in bench.state.root.descendants())
                bench.resume()
            case 2:
                bench.send(ev.Paused("asked"))
            case 3 | 4:
                bench.send(ev.Steered(rng.choice(nodes).id, rng.choice(list(Action))))
            case 5:
                if (node := rng.choice(nodes)).result:
                    bench.send(ev.Corrected(node.id, "by hand"))
            case 6:
                self.put_a_gate_before_a_task()

    def put_a_gate_before_a_task(self):
        before = self.bench.state.graph()
        if not before.tasks:
            return
        title, target = next(self.titles), self.rng.choice(before.tasks)
        gate = Task(id=title, title=title, type=TaskType.GATE, depends_on=target.depends_on)
        tasks = (t.replace(depends_on=(title,)) if t is target else t for t in before.tasks)
        try:
            edits = live_edits.edits(self.bench.state, before, before.replace(tasks=(*tasks, gate)))
        except Refusal:
            return
        for edit in edits:
            self.bench.send(ev.Edited(edit, Origin.DRAWN))

    def play(self, interference):
        bench = self.bench
        for _ in range(5_000):
            state = bench.state
            if state.status not in (RunStatus.RUNNING, RunStatus.PAUSED):
                return
            if interference and self.rng.random() < 0.15:
                interference -= 1
                self.interfere()
            elif state.requests and (not state.active or self.rng.random() < 0.3):
                self.decide()
                if state.status is RunStatus.PAUSED:
                    bench.resume(retry_failed=False, reopen_rejected=False)
            elif state.active:
                self.end_an_attempt()
            else:
                bench.resume(retry_failed=False, reopen_rejected=False)
        pytest.fail("the run did not end")


@pytest.mark.parametrize("batch", range(4))
@pytest.mark.parametrize("interference", [0, 6])
def test_every_run_ends_and_its_journal_folds_to_the_live_state(batch, interference):
    for seed in range(batch * 150, (batch + 1) * 150):
        print("seed", seed)
        world = World(seed)
        world.play(interference)
        state, journal = world.bench.state, world.bench.journal
        assert snapshot(fold(journal)) == snapshot(state)
        assert all(node.status in SETTLED for node in state.nodes.values())
        if state.status is RunStatus.COMPLETED:
            assert all(n.status in (Status.COMPLETED, Status.SKIPPED) for n in state.root.children)
        assert_nothing_completes_twice(journal)


def assert_nothing_completes_twice(journal):
    """A task completes again only after a person has made its result stale, or in a loop."""
    completions = Counter()
    for _, event in journal:
        if isinstance(event, ev.Completed):
            completions[event.task] += 1
            assert completions[event.task] == 1
        elif isinstance(event, ev.Repeated):
            completions.clear()
        elif isinstance(event, ev.Reset | ev.Corrected):
            for task in list(completions):
                if task == event.task or task.startswith((f"{event.task}.", f"{event.task}#")):
                    del completions[task]
