"""A child process that takes jobs, starts when it is first needed, and starts again if it died."""

import asyncio
import itertools
import json
from collections.abc import Callable, Mapping
from typing import cast

from windag_desktop.errors import ServiceError
from windag_desktop.processes.pipe import APART, Fields, command_for, encode
from windag_desktop.secrets.redaction import redact

OnNote = Callable[[Fields], object]


class ChildEnded(Exception):
    """The process ended before it answered. The message is the last that it printed."""


class Child:
    """A child process that takes jobs as lines of JSON. It starts when first needed."""

    def __init__(self, module: str, environment: Callable[[], Mapping[str, str]]) -> None:
        self._module = module
        self._environment = environment
        self._process: _Process | None = None
        self._starting = asyncio.Lock()
        self._ids = itertools.count()
        self._closed = False

    @property
    def running(self) -> bool:
        return self._process is not None and not self._process.transport.is_closing()

    async def ask(self, job: str, on_note: OnNote | None = None, /, **arguments: object) -> Fields:
        """Have the child do a job. Cancelling this cancels the job."""
        process = await self._started()
        number = next(self._ids)
        result: asyncio.Future[Fields] = asyncio.get_running_loop().create_future()
        process.jobs[number] = result, on_note
        try:
            process.send({"id": number, "job": job, "arguments": arguments})
            return await result
        except ChildEnded:
            self._refuse_if_closed()
            raise
        finally:
            if process.jobs.pop(number, None):
                process.send({"id": number, "cancel": True})

    async def stop(self) -> None:
        """Kill the process, which holds nothing that needs saving."""
        if process := self._process:
            process.transport.close()
            await asyncio.wait([process.ended], timeout=1)

    async def aclose(self) -> None:
        self._closed = True
        async with self._starting:
            await self.stop()

    def _refuse_if_closed(self) -> None:
        if self._closed:
            raise ServiceError("The connection to the models was closed.") from None

    async def _started(self) -> "_Process":
        async with self._starting:
            self._refuse_if_closed()
            if self._process is None or not self.running:
                _, self._process = await asyncio.get_running_loop().subprocess_exec(
                    _Process, *command_for(self._module), env=self._environment(), **APART
                )
            return self._process


class _Process(asyncio.SubprocessProtocol):
    transport: asyncio.SubprocessTransport

    def __init__(self) -> None:
        self.jobs: dict[int, tuple[asyncio.Future[Fields], OnNote | None]] = {}
        self.ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._unread = bytearray()
        self._last_words = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.SubprocessTransport, transport)

    def send(self, message: Fields) -> None:
        pipe = cast(asyncio.WriteTransport, self.transport.get_pipe_transport(0))
        if not pipe.is_closing():
            pipe.write(encode(message))

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self._last_words = (self._last_words + data)[-4000:]
            return
        self._unread += data
        if b"\n" in data:
            *lines, self._unread = self._unread.split(b"\n")
            for line in lines:
                self._deliver(json.loads(line))

    def _deliver(self, message: Fields) -> None:
        result, on_note = self.jobs.get(message["id"], (None, None))
        if result is None or result.done():
            return
        if "result" in message:
            del self.jobs[message["id"]]
            result.set_result(message["result"])
        elif on_note:
            try:
                on_note(message["note"])
            except Exception as error:  # It belongs to the caller, not to the event loop.
                result.set_exception(error)

    def process_exited(self) -> None:
        # A moment later, so that what it printed last has been read.
        asyncio.get_running_loop().call_soon(self.transport.close)

    def connection_lost(self, exc: Exception | None) -> None:
        lines = redact(self._last_words.decode(errors="replace")).strip().splitlines()
        reason = " ".join([f"exit status {self.transport.get_returncode()}.", *lines[-1:]])
        for result, _ in self.jobs.values():
            if not result.done():
                result.set_exception(ChildEnded(reason))
        self.ended.set_result(None)
