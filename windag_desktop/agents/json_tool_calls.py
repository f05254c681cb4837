"""Tool calls for models that have none of their own: one JSON object, held to a schema."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from windag_desktop.agents.answers import find_json
from windag_desktop.agents.prompting import prompt
from windag_desktop.engine import events as ev
from windag_desktop.errors import Refusal
from windag_desktop.tools.builtin.registry import BUILT_IN

Specs = Sequence[dict[str, Any]]

_ANSWER = "answer"
_FILE_TOOLS = ("file_", "sheet_", "table_")
_RELATIVE_PATH = {"type": "string", "pattern": r'^[^/"\\\n][^"\\\n]*$'}
"""Left free, small models make up paths such as /home/user/notes.txt, whatever they are told."""


def instructions(specs: Specs) -> str:
    functions = (spec["function"] for spec in specs)
    lines = (
        f"- {f['name']}({', '.join(f['parameters'].get('required', ()))}): {f['description']}"
        for f in functions
    )
    return prompt("envelope", tools="\n".join(lines))


def schema(specs: Specs, output: dict[str, Any] | None) -> dict[str, Any]:
    """The schema of a tool call or an answer. A task's `output` with references is left out."""
    text = {"type": "string"} if output is None or "$ref" in json.dumps(output) else output
    answer = {"name": _ANSWER, "parameters": {"properties": {"text": text}, "required": ["text"]}}

    def one(function: dict[str, Any]) -> dict[str, Any]:
        arguments = {"type": "object", "additionalProperties": False} | function["parameters"]
        if function["name"] in BUILT_IN and function["name"].startswith(_FILE_TOOLS):
            arguments["properties"] = arguments["properties"] | {"path": _RELATIVE_PATH}
        return {
            "type": "object",
            "properties": {"tool": {"const": function["name"]}, "arguments": arguments},
            "required": ["tool", "arguments"],
            "additionalProperties": False,
        }

    return {"anyOf": [one(function) for function in (*(s["function"] for s in specs), answer)]}


def unwrap(reply: ev.Replied) -> ev.Replied:
    """The reply as a model with tool calls would have given it. Plain text is an answer."""
    try:
        call = find_json(reply.text, _is_call)
    except Refusal:
        return reply
    if call["tool"] == _ANSWER:
        text = call["arguments"].get("text", "")
        return replace(reply, text=text if isinstance(text, str) else json.dumps(text))
    arguments = json.dumps(call["arguments"], ensure_ascii=False)
    return replace(reply, text="", tool_calls=(("", call["tool"], arguments),))


def _is_call(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and isinstance(value.get("tool"), str)
        and isinstance(value.get("arguments"), dict)
    )
