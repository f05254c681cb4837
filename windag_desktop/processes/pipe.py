"""The lines of JSON between WinDAG and a child process, and the child's end of them.

The parent sends `{"id", "job", "arguments"}` or `{"id", "cancel"}`. The child answers with any
number of `{"id", "note"}` and then one `{"id", "result"}`. A result of `{"refusal"}` says why the
job could not be done.
"""

import json
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from windag_desktop.errors import WindagError

Fields = dict[str, Any]
Note = Callable[[Fields], None]

# In a group of its own, the child does not get the terminal's Ctrl+C.
if sys.platform == "win32":
    APART: Fields = {
        "creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    }
else:
    APART: Fields = {"start_new_session": True}


def command_for(module: str) -> list[str]:
    """-P keeps the current folder, which may be anybody's, off the import path."""
    return [sys.executable, "-P", "-m", module]


def encode(message: Fields) -> bytes:
    text = json.dumps(message, ensure_ascii=False) + "\n"
    try:
        return text.encode()
    except UnicodeEncodeError:
        # Joins surrogate pairs that a stream split, and replaces lone ones, which cannot be stored.
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


class Parent:
    """The parent process as its child sees it. The child ends when the parent does."""

    def __init__(self, on_message: Callable[[Fields], object]) -> None:
        self._output = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
        self._writing = threading.Lock()
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Libraries print.
        threading.Thread(target=self._listen, args=(on_message,), daemon=True).start()

    def send(self, *messages: Fields) -> None:
        with self._writing:
            self._output.write(b"".join(map(encode, messages)))
            self._output.flush()

    @staticmethod
    def _listen(on_message: Callable[[Fields], object]) -> None:
        # The system closes this pipe however the parent ends, a kill included.
        try:
            for line in os.fdopen(sys.stdin.fileno(), "rb", closefd=False):
                on_message(json.loads(line))
        finally:
            os._exit(0)


def serve(do: Callable[[Fields, Note], Fields]) -> NoReturn:
    """Be a child that does one job at a time. `do` gets its arguments, and a way to send notes."""
    messages: queue.SimpleQueue[Fields] = queue.SimpleQueue()
    parent = Parent(messages.put)

    def send(number: int, kind: str, fields: Fields) -> None:
        parent.send({"id": number, kind: fields})

    while True:
        if "job" in (message := messages.get()):
            try:
                result = do(message["arguments"], partial(send, message["id"], "note"))
            except WindagError as error:
                result = {"refusal": str(error)}
            send(message["id"], "result", result)
