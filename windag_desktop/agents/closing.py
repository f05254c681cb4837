"""Reads the lines with which a worker ends: its status, its confidence and any call to re-plan."""

import re
from dataclasses import dataclass
from typing import Literal

from windag_desktop.engine.terms import Confidence

_KEYWORD = r"TASK\\?_(?:COMPLETED?|FAILED|BLOCKED)"
_ANY = re.compile(rf"{_KEYWORD}|(?i:confidence|replan)")
_LEAD = r" {0,3}(?:[-*+] ++|#++ *+)?(?:(?i:status)[*_]*+:[*_]*+ *+)?[*_`\[]*+"
_AFTER = r"[*_`\]]*+(?: ?[:：—–-](?P<rest>.*)|[\s*_`.!]*+)"
_STATUS = re.compile(rf"{_LEAD}(?P<word>{_KEYWORD}){_AFTER}")
_REPLAN = re.compile(rf"{_LEAD}REPLAN[*_`]*:[*_`]*(?P<rest>.*)")
_RATING = re.compile(
    rf"{_LEAD}confidence[*_`]* ?[:：][\s*_`]*+"
    r"(?:(?P<word>high|medium|low)|(?P<number>\d{1,3}(?:[.,]\d{1,9})?) ?(?P<percent>%)?)"
    r"[\s*_`.]*+(?:[(—–,-].*)?",
    re.IGNORECASE,
)
_BETWEEN = re.compile(r"\s*+(?:[-*_]{3,}+\s*+)?")
_RUN_ON = re.compile(
    rf"(?<=[.!?。]) (?=[*_]{{0,3}}{_KEYWORD})|(?<=COMPLETED)[ ,.|]{{1,3}}(?=CONFIDENCE)"
)
_LONGEST_CLOSING = 20_000
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")


@dataclass(slots=True)
class Closing:
    output: str
    status: Literal["completed", "failed", "blocked"] | None = None
    reason: str = ""
    confidence: Confidence | None = None
    replan: str = ""


def read_closing(text: str) -> Closing:
    closing = Closing(text.strip())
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
    if closing == Closing(closing.output):
        return closing
    closing.output = "\n".join(lines[:end]).strip("\n").rstrip()
    return closing


def read_answer(text: str) -> Closing:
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
    found, fence = None, ""
    for number, line in enumerate(lines):
        marker = match[1] if (match := _FENCE.match(line)) else ""
        if fence:
            fence = "" if marker.startswith(fence) else fence
        elif marker:
            fence = marker
        elif _STATUS.fullmatch(line) and not line.lstrip().startswith(("- ", "* ", "+ ", "`")):
            found = number
    return found


def _take(closing: Closing, line: str) -> bool:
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
        closing.confidence = rating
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
