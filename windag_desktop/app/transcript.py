"""A task's attempts as a conversation: prompts, replies, and a line for each tool call."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from windag_desktop.agents import json_tool_calls
from windag_desktop.agents.status_lines import read_closing
from windag_desktop.app.wording import JOBS, counted, joined, line, plus_and_minus
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Job
from windag_desktop.engine.state import Attempt, Node
from windag_desktop.runtime import figures
from windag_desktop.tools.builtin.files import changed_lines

_ENDINGS: dict[type, str] = {
    type(None): "running",
    ev.AttemptFailed: "failed",
    ev.AttemptBlocked: "blocked",
    ev.AttemptInterrupted: "interrupted",
}
_VERBS = {
    "file_read": "Read",
    "file_scan": "Read through",
    "file_write": "Wrote",
    "file_edit": "Edited",
    "sheet_edit": "Edited",
    "file_move": "Moved",
    "file_delete": "Deleted",
    "glob": "Listed",
    "grep": "Searched for",
    "table_query": "Queried",
    "shell": "Ran",
    "web_fetch": "Fetched",
    "web_search": "Searched the web for",
    "memory_read": "Recalled",
    "memory_write": "Noted",
    "ask": "Asked",
}
_SUBJECTS = ("command", "pattern", "path", "url", "query", "question", "key")
_SEARCHED_BACK = 8


class Speaker(Enum):
    HEADING = auto()
    """The start of an attempt."""
    PROMPT = auto()
    AGENT = auto()
    CALL = auto()
    PERSON = auto()
    FAILURE = auto()


@dataclass(frozen=True, slots=True)
class Turn:
    """One entry of a conversation. A prompt or a call is one line, with its `text` folded away."""

    speaker: Speaker
    text: str = ""
    verb: str = ""
    subject: str = ""
    outcome: str = ""
    """Such as "+4 −1", "exit 1" or "queued"."""
    ok: bool = True

    def __str__(self) -> str:
        said = f"{self.verb} {self.subject}".strip() or self.text
        return f"{said}: {self.outcome}" if self.outcome else said


class Transcript:
    """The turns of one task. Each step is read once, however often this is asked."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self._readers: dict[int, _Reader] = {}

    def turns(self) -> list[Turn]:
        node, turns = self.node, list[Turn]()
        # An attempt that goes on after a pause or a question holds the earlier one's steps too.
        attempts = {attempt.first: attempt for attempt in node.attempts}
        queued = dict.fromkeys(node.notes)
        for number, (first, attempt) in enumerate(attempts.items(), 1):
            reader = self._readers.setdefault(first, _Reader(node))
            reader.catch_up(attempt)
            if len(attempts) > 1:
                turns.append(Turn(Speaker.HEADING, _headline(number, attempt)))
            turns += reader.turns
            turns += _ending(attempt)
            queued = {note: None for note in queued if note not in reader.delivered}
        return turns + [Turn(Speaker.PERSON, note, outcome="queued") for note in queued]


def latest_call(attempt: Attempt) -> str:
    """What an attempt last did with a tool, in a few words."""
    for step in reversed(attempt.steps[-_SEARCHED_BACK:]):
        if isinstance(step, ev.Replied) and step.tool_calls:
            return str(_call(*step.tool_calls[-1][1:]))
        if isinstance(step, ev.CallFinished) and step.command:
            return str(_finished(_own_call(step.call, step.command), step))
    return ""


def circumstances(node: Node) -> str:
    """Why it failed, what it waits for, or why it was split."""
    if node.failure:
        return node.failure.error
    if node.request:
        return node.request.question
    splits = (a.order.why for a in reversed(node.attempts) if a.job in (Job.EXPAND, Job.REPAIR))
    return f"Split because: {why}" if (why := next(filter(None, splits), "")) else ""


class _Reader:
    def __init__(self, node: Node) -> None:
        self.turns: list[Turn] = []
        self.delivered: set[str] = set()
        self._node, self._steps_read = node, 0
        self._unanswered: dict[str, int] = {}
        """Where the calls of the last reply stand, by their numbers in it."""
        self._started: dict[str, int] = {}
        """Likewise for the harness's own calls, by their names."""

    def catch_up(self, attempt: Attempt) -> None:
        for step in attempt.steps[self._steps_read :]:
            match step:
                case ev.Prompted():
                    self._prompted(step)
                case ev.Replied():
                    self._replied(step)
                case ev.CallStarted(call=call, what=what) if not self._is_the_models(call):
                    self._started[call] = len(self.turns)
                    self.turns.append(_own_call(call, what))
                case ev.CallFinished():
                    self._returned(step)
        self._steps_read = len(attempt.steps)

    def _is_the_models(self, call: str) -> bool:
        turn, _, number = call.rpartition(".")
        return bool(turn) and number in self._unanswered

    def _prompted(self, step: ev.Prompted) -> None:
        texts = [(m["role"], _as_text(m.get("content"))) for m in step.messages]
        whole = "\n\n".join(f"[{role}]\n{text}" for role, text in texts)
        notes = [n for n in self._node.notes if n in whole and n not in self.delivered]
        is_only_notes = notes and len(whole) < sum(len(note) + 60 for note in notes)
        if not is_only_notes:
            verb = "Prompt" if step.role == "work" else f"Prompt to {step.role}"
            last = texts[-1][1] if texts and self.turns else ""
            self.turns.append(Turn(Speaker.PROMPT, whole, verb, line(last)))
        self.delivered.update(notes)
        self.turns += (Turn(Speaker.PERSON, note, outcome="delivered") for note in notes)

    def _replied(self, step: ev.Replied) -> None:
        if not step.tool_calls and step.text.startswith('{"tool"'):
            step = json_tool_calls.unwrap(step)
        if text := read_closing(step.text).output.strip():
            self.turns.append(Turn(Speaker.AGENT, text, outcome="cut off" if step.cut_off else ""))
        self._unanswered = {str(n): len(self.turns) + n for n in range(len(step.tool_calls))}
        self.turns += (_call(name, arguments) for _, name, arguments in step.tool_calls)

    def _returned(self, step: ev.CallFinished) -> None:
        if self._is_the_models(step.call):
            place = self._unanswered.pop(step.call.rpartition(".")[2])
        elif (place := self._started.pop(step.call, len(self.turns))) == len(self.turns):
            if not step.output and step.ok:
                return
            self.turns.append(_own_call(step.call, step.command))
        self.turns[place] = _finished(self.turns[place], step)


def _call(name: str, arguments: str) -> Turn:
    fields: dict[str, Any] = {}
    with suppress(ValueError, TypeError, RecursionError):
        fields = dict(json.loads(arguments, strict=False))
    subject = next((str(fields[key]) for key in _SUBJECTS if key in fields), "")
    verb = _VERBS.get(name, f"Called {name}")
    if name in ("file_write", "file_edit"):
        new = fields.get("content", fields.get("new_string", ""))
        lines = changed_lines(str(fields.get("old_string", "")), str(new))
        outcome = plus_and_minus(*(sum(each[0] == sign for each in lines) for sign in "+-"))
        return Turn(Speaker.CALL, "\n".join(lines), verb, line(subject), outcome)
    is_all_said = list(fields.values()) == [line(subject)]
    return Turn(Speaker.CALL, "" if is_all_said else arguments, verb, line(subject))


def _own_call(call: str, what: str) -> Turn:
    """A call that the harness made, which is named after its kind."""
    kind = call.partition(":")[0]
    if what.startswith(f"{kind} {{"):
        return _call(kind, what.removeprefix(kind))
    verb = _VERBS.get("shell" if kind == "command" else kind) or kind.capitalize()
    return Turn(Speaker.CALL, "" if line(what) == what else what, verb, line(what))


def _finished(call: Turn, step: ev.CallFinished) -> Turn:
    if step.command:
        outcome = "did not end" if step.exit_code is None else f"exit {step.exit_code}"
    elif step.ok:
        outcome = call.outcome or counted(step.output.count("\n") + 1, "line")
    else:
        outcome = "failed"
    text = "\n\n".join(filter(None, (call.text, step.output)))
    return Turn(Speaker.CALL, text, call.verb, call.subject, outcome, step.ok)


def _headline(number: int, attempt: Attempt) -> str:
    took = figures.duration(attempt.seconds) if attempt.ended_at else ""
    ending = _ENDINGS.get(type(attempt.outcome), "done")
    return joined(f"{number}. {JOBS[attempt.job]}", attempt.agent, ending, took)


def _ending(attempt: Attempt) -> Iterator[Turn]:
    match attempt.outcome:
        case ev.AttemptFailed(failure=failure):
            yield Turn(Speaker.FAILURE, failure.error, ok=False)
        case ev.AttemptBlocked(question=question):
            yield Turn(Speaker.FAILURE, question)


def _as_text(content: Any) -> str:
    return (
        content if isinstance(content, str) else json.dumps(content, ensure_ascii=False, indent=1)
    )
