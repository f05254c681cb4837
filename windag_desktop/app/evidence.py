"""What a run read, ran and had checked, in lines for a person."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from windag_desktop.app.wording import counted
from windag_desktop.engine import events as ev
from windag_desktop.engine import sampling
from windag_desktop.engine.state import Node, RunState, is_gate


@dataclass(frozen=True, slots=True)
class CheckRun:
    """How a task's `check` last ended."""

    command: str
    passes: bool
    passed_before: bool | None
    """None if it was not tried before the work."""

    @property
    def verdict(self) -> str:
        if not self.passes:
            return "Fails"
        words = {None: "Passes", False: "Failed before, passes now", True: "Passed before too"}
        return words[self.passed_before]


def files_read(state: RunState) -> set[str]:
    questions = {question for step in _calls(state) for question in step.reads}
    return {json.loads(each)[1] for each in questions if each.startswith('["file"')}


def checks(states: list[RunState]) -> list[CheckRun]:
    last: dict[str, bool] = {}
    before: dict[str, bool] = {}
    for step in (step for state in states for step in _calls(state)):
        if step.call.startswith("check:before"):
            before.setdefault(step.command, step.ok)
        elif step.call.startswith("check") and step.command:
            last[step.command] = step.ok
    return [CheckRun(command, passes, before.get(command)) for command, passes in last.items()]


def checked(state: RunState) -> dict[str, list[str]]:
    """The titles of the tasks that something examined, by what did, as in "2 checks passed"."""
    nodes = [n for n in state.root.descendants() if n.result and n.result.checked and not n.family]
    kinds = {
        ("check", "passed"): [node for node in nodes if node.task.check],
        ("command", "succeeded"): [node for node in nodes if node.task.command],
        ("task", "passed a judge"): [node for node in nodes if node.task.verify],
        ("gate", "approved"): [node for node in nodes if is_gate(node)],
    }
    return {
        f"{counted(len(found), noun)} {verb}": [node.full_title for node in found]
        for (noun, verb), found in kinds.items()
        if found
    }


def evidence_for(node: Node) -> list[str]:
    """What examined a task that is marked as checked."""
    task = node.task
    found = [
        task.check and f"{task.check} passed",
        task.verify and "a judge accepted it",
        task.command and "the command succeeded",
        task.output_schema is not None and "it fits its schema",
    ]
    return [each for each in found if isinstance(each, str) and each] or ["a person wrote it"]


def how_it_was_reached(result: ev.Result) -> str:
    """Its votes, and the model that gave it where there was a choice."""
    votes = f"{result.votes[0]} of {result.votes[1]} agree" if result.votes else ""
    return " · ".join(filter(None, (votes, result.model.rpartition("/")[2])))


def savings(state: RunState) -> list[str]:
    """What escalating only where needed, and ending a vote early, have spared."""
    done = [n for n in state.root.descendants() if n.result and not (n.family or n.result.reused)]
    climbers = [node for node in done if node.task.escalate]
    lines = []
    if stayed := [node for node in climbers if sampling.can_escalate(node)]:
        tokens = sum(node.spend.tokens for node in stayed if node.spend)
        lines.append(
            f"{len(stayed):,} of {counted(len(climbers), 'task')} did without the strongest "
            f"model, which was spared {tokens:,} tokens."
        )
    if spared := sum(sampling.samples_left(node) for node in done if node.attempts):
        lines.append(f"{counted(spared, 'sample')} did not have to be made.")
    return lines


def _calls(state: RunState) -> Iterator[ev.CallFinished]:
    return (s for each in state.attempts for s in each.steps if isinstance(s, ev.CallFinished))
