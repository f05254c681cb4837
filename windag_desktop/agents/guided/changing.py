"""Changes files: a text everywhere, a few lines, a piece of code, or new files one by one."""

import difflib
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from windag_desktop.agents import markdown
from windag_desktop.agents.claims import is_file_name
from windag_desktop.agents.closing import Closing
from windag_desktop.agents.conversation import tokens
from windag_desktop.agents.desk import Shortfall
from windag_desktop.agents.guided import settings, splicing, syntax, trying
from windag_desktop.agents.guided.asking import Asker, list_of, text_of, words
from windag_desktop.agents.guided.looking import WHOLE_FILE, Excerpt, is_test
from windag_desktop.agents.guided.sitting import DOCUMENTS, Sitting, doubted
from windag_desktop.agents.markdown import Fence
from windag_desktop.agents.prompting import paragraphs
from windag_desktop.agents.schemas import record
from windag_desktop.engine import events as ev
from windag_desktop.errors import Refusal
from windag_desktop.skills.matching import Matcher
from windag_desktop.tools.tables import suffix_of
from windag_desktop.tools.tool import ends

_MOST_FILES = 6
_MOST_SETTINGS = 50
_MENDS = 2
_EXPLANATION_TOKENS = 250
_NEW_FILE_TOKENS = 1_500
_RELATED = 0.35
_TRIES_AT_TESTS = 4
_FAILURE_SHOWN = 700
_DIFF_SHOWN = 3_000
_CODE = (
    ".py",
    ".js",
    ".mjs",
    ".ts",
    ".tsx",
    ".jsx",
    ".go",
    ".rs",
    ".rb",
    ".java",
    ".c",
    ".cpp",
    ".php",
    ".sh",
)
_ASIDES = ("sh", "bash", "shell", "console", "diff")
_HEADING = re.compile(r"^\s*((?:def|function|func|fn) (\w+)\(.*)", re.MULTILINE)
_PLAIN_VALUE = re.compile(
    r"""[\w\s"']+[=:]\s*("[^"]*"|'[^']*'|[\d.]+|[Tt]rue|[Ff]alse)[,;]?\s*((#|//).*)?"""
)
_NEW_PATH = {"type": "string", "pattern": r"^[A-Za-z0-9_][A-Za-z0-9_./-]{0,60}\.[a-z]{1,5}$"}


class Changes:
    """The files that one task changes, as they were and as they are."""

    def __init__(self, sitting: Sitting) -> None:
        self._sitting, self._found = sitting, sitting.found
        self._before: dict[str, str] = {}
        self._now: dict[str, str] = {}

    async def replace(self) -> Closing | None:
        """The model names the old text and the new, and code finds every place."""
        sitting = self._sitting
        said = await sitting.about("").fields(words("replace"), old=text_of(120), new=text_of(120))
        old, new = said["old"].strip(), said["new"].strip()
        if not (
            old
            and new
            and old != new
            and all(re.search(_whole(t), sitting.task) for t in (old, new))
        ):
            return None
        paths = await sitting.files_with(_whole(old))
        if not paths or await sitting.asker.sort("scope", sitting.task) != "everywhere":
            return None
        for path in paths:
            await self._write(path, re.sub(_whole(old), lambda _: new, await self._read(path)))
        return await self._tested()

    async def set_values(self) -> Closing | None:
        """The model picks settings from the real ones, and gives each its new value."""
        sitting, found = self._sitting, self._found
        tables = {each.path for each in found.excerpts if each.is_table}
        paths = [
            p
            for p in found.named or found.paths
            if settings.is_configuration(p) and p not in tables
        ]
        if not paths or (
            paths != (found.named or found.paths)
            and await sitting.asker.sort("target", sitting.task) != "setting"
        ):
            return None
        every: dict[str, tuple[str, settings.Setting]] = {}
        for path in paths[:_MOST_FILES]:
            for setting in settings.settings_in(await self._read(path)):
                name = f"{path}: {setting.name}" if len(paths) > 1 else setting.name
                every[f"{name} (line {setting.line + 1})" if name in every else name] = (
                    path,
                    setting,
                )
        scores = Matcher([re.sub(r"[._]", " ", name) for name in every]).by_words(sitting.task)
        best = {
            name
            for _, name in sorted(zip(scores, every, strict=True), key=lambda s: -s[0])[
                :_MOST_SETTINGS
            ]
        }
        offered = [name for name in every if name in best]
        if not offered:
            return None
        listed = "\n".join(f"{name} = {every[name][1].value}" for name in offered)
        one = record(setting={"enum": offered}, value=text_of(200))
        said = await sitting.about(listed).like("settings", changes=list_of(one, _MOST_FILES))
        for name, value in {each["setting"]: each["value"] for each in said["changes"]}.items():
            path, setting = every[name]
            if not self._fault(path, text := settings.with_value(self._now[path], setting, value)):
                await self._write(path, text)
        return await self._tested() if self._changed else None

    async def edit(self) -> Closing:
        """While tests fail, it tries again from the files as they were."""
        sitting, found = self._sitting, self._found
        parts = [e for e in found.excerpts if not (e.is_table or suffix_of(e.path) in DOCUMENTS)]
        parts = [e for e in parts if not is_test(e.path)] or parts
        if found.excerpts and (table := found.excerpts[0]).is_table:
            if len(text := await self._read(table.path)) > WHOLE_FILE:
                raise Shortfall(f"{table.path} is too long for this model to edit.")
            found.excerpts[0] = Excerpt(table.path, text, is_whole=True)
            parts = found.excerpts[:1]
        if not parts:
            raise Shortfall("No file was found that this could be about.")
        command = await trying.test_command(sitting, [e.path for e in parts if _is_code(e.path)])
        ran = before = await trying.run(sitting, command) if command else None
        shown = found.shown({e.path for e in parts} | set(found.named) | set(found.tests[:1]))
        for number in range(_TRIES_AT_TESTS):
            for path in self._changed:
                await self._write(path, self._before[path])
            asker = sitting.about(shown)
            await self._change(asker, parts, _failure(before), varied=number > 0)
            await self._update_callers(parts)
            ran = await trying.run(sitting, command) if before else None
            if not ran or ran.ok:
                break
        if ran and not ran.ok:
            raise Shortfall(f"No change of the model's made the tests pass.\n{_failure(ran)}")
        is_shown = (before and not before.ok) or sitting.desk.task.check
        if not is_shown and any(map(self._has_new_logic, self._changed)):
            return self._account(ran, "No test shows that this change works.")
        return self._account(ran)

    async def create(self) -> Closing:
        sitting = self._sitting
        named = [name for name in self._found.missing if is_file_name(name)]
        paths = [*sitting.desk.task.produces, *(n for n in named if _is_code(n) or len(named) == 1)]
        more = await sitting.about("").like("files", files=list_of(_NEW_PATH, _MOST_FILES, 1))
        listed = {PurePosixPath(path).name: path for path in more["files"]}
        for path in paths:  # The model may add a folder, but only one that the task speaks of.
            own = listed.get(name := PurePosixPath(path).name, path)
            if "/" in path or not all(part in sitting.task for part in own.split("/")):
                own = path
            listed[name] = own
        paths = [path for path in listed.values() if not await sitting.exists(path)]
        if not paths:
            return await self.edit()
        notes = [path for path in paths if suffix_of(path) == ".md"]
        for path in sorted((path for path in paths if path not in notes), key=is_test):
            await self._create(path)
        ran, doubt = await self._try_out(_MENDS)
        for path in notes:  # They describe the code as it has turned out.
            await self._create(path)
        if not (doubt or sitting.has_run or sitting.desk.task.check) and any(map(_is_code, paths)):
            doubt = "Nothing has run this code."
        return self._account(ran, doubt)

    async def mend(self, objection: str) -> Closing:
        """Go on from the files as they are, after a check, a judge or a collision."""
        self._now.clear()  # Others may have changed them.
        await self._change_own(ends(objection, 3 * _FAILURE_SHOWN))
        return self._account(None)

    @property
    def _changed(self) -> list[str]:
        return [path for path, text in self._now.items() if text != self._before[path]]

    async def _read(self, path: str) -> str:
        if path not in self._now:
            self._now[path] = await self._sitting.read(path)
            self._before.setdefault(path, self._now[path])
        return self._now[path]

    async def _write(self, path: str, text: str) -> None:
        if text != self._now.get(path):
            await self._sitting.write(path, text)
            self._before.setdefault(path, "")
            self._now[path] = text

    async def _change(
        self, asker: Asker, parts: Sequence[Excerpt], trouble: str, *, varied: bool = False
    ) -> None:
        """The model writes what it changes, and code finds the file and the place for that."""
        texts = {part.path: await self._read(part.path) for part in parts}

        def accept(fences: list[Fence]) -> dict[str, str]:
            now = {part: part.text for part in parts}
            for fence in fences:
                code = _without_caption(fence.code, texts)
                part = max(parts, key=lambda each: _fit(each, fence, code))
                is_an_aside = fence.language in _ASIDES and suffix_of(part.path) != ".sh"
                if not is_an_aside and splicing.likeness(part.text, code) > _RELATED:
                    now[part] = splicing.splice(now[part], code)
            new = dict(texts)
            for part in sorted(parts, key=lambda each: -each.start):
                *above, rest = new[part.path].split("\n", part.start)
                new[part.path] = "\n".join([*above, rest.replace(part.text, now[part], 1)])
            if new == texts:
                raise Refusal("It changes nothing in the files.")
            if fault := next(filter(None, (self._fault(p, text) for p, text in new.items())), ""):
                raise Refusal(fault)
            return new

        # A small model can go on for ever, and what it has finished by then is used.
        most = _EXPLANATION_TOKENS + min(sum(tokens(part.text) for part in parts), _NEW_FILE_TOKENS)
        changed = await asker.taught("change").code(trouble, accept, most, varied)
        for path, text in changed.items():
            await self._write(path, text)

    async def _change_own(self, trouble: str) -> None:
        """Mend the files that it has written so far."""
        parts = [
            Excerpt(path, await self._read(path), is_whole=True) for path in list(self._before)
        ]
        parts = [part for part in parts if part.path in self._changed] or parts
        asker = self._sitting.about(paragraphs(*(part.shown for part in parts)))
        await self._change(asker, parts, trouble)

    async def _update_callers(self, parts: Sequence[Excerpt]) -> None:
        """A model that has changed a function's heading often forgets those who call it."""
        changed = self._changed
        names = {
            name
            for path in changed
            for line, name in _HEADING.findall(self._before[path])
            if line not in self._now[path]
        }
        done = paragraphs(*(Excerpt(p, self._now[p], is_whole=True).shown for p in changed))
        for part in parts if names else ():
            if part.path not in changed and names.intersection(re.findall(r"\w+", part.text)):
                asker = self._sitting.about(paragraphs(done, part.shown))
                with suppress(Shortfall):  # It may need no change.
                    await self._change(asker, [part], words("caller", path=part.path))

    async def _create(self, path: str, trouble: str = "") -> None:
        def accept(fences: list[Fence]) -> str:
            code = _without_caption(max((fence.code for fence in fences), key=len), [path])
            if fault := syntax.fault_in(path, code):
                raise Refusal(fault)
            return code

        found, others = self._found, (other for other in self._changed if other != path)
        own = (Excerpt(p, ends(self._now[p], _DIFF_SHOWN), is_whole=True) for p in others)
        shown = paragraphs(found.shown(found.named or found.matched[:2]), *(e.shown for e in own))
        asker = self._sitting.about(shown)
        asker = asker.taught("create") if _is_code(path) else asker
        question = paragraphs(
            trouble and f"An earlier try failed. {trouble}", words("create", path=path)
        )
        await self._write(path, await asker.code(question, accept, _NEW_FILE_TOKENS, bool(trouble)))

    def _has_new_logic(self, path: str) -> bool:
        """Whether it is code in which more than a plain value has changed."""
        new = set(self._now[path].split("\n")) - set(self._before[path].split("\n"))
        return _is_code(path) and not (new and all(map(_PLAIN_VALUE.fullmatch, new)))

    def _fault(self, path: str, text: str) -> str:
        """One that the file had before is not the model's."""
        return "" if syntax.fault_in(path, self._before[path]) else syntax.fault_in(path, text)

    async def _tested(self) -> Closing:
        return self._account(*await self._try_out(0))

    async def _try_out(self, mends: int) -> tuple[ev.Returned | None, str]:
        """How the tests end, and what is still wrong by them or by the task's examples."""
        sitting = self._sitting
        command = await trying.test_command(sitting, self._changed)
        while True:
            ran = await trying.run(sitting, command) if command else None
            path, example = await trying.failed_example(sitting, self._changed)
            if not ((trouble := example or _failure(ran)) and mends):
                return ran, trouble and trouble.partition("\n")[0].rstrip(":") + "."
            mends -= 1
            with suppress(Shortfall):
                await (
                    self._create(path, example.partition(":\n")[0])
                    if example
                    else self._change_own(trouble)
                )

    def _account(self, ran: ev.Returned | None, doubt: str = "") -> Closing:
        """Written by code, so that it cannot claim what was not done."""
        made = [path for path in self._changed if not self._before[path]]
        edited = [path for path in self._changed if path not in made]
        diff = "\n".join(
            line
            for path in edited
            for line in difflib.unified_diff(
                self._before[path].split("\n"),
                self._now[path].split("\n"),
                path,
                path,
                n=1,
                lineterm="",
            )
        )
        text = (
            paragraphs(
                f"Created {', '.join(made)}." if made else "",
                f"Changed {', '.join(edited)}:" if edited else "",
                markdown.fenced(ends(diff, _DIFF_SHOWN), "diff") if diff else "",
                f"The tests {'pass' if ran.ok else 'fail'}." if ran else "",
            )
            or "Nothing was changed."
        )
        return doubted(text, doubt) if doubt else Closing(text)


def _is_code(path: str) -> bool:
    return suffix_of(path) in _CODE


def _fit(part: Excerpt, fence: Fence, code: str) -> tuple[float, bool]:
    return round(splicing.likeness(part.text, code), 1), part.path in fence.code[:200]


def _without_caption(code: str, paths: Collection[str]) -> str:
    """Models often put the file's name in its first line, bare or as a comment."""
    first, _, rest = code.partition("\n")
    return rest if first.strip("#/<!->;*: ") in paths else code


def _whole(text: str) -> str:
    """A pattern for the text, where it is not a part of a longer word."""
    before, after = (re.match(r"\w", edge, re.ASCII) for edge in (text[0], text[-1]))
    word = "[A-Za-z0-9_]"
    return (f"(?<!{word})" if before else "") + re.escape(text) + (f"(?!{word})" if after else "")


def _failure(ran: ev.Returned | None) -> str:
    if ran is None or ran.ok:
        return ""
    return f"The tests fail:\n{markdown.fenced(ran.output[-_FAILURE_SHOWN:])}"
