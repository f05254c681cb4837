"""The log of faults in WinDAG itself, kept in the app's log folder with no key in it."""

import logging
from logging.handlers import RotatingFileHandler
from pathlib import Path

from windag_desktop import storage
from windag_desktop.secrets.redaction import redact


class _Redacting(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


def path() -> Path:
    return storage.folder("log") / "windag.log"


def start() -> None:
    handler = RotatingFileHandler(
        path(), maxBytes=2**20, backupCount=1, encoding="utf-8", delay=True
    )
    handler.setFormatter(_Redacting("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
