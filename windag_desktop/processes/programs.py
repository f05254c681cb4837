"""Starts programs whose whole process tree ends with them, with a stop, or with WinDAG."""

import asyncio
import codecs
import os
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from windag_desktop.errors import WindagError

MAX_STDOUT = 8 * 2**20
MAX_STDERR = 16 * 2**10
MAX_PRINTED = 2**30
BUFFER_BYTES = 2**20
DRAIN_SECONDS = 0.3

# Leaves a background shell in the program's process group, waiting on a pipe that only WinDAG
# holds open. When WinDAG ends, even by a kill, the pipe closes and that shell kills the group.
_WATCHDOG = '( (read _ <"/dev/fd/$0"; kill -KILL 0) >/dev/null 2>&1 & ); exec "$@"'

OnOutput = Callable[[str], object]


@dataclass(frozen=True, slots=True)
class CommandResult:
    exit_code: int
    stdout: str
    """Past MAX_STDOUT characters, a note takes the place of the middle."""
    stderr: str
    """Likewise, past MAX_STDERR."""
    timed_out: bool = False
    is_cut: bool = False
    """Whether `stdout` lacks its middle."""
    note: str = ""
    """What a person should know of its work on files that no transaction holds."""

    def refused(self, why: str) -> "CommandResult":
        """As a failure, because what it set out to do has not been done."""
        return replace(self, exit_code=self.exit_code or 1, stderr=f"{self.stderr}\n{why}".lstrip())

    @property
    def ok(self) -> bool:
        return self.exit_code == 0 and not self.timed_out


class Program(asyncio.subprocess.SubprocessStreamProtocol):
    """Reports the exit itself; `Process.wait` also waits for children that hold the pipes."""

    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader
    stderr: asyncio.StreamReader

    def __init__(self) -> None:
        super().__init__(BUFFER_BYTES, asyncio.get_running_loop())
        self.exited = asyncio.Event()
        self.exit_code = -1

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._process = transport

    def process_exited(self) -> None:
        self.exit_code = self._process.get_returncode() or 0
        super().process_exited()
        self._end_group()
        self.exited.set()

    def end(self) -> None:
        """End the program and everything that it started."""
        if self.exited.is_set():
            return
        import psutil

        family = []
        with suppress(psutil.Error):  # Some may have left the process group.
            parent = psutil.Process(self._process.get_pid())
            family = [parent, *parent.children(recursive=True)]
        self._end_group()
        for member in family:
            with suppress(psutil.Error):
                member.kill()

    def _end_group(self) -> None:
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.get_pid(), signal.SIGKILL)


_LONGEST_WORD = 8_192


class Transcript:
    """The start and the end of a stream's text, in bounded memory."""

    def __init__(self, limit: int) -> None:
        self._head, self._room = "", limit // 4
        self._tail: list[str] = []
        self._kept, self._dropped, self._limit = 0, 0, limit - self._room

    async def follow(self, stream: asyncio.StreamReader, on_output: OnOutput | None) -> None:
        """`on_output` is given whole words, so that no key reaches it in two pieces."""
        decoder, held = codecs.getincrementaldecoder("utf-8")("replace"), ""
        while not stream.at_eof():
            text = decoder.decode(await stream.read(2**16), final=stream.at_eof())
            self.add(text)
            if on_output:
                held += text
                end = max(*map(held.rfind, " \n\r"), len(held) - _LONGEST_WORD) + 1
                shown, held = (held, "") if stream.at_eof() else (held[:end], held[end:])
                if shown:
                    on_output(shown)
            await asyncio.sleep(0)  # A read that finds data waiting lets nothing else run.

    def add(self, text: str) -> None:
        self._tail.append(text)
        self._kept += len(text)
        if self._kept > 2 * self._limit:
            self._trim()

    def _trim(self) -> None:
        text = "".join(self._tail)
        if not self._head:
            self._head, text = text[: self._room], text[self._room :]
        self._dropped += max(0, len(text) - self._limit)
        self._tail = [text[-self._limit :]]
        self._kept = len(self._tail[0])

    @property
    def size(self) -> int:
        return len(self._head) + self._dropped + self._kept

    @property
    def text(self) -> str:
        if self._kept > self._limit:
            self._trim()
        gap = f"\n[{self._dropped:,} characters left out]\n" if self._dropped else ""
        return self._head + gap + "".join(self._tail)


@asynccontextmanager
async def started(
    command: Sequence[str] | str, folder: Path, env: Mapping[str, str]
) -> AsyncIterator[Program]:
    """Runs a program, or on Windows a line for its shell."""
    loop = asyncio.get_running_loop()
    with ExitStack() as ties:
        try:
            if sys.platform == "win32":
                options: dict[str, Any] = {"cwd": folder, "env": env}
                options["creationflags"] = subprocess.CREATE_NO_WINDOW
                if isinstance(command, str):
                    transport, program = await loop.subprocess_shell(Program, command, **options)
                else:
                    transport, program = await loop.subprocess_exec(Program, *command, **options)
                ties.callback(_job_for(transport.get_pid()).Close)
            else:
                watched, held = os.pipe()
                ties.callback(os.close, held)
                ties.callback(os.close, watched)
                transport, program = await loop.subprocess_exec(
                    Program,
                    *("/bin/sh", "-c", _WATCHDOG, str(watched), *command),
                    stdin=subprocess.PIPE,
                    cwd=folder,
                    env=env,
                    pass_fds=[watched],
                    start_new_session=True,
                )
        except (OSError, ValueError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            raise WindagError(f"Cannot start the command: {reason}.") from None
        ties.callback(transport.close)
        try:
            yield program
        finally:
            program.end()
            await program.exited.wait()


async def run(
    command: Sequence[str] | str,
    folder: Path,
    env: Mapping[str, str],
    *,
    timeout: float | None = None,
    stdin: str = "",
    on_stdout: OnOutput | None = None,
    on_stderr: OnOutput | None = None,
) -> CommandResult:
    stdout, stderr, timed_out = Transcript(MAX_STDOUT), Transcript(MAX_STDERR), False
    async with started(command, folder, env) as program:
        program.stdin.write(stdin.encode(errors="replace"))
        program.stdin.close()

        def hear(on_output: OnOutput | None, text: str) -> None:
            if stdout.size + stderr.size > MAX_PRINTED:
                program.end()
            elif on_output:
                on_output(text)

        readers = [
            asyncio.create_task(stdout.follow(program.stdout, partial(hear, on_stdout))),
            asyncio.create_task(stderr.follow(program.stderr, partial(hear, on_stderr))),
        ]
        try:
            try:
                async with asyncio.timeout(timeout):
                    await program.exited.wait()
            except TimeoutError:
                timed_out = True
            program.end()
            # A daemon that escaped may hold the pipes open for good, so silence ends the wait.
            for _ in range(10):
                heard = stdout.size + stderr.size
                done, waiting = await asyncio.wait(readers, timeout=DRAIN_SECONDS)
                if not waiting or heard == stdout.size + stderr.size:
                    break
            for reader in done:
                reader.result()
        finally:
            for reader in readers:
                reader.cancel()
    endless = stdout.size + stderr.size > MAX_PRINTED
    note = f"\n[Stopped: it printed over {MAX_PRINTED // 2**30} GB.]" if endless else ""
    is_cut = stdout.size > MAX_STDOUT
    return CommandResult(program.exit_code, stdout.text, stderr.text + note, timed_out, is_cut)


def shell(line: str) -> list[str] | str:
    if sys.platform == "win32":
        return line
    return ["/bin/sh", "-c", as_utf8(line)]


def as_utf8(text: str) -> str:
    """Spelled so that it reaches a program as UTF-8, in which its output is read, in any locale."""
    try:
        return os.fsdecode(text.encode(errors="surrogateescape"))
    except UnicodeEncodeError:
        raise WindagError("Cannot start the command: it holds half of a character.") from None


if sys.platform == "win32":

    def _job_for(pid: int) -> Any:
        """Windows ends every process in this job when its handle closes, as it does if we die."""
        import win32api
        import win32con
        import win32job

        job, kind = win32job.CreateJobObject(None, ""), win32job.JobObjectExtendedLimitInformation
        limits = win32job.QueryInformationJobObject(job, kind)
        limits["BasicLimitInformation"]["LimitFlags"] |= win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
        win32job.SetInformationJobObject(job, kind, limits)
        rights = win32con.PROCESS_SET_QUOTA | win32con.PROCESS_TERMINATE
        with suppress(win32api.error):  # It has exited already.
            win32job.AssignProcessToJobObject(job, win32api.OpenProcess(rights, False, pid))
        return job
