"""The files that a guided task changes: their text before and now, and how they test."""

import difflib
from collections.abc import Collection

from windag_desktop.agents import markdown
from windag_desktop.agents.prompting import paragraphs
from windag_desktop.agents.status_lines import WorkerAnswer
from windag_desktop.agents.worker.guided import syntax, trying
from windag_desktop.agents.worker.guided.guide import Guide, doubted
from windag_desktop.agents.worker.guided.looking import Excerpt
from windag_desktop.documents.kinds import suffix_of
from windag_desktop.engine import events as ev
from windag_desktop.tools.tool import ends

MOST_FILES = 6
FILE_TOKENS = 1_500
"""The most that the model may write for one file."""
TEXT_SHOWN = 3_000

_CODE = (
    *(".py", ".js", ".mjs", ".ts", ".tsx", ".jsx", ".go"),
    *(".rs", ".rb", ".java", ".c", ".cpp", ".php", ".sh"),
)


class Changes:
    """The files that a guided task has read or changed, with their text before and now."""

    def __init__(self, guide: Guide) -> None:
        self.guide = guide
        self.before: dict[str, str] = {}
        self.now: dict[str, str] = {}

    @property
    def paths(self) -> list[str]:
        return [path for path, text in self.now.items() if text != self.before[path]]

    async def read(self, path: str) -> str:
        if path not in self.now:
            self.now[path] = await self.guide.read(path)
            self.before.setdefault(path, self.now[path])
        return self.now[path]

    async def write(self, path: str, text: str) -> None:
        if text != self.now.get(path):
            await self.guide.write(path, text)
            self.before.setdefault(path, "")
            self.now[path] = text

    async def edit(self, path: str, old: str, new: str) -> bool:
        """Replace a text wherever it is in a document, and say whether that could be done."""
        arguments = {"old_string": old, "new_string": new, "replace_all": True}
        if is_done := (await self.guide.use("file_edit", path=path, **arguments)).ok:
            self.now[path] = await self.guide.read(path)
        return is_done

    def excerpt(self, path: str) -> Excerpt:
        return Excerpt(path, self.now[path], is_whole=True)

    def fault_in(self, path: str, text: str) -> str:
        """One that the file had before is not the model's."""
        return "" if syntax.fault_in(path, self.before[path]) else syntax.fault_in(path, text)

    async def tested(self) -> WorkerAnswer:
        command = await trying.test_command(self.guide, self.paths)
        trial = await trying.try_out(self.guide, command, self.paths)
        return self.account(trial.tests, trial.doubt)

    def account(self, tests: ev.CallFinished | None = None, doubt: str = "") -> WorkerAnswer:
        """Written by code, so that it cannot claim what was not done."""
        made = [path for path in self.paths if not self.before[path]]
        edited = [path for path in self.paths if path not in made]
        diff = "\n".join(map(self._diff, edited))
        text = paragraphs(
            f"Created {', '.join(made)}." if made else "",
            f"Changed {', '.join(edited)}:" if edited else "",
            markdown.fenced(ends(diff, TEXT_SHOWN), "diff") if diff else "",
            f"The tests {'pass' if tests.ok else 'fail'}." if tests else "",
        )
        text = text or "Nothing was changed."
        return doubted(text, doubt) if doubt else WorkerAnswer(text)

    def _diff(self, path: str) -> str:
        before, now = self.before[path].split("\n"), self.now[path].split("\n")
        return "\n".join(difflib.unified_diff(before, now, path, path, n=1, lineterm=""))


def is_code(path: str) -> bool:
    return suffix_of(path) in _CODE


def without_caption(code: str, paths: Collection[str]) -> str:
    """Models often put the file's name in its first line, bare or as a comment."""
    first, _, rest = code.partition("\n")
    return rest if first.strip("#/<!->;*: ") in paths else code
