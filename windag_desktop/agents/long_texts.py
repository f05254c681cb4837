"""Reads a text that does not fit a model's window: in parts, all of them, and reduced as a tree."""

import re
import textwrap
from collections.abc import Iterator

from windag_desktop.agents.conversation import Conversation, tokens
from windag_desktop.agents.prompting import prompt, system, user
from windag_desktop.agents.quotes import false_quotes
from windag_desktop.documents.document import MARK, place_of

SHORTEST_NOTES = 96
NOTHING = "All of it was read, and nothing in it bears on the task."
_LONGEST_PART = 24_000
"""Tokens. Models that take more than this still overlook things in it."""
_LONGEST_SMALL_PART = 3_000
_NOTHING_HERE = re.compile(r"\W*nothing here\W*", re.IGNORECASE)


async def notes_on(talk: Conversation, text: str, task: str, most: int, role: str) -> str:
    """What the text says about a task, in at most `most` tokens, with the places that say it."""
    task, is_source = textwrap.shorten(task, 1_000), True
    width = width_of_parts(talk, 0.8)
    while is_source or tokens(text) > most:
        parts, notes = list(parts_of(text, width)), []
        # A first note may be long, since most parts have none. Each round at least halves the text.
        wished = max(most // len(parts) - 16, 2 * SHORTEST_NOTES, width // 10 if is_source else 0)
        allowed = max(min(wished, most - 16, tokens(text) // (2 * len(parts))), 16)
        for part in parts:
            if note := await _note_on(talk, part, task, allowed, role):
                notes.append(f"[From {at}] {note}" if is_source and (at := _places(part)) else note)
        text, is_source = "\n".join(notes), False
    return text or NOTHING


def width_of_parts(talk: Conversation, share: float) -> int:
    """The tokens of a part that takes at most that share of the model's room."""
    longest = _LONGEST_SMALL_PART if talk.traits.small else _LONGEST_PART
    return max(min(int((talk.room or longest) * share), longest), 1)


def placed_parts(text: str, width: int) -> Iterator[tuple[str, str]]:
    """Each part, after its pages or, in a text that has none, its lines."""
    has_pages, start, line = MARK.search(text) is not None, 0, 1
    for part in parts_of(text, width):
        body = part.rstrip("\n")
        if has_pages:
            yield _places(part) or "the start", body
            continue
        # A line that is longer than a part is cut, so parts are found again by their first words.
        found = max(text.find(body.partition("\n")[0], start), start)
        line, start = line + text.count("\n", start, found), found
        last = line + body.count("\n")
        yield f"lines {line} to {last}" if last > line else f"line {line}", body
        end = start + len(body)
        line, start = line + text.count("\n", start, end), end


def parts_of(text: str, width: int) -> Iterator[str]:
    """Parts of up to `width` tokens. One that begins within a page repeats the page's mark."""
    lines: list[str] = []
    size, mark = 0, ""
    for whole in text.split("\n"):
        length = max(len(whole) * width // tokens(whole), 1) if len(whole) > width else width
        for line in [whole[at : at + length] for at in range(0, len(whole), length)] or [""]:
            is_mark = MARK.fullmatch(line) is not None
            if size and size + tokens(line) > (width * 3 // 4 if is_mark else width):
                yield "\n".join([*lines, ""])
                lines, size = [mark] if mark and not is_mark else [], 0
            lines.append(line)
            size, mark = size + tokens(line), line if is_mark else mark
    yield "\n".join(lines)


async def _note_on(talk: Conversation, part: str, task: str, allowed: int, role: str) -> str:
    """Nothing if the part does not bear on the task. A line with a false quote is left out."""
    reader = Conversation(talk.context, role, talk.model, talk.traits, None)
    reader.max_tokens = allowed
    reader.say(system(prompt("summarize", words=allowed // 2, task=task)), user(part))
    note = (await reader.reply()).text.strip()
    is_checkable = "[Picture " not in part
    if is_checkable and (false := false_quotes(note, part)):
        reader.say(user(prompt("repair", problem=f'The text does not say "{false[0]}".')))
        lines = (await reader.reply()).text.strip().split("\n")
        note = "\n".join(line for line in lines if not false_quotes(line, part))
    # Not every server honours a limit on tokens, and each round must come out shorter.
    return "" if _NOTHING_HERE.fullmatch(note) else note[: allowed * len(note) // tokens(note) + 1]


def _places(part: str) -> str:
    places = [place_of(mark[0]) for mark in MARK.finditer(part)]
    return " to ".join(dict.fromkeys(places[:: max(len(places) - 1, 1)]))
