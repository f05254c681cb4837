"""Edits code or text: the model writes the part that changes, and code finds its place."""

import re
from collections.abc import Sequence
from contextlib import suppress

from windag_desktop.agents.context import TaskFailed
from windag_desktop.agents.conversation import tokens
from windag_desktop.agents.markdown import Fence
from windag_desktop.agents.prompting import paragraphs
from windag_desktop.agents.status_lines import WorkerAnswer
from windag_desktop.agents.worker.guided import splicing, trying
from windag_desktop.agents.worker.guided.asking import words
from windag_desktop.agents.worker.guided.changes import (
    FILE_TOKENS,
    Changes,
    is_code,
    without_caption,
)
from windag_desktop.agents.worker.guided.looking import WHOLE_FILE, Excerpt, is_test
from windag_desktop.documents.kinds import suffix_of
from windag_desktop.errors import Refusal
from windag_desktop.tools.builtin.rewriting import NOT_TEXT
from windag_desktop.tools.tool import ends

_TRIES_AT_TESTS = 4
_EXPLANATION_TOKENS = 250
_OBJECTION_SHOWN = 2_100
_RELATED = 0.35
_ASIDES = ("sh", "bash", "shell", "console", "diff")
_HEADING = re.compile(r"^\s*((?:def|function|func|fn) (\w+)\(.*)", re.MULTILINE)
_PLAIN_VALUE = re.compile(
    r"""[\w\s"']+[=:]\s*("[^"]*"|'[^']*'|[\d.]+|[Tt]rue|[Ff]alse)[,;]?\s*((#|//).*)?"""
)


async def edit(changes: Changes) -> WorkerAnswer:
    """While tests fail, it tries again from the files as they were."""
    guide, found = changes.guide, changes.guide.found
    parts = await _editable(changes)
    command = await trying.test_command(guide, [each.path for each in parts if is_code(each.path)])
    ran = before = await trying.run(guide, command) if command else None
    shown = found.shown({*(each.path for each in parts), *found.named, *found.tests[:1]})
    for number in range(_TRIES_AT_TESTS):
        for path in changes.paths:
            await changes.write(path, changes.before[path])
        await _change(changes, shown, parts, trying.failure(before), varied=number > 0)
        await _update_callers(changes, parts)
        ran = await trying.run(guide, command) if before else None
        if not ran or ran.ok:
            break
    else:
        raise TaskFailed(f"No change of the model's made the tests pass.\n{trying.failure(ran)}")
    is_shown = (before and not before.ok) or guide.context.task.check
    if not is_shown and any(_has_new_logic(changes, path) for path in changes.paths):
        why = " They passed before it too." if before else ""
        return changes.account(ran, f"No test shows that this change works.{why}")
    return changes.account(ran)


async def mend(changes: Changes, trouble: str) -> None:
    """Go on from the files that it has written so far."""
    for path in list(changes.before):
        await changes.read(path)
    parts = list(map(changes.excerpt, changes.paths or changes.now))
    shown = paragraphs(*(part.shown for part in parts))
    await _change(changes, shown, parts, ends(trouble, _OBJECTION_SHOWN))


async def _editable(changes: Changes) -> list[Excerpt]:
    """Tests are left alone while there is anything else, so that none is bent to pass."""
    excerpts = changes.guide.found.excerpts
    if excerpts and excerpts[0].is_table:
        if len(await changes.read(path := excerpts[0].path)) > WHOLE_FILE:
            raise TaskFailed(f"{path} is too long for this model to edit.")
        excerpts[0] = changes.excerpt(path)
        return excerpts[:1]
    parts = [each for each in excerpts if not (each.is_table or suffix_of(each.path) in NOT_TEXT)]
    if not parts:
        raise TaskFailed("No file was found that this could be about.")
    return [each for each in parts if not is_test(each.path)] or parts


async def _change(
    changes: Changes, shown: str, parts: Sequence[Excerpt], trouble: str, *, varied: bool = False
) -> None:
    texts = {part.path: await changes.read(part.path) for part in parts}

    def accept(fences: list[Fence]) -> dict[str, str]:
        # A file that it merely copies out, such as the test, changes nothing.
        new = _applied([f for f in fences if f.code.strip() not in shown], parts, texts)
        if new == texts:
            raise Refusal("It changes nothing in the files.")
        for path, text in new.items():
            if fault := changes.fault_in(path, text):
                raise Refusal(fault)
        return new

    # A small model can go on for ever, and what it has finished by then is used.
    most = _EXPLANATION_TOKENS + min(sum(tokens(part.text) for part in parts), FILE_TOKENS)
    asker = changes.guide.about(shown).taught("change")
    for path, text in (await asker.code(trouble, accept, most, varied)).items():
        await changes.write(path, text)


def _applied(
    fences: list[Fence], parts: Sequence[Excerpt], texts: dict[str, str]
) -> dict[str, str]:
    """The files' texts, with each fence spliced into the part that it is most like."""
    now = {part: part.text for part in parts}
    for fence in fences:
        code = without_caption(fence.code, texts)
        likeness = {part: splicing.likeness(part.text, code) for part in parts}
        fits = {p: (round(likeness[p], 1), p.path in fence.code[:200]) for p in parts}
        part = max(parts, key=fits.__getitem__)
        is_an_aside = fence.language in _ASIDES and suffix_of(part.path) != ".sh"
        if not is_an_aside and likeness[part] > _RELATED:
            now[part] = splicing.splice(now[part], code)
    new = dict(texts)
    for part in sorted(parts, key=lambda each: -each.start):
        *above, rest = new[part.path].split("\n", part.start)
        new[part.path] = "\n".join([*above, rest.replace(part.text, now[part], 1)])
    return new


async def _update_callers(changes: Changes, parts: Sequence[Excerpt]) -> None:
    """A model that has changed a function's heading often forgets those who call it."""
    changed = changes.paths
    names = {
        name
        for path in changed
        for line, name in _HEADING.findall(changes.before[path])
        if line not in changes.now[path]
    }
    done = paragraphs(*(changes.excerpt(path).shown for path in changed))
    for part in parts:
        if part.path not in changed and names.intersection(re.findall(r"\w+", part.text)):
            with suppress(TaskFailed):  # It may need no change.
                shown = paragraphs(done, part.shown)
                await _change(changes, shown, [part], words("caller", path=part.path))


def _has_new_logic(changes: Changes, path: str) -> bool:
    """Whether it is code in which more than a plain value has changed."""
    new = set(changes.now[path].split("\n")) - set(changes.before[path].split("\n"))
    return is_code(path) and not (new and all(map(_PLAIN_VALUE.fullmatch, new)))
