"""Starts runs in a window."""

from tests.scripted import Say

GATED = [
    {"title": "A"},
    {"title": "Check", "type": "gate", "dependsOn": "A"},
    {"title": "B", "dependsOn": "Check"},
]


def using(tool, **arguments):
    """A script that calls one tool, and then repeats what it returned."""

    def script(call):
        last = call.messages[-1]
        return last["content"] if last["role"] == "tool" else Say(tools=[(tool, arguments)])

    return script


async def started(open_window, plan, **options):
    user = await open_window(plan, **options)
    await user.click("Run")
    return user
