"""Fits what a model wrote into the text that it was to change, and keeps what it left out.

Asked for a whole file, a small model often gives one function or section, or drops comments.
"""

import re
from difflib import SequenceMatcher

from windag_desktop.errors import Refusal

Lines = list[str]

_ALIKE = 0.55
_WHOLE = 0.7
_COMMENT = re.compile(r"\s*(#|;|//|<!--|$)")


def likeness(old: str, new: str) -> float:
    """How much of the new text is in the old one, from 0 to 1."""
    before, after = _words(old), _words(new)
    shared = SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks()
    return sum(block.size for block in shared) / (len(after) or 1)


def splice(old: str, new: str) -> str:
    """Raises Refusal, in words for the model, if it is unclear where the new text belongs."""
    blocks, pieces = _blocks(old), _blocks(new.strip("\n"))
    places = _places(blocks, pieces)
    if not places:
        return new.strip("\n") + _ending(old)
    result = [list(block) for block in blocks]
    last, waiting = None, list[str]()
    for number, piece in enumerate(pieces):
        if number in places:
            last = places[number]
            result[last], waiting = waiting + _merged(blocks[last], piece), []
        elif last is None:
            waiting += piece
        else:
            gap = [""] if result[last][-1].strip() else []
            result[last] += [*gap, *_filled(piece), *blocks[last][len(_filled(blocks[last])) :]]
    text = "\n".join(line for block in result for line in block).rstrip("\n") + _ending(old)
    if text == old and len(pieces) < len(blocks) and len(new) > len(old) * _WHOLE:
        return new.strip("\n") + _ending(old)  # Leaving a block out was the change.
    return text


def _blocks(text: str) -> list[Lines]:
    """Each starts at the margin after a blank line, and has the blank lines that follow it."""
    blocks: list[Lines] = [[]]
    for line in text.split("\n"):
        if line[:1].strip() and _filled(blocks[-1]) and not blocks[-1][-1].strip():
            blocks.append([])
        blocks[-1].append(line)
    return blocks


def _places(blocks: list[Lines], pieces: list[Lines]) -> dict[int, int]:
    """For each piece that is a new version of a block, which block. The closest pair first."""
    scores = [
        (_closeness(block, piece), number, place)
        for number, piece in enumerate(pieces)
        for place, block in enumerate(blocks)
    ]
    scores.sort(key=lambda each: -each[0])
    if len(pieces) == 1 and len(scores) > 1 and scores[0][0] == scores[1][0] >= _ALIKE:
        raise Refusal("It is unclear where that goes. Give the whole file.")
    places: dict[int, int] = {}
    for score, number, place in scores:
        if score >= _ALIKE and number not in places and place not in places.values():
            places[number] = place
    if len(pieces) == len(blocks) and all(number == place for number, place in places.items()):
        is_whole = 2 * len(places) >= len(blocks)  # So the rest are in their own places too.
        return dict(enumerate(range(len(blocks)))) if is_whole else places
    return places


def _closeness(block: Lines, piece: Lines) -> float:
    head, other = (_head(lines) for lines in (block, piece))
    is_other_definition = all(re.match(r"(def|class|function) ", h) for h in (head, other))
    share = likeness("\n".join(block), "\n".join(piece))
    return share + 1 if head == other else share - 0.3 if is_other_definition else share


def _head(lines: Lines) -> str:
    first = next((line for line in lines if not _COMMENT.match(line)), "")
    return first.partition("(")[0].strip()


def _merged(block: Lines, piece: Lines) -> Lines:
    old, new = _filled(block), _filled(piece)
    start, end = 0, len(old)
    is_definition = re.match(r"(def|function) ", _head(old)) and _head(old) == _head(new)
    if len(new) < len(old) * _WHOLE and not is_definition:
        start, end, new = _window(old, new)
    kept: Lines = []
    matcher = SequenceMatcher(None, old[start:end], new, autojunk=False)
    for _, a, b, c, d in matcher.get_opcodes():
        was, now = old[start + a : start + b], new[c:d]
        if list(map(str.rstrip, was)) == list(map(str.rstrip, now)):
            kept += was
        else:
            has_own = any(map(_COMMENT.match, now))
            kept += [*(() if has_own else filter(_COMMENT.match, was)), *now]
    return old[:start] + kept + block[end:]


def _window(old: Lines, new: Lines) -> tuple[int, int, Lines]:
    """The lines of which the new ones are a version, and those with the old indentation."""
    wanted = _words("\n".join(new))
    scores = {
        (start, start + size): SequenceMatcher(
            None, _words("\n".join(old[start : start + size])), wanted, autojunk=False
        ).ratio()
        for start in range(len(old))
        if _words(old[start])[:1] == wanted[:1]
        for size in range(max(1, len(new) - 2), len(new) + 3)
        if start + size <= len(old)
    }
    best = [span for span, score in scores.items() if score == max(scores.values()) >= _ALIKE]
    if len({start for start, _ in best}) != 1:
        raise Refusal("It is unclear where that goes. Give the whole file.")
    start, end = best[0]
    more = _indent(old[start]).removeprefix(_indent(new[0]))
    return start, end, [more + line if line else line for line in new]


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _filled(lines: Lines) -> Lines:
    """Without the blank lines at the end."""
    return lines[: max((n + 1 for n, line in enumerate(lines) if line.strip()), default=0)]


def _ending(text: str) -> str:
    return text[len(text.rstrip("\n")) :]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+|\S", text)
