"""The `ask` tool, which suspends an attempt until a person has answered."""

from windag_desktop.tools.context import ToolContext
from windag_desktop.tools.tool import Arguments, tool


class Ask(Arguments):
    question: str


class QuestionAsked(Exception):
    """The call's result is a person's answer, which whoever made the call must wait for."""

    def __init__(self, question: str) -> None:
        self.question = question


@tool("Ask the person you work for what only they can know, and wait for the answer.")
async def ask(context: ToolContext, call: Ask) -> str:
    raise QuestionAsked(call.question)
