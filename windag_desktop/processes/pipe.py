"""The lines of JSON between WinDAG and a child process, and the child's end of them.

The parent sends `{"id", "job", "arguments"}` or `{"id", "cancel"}`. The child answers with any
number of `{"id", "note"}` and then one `{"id", "result"}`.
"""

import json
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

Fields = dict[str, Any]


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
