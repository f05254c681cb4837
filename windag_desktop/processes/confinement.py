"""Calls a function in a child process that has only so much time and memory.

A small document can unpack into gigabytes or keep a parser busy for hours, and nothing stops a
thread. Arguments and results travel as JSON, by the function's annotations, so a parser that a
file has subverted can hand back nothing but data.
"""

import json
import math
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pkgutil import resolve_name
from types import GenericAlias
from typing import Any, TypeVar, cast, get_type_hints

from pydantic import ConfigDict, TypeAdapter

from windag_desktop.errors import WindagError
from windag_desktop.processes.pipe import APART, Fields, Note, command_for, encode, serve

T = TypeVar("T")
Process = subprocess.Popen[bytes]

MAX_MEMORY = 2**30
_MOST_IDLE = 5
_TOO_DEEP = "it is nested too deeply, or refers to itself."
_FEW_THREADS = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS", "TOKIO_WORKER_THREADS"), "1"
)
"""A thread for each core, with its buffers, would use up the memory on a large machine."""
_AS_JSON = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

_idle: list[Process] = []


class Failure(WindagError):
    """The function raised an error, or went past a limit. The message is a clause that says why."""


def confined(
    seconds: float, function: Callable[..., T], *arguments: object, memory: int = MAX_MEMORY
) -> T:
    """Waits for the process, so it is not for the event loop."""
    takes, gives = _adapters(function)
    try:
        call = {
            "seconds": seconds,
            "memory": memory,
            "function": f"{function.__module__}:{function.__qualname__}",
            "values": takes.dump_python(arguments, mode="json"),
        }
        job = encode({"id": 0, "job": "call", "arguments": call})
    except (RecursionError, ValueError):
        raise Failure(_TOO_DEEP) from None
    result = _ask(job, seconds)
    if "refusal" in result:
        raise Failure(result["refusal"])
    value: T = gives.validate_python(result["value"])[0]
    return value


@cache
def _adapters(function: Callable[..., Any]) -> tuple[TypeAdapter[Any], TypeAdapter[Any]]:
    """For a tuple of its arguments, and for a tuple of its result."""
    hints = get_type_hints(function)
    result = hints.pop("return")
    takes: Any = GenericAlias(tuple, tuple(hints.values()))
    gives: Any = GenericAlias(tuple, (result,))
    return TypeAdapter(takes, config=_AS_JSON), TypeAdapter(gives, config=_AS_JSON)


def _ask(job: bytes, seconds: float) -> Fields:
    process, deadline = _idle_process(), time.monotonic() + seconds
    assert process.stdin and process.stdout
    (timer := threading.Timer(seconds, process.kill)).start()
    try:
        process.stdin.write(job)
        process.stdin.flush()
        result: Fields = json.loads(process.stdout.readline())["result"]
    except (OSError, ValueError):
        late = time.monotonic() >= deadline
        crash = f"its reader crashed, with exit status {_end(process)}."
        return {"refusal": f"it takes over {seconds:g} s." if late else crash}
    finally:
        timer.cancel()
    if result.get("is_spent") or len(_idle) >= _MOST_IDLE:
        _end(process)
    else:
        _idle.append(process)
    return result


def _idle_process() -> Process:
    """Loading a parser takes far longer than most documents do, so its process is used again."""
    with suppress(IndexError):
        while (process := _idle.pop()).poll() is not None:
            _end(process)
        return process
    started = subprocess.Popen(
        command_for(__name__),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | _FEW_THREADS,
        **APART,
    )
    return cast(Process, started)


def _end(process: Process) -> int:
    with suppress(OSError), process:
        process.kill()
    return process.wait()


def _limit(seconds: float, memory: int) -> None:
    """The limit on time holds even if WinDAG is killed. Only Linux enforces that on memory."""
    if sys.platform != "win32":
        import resource

        cpu = math.ceil(time.process_time() + seconds) + 1
        limits = {resource.RLIMIT_CPU: cpu, resource.RLIMIT_DATA: memory, resource.RLIMIT_CORE: 0}
        for kind, most in limits.items():
            with suppress(ValueError):  # A lower limit is in force already.
                resource.setrlimit(kind, (most, resource.getrlimit(kind)[1]))


def _call(call: Fields, note: Note) -> Fields:
    """After an error that nobody foresaw, the process is spent: its state cannot be trusted."""
    _limit(call["seconds"], call["memory"])
    too_large = f"it needs over {call['memory'] // 2**30} GB of memory."
    try:
        takes, gives = _adapters(function := resolve_name(call["function"]))
        value = function(*takes.validate_python(call.pop("values")))
        return {"value": gives.dump_python((value,), mode="json")}
    except WindagError:
        raise
    except MemoryError:
        reason = too_large  # Nothing can be made until what filled the memory has been let go.
    except RecursionError:
        reason = _TOO_DEEP
    except Exception as error:  # A damaged file can fail anywhere inside a parser.
        reason = str(error) or repr(error)
    return {"refusal": reason, "is_spent": True}


if __name__ == "__main__":
    serve(_call)
