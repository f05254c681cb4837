"""Calls a function in a process of its own, which has only so much time and memory.

A small document can unpack into gigabytes or keep a parser busy for hours, and nothing stops a
thread. The function, its arguments and its result travel as pickles.
"""

import math
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from typing import Any, TypeVar

from windag_desktop.errors import WindagError

T = TypeVar("T")

MAX_MEMORY = 2**30


class Failure(WindagError):
    """The function raised an error, or went past a limit. The message is a clause that says why."""


def confined(seconds: float, function: Callable[..., T], *arguments: object) -> T:
    """Waits for the process, so it is not for the event loop."""
    try:
        ended = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=pickle.dumps((seconds, function, arguments)),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=seconds,
            check=True,
            start_new_session=True,  # The terminal's Ctrl+C is for WinDAG to act on.
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except subprocess.TimeoutExpired:
        raise Failure(f"it takes over {seconds:g} s.") from None
    except subprocess.CalledProcessError as crash:
        raise Failure(f"its reader crashed, with exit status {crash.returncode}.") from None
    result: T
    result, reason = pickle.loads(ended.stdout)
    if reason:
        raise Failure(reason)
    return result


def _limit(seconds: float) -> None:
    """The limit on time holds even if WinDAG is killed. Only Linux enforces that on memory."""
    if sys.platform != "win32":
        import resource

        limits = {resource.RLIMIT_CPU: math.ceil(seconds) + 1, resource.RLIMIT_AS: MAX_MEMORY}
        for kind, most in limits.items():
            with suppress(ValueError):  # A lower limit is in force already.
                resource.setrlimit(kind, (most, most))


def _outcome() -> tuple[Any, str]:
    seconds, function, arguments = pickle.load(sys.stdin.buffer)
    _limit(seconds)
    try:
        with redirect_stdout(sys.stderr):
            return function(*arguments), ""
    except MemoryError:
        pass  # The message must wait until what filled the memory has been let go.
    except RecursionError:
        return None, "it is nested too deeply, or refers to itself."
    except Exception as error:  # A damaged file can fail anywhere inside a parser.
        return None, str(error) or repr(error)
    return None, f"it needs over {MAX_MEMORY // 2**30} GB of memory."


if __name__ == "__main__":
    pickle.dump(_outcome(), sys.stdout.buffer)
