"""A toolbox with recording callbacks, and documents for it to read."""

import json
import math

from windag_desktop.tools.context import Seen, ToolContext
from windag_desktop.tools.grants import Grant
from windag_desktop.tools.toolbox import Toolbox


class Person:
    """Gives some grants, and notes each request."""

    def __init__(self, *given):
        self.given, self.asked = given, []

    async def __call__(self, grant, detail):
        self.asked.append((grant, detail))
        return grant in self.given


class Box(Toolbox):
    def __init__(self, workspace, **options):
        self.tx, memory = workspace.begin(), {}

        async def read(key):
            return memory.get(key)

        async def write(key, value):
            memory[key] = value

        self.shown = []
        seen = Seen(lambda: self.shown, since=math.inf)
        own = {name: options.pop(name) for name in vars(ToolContext(0, 0, 0)) if name in options}
        context = ToolContext(self.tx, read, write, **{"seen": seen} | own)
        super().__init__(context, **{"allow": Person(*Grant), "offered": set(Grant)} | options)

    async def __call__(self, tool, /, **arguments):
        result = await self.call(tool, json.dumps(arguments))
        self.shown += result.text, *map(str, arguments.values())
        return result.text
