"""Calls a function in a process of its own, which has only so much time and memory.

A small document can unpack into gigabytes or keep a parser busy for hours, and nothing stops a
thread. The function, its arguments and its result travel as pickles.
"""

import math
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from typing import Any, TypeVar

from windag_desktop.errors import WindagError

T = TypeVar("T")
Process = subprocess.Popen[bytes]

MAX_MEMORY = 2**30
_MOST_IDLE = 5
_TOO_DEEP = "it is nested too deeply, or refers to itself."

_idle: list[Process] = []


class Failure(WindagError):
    """The function raised an error, or went past a limit. The message is a clause that says why."""


def confined(seconds: float, function: Callable[..., T], *arguments: object) -> T:
    """Waits for the process, so it is not for the event loop."""
    try:
        call = pickle.dumps((seconds, function, arguments))
    except RecursionError:
        raise Failure(_TOO_DEEP) from None
    process, deadline = _idle_process(), time.monotonic() + seconds
    assert process.stdin and process.stdout
    (timer := threading.Timer(seconds, process.kill)).start()
    result: T
    try:
        process.stdin.write(call)
        process.stdin.flush()
        result, reason = pickle.load(process.stdout)
    except (OSError, EOFError, pickle.UnpicklingError):
        late = time.monotonic() >= deadline
        crash = f"its reader crashed, with exit status {_end(process)}."
        raise Failure(f"it takes over {seconds:g} s." if late else crash) from None
    finally:
        timer.cancel()
    if reason or len(_idle) >= _MOST_IDLE:
        _end(process)
    else:
        _idle.append(process)
    if reason:
        raise Failure(reason)
    return result


def _idle_process() -> Process:
    """Loading a parser takes far longer than most documents do, so its process is used again."""
    with suppress(IndexError):
        while (process := _idle.pop()).poll() is not None:
            _end(process)
        return process
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # The terminal's Ctrl+C is for WinDAG to act on.
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def _end(process: Process) -> int:
    with suppress(OSError), process:
        process.kill()
    return process.wait()


def _limit(seconds: float) -> None:
    """The limit on time holds even if WinDAG is killed. Only Linux enforces that on memory."""
    if sys.platform != "win32":
        import resource

        cpu = math.ceil(time.process_time() + seconds) + 1
        limits = {resource.RLIMIT_CPU: cpu, resource.RLIMIT_AS: MAX_MEMORY, resource.RLIMIT_CORE: 0}
        for kind, most in limits.items():
            with suppress(ValueError):  # A lower limit is in force already.
                resource.setrlimit(kind, (most, resource.getrlimit(kind)[1]))


def _outcome(seconds: float, function: Callable[..., Any], arguments: Any) -> tuple[Any, str]:
    _limit(seconds)
    try:
        with redirect_stdout(sys.stderr):
            return function(*arguments), ""
    except MemoryError:
        pass  # The message must wait until what filled the memory has been let go.
    except RecursionError:
        return None, _TOO_DEEP
    except Exception as error:  # A damaged file can fail anywhere inside a parser.
        return None, str(error) or repr(error)
    return None, f"it needs over {MAX_MEMORY // 2**30} GB of memory."


if __name__ == "__main__":
    with suppress(EOFError):  # The system closes this pipe however WinDAG ends.
        while True:
            pickle.dump(_outcome(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.flush()
