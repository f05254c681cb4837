"""Says when research was not done online, and flags cited URLs that were never retrieved."""

import re

from windag_desktop.agents.context import AttemptContext
from windag_desktop.agents.prompt_builder import material

_RESEARCH = re.compile(r"\b(research|investigat|look up)|研究|调研|調査|조사", re.IGNORECASE)
_URL = re.compile(r"https?://[^\s<>()\[\]\"'`|，。）]+")
_URLS_NAMED = 5


def flag(context: AttemptContext, output: str) -> None:
    task = context.task
    if not _RESEARCH.search(f"{task.title} {task.skill} {task.description[:40]}"):
        return
    retrieved = {url for step in context.returned.values() for url in step.urls}
    if not retrieved:
        context.warn(
            "This was not researched online: no page was searched for or retrieved, "
            "so it rests on what the model knows and on what it was given."
        )
    given = [text for _, text in material(context)]
    known = {_bare(url) for url in (*retrieved, *_URL.findall("\n".join(given)))}
    if unseen := [
        url for url in dict.fromkeys(map(_bare, _URL.findall(output))) if url not in known
    ]:
        listed = ", ".join(unseen[:_URLS_NAMED]) + (", …" if len(unseen) > _URLS_NAMED else "")
        context.warn(f'"{context.node.title}" cites pages that it never retrieved: {listed}')


def _bare(url: str) -> str:
    return url.partition("#")[0].rstrip(".,;:!?*_/")
