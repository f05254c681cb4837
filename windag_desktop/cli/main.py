"""The `windag` command: parses its arguments, and turns how it ends into an exit status."""

import gc
import os
import signal
import sys
from collections.abc import Coroutine, Sequence
from importlib import import_module
from typing import Any

from windag_desktop.cli import printing
from windag_desktop.cli.arguments import parse
from windag_desktop.cli.printing import Exit
from windag_desktop.errors import Refusal, WindagError

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
"""Imports, plans and runs make many objects that all stay. Python's 700 would rescan them often."""


def main(argv: Sequence[str] | None = None) -> int:
    printing.use_utf8()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        arguments = parse(sys.argv[1:] if argv is None else argv)
        module, name = arguments.command.split(".")
        status = getattr(import_module(f"{__package__}.{module}"), name)(arguments)
        return int((_run(status) if isinstance(status, Coroutine) else status) or Exit.COMPLETED)
    except WindagError as error:
        printing.note(f"windag: {error}")
        return Exit.REFUSED if isinstance(error, Refusal) else Exit.FAILED
    except BrokenPipeError:  # As under `| head`. Python would complain again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.FAILED
    except KeyboardInterrupt:
        sys.stdout.flush()
        os._exit(
            Exit.INTERRUPTED
        )  # The run has stopped; a thread that still works must not hold us.
    finally:
        if databases := sys.modules.get(
            "windag_desktop.records.databases"
        ):  # It is slow to import.
            printing.warn(databases.notices())


def _run(command: Coroutine[Any, Any, int]) -> int:
    import asyncio

    from windag_desktop import logbook

    logbook.start()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    runner = asyncio.Runner()
    status = runner.run(command)
    runner.close()
    return status
