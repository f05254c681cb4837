"""Reads the lines with which a worker ends: its status, its confidence and any call to re-plan."""

import re
from dataclasses import dataclass
from typing import Literal

from windag_desktop.agents import markdown
from windag_desktop.engine.enums import Confidence

_KEYWORD = r"TASK\\?_(?:COMPLETED?|FAILED|BLOCKED)"
_ANY = re.compile(rf"{_KEYWORD}|(?i:confidence|replan)")
_SIGN = "[\u2139\u2300-\u27bf\u2b00-\u2bff\ufe0f\U0001f300-\U0001faff]"
_LEAD = rf" {{0,3}}(?:[-*+] ++|#++ *+)?(?:{_SIGN}++ *+)?(?:(?i:status)[*_]*+:[*_]*+ *+)?[*_`\[]*+"
_AFTER = r"[*_`\]]*+(?:(?: ?[:：—–-]|,? (?=because|due to|since))(?P<rest>.*)|[\s*_`.!]*+)"
_STATUS = re.compile(rf"{_LEAD}(?P<word>{_KEYWORD}){_AFTER}")
_REPLAN = re.compile(rf"{_LEAD}REPLAN[*_`]*:[*_`]*(?P<rest>.*)")
_RATING = re.compile(
    rf"{_LEAD}(?P<label>confidence)[*_`]* ?[:：][\s*_`]*+"
    r"(?:(?P<word>high|medium|low)|(?P<number>\d{1,3}(?:[.,]\d{1,9})?) ?(?P<percent>%)?)"
    r"[\s*_`.]*+(?P<remark>[(—–,-].*)?",
    re.IGNORECASE,
)
_BETWEEN = re.compile(r"\s*+(?:[-*_]{3,}+\s*+)?")
_RUN_ON = re.compile(
    rf"(?:(?<=[.!?]) |(?<=[。！？]) ?)(?=[*_]{{0,3}}{_KEYWORD})"
    r"|(?<=COMPLETED)[ ,.|]{1,3}(?=CONFIDENCE)"
)
_LONGEST_CLOSING = 20_000


@dataclass(slots=True)
class WorkerAnswer:
    output: str
    status: Literal["completed", "failed", "blocked"] | None = None
    reason: str = ""
    confidence: Confidence | None = None
    replan: str = ""
    doubt: str = ""
    """The reason that comes with its confidence."""
    last_word: bool = False
    """Another attempt could not settle that doubt."""


def read_closing(text: str) -> WorkerAnswer:
    closing = WorkerAnswer(text.strip())
    if not _ANY.search(text, len(text) - _LONGEST_CLOSING):
        return closing
    lines = text.rstrip().replace("\r\n", "\n").split("\n")
    end = len(lines)
    while end:
        pieces = _RUN_ON.split(lines[end - 1].rstrip())
        while pieces and _take(closing, pieces[-1]):
            pieces.pop()
        if pieces:
            lines[end - 1] = " ".join(pieces)
            break
        end -= 1
    if closing == WorkerAnswer(closing.output):
        return closing
    closing.output = "\n".join(lines[:end]).strip("\n").rstrip()
    return closing


def read_answer(text: str) -> WorkerAnswer:
    """Like `read_closing`, and also finds a status that the worker went on to explain."""
    closing = read_closing(text)
    if closing.status or not re.search(_KEYWORD, closing.output):
        return closing
    lines = closing.output.split("\n")
    at = _last_status_line(lines)
    if at is not None:
        end = at
        while end < len(lines) and _take(closing, lines[end].rstrip()):
            end += 1
        before = read_closing("\n".join(lines[:at]))
        closing.confidence = closing.confidence or before.confidence
        after = "\n".join(lines[end:]).strip()
        closing.reason = closing.reason or after
        closing.output = f"{before.output}\n\n{after}".strip()
    return closing


def _last_status_line(lines: list[str]) -> int | None:
    outside_code = enumerate(markdown.prose("\n".join(lines)).split("\n"))
    found = (
        number
        for number, line in outside_code
        if _STATUS.fullmatch(line) and not line.lstrip().startswith(("- ", "* ", "+ ", "`"))
    )
    return max(found, default=None)


def _take(closing: WorkerAnswer, line: str) -> bool:
    """Note a closing line, unless one of its kind has been noted. False for any other line."""
    if match := _STATUS.fullmatch(line):
        if closing.status:
            return False
        word = match["word"]
        closing.status = (
            "failed" if "FAILED" in word else "blocked" if "BLOCKED" in word else "completed"
        )
        closing.reason = _plain(match["rest"])
    elif match := _RATING.fullmatch(line):
        if closing.confidence or not (rating := _rating(match)):
            return False
        if match["remark"] and not match["label"].isupper():
            return False  # It is the answer's own verdict on something, as in a tasting note.
        closing.confidence, closing.doubt = rating, _plain(match["remark"]).strip("()—–,- ")
    elif match := _REPLAN.fullmatch(line):
        said = _plain(match["rest"])
        closing.replan = "" if said.rstrip(".").casefold() in ("none", "no", "n/a") else said
    return bool(match or _BETWEEN.fullmatch(line))


def _rating(match: re.Match[str]) -> Confidence | None:
    if match["word"]:
        return Confidence(match["word"].lower())
    number = float(match["number"].replace(",", "."))
    if not match["percent"] and number <= 1:
        number *= 100
    if number > 100:
        return None
    return (
        Confidence.HIGH if number >= 90 else Confidence.MEDIUM if number >= 60 else Confidence.LOW
    )


def _plain(text: str | None) -> str:
    return (text or "").strip(" \t*_`")
