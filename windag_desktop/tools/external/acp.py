"""One turn with a coding agent that speaks the Agent Client Protocol."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import acp
from acp import schema
from pydantic import ValidationError

from windag_desktop.errors import ServiceError, WindagError
from windag_desktop.processes import programs
from windag_desktop.processes.programs import DRAIN_SECONDS, MAX_STDOUT, OnOutput, Transcript
from windag_desktop.tools.external.usage import Usage
from windag_desktop.tools.grants import Allow, Grant

START_SECONDS = 120.0
AUTH_REQUIRED = -32000

_EDITS = ("edit", "delete", "move")
_READS = ("read", "search", "think")


class _Listener:
    """The client's side. It offers no file or terminal methods: the agent has its own."""

    def __init__(self, folder: Path, on_text: OnOutput, allow: Allow, usage: Usage) -> None:
        self._usage = usage
        self.said: list[list[str]] = [[]]
        """What the agent said between one tool call, or one message's start, and the next."""
        self.has_broken_down = False
        self._message_id: str | None = None
        self._folder, self._on_text, self._allow = folder.resolve(), on_text, allow
        self._calls: dict[str, dict[str, Any]] = {}

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        if isinstance(update, schema.AgentMessageChunk):
            if update.message_id not in (None, self._message_id):
                self._message_id = update.message_id
                self.said.append([])
            if isinstance(update.content, schema.TextContentBlock):
                self.said[-1].append(update.content.text)
                self._on_text(update.content.text)
        elif isinstance(update, schema.ToolCallStart):
            self._known(update)
            self.said.append([])
            self._on_text(f"\n[{update.title}]\n")
        elif isinstance(update, schema.ToolCallProgress):
            self._known(update)
        elif isinstance(update, schema.SessionInfoUpdate):
            # When its API fails, Codex says the error as a message and ends its turn as usual.
            match update.field_meta:
                case {"codex": {"threadStatus": {"type": "systemError" | "active" as status}}}:
                    self.has_broken_down = status == "systemError"
        elif isinstance(update, schema.UsageUpdate):
            self._count(update.cumulative_usage)
            if update.cost and update.cost.currency.upper() == "USD":
                self._usage.dollars = max(update.cost.amount, 0)

    def _count(self, tokens: schema.CumulativeUsage | None) -> None:
        """Each report covers the whole session, which has only this turn."""
        if tokens:
            self._usage.output_tokens = tokens.output_tokens or 0
            self._usage.input_tokens = max(tokens.total_tokens - self._usage.output_tokens, 0)

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **_: Any,
    ) -> schema.RequestPermissionResponse:
        grant, detail = self._need(self._known(tool_call))
        allowed = grant is None or await self._allow(grant, detail)
        # "Always" would outlive this run, in the agent's own settings.
        for option in options:
            if option.kind == ("allow_once" if allowed else "reject_once"):
                chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    def _known(self, update: Any) -> dict[str, Any]:
        """An update names only the fields that changed."""
        call = self._calls.setdefault(update.tool_call_id, {})
        fields = {"kind", "title", "locations", "raw_input"}
        call |= update.model_dump(include=fields, exclude_none=True)
        return call

    def _need(self, call: dict[str, Any]) -> tuple[Grant | None, str]:
        kind, given = call.get("kind"), call.get("raw_input")
        places = [(self._folder / place["path"]).resolve() for place in call.get("locations", ())]
        if places and all(place.is_relative_to(self._folder) for place in places):
            names = ", ".join(place.relative_to(self._folder).as_posix() for place in places)
            if kind in _EDITS or kind in _READS:
                return Grant.WRITE if kind in _EDITS else None, names
        exact = (given.get("command") or given.get("url")) if isinstance(given, dict) else None
        if not isinstance(exact, str):
            parts = [call.get("title"), *map(str, places), given and json.dumps(given)]
            exact = "\n".join(filter(None, parts))
        # Whatever cannot be shown to stay in the checkout acts with the user's rights.
        return Grant.WEB if kind == "fetch" else Grant.SHELL, exact


async def converse(
    command: Sequence[str],
    prompt: str,
    folder: Path,
    env: Mapping[str, str],
    on_text: OnOutput,
    allow: Allow,
    usage: Usage,
) -> str:
    """The agent's last message, without the remarks that it made along the way."""
    length = 0

    def hear(text: str) -> None:
        nonlocal length
        if (length := length + len(text)) > MAX_STDOUT:
            program.end()
        else:
            on_text(text)

    listener, stderr = _Listener(folder, hear, allow, usage), Transcript(2_000)
    async with programs.started(command, folder, env) as program:
        agent = acp.connect_to_agent(cast(acp.Client, listener), program.stdin, program.stdout)
        following = asyncio.create_task(stderr.follow(program.stderr, None))
        try:
            async with asyncio.timeout(START_SECONDS):
                hello = await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
                if hello.protocol_version != acp.PROTOCOL_VERSION:
                    raise WindagError(f"It speaks version {hello.protocol_version} of ACP.")
                session = await agent.new_session(cwd=str(folder), mcp_servers=[])
            turn = await agent.prompt(
                session_id=session.session_id,
                prompt=[schema.TextContentBlock(type="text", text=prompt)],
            )
        except TimeoutError:
            raise WindagError(
                'It does not answer in ACP. If it is a plain program, set "kind" to "process".'
            ) from None
        except acp.RequestError as error:
            if error.code == AUTH_REQUIRED:
                raise ServiceError(
                    "It is not signed in. Run it in a terminal and sign in."
                ) from None
            raise ServiceError(f"{error} {json.dumps(error.data) if error.data else ''}") from None
        except (ConnectionError, ValidationError):
            if length > MAX_STDOUT:
                raise WindagError(f"It said over {MAX_STDOUT:,} characters.") from None
            await asyncio.wait([following], timeout=DRAIN_SECONDS)
            raise WindagError(f"It stopped speaking ACP. {stderr.text}".strip()) from None
        finally:
            following.cancel()
            program.end()
            await agent.close()
    if turn.stop_reason != "end_turn":
        raise WindagError(f"It stopped early: {turn.stop_reason.replace('_', ' ')}.")
    said = next(("".join(part) for part in reversed(listener.said) if "".join(part).strip()), "")
    if listener.has_broken_down:
        raise ServiceError(f"Its service failed. {said[:2_000]}".strip())
    return said
