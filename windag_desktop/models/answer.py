"""Tells a model's answer from its reasoning while the text streams."""

import re

_OPEN, _CLOSE = "<think>", "</think>"
_MARK = re.compile(r"(</?think>|`+|\n)")
# What the next chunk may complete: a tag, a run of backticks, or a surrogate pair.
_UNFINISHED = re.compile(r"(?:</?(?:t(?:h(?:i(?:nk?)?)?)?)?|`{1,8}|[\ud800-\udbff])\Z")


class Answer:
    """Drops a leading `<think>…</think>`, or all before a lone `</think>`.

    A tag in code or in the middle of a sentence is only text.
    """

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._taken = 0
        self._withdrawn = False
        self._held = ""
        self._is_thinking = False
        self._has_thought = False
        self._code = ""

    @property
    def text(self) -> str:
        return "".join(self._parts)

    def add(self, chunk: str) -> None:
        text = self._held + chunk
        unfinished = _UNFINISHED.search(text, max(0, len(text) - len(_CLOSE)))
        end = unfinished.start() if unfinished else len(text)
        self._held = text[end:]
        for piece in filter(None, _MARK.split(text[:end])):
            self._read(piece)

    def finish(self) -> None:
        self._read(self._held)

    def take(self) -> tuple[bool, str]:
        """Whether what was taken earlier proved to be reasoning, and the text that is new."""
        news = self._withdrawn, "".join(self._parts[self._taken :])
        self._withdrawn, self._taken = False, len(self._parts)
        return news

    def _read(self, piece: str) -> None:
        if self._is_thinking:
            self._is_thinking = piece != _CLOSE
        elif piece == _OPEN and not any(map(str.strip, self._parts)):
            self._is_thinking = self._has_thought = True
        elif piece == _CLOSE and self._may_end_reasoning():
            self._withdrawn |= self._taken > 0
            self._parts, self._taken, self._has_thought = [], 0, True
        elif piece := piece if self._parts else piece.lstrip(None if self._has_thought else "\n"):
            self._parts.append(piece)
            self._has_thought |= piece == _OPEN  # A mention, and so is the tag that closes it.
            if piece == self._code or (piece == "\n" and len(self._code) < len("```")):
                self._code = ""
            elif piece[0] == "`" and not self._code:
                self._code = piece

    def _may_end_reasoning(self) -> bool:
        """Some templates write the opening tag themselves, so that only this one is seen."""
        is_mentioned = bool(self._parts) and self._parts[-1][-1] in " (\"'"
        return not (self._code or self._has_thought or is_mentioned)
