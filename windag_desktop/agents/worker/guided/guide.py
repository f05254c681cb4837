"""What each way of guiding a model has to hand: the task, the files that were found, the tools."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from windag_desktop.agents.context import AttemptContext, TaskFailed, lacking
from windag_desktop.agents.markdown import fenced
from windag_desktop.agents.prompting import paragraphs
from windag_desktop.agents.status_lines import WorkerAnswer
from windag_desktop.agents.tool_calls import use
from windag_desktop.agents.worker.claims import figures
from windag_desktop.agents.worker.guided.asking import Asker, words
from windag_desktop.agents.worker.guided.looking import Survey
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Confidence
from windag_desktop.errors import DocumentError
from windag_desktop.tools.builtin.files import read_rows, read_text
from windag_desktop.tools.grants import Grant
from windag_desktop.tools.tool import ToolError
from windag_desktop.tools.toolbox import Toolbox
from windag_desktop.workspace.changes import FileError
from windag_desktop.workspace.view import MAX_MATCHES


@dataclass
class Guide:
    """What a guided task works with: its words, the files that were found, and the tools."""

    context: AttemptContext
    asker: Asker
    toolbox: Toolbox
    task: str
    background: str
    """What comes before the files: the project's rules, the goal and the task's inputs."""
    found: Survey
    has_run: bool = False
    """A test or an example has been run."""

    def about(self, files: str) -> Asker:
        """Asks about the task, with these files in view."""
        return replace(
            self.asker, material=paragraphs(self.background, files, f"The task: {self.task}")
        )

    async def use(self, tool: str, **arguments: object) -> ev.CallFinished:
        return await use(self.context, self.toolbox, tool, **arguments)

    async def read(self, path: str) -> str:
        """The whole text, where the tool would give a page."""
        return await self._noted("read", lambda: read_text(self.context.files, path))

    async def columns_of(self, path: str) -> list[str]:
        async def look() -> str:
            return json.dumps((await read_rows(self.context.files, path)).columns)

        return list(json.loads(await self._noted("columns", look)))

    async def read_whole(self) -> str:
        """The files that the task names, with notes on all of each that is too long to show.

        Nothing if none is too long.
        """
        found, parts = self.found, []
        cut = {each.path for each in found.excerpts if not (each.is_whole or each.is_table)}
        if not (long := [path for path in found.named if path in cut]):
            return ""
        for path in long if "file_scan" in self.toolbox.names else ():
            if not (step := await self.use("file_scan", path=path, question=self.task)).ok:
                raise TaskFailed(step.output)
            parts.append(f"{path} (notes on all of it):\n{fenced(step.output)}")
        return paragraphs(found.shown(set(found.named) - cut), *parts) if parts else ""

    async def exists(self, path: str) -> bool:
        async def look() -> str:
            return path if await self.context.files.exists(path) else ""

        return bool(await self._noted("exists", look))

    async def files_with(self, pattern: str) -> list[str]:
        """Apart from hidden ones, which belong to tools."""

        async def search() -> str:
            matches = await self.context.files.grep(pattern)
            if len(matches) == MAX_MATCHES:
                raise TaskFailed(f"The text is in over {MAX_MATCHES:,} lines, too many to change.")
            paths = (m.path for m in matches if m.line and "/." not in f"/{m.path}")
            return json.dumps(list(dict.fromkeys(paths)))

        return list(json.loads(await self._noted("search", search)))

    async def _noted(self, kind: str, look: Callable[[], Awaitable[str]]) -> str:
        """On record, so that a resumed attempt sees the files as they were at this step."""
        call = self.context.next_call(kind)

        async def act() -> ev.CallFinished:
            try:
                return self.context.result(call, await look())
            except (DocumentError, FileError, ToolError) as error:
                raise TaskFailed(str(error)) from None

        return (await self.context.once(call, act)).output

    async def write(self, path: str, content: str) -> None:
        step = await self.use("file_write", path=path, content=content)
        if Grant.WRITE in step.refused:
            raise lacking({Grant.WRITE}, f"It has to write {path}.")
        if not step.ok:
            raise TaskFailed(step.output)

    async def stated(self, result: str) -> str:
        """A result in a sentence, or nothing if the model changes a figure in saying it."""
        asker = replace(self.asker, material=f"The task: {self.task}")
        text = await asker.text(words("state", result=result), 120)
        return text if figures(text) <= figures(f"{result} {self.task}") else ""


def doubted(output: str, why: str) -> WorkerAnswer:
    """Each way has made its own further tries by now, so the run is spared another."""
    return WorkerAnswer(output, confidence=Confidence.LOW, doubt=why, last_word=True)
