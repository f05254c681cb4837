"""An attempt in plain words: the exact prompt, each reply, each tool call and how it ended."""

import json
from collections.abc import Iterator
from typing import Any

from windag_desktop.app.wording import JOBS, joined
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Job
from windag_desktop.engine.state import Attempt, Node
from windag_desktop.runtime import figures

MARK = "── "
"""Begins a heading."""

_ENDINGS: dict[type, str] = {
    type(None): "running",
    ev.AttemptFailed: "failed",
    ev.AttemptBlocked: "blocked",
    ev.AttemptInterrupted: "interrupted",
}


def headline(number: int, attempt: Attempt) -> str:
    took = attempt.ended_at and figures.duration(attempt.ended_at - attempt.started_at)
    ending = _ENDINGS.get(type(attempt.outcome), "done")
    return joined(f"{number}. {JOBS[attempt.job]}", attempt.agent, ending, took or "")


def transcript(attempt: Attempt) -> str:
    return "".join(
        f"{MARK}{heading}\n{text}".rstrip() + "\n\n" for heading, text in _parts(attempt)
    )


def circumstances(node: Node) -> str:
    """Why it failed, what it waits for, or why it was split."""
    if node.failure:
        return node.failure.error
    if node.request:
        return node.request.question
    splits = (a.order.why for a in reversed(node.attempts) if a.job in (Job.EXPAND, Job.REPAIR))
    return f"Split because: {why}" if (why := next(filter(None, splits), "")) else ""


def _parts(attempt: Attempt) -> Iterator[tuple[str, str]]:
    names: dict[str, str] = {}
    for step in attempt.steps:
        match step:
            case ev.ModelChosen(model=model, skill=skill):
                yield joined(model, skill and f"skill {skill}"), ""
            case ev.Prompted(messages=messages):
                for message in messages:
                    yield f"Prompt ({message['role']})", _text(message.get("content"))
            case ev.Replied(text=text, tool_calls=calls):
                tokens = f"{step.input_tokens:,} tokens in, {step.output_tokens:,} out"
                yield joined("Reply", tokens, "cut off" if step.cut_off else ""), text
                for call, name, arguments in calls:
                    names[call] = name
                    yield f"Calls {name}", arguments
            case ev.CallStarted(what=what):
                yield "Starts", what
            case ev.CallFinished(call=call, output=output, ok=ok):
                yield f"{names.get(call, 'It')} {'returns' if ok else 'fails'}", output
    match attempt.outcome:
        case ev.AttemptFailed(failure=failure):
            yield "Failed", failure.error
        case ev.AttemptBlocked(question=question):
            yield "Blocked", question


def _text(content: Any) -> str:
    return (
        content if isinstance(content, str) else json.dumps(content, ensure_ascii=False, indent=1)
    )
