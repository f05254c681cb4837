"""Functions for a confined process to call."""

import os
import time
from typing import Any


def process_id() -> int:
    return os.getpid()


def number(text: str) -> int:
    return int(text)


def sleep(seconds: float) -> None:
    time.sleep(seconds)


def crash(status: int) -> None:
    os._exit(status)


def echo(data: bytes, text: str, value: Any) -> tuple[bytes, str, Any]:
    print("A library may print.")
    return data, text, value
