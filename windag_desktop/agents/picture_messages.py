"""Puts pictures in the place of their marks, as a request goes to a model that can see."""

import base64
from collections.abc import Iterator, Sequence
from typing import Any

from windag_desktop.documents import pictures
from windag_desktop.models.calls import Message

MOST_PICTURES = 90
"""Claude takes a hundred in a request, and others more. The earliest are left as their marks."""


def has_marks(messages: Sequence[Message]) -> bool:
    return any("[Picture " in (message.get("content") or "") for message in messages)


def with_pictures(messages: Sequence[Message]) -> list[Message]:
    """It reads the disk. Most providers take no picture in a tool's result, so those come after."""
    texts = (m.get("content") or "" for m in messages if m["role"] in ("user", "tool"))
    names = list(dict.fromkeys(name for text in texts for name in pictures.MARK.findall(text)))
    unsent = set(names[-MOST_PICTURES:])

    def parts(text: str) -> Iterator[dict[str, Any]]:
        start = 0
        for mark in pictures.MARK.finditer(text):
            if mark[1] in unsent and (picture := pictures.load(mark[1])):
                unsent.remove(mark[1])
                url = (
                    f"data:image/{picture.format};base64,{base64.b64encode(picture.data).decode()}"
                )
                yield {"type": "text", "text": text[start : mark.end()]}
                yield {"type": "image_url", "image_url": {"url": url}}
                start = mark.end()
        if start and text[start:].strip():
            yield {"type": "text", "text": text[start:]}

    sent: list[Message] = []
    marks: list[str] = []
    for message, following in zip(messages, [*messages[1:], None], strict=True):
        shown = list(parts(message["content"])) if message["role"] == "user" else []
        sent.append(message | {"content": shown} if shown else message)
        if message["role"] == "tool":
            marks += (mark[0] for mark in pictures.MARK.finditer(message["content"]))
            if not (following and following["role"] == "tool"):
                shown, marks = list(parts("\n".join(marks))), []
                sent += [{"role": "user", "content": shown}] if shown else []
    return sent
