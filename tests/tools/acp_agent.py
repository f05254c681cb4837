"""A coding agent that speaks ACP. Its prompt names what it is to do."""

import asyncio
from pathlib import Path

import acp
from acp import schema

OPTIONS = [
    schema.PermissionOption(option_id=kind, name=kind, kind=kind)
    for kind in ("allow_always", "allow_once", "reject_once")
]


class Agent:
    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        return schema.InitializeResponse(protocol_version=protocol_version)

    async def new_session(self, cwd, **_):
        self.folder = Path(cwd)
        return schema.NewSessionResponse(session_id="s")

    async def say(self, text, message_id=None):
        block = schema.TextContentBlock(type="text", text=text)
        chunk = schema.AgentMessageChunk(
            session_update="agent_message_chunk", content=block, message_id=message_id
        )
        await self.client.session_update(session_id="s", update=chunk)

    async def may(self, title, **call):
        start = schema.ToolCallStart(
            session_update="tool_call", tool_call_id=title, title=title, **call
        )
        await self.client.session_update(session_id="s", update=start)
        answer = await self.client.request_permission(
            session_id="s", tool_call=schema.ToolCallUpdate(tool_call_id=title), options=OPTIONS
        )
        return answer.outcome.option_id

    async def prompt(self, prompt, **_):
        match prompt[0].text:
            case task if "# Your task\nsign in" in task:
                raise acp.RequestError.auth_required()
            case task if "# Your task\nquota" in task:
                raise acp.RequestError.internal_error({"errorKind": "rate_limit"})
            case task if "# Your task\noutage" in task:
                status = {"codex": {"threadStatus": {"type": "systemError"}}}
                update = schema.SessionInfoUpdate(field_meta=status)
                await self.client.session_update(session_id="s", update=update)
                await self.say("Last status: 429")
                return schema.PromptResponse(stop_reason="end_turn")
            case "refuse":
                return schema.PromptResponse(stop_reason="refusal")
            case "two messages":
                for text, message_id in (("Let me think.", "1"), ("It is ", "2"), ("four.", "2")):
                    await self.say(text, message_id)
                return schema.PromptResponse(stop_reason="end_turn")
            case task if "# Your task\nramble" in task:
                while True:
                    await self.say("word " * 50_000)
            case task if "# Your task\nspend" in task:
                tokens = schema.CumulativeUsage(total_tokens=100, output_tokens=10)
                cost = schema.Cost(amount=0.6, currency="USD")
                update = schema.UsageUpdate(used=1, size=9, cost=cost, cumulative_usage=tokens)
                await self.client.session_update(session_id="s", update=update)
                await self.say("Spent.")
                return schema.PromptResponse(stop_reason="end_turn")
            case "hang":
                child = await asyncio.create_subprocess_exec("sleep", "60")
                await self.say("Waiting.")
                await child.wait()
        await self.say("Let me see.")
        inside, outside = (self.folder / "new.txt", self.folder.parent / "other.txt")
        answers = [
            await self.may("Edit", kind="edit", locations=[schema.ToolCallLocation(path=str(p))])
            for p in (inside, outside)
        ]
        answers.append(await self.may("Test", kind="execute", raw_input={"command": "make test"}))
        inside.write_text((self.folder / "old.txt").read_text().upper())
        for answer in answers:
            await self.say(f"{answer} ")
        return schema.PromptResponse(stop_reason="end_turn")


asyncio.run(acp.run_agent(Agent()))
