"""Changes that a model only has to name, and that code then makes: a text, or a setting's value."""

import heapq
import re

from windag_desktop.agents.schemas import record
from windag_desktop.agents.status_lines import WorkerAnswer
from windag_desktop.agents.worker.guided import settings
from windag_desktop.agents.worker.guided.asking import list_of, text_of, words
from windag_desktop.agents.worker.guided.changes import MOST_FILES, Changes
from windag_desktop.agents.worker.guided.guide import doubted
from windag_desktop.documents.kinds import is_document
from windag_desktop.skills.matching import Matcher

_MOST_SETTINGS = 50


async def replace_text(changes: Changes) -> WorkerAnswer | None:
    """None unless the task itself spells the old text and the new, and means every place."""
    guide = changes.guide
    said = await guide.about("").fields(words("replace"), old=text_of(120), new=text_of(120))
    old, new = said["old"].strip(), said["new"].strip()
    if old == new or not all(text and re.search(_whole(text), guide.task) for text in (old, new)):
        return None
    paths = await guide.files_with(_whole(old))
    if not paths or await guide.asker.sort("scope", guide.task) != "everywhere":
        return None
    left = []
    for path in paths:
        text = await changes.read(path)
        replaced = re.sub(_whole(old), lambda _: new, text)
        if not is_document(path):
            await changes.write(path, replaced)
        elif not (replaced == text.replace(old, new) and await changes.edit(path, old, new)):
            left.append(path)
    work = await changes.tested()
    return doubted(work.output, f"It is still in {', '.join(left)}.") if left else work


async def set_values(changes: Changes) -> WorkerAnswer | None:
    """The model picks settings from the real ones. None if it picks none."""
    if not (offered := await _likely_settings(changes)):
        return None
    listed = "\n".join(f"{name} = {setting.value}" for name, (_, setting) in offered.items())
    one = record(setting={"enum": list(offered)}, value=text_of(200))
    said = await changes.guide.about(listed).like("settings", changes=list_of(one, MOST_FILES))
    for name, value in {each["setting"]: each["value"] for each in said["changes"]}.items():
        path, setting = offered[name]
        text = settings.with_value(changes.now[path], setting, value)
        if not changes.fault_in(path, text):
            await changes.write(path, text)
    return await changes.tested() if changes.paths else None


async def _likely_settings(changes: Changes) -> dict[str, tuple[str, settings.Setting]]:
    """Each with its file, by a name that tells it from the others."""
    guide, found = changes.guide, changes.guide.found
    tables = {each.path for each in found.excerpts if each.is_table}
    candidates = found.named or found.paths
    paths = [path for path in candidates if settings.is_configuration(path) and path not in tables]
    if paths and paths != candidates and await guide.asker.sort("target", guide.task) != "setting":
        return {}
    every: dict[str, tuple[str, settings.Setting]] = {}
    for path in paths[:MOST_FILES]:
        for setting in settings.settings_in(await changes.read(path)):
            name = f"{path}: {setting.name}" if len(paths) > 1 else setting.name
            name = f"{name} (line {setting.line + 1})" if name in every else name
            every[name] = path, setting
    matcher = Matcher([re.sub(r"[._]", " ", name) for name in every])
    scores = dict(zip(every, matcher.by_words(guide.task), strict=True))
    best = set(heapq.nlargest(_MOST_SETTINGS, every, key=scores.__getitem__))
    return {name: each for name, each in every.items() if name in best}


def _whole(text: str) -> str:
    """A pattern for the text, where it is not a part of a longer word."""
    word = "[A-Za-z0-9_]"
    before, after = (re.match(word, edge) for edge in (text[0], text[-1]))
    return (f"(?<!{word})" if before else "") + re.escape(text) + (f"(?!{word})" if after else "")
