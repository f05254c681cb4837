"""Tells a model's answer from its reasoning while the text streams."""

import re

_OPEN, _CLOSE = "<think>", "</think>"
_MARK = re.compile(r"(</?think>|`+|\n)")
# What the next chunk may complete: a tag, a run of backticks, or a surrogate pair.
_UNFINISHED = re.compile(r"(?:</?(?:t(?:h(?:i(?:nk?)?)?)?)?|`{1,8}|[\ud800-\udbff])\Z")


class Answer:
    """Drops `<think>…</think>`, and all before a lone `</think>`. Tags in code are only text."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._taken = 0
        self._withdrawn = False
        self._held = ""
        self._thought: list[str] | None = None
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

    def finish(self, cut_off: bool) -> None:
        self._read(self._held)
        if self._thought is not None and self.text.strip() and not cut_off:
            self._parts += [_OPEN, *self._thought]  # The answer only mentioned the tag.

    def take(self) -> tuple[bool, str]:
        """Whether what was taken earlier proved to be reasoning, and the text that is new."""
        news = self._withdrawn, "".join(self._parts[self._taken :])
        self._withdrawn, self._taken = False, len(self._parts)
        return news

    def _read(self, piece: str) -> None:
        if self._thought is not None:
            if piece == _CLOSE:
                self._thought, self._has_thought = None, True
            else:
                self._thought.append(piece)
        elif piece == _OPEN and not self._code:
            self._thought = []
        elif piece == _CLOSE and not self._code and not self._has_thought:
            self._withdrawn |= self._taken > 0
            self._parts, self._taken, self._has_thought = [], 0, True
        elif piece := piece if self._parts else piece.lstrip(None if self._has_thought else "\n"):
            self._parts.append(piece)
            if piece == self._code or (piece == "\n" and len(self._code) < len("```")):
                self._code = ""
            elif piece[0] == "`" and not self._code:
                self._code = piece
