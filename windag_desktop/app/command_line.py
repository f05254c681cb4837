"""The command that runs a saved plan without the window, as the window would."""

import os
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path

from pydantic.alias_generators import to_snake

from windag_desktop.runtime.options import Options


def command_line(plan: Path, options: Options) -> str:
    words = ["windag", "run", str(plan), *_flags(options)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _flags(options: Options) -> Iterator[str]:
    plain = options.replace(
        planning=None, follows=None, reuse=None, rerun=(), until=None, try_rows=None
    )
    for name, value in plain.stored().items():  # As stored, an endpoint is without its key.
        flag = "--" + to_snake(name).replace("_", "-")
        if name == "inputs":
            yield from (f"--input={key}={text}" for key, text in value.items())
        elif name == "allow":
            yield f"{flag}={','.join(sorted(value))}"
        elif isinstance(value, bool):
            yield from [flag] if value else []
        else:
            yield from (
                f"{flag}={each}" for each in (value if isinstance(value, list) else [value])
            )
